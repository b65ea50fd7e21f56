"""Settings that name the input files, and the columns and sheets to read from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.settings import Flag, Settings

ROLES = (
    *("date", "close", "high", "low", "volume"),  # of prices
    *("search-date", "keyword", "value"),  # of search volumes
    *("text", "title", "seed", "label", "target"),
)
PRICES = Flag("Daily or weekly prices, with a date and a close.", "FILE", once=True)
SEEDS = Flag("A file of seed words, or the words themselves, as in 黄金,金价.", "FILE|WORDS")

Corpus = Annotated[Sequence[Path], Flag("Text in a file or a folder.", "PATH")]
Search = Annotated[Sequence[Path], Flag("Search volumes in a file or a folder.", "PATH")]
Timezone = Annotated[str, Flag("The market's time zone, for dates that are in another.", "ZONE")]


@dataclass(frozen=True)
class TableOptions(Settings):
    """How to read any table."""

    columns: Annotated[
        Mapping[str, str],
        Flag(
            "Choose a column by its name or number, as in close=收盘.", "ROLE=NAME", name="column"
        ),
    ] = field(default_factory=dict)
    sheets: Annotated[
        Sequence[str], Flag("The sheet to read from a workbook.", "NAME", name="sheet")
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := [role for role in self.columns if role not in ROLES]:
            raise InputError(f"--column has no role {unknown[0]!r}: choose {', '.join(ROLES)}")


@dataclass(frozen=True)
class MarketOptions(TableOptions):
    """How to read prices and search volumes."""

    code: Annotated[
        str | None, Flag("The index to take, where the prices have several.", "CODE", once=True)
    ] = None
    timezone: Timezone = defaults.TIMEZONE


@dataclass(frozen=True, kw_only=True)
class TextFiles(TableOptions):
    """The inputs of ``finkw expand``."""

    seeds: Annotated[Path, SEEDS]
    corpus: Corpus = ()


@dataclass(frozen=True, kw_only=True)
class MarketFiles(MarketOptions):
    """The inputs of ``finkw forecast``."""

    prices: Annotated[Path, PRICES]
    search: Search = ()
    keywords: Annotated[
        Mapping[str, Path], Flag("A set of words to test, as in mine=words.txt.", "NAME=FILE")
    ] = field(default_factory=dict)


DEFAULT_OPTIONS = MarketOptions()
