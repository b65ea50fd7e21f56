"""Turning a function into a command whose flags come from its parameters' declarations.

A parameter is one setting, as ``Annotated[type, Flag(...)]``, or a ``Settings`` class, which brings
a flag for each of its fields. Settings with the same name share a flag.
"""

import collections.abc
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.settings import Flag, Setting, Settings, alternatives, check_names
from ms_finkw.inputs.encoding import assuming_encoding

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_HELP = "A TOML file of flags, such as top = 50. Those on the command line win."
ENCODING = Setting(
    "encoding",
    str | None,
    Flag("The encoding of the files that are not UTF-8, where it is told wrongly.", "NAME"),
    None,
)


def command_group(help: str) -> typer.Typer:
    """Return an empty group of commands, with plain help and plain tracebacks."""
    plain: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}
    return typer.Typer(
        help=help, short_help=help, add_completion=False, no_args_is_help=True, **plain
    )


def command(
    group: typer.Typer, name: str | None = None, reads_text: bool = True
) -> Callable[[Callable[..., None]], None]:
    """Add the function to ``group``, with a flag for each of its settings and ``--config``.

    A command that ``reads_text`` from files also gets ``--encoding``.
    """

    def register(function: Callable[..., None]) -> None:
        """Add ``function`` to the group as a command, with a flag for each of its settings."""
        parameters = inspect.signature(function).parameters.values()
        declared = {parameter: list(_settings_of(parameter)) for parameter in parameters}
        settings = {x.key: x for its_settings in declared.values() for x in its_settings}
        settings |= {ENCODING.key: ENCODING} if reads_text else {}

        def run(**flags: Any) -> None:
            """Convert the parsed flags to the function's arguments, and call it."""
            arguments: dict[str, Any] = {}
            for parameter, its_settings in declared.items():
                values = {x.name: _parsed(x, flags[x.key]) for x in its_settings}
                is_class = typing.get_origin(parameter.annotation) is not Annotated
                arguments |= (
                    {parameter.name: parameter.annotation(**values)} if is_class else values
                )
            with assuming_encoding(flags.get(ENCODING.key)):
                function(**arguments)

        def apply_config(context: typer.Context, path: Path | None) -> Path | None:
            """Make the values in a TOML file the flags' defaults, and return --config's value."""
            # `convert` has a --config of its own, for a model's JSON or YAML.
            if path and ("config" not in settings or path.suffix.lower() == ".toml"):
                context.default_map = (values := read_config(path, settings))
                return values.get("config")
            return path

        own_help = f"{settings['config'].flag.help} Or: " if "config" in settings else ""
        config = typer.Option(
            metavar="FILE", help=own_help + CONFIG_HELP, callback=apply_config, is_eager=True
        )
        flags = {key: _parameter(setting) for key, setting in settings.items()}
        flags["config"] = _keyword("config", Annotated[Path | None, config], None)
        vars(run)["__signature__"] = inspect.Signature(list(flags.values()))
        run.__annotations__ = {key: parameter.annotation for key, parameter in flags.items()}
        summary = (function.__doc__ or "").partition("\n")[0]  # or the list of commands cuts it off
        own_name = name or function.__name__.replace("_", "-")
        group.command(own_name, help=function.__doc__, short_help=summary)(run)

    return register


def read_config(path: Path, settings: Mapping[str, Setting]) -> dict[str, Any]:
    """Return the flags in a TOML file, as if they had been typed."""
    with error_context(path):
        try:
            content = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(str(error.strerror)) from error
        except ValueError as error:
            raise InputError(f"not TOML in UTF-8 ({error})") from error
        content = {key.replace("-", "_"): value for key, value in content.items()}
        check_names(content, settings)
        return {key: _as_typed(settings[key], value) for key, value in content.items()}


def _as_typed(setting: Setting, value: Any) -> str | list[str]:
    """Turn a TOML value into text. A table becomes NAME=VALUE pairs."""
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    texts = [str(Path(x).expanduser()) if x.startswith("~/") else x for x in texts]
    if _is_repeatable(setting) or setting.flag.once:
        return texts
    if len(texts) != 1 and setting.flag.metavar != "LIST":
        raise InputError(f"{setting.key} takes one value")
    return ",".join(texts)


def _settings_of(parameter: inspect.Parameter) -> Iterator[Setting]:
    """Yield the one setting that a parameter declares, or all those of its Settings class."""
    hint = parameter.annotation
    if typing.get_origin(hint) is Annotated:
        yield Setting(parameter.name, hint.__origin__, hint.__metadata__[0], parameter.default)
    else:
        yield from typing.cast(type[Settings], hint).declared()


def _flag_type(setting: Setting) -> Any:
    """Return the setting's type on the command line. Of a union, that is its first member."""
    return setting.flag.parsed_as or alternatives(setting.kind)[0]


def _is_repeatable(setting: Setting) -> bool:
    """Return whether the setting's flag can be given several times."""
    collections_ = collections.abc.Sequence, collections.abc.Mapping
    return typing.get_origin(_flag_type(setting)) in collections_


def _choices(setting: Setting) -> tuple[str, ...]:
    """Return the values that the setting is limited to, or () if it has no such list."""
    kind = _flag_type(setting)
    kind = typing.get_args(kind)[0] if _is_repeatable(setting) else kind
    return typing.get_args(kind) if typing.get_origin(kind) is Literal else ()


def _parameter(setting: Setting) -> inspect.Parameter:
    """Return the setting as a Typer parameter. Typer converts values but does not check them."""
    flag, kind, repeatable = setting.flag, _flag_type(setting), _is_repeatable(setting)
    kind = str if _choices(setting) else typing.get_args(kind)[0] if repeatable else kind
    metavar = flag.metavar or "|".join(_choices(setting)) or None
    if flag.positional:
        info = typer.Argument(metavar=metavar, help=flag.help)
    else:
        negation = f"/--no-{setting.option[2:]}" if setting.default is True else ""
        text = f"{flag.help} Repeatable." if repeatable else flag.help
        info = typer.Option(setting.option + negation, metavar=metavar, help=text)
    kind = list[kind] if repeatable or flag.once else kind  # type: ignore[valid-type]
    default = None if setting.default in ((), {}) else setting.default
    default = [default] if flag.once and isinstance(default, str) else default
    return _keyword(setting.key, Annotated[kind | None, info], default)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    """Build a keyword-only parameter for a function signature."""
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword_only, default=default, annotation=annotation)


def _parsed(setting: Setting, value: Any) -> Any:
    """Return the setting's value from what Typer has converted, and refuse a wrong one."""
    if value is None or value == []:
        return setting.default
    if choices := {choice.lower(): choice for choice in _choices(setting)}:  # in any letter case
        chosen = [
            choices.get(x.lower(), x) for x in (value if isinstance(value, list) else [value])
        ]
        value = chosen if isinstance(value, list) else chosen[0]
    if setting.flag.once:
        if len(set(value)) > 1:
            raise InputError(f"{setting.option} is given twice, and a run takes only one")
        value = value[0]
    if typing.get_origin(setting.kind) is collections.abc.Mapping:
        value = _as_mapping(setting, value)
    setting.check(value)
    return value


def _as_mapping(setting: Setting, pairs: list[str]) -> dict[str, Any]:
    """Parse a flag's KEY=VALUE arguments into a dict, and refuse a repeated key."""
    mapping: dict[str, Any] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if not key or not value:
            raise InputError(f"{setting.option} takes {setting.flag.metavar}, not {pair!r}")
        if key in mapping:
            raise InputError(f"{setting.option} names {key} twice")
        # A shell does not expand the ~ after an equals sign.
        is_path = typing.get_args(setting.kind)[1] is Path
        mapping[key] = Path(value).expanduser() if is_path else value
    return mapping
