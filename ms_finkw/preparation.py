"""Reading and checking all the inputs of a job, before any long work starts."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import (
    FORECAST_FILES,
    KEYWORD_FILES,
    MENTIONS_FILE,
    SUMMARY_FILES,
    check_writable,
)
from ms_finkw.common.progress import capture_messages, log, short_list
from ms_finkw.forecasting.backtest import check_set_names, shared_timezone
from ms_finkw.forecasting.models import chosen_models
from ms_finkw.forecasting.result import folder_names
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.inputs.corpus import Corpus, text_by_day
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.options import Calendar, MarketFiles, MarketOptions, TableOptions, TextFiles
from ms_finkw.inputs.prices import Prices, read_prices
from ms_finkw.inputs.search import SearchVolumes, read_search
from ms_finkw.inputs.word_lists import as_words, is_typed, read_seeds, read_variants, read_words
from ms_finkw.keywords.mentions import NO_DATES, Variants
from ms_finkw.keywords.settings import WORD_LISTS, DatedTextSettings, ExpandRequest, ExpandSettings

MIN_DATED_DAYS = 30  # beside search volumes, text on fewer days is taken as undated
MIN_EARLY_CHARACTERS = 10_000  # of text from before the test, to find keywords in
MIN_MENTIONS = 20  # in that text, without which a word's series would be too sparse to test
ALL_TEXT = "--all-text allows the later text too, which looks ahead"


class TextData(NamedTuple):
    """The inputs of an expansion, once they are read."""

    request: ExpandRequest
    groups: dict[str, str]  # the group of each seed
    corpus: Corpus | None  # None where a stored graph stands for it


class MarketData(NamedTuple):
    """The inputs of a forecast, once they are read."""

    prices: dict[str, Prices]  # by market
    timezone: str
    search: SearchVolumes | None
    sets: Mapping[str, Variants]
    warnings: dict[str, list[str]]  # by market, about what was left out of the files


class Job(NamedTuple):
    """The inputs of ``run``, once they are read."""

    text: TextData  # of a dated corpus, perhaps only the part from before the test
    market: MarketData
    test: ForecastSettings
    paths: list[Path]
    dated: Corpus | None = None  # the whole corpus, if mentions are to be counted in it
    span: Sequence[pd.Timestamp] = ()  # the first and last day whose mentions are tested


def prepare_run(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
) -> Job:
    """Read and check all the inputs of ``finkw run``."""
    paths = text_paths(text_files, expansion) + market_paths(market_files)
    check_writable(out, [*KEYWORD_FILES, *forecast_outputs(market_files)], paths)
    check_set_names(market_files.keywords, reserved=("seeds", "generated"))
    market, text = read_market_data(market_files, test), read_text_data(text_files, expansion)
    if (job := plan_run(text, market, dating, test, paths)).dated:
        inputs = [*text_files.corpus, *files_under(market_files.search)]
        check_writable(out, [MENTIONS_FILE], inputs)
    return job


def plan_run(
    text: TextData,
    market: MarketData,
    dating: DatedTextSettings,
    test: ForecastSettings,
    paths: list[Path],
) -> Job:
    """Find whether the corpus is dated, and so what there is to test."""
    calendar = Calendar(market.timezone, dating.text_timezone)
    if text.corpus and dating.mentions:
        days = text_by_day(text.corpus, calendar)
        dated = days[days.index.notna()]
        is_mostly_dated = 2 * dated["documents"].sum() > days["documents"].sum()
        if (is_mostly_dated and len(dated) >= MIN_DATED_DAYS) if market.search else len(dated):
            if market.search and len(market.search.documents.columns):
                raise InputError(
                    "--search has mentions already; add --no-mentions, or leave them out"
                )
            job = Job(text, market, test, paths, text.corpus)
            return _with_dated_text(job, days, calendar, dating.all_text)
    if not market.search:
        cause = f", and {NO_DATES}" if text.corpus and dating.mentions else ""
        raise InputError(f"there is no series to test: --search is missing{cause}")
    return Job(text, market, test, paths)


def _with_dated_text(job: Job, days: pd.DataFrame, calendar: Calendar, all_text: bool) -> Job:
    """Fix the day on which the test begins, and keep the text from before it for the keywords."""
    text, market, test, _, corpus, _ = job
    assert corpus
    series = market.search or SearchVolumes(_without_strays(days[days.index.notna()]))
    with error_context(corpus.name):
        studies = [make_study(prices, series, test) for prices in market.prices.values()]
    job = job._replace(span=series.values.index[[0, -1]])
    test = replace(test, test_from=max(x.days[x.first_test] for x in studies).date())
    text = text._replace(request=replace(text.request, min_count=MIN_MENTIONS))
    if all_text:
        return job._replace(text=text, test=test)

    start = min(x.periods.starts[x.first_test - len(x.days)] for x in studies)
    if (early := days["characters"][days.index < start].sum()) < MIN_EARLY_CHARACTERS:
        raise InputError(
            f"{corpus.name} has {early:,} characters from before the test begins on "
            f"{start.date()}, and finding keywords needs {MIN_EARLY_CHARACTERS:,}. Give "
            f"earlier text or a later --test-from; {ALL_TEXT}"
        )
    if text.request.graph:
        raise InputError(f"a stored --graph may hold text from the test period; {ALL_TEXT}")
    log.info("finding keywords in the text from before %s", start.date())
    earlier = replace(corpus, before=(start.date(), calendar))
    return job._replace(text=text._replace(corpus=earlier), test=test)


def _without_strays(days: pd.DataFrame) -> pd.DataFrame:
    """Leave out lone days long before the others, which are mostly wrong dates."""
    is_followed = days.index[4:] - days.index[:-4] < pd.Timedelta(days=180)
    return days[is_followed.argmax() if is_followed.any() else 0 :]


def text_paths(files: TextFiles, settings: ExpandSettings) -> list[Path]:
    lists = (getattr(settings, name) for name in WORD_LISTS)
    paths = (x for x in (files.seeds, *lists) if isinstance(x, Path) and not is_typed(x))
    return files_under([*paths, *files.corpus])


def market_paths(files: MarketFiles) -> list[Path]:
    return files_under(
        [*files.prices, *files.search, *(x for x in files.keywords.values() if not is_typed(x))]
    )


def forecast_outputs(files: MarketFiles) -> list[str]:
    """Return the paths within --out of the files that a forecast of these markets writes."""
    if len(folders := folder_names(files.markets()).values()) == 1:
        return list(FORECAST_FILES)
    return [*SUMMARY_FILES, *(f"{folder}/{name}" for folder in folders for name in FORECAST_FILES)]


def read_text_data(files: TextFiles, settings: ExpandSettings) -> TextData:
    request = make_request(settings, groups := read_seeds(files.seeds, files), files)
    if not files.corpus and not settings.graph:
        raise InputError(
            "--corpus is missing: it names the text to find keywords in, such as a folder of news "
            "or reports. To get some, `finkw collect text --seeds ...` fetches Wikipedia's entries"
        )
    return TextData(request, groups, Corpus.of_files(files.corpus, files) if files.corpus else None)


def make_request(
    settings: ExpandSettings, seeds: Iterable[str], options: TableOptions
) -> ExpandRequest:
    """Return the settings with the seeds added, and with word lists read from their files."""
    fields = dict(vars(settings))
    for name in WORD_LISTS:
        words = fields[name]
        is_file = isinstance(words, Path)
        fields[name] = read_words(words, options) if is_file else as_words(words)
    return ExpandRequest(**fields, seeds=list(seeds))


def read_market_data(files: MarketFiles, settings: ForecastSettings) -> MarketData:
    """Read the files of prices, search volumes and keyword sets, as ``market_data`` does."""
    check_set_names(files.keywords)
    of_sets = TableOptions(sheets=files.sheets)  # --column seed is for the seeds alone

    def search(zone: str) -> SearchVolumes | None:
        options = MarketOptions(files.columns, files.sheets, timezone=zone)
        return read_search(files.search, options) if files.search else None

    prices = {name: functools.partial(read_prices, *x) for name, x in files.markets().items()}
    sets = {name: read_variants(path, of_sets) for name, path in files.keywords.items()}
    where = {name: short_list([path, *files.search]) for name, (path, _) in files.markets().items()}
    return market_data(prices, search, sets, settings, where)


def market_data(
    price_readers: Mapping[str, Callable[[], Prices]],
    search_reader: Callable[[str], SearchVolumes | None],
    sets: Mapping[str, Variants],
    settings: ForecastSettings,
    where: Mapping[str, str] | None = None,
) -> MarketData:
    """Read each market, and then the searches in its zone, and check that they allow a backtest.

    ``where`` has what an error calls each market's inputs.
    """
    chosen_models(settings)
    prices, warnings = {}, {}
    for name, read in price_readers.items():
        with capture_messages() as warnings[name]:
            prices[name] = read()
    zone = shared_timezone(prices.values())
    with capture_messages() as shared:
        search = search_reader(zone)
    for name in prices:
        warnings[name] += shared
        with error_context((where or {}).get(name, name or "the prices")):
            make_study(prices[name], search, settings)
    return MarketData(prices, zone, search, sets, warnings)
