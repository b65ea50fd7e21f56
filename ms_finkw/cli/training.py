"""The commands that train scorers, and the one that checks a device first."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli.printing import print_checks, print_comparison


class Kinds(str, Enum):
    pair = "pair"
    one_pass = "one-pass"


class PairStyles(str, Enum):
    hard = "hard"
    paper = "paper"


class Optimizers(str, Enum):
    lamb = "lamb"
    adamw = "adamw"
    bert_adam = "bert-adam"


class Precisions(str, Enum):
    auto = "auto"
    fp32 = "fp32"
    fp16 = "fp16"
    bf16 = "bf16"


Train = Annotated[
    list[Path],
    Option(metavar="FILE", help="Texts with keywords: JSON Lines, CSL or a table. Repeatable."),
]
Dev = Annotated[
    Path | None, Option(metavar="FILE", help="Held-out documents.  [default: 1 in 20 of --train]")
]
HoldOut = Annotated[int, Option(min=0, help="Hold out at most this many documents.")]
MaxDocuments = Annotated[int | None, Option(min=1, help="Read only the first so many.")]
Pairs = Annotated[PairStyles, Option(help="hard pairs cannot be told apart by their length.")]
MaxLength = Annotated[
    int | None, Option(min=16, help="Tokens in one pass.  [default: 128; one-pass: 512]")
]
Layers = Annotated[int | None, Option(min=1, help="Keep only the encoder's first layers.")]
Freeze = Annotated[
    int, Option(min=0, help="Leave the first layers and the embeddings as they are.")
]
Batch = Annotated[int, Option(help="Examples in a step, over all workers.")]
Epochs = Annotated[float, Option(help="Passes over the examples.")]
Steps = Annotated[int | None, Option(help="Train for so many steps instead.")]
Optimizer = Annotated[Optimizers, Option(help="bert-adam is AdamW without bias correction.")]
_RATES = ", ".join(f"{name} {rate:g}" for name, rate in defaults.RATES.items())
Rate = Annotated[float | None, Option(help=f"The peak learning rate.  [default: {_RATES}]")]
Warmup = Annotated[float, Option(help="The share of the steps in which the rate rises.")]
Decay = Annotated[float, Option(help="Weight decay.")]
Clip = Annotated[float, Option(help="The largest gradient norm.")]
Dropout = Annotated[float, Option(help="In the layers that are not frozen.")]
EvalEvery = Annotated[int | None, Option(help="Steps between evaluations.  [default: an epoch]")]
Patience = Annotated[int | None, Option(help="Stop after so many evaluations without a new best.")]
Seed = Annotated[int, Option(min=0, help="For the pairs, their order, the head and dropout.")]
Precision = Annotated[Precisions, Option(help="auto: fp32 on a CPU, else bf16 or fp16.")]
MicroBatch = Annotated[
    int | None, Option(min=1, help="Examples in one pass; lower it if memory runs out.")
]
SaveEvery = Annotated[
    int | None, Option(min=1, help="Steps between checkpoints.  [default: 10 minutes]")
]


def finetune(
    train: Train,
    out: o.Out,
    model: o.Model = defaults.MODEL,
    kind: Annotated[Kinds, Option(help="one-pass scores a whole text at once.")] = Kinds.pair,
    pairs: Pairs = PairStyles.hard,
    dev: Dev = None,
    hold_out: HoldOut = defaults.HOLD_OUT,
    max_documents: MaxDocuments = None,
    max_length: MaxLength = None,
    layers: Layers = None,
    freeze: Freeze = 0,
    batch: Batch = defaults.BATCH,
    epochs: Epochs = defaults.TRAINING_EPOCHS,
    steps: Steps = None,
    optimizer: Optimizer = Optimizers.lamb,
    rate: Rate = None,
    warmup: Warmup = defaults.WARMUP,
    decay: Decay = defaults.DECAY,
    clip: Clip = defaults.CLIP,
    dropout: Dropout = defaults.DROPOUT,
    eval_every: EvalEvery = None,
    patience: Patience = None,
    seed: Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: Precision = Precisions.auto,
    micro_batch: MicroBatch = None,
    save_every: SaveEvery = None,
    check: o.Check = False,
) -> None:
    """Train an importance scorer. The same command resumes a run that was stopped."""
    flags = dict(locals())
    from ms_finkw.finetuning import job

    sources, design, recipe, resources = (
        o.gathered(part, flags) for part in (job.Sources, job.Design, job.Recipe, job.Resources)
    )
    if check:
        job.check(model, sources, out, design, recipe)
        job.choose_hardware(resources)
    else:
        print(json.dumps(job.finetune(model, sources, out, design, recipe, resources)))


def compare(
    train: Train,
    out: o.Out,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="[default: the held-out documents]")
    ] = None,
    test_documents: Annotated[int, Option(min=1, help="Test on the first so many.")] = 1000,
    bert: Annotated[str, Option(metavar="NAME|DIR")] = defaults.MODEL,
    nezha: Annotated[str, Option(metavar="NAME|DIR")] = defaults.NEZHA,
    pairs: Pairs = PairStyles.paper,
    dev: Dev = None,
    hold_out: HoldOut = defaults.HOLD_OUT,
    max_documents: MaxDocuments = None,
    max_length: MaxLength = None,
    layers: Layers = None,
    freeze: Freeze = 0,
    batch: Batch = defaults.BATCH,
    epochs: Epochs = defaults.TRAINING_EPOCHS,
    steps: Steps = None,
    optimizer: Optimizer = Optimizers.lamb,
    rate: Rate = None,
    baseline_rate: Annotated[float | None, Option(help="PyTorch's, for bert-adam.")] = None,
    baseline_device: Annotated[
        str | None, Option(metavar="cpu|gpu", help="PyTorch's.  [default: as --device]")
    ] = None,
    eval_every: EvalEvery = None,
    seed: Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: Precision = Precisions.auto,
    micro_batch: MicroBatch = None,
    save_every: SaveEvery = None,
) -> None:
    """Train BERT in PyTorch, and BERT and NEZHA in MindSpore, and print the paper's Table 4."""
    flags = dict(locals())
    from ms_finkw.finetuning import compare as table

    sources, design, recipe, resources = (
        o.gathered(part, flags)
        for part in (table.Sources, table.Design, table.Recipe, table.Resources)
    )
    print_comparison(
        table.compare(
            *(bert, nezha, sources, test, test_documents, out),
            *(design, recipe, resources, baseline_rate, baseline_device),
        )
    )


def doctor(device: o.Device = o.Devices.auto, precision: Precision = Precisions.auto) -> None:
    """Say which devices work, and check the chosen one's numbers against the CPU's."""
    from ms_finkw import doctor as examination

    for line in examination.survey():
        print(line, flush=True)
    checks = examination.examine(device.value, precision.value)
    print_checks(checks)
    raise Exit(0 if all(check.passed for check in checks) else 1)
