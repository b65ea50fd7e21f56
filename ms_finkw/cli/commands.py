"""The commands of the main job, and those for words, input files and checkpoints.

Each imports the library only when it runs, so that ``--help`` and a wrong flag are instant.
"""

import logging
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from ms_finkw.cli import printing
from ms_finkw.cli.flags import command, command_group
from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import capture_messages
from ms_finkw.common.settings import (
    Device,
    ExactPrecision,
    Flag,
    Language,
    ModelName,
    Out,
    Precision,
)
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.inputs.options import (
    PRICES,
    SEEDS,
    CorpusPaths,
    MarketFiles,
    MarketOptions,
    MentionFiles,
    Search,
    TableOptions,
    TextFiles,
)
from ms_finkw.keywords.settings import (
    DatedTextSettings,
    ExpandSettings,
    MentionSettings,
    ScorerEncoder,
    ScorerFolder,
    Top,
)

CheckOnly = Annotated[bool, Flag("Only check the files and flags.")]
LayerNumber = Annotated[
    int | None,
    Flag(
        "The layer to read: 0 is the embeddings. By default -2, or -1 with a model's own pooling."
    ),
]
PoolingName = Annotated[
    Literal["auto", "mean"],
    Flag("auto takes a sentence-transformers model's own pooling, and else the tokens' mean."),
]
DOCUMENTS = Flag("One document per line; - for standard input.", positional=True)

app = command_group(
    "Grow finance seed words into search keywords, and test whether they help a forecast."
)
app.add_typer(collect := command_group("Fetch text or prices."), name="collect")


def or_stdin(file: Path) -> Path:
    """Return the file to read, where - stands for standard input."""
    return Path("/dev/stdin") if str(file) == "-" else file


@command(app, reads_text=False)
def demo(
    out: Out,
    model: ModelName = defaults.MODEL,
    language: Language = "en",
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Run the main job on a small built-in sample."""
    from ms_finkw.demo import run_demo

    printing.print_run(run_demo(out, model, language, device, precision))


@command(app)
def run(
    text: TextFiles,
    market: MarketFiles,
    out: Out,
    expansion: ExpandSettings,
    dated: DatedTextSettings,
    test: ForecastSettings,
    language: Language = "en",
    check: CheckOnly = False,
) -> None:
    """Expand the seeds, then forecast with them and with the new words."""
    from ms_finkw import pipeline

    if check:
        pipeline.check(text, market, expansion, dated, test, out)
        return
    printing.print_run(pipeline.run(text, market, expansion, dated, test, out, language))


@command(app)
def expand(files: TextFiles, out: Out, settings: ExpandSettings, language: Language = "en") -> None:
    """Grow seed words into a ranked list of keywords."""
    from ms_finkw.pipeline import run_expand

    printing.print_keywords(run_expand(files, settings, out, language))


@command(app)
def mentions(files: MentionFiles, out: Out, settings: MentionSettings) -> None:
    """Count each day's documents that mention each word."""
    from ms_finkw.pipeline import run_mentions

    printing.print_mentions(run_mentions(files, settings, out))


@command(app)
def forecast(
    files: MarketFiles, out: Out, settings: ForecastSettings, language: Language = "en"
) -> None:
    """Test whether search volumes help to forecast the market."""
    from ms_finkw.pipeline import run_forecast

    printing.print_forecasts(run_forecast(files, settings, out, language))


@command(app, reads_text=False)
def report(
    folder: Annotated[Path, Flag("The --out of an earlier run.", "DIR", positional=True)],
    language: Language = "en",
    market: Annotated[str | None, Flag("What the report calls the market.", "NAME")] = None,
) -> None:
    """Make the pages again from saved results."""
    from ms_finkw.results import remake_report

    print(*remake_report(folder, language, market), sep="\n")


@command(app)
def extract(
    file: Annotated[Path, DOCUMENTS],
    top: Top = 5,
    scorer: ScorerFolder = None,
    scorer_encoder: ScorerEncoder = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Print each document's keywords as a line of JSON."""
    from ms_finkw.inputs.files import read_lines
    from ms_finkw.keywords.extraction import extract

    documents = read_lines(or_stdin(file))
    found = extract(
        documents,
        top,
        scorer=scorer,
        scorer_encoder=scorer_encoder,
        device=device,
        precision=precision,
    )
    for row in found:
        printing.print_json({"keywords": [{"word": x, "score": round(p, 6)} for x, p in row]})


@command(app, reads_text=False)
def similarity(
    word: Annotated[str, Flag("The word to compare with.", positional=True)],
    others: Annotated[Sequence[str], Flag("The other words.", "OTHER...", positional=True)],
    model: ModelName = defaults.MODEL,
    layer: LayerNumber = None,
    pooling: PoolingName = "auto",
    device: Device = "auto",
    precision: ExactPrecision = "auto",
) -> None:
    """Print the paper's cosine similarity between WORD and each OTHER."""
    from ms_finkw.encoders import load_encoder
    from ms_finkw.keywords.extraction import word_similarities

    encoder = load_encoder(model, layer=layer, pooling=pooling, device=device, precision=precision)
    for other, cosine in zip(others, word_similarities(word, others, encoder), strict=True):
        print(f"{other}\t{cosine:.4f}")


@command(app, reads_text=False)
def embed(
    texts: Annotated[Sequence[str], Flag("The texts to embed.", "TEXT...", positional=True)],
    model: ModelName = defaults.MODEL,
    layer: LayerNumber = None,
    pooling: PoolingName = "auto",
    device: Device = "auto",
    precision: ExactPrecision = "auto",
) -> None:
    """Print each text's vector as a line of JSON."""
    from ms_finkw.encoders import load_encoder

    for vector in load_encoder(
        model, layer=layer, pooling=pooling, device=device, precision=precision
    ).embed(texts):
        printing.print_json([round(value, 7) for value in vector.tolist()])


@command(app)
def inspect(
    options: MarketOptions,
    prices: Annotated[Path | None, PRICES] = None,
    search: Search = (),
    corpus: CorpusPaths = (),
    seeds: Annotated[Path | None, SEEDS] = None,
    csv: Annotated[bool, Flag("Print the clean table instead.")] = False,
) -> None:
    """Show how an input file is read."""
    from ms_finkw.common.outputs import csv_text
    from ms_finkw.inputs.inspection import INSPECTORS

    inputs = {"prices": prices, "search": search, "corpus": corpus, "seeds": seeds}
    if len(given := [kind for kind, paths in inputs.items() if paths]) != 1:
        raise InputError("give one of --prices, --search, --corpus and --seeds")
    if csv:
        sys.stdout.write(csv_text(INSPECTORS[given[0]](inputs[given[0]], options).clean()))
        return
    with capture_messages(logging.DEBUG, quietly=True) as messages:
        overview = INSPECTORS[given[0]](inputs[given[0]], options).overview()
    print(*messages, "", sep="\n")
    printing.print_frame(overview)


@command(app, reads_text=False)
def convert(
    source: Annotated[str, Flag("A hub name, a model's folder, or its weights.", positional=True)],
    dest: Annotated[Path, Flag("A new or empty folder.", positional=True)],
    to: Annotated[
        Literal["safetensors", "mindspore", "pytorch", "mindir", "onnx"],
        Flag("The format to write."),
    ] = "safetensors",
    config: Annotated[
        Path | None, Flag("The model's JSON or YAML, if it is not beside the weights.")
    ] = None,
    vocab: Annotated[
        Path | None, Flag("The vocabulary, if it is not beside the weights.", "FILE")
    ] = None,
    drop: Annotated[Sequence[str], Flag("Tensors to leave out, such as 'crf.*'.", "PATTERN")] = (),
) -> None:
    """Convert a BERT, NEZHA or T5 from TensorFlow, PyTorch, safetensors or MindSpore."""
    from ms_finkw.checkpoints.conversion import convert

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it tidies up
    done = convert(source, dest, to, config=config, vocab=vocab, drop=drop, device="cpu")
    printing.print_conversion(done, dest)


@command(collect, "text")
def collect_text(
    seeds: Annotated[Path, SEEDS],
    out: Out,
    contact: Annotated[str, Flag("Your email address or URL, which Wikimedia requires.")],
    options: TableOptions,
    site: Annotated[
        str, Flag("A MediaWiki's api.php.", "URL")
    ] = "https://zh.wikipedia.org/w/api.php",
    variant: Annotated[str, Flag("The Chinese script to convert to.")] = "zh-cn",
    max_linked: Annotated[
        int | None, Flag("The most linked entries to fetch. By default all.", at_least=0)
    ] = None,
    pause: Annotated[float, Flag("Seconds between requests.", at_least=0)] = 1.0,
) -> None:
    """Fetch each seed's entry, and those that it links to. The same command resumes."""
    from ms_finkw.inputs.collect_text import MediaWiki, collect_text
    from ms_finkw.inputs.word_lists import read_seeds

    wiki = MediaWiki(site, contact, pause)
    count = collect_text(list(read_seeds(seeds, options)), out, wiki, variant, max_linked)
    print(f"{out} has {count} entries, for --corpus")


@command(collect, "prices", reads_text=False)
def collect_prices(
    out: Out,
    code: Annotated[str, Flag("The code of a Shanghai or Shenzhen index.", once=True)] = "sh000300",
) -> None:
    """Fetch an index's daily prices through akshare."""
    from ms_finkw.inputs.collect_prices import collect_prices

    print(collect_prices(code, out))
