"""The file readers and the whole job, as Python calls them: with paths, lists or DataFrames."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ms_finkw.common import defaults
from ms_finkw.common.outputs import FORECAST_FILES, KEYWORD_FILES, MENTIONS_FILE, check_writable
from ms_finkw.common.settings import check_type, check_types, settings_from, takes_settings
from ms_finkw.forecasting.backtest import AnyPrices, AnySearch, check_set_names
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.inputs import prices as price_files
from ms_finkw.inputs import search as search_files
from ms_finkw.inputs import word_lists
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.encoding import assuming_encoding
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketOptions
from ms_finkw.inputs.prices import Prices
from ms_finkw.inputs.search import SearchVolumes
from ms_finkw.inputs.word_lists import as_seeds, as_variants, is_typed, read_variants
from ms_finkw.keywords.settings import DatedTextSettings, ExpandSettings
from ms_finkw.pipeline import carry_out
from ms_finkw.preparation import TextData, make_request, market_data, plan_run
from ms_finkw.results import Run

Paths = str | Path | Sequence[str | Path]


def read_prices(
    path: str | Path,
    *,
    code: str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    timezone: str = defaults.TIMEZONE,
    encoding: str | None = None,
) -> Prices:
    """Read a file of prices, as ``--prices`` does.

    Args:
        path: A table with dates and closes.
        code: The index to take, if the file has several.
        columns: Columns by their role, such as {"close": "收盘"}, where they are in doubt.
        sheet: The sheet of a workbook.
        timezone: The market's time zone.
        encoding: The file's encoding, if it is told wrongly.

    Returns:
        What ``forecast`` and ``run`` take. Its ``bars`` are a DataFrame by date, with the close,
        high, low and volume.

    Example:
        >>> prices = ms_finkw.read_prices("csi300.xlsx")
    """
    check_types(read_prices, path=path, code=code)
    with assuming_encoding(encoding):
        found = price_files.read_prices(Path(path), _options(columns, sheet, timezone, code))
    return replace(found, name=found.name or code or Path(path).stem)


def read_search(
    paths: Paths,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    timezone: str = defaults.TIMEZONE,
    encoding: str | None = None,
) -> SearchVolumes:
    """Read search volumes or mentions, as ``--search`` does.

    Args:
        paths: Files or folders.
        columns: The ``date``, ``keyword`` and ``value`` columns, where they are in doubt.
        sheet: The sheet of a workbook.
        timezone: The market's time zone.
        encoding: The files' encoding, if it is told wrongly.

    Returns:
        What ``forecast`` and ``run`` take. Its ``values`` are a DataFrame by date, with a column
        for each keyword.

    Example:
        >>> search = ms_finkw.read_search("baidu/")
    """
    options = _options(columns, sheet, timezone).date_as("search-date")
    with assuming_encoding(encoding):
        return search_files.read_search(_paths("paths", paths), options)


def read_corpus(
    paths: Paths,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read text into memory, as ``--corpus`` reads it. For a large corpus, pass its paths on.

    Args:
        paths: Files or folders.
        columns: The ``text``, ``title`` and ``date`` columns, where they are in doubt.
        sheet: The sheet of a workbook.
        encoding: The files' encoding, if it is told wrongly.

    Returns:
        A row for each document, with its ``date`` if it has one, its ``title`` and its ``text``.

    Example:
        >>> news = ms_finkw.read_corpus("news/")
    """
    options = _options(columns, sheet).date_as("text-date")
    with assuming_encoding(encoding):
        documents = Corpus.of_files(_paths("paths", paths), options).documents(dated=True)
        rows = [(document.time, document.title, document.text) for document in documents]
    return pd.DataFrame(rows, columns=["date", "title", "text"])


def read_words(
    path: str | Path, *, sheet: str | None = None, encoding: str | None = None
) -> list[str]:
    """Read a list of words, as ``--seeds`` and ``--exclude`` do.

    Args:
        path: A list, a lexicon, or a table with a column ``keyword``.
        sheet: The sheet of a workbook.
        encoding: The file's encoding, if it is told wrongly.

    Example:
        >>> seeds = ms_finkw.read_words("seeds.txt")
    """
    check_types(read_words, path=path)
    with assuming_encoding(encoding):
        return word_lists.read_words(Path(path), _options(None, sheet))


@takes_settings(ExpandSettings, DatedTextSettings, ForecastSettings)
def run(
    seeds: str | Path | Iterable[str] | Mapping[str, str],
    corpus: pd.DataFrame | Paths,
    prices: AnyPrices | Mapping[str, AnyPrices],
    search: AnySearch | None = None,
    keywords: Mapping[str, str | Path | Iterable[str]] | None = None,
    out: str | Path | None = None,
    language: str = "en",
    **settings: Any,
) -> Run:
    """Do the whole job: grow the seeds into keywords, and test whether they help a forecast.

    Args:
        seeds: The words, or a file of them.
        corpus: Files or folders of text, or a DataFrame of texts. If it has dates, the words'
            mentions are counted and tested.
        prices: A file or a DataFrame, as for ``forecast``, or a mapping of several.
        search: Search volumes, in a file, a folder or a DataFrame.
        keywords: Further sets of words to test, by their names.
        out: A folder to save the results in.
        language: The language of the saved pages, en or zh.
        **settings

    Returns:
        The ``keywords``, the ``mentions`` and the ``forecast``, with ``plot()`` and ``save()``.

    Example:
        >>> result = ms_finkw.run(["黄金", "金价"], "news/", "gold.csv", target="volatility")
        >>> result.forecast.factors
    """
    kinds = ExpandSettings, DatedTextSettings, ForecastSettings
    expansion, dating, test = settings_from(settings, *kinds)
    check_types(run, keywords=keywords, out=out)
    check_type("language", language, Literal["en", "zh"])
    check_set_names(keywords or (), reserved=("none", "all", "seeds", "generated"))
    given = prices if isinstance(prices, Mapping) else {"": prices}
    texts = corpus if isinstance(corpus, pd.DataFrame) else _paths("corpus", corpus)
    inputs: list[Any] = [
        seeds,
        *given.values(),
        search,
        *(texts if isinstance(texts, list) else ()),
    ]
    paths = files_under(Path(x) for x in inputs if _is_path(x) and not is_typed(Path(x)))
    if out is not None:
        check_writable(Path(out), [*KEYWORD_FILES, *FORECAST_FILES, MENTIONS_FILE], paths)

    market = market_data(
        {
            name: functools.partial(price_files.as_prices, x, test.timezone)
            for name, x in given.items()
        },
        lambda zone: None if search is None else search_files.as_search(search, zone),
        {k: _variants(x) for k, x in (keywords or {}).items()},
        test,
    )
    groups = (
        word_lists.read_seeds(Path(seeds)) if isinstance(seeds, str | Path) else as_seeds(seeds)
    )
    text = TextData(make_request(expansion, groups, DEFAULT_OPTIONS), groups, Corpus.of(texts))
    result = carry_out(plan_run(text, market, dating, test, paths), dating)
    if out is not None:
        result.save(out, language)
    return result


def _variants(words: Any) -> dict[str, list[str]]:
    return read_variants(Path(words)) if _is_path(words) else as_variants(words)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _paths(name: str, paths: Any) -> list[Path]:
    check_type(name, paths, Path | Sequence[Path])
    return list(map(Path, [paths] if _is_path(paths) else paths))


def _options(
    columns: Mapping[str, str] | None,
    sheet: str | None,
    timezone: str = defaults.TIMEZONE,
    code: str | None = None,
) -> MarketOptions:
    return MarketOptions(columns or {}, [sheet] if sheet else [], code, timezone)
