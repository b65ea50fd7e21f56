"""The tables that ``finkw inspect`` shows of each kind of input."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.corpus import read_corpus
from ms_finkw.inputs.frequency import describe_series
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.word_lists import read_seeds

SAMPLE = 3
SHOWN_CHARACTERS = 40


class Inspection(NamedTuple):
    clean: pd.DataFrame  # the whole input, as it was understood
    overview: pd.DataFrame


def inspect_prices(path: Path, options: MarketOptions) -> Inspection:
    """Read a price file, and return its closes with the first and last rows to show."""
    prices = read_prices(path, options).bars
    known = prices.notna().assign(range=prices["high"] > prices["low"])
    log.info(
        "days with a range: %d; with a volume: %d", known["range"].sum(), known["volume"].sum()
    )
    table = prices.set_axis(prices.index.date).rename_axis("date").reset_index()
    return Inspection(table[["date", "close"]], _head_and_tail(table))


def inspect_search(paths: Sequence[Path], options: MarketOptions) -> Inspection:
    """Read search files, and return their values with a summary of each keyword to show."""
    if "date" in options.columns:  # without prices, it can only mean the search date
        columns = {"search-date": options.columns["date"], **options.columns}
        options = dataclasses.replace(options, columns=columns)
    search = read_search(paths, options).values
    rows = search.unstack().dropna().rename_axis(["keyword", "date"]).reset_index(name="value")
    facts = describe_series(search).rename_axis("keyword").reset_index()
    return Inspection(
        rows[["date", "keyword", "value"]],
        facts.assign(
            zeros=facts["zeros"].map("{:.0%}".format, na_action="ignore"),
            gaps=facts["gaps"].map(lambda gaps: short_list(gaps, 2)),
        ),
    )


def inspect_corpus(paths: Sequence[Path], options: MarketOptions) -> Inspection:
    """Read a corpus, and return its paragraphs with the first and last few to show."""
    paragraphs = read_corpus(paths, options)
    texts = [paragraph.text for paragraph in paragraphs]
    log.info("%d characters, and %d in the longest", sum(map(len, texts)), max(map(len, texts)))
    table = pd.DataFrame({"text": texts})
    shown = [
        (paragraphs[n].text[:SHOWN_CHARACTERS] + "…", short_list(sorted(paragraphs[n].titles), 3))
        for n in _head_and_tail(table).index
    ]
    return Inspection(table, pd.DataFrame(shown, columns=["text", "titles"]))


def inspect_seeds(path: Path, options: MarketOptions) -> Inspection:
    """Read a seed list, and return its words with a table of their groups to show."""
    table = pd.DataFrame(read_seeds(path, options).items(), columns=["keyword", "group"])
    log.info("seeds: %d words", len(table))
    return Inspection(table[["keyword"]], table)


INSPECTORS: dict[str, Callable[[Any, MarketOptions], Inspection]] = {
    "prices": inspect_prices,
    "search": inspect_search,
    "corpus": inspect_corpus,
    "seeds": inspect_seeds,
}


def _head_and_tail(table: pd.DataFrame) -> pd.DataFrame:
    """Return the first few and the last few rows, without repeating any."""
    return table.loc[table.index[:SAMPLE].union(table.index[-SAMPLE:])]
