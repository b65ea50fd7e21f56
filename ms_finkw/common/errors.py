"""The exception for mistakes that the user can fix, and helpers that raise it."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement


class InputError(ValueError):
    """A file, flag or model that cannot be used. The message names it and the cause."""


@contextlib.contextmanager
def error_context(where: object) -> Iterator[None]:
    """Put a file's name, or a place in it, before the message of an ``InputError``."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{where}: "):
            raise
        raise InputError(f"{where}: {error}") from error


def require_extra(extra: str, purpose: str) -> None:
    """Raise an ``InputError`` with the pip command if an optional extra is not installed."""
    if command := missing_extra(extra):
        raise InputError(f"{purpose} needs the extra ms-finkw[{extra}]: {command}")


def missing_extra(extra: str) -> str | None:
    """Return the pip command that installs an optional extra, or None if it is installed."""
    declared = map(Requirement, metadata.requires("ms-finkw") or ())
    wanted = [each for each in declared if each.marker and each.marker.evaluate({"extra": extra})]
    if all(map(_is_installed, wanted)):
        return None
    packages = (f"{each.name}{each.specifier}" for each in wanted)
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])


def _is_installed(requirement: Requirement) -> bool:
    """Return whether the package, or its CPU or GPU build, is installed in a fitting version."""
    for build in ("", "-cpu", "-gpu"):  # of TensorFlow and onnxruntime; any will do
        for found in metadata.distributions(name=requirement.name.removesuffix("-cpu") + build):
            return requirement.specifier.contains(found.version, prereleases=True)
    return False
