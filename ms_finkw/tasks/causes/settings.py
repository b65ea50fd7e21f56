"""The settings of ``finkw causes train``. The length and the batch are the cause-effect paper's."""

from dataclasses import dataclass
from typing import Annotated

from ms_finkw.common import defaults
from ms_finkw.common.settings import Flag, Settings
from ms_finkw.training.settings import MaxLength, TestShare, TrainingArguments


@dataclass(frozen=True)
class TaggerSettings(Settings):
    """Which tagger to make."""

    layers: Annotated[
        int | None,
        Flag("Keep this many of the encoder's layers. By default two thirds.", at_least=1),
    ] = None
    max_length: MaxLength = 144
    part_of_speech: Annotated[bool, Flag("Read jieba's parts of speech too.")] = True
    test_share: TestShare = defaults.TEST_SHARE
    tune: Annotated[int, Flag("Also train this many top layers of the encoder.", at_least=0)] = 0


@dataclass(frozen=True)
class TaggerArguments(TrainingArguments):
    fixed = ("freeze",)  # it follows from --tune
    batch: int = 32
    epochs: float = 8
    rate: Annotated[float, Flag("The peak learning rate.", above=0)] = 2e-3
    dropout: float = 0.2
    patience: int | None = 3
