"""The commands that train a model or use a trained one, and ``doctor``, which checks a device."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Exit

from ms_finkw.cli import printing
from ms_finkw.cli.commands import DOCUMENTS, CheckOnly, or_stdin
from ms_finkw.cli.flags import command, command_group
from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import short_list
from ms_finkw.common.settings import (
    Device,
    Flag,
    Language,
    ModelName,
    Out,
    Precision,
    TrainingPrecision,
)
from ms_finkw.inputs.options import CorpusPaths, TableOptions
from ms_finkw.tasks.causes.settings import TaggerArguments, TaggerSettings
from ms_finkw.tasks.cfleb.settings import (
    BenchmarkArguments,
    BenchmarkSettings,
    Data,
    TaskName,
    TaskNames,
)
from ms_finkw.tasks.classify.settings import ClassifierArguments, ClassifierSettings, LabelledFiles
from ms_finkw.tasks.pretrain.settings import (
    ModelSettings,
    PlanTasks,
    PretrainingArguments,
    PretrainingData,
)
from ms_finkw.tasks.scorer.settings import (
    ComparedScorerSettings,
    CompareSettings,
    DocumentSources,
    ScorerSettings,
)
from ms_finkw.training.settings import JitLevel, Resources, TrainingArguments

Trained = Annotated[Path, Flag("The folder that `train` has written.", "DIR")]

app = command_group("Train a model, or use a trained one.")
app.add_typer(causes := command_group("Find causes and their effects in text."), name="causes")
app.add_typer(cfleb := command_group("Train on CFLEB's tasks, and score any system."), name="cfleb")
app.add_typer(classify := command_group("Label texts, or targets within them."), name="classify")


@command(app)
def finetune(
    sources: DocumentSources,
    out: Out,
    settings: ScorerSettings,
    arguments: TrainingArguments,
    resources: Resources,
    model: ModelName = defaults.MODEL,
    check: CheckOnly = False,
) -> None:
    """Train an importance scorer. The same command resumes a run that was stopped."""
    from ms_finkw.tasks.scorer.task import ScorerTask
    from ms_finkw.training.runner import Runner

    task, runner = ScorerTask(model, sources, settings, arguments), Runner(resources)
    if check:
        runner.check(task, out)
    else:
        printing.print_json(runner.run(task, out))


@command(app)
def compare(
    sources: DocumentSources,
    out: Out,
    comparison: CompareSettings,
    settings: ComparedScorerSettings,
    arguments: TrainingArguments,
    resources: Resources,
) -> None:
    """Train BERT in PyTorch, and BERT and NEZHA in MindSpore, and print the paper's Table 4."""
    from ms_finkw.tasks.scorer.compare import compare

    printing.print_comparison(compare(comparison, sources, out, settings, arguments, resources))


@command(app)
def pretrain(
    data: PretrainingData,
    out: Out,
    settings: ModelSettings,
    arguments: PretrainingArguments,
    resources: Resources,
) -> None:
    """Adapt BERT, NEZHA or T5 to your text. The same command resumes a run that was stopped."""
    from ms_finkw.tasks.pretrain.task import Pretraining

    printing.print_losses(Pretraining(settings, data, out, arguments, resources).run())


@command(app)
def compare_plans(
    data: PretrainingData,
    tasks: PlanTasks,
    out: Out,
    settings: ModelSettings,
    arguments: PretrainingArguments,
    resources: Resources,
) -> None:
    """Pre-train by several plans, and compare them as classifiers on several tasks."""
    from ms_finkw.tasks.pretrain.compare import compare_plans

    result = compare_plans(settings, data, tasks, out, arguments, resources)
    printing.print_losses(result)
    printing.print_plans(result["plans"])


@command(app, reads_text=False)
def doctor(
    device: Device = "auto",
    precision: TrainingPrecision = "auto",
    jit_level: JitLevel = "O0",
    devices: Annotated[int, Flag("How many cards to try an AllReduce over.", "N", at_least=1)] = 1,
    quick: Annotated[bool, Flag("Do not time a training step of real size.")] = False,
) -> None:
    """Say which devices work, and check the chosen one's numbers against the CPU's."""
    from ms_finkw.cli.doctor import examine

    raise Exit(0 if examine(device, precision, jit_level, devices, quick) else 1)


@command(classify, "train")
def train_classifier(
    files: LabelledFiles,
    out: Out,
    settings: ClassifierSettings,
    arguments: ClassifierArguments,
    resources: Resources,
    model: ModelName = defaults.MODEL,
) -> None:
    """Train a classifier, and test it. The same command resumes a run that was stopped."""
    from ms_finkw.tasks.classify.dataset import read_dataset
    from ms_finkw.tasks.classify.task import cross_validate
    from ms_finkw.training.runner import Runner

    data, runner = read_dataset(files), Runner(resources)
    printing.print_folds(cross_validate(model, data, out, settings, arguments, runner))


@command(classify, "evaluate")
def evaluate_classifier(
    model: Trained,
    paths: Annotated[Sequence[Path], Flag("Labelled texts.", "PATH...", positional=True)],
    options: TableOptions,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Print macro precision, recall and F1, and accuracy, as a line of JSON."""
    from ms_finkw.runtime.device import choose_hardware
    from ms_finkw.tasks.classify.labelled import read_labelled
    from ms_finkw.tasks.classify.predictor import TextClassifier

    predictor = TextClassifier(model, choose_hardware(device, precision))
    rows = read_labelled(paths, options)
    with error_context(short_list(paths)):
        printing.print_json(predictor.evaluate(rows))


@command(classify, "predict")
def predict_labels(
    model: Trained,
    file: Annotated[
        Path, Flag("A table, JSON, or a text on each line; - for standard input.", positional=True)
    ],
    options: TableOptions,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Print each row's label and the probabilities, as a line of JSON."""
    from ms_finkw.runtime.device import choose_hardware
    from ms_finkw.tasks.classify.labelled import read_rows
    from ms_finkw.tasks.classify.predictor import TextClassifier

    predictor = TextClassifier(model, choose_hardware(device, precision))
    needed = ("text", "target") if predictor.problem.aspect else ("text",)
    rows = read_rows(or_stdin(file), options, needed)
    with error_context(file):
        for line in predictor.predict(rows):
            printing.print_json(line)


@command(causes, "train")
def train_tagger(
    train: Annotated[
        Sequence[Path],
        Flag("The cause-effect paper's records, or JSON Lines with offsets.", "FILE"),
    ],
    out: Out,
    settings: TaggerSettings,
    arguments: TaggerArguments,
    resources: Resources,
    model: ModelName = defaults.MODEL,
) -> None:
    """Train a tagger, and test it. The same command resumes a run that was stopped."""
    from ms_finkw.tasks.causes.task import TaggerTask
    from ms_finkw.training.runner import Runner

    task = TaggerTask(model, train, settings, arguments)
    printing.print_span_scores(Runner(resources).run(task, out))


@command(causes, "extract")
def extract_causes(
    model: Trained,
    options: TableOptions,
    file: Annotated[Path | None, DOCUMENTS] = None,
    corpus: CorpusPaths = (),
    out: Annotated[Path | None, Flag("The folder for a ranked table and a page.", "DIR")] = None,
    effect: Annotated[Sequence[str], Flag("Rank only pairs with this in the effect.", "WORD")] = (),
    language: Language = "en",
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Print the spans of each line of FILE as JSON, or rank the pairs of a --corpus."""
    from ms_finkw.common.outputs import CAUSE_FILES, check_writable
    from ms_finkw.inputs.corpus import Corpus
    from ms_finkw.inputs.files import files_under, read_lines
    from ms_finkw.runtime.device import choose_hardware
    from ms_finkw.tasks.causes.extractor import CauseExtractor
    from ms_finkw.tasks.causes.pairs import write_pairs

    if bool(file) == bool(corpus):
        raise InputError("give either a FILE with a document on each line, or --corpus")
    if not out and (corpus or effect):
        raise InputError("--out is missing: it names the folder for the table and the page")
    paths = [or_stdin(file)] if file else corpus
    if out:
        check_writable(out, CAUSE_FILES, files_under(paths))
    extractor = CauseExtractor(model, choose_hardware(device, precision))
    if file:
        texts = read_lines(paths[0])
        for text, found in zip(texts, extractor.spans(texts), strict=True):
            printing.print_json({"spans": [span.as_record(text) for span in found]})
    else:
        texts = [paragraph.text for paragraph in Corpus.of_files(paths, options).paragraphs()]
    if out:
        table = write_pairs(texts, extractor, effect, out, language)
        if corpus:
            printing.print_pairs(table)


@command(cfleb, "train")
def train_on_benchmark(
    data: Data,
    out: Out,
    settings: BenchmarkSettings,
    arguments: BenchmarkArguments,
    resources: Resources,
    model: Annotated[str, Flag("A T5, BERT or NEZHA.", "NAME|DIR")] = defaults.MODEL,
    task: TaskNames = (),
) -> None:
    """Train a model for each task. The same command resumes a run that was stopped."""
    from ms_finkw.tasks.cfleb.systems import train

    printing.print_json(train(model, data, task, out, settings, arguments, resources))


@command(cfleb, "predict")
def predict_benchmark(
    data: Data,
    out: Out,
    model: Annotated[Path | None, Flag("The folder that `train` has written.", "DIR")] = None,
    trivial: Annotated[bool, Flag("Predict the commonest answer or first sentence.")] = False,
    task: TaskNames = (),
    beams: Annotated[int, Flag("A T5's beam size. 1 is greedy search.", at_least=1)] = 1,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Write each task's predictions as TASK.json."""
    from ms_finkw.tasks.cfleb.systems import predict

    if bool(model) == trivial:
        raise InputError("give either --model or --trivial")
    print(*predict(model, data, task, out, beams, device, precision), sep="\n")


@command(cfleb, "score")
def score_benchmark(
    gold: Annotated[Path, Flag("A task's file or, without --task, the whole benchmark.", "PATH")],
    predictions: Annotated[
        Path, Flag("Rows in --gold's order, or a folder of such files.", "PATH")
    ],
    task: Annotated[
        TaskName | None, Flag("The task to score. By default all leaderboards.")
    ] = None,
    train: Annotated[
        Path | None, Flag("The task's training rows, to score unseen rows separately.", "FILE")
    ] = None,
) -> None:
    """Print any system's score as a line of JSON."""
    from ms_finkw.tasks.cfleb.scoring import score_boards, score_task

    if train and not task:
        raise InputError("--train needs --task; the boards find the training files themselves")
    scores = score_task(task, gold, predictions, train) if task else score_boards(gold, predictions)
    printing.print_json(scores)
