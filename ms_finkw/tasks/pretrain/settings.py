"""The settings of ``finkw pretrain`` and ``finkw compare-plans``.

The rates and the length are those of Sakaji et al. Their batch of 256 would give a few thousand
reports only a few dozen steps, so ours is smaller.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ms_finkw.common.errors import InputError
from ms_finkw.common.settings import Flag, Settings
from ms_finkw.inputs.options import TableOptions
from ms_finkw.tasks.classify.settings import ClassifierArguments, ClassifierSettings, Folds
from ms_finkw.training.settings import MaxLength, TrainingArguments

SCRATCH_RATE, FURTHER_RATE = 1e-4, 2e-5


@dataclass(frozen=True, kw_only=True)
class PretrainingData(TableOptions):
    """What to learn from, and in which order."""

    corpus: Annotated[Sequence[str], Flag("Text in a file or a folder.", "[NAME=]PATH")]
    plan: Annotated[
        Sequence[str], Flag("Stages, as in 'general -> news + reports:5000'.", "PLAN")
    ] = ()
    triples: Annotated[Sequence[Path], Flag("A knowledge graph, for a T5.", "PATH")] = ()
    further_rate: Annotated[
        float, Flag("The peak learning rate of the stages after the first.", above=0)
    ] = FURTHER_RATE


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model to pre-train."""

    model: Annotated[
        str | Path | None, Flag("The model to start from. By default the Chinese BERT.", "NAME|DIR")
    ] = None
    from_scratch: Annotated[
        Literal["bert", "nezha", "t5"] | None, Flag("Start from random weights instead.")
    ] = None
    size: Annotated[
        Literal["tiny", "small", "base", "large"] | None,
        Flag("The size of a model from scratch. By default base."),
    ] = None
    vocab: Annotated[
        Path | None, Flag("A new model's vocabulary. By default made from the corpora.", "FILE")
    ] = None
    max_length: MaxLength = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model and self.from_scratch:
            raise InputError("give --model or --from-scratch, not both")
        if (self.size or self.vocab) and not self.from_scratch:
            raise InputError("--size and --vocab need --from-scratch; a --model has its own")


@dataclass(frozen=True)
class PretrainingArguments(TrainingArguments):
    batch: int = 32
    epochs: float = 3
    optimizer: Literal["lamb", "adamw", "bert-adam"] = "adamw"
    rate: Annotated[
        float | None,
        Flag("The first stage's peak rate. By default 1e-4 from scratch, else 2e-5.", above=0),
    ] = None


@dataclass(frozen=True)
class PlanTasks(Settings):
    """The tasks that plans are compared on, and how their classifiers are trained."""

    task: Annotated[Sequence[str], Flag("Labelled texts to train on.", "[NAME=]PATH")]
    test: Annotated[
        Sequence[str], Flag("A task's test. By default a fifth of its texts.", "NAME=PATH")
    ] = ()
    folds: Folds = 5
    task_length: MaxLength = ClassifierSettings.max_length
    task_freeze: Annotated[int, Flag("The classifiers' --freeze.", at_least=0)] = 0
    task_batch: Annotated[int, Flag("The classifiers' --batch.", at_least=1)] = (
        ClassifierArguments.batch
    )
    task_epochs: Annotated[float, Flag("The classifiers' --epochs.", above=0)] = (
        ClassifierArguments.epochs
    )
    task_rate: Annotated[float, Flag("The classifiers' --rate.", above=0)] = 2e-5
