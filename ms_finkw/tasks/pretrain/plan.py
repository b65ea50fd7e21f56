"""What to pre-train on and in which order, as in ``general -> news + reports``."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import short_list, track_stream
from ms_finkw.inputs.corpus import stream_paragraphs, stream_titled
from ms_finkw.tasks.pretrain.packing import is_held_out
from ms_finkw.tasks.pretrain.settings import PretrainingData
from ms_finkw.tasks.pretrain.triples import Triple, attach_sentences, read_triples
from ms_finkw.text.folding import fold

NAME = re.compile(r"\w+(-\w+)*")
MAX_FOLDER_NAME = 240  # bytes

TRIPLES = "triples"  # their name in a plan


class Stage(NamedTuple):
    """One training run on a weighted mixture of corpora."""

    corpora: tuple[str, ...]  # sorted, so that a + b is b + a
    weights: tuple[float, ...]
    steps: int | None = None

    def __str__(self) -> str:
        terms = (
            x if w == 1 else f"{w:g}*{x}" for x, w in zip(self.corpora, self.weights, strict=True)
        )
        return " + ".join(terms) + (f":{self.steps}" if self.steps else "")


class Plan(tuple[Stage, ...]):
    """Stages in order, each of which continues from the model of the one before."""

    def __str__(self) -> str:
        return " -> ".join(map(str, self))

    @property
    def folder(self) -> str:
        """The plan written as a folder name, without spaces, colons or asterisks."""
        return str(self).replace(" -> ", "--").translate(str.maketrans(":*", "@=", " "))

    def beginnings(self) -> list["Plan"]:
        """Return the plan's prefixes: its first stage, its first two, and so on to the whole."""
        return [Plan(self[:end]) for end in range(1, len(self) + 1)]


def parse_plan(text: str, corpora: Collection[str]) -> Plan:
    """Parse a plan such as ``general -> 2*news + reports:5000``.

    ``+`` mixes corpora, ``W*`` weights one, ``->`` or ``→`` begins a stage, and ``:N`` sets a
    stage's number of steps.
    """
    with error_context(f"the plan {text!r}"):
        plan = Plan(_parse_stage(part, corpora) for part in re.split("-+>|→", fold(text)))
        if len(plan.folder.encode()) > MAX_FOLDER_NAME:
            raise InputError("too long for the name of a folder; give the corpora shorter names")
        return plan


def _parse_stage(text: str, corpora: Collection[str]) -> Stage:
    """Parse one stage, such as ``0.5*news + wiki: 1000``, into corpora, weights and steps."""
    mixture, colon, steps = (part.strip() for part in text.partition(":"))
    terms = [[x.strip() for x in term.rpartition("*")[::2]] for term in mixture.split("+")]
    names = [name for _, name in terms]
    for weight, _ in terms:
        if weight and not (re.fullmatch(r"[0-9]{0,3}(\.[0-9]{1,3})?", weight) and float(weight)):
            raise InputError(
                f"a weight comes before its corpus, as in 0.5*news, and is not {weight}"
            )
    for name in names:
        if name not in corpora:
            fault = f"no --corpus is named {name}" if name else "a name is missing"
            raise InputError(f"{fault}; there are {short_list(corpora)}")
        if names.count(name) > 1:
            raise InputError(f"{name} is twice in one stage")
    if colon and not re.fullmatch("[1-9][0-9]{0,9}", steps):
        raise InputError(f"expected a number of steps after the colon, not {steps!r}")
    corpora, weights = zip(
        *sorted((name, float(weight or 1)) for weight, name in terms), strict=True
    )
    return Stage(tuple(corpora), weights, int(steps) if colon else None)


class Curriculum:
    """The corpora by their names, and the plans that go through them."""

    def __init__(self, data: PretrainingData) -> None:
        self.data, self.corpora = data, paths_by_name(data.corpus)
        if data.triples and TRIPLES in self.corpora:
            raise InputError(f"with --triples, no --corpus may be named {TRIPLES}")
        self.sources = {**self.corpora, **({TRIPLES: data.triples} if data.triples else {})}

    def plans(self) -> list[Plan]:
        """Return the distinct plans. Where none is given, one stage mixes everything."""
        plans = [parse_plan(text, self.sources) for text in self.data.plan]
        names = tuple(sorted(self.sources))
        return list(dict.fromkeys(plans)) or [Plan([Stage(names, (1,) * len(names))])]

    def text(self, name: str) -> Iterator[str]:
        """Stream the paragraphs of one corpus."""
        return track_stream(stream_paragraphs(self.corpora[name], self.data), f"reading {name}")

    def stated_triples(self) -> Iterator[Triple]:
        """Yield triples with a sentence that states them. Held-out paragraphs are not searched."""
        paths = [path for name in sorted(self.corpora) for path in self.corpora[name]]
        titled = track_stream(stream_titled(paths, self.data), "matching triples")
        paragraphs = (pair for pair in titled if not is_held_out(pair[1]))
        return attach_sentences(read_triples(self.data.triples), paragraphs)

    def all_text(self) -> Iterator[str]:
        """Stream the text of every corpus and triple, to build a vocabulary from."""
        for name in sorted(self.corpora):
            yield from self.text(name)
        yield from (" ".join(triple) for triple in read_triples(self.data.triples))


def paths_by_name(values: Sequence[str]) -> dict[str, list[Path]]:
    """Group ``[NAME=]PATH`` flags by folded name. A bare path is named as its file or folder is."""
    paths: dict[str, list[Path]] = {}
    for value in values:
        name, _, rest = value.partition("=")
        if not (rest and NAME.fullmatch(name)) or Path(value).exists():
            stem = Path(value).resolve().name.partition(".")[0]
            name, rest = "-".join(re.findall(r"\w+", stem)) or "text", value
        paths.setdefault(fold(name), []).append(Path(rest).expanduser())
    return paths
