"""The commands that pre-train an encoder."""

import re
from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli import training_options as t
from ms_finkw.cli.printing import print_losses, print_plans
from ms_finkw.errors import InputError
from ms_finkw.pretraining.plan import NAME
from ms_finkw.text.folding import fold

if TYPE_CHECKING:
    from ms_finkw.pretraining.job import Pretraining


class Families(str, Enum):
    bert = "bert"
    nezha = "nezha"
    t5 = "t5"


class Sizes(str, Enum):
    tiny = "tiny"
    small = "small"
    base = "base"
    large = "large"


Corpora = Annotated[
    list[str],
    Option(metavar="[NAME=]PATH", help="Text in a file or a folder, by its name. Repeatable."),
]
PLANS = Option(metavar="PLAN", help="Such as 'general -> news + reports:5000'. Repeatable.")
Start = Annotated[
    str | None, Option(metavar="NAME|DIR", help=f"To go on from.  [default: {defaults.MODEL}]")
]
FromScratch = Annotated[Families | None, Option(help="Start from random weights instead.")]
Size = Annotated[Sizes | None, Option(help="From scratch.  [default: base]")]
Vocab = Annotated[
    Path | None, Option(metavar="FILE", help="From scratch.  [default: made from the corpora]")
]
FirstRate = Annotated[
    float | None,
    Option(
        help=f"The first stage's peak rate.  [default: {defaults.SCRATCH_RATE:g} from scratch, "
        f"else {defaults.FURTHER_RATE:g}]"
    ),
]
FurtherRate = Annotated[float, Option(help="That of the stages after it.")]


def pretrain(
    corpus: Corpora,
    out: o.Out,
    plan: Annotated[list[str] | None, PLANS] = None,
    triples: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A knowledge graph, for a T5. Repeatable.")
    ] = None,
    model: Start = None,
    from_scratch: FromScratch = None,
    size: Size = None,
    vocab: Vocab = None,
    max_length: t.Length = defaults.PRETRAINING_LENGTH,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.PRETRAINING_BATCH,
    epochs: t.Epochs = defaults.PRETRAINING_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.adamw,
    rate: FirstRate = None,
    further_rate: FurtherRate = defaults.FURTHER_RATE,
    warmup: t.Warmup = defaults.WARMUP,
    dropout: t.Dropout = defaults.DROPOUT,
    eval_every: t.EvalEvery = None,
    seed: t.Seed = 0,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
    shard_optimizer: Annotated[
        bool, Option("--shard-optimizer", help="Divide its memory among several Ascend cards.")
    ] = False,
) -> None:
    """Adapt BERT, NEZHA or T5 to your text. The same command resumes a run that was stopped."""
    print_losses(_pretraining(dict(locals())).run())


def compare_plans(
    corpus: Corpora,
    plan: Annotated[list[str], PLANS],
    task: Annotated[
        list[str], Option(metavar="[NAME=]PATH", help="Labelled texts to train on. Repeatable.")
    ],
    out: o.Out,
    test: Annotated[
        list[str] | None,
        Option(metavar="NAME=PATH", help="A task's test.  [default: a fifth of its texts]"),
    ] = None,
    model: Start = None,
    from_scratch: FromScratch = None,
    size: Size = None,
    vocab: Vocab = None,
    max_length: t.Length = defaults.PRETRAINING_LENGTH,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.PRETRAINING_BATCH,
    epochs: t.Epochs = defaults.PRETRAINING_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.adamw,
    rate: FirstRate = None,
    further_rate: FurtherRate = defaults.FURTHER_RATE,
    warmup: t.Warmup = defaults.WARMUP,
    dropout: t.Dropout = defaults.DROPOUT,
    eval_every: t.EvalEvery = None,
    folds: t.Folds = 5,
    task_length: t.Length = defaults.CLASSIFIER_LENGTH,
    task_freeze: t.Freeze = 0,
    task_batch: t.Batch = defaults.CLASSIFIER_BATCH,
    task_epochs: t.Epochs = defaults.CLASSIFIER_EPOCHS,
    task_rate: t.PeakRate = defaults.RATES["adamw"],
    seed: t.Seed = 0,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
) -> None:
    """Pre-train several plans, train each on several tasks, and print the paper's Table I."""
    flags = dict(locals())
    from ms_finkw.classifying import job, table
    from ms_finkw.classifying.dataset import read_dataset

    files, tests = _by_name(task), _by_name(test or [])
    if strays := tests.keys() - files.keys():
        raise InputError(f"--test names {min(strays)}, and no --task does; give NAME=PATH to both")
    design = job.Design(folds, max_length=task_length)
    recipe = job.Recipe(
        task_batch, task_epochs, optimizer="adamw", rate=task_rate, freeze=task_freeze, seed=seed
    )
    tasks = {x: read_dataset(files[x], tests[x], hints=o.hints(flags)) for x in files}
    table.check_tasks(tasks)
    pretraining = _pretraining(flags)
    result = table.compare_plans(pretraining, tasks, job.Bench(design, recipe, pretraining.rig))
    print_losses(result)
    print_plans(result["plans"])


def _pretraining(flags: dict[str, Any]) -> "Pretraining":
    from ms_finkw.pretraining import job

    if flags["rate"] is None:
        flags["rate"] = defaults.SCRATCH_RATE if flags["from_scratch"] else defaults.FURTHER_RATE
    design, recipe, resources = (
        o.gathered(x, flags) for x in (job.Design, job.Recipe, job.Resources)
    )
    corpora, plans = _by_name(flags["corpus"]), flags["plan"] or ()
    curriculum = job.Curriculum(
        corpora, plans, flags["further_rate"], o.hints(flags), flags.get("triples") or ()
    )
    return job.Pretraining(design, curriculum, flags["out"], recipe, resources)


def _by_name(values: list[str]) -> defaultdict[str, list[Path]]:
    """A bare path is named as its file or folder is. Paths of one name are read together."""
    paths = defaultdict[str, list[Path]](list)
    for value in values:
        name, _, rest = value.partition("=")
        if not (rest and NAME.fullmatch(name)) or Path(value).exists():
            stem = Path(value).resolve().name.partition(".")[0]
            name, rest = "-".join(re.findall(r"\w+", stem)) or "text", value
        paths[fold(name)].append(Path(rest).expanduser())
    return paths
