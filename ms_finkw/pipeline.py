"""The main job and its two halves: files in, a folder of results out.

Each job reads and checks all that it was given before it starts any long work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw import __version__
from ms_finkw.causes.extractor import Extractor
from ms_finkw.errors import InputError
from ms_finkw.forecasting.job import check_set_names, forecast
from ms_finkw.forecasting.result import Forecast
from ms_finkw.forecasting.settings import Settings
from ms_finkw.forecasting.study import align
from ms_finkw.inputs.corpus import Paragraph, read_corpus
from ms_finkw.inputs.files import FORECAST_FILES, KEYWORD_FILES, files_under, sha256_of
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.prices import Prices, read_prices
from ms_finkw.inputs.search import SearchVolumes, read_search
from ms_finkw.inputs.seeds import read_seeds, read_words
from ms_finkw.keywords.expansion import ranking
from ms_finkw.keywords.request import Request
from ms_finkw.keywords.seeds import find_seeds
from ms_finkw.outputs import as_csv, as_json, check_writable, write_results
from ms_finkw.progress import keeping_messages, log
from ms_finkw.text.folding import fold


@dataclass(frozen=True)
class ExpandJob:
    seeds: Path
    corpus: Sequence[Path]
    lists: Mapping[str, Path] = field(default_factory=dict)  # files for ``WORD_LISTS``
    settings: Mapping[str, Any] = field(default_factory=dict)  # the rest of a ``Request``
    hints: Hints = NO_HINTS

    def files(self) -> list[Path]:
        return files_under([self.seeds, *self.corpus, *self.lists.values()])


@dataclass(frozen=True)
class ForecastJob:
    prices: Path
    search: Sequence[Path] = ()
    keywords: Mapping[str, Path] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    language: str = "en"
    hints: Hints = NO_HINTS

    def files(self) -> list[Path]:
        return files_under([self.prices, *self.search, *self.keywords.values()])


@dataclass(frozen=True)
class Market:
    """What the files of a ``ForecastJob`` hold."""

    prices: Prices
    search: SearchVolumes | None
    sets: dict[str, list[str]]
    warnings: list[str]  # on what was left out of them


@dataclass(frozen=True)
class Words:
    """What the files of an ``ExpandJob`` hold."""

    request: Request
    groups: dict[str, str]
    corpus: list[Paragraph]


def run(
    job: ExpandJob, test: ForecastJob, out: Path, device: str = "auto", notice: str = ""
) -> tuple[pd.DataFrame, Forecast]:
    """Algorithm 1: expand the seeds, then forecast with the seeds and with the generated words."""
    words, market = _read(job, test, out, device)
    # Few generated words have a series at first, so look past the top for the best that do.
    series = sorted(map(fold, market.search.values)) if market.search else []
    request, top = replace(words.request, tracked=series), words.request.top
    ranked = ranking(request, words.corpus, words.groups)
    tracked = ranked[ranked["keyword"].map(fold).isin(series)][:top]
    shown = ranked.loc[ranked[:top].index.union(tracked.index)]

    sets = {"seeds": list(words.groups), "generated": list(shown["keyword"]), **market.sets}
    result = _forecast(test, market, sets, job.files() + test.files(), device)
    write_results(out, _keyword_files(ranked, top) | result.files(test.language, shown, notice))
    _tell_where(result, out)
    return ranked[:top], result


def check(job: ExpandJob, test: ForecastJob, out: Path) -> None:
    """Refuses what ``run`` would, but for the scorer, which may be yet to be trained."""
    words, _ = _read(job, test, out, "cpu")
    if words.request.causes:
        Extractor(words.request.causes)
    if words.request.method != "graph":
        find_seeds(words.request, words.corpus)


def run_expand(job: ExpandJob, out: Path, device: str = "auto") -> pd.DataFrame:
    check_writable(out, KEYWORD_FILES, job.files())
    words = _read_words(job, device)
    ranked, top = ranking(words.request, words.corpus, words.groups), words.request.top
    write_results(out, _keyword_files(ranked, top), job.files())
    log.info("wrote %d keywords to %s", len(ranked[:top]), out / "keywords.csv")
    return ranked[:top]


def run_forecast(job: ForecastJob, out: Path, device: str = "auto") -> Forecast:
    check_writable(out, FORECAST_FILES, job.files())
    market = _read_market(job)
    result = _forecast(job, market, market.sets, job.files(), device)
    write_results(out, result.files(job.language), job.files())
    _tell_where(result, out)
    return result


def _keyword_files(ranked: pd.DataFrame, top: int | None) -> dict[str, str | bytes]:
    about = {"format_version": 1, "ms_finkw": __version__, **ranked.attrs}
    table = ranked.drop(columns="group")[:top]
    return {"keywords.csv": as_csv(table), "keywords.json": as_json(about)}


def _read(job: ExpandJob, test: ForecastJob, out: Path, device: str) -> tuple[Words, Market]:
    check_writable(out, KEYWORD_FILES + FORECAST_FILES, job.files() + test.files())
    check_set_names(test.keywords, reserved=("seeds", "generated"))
    market = _read_market(test)
    return _read_words(job, device), market


def _read_words(job: ExpandJob, device: str) -> Words:
    groups = read_seeds(job.seeds, job.hints)
    lists = {name: read_words(path, name == "dictionary") for name, path in job.lists.items()}
    request = Request(list(groups), device=device, **{**job.settings, **lists})
    if not job.corpus and not request.graph:
        raise InputError("--corpus is missing: it names the text to find keywords in")
    return Words(request, groups, read_corpus(job.corpus, job.hints) if job.corpus else [])


def _read_market(job: ForecastJob) -> Market:
    check_set_names(job.keywords)
    if job.keywords and not job.search:
        raise InputError("--keywords names words, and their volumes are needed too: add --search")
    with keeping_messages() as warnings:
        sets = {name: list(read_seeds(path)) for name, path in job.keywords.items()}
        prices = read_prices(job.prices, job.hints)
        search = read_search(job.search, job.hints) if job.search else None
    try:
        align(prices, search, job.settings)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, [job.prices, *job.search]))}: {error}") from error
    return Market(prices, search, sets, warnings)


def _forecast(
    job: ForecastJob,
    market: Market,
    sets: Mapping[str, list[str]],
    files: Sequence[Path],
    device: str,
) -> Forecast:
    hashes = [{"name": path.name, "sha256": sha256_of(path)} for path in files if path.is_file()]
    result = forecast(market.prices, market.search, sets, device=device, **asdict(job.settings))
    result.notes[:0] = market.warnings
    result.metrics["inputs"][:0] = hashes
    return result


def _tell_where(result: Forecast, out: Path) -> None:
    if any(found["without_series"] for found in result.metrics["sets"].values()):
        log.info("the words without a series are in %s, five to a line", out / "to_collect.txt")
    log.info("wrote %s", out / "report.html")
