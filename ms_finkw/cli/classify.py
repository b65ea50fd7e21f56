"""``finkw classify``."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli import training_options as t
from ms_finkw.cli.printing import print_folds

classify = typer.Typer(
    help="Label texts, or targets within them.", no_args_is_help=True, rich_markup_mode=None
)

Trained = Annotated[Path, Option(metavar="DIR", help="From `finkw classify train`.")]


@classify.command()
def train(
    train: Annotated[
        list[Path], Option(metavar="PATH", help="Labelled texts: a file or a folder. Repeatable.")
    ],
    out: o.Out,
    model: o.Model = defaults.MODEL,
    test: Annotated[
        list[Path] | None, Option(metavar="PATH", help="[default: a --test-share of --train]")
    ] = None,
    test_share: t.TestShare = defaults.TEST_SHARE,
    folds: t.Folds = 1,
    multi_label: Annotated[
        bool, Option("--multi-label", help="However few rows have several labels.")
    ] = False,
    max_length: t.Length = defaults.CLASSIFIER_LENGTH,
    layers: t.Layers = None,
    freeze: t.Freeze = 0,
    batch: t.Batch = defaults.CLASSIFIER_BATCH,
    epochs: t.Epochs = defaults.CLASSIFIER_EPOCHS,
    steps: t.Steps = None,
    optimizer: t.Optimizer = t.Optimizers.adamw,
    rate: t.Rate = None,
    warmup: t.Warmup = defaults.WARMUP,
    dropout: t.Dropout = defaults.DROPOUT,
    eval_every: t.EvalEvery = None,
    patience: t.Patience = None,
    seed: t.Seed = 0,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
) -> None:
    """Train a classifier, and test it. The same command resumes a run that was stopped."""
    flags = dict(locals())
    from ms_finkw.classifying.dataset import read_dataset
    from ms_finkw.classifying.job import Bench, Design
    from ms_finkw.training.recipe import Recipe, Resources
    from ms_finkw.training.rig import set_up

    design, recipe, resources = (o.gathered(part, flags) for part in (Design, Recipe, Resources))
    data = read_dataset(train, test or (), test_share, o.hints(flags), multi_label)
    print_folds(Bench(design, recipe, set_up(resources, recipe)).train(model, data, out))


@classify.command()
def evaluate(
    model: Trained,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Labelled texts.")],
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print macro precision, recall and F1, and accuracy, as a line of JSON."""
    flags = dict(locals())
    from ms_finkw.classifying.predictor import Predictor
    from ms_finkw.errors import naming
    from ms_finkw.inputs.labelled import read_labelled
    from ms_finkw.progress import listed

    predictor, rows = Predictor(model, device.value), read_labelled(paths, o.hints(flags))
    with naming(listed(paths)):
        print(json.dumps(predictor.evaluate(rows)))


@classify.command()
def predict(
    model: Trained,
    file: Annotated[
        Path, Argument(help="A table, JSON, or a text on each line; - for standard input.")
    ],
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print each row's label and the probabilities, as a line of JSON."""
    flags = dict(locals())
    from ms_finkw.classifying.predictor import Predictor
    from ms_finkw.errors import naming
    from ms_finkw.inputs.labelled import read_rows

    predictor = Predictor(model, device.value)
    needed = ("text", "target") if predictor.problem.aspect else ("text",)
    rows = read_rows(o.or_stdin(file), o.hints(flags), needed)
    with naming(file):
        for line in predictor.predict(rows):
            print(json.dumps(line, ensure_ascii=False))
