"""The result of a forecast run, and its output files."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.common.outputs import (
    SUMMARY_FILES,
    as_csv,
    as_json,
    earlier_forecast,
    write_files,
    write_results,
)
from ms_finkw.common.progress import short_list
from ms_finkw.common.settings import check_types
from ms_finkw.forecasting.drivers import POOLED
from ms_finkw.forecasting.scores import REASONS
from ms_finkw.forecasting.significance import MIN_GAIN, MIN_PERIODS
from ms_finkw.inputs.search import word_of
from ms_finkw.report.numbers import percent
from ms_finkw.report.page import ForecastPage, render
from ms_finkw.report.phrases import Phrase
from ms_finkw.text.folding import fold

SUMMARY_COLUMNS = ("verdict", "gain", "p_value", "gain_a_day_later", "tested", "rmse")
BAIDU_GROUP = 5  # Baidu Index compares at most five words at a time


@dataclass(frozen=True)
class Forecast:
    """The forecasts of a run, with their metrics and verdicts."""

    forecasts: pd.DataFrame  # by date: actual, last_value and MODEL:SET
    half_widths: pd.DataFrame  # of the forecasts' prediction intervals
    drivers: pd.DataFrame  # which keyword at which lag was chosen, how often, and for what gain
    lags: pd.DataFrame  # by keyword, the correlation at each lag
    screen: pd.DataFrame  # by keyword: lag, correlation, coverage, result
    factors: pd.DataFrame  # by date, each set's pooled index as it was known before that period
    metrics: dict[str, Any]  # metrics.json, without the notes
    notes: list[str]  # about what was left out of the inputs

    def helping(self) -> list[str]:
        """Return the names of the forecasts whose keywords help, the most accurate first."""
        scores = self.metrics["forecasts"]
        names = [name for name, score in scores.items() if score.get("verdict") == "helps"]
        return sorted(names, key=lambda name: scores[name]["rmse"])

    def verdict(self, language: str = "en") -> str:
        """Return the finding on the leading set in words, and then each other set's verdict."""
        by_set = self._leading_forecasts()
        periods = Phrase(f"test_{self.metrics['period']}s", count=self.metrics["test_days"])
        target = Phrase(self.metrics["target"])
        if (horizon := self.metrics["horizon"]) > 1:
            target = Phrase(
                "ahead", target=target, count=horizon, period=Phrase(self.metrics["period"])
            )
        about = {"periods": periods, "target": target}
        if not any(self._word_count(name) for name in by_set):
            return Phrase("verdict_no_search", **about).text(language)
        (name, forecast), *others = by_set.items()
        score = self.metrics["forecasts"][forecast]
        key = "verdict_" + (score["reason"] or "helps").replace(" ", "_")
        if key == "verdict_could_be_chance" and not score["smallest_gain"]:
            key = "verdict_could_be_chance_plain"
        sentences = [
            Phrase(
                key,
                **about,
                set=self._described(name, forecast),
                name=forecast,
                words=self._main_words(forecast),
                gain=percent(score["gain"], 1 if score["verdict"] == "helps" else 2),
                smallest=percent(score["smallest_gain"]),
                floor=percent(MIN_GAIN),
                fewest=MIN_PERIODS * horizon,
            )
        ]
        for name, forecast in others:
            verdict = Phrase(self.metrics["forecasts"][forecast]["verdict"])
            sentences.append(
                Phrase("verdict_other", set=self._described(name, forecast), verdict=verdict)
            )
        return ("" if language == "zh" else " ").join(x.text(language) for x in sentences)

    def _leading_forecasts(self) -> dict[str, str]:
        """Return each set's most favourable forecast, with the most favourable set first.

        Between equal verdicts a set of the user's comes before ``all``, and ridge before the LSTM.
        """
        scores, helping = self.metrics["forecasts"], self.helping()

        def rank(name: str) -> tuple[int, bool, int]:
            """Return a forecast's sort key: its reason, the set "all" last, then its accuracy."""
            accuracy = helping.index(name) if name in helping else 0
            return REASONS.index(scores[name]["reason"]), name.partition(":")[2] == "all", accuracy

        leading: dict[str, str] = {}
        for name in sorted((name for name in scores if "verdict" in scores[name]), key=rank):
            leading.setdefault(name.partition(":")[2], name)
        return leading

    def _word_count(self, name: str) -> int:
        """Return the number of words in the keyword set ``name``."""
        return len({word_of(x) for its in self.metrics["sets"][name].values() for x in its})

    def _described(self, name: str, forecast: str) -> Phrase:
        """Return the set's name, with how many of its words could be tested."""
        tested = self.metrics["forecasts"][forecast]["tested"]
        return Phrase("set_described", name=name, tested=tested, total=self._word_count(name))

    def _main_words(self, name: str) -> str:
        """Name the top keyword, and up to two more that have over a quarter of its gain."""
        words, rows = (
            self.metrics["forecasts"][name]["keywords"],
            self.drivers[self.drivers["forecast"] == name],
        )
        gains = rows.groupby("keyword")["gain"].sum()
        main = [*words[:1], *(x for x in words[1:3] if gains.empty or gains[x] > gains.max() / 4)]
        is_pooled = rows["gain"][rows["form"] == POOLED].sum() > rows["gain"].sum() / 2 > 0
        return Phrase("pooled_words", words=short_list(main)) if is_pooled else short_list(main)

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
        data = ForecastPage(**vars(self), verdict=self.verdict(language), helping=self.helping())
        return {
            "metrics.json": as_json(self.metrics | {"notes": self.notes}),
            "forecasts.csv": as_csv(self.forecasts.reset_index()),
            "drivers.csv": as_csv(self.drivers),
            "factor.csv": as_csv(
                self.factors.rename_axis("date").reset_index(allow_duplicates=True)
            ),
            "screen.csv": as_csv(self.screen.reset_index()),
            "to_collect.txt": in_baidu_groups(x for found in sets for x in found["without_series"]),
            "report.html": render(data, language, keywords, notice),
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
        files = dict(zip(SUMMARY_FILES, (about, as_csv(self.summary)), strict=True))
        written = {*files, *folders.values()}
        outdated = [name for name in earlier_forecast(Path(folder)) if name not in written]
        write_files(Path(folder), files, outdated)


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
