"""The commands that train scorers, and the one that checks a device first."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli import training_options as t
from ms_finkw.cli.printing import print_checks, print_comparison


class Kinds(str, Enum):
    pair = "pair"
    one_pass = "one-pass"


class PairStyles(str, Enum):
    hard = "hard"
    paper = "paper"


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
    layers: t.Layers = None,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.BATCH,
    epochs: t.Epochs = defaults.TRAINING_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.lamb,
    rate: t.Rate = None,
    warmup: t.Warmup = defaults.WARMUP,
    decay: t.Decay = defaults.DECAY,
    clip: t.Clip = defaults.CLIP,
    dropout: t.Dropout = defaults.DROPOUT,
    eval_every: t.EvalEvery = None,
    patience: t.Patience = None,
    seed: t.Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
    check: o.Check = False,
) -> None:
    """Train an importance scorer. The same command resumes a run that was stopped."""
    flags = dict(locals())
    from ms_finkw.finetuning import job
    from ms_finkw.training.rig import choose_hardware

    sources, design, recipe, resources = (
        o.gathered(part, flags) for part in (job.Sources, job.Design, job.Recipe, job.Resources)
    )
    if check:
        job.check(model, sources, out, design, recipe)
        choose_hardware(resources)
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
    layers: t.Layers = None,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.BATCH,
    epochs: t.Epochs = defaults.TRAINING_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.lamb,
    rate: t.Rate = None,
    baseline_rate: Annotated[float | None, Option(help="PyTorch's, for bert-adam.")] = None,
    baseline_device: Annotated[
        str | None, Option(metavar="cpu|gpu", help="PyTorch's.  [default: as --device]")
    ] = None,
    eval_every: t.EvalEvery = None,
    seed: t.Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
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


def doctor(device: o.Device = o.Devices.auto, precision: t.Precision = t.Precisions.auto) -> None:
    """Say which devices work, and check the chosen one's numbers against the CPU's."""
    from ms_finkw import doctor as examination

    for line in examination.survey():
        print(line, flush=True)
    checks = examination.examine(device.value, precision.value)
    print_checks(checks)
    raise Exit(0 if all(check.passed for check in checks) else 1)
