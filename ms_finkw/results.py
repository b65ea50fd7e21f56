"""The results of a whole run, and of earlier runs as they were saved."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import UndefinedError

from ms_finkw import __version__
from ms_finkw.checkpoints.config import read_json
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import (
    MENTIONS_FILE,
    as_csv,
    as_json,
    unescape_formula,
    write_files,
    write_results,
)
from ms_finkw.common.progress import log
from ms_finkw.common.settings import check_types
from ms_finkw.forecasting.result import Forecast, Markets, folder_names, in_baidu_groups
from ms_finkw.forecasting.significance import ALPHA
from ms_finkw.inputs.frequency import period_of
from ms_finkw.keywords.mentions import mentions_csv
from ms_finkw.report.findings import CSI_300
from ms_finkw.report.page import ForecastPage, keywords_page, report_page, summary_page
from ms_finkw.report.phrases import Phrase

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FORMAT_VERSION = 1
TEXT_COLUMNS = ("keyword", "seed", "context", "why", "variants", "forecast", "form", "result")


@dataclass(frozen=True, repr=False)
class Run:
    """The keywords that a run found, and the forecasts that tested them."""

    keywords: pd.DataFrame  # as ``expand`` returns them
    tested: pd.DataFrame  # those, and any lower rows of the ranking that have a series
    markets: Markets
    mentions: pd.DataFrame | None  # as ``mentions`` returns them, if the text is dated

    @property
    def forecast(self) -> Any:
        """What ``ms_finkw.forecast`` returns: one market's result, or a mapping of several."""
        return self.markets if len(self.markets) > 1 else next(iter(self.markets.values()))

    def plot(self, *arguments: str, **keywords: str) -> "Figure":
        """Return the forecast's Plotly figure."""
        return self.forecast.plot(*arguments, **keywords)

    def save(self, folder: str | Path, language: str = "en", notice: str = "") -> None:
        """Write all the files of ``finkw run``. The pages' ``language`` is en or zh."""
        check_types(self.save, folder=folder, language=language, notice=notice)
        files = keyword_files(self.keywords, language)
        files |= {} if self.mentions is None else {MENTIONS_FILE: mentions_csv(self.mentions)}
        write_forecasts(self.markets, Path(folder), files, [], language, self.tested, notice)

    def _repr_html_(self) -> str:
        words = self.keywords[["keyword", "seed", "score", "context"]][:10].to_html()
        return f"{self.markets._repr_html_()}\n{words}"

    def __repr__(self) -> str:
        return f"<Run with {len(self.keywords)} keywords: {self.forecast!r}>"


def keyword_files(keywords: pd.DataFrame, language: str) -> dict[str, str | bytes]:
    """Return the content of each file that ``expand`` writes."""
    about = {"format_version": FORMAT_VERSION, "ms_finkw": __version__, **keywords.attrs}
    return {
        "keywords.csv": as_csv(keywords.drop(columns="group")),
        "keywords.json": as_json(about),
        "keywords.html": keywords_page(keywords, language),
        "to_collect.txt": in_baidu_groups(keywords["keyword"]),
    }


def write_forecasts(
    results: Markets,
    out: Path,
    others: Mapping[str, str | bytes],
    inputs: Sequence[Path],
    language: str,
    keywords: pd.DataFrame | None = None,
    notice: str = "",
) -> None:
    """Write the forecasts and the ``others`` files. Each of several markets gets a subfolder."""
    if len(results) > 1:
        results.save(out, language, keywords, notice)
        if others:
            write_results(out, others, inputs)
        log.info("wrote %s, and each market's report in a folder beside it", out / "summary.html")
        return
    [result] = results.values()
    write_results(out, {**others, **result.files(language, keywords, notice)}, inputs)
    if any(found["without_series"] for found in result.metrics["sets"].values()):
        log.info("the words without a series are in %s, five to a line", out / "to_collect.txt")
    log.info("wrote %s", out / "report.html")


def remake_report(
    folder: str | Path, language: str = "en", market: str | None = None
) -> list[Path]:
    """Make the pages again from saved results. Nothing is computed, and no other file changes.

    Args:
        folder: The ``--out`` of an earlier ``run``, ``expand`` or ``forecast``.
        language: The pages' language, en or zh.
        market: What to call the market, if there is only one.

    Returns:
        The pages that were written.

    Example:
        >>> ms_finkw.remake_report("out/mine", language="zh")
    """
    check_types(remake_report, folder=folder, language=language, market=market)
    folder, pages = Path(folder), {}
    with _reading(folder):
        keywords = _read_keywords(folder) if (folder / "keywords.json").is_file() else None
        if keywords is not None:
            pages[folder / "keywords.html"] = keywords_page(keywords, language)
        folders = {"": "."} if (folder / "metrics.json").is_file() else {}
        if is_summary := (folder / "summary.json").is_file():
            folders = folder_names(_read_versioned(folder / "summary.json")["folders"])
        markets, notice = Markets(), ""
        for name, subfolder in folders.items():
            markets[name], tested, notice = _read_forecast(folder / subfolder, keywords)
            if market and not is_summary:
                markets[name].metrics["market"] = market
            page = report_page(ForecastPage(**vars(markets[name])), language, tested, notice)
            pages[folder / subfolder / "report.html"] = page
        if is_summary:
            found = markets.findings(language)
            pages[folder / "summary.html"] = summary_page(found, folders, language, notice)
    if not pages:
        raise InputError(f"{folder} holds no results; give the --out of run, expand or forecast")
    for path, page in pages.items():
        write_files(path.parent, {path.name: page})
    return list(pages)


@contextlib.contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, UndefinedError) as error:
        raise InputError(f"{folder}: these results are not whole ({error!r})") from error


def _read_versioned(path: Path) -> dict[str, Any]:
    if (content := read_json(path)).get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} was not written by this ms-finkw ({__version__}) or an earlier one"
        )
    return content


def _read_csv(path: Path) -> pd.DataFrame:
    """Read a table that ``as_csv`` wrote. A keyword such as NA or 300 stays text."""
    as_text = dict.fromkeys(TEXT_COLUMNS, unescape_formula)
    return pd.read_csv(path, converters=as_text).rename(columns=unescape_formula)


def _by_date(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:, 1:].set_axis(pd.to_datetime(table.iloc[:, 0]))


def _from_record(record: Mapping[str, Any] | None) -> pd.DataFrame:
    """Undo ``as_record``."""
    if record is None:
        return pd.DataFrame()
    table = pd.DataFrame(record["data"], record["index"], record["columns"])
    table.attrs = record["attrs"]
    return table


def _read_keywords(folder: Path) -> pd.DataFrame:
    table = _read_csv(folder / "keywords.csv")
    table.attrs = _read_versioned(folder / "keywords.json")
    return table


def _read_forecast(
    folder: Path, keywords: pd.DataFrame | None
) -> tuple[Forecast, pd.DataFrame | None, str]:
    """Return a saved forecast, the generated words that it tested, and its notice."""
    metrics = _read_versioned(folder / "metrics.json")
    forecasts = _read_csv(folder / "forecasts.csv")
    forecasts, factors, rest = _by_date(forecasts), pd.DataFrame(), {}
    if "horizon" in metrics:
        rest = _read_versioned(folder / "report.json")
        factors = _by_date(_read_csv(folder / "factor.csv"))
        keywords = rest["keywords"] and _from_record(rest["keywords"])
    else:
        _upgrade(metrics, forecasts)
        keywords = keywords if "generated" in metrics["sets"] else None
    widths, lags, attention = (
        _from_record(rest.get(name)).astype(float) for name in ("half_widths", "lags", "attention")
    )
    widths, attention = (x.set_axis(pd.to_datetime(x.index)) for x in (widths, attention))
    drivers, screen = _read_csv(folder / "drivers.csv"), _read_csv(folder / "screen.csv")
    tables = forecasts, widths, drivers, lags, screen.set_index("keyword"), factors, attention
    is_demo = any(x["name"] == "synthetic-prices.csv" for x in metrics["inputs"])
    notice = rest.get("notice", Phrase("note_synthetic") if is_demo else "")
    return Forecast(*tables, metrics, metrics.pop("notes")), keywords, notice


def _upgrade(metrics: dict[str, Any], forecasts: pd.DataFrame) -> None:
    """Add what the metrics.json of 0.1.0 lacks. Its verdicts stay as they were given."""
    files = [x["name"] for x in metrics["inputs"]]
    prices = "" if "generated" in metrics["sets"] or files[0].endswith("as read") else files[0]
    metrics.update(
        market=Path(next(filter(CSI_300.fullmatch, files), prices)).stem,
        period=period_of(forecasts.index),
        from_returns=Phrase("note_from_returns") in metrics["notes"],
        horizon=1,
        markets=1,
        mentions=[],
        min_gain=0,
        min_periods=0,
    )
    for name, score in metrics["forecasts"].items():
        if "verdict" in score:
            score["tested"] = len(metrics["sets"][name.partition(":")[2]]["with_series"])
            reasons = {
                None: score["verdict"] == "helps",
                "no usable series": not score["tested"],
                "could be chance": score["p_value"] >= ALPHA,
                "no lower error": score["gain"] <= 0,
                "last_value is better": True,
            }
            score["reason"] = next(reason for reason, applies in reasons.items() if applies)
