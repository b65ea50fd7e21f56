"""``finkw causes``."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli import training_options as t
from ms_finkw.cli.printing import print_pairs, print_span_scores
from ms_finkw.errors import InputError

causes = typer.Typer(
    help="Find causes and their effects in text.", no_args_is_help=True, rich_markup_mode=None
)


@causes.command()
def train(
    train: Annotated[
        list[Path],
        Option(metavar="FILE", help="The paper's records, or JSON Lines with offsets. Repeatable."),
    ],
    out: o.Out,
    model: o.Model = defaults.MODEL,
    layers: Annotated[
        int | None, Option(min=1, help="Keep the encoder's first layers.  [default: two thirds]")
    ] = None,
    tune: Annotated[int, Option(min=0, help="Train the top so many of those too.")] = 0,
    part_of_speech: Annotated[bool, Option(help="The branch that reads jieba's tags.")] = True,
    test_share: t.TestShare = defaults.TEST_SHARE,
    max_length: t.Length = defaults.CAUSE_LENGTH,
    batch: t.Batch = defaults.CAUSE_BATCH,
    epochs: t.Epochs = defaults.CAUSE_EPOCHS,
    steps: t.Steps = None,
    rate: t.PeakRate = defaults.CAUSE_RATE,
    dropout: t.Dropout = defaults.CAUSE_DROPOUT,
    eval_every: t.EvalEvery = None,
    patience: t.Patience = defaults.CAUSE_PATIENCE,
    seed: t.Seed = 0,
    device: o.Device = o.Devices.auto,
    precision: t.Precision = t.Precisions.auto,
    micro_batch: t.MicroBatch = None,
    save_every: t.SaveEvery = None,
) -> None:
    """Train a tagger, and test it. The same command resumes a run that was stopped."""
    flags = dict(locals())
    from ms_finkw.causes import job

    design, recipe, resources = (
        o.gathered(part, flags) for part in (job.Design, job.Recipe, job.Resources)
    )
    print_span_scores(job.train(model, train, out, design, recipe, resources, tune))


@causes.command()
def extract(
    model: Annotated[Path, Option(metavar="DIR", help="From `finkw causes train`.")],
    file: Annotated[
        Path | None, Argument(help="One document to a line; - for standard input.")
    ] = None,
    corpus: o.Corpus = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for a ranked table and a page.")
    ] = None,
    effect: Annotated[
        list[str] | None,
        Option(metavar="WORD", help="Rank only the pairs with this in their effect. Repeatable."),
    ] = None,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    language: o.Language = o.Languages.en,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print the spans of each line of FILE as JSON, or rank the pairs of a --corpus."""
    flags = dict(locals())
    from ms_finkw.causes.digest import FILES, write_digest
    from ms_finkw.causes.extractor import Extractor
    from ms_finkw.inputs.corpus import read_corpus
    from ms_finkw.inputs.files import files_under, read_lines
    from ms_finkw.outputs import check_writable

    if bool(file) == bool(corpus):
        raise InputError("give either a FILE with a document on each line, or --corpus")
    if not out and (corpus or effect):
        raise InputError("--out is missing: it names the folder for the table and the page")
    paths = [o.or_stdin(file)] if file else corpus or []
    if out:
        check_writable(out, FILES, files_under(paths))
    extractor = Extractor(model, device.value)
    if file:
        texts = read_lines(paths[0])
        for text, found in zip(texts, extractor.spans(texts), strict=True):
            print(json.dumps({"spans": [x.as_record(text) for x in found]}, ensure_ascii=False))
    else:
        texts = [paragraph.text for paragraph in read_corpus(paths, o.hints(flags), short=0)]
    if out:
        table = write_digest(texts, extractor, effect or (), out, language.value)
        if corpus:
            print_pairs(table)
