"""The settings of ``finkw cfleb``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ms_finkw.common.settings import Flag
from ms_finkw.tasks.classify.settings import ClassifierArguments, ClassifierSettings

T5_RATE = 3e-4

TaskName = Literal["finna", "finqa", "finnl", "finre", "finfe", "finnsp"]
TaskNames = Annotated[Sequence[TaskName], Flag("A task to run. By default all that are found.")]
Data = Annotated[Path, Flag("The benchmark as released, with a folder for each task.", "DIR")]


@dataclass(frozen=True)
class BenchmarkSettings(ClassifierSettings):
    fixed = ("folds",)
    max_length: int = 512


@dataclass(frozen=True)
class BenchmarkArguments(ClassifierArguments):
    rate: Annotated[
        float | None,
        Flag("The peak learning rate. By default 3e-4 for a T5, else as in finetune.", above=0),
    ] = None
