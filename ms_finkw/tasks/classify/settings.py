"""The settings of ``finkw classify train``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ms_finkw.common import defaults
from ms_finkw.common.settings import Flag, Settings
from ms_finkw.inputs.options import TableOptions
from ms_finkw.training.settings import Layers, MaxLength, TestShare, TrainingArguments

FOLDS = 5
Folds = Annotated[int, Flag("How many of the five folds to run.", at_least=1, at_most=FOLDS)]


@dataclass(frozen=True, kw_only=True)
class LabelledFiles(TableOptions):
    """The labelled texts to train and test on."""

    train: Annotated[Sequence[Path], Flag("Labelled texts in a file or a folder.", "PATH")]
    test: Annotated[
        Sequence[Path], Flag("Texts to test on. By default a --test-share of --train.", "PATH")
    ] = ()
    test_share: TestShare = defaults.TEST_SHARE
    multi_label: Annotated[
        bool, Flag("Allow several labels for a text, however few rows have them.")
    ] = False


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """Which classifiers to make."""

    folds: Folds = 1
    layers: Layers = None
    max_length: MaxLength = 256


@dataclass(frozen=True)
class ClassifierArguments(TrainingArguments):
    batch: int = 32
    epochs: float = 3
    optimizer: Literal["lamb", "adamw", "bert-adam"] = "adamw"
