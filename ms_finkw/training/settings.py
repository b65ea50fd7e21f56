"""The settings of a training run, and the schedule that follows from them."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from ms_finkw.common.errors import InputError
from ms_finkw.common.settings import Device, Flag, Settings, TrainingPrecision
from ms_finkw.models.config import MAX_TRAINING_TOKENS

# The paper gives no learning rate. LAMB's is a share of each weight's size, so it is larger.
RATES = {"lamb": 5e-4, "adamw": 2e-5, "bert-adam": 2e-5}

MaxLength = Annotated[
    int, Flag("The most tokens in one pass.", at_least=16, at_most=MAX_TRAINING_TOKENS)
]
Layers = Annotated[int | None, Flag("Keep only this many of the encoder's layers.", at_least=1)]
TestShare = Annotated[
    float, Flag("The share of the distinct texts to test on.", at_least=0, below=1)
]
JitLevel = Annotated[
    Literal["O0", "O1"],
    Flag("MindSpore's compile level. O1 fuses operators on a card, and compiles for longer."),
]


@dataclass(frozen=True)
class TrainingArguments(Settings):
    """The settings that decide the weights. A run resumes only with the same arguments.

    The defaults are those of the paper's scorer. Each other task has a subclass with its own.
    """

    batch: Annotated[int, Flag("Examples in a step, over all workers.", at_least=1)] = 128
    epochs: Annotated[float, Flag("Passes over the examples.", above=0)] = 4
    steps: Annotated[int | None, Flag("Train for this many steps, not epochs.", at_least=1)] = None
    optimizer: Annotated[
        Literal["lamb", "adamw", "bert-adam"],
        Flag("The optimizer. bert-adam is AdamW without bias correction."),
    ] = "lamb"
    rate: Annotated[
        float | None,
        Flag("The peak learning rate. By default 5e-4 for lamb, else 2e-5.", above=0),
    ] = None
    warmup: Annotated[
        float, Flag("The share of the steps in which the rate rises.", at_least=0, below=1)
    ] = 0.1
    decay: Annotated[float, Flag("The weight decay.", at_least=0, below=1)] = 0.01
    clip: Annotated[float, Flag("The largest gradient norm.", above=0)] = 1.0
    dropout: Annotated[
        float, Flag("The dropout in the layers that are not frozen.", at_least=0, below=1)
    ] = 0.1
    freeze: Annotated[
        int, Flag("Do not train the embeddings and this many layers.", at_least=0)
    ] = 0
    eval_every: Annotated[
        int | None, Flag("Steps between evaluations. By default an epoch.", at_least=1)
    ] = None
    patience: Annotated[
        int | None, Flag("Stop after this many evaluations without a new best.", at_least=1)
    ] = None
    seed: Annotated[
        int, Flag("The random seed for new weights, the examples' order and dropout.", at_least=0)
    ] = 0

    @property
    def peak_rate(self) -> float:
        """The highest learning rate: ``rate``, or the optimizer's default."""
        return self.rate or RATES[self.optimizer]

    def check_freeze(self, layers: int) -> None:
        """Refuse to freeze more layers than the model has."""
        if self.freeze > layers:
            raise InputError(
                f"--freeze {self.freeze} is more than the {layers} layers that are used"
            )

    def total_steps(self, examples: int) -> int:
        """Return ``steps`` if it is set, or else the steps that ``epochs`` over the data take."""
        return self.steps or math.ceil(self.epochs * examples / self.batch)

    def rate_at(self, step: int, steps: int) -> float:
        """Return the learning rate at a step (from 0): linear warm-up, then linear decay to 0."""
        rising = int(self.warmup * steps)
        return self.peak_rate * (step / rising if step < rising else 1 - step / steps)


@dataclass(frozen=True)
class Resources(Settings):
    """How a run is carried out. These may change when it resumes."""

    device: Device = "auto"
    precision: TrainingPrecision = "auto"
    jit_level: JitLevel = "O0"
    micro_batch: Annotated[
        int | None, Flag("The most examples in one pass. Lower it if memory runs out.", at_least=1)
    ] = None
    save_every: Annotated[
        int | None, Flag("Steps between checkpoints. By default 10 minutes' worth.", at_least=1)
    ] = None
    shard_optimizer: Annotated[
        bool, Flag("Divide the optimizer's memory among several Ascend cards.")
    ] = False
