"""``finkw cfleb``."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli import training_options as t
from ms_finkw.errors import InputError

cfleb = typer.Typer(
    help="Train on CFLEB's six tasks, and score any system.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Names(str, Enum):
    finna = "finna"
    finqa = "finqa"
    finnl = "finnl"
    finre = "finre"
    finfe = "finfe"
    finnsp = "finnsp"


Data = Annotated[Path, Option(metavar="DIR", help="With a folder for each task, as released.")]
Tasks = Annotated[
    list[Names] | None, Option(case_sensitive=False, help="Repeatable.  [default: all there are]")
]


@cfleb.command()
def train(
    data: Data,
    out: o.Out,
    model: Annotated[str, Option(metavar="NAME|DIR", help="T5, BERT or NEZHA.")] = defaults.MODEL,
    task: Tasks = None,
    max_length: t.Length = defaults.CFLEB_LENGTH,
    layers: t.Layers = None,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.CLASSIFIER_BATCH,
    epochs: t.Epochs = defaults.CLASSIFIER_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.adamw,
    rate: Annotated[
        float | None, Option(help=f"The peak.  [default: as finetune's; T5 {defaults.T5_RATE:g}]")
    ] = None,
    warmup: t.Warmup = defaults.WARMUP,
    dropout: t.Dropout = defaults.DROPOUT,
    eval_every: t.EvalEvery = None,
    patience: t.Patience = None,
    seed: t.Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
) -> None:
    """Train a model for each task. The same command resumes a run that was stopped."""
    flags = dict(locals())
    from ms_finkw.cfleb import systems

    if rate is None and systems.is_t5(model):
        flags["rate"] = defaults.T5_RATE
    parts = (o.gathered(x, flags) for x in (systems.Design, systems.Recipe, systems.Resources))
    print(json.dumps(systems.train(model, data, [x.value for x in task or ()], out, *parts)))


@cfleb.command()
def predict(
    data: Data,
    out: o.Out,
    model: Annotated[Path | None, Option(metavar="DIR", help="From `finkw cfleb train`.")] = None,
    trivial: Annotated[
        bool, Option("--trivial", help="The commonest answer or the lead sentence, instead.")
    ] = False,
    task: Tasks = None,
    beams: Annotated[int, Option(min=1, help="For a T5; 1 is greedy search.")] = 1,
    device: o.Device = o.Devices.auto,
) -> None:
    """Write each task's predictions as TASK.json."""
    from ms_finkw.cfleb import systems

    if bool(model) == trivial:
        raise InputError("give either --model or --trivial")
    names = [x.value for x in task or ()]
    print(*systems.predict(model, data, names, out, beams, device.value), sep="\n")


@cfleb.command()
def score(
    gold: Annotated[Path, Option(metavar="PATH", help="A task's file; without --task, the data.")],
    predictions: Annotated[
        Path, Option(metavar="PATH", help="Rows in its order; without --task, a folder of them.")
    ],
    task: Annotated[
        Names | None, Option(case_sensitive=False, help="[default: the boards]")
    ] = None,
    train: Annotated[
        Path | None, Option(metavar="FILE", help="The task's training rows, to score the unseen.")
    ] = None,
) -> None:
    """Print any system's score as a line of JSON."""
    from ms_finkw.cfleb.scoring import score_boards, score_task

    if train and not task:
        raise InputError("--train needs --task; the boards find the training files themselves")
    found = (
        score_task(task.value, gold, predictions, train)
        if task
        else score_boards(gold, predictions)
    )
    print(json.dumps(found))
