"""The main job and its two halves: files in, a folder of results out.

Each job reads and checks all that it was given before it starts any long work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

from ms_finkw import __version__, defaults
from ms_finkw.errors import InputError
from ms_finkw.forecasting.job import check_set_names, forecast
from ms_finkw.forecasting.result import FILES as FORECAST_FILES
from ms_finkw.forecasting.result import Forecast
from ms_finkw.forecasting.settings import Settings
from ms_finkw.forecasting.study import align
from ms_finkw.inputs.corpus import Paragraph, read_corpus
from ms_finkw.inputs.files import files_under, sha256_of
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.seeds import read_seeds
from ms_finkw.keywords.expansion import COLUMNS, check_seeds, expand
from ms_finkw.outputs import as_csv, as_json, check_writable, write_files
from ms_finkw.progress import keeping_warnings, log
from ms_finkw.text.folding import fold

KEYWORD_FILES = ("keywords.csv", "keywords.json")


@dataclass(frozen=True)
class ExpandJob:
    seeds: Path
    corpus: Sequence[Path]
    method: str = "paper"
    top: int = defaults.TOP
    threshold: float = defaults.THRESHOLD
    min_paragraphs: int | None = None
    model: str = defaults.MODEL
    scorer: Path | None = None
    scorer_encoder: str | None = None

    def files(self) -> list[Path]:
        return files_under([self.seeds, *self.corpus])


@dataclass(frozen=True)
class ForecastJob:
    prices: Path
    search: Sequence[Path] = ()
    keywords: Mapping[str, Path] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    language: str = "en"

    def files(self) -> list[Path]:
        return files_under([self.prices, *self.search, *self.keywords.values()])


@dataclass(frozen=True)
class Market:
    """What the files of a ``ForecastJob`` hold."""

    prices: pd.DataFrame
    search: pd.DataFrame | None
    sets: dict[str, list[str]]
    warnings: list[str]  # on what was left out of them


def run(
    words: ExpandJob, test: ForecastJob, out: Path, device: str = "auto", notice: str = ""
) -> tuple[pd.DataFrame, Forecast]:
    """Algorithm 1: expand the seeds, then forecast with the seeds and with the generated words."""
    seeds, corpus, market = _read(words, test, out)
    ranking = _expand(words, seeds, corpus, out, device)
    # Few generated words have a series at first, so look past the top for the best that do.
    series = set() if market.search is None else set(map(fold, market.search.columns))
    tracked = ranking[ranking["keyword"].map(fold).isin(series)][: words.top]
    shown = ranking[ranking.index.isin(tracked.index) | (ranking.index < words.top)]

    sets = {"seeds": list(seeds), "generated": list(shown["keyword"]), **market.sets}
    result = _forecast(test, market, sets, words.files() + test.files(), device)
    result.save(out, test.language, shown, notice)
    _tell_where(result, out)
    return ranking[: words.top], result


def check(words: ExpandJob, test: ForecastJob, out: Path) -> None:
    """Refuses what ``run`` would, but for the scorer, which may be yet to be trained."""
    seeds, corpus, _ = _read(words, test, out)
    check_seeds(list(seeds), corpus, words.model, "cpu")


def _read(
    words: ExpandJob, test: ForecastJob, out: Path
) -> tuple[dict[str, str], list[Paragraph], Market]:
    check_writable(out, KEYWORD_FILES + FORECAST_FILES, words.files() + test.files())
    check_set_names(test.keywords, reserved=("seeds", "generated"))
    seeds, market = read_seeds(words.seeds), _read_market(test)
    return seeds, read_corpus(words.corpus), market


def run_expand(job: ExpandJob, out: Path, device: str = "auto") -> pd.DataFrame:
    check_writable(out, KEYWORD_FILES, job.files())
    return _expand(job, read_seeds(job.seeds), read_corpus(job.corpus), out, device)[: job.top]


def run_forecast(job: ForecastJob, out: Path, device: str = "auto") -> Forecast:
    check_writable(out, FORECAST_FILES, job.files())
    market = _read_market(job)
    result = _forecast(job, market, market.sets, job.files(), device)
    result.save(out, job.language)
    _tell_where(result, out)
    return result


def _expand(
    job: ExpandJob, seeds: dict[str, str], corpus: list[Paragraph], out: Path, device: str
) -> pd.DataFrame:
    """Writes the top of the ranking, and returns all of it."""
    settings = asdict(job)
    settings.update(seeds=seeds, top=None)
    del settings["corpus"]
    ranking = expand(texts=corpus, device=device, **settings)
    about = {"format_version": 1, "ms_finkw": __version__, **ranking.attrs}
    table = ranking[COLUMNS][: job.top]
    write_files(out, {"keywords.csv": as_csv(table), "keywords.json": as_json(about)})
    log.info("wrote %d keywords to %s", len(table), out / "keywords.csv")
    return ranking


def _read_market(job: ForecastJob) -> Market:
    check_set_names(job.keywords)
    if job.keywords and not job.search:
        raise InputError("--keywords names words, and their volumes are needed too: add --search")
    with keeping_warnings() as warnings:
        sets = {name: list(read_seeds(path)) for name, path in job.keywords.items()}
        prices = read_prices(job.prices)
        search = read_search(job.search) if job.search else None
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
