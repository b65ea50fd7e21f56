"""Settings that name the input files, and the columns and sheets to read from them."""

import itertools
import zoneinfo
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, TypeVar

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.settings import Flag, Settings

Options = TypeVar("Options", bound="TableOptions")

ROLES = (
    *("date", "close", "high", "low", "volume"),  # of prices
    *("search-date", "keyword", "value"),  # of search volumes
    *("text", "title", "text-date"),  # of a corpus
    *("seed", "label", "target"),
)
PRICES = Flag("Daily, weekly or monthly prices, with a date and a close.", "FILE", once=True)
SEEDS = Flag("A file of seed words, or the words themselves, as in 黄金,金价.", "FILE|WORDS")

CorpusPaths = Annotated[Sequence[Path], Flag("Text in a file or a folder.", "PATH")]
Search = Annotated[
    Sequence[Path], Flag("Search volumes or mentions, in a file or a folder.", "PATH")
]
Timezone = Annotated[str, Flag("The market's time zone, for dates that are in another.", "ZONE")]
TextTimezone = Annotated[
    str | None, Flag("The zone of the documents' times, where they name none.", "ZONE")
]


def zone_named(name: str, flag: str = "--timezone") -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError) as error:
        raise InputError(f"{flag} takes a name such as Asia/Shanghai, not {name!r}") from error


@dataclass(frozen=True)
class Calendar(Settings):
    """How the times of documents become the days of a market."""

    timezone: Timezone = defaults.TIMEZONE
    text_timezone: TextTimezone = None
    until_open: Annotated[
        bool, Flag("Count a document from before 9:00 with the day before, as run does.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        zone_named(self.timezone)
        zone_named(self.text_timezone or self.timezone, "--text-timezone")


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
        object.__setattr__(self, "columns", {role: str(x) for role, x in self.columns.items()})
        if unknown := [role for role in self.columns if role not in ROLES]:
            raise InputError(f"--column has no role {unknown[0]!r}: choose {', '.join(ROLES)}")

    def date_as(self: Options, role: str) -> Options:
        """Let ``--column date`` stand for ``role``, in a command that reads no prices."""
        given = {role: self.columns["date"]} if "date" in self.columns else {}
        return replace(self, columns={**given, **self.columns})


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
    corpus: CorpusPaths = ()


@dataclass(frozen=True, kw_only=True)
class MentionFiles(TableOptions):
    """The inputs of ``finkw mentions``."""

    corpus: Annotated[Sequence[Path], Flag("Dated text in a file or a folder.", "PATH")]
    keywords: Annotated[
        Path, Flag("A file of words, such as keywords.csv, or the words themselves.", "FILE|WORDS")
    ]


@dataclass(frozen=True, kw_only=True)
class MarketFiles(TableOptions):
    """The inputs of ``finkw forecast``."""

    prices: Annotated[Sequence[Path], replace(PRICES, once=False)]
    codes: Annotated[
        Sequence[str], Flag("An index to take, where the prices have several.", "CODE", name="code")
    ] = ()
    timezone: Timezone = defaults.TIMEZONE
    search: Search = ()
    keywords: Annotated[
        Mapping[str, Path], Flag("A set of words to test, as in mine=words.txt.", "NAME=FILE")
    ] = field(default_factory=dict)

    def markets(self) -> dict[str, tuple[Path, MarketOptions]]:
        """Return each market's file and how to read it. As many codes as files go in pairs."""
        files, codes = set(self.prices), self.codes or [""]
        pair: Callable[..., Iterable[tuple[Path, str]]] = (
            zip if len(self.prices) == len(codes) else itertools.product
        )
        stems = {file: Path(file.name.removesuffix(".gz")).stem for file in files}
        markets = {}
        for file, code in pair(self.prices, codes):
            name = stems[file] if len(set(stems.values())) == len(files) else str(file)
            name = code if code and len(files) == 1 else f"{name} {code}".strip()
            markets[name] = (
                file,
                MarketOptions(self.columns, self.sheets, code or None, self.timezone),
            )
        return markets


DEFAULT_OPTIONS = MarketOptions()
