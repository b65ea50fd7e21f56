"""The ``finkw`` command. Each subcommand parses, calls the library and prints."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, cast

import typer

from ms_finkw import __version__
from ms_finkw.cli import causes, cfleb, classify, data, jobs, pretraining, training, weights, words
from ms_finkw.errors import InputError
from ms_finkw.progress import log

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: tuple[Callable[..., None], ...] = (
    *(jobs.demo, jobs.run, jobs.expand, jobs.forecast),
    *(words.extract, words.similarity, words.embed),
    *(training.finetune, training.compare, pretraining.pretrain, pretraining.compare_plans),
    *(data.inspect, weights.convert, training.doctor),
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(causes.causes, name="causes")
app.add_typer(cfleb.cfleb, name="cfleb")
app.add_typer(classify.classify, name="classify")
app.add_typer(data.collect, name="collect")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"finkw {__version__}")
        raise typer.Exit


@app.callback()
def _finkw(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Grow finance seed words into search keywords, and test whether they help a forecast."""


def main() -> None:
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # whatever the locale
    _log_to_stderr()
    try:
        app(prog_name="finkw")
    except InputError as error:
        print(f"finkw: {error}", file=sys.stderr)
        sys.exit(2)


def _log_to_stderr() -> None:
    """Our messages, and not the libraries' remarks on their own future."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.propagate = False
    log.setLevel(logging.INFO)
