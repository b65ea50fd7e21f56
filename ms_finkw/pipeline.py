"""The main job and its two halves: expanding seeds into keywords, and forecasting with them.

Each job reads and checks all that it was given before it starts any long work.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw import __version__
from ms_finkw.common.cache import sha256_of
from ms_finkw.common.defaults import ASSETS
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import (
    FORECAST_FILES,
    KEYWORD_FILES,
    as_csv,
    as_json,
    check_writable,
    write_files,
    write_results,
)
from ms_finkw.common.progress import capture_messages, log, short_list
from ms_finkw.common.settings import takes_settings
from ms_finkw.forecasting.backtest import backtest, check_set_names
from ms_finkw.forecasting.models import chosen_models
from ms_finkw.forecasting.result import Forecast, in_baidu_groups
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.inputs.corpus import Paragraph, as_paragraphs, read_corpus
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketFiles, TableOptions, TextFiles
from ms_finkw.inputs.prices import Prices, read_prices
from ms_finkw.inputs.search import SearchVolumes, read_search
from ms_finkw.inputs.word_lists import as_seeds, as_words, is_typed, read_seeds, read_words
from ms_finkw.keywords.expansion import ranking
from ms_finkw.keywords.seeds import find_seeds, in_simplified_script
from ms_finkw.keywords.settings import WORD_LISTS, ExpandRequest, ExpandSettings
from ms_finkw.report.phrases import Phrase
from ms_finkw.tasks.causes.extractor import CauseExtractor
from ms_finkw.tasks.causes.pairs import causes_of_seeds
from ms_finkw.text.folding import fold, simplified

DEMO_DAYS, DEMO_SHARE = 1500, 0.08
DEMO_PLANTED, DEMO_ECHOES, DEMO_NOISE = "券商", ("股市", "牛市"), ("港股", "熊市", "印花税", "降息")


class TextData(NamedTuple):
    """The inputs of an expansion, once they are read."""

    request: ExpandRequest
    groups: dict[str, str]  # the group of each seed
    paragraphs: list[Paragraph]


class MarketData(NamedTuple):
    """The inputs of a forecast, once they are read."""

    prices: Prices
    search: SearchVolumes | None
    sets: dict[str, list[str]]
    warnings: list[str]  # about what was left out of the files


def run(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    test: ForecastSettings,
    out: Path,
    language: str = "en",
    notice: str = "",
) -> tuple[pd.DataFrame, Forecast]:
    """Expand the seeds, then forecast with them and with the new words: the paper's Algorithm 1."""
    text, market, paths = _read_all(text_files, market_files, expansion, test, out)
    # Few generated words have a series at first, so also test the best ones that do.
    names, top = list(market.search.values) if market.search else [], expansion.top
    series = sorted(map(fold, names))
    ranked = _rank(text._replace(request=replace(text.request, tracked=series)))
    # A word whose series is named in the other script is tested under that name.
    by_key = {simplified(name): name for name in names}
    words = [x if fold(x) in series else by_key.get(simplified(x), x) for x in ranked["keyword"]]
    with_series = ranked[[fold(word) in series for word in words]][:top]
    generated = ranked.assign(keyword=words).loc[ranked[:top].index.union(with_series.index)]

    sets = {"seeds": list(text.groups), "generated": list(generated["keyword"]), **market.sets}
    result = _forecast(market._replace(sets=sets), test, paths)
    write_results(out, _keyword_files(ranked, top) | result.files(language, generated, notice))
    _tell_where(result, out)
    return ranked[:top], result


def check(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    test: ForecastSettings,
    out: Path,
) -> None:
    """Check the inputs as ``run`` does, except the scorer, which may not be trained yet."""
    text, *_ = _read_all(text_files, market_files, replace(expansion, device="cpu"), test, out)
    if expansion.causes:
        CauseExtractor(expansion.causes)
    if expansion.method == "blend":
        find_seeds(text.request, in_simplified_script(text.paragraphs))
    elif expansion.method == "paper":
        find_seeds(text.request, text.paragraphs)


def run_expand(files: TextFiles, settings: ExpandSettings, out: Path) -> pd.DataFrame:
    """Rank keywords from files, write them to ``out``, and return the ``top`` best."""
    check_writable(out, KEYWORD_FILES, paths := _text_paths(files, settings))
    ranked, top = _rank(_read_text(files, settings)), settings.top
    write_results(out, _keyword_files(ranked, top), paths)
    log.info("wrote %d keywords to %s", len(ranked[:top]), out / "keywords.csv")
    return ranked[:top]


def run_forecast(
    files: MarketFiles, settings: ForecastSettings, out: Path, language: str = "en"
) -> Forecast:
    """Test the search volumes in files, and write the results to ``out``."""
    check_writable(out, FORECAST_FILES, paths := _market_paths(files))
    result = _forecast(_read_market(files, settings), settings, paths)
    write_results(out, result.files(language), paths)
    _tell_where(result, out)
    return result


@takes_settings(ExpandSettings)
def expand(
    seeds: Iterable[str] | Mapping[str, str],
    texts: Iterable[str | Paragraph] | None,
    **settings: Any,
) -> pd.DataFrame:
    """Grow seed words into a ranked list of keywords.

    Args:
        seeds: The words, or a mapping from each word to its group.
        texts: The text to find keywords in. Each line is a paragraph. With a stored ``graph``, it
            may be None.
        **settings

    Returns:
        The ``top`` keywords, or all for None, with the columns of keywords.csv and their seed's
        ``group``. The table's ``attrs`` hold the settings, the models' names and notes on seeds.

    Example:
        >>> ms_finkw.expand(["股票", "利率"], texts, top=20, exclude=["该股"])
    """
    chosen, groups = ExpandSettings.from_keywords(settings), as_seeds(seeds)
    request = _request(chosen, groups, DEFAULT_OPTIONS)
    paragraphs = (
        [] if texts is None and chosen.graph else as_paragraphs(() if texts is None else texts)
    )
    return _rank(TextData(request, groups, paragraphs))[: chosen.top]


def run_demo(
    out: Path, model: str | Path, language: str, device: Any
) -> tuple[pd.DataFrame, Forecast]:
    """Write the built-in sample to ``out``/sample, and run the whole job on it.

    The sample is an example of each input file. It has the paper's seeds, a model-written glossary
    and a synthetic market.
    """
    from ms_finkw.forecasting.synthetic import synthetic_market  # which takes a second to import

    count = 1 + len(DEMO_ECHOES) + len(DEMO_NOISE)
    prices, search, planted, lead = synthetic_market(
        0, DEMO_DAYS, count, DEMO_SHARE, len(DEMO_ECHOES) / count
    )
    names = dict(zip(search.columns.drop(planted), DEMO_ECHOES + DEMO_NOISE, strict=True))
    search = search.rename(columns=names | {planted: DEMO_PLANTED}).astype(int)
    log.info(
        notice := Phrase("demo", planted=DEMO_PLANTED, lead=lead, echoes=", ".join(DEMO_ECHOES))
    )
    sample = {
        "seeds.txt": (ASSETS / "seeds.txt").read_bytes(),
        "model-written-glossary.md": (ASSETS / "glossary.md").read_bytes(),
        "synthetic-prices.csv": as_csv(prices.reset_index()),
        "synthetic-search.csv": as_csv(search.reset_index()),
    }
    write_files(out / "sample", sample)
    seeds, glossary, prices_file, search_file = (out / "sample" / name for name in sample)
    files = (
        TextFiles(seeds=seeds, corpus=[glossary]),
        MarketFiles(prices=prices_file, search=[search_file]),
    )
    settings = ExpandSettings(model=model, device=device), ForecastSettings(device=device)
    return run(*files, *settings, out, language, notice)


def _read_all(
    text_files: TextFiles,
    market_files: MarketFiles,
    expansion: ExpandSettings,
    test: ForecastSettings,
    out: Path,
) -> tuple[TextData, MarketData, list[Path]]:
    """Read and check all the inputs of ``run``. Also return the paths of their files."""
    if not market_files.search:
        raise InputError("--search is missing: it names the search volumes to test")
    paths = _text_paths(text_files, expansion) + _market_paths(market_files)
    check_writable(out, KEYWORD_FILES + FORECAST_FILES, paths)
    check_set_names(market_files.keywords, reserved=("seeds", "generated"))
    market = _read_market(market_files, test)
    return _read_text(text_files, expansion), market, paths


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
    return TextData(request, groups, read_corpus(files.corpus, files) if files.corpus else [])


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
    if files.keywords and not files.search:
        raise InputError("--keywords names words, and their volumes are needed too: add --search")
    with capture_messages() as warnings:
        of_sets = TableOptions(sheets=files.sheets)  # --column seed is for the seeds alone
        sets = {name: list(read_seeds(path, of_sets)) for name, path in files.keywords.items()}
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
    request, groups, paragraphs = text
    if request.causes:
        tagger, texts = CauseExtractor(request.causes, request.device), (x.text for x in paragraphs)
        request = replace(request, cause_counts=causes_of_seeds(request.seeds, texts, tagger))
    return ranking(request, paragraphs, groups)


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
