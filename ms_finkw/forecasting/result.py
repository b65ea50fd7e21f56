"""The result of a forecast run, and its output files."""

import itertools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import (
    SUMMARY_FILES,
    as_csv,
    as_json,
    earlier_forecast,
    write_files,
    write_results,
)
from ms_finkw.common.settings import check_names, check_types
from ms_finkw.report import charts
from ms_finkw.report.findings import Findings
from ms_finkw.report.page import ForecastPage, notebook_html, report_page, summary_page
from ms_finkw.text.folding import fold

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SUMMARY_COLUMNS = ("verdict", "gain", "p_value", "gain_a_day_later", "tested", "rmse")
BAIDU_GROUP = 5  # Baidu Index compares at most five words at a time


@dataclass(frozen=True, repr=False)
class Forecast:
    """The forecasts of a run, with their metrics and verdicts."""

    forecasts: pd.DataFrame  # by date: actual, last_value and MODEL:SET
    half_widths: pd.DataFrame  # of the forecasts' prediction intervals
    drivers: pd.DataFrame  # which keyword at which lag was chosen, how often, and for what gain
    lags: pd.DataFrame  # by keyword, the correlation at each lag
    screen: pd.DataFrame  # by keyword: lag, correlation, coverage, result
    factors: pd.DataFrame  # by date, each set's pooled index as it was known before that period
    attention: pd.DataFrame  # by date, the leading words' level before that period
    metrics: dict[str, Any]  # metrics.json, without the notes
    notes: list[str]  # about what was left out of the inputs

    def helping(self) -> list[str]:
        """Return the names of the forecasts whose keywords help, the most accurate first."""
        scores = self.metrics["forecasts"]
        names = [name for name, score in scores.items() if score.get("verdict") == "helps"]
        return sorted(names, key=lambda name: scores[name]["rmse"])

    def verdict(self, language: str = "en") -> str:
        """Return the finding on the leading set in words, and then each other set's verdict."""
        return self.findings(language).verdict()

    def findings(self, language: str = "en") -> Findings:
        """Return what the report says in words. Its ``answers()`` are the first screen."""
        return Findings(self.metrics, self.drivers, language)

    def plot(self, kind: str | None = None, language: str = "en") -> "Figure":
        """Return one of the report's charts as a Plotly figure, which a notebook shows.

        Args:
            kind: attention, gain, forecast or lags. By default the first that has anything to show.
            language: The language of its labels, en or zh.
        """
        check_names([kind] if kind else [], charts.KINDS)
        page, found = ForecastPage(**vars(self)), self.findings(language)
        figures = (charts.KINDS[x](page, found) for x in ([kind] if kind else charts.KINDS))
        if (figure := next(filter(None, figures), None)) is None:
            raise InputError(f"this forecast has nothing to show in the chart {kind}")
        return figure

    def _repr_html_(self) -> str:
        return notebook_html({"": self.findings()})

    def __repr__(self) -> str:
        return f"<Forecast: {self.verdict()}>"

    def save(
        self,
        folder: str | Path,
        language: str = "en",
        keywords: pd.DataFrame | None = None,
        notice: str = "",
    ) -> None:
        """Write metrics.json, the tables and report.html.

        Args:
            folder: Where to write them. It is made if need be.
            language: The report's language, en or zh.
            keywords: Rows of ``expand``'s table, to show in the report.
            notice: A line to show at the top of the report.
        """
        check_types(self.save, folder=folder, language=language, keywords=keywords, notice=notice)
        write_results(Path(folder), self.files(language, keywords, notice))

    def files(
        self, language: str = "en", keywords: pd.DataFrame | None = None, notice: str = ""
    ) -> dict[str, str | bytes]:
        """Return the content of each output file, by name. The arguments are as for ``save``."""
        sets = self.metrics["sets"].values()
        tables = {name: getattr(self, name) for name in ("half_widths", "lags", "attention")}
        rest = {name: as_record(x) for name, x in (tables | {"keywords": keywords}).items()}
        return {
            "metrics.json": as_json(self.metrics | {"notes": self.notes}),
            "forecasts.csv": as_csv(self.forecasts.reset_index()),
            "drivers.csv": as_csv(self.drivers),
            "factor.csv": as_csv(
                self.factors.rename_axis("date").reset_index(allow_duplicates=True)
            ),
            "screen.csv": as_csv(self.screen.reset_index()),
            "to_collect.txt": in_baidu_groups(x for found in sets for x in found["without_series"]),
            "report.json": json.dumps(
                {"format_version": 1, "notice": notice, **rest}, ensure_ascii=False
            ),
            "report.html": report_page(ForecastPage(**vars(self)), language, keywords, notice),
        }


class Markets(dict[str, Forecast]):
    """The results of one run by market. Their p-values are corrected across all of them."""

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each market and each forecast with keywords."""
        rows = [
            {"market": market, "forecast": name, **{key: score.get(key) for key in SUMMARY_COLUMNS}}
            for market, result in self.items()
            for name, score in result.metrics["forecasts"].items()
            if "verdict" in score
        ]
        return pd.DataFrame(rows)

    def findings(self, language: str = "en") -> dict[str, Findings]:
        return {market: result.findings(language) for market, result in self.items()}

    def plot(self, language: str = "en") -> "Figure":
        """Return a Plotly figure of the gain in each market."""
        return charts.markets_chart(self.findings(language))

    def _repr_html_(self) -> str:
        return notebook_html(self.findings())

    def save(
        self,
        folder: str | Path,
        language: str = "en",
        keywords: pd.DataFrame | None = None,
        notice: str = "",
    ) -> None:
        """Save each market's result in a subfolder, as ``Forecast.save`` does, and the summary."""
        folders = folder_names(self)
        for market, result in self.items():
            result.save(Path(folder, folders[market]), language, keywords, notice)
        about = as_json({"format_version": 1, "folders": folders})
        page = summary_page(self.findings(language), folders, language, notice)
        contents: list[str | bytes] = [about, as_csv(self.summary), page]
        files = dict(zip(SUMMARY_FILES, contents, strict=True))
        written = {*files, *folders.values()}
        outdated = [name for name in earlier_forecast(Path(folder)) if name not in written]
        write_files(Path(folder), files, outdated)


def as_record(table: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return a table as plain data, for report.json."""
    if table is None:
        return None
    split = table.to_json(orient="split", date_format="iso", double_precision=15)
    return {**json.loads(split), "attrs": table.attrs}


def folder_names(markets: Iterable[str]) -> dict[str, str]:
    """Return a safe and distinct name for each market's folder."""
    names: dict[str, str] = {}
    for market in markets:
        name = re.sub(r"[^\w.-]+", "_", market).strip("._")[:60] or "market"
        taken = set(map(str.lower, names.values()))
        choices = (f"{name}-{n}" if n > 1 else name for n in itertools.count(1))
        names[market] = next(x for x in choices if x.lower() not in taken)
    return names


def in_baidu_groups(words: Iterable[str]) -> str:
    """Return the words five to a line, each line ready to paste into Baidu Index's search box."""
    distinct = list({fold(word): word for word in words}.values())
    groups = (distinct[i : i + BAIDU_GROUP] for i in range(0, len(distinct), BAIDU_GROUP))
    return "".join(",".join(group) + "\n" for group in groups)
