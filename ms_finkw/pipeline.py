"""The main job and its steps: expanding seeds, counting mentions, and forecasting.

Each job reads and checks all that it was given before it starts any long work.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw import __version__
from ms_finkw.common.cache import sha256_of
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import (
    FORECAST_FILES,
    KEYWORD_FILES,
    MENTIONS_FILE,
    as_csv,
    as_json,
    check_writable,
    write_files,
    write_results,
)
from ms_finkw.common.progress import capture_messages, log, short_list
from ms_finkw.common.settings import check_type, takes_settings
from ms_finkw.forecasting.backtest import backtest, check_set_names
from ms_finkw.forecasting.models import chosen_models
from ms_finkw.forecasting.result import Forecast, in_baidu_groups
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.inputs.corpus import Corpus, Texts, text_by_day
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.options import (
    DEFAULT_OPTIONS,
    Calendar,
    MarketFiles,
    MentionFiles,
    TableOptions,
    TextFiles,
)
from ms_finkw.inputs.prices import Prices, read_prices
from ms_finkw.inputs.search import SearchVolumes, read_search, with_mentions
from ms_finkw.inputs.word_lists import (
    as_seeds,
    as_variants,
    as_words,
    is_typed,
    read_seeds,
    read_variants,
    read_words,
)
from ms_finkw.keywords.blend import vouched_words
from ms_finkw.keywords.expansion import ranking
from ms_finkw.keywords.mentions import NO_DATES, Variants, count_mentions, mentions_csv
from ms_finkw.keywords.paper import SHORT_PARAGRAPH
from ms_finkw.keywords.seeds import seeds_in_paragraphs, seeds_in_shards
from ms_finkw.keywords.settings import (
    WORD_LISTS,
    DatedTextSettings,
    ExpandRequest,
    ExpandSettings,
    MentionSettings,
)
from ms_finkw.keywords.shards import load_shards
from ms_finkw.tasks.causes.extractor import CauseExtractor
from ms_finkw.tasks.causes.pairs import causes_of_seeds
from ms_finkw.text.folding import fold, simplified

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

    prices: Prices
    search: SearchVolumes | None
    sets: Mapping[str, Variants]
    warnings: list[str]  # about what was left out of the files


class Job(NamedTuple):
    """The inputs of ``run``, once they are read."""

    text: TextData  # of a dated corpus, perhaps only the part from before the test
    market: MarketData
    test: ForecastSettings
    paths: list[Path]
    dated: Corpus | None = None  # the whole corpus, if mentions are to be counted in it
    span: Sequence[pd.Timestamp] = ()  # the first and last day whose mentions are tested


def run(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
    language: str = "en",
    notice: str = "",
) -> tuple[pd.DataFrame, Forecast]:
    """Expand the seeds, then forecast with them and with the new words: the paper's Algorithm 1."""
    text, market, test, paths, dated, span = _read_all(
        text_files, market_files, expansion, dating, test, out
    )
    series = list(market.search.values) if market.search else []
    ranked = _rank(text._replace(request=replace(text.request, tracked=sorted(map(fold, series)))))
    generated = _generated(ranked, series, top := expansion.top)
    sets = {
        "seeds": as_variants(list(text.groups)),
        "generated": as_variants(generated),
        **market.sets,
    }
    files, search = _keyword_files(ranked, top), market.search

    if dated:
        words = {word: x for its in sets.values() for word, x in its.items()}
        counting = MentionSettings(
            market.prices.timezone, dating.text_timezone, True, expansion.cluster
        )
        with capture_messages() as warnings:
            counts = count_mentions(dated, as_variants(words), counting)
            files[MENTIONS_FILE] = mentions_csv(counts)
            if (in_span := counts["date"].between(*span)).any():
                search = with_mentions(search, counts[in_span])
            else:
                log.warning("no mentions are tested, since the text is not from the searches' days")
        market.warnings.extend(warnings)

    result = _forecast(market._replace(search=search, sets=sets), test, paths)
    write_results(out, files | result.files(language, generated, notice))
    _tell_where(result, out)
    return ranked[:top], result


def check(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
) -> None:
    """Check the inputs as ``run`` does, except the scorer, which may not be trained yet."""
    on_cpu = replace(expansion, device="cpu")
    request, _, corpus = _read_all(text_files, market_files, on_cpu, dating, test, out).text
    if request.causes:
        CauseExtractor(request.causes)
    if corpus and request.method == "blend":
        shards = load_shards(corpus, vouched_words(request.simplified()), request.cluster)
        seeds_in_shards(request, shards, corpus.extent)
    elif corpus and request.method == "paper":
        seeds_in_paragraphs(request, corpus.paragraphs(SHORT_PARAGRAPH), corpus.extent)
    elif corpus:
        corpus.paragraphs()


def run_expand(files: TextFiles, settings: ExpandSettings, out: Path) -> pd.DataFrame:
    """Rank keywords from files, write them to ``out``, and return the ``top`` best."""
    check_writable(out, KEYWORD_FILES, paths := _text_paths(files, settings))
    ranked, top = _rank(_read_text(files, settings)), settings.top
    write_results(out, _keyword_files(ranked, top), paths)
    log.info("wrote %d keywords to %s", len(ranked[:top]), out / "keywords.csv")
    return ranked[:top]


def run_mentions(files: MentionFiles, settings: MentionSettings, out: Path) -> pd.DataFrame:
    """Count the keywords' mentions in files, and write them to ``out``."""
    lists = [] if is_typed(files.keywords) else [files.keywords]
    check_writable(out, [MENTIONS_FILE], [*lists, *files.corpus])
    keywords = read_variants(files.keywords, files)
    table = count_mentions(
        Corpus.of_files(files.corpus, files.date_as("text-date")), keywords, settings
    )
    write_files(out, {MENTIONS_FILE: mentions_csv(table)})
    log.info("wrote %s, which --search reads", out / MENTIONS_FILE)
    return table


def run_forecast(
    files: MarketFiles, settings: ForecastSettings, out: Path, language: str = "en"
) -> Forecast:
    """Test the search volumes in files, and write the results to ``out``."""
    check_writable(out, FORECAST_FILES, paths := _market_paths(files))
    if files.keywords and not files.search:
        raise InputError("--keywords names words, and their volumes are needed too: add --search")
    result = _forecast(_read_market(files, settings), settings, paths)
    write_results(out, result.files(language), paths)
    _tell_where(result, out)
    return result


@takes_settings(ExpandSettings)
def expand(
    seeds: Iterable[str] | Mapping[str, str],
    texts: Texts | None,
    **settings: Any,
) -> pd.DataFrame:
    """Grow seed words into a ranked list of keywords.

    Args:
        seeds: The words, or a mapping from each word to its group.
        texts: The text to find keywords in. It is strings, whose lines are paragraphs, or a
            DataFrame, or ``Path`` objects of files and folders. With a stored ``graph``, it may
            be None.
        **settings

    Returns:
        The ``top`` keywords, or all for None, with the columns of keywords.csv and their seed's
        ``group``. The table's ``attrs`` hold the settings, the models' names and notes on seeds.

    Example:
        >>> ms_finkw.expand(["股票", "利率"], texts, top=20, exclude=["该股"])
    """
    chosen, groups = ExpandSettings.from_keywords(settings), as_seeds(seeds)
    request = _request(chosen, groups, DEFAULT_OPTIONS)
    corpus = None if texts is None and chosen.graph else Corpus.of(() if texts is None else texts)
    return _rank(TextData(request, groups, corpus))[: chosen.top]


@takes_settings(MentionSettings)
def mentions(
    corpus: pd.DataFrame | str | Path | Iterable[str | Path],
    keywords: Iterable[str] | Mapping[str, Iterable[str]],
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Count, for each day, the documents that mention each keyword.

    Args:
        corpus: A DataFrame with dates and texts, or the paths of files and folders.
        keywords: The words, or a mapping from each to its other spellings, or ``expand``'s table.
        columns: The names of the ``text``, ``title`` and ``date`` columns, where they are in doubt.
        **settings

    Returns:
        The columns ``date``, ``keyword``, ``value``, ``count`` and ``documents``, where ``value``
        is the count's share of the documents. ``forecast`` takes it in place of search volumes.

    Example:
        >>> counts = ms_finkw.mentions("news/", ["降息", "降准"])
        >>> result = ms_finkw.forecast(prices, counts)
    """
    chosen, options = MentionSettings.from_keywords(settings), TableOptions(columns or {})
    if not isinstance(corpus, pd.DataFrame):
        check_type("corpus", corpus, Path | Sequence[Path])
        corpus = list(map(Path, [corpus] if isinstance(corpus, str | os.PathLike) else corpus))
    return count_mentions(
        Corpus.of(corpus, options.date_as("text-date")), as_variants(keywords), chosen
    )


def _read_all(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
) -> Job:
    """Read and check all the inputs of ``run``, and find whether the corpus is dated."""
    paths = _text_paths(text_files, expansion) + _market_paths(market_files)
    check_writable(out, KEYWORD_FILES + FORECAST_FILES, paths)
    check_set_names(market_files.keywords, reserved=("seeds", "generated"))
    market, text = _read_market(market_files, test), _read_text(text_files, expansion)
    calendar = Calendar(market.prices.timezone, dating.text_timezone)
    if text.corpus and dating.mentions:
        days = text_by_day(text.corpus, calendar)
        dated = days[days.index.notna()]
        is_mostly_dated = 2 * dated["documents"].sum() > days["documents"].sum()
        if (is_mostly_dated and len(dated) >= MIN_DATED_DAYS) if market.search else len(dated):
            check_writable(
                out, [MENTIONS_FILE], [*text_files.corpus, *files_under(market_files.search)]
            )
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
        study = make_study(market.prices, series, test)
    job = job._replace(span=series.values.index[[0, -1]])
    test = replace(test, test_from=(first := study.days[study.first_test]).date())
    text = text._replace(request=replace(text.request, min_count=MIN_MENTIONS))
    if all_text:
        return job._replace(text=text, test=test)

    start = study.periods.starts[study.periods.dates.get_loc(first)]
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


def _text_paths(files: TextFiles, settings: ExpandSettings) -> list[Path]:
    lists = (getattr(settings, name) for name in WORD_LISTS)
    paths = (x for x in (files.seeds, *lists) if isinstance(x, Path) and not is_typed(x))
    return files_under([*paths, *files.corpus])


def _market_paths(files: MarketFiles) -> list[Path]:
    return files_under(
        [files.prices, *files.search, *(x for x in files.keywords.values() if not is_typed(x))]
    )


def _read_text(files: TextFiles, settings: ExpandSettings) -> TextData:
    request = _request(settings, groups := read_seeds(files.seeds, files), files)
    if not files.corpus and not settings.graph:
        raise InputError(
            "--corpus is missing: it names the text to find keywords in, such as a folder of news "
            "or reports. To get some, `finkw collect text --seeds ...` fetches Wikipedia's entries"
        )
    return TextData(request, groups, Corpus.of_files(files.corpus, files) if files.corpus else None)


def _request(
    settings: ExpandSettings, seeds: Iterable[str], options: TableOptions
) -> ExpandRequest:
    """Return the settings with the seeds added, and with word lists read from their files."""
    fields = dict(vars(settings))
    for name in WORD_LISTS:
        words = fields[name]
        is_file = isinstance(words, Path)
        fields[name] = (
            read_words(words, options, name == "dictionary") if is_file else as_words(words)
        )
    return ExpandRequest(**fields, seeds=list(seeds))


def _read_market(files: MarketFiles, settings: ForecastSettings) -> MarketData:
    """Read the prices, search volumes and keyword sets, and check that they allow a backtest."""
    check_set_names(files.keywords)
    chosen_models(settings)
    with capture_messages() as warnings:
        of_sets = TableOptions(sheets=files.sheets)  # --column seed is for the seeds alone
        sets = {name: read_variants(path, of_sets) for name, path in files.keywords.items()}
        prices = read_prices(files.prices, files)
        search = (
            read_search(files.search, replace(files, timezone=prices.timezone))
            if files.search
            else None
        )
    with error_context(short_list([files.prices, *files.search])):
        make_study(prices, search, settings)
    return MarketData(prices, search, sets, warnings)


def _rank(text: TextData) -> pd.DataFrame:
    """Rank the keywords. With a cause tagger, first find what the text says causes the seeds."""
    request, groups, corpus = text
    if request.causes and corpus:
        texts = (paragraph.text for paragraph in corpus.paragraphs())
        tagger = CauseExtractor(request.causes, request.device)
        request = replace(request, cause_counts=causes_of_seeds(request.seeds, texts, tagger))
    return ranking(request, corpus, groups)


def _generated(ranked: pd.DataFrame, series: Sequence[str], top: int | None) -> pd.DataFrame:
    """Return the rows to test: the ``top`` best, and the ``top`` best that have a search series."""
    keys, by_key = set(map(fold, series)), {simplified(name): name for name in series}
    # A word whose series is named in the other script is tested under that name.
    words = [x if fold(x) in keys else by_key.get(simplified(x), x) for x in ranked["keyword"]]
    with_series = ranked[[fold(word) in keys for word in words]][:top]
    return ranked.assign(keyword=words).loc[ranked[:top].index.union(with_series.index)]


def _forecast(market: MarketData, settings: ForecastSettings, paths: Sequence[Path]) -> Forecast:
    """Run the backtest, and add the readers' warnings and the files' hashes to its result."""
    hashes = [{"name": path.name, "sha256": sha256_of(path)} for path in paths if path.is_file()]
    result = backtest(market.prices, market.search, market.sets, settings)
    result.notes[:0] = market.warnings
    result.metrics["inputs"][:0] = hashes
    return result


def _keyword_files(ranked: pd.DataFrame, top: int | None) -> dict[str, str | bytes]:
    about = {"format_version": 1, "ms_finkw": __version__, **ranked.attrs}
    table = ranked.drop(columns="group")[:top]
    words = in_baidu_groups(table["keyword"])
    return {"keywords.csv": as_csv(table), "keywords.json": as_json(about), "to_collect.txt": words}


def _tell_where(result: Forecast, out: Path) -> None:
    """Log where the report and the list of words without a series were written."""
    if any(found["without_series"] for found in result.metrics["sets"].values()):
        log.info("the words without a series are in %s, five to a line", out / "to_collect.txt")
    log.info("wrote %s", out / "report.html")
