"""The flags of the trainer, which every command that trains takes."""

from enum import Enum
from typing import Annotated

from typer import Option

from ms_finkw import defaults


class Optimizers(str, Enum):
    lamb = "lamb"
    adamw = "adamw"
    bert_adam = "bert-adam"


class Precisions(str, Enum):
    auto = "auto"
    fp32 = "fp32"
    fp16 = "fp16"
    bf16 = "bf16"


Layers = Annotated[int | None, Option(min=1, help="Keep only the encoder's first layers.")]
Freeze = Annotated[
    int, Option(min=0, help="Leave the first layers and the embeddings as they are.")
]
Length = Annotated[int, Option(help="Tokens in one pass.")]
TestShare = Annotated[float, Option(help="Of the distinct texts.")]
Folds = Annotated[int, Option(help="How many of the five folds to run.")]
Batch = Annotated[int, Option(help="Examples in a step, over all workers.")]
Epochs = Annotated[float, Option(help="Passes over the examples.")]
Steps = Annotated[int | None, Option(help="Train for so many steps instead.")]
Optimizer = Annotated[Optimizers, Option(help="bert-adam is AdamW without bias correction.")]
_RATES = ", ".join(f"{name} {rate:g}" for name, rate in defaults.RATES.items())
Rate = Annotated[float | None, Option(help=f"The peak learning rate.  [default: {_RATES}]")]
PeakRate = Annotated[float, Option(help="The peak learning rate.")]
Warmup = Annotated[float, Option(help="The share of the steps in which the rate rises.")]
Decay = Annotated[float, Option(help="Weight decay.")]
Clip = Annotated[float, Option(help="The largest gradient norm.")]
Dropout = Annotated[float, Option(help="In the layers that are not frozen.")]
EvalEvery = Annotated[int | None, Option(help="Steps between evaluations.  [default: an epoch]")]
Patience = Annotated[int | None, Option(help="Stop after so many evaluations without a new best.")]
Seed = Annotated[int, Option(min=0, help="For new weights, the examples' order and dropout.")]
Precision = Annotated[Precisions, Option(help="auto: fp32 on a CPU, else bf16 or fp16.")]
MicroBatch = Annotated[
    int | None, Option(min=1, help="Examples in one pass; lower it if memory runs out.")
]
SaveEvery = Annotated[
    int | None, Option(min=1, help="Steps between checkpoints.  [default: 10 minutes]")
]
