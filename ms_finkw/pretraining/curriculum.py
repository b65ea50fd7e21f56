"""What there is to learn from, and in which order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.streamed import stream_paragraphs, stream_titled
from ms_finkw.inputs.triples import Triple, read_triples
from ms_finkw.pretraining.knowledge import with_sentences
from ms_finkw.pretraining.packing import is_held_out
from ms_finkw.pretraining.plan import Plan, Stage, parse_plan
from ms_finkw.progress import counted

TRIPLES = "triples"  # their name in a plan


@dataclass(frozen=True)
class Curriculum:
    corpora: Mapping[str, Sequence[Path]]  # by folded name
    plans: Sequence[str] = ()  # without any, one stage mixes everything
    further_rate: float = defaults.FURTHER_RATE  # after a plan's first stage
    hints: Hints = NO_HINTS
    triples: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if self.triples and TRIPLES in self.corpora:
            raise InputError(f"with --triples, no --corpus may be named {TRIPLES}")

    @property
    def sources(self) -> dict[str, Sequence[Path]]:
        return {**self.corpora, **({TRIPLES: self.triples} if self.triples else {})}

    def parsed(self) -> list[Plan]:
        plans = [parse_plan(text, self.sources) for text in self.plans]
        names = tuple(sorted(self.sources))
        return list(dict.fromkeys(plans)) or [Plan([Stage(names, (1,) * len(names))])]

    def text(self, name: str) -> Iterator[str]:
        return counted(stream_paragraphs(self.corpora[name], self.hints), f"reading {name}")

    def stated_triples(self) -> Iterator[Triple]:
        paths = [path for name in sorted(self.corpora) for path in self.corpora[name]]
        titled = counted(stream_titled(paths, self.hints), "matching triples")
        paragraphs = (pair for pair in titled if not is_held_out(pair[1]))
        return with_sentences(read_triples(self.triples), paragraphs)

    def all_text(self) -> Iterator[str]:
        for name in sorted(self.corpora):
            yield from self.text(name)
        yield from (" ".join(triple) for triple in read_triples(self.triples))
