"""All that decides an expansion, besides the text."""

import functools
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.keywords.scorers import Scorer
from ms_finkw.progress import listed
from ms_finkw.text.folding import fold

WORD_LISTS = ("negative_seeds", "exclude", "dictionary")
# Each method, and the settings that only it takes.
METHODS = {
    "blend": ("negative_seeds", "causes"),
    "paper": (),
    "graph": ("graph", "resolution"),
}


@dataclass(frozen=True)
class Request:
    seeds: Sequence[str]
    method: str = defaults.METHOD
    top: int | None = defaults.TOP
    negative_seeds: Sequence[str] = ()
    exclude: Sequence[str] = ()
    dictionary: Sequence[str] = ()
    keep_names: bool = False
    causes: str | Path | None = None
    threshold: float | None = None
    min_paragraphs: int | None = None
    graph: str | Path | None = None
    resolution: float | None = None
    model: str | Path = defaults.MODEL
    scorer: str | Path | Scorer | None = None
    scorer_encoder: str | Path | None = None
    device: str = "auto"
    tracked: Sequence[str] = ()  # folded words that are to be ranked, however far down they come

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"unknown method {self.method!r}: choose {', '.join(METHODS)}")
        for method, names in METHODS.items():
            for name in names:
                if method != self.method and getattr(self, name):
                    raise InputError(f"--{name.replace('_', '-')} needs --method {method}")
        for name in ("top", "min_paragraphs", "resolution"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise InputError(f"--{name.replace('_', '-')} must be above 0")
        if not isinstance(self.top, numbers.Integral | None):
            raise InputError("--top must be a whole number")
        if self.graph and Path(self.graph).is_dir():
            raise InputError(f"{self.graph} is a folder, and --graph names a file")
        negative = set(map(fold, self.negative_seeds))
        if both := [seed for seed in self.seeds if fold(seed) in negative]:
            raise InputError(f"both a seed and a negative seed: {listed(both)}")

    @property
    def whole(self) -> list[str]:
        """The words that segmenting must not cut."""
        return [*self.seeds, *self.negative_seeds, *self.dictionary]

    @functools.cached_property
    def barred(self) -> frozenset[str]:
        """The folded words that are never keywords."""
        return frozenset(map(fold, [*self.seeds, *self.negative_seeds, *self.exclude]))

    @functools.cached_property
    def vouched(self) -> frozenset[str]:
        """The folded words that the user calls terms, however rare or odd."""
        return frozenset(map(fold, self.dictionary))

    def fewest_paragraphs(self, paragraphs: int) -> int:
        """In a large corpus, a word seen once or twice is mostly a slip of the segmenter."""
        return self.min_paragraphs or min(1 + paragraphs // 2000, 3)
