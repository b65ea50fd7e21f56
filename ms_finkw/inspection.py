"""What is understood of an input, besides what its reader says on the way."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.inputs.corpus import read_corpus
from ms_finkw.inputs.facts import series_facts
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.seeds import read_seeds
from ms_finkw.progress import listed, log

SAMPLE = 3
SHOWN_CHARACTERS = 40


class Inspection(NamedTuple):
    clean: pd.DataFrame  # all of it
    overview: pd.DataFrame


def inspect_prices(path: Path, hints: Hints) -> Inspection:
    prices = read_prices(path, hints).bars
    known = prices.notna().assign(range=prices["high"] > prices["low"])
    log.info(
        "days with a range: %d; with a volume: %d", known["range"].sum(), known["volume"].sum()
    )
    table = prices.set_axis(prices.index.date).rename_axis("date").reset_index()
    return Inspection(table[["date", "close"]], _ends(table))


def inspect_search(paths: Sequence[Path], hints: Hints) -> Inspection:
    if "date" in hints.columns:  # there are no prices that it could mean
        columns = {"search-date": hints.columns["date"], **hints.columns}
        hints = dataclasses.replace(hints, columns=columns)
    search = read_search(paths, hints).values
    rows = search.unstack().dropna().rename_axis(["keyword", "date"]).reset_index(name="value")
    facts = series_facts(search).rename_axis("keyword").reset_index()
    return Inspection(
        rows[["date", "keyword", "value"]],
        facts.assign(
            zeros=facts["zeros"].map("{:.0%}".format, na_action="ignore"),
            gaps=facts["gaps"].map(lambda gaps: listed(gaps, 2)),
        ),
    )


def inspect_corpus(paths: Sequence[Path], hints: Hints) -> Inspection:
    paragraphs = read_corpus(paths, hints)
    texts = [paragraph.text for paragraph in paragraphs]
    log.info("%d characters, and %d in the longest", sum(map(len, texts)), max(map(len, texts)))
    table = pd.DataFrame({"text": texts})
    shown = [
        (paragraphs[n].text[:SHOWN_CHARACTERS] + "…", listed(sorted(paragraphs[n].titles), 3))
        for n in _ends(table).index
    ]
    return Inspection(table, pd.DataFrame(shown, columns=["text", "titles"]))


def inspect_seeds(path: Path, hints: Hints) -> Inspection:
    table = pd.DataFrame(read_seeds(path, hints).items(), columns=["keyword", "group"])
    log.info("seeds: %d words", len(table))
    return Inspection(table[["keyword"]], table)


INSPECTORS: dict[str, Callable[[Any, Hints], Inspection]] = {
    "prices": inspect_prices,
    "search": inspect_search,
    "corpus": inspect_corpus,
    "seeds": inspect_seeds,
}


def _ends(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table.index[:SAMPLE].union(table.index[-SAMPLE:])]
