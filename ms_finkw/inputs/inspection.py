"""The tables that ``finkw inspect`` shows of each kind of input."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.corpus import Corpus, text_by_day
from ms_finkw.inputs.frequency import describe_series
from ms_finkw.inputs.options import Calendar, MarketOptions
from ms_finkw.inputs.paragraphs import distinct_paragraphs
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.word_lists import read_seeds

SAMPLE = 3
SHOWN_CHARACTERS = 40


class Inspection(NamedTuple):
    """Two views of an input. Each is made only if it is asked for, as a corpus may be large."""

    clean: Callable[[], pd.DataFrame]  # the whole input, as it was understood
    overview: Callable[[], pd.DataFrame]


def inspect_prices(path: Path, options: MarketOptions) -> Inspection:
    """Read a price file, and return its closes with the first and last rows to show."""
    prices = read_prices(path, options).bars
    known = prices.notna().assign(range=prices["high"] > prices["low"])
    log.info(
        "days with a range: %d; with a volume: %d", known["range"].sum(), known["volume"].sum()
    )
    table = prices.set_axis(prices.index.date).rename_axis("date").reset_index()
    return Inspection(lambda: table[["date", "close"]], lambda: _head_and_tail(table))


def inspect_search(paths: Sequence[Path], options: MarketOptions) -> Inspection:
    """Read search files, and return their values with a summary of each keyword to show."""
    search = read_search(paths, options.date_as("search-date")).values
    rows = search.unstack().dropna().rename_axis(["keyword", "date"]).reset_index(name="value")
    facts = describe_series(search).rename_axis("keyword").reset_index()
    return Inspection(
        lambda: rows[["date", "keyword", "value"]],
        lambda: facts.assign(
            zeros=facts["zeros"].map("{:.0%}".format, na_action="ignore"),
            gaps=facts["gaps"].map(lambda gaps: short_list(gaps, 2)),
        ),
    )


def inspect_corpus(paths: Sequence[Path], options: MarketOptions) -> Inspection:
    """Return a corpus's distinct paragraphs, with its first few documents to show."""
    corpus = Corpus.of_files(paths, options.date_as("text-date"))
    return Inspection(
        lambda: pd.DataFrame({"text": [x.text for x in corpus.paragraphs()]}),
        lambda: _corpus_overview(corpus, Calendar(options.timezone)),
    )


def _corpus_overview(corpus: Corpus, calendar: Calendar) -> pd.DataFrame:
    """Log the size and the dates of a corpus of any size, and return its first paragraphs."""
    days, shown = text_by_day(corpus, calendar), []
    log.info("%d documents, of %d characters", *days.sum())
    if len(dated := days[days.index.notna()]):
        first, last = dated.index[[0, -1]].date
        log.info(
            "%d are dated, on %d days from %s to %s",
            dated["documents"].sum(),
            len(dated),
            first,
            last,
        )
    for document in itertools.islice(corpus.documents(dated=True), 2 * SAMPLE):
        for text, titles in distinct_paragraphs([document])[:SAMPLE]:
            shown.append(
                (text[:SHOWN_CHARACTERS] + "…", short_list(sorted(titles), 3), document.time or "")
            )
    return pd.DataFrame(shown, columns=["text", "titles", "time"])


def inspect_seeds(path: Path, options: MarketOptions) -> Inspection:
    """Read a seed list, and return its words with a table of their groups to show."""
    table = pd.DataFrame(read_seeds(path, options).items(), columns=["keyword", "group"])
    log.info("seeds: %d words", len(table))
    return Inspection(lambda: table[["keyword"]], lambda: table)


INSPECTORS: dict[str, Callable[[Any, MarketOptions], Inspection]] = {
    "prices": inspect_prices,
    "search": inspect_search,
    "corpus": inspect_corpus,
    "seeds": inspect_seeds,
}


def _head_and_tail(table: pd.DataFrame) -> pd.DataFrame:
    """Return the first few and the last few rows, without repeating any."""
    return table.loc[table.index[:SAMPLE].union(table.index[-SAMPLE:])]
