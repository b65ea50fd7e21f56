"""The one exception that is the user's to fix."""

import importlib.util
import sys


class InputError(ValueError):
    """A file, flag or model that cannot be used. The message names it and the cause."""


def need(package: str, purpose: str) -> None:
    """For the packages that only some jobs use."""
    if importlib.util.find_spec(package) is None:
        raise InputError(f"{purpose} needs {package}: {sys.executable} -m pip install {package}")
