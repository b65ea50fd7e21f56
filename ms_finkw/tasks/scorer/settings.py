"""The settings of ``finkw finetune`` and ``finkw compare``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ms_finkw.common import defaults
from ms_finkw.common.settings import Flag, Settings
from ms_finkw.models.config import MAX_TRAINING_TOKENS
from ms_finkw.training.settings import Layers

MAX_LENGTHS = {"pair": 128, "one-pass": 512}


@dataclass(frozen=True)
class DocumentSources(Settings):
    """The documents to train on, and those to hold out."""

    train: Annotated[
        Sequence[Path], Flag("Texts with keywords or headlines: JSON, CSL or a table.", "PATH")
    ]
    dev: Annotated[
        Path | None, Flag("Documents to hold out. By default 1 in 20 of --train.", "FILE")
    ] = None
    hold_out: Annotated[int, Flag("Hold out at most this many documents.", at_least=0)] = 500
    max_documents: Annotated[int | None, Flag("Read at most this many documents.", at_least=1)] = (
        None
    )


@dataclass(frozen=True)
class ScorerSettings(Settings):
    """Which scorer to make."""

    kind: Annotated[
        Literal["pair", "one-pass"],
        Flag("pair reads a text once for each keyword, and one-pass once for all keywords."),
    ] = "pair"
    pairs: Annotated[
        Literal["hard", "paper"],
        Flag("How to draw pseudo-keywords. Hard ones are as long as the true keywords."),
    ] = "hard"
    max_length: Annotated[
        int | None,
        Flag(
            "The most tokens in one pass. By default 128; for one-pass, 512.",
            at_least=16,
            at_most=MAX_TRAINING_TOKENS,
        ),
    ] = None
    layers: Layers = None

    @property
    def length(self) -> int:
        """The most tokens in an input: ``max_length``, or the default for this kind of scorer."""
        return self.max_length or MAX_LENGTHS[self.kind]


@dataclass(frozen=True)
class ComparedScorerSettings(ScorerSettings):
    """The scorers of the paper's Table 4."""

    fixed = ("kind",)
    pairs: Literal["hard", "paper"] = "paper"


@dataclass(frozen=True)
class CompareSettings(Settings):
    """The models to compare, and the documents to test them on."""

    bert: Annotated[str, Flag("The BERT to start from.", "NAME|DIR")] = defaults.MODEL
    nezha: Annotated[str, Flag("The NEZHA to start from.", "NAME|DIR")] = "sijunhe/nezha-cn-base"
    test: Annotated[
        Path | None, Flag("Documents to test on. By default the held-out ones.", "FILE")
    ] = None
    test_documents: Annotated[int, Flag("The most documents to test on.", at_least=1)] = 1000
    baseline_rate: Annotated[float | None, Flag("PyTorch's peak learning rate.", above=0)] = None
    baseline_device: Annotated[
        Literal["cpu", "gpu"] | None, Flag("Where PyTorch runs. By default where MindSpore does.")
    ] = None
