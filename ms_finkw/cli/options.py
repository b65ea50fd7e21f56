"""Flags that several commands share."""

import dataclasses
from collections.abc import Container
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.inputs.hints import Hints


class Devices(str, Enum):
    auto = "auto"
    ascend = "ascend"
    gpu = "gpu"
    cpu = "cpu"


class Methods(str, Enum):
    blend = "blend"
    paper = "paper"
    graph = "graph"


class Protocols(str, Enum):
    walk_forward = "walk-forward"
    paper = "paper"


class Targets(str, Enum):
    close = "close"
    volatility = "volatility"
    volume = "volume"


class Languages(str, Enum):
    en = "en"
    zh = "zh"


Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Device = Annotated[Devices, Option(help="auto takes Ascend, else a GPU, else the CPU.")]
Model = Annotated[str, Option(metavar="NAME|DIR", help="BERT or NEZHA: a hub name or a path.")]
Scorer = Annotated[
    Path | None, Option(metavar="DIR", help="An importance scorer, instead of the built-in one.")
]
ScorerEncoder = Annotated[
    str | None,
    Option(metavar="DIR", help="A local copy of the encoder that the scorer was trained on."),
]

SEEDS = Option(metavar="FILE", help="Seed words, one to a line.")
Seeds = Annotated[Path, SEEDS]
Corpus = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Text in a file or a folder. Repeatable."),
]
Method = Annotated[
    Methods, Option(help="paper is a cosine, then importance; graph needs no model.")
]
Top = Annotated[int, Option(min=1, help="How many keywords to keep.")]
NegativeSeeds = Annotated[
    Path | None, Option(metavar="FILE", help="Words of the topics to stay away from.")
]
Exclude = Annotated[Path | None, Option(metavar="FILE", help="Terms to leave out.")]
Dictionary = Annotated[
    Path | None, Option(metavar="FILE", help="Terms to keep whole, however rare they are.")
]
KeepNames = Annotated[bool, Option("--keep-names", help="Keep the names of companies.")]
Causes = Annotated[
    Path | None, Option(metavar="DIR", help="A cause tagger, to add the seeds' causes.")
]
Threshold = Annotated[
    float | None,
    Option(min=-1, max=1, help=f"The similarity to exceed.  [for paper: {defaults.THRESHOLD}]"),
]
Graph = Annotated[
    Path | None, Option(metavar="FILE", help="Keeps the word graph; --corpus then adds to it.")
]
Resolution = Annotated[
    float | None, Option(help="Higher makes smaller clusters.  [default: from the graph]")
]
MinParagraphs = Annotated[
    int | None,
    Option(min=1, help="Leave out words in fewer paragraphs.  [default: 1 to 3, by corpus size]"),
]

Columns = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help="Names a table's column, as close=收盘 does. Repeatable."),
]
Sheets = Annotated[list[str] | None, Option(metavar="NAME", help="A sheet to read. Repeatable.")]
Code = Annotated[
    list[str] | None, Option(metavar="TEXT", help="The index to take, if the prices have several.")
]
Timezone = Annotated[
    str, Option(metavar="ZONE", help="The market's time zone, for dates that are in another one.")
]

PRICES = Option(metavar="FILE", help="Daily or weekly prices, with date and close.")
Prices = Annotated[list[Path], PRICES]
_SEARCH = Option(metavar="PATH", help="Search volumes: a file or a folder. Repeatable.")
Search = Annotated[list[Path], _SEARCH]
OptionalSearch = Annotated[list[Path] | None, _SEARCH]
Keywords = Annotated[
    list[str] | None, Option(metavar="NAME=FILE", help="A set of words to test. Repeatable.")
]
Protocol = Annotated[
    Protocols,
    Option(help="walk-forward refits as it goes; paper is one split and a Pearson screen."),
]
Target = Annotated[Targets, Option(help="What to forecast.")]
Models = Annotated[
    str, Option(metavar="LIST", show_default=False, help="[default: ridge,lstm; for paper, lstm]")
]
TrainFrom = Annotated[str | None, Option(metavar="DATE", help="[default: as the searches begin]")]
TestFrom = Annotated[
    str | None, Option(metavar="DATE", help="[default: the last 60%; for paper, the last tenth]")
]
TestTo = Annotated[str | None, Option(metavar="DATE", help="[default: the end of the data]")]
Delay = Annotated[
    int, Option(metavar="DAYS", help="1 if a day's volume is not out by the next day's open.")
]
RefitEvery = Annotated[
    int | None, Option(metavar="DAYS", help=f"Trading days.  [default: {defaults.REFIT_EVERY}]")
]
MinCorrelation = Annotated[
    float | None,
    Option(min=0, max=1, help=f"The paper's screen on |r|.  [default: {defaults.MIN_CORRELATION}]"),
]
Epochs = Annotated[
    int | None,
    Option(min=1, help=f"[default: at most {defaults.MAX_EPOCHS}; for paper, {defaults.EPOCHS}]"),
]
Language = Annotated[Languages, Option(help="Of the report.")]
Repeats = Annotated[int, Option(min=1, help="How many random seeds each LSTM is fitted from.")]
Check = Annotated[bool, Option("--check", help="Only check the files and flags.")]


def or_stdin(file: Path) -> Path:
    return Path("/dev/stdin") if str(file) == "-" else file


def gathered(kind: type, flags: dict[str, Any]) -> Any:
    """A dataclass from the flags that are named as its fields are."""
    return kind(**fields_of(kind, flags))


def fields_of(kind: type, flags: dict[str, Any], but: Container[str] = ()) -> dict[str, Any]:
    names = [f.name for f in dataclasses.fields(kind) if f.name in flags and f.name not in but]
    return {n: flags[n].value if isinstance(flags[n], Enum) else flags[n] for n in names}


def keyword_sets(flags: list[str] | None) -> dict[str, Path]:
    files = _pairs(flags, "--keywords", "NAME=FILE, such as mine=words.txt")
    return {name: Path(file).expanduser() for name, file in files.items()}  # ~ after = is ours


def hints(flags: dict[str, Any]) -> Hints:
    columns = _pairs(flags["column"], "--column", "ROLE=NAME, such as close=收盘")
    zone = flags.get("timezone", defaults.TIMEZONE)
    return Hints(columns, flags["sheet"] or (), only_one(flags.get("code"), "--code"), zone)


def only_one(values: list[Any] | None, flag: str) -> Any:
    """Return the value of a flag that must not be repeated, or None."""
    if len(set(values or ())) > 1:
        raise InputError(f"{flag} is given twice, and a run takes one market; run once for each")
    return values[0] if values else None


def _pairs(values: list[str] | None, flag: str, form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values or ():
        key, _, rest = value.partition("=")
        if not key or not rest:
            raise InputError(f"{flag} takes {form}, not {value!r}")
        if key in pairs:
            raise InputError(f"{flag} names {key} twice")
        pairs[key] = rest
    return pairs
