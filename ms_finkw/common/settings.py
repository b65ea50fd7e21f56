"""Declaring a setting once, so that its flag, its TOML key and its Python keyword follow from it.

    @dataclass(frozen=True)
    class Example(Settings):
        top: Annotated[int, Flag("How many keywords to keep.", at_least=1)] = 100

A subclass may give a setting another default, and inherits its help. Modules that declare settings
import no large library, so that ``finkw --help`` is instant.
"""

import collections.abc
import dataclasses
import difflib
import inspect
import numbers
import operator
import os
import textwrap
import types
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from ms_finkw.common.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Self = TypeVar("Self", bound="Settings")

LOOSER_TYPES: dict[type, Any] = {
    int: numbers.Integral,
    float: numbers.Real,
    Path: (str, os.PathLike),
}
TYPE_NAMES = {int: "a whole number", float: "a number", str: "text", Path: "a path"}
BOUNDS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


@dataclass(frozen=True)
class Flag:
    """A setting's help and limits, and how the command line takes it."""

    help: str
    metavar: str | None = None
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    name: str | None = None  # the flag's name, if it differs from the setting's
    parsed_as: Any = None  # its type on the command line, if Python accepts more types
    positional: bool = False
    once: bool = False  # whether to refuse a repeated flag; otherwise the last one counts


class Setting(NamedTuple):
    """A field of a ``Settings`` class, or a parameter of a command."""

    name: str
    kind: Any
    flag: Flag
    default: Any  # ``inspect.Parameter.empty`` if it is required

    @property
    def key(self) -> str:
        """Return the name on the command line and in TOML, with underscores for hyphens."""
        return self.flag.name or self.name

    @property
    def option(self) -> str:
        """The setting's name on the command line, such as ``--max-length``."""
        return "--" + self.key.replace("_", "-")

    def check(self, value: Any) -> None:
        """Refuse a value of the wrong type, or outside the limits."""
        check_type(self.option, value, self.kind)
        limits = {x: limit for x in BOUNDS if (limit := getattr(self.flag, x)) is not None}
        if value is None or not limits:
            return
        if abs(value) == float("inf") or not all(BOUNDS[x](value, limits[x]) for x in limits):
            wanted = " and ".join(f"{x.replace('_', ' ')} {limits[x]:g}" for x in limits)
            raise InputError(f"{self.option} must be {wanted}, and is {value}")


@dataclass(frozen=True)
class Settings:
    """A dataclass whose fields with a ``Flag`` are checked, and become a command's flags."""

    fixed: ClassVar[Collection[str]] = ()  # inherited settings that this class does not offer

    def __post_init__(self) -> None:
        for setting in self.declared():
            setting.check(value := getattr(self, setting.name))
            if isinstance(value, numbers.Real) and hasattr(value, "item"):  # a NumPy scalar
                object.__setattr__(self, setting.name, value.item())

    @classmethod
    def declared(cls) -> Iterator[Setting]:
        """Yield each setting, with the help of the nearest class that gives it one."""
        for field in dataclasses.fields(cls):
            hints = (inspect.get_annotations(base).get(field.name) for base in cls.__mro__)
            hint = next((x for x in hints if typing.get_origin(x) is Annotated), None)
            default = field.default_factory() if callable(field.default_factory) else field.default
            if hint and field.name not in cls.fixed:
                default = inspect.Parameter.empty if default is dataclasses.MISSING else default
                yield Setting(field.name, hint.__origin__, hint.__metadata__[0], default)

    @classmethod
    def from_keywords(cls: type[Self], keywords: Mapping[str, Any]) -> Self:
        """Build the settings from a caller's keyword arguments, and refuse an unknown name."""
        check_names(keywords, [setting.name for setting in cls.declared()])
        return cls(**keywords)


def takes_settings(*kinds: type[Settings]) -> Callable[[Function], Function]:
    """Show these classes' settings in the signature and docstring of a ``**settings`` function."""

    def document(function: Function) -> Function:
        """Add each setting to the function's signature, and its help to the docstring."""
        signature = inspect.signature(function)
        settings = {x.name: x for kind in kinds for x in kind.declared()}.values()
        *own, _ = signature.parameters.values()
        keyword_only = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(x.name, keyword_only, default=x.default) for x in settings]
        vars(function)["__signature__"] = signature.replace(parameters=own + added)
        helps = (
            textwrap.fill(f"{x.name}: {x.flag.help}", 88, subsequent_indent=" " * 4)
            for x in settings
        )
        lines = textwrap.indent("\n".join(helps), " " * 4).lstrip()
        function.__doc__ = (inspect.getdoc(function) or "").replace("**settings", lines)
        return function

    return document


def settings_from(keywords: Mapping[str, Any], *kinds: type[Settings]) -> list[Any]:
    """Build each class's settings from a caller's keyword arguments, which they may share."""
    names = [[setting.name for setting in kind.declared()] for kind in kinds]
    check_names(keywords, [name for its in names for name in its])
    given = ({k: x for k, x in keywords.items() if k in its} for its in names)
    return [kind(**its) for kind, its in zip(kinds, given, strict=True)]


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name that is not ``known``, and suggest the one that was probably meant."""
    for name in (name for name in names if name not in known):
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
        raise InputError(f"there is no setting {name}; {hint}")


def check_type(name: str, value: Any, kind: Any) -> None:
    """Raise an ``InputError`` unless ``value`` fits the annotation ``kind``."""
    if not any(_fits(value, one) for one in alternatives(kind)):
        wanted = " or ".join(_describe(one) for one in alternatives(kind) if one is not type(None))
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}")


def check_types(function: Callable[..., Any], **arguments: Any) -> None:
    """Refuse each of a function's arguments that does not fit its annotation."""
    for name, value in arguments.items():
        check_type(name, value, function.__annotations__[name])


def as_texts(name: str, texts: str | Iterable[str]) -> list[str]:
    """Return a caller's text, or texts, as a list, and refuse anything else."""
    check_type(name, texts, Iterable[str])
    if hasattr(texts, "columns"):
        raise InputError(f"{name} must be one column of texts, not a whole DataFrame")
    check_type(name, texts := [texts] if isinstance(texts, str) else list(texts), Sequence[str])
    return list(texts)


def alternatives(kind: Any) -> tuple[Any, ...]:
    """Return the members of a union, or else the type itself."""
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return typing.get_args(kind) if is_union else (kind,)


def _fits(value: Any, kind: Any) -> bool:
    """Return whether ``value`` is acceptable for the type annotation ``kind``."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is collections.abc.Sequence and isinstance(value, origin):
        return not isinstance(value, str) and all(_fits(x, arguments[0]) for x in value)
    if isinstance(value, bool) and kind in (int, float):
        return False
    return kind is Any or isinstance(value, LOOSER_TYPES.get(kind, origin or kind))


def _describe(kind: Any) -> str:
    """Describe a type annotation in words, for an error message."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if origin in (collections.abc.Sequence, collections.abc.Iterable):
        return f"a list, with {_describe(arguments[0])} as each item"
    return TYPE_NAMES.get(kind) or f"a {(origin or kind).__name__}"


Out = Annotated[Path, Flag("The folder for the results.", "DIR")]
Precisions = Literal["auto", "fp32", "fp16", "bf16", "int8"]
Precision = Annotated[
    Precisions, Flag("The format of the matrix products. auto takes the device's quickest.")
]
ExactPrecision = Annotated[
    Precisions, Flag("The format of the matrix products. auto takes fp32, where the device has it.")
]
TrainingPrecision = Annotated[
    Literal["auto", "fp32", "fp16", "bf16"],
    Flag("The format of the matrix products. auto takes the quickest, or that of a resumed run."),
]
Device = Annotated[
    Literal["auto", "ascend", "gpu", "cpu"],
    Flag("Where to compute. auto takes Ascend, else a GPU, else the CPU."),
]
ModelName = Annotated[
    str | Path, Flag("A BERT or NEZHA: a name on the hub, or a path.", "NAME|DIR", parsed_as=str)
]
Language = Annotated[Literal["en", "zh"], Flag("The language of the pages.")]
