"""The ``finkw`` command. Each subcommand parses its flags, calls the library and prints."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from typing import Annotated, cast

import typer

from ms_finkw import __version__
from ms_finkw.cli import training_commands
from ms_finkw.cli.commands import app
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log

app.add_typer(training_commands.app)  # a group without a name adds its commands at the top


def main() -> None:
    """Run the command in ``sys.argv``. A user's mistake exits with 2 and one message."""
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # whatever the locale
    _log_to_stderr()
    atexit.register(gc.freeze)  # or Python's last collection walks all of MindSpore, for 0.4 s
    try:
        app(prog_name="finkw")
    except InputError as error:
        print(f"finkw: {error}", file=sys.stderr)
        sys.exit(2)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"finkw {__version__}")
        raise typer.Exit


@app.callback()
def _global_flags(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _log_to_stderr() -> None:
    """Show our own messages, and hide the libraries' deprecation warnings and progress bars."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.propagate = False
    log.setLevel(logging.INFO)
