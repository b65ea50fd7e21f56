"""The main job and its steps: expanding seeds, counting mentions, and forecasting.

Each job reads and checks all that it was given before it starts any long work.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.common.cache import sha256_of
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import (
    KEYWORD_FILES,
    MENTIONS_FILE,
    check_writable,
    write_files,
    write_results,
)
from ms_finkw.common.progress import capture_messages, log
from ms_finkw.common.settings import check_type, takes_settings
from ms_finkw.forecasting.backtest import backtest
from ms_finkw.forecasting.result import Markets
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.inputs.corpus import Corpus, Texts
from ms_finkw.inputs.options import (
    DEFAULT_OPTIONS,
    MarketFiles,
    MentionFiles,
    TableOptions,
    TextFiles,
)
from ms_finkw.inputs.search import with_mentions
from ms_finkw.inputs.word_lists import (
    as_seeds,
    as_variants,
    is_typed,
    read_variants,
)
from ms_finkw.keywords.blend import vouched_words
from ms_finkw.keywords.expansion import ranking
from ms_finkw.keywords.mentions import count_mentions, mentions_csv
from ms_finkw.keywords.paper import SHORT_PARAGRAPH
from ms_finkw.keywords.seeds import seeds_in_paragraphs, seeds_in_shards
from ms_finkw.keywords.settings import (
    DatedTextSettings,
    ExpandSettings,
    MentionSettings,
)
from ms_finkw.keywords.shards import load_shards
from ms_finkw.preparation import (
    Job,
    MarketData,
    TextData,
    forecast_outputs,
    make_request,
    market_paths,
    prepare_run,
    read_market_data,
    read_text_data,
    text_paths,
)
from ms_finkw.results import Run, keyword_files, write_forecasts
from ms_finkw.tasks.causes.extractor import CauseExtractor
from ms_finkw.tasks.causes.pairs import causes_of_seeds
from ms_finkw.text.folding import fold, simplified


def run(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
    language: str = "en",
    notice: str = "",
) -> Run:
    """Do the whole job on files, and write its results to ``out``."""
    job = prepare_run(text_files, market_files, expansion, dating, test, out)
    (result := carry_out(job, dating)).save(out, language, notice)
    return result


def carry_out(job: Job, dating: DatedTextSettings) -> Run:
    """Expand the seeds, then forecast with them and with the new words: the paper's Algorithm 1."""
    text, market, test, paths, dated, span = job
    series = list(market.search.values) if market.search else []
    ranked = _rank(text._replace(request=replace(text.request, tracked=sorted(map(fold, series)))))
    generated = _generated(ranked, series, top := text.request.top)
    sets = {
        "seeds": as_variants(list(text.groups)),
        "generated": as_variants(generated),
        **market.sets,
    }
    counts, search = None, market.search

    if dated:
        words = as_variants({word: x for its in sets.values() for word, x in its.items()})
        counting = MentionSettings(
            market.timezone, dating.text_timezone, until_open=True, cluster=text.request.cluster
        )
        with capture_messages() as warnings:
            counts = count_mentions(dated, words, counting)
            if (in_span := counts["date"].between(*span)).any():
                search = with_mentions(search, counts[in_span])
            else:
                log.warning("no mentions are tested, since the text is not from the searches' days")
        for its_warnings in market.warnings.values():
            its_warnings += warnings

    markets = _forecast(market._replace(search=search, sets=sets), test, paths)
    return Run(ranked[:top], generated, markets, counts)


def check(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    dating: DatedTextSettings,
    test: ForecastSettings,
    out: Path,
) -> None:
    """Check the inputs as ``run`` does, except the scorer, which may not be trained yet."""
    on_cpu = replace(expansion, device="cpu", precision="auto")
    request, _, corpus = prepare_run(text_files, market_files, on_cpu, dating, test, out).text
    if request.causes:
        CauseExtractor(request.causes)
    if corpus and request.method == "blend":
        shards = load_shards(corpus, vouched_words(request.simplified()), request.cluster)
        seeds_in_shards(request, shards, corpus.extent)
    elif corpus and request.method == "paper":
        seeds_in_paragraphs(request, corpus.paragraphs(SHORT_PARAGRAPH), corpus.extent)
    elif corpus:
        corpus.paragraphs()


def run_expand(
    files: TextFiles, settings: ExpandSettings, out: Path, language: str = "en"
) -> pd.DataFrame:
    """Rank keywords from files, write them to ``out``, and return the ``top`` best."""
    check_writable(out, KEYWORD_FILES, paths := text_paths(files, settings))
    ranked, top = _rank(read_text_data(files, settings)), settings.top
    write_results(out, keyword_files(ranked[:top], language), paths)
    log.info("wrote %s, and keywords.html beside it", out / "keywords.csv")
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
) -> Markets:
    """Test the search volumes in files, and write the results to ``out``."""
    check_writable(out, forecast_outputs(files), paths := market_paths(files))
    if files.keywords and not files.search:
        raise InputError("--keywords names words, and their volumes are needed too: add --search")
    result = _forecast(read_market_data(files, settings), settings, paths)
    write_forecasts(result, out, {}, paths, language)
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
    request = make_request(chosen, groups, DEFAULT_OPTIONS)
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


def _rank(text: TextData) -> pd.DataFrame:
    """Rank the keywords. With a cause tagger, first find what the text says causes the seeds."""
    request, groups, corpus = text
    if request.causes and corpus:
        texts = (paragraph.text for paragraph in corpus.paragraphs())
        tagger = CauseExtractor(request.causes, request.hardware)
        request = replace(request, cause_counts=causes_of_seeds(request.seeds, texts, tagger))
    return ranking(request, corpus, groups)


def _generated(ranked: pd.DataFrame, series: Sequence[str], top: int | None) -> pd.DataFrame:
    """Return the rows to test: the ``top`` best, and the ``top`` best that have a search series."""
    keys, by_key = set(map(fold, series)), {simplified(name): name for name in series}
    # A word whose series is named in the other script is tested under that name.
    words = [x if fold(x) in keys else by_key.get(simplified(x), x) for x in ranked["keyword"]]
    with_series = ranked[[fold(word) in keys for word in words]][:top]
    return ranked.assign(keyword=words).loc[ranked[:top].index.union(with_series.index)]


def _forecast(market: MarketData, settings: ForecastSettings, paths: Sequence[Path]) -> Markets:
    """Run the backtest, and add the readers' warnings and the files' hashes to its result."""
    hashes = [{"name": path.name, "sha256": sha256_of(path)} for path in paths if path.is_file()]
    results = backtest(market.prices, market.search, market.sets, settings)
    for name, result in results.items():
        result.notes[:0] = market.warnings[name]
        result.metrics["inputs"][:0] = hashes
    return results
