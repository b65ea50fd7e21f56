"""The settings of a keyword expansion, and of counting mentions."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.parallel import Cluster
from ms_finkw.common.progress import short_list
from ms_finkw.common.settings import Device, Flag, ModelName, Precision, Settings
from ms_finkw.inputs.options import Calendar, TextTimezone

if TYPE_CHECKING:
    from ms_finkw.runtime.device import Hardware
from ms_finkw.text.folding import fold, simplified

PAPER_THRESHOLD = 0.9
COLUMNS = ["keyword", "score", "seed", "similarity", "importance", "count", "context"]
MAX_SEEDS = 20_000
WORD_LISTS = ("negative_seeds", "exclude", "dictionary")
ONLY_FOR = {
    "negative_seeds": "blend",
    "causes": "blend",
    "graph": "graph",
    "resolution": "graph",
    "cluster": "blend",
}

Words = Iterable[str] | Path | None  # the words themselves, or a file of them
Top = Annotated[int | None, Flag("How many keywords to keep.", at_least=1)]
ScorerFolder = Annotated[
    Any, Flag("An importance scorer to use instead of the built-in one.", "DIR", parsed_as=Path)
]
ScorerEncoder = Annotated[
    str | Path | None, Flag("A local copy of the encoder that the scorer was trained on.", "DIR")
]


@dataclass(frozen=True)
class ExpandSettings(Settings):
    """The flags of ``finkw expand``, and the keywords of ``ms_finkw.expand``."""

    method: Annotated[
        Literal["blend", "paper", "graph"],
        Flag("How to rank. paper takes a cosine and then importance, and graph needs no model."),
    ] = "blend"
    top: Top = 100
    negative_seeds: Annotated[
        Words, Flag("Words of the topics to stay away from.", "FILE", parsed_as=Path)
    ] = ()
    exclude: Annotated[Words, Flag("Terms to leave out.", "FILE", parsed_as=Path)] = ()
    dictionary: Annotated[
        Words, Flag("Terms to keep whole, however rare they are.", "FILE", parsed_as=Path)
    ] = ()
    keep_names: Annotated[bool, Flag("Keep the names of companies.")] = False
    causes: Annotated[
        Path | None, Flag("A cause tagger, which adds what the text says causes the seeds.", "DIR")
    ] = None
    threshold: Annotated[
        float | None,
        Flag(
            f"The similarity to exceed. For paper it is {PAPER_THRESHOLD}.", at_least=-1, at_most=1
        ),
    ] = None
    min_paragraphs: Annotated[
        int | None,
        Flag("Leave out words in fewer paragraphs. By default 1 to 3, by corpus size.", at_least=1),
    ] = None
    graph: Annotated[
        Path | None,
        Flag("A file that keeps the word graph, which the corpus then adds to.", "FILE"),
    ] = None
    resolution: Annotated[
        float | None, Flag("Higher makes smaller clusters. By default the graph chooses.", above=0)
    ] = None
    model: ModelName = defaults.MODEL
    scorer: ScorerFolder = None
    scorer_encoder: ScorerEncoder = None
    device: Device = "auto"
    precision: Precision = "auto"
    cluster: Cluster = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, method in ONLY_FOR.items():
            value = getattr(self, name)
            if method != self.method and (len(value) if hasattr(value, "__len__") else value):
                raise InputError(f"--{name.replace('_', '-')} needs --method {method}")
        if self.graph and Path(self.graph).is_dir():
            raise InputError(f"{self.graph} is a folder, and --graph names a file")


@dataclass(frozen=True, kw_only=True)
class ExpandRequest(ExpandSettings):
    """The input of a ranker: the settings with their word lists read, and the seeds."""

    negative_seeds: Sequence[str] = ()
    exclude: Sequence[str] = ()
    dictionary: Sequence[str] = ()
    seeds: Sequence[str]
    tracked: Sequence[str] = ()  # folded words to keep in the result, however low they rank
    min_count: int = 0  # for ``blend``: how often a term must occur, unless it is tracked
    cause_counts: Counter[str] | None = None  # how many sentences name each cause of a seed

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.seeds) > MAX_SEEDS:
            raise InputError(f"{len(self.seeds):,} seeds are more than the limit of {MAX_SEEDS:,}")
        negative = set(map(fold, self.negative_seeds))
        if both := [seed for seed in self.seeds if fold(seed) in negative]:
            raise InputError(f"both a seed and a negative seed: {short_list(both)}")

    @property
    def hardware(self) -> "Hardware":
        """Return the device and the precision. By default the paper's method is exact."""
        from ms_finkw.runtime.device import choose_hardware

        return choose_hardware(self.device, self.precision, exact=self.method == "paper")

    @property
    def whole(self) -> list[str]:
        """Return the words that segmentation must not cut."""
        return [*self.seeds, *self.negative_seeds, *self.dictionary]

    @functools.cached_property
    def excluded_words(self) -> frozenset[str]:
        """Return the folded words that are never keywords."""
        return frozenset(map(fold, [*self.seeds, *self.negative_seeds, *self.exclude]))

    @functools.cached_property
    def dictionary_words(self) -> frozenset[str]:
        """Return the folded words of the user's dictionary, which are terms however rare."""
        return frozenset(map(fold, self.dictionary))

    def simplified(self) -> "ExpandRequest":
        """Return the request with all its words folded, and in simplified script."""
        lists = {
            x: list(map(simplified, getattr(self, x))) for x in (*WORD_LISTS, "seeds", "tracked")
        }
        causes = Counter(map(simplified, (self.cause_counts or Counter()).elements()))
        return replace(self, **lists, cause_counts=causes)  # type: ignore[arg-type]

    def fewest_paragraphs(self, paragraphs: int) -> int:
        """Return how many paragraphs a keyword must be in. Rarer words are mostly wrong cuts."""
        return self.min_paragraphs or min(1 + paragraphs // 2000, 3)


@dataclass(frozen=True)
class MentionSettings(Calendar):
    """The flags of ``finkw mentions``, and the keywords of ``ms_finkw.mentions``."""

    cluster: Cluster = None


@dataclass(frozen=True)
class DatedTextSettings(Settings):
    """What ``finkw run`` does with a corpus whose documents have dates."""

    all_text: Annotated[
        bool, Flag("Find keywords in the text of the test period too, which looks ahead.")
    ] = False
    mentions: Annotated[bool, Flag("Use the corpus's dates, and test the words' mentions.")] = True
    text_timezone: TextTimezone = None
