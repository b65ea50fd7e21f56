"""The phrases used in results, in English and Chinese. The Chinese is model-written."""

import functools
from importlib import resources
from typing import Any

import yaml

from ms_finkw.common.errors import InputError

LANGUAGES = ("en", "zh")


class Phrase(str):
    """An English string that keeps its key and values, so that it can be translated."""

    key: str
    values: dict[str, Any]

    def __new__(cls, key: str, /, **values: Any) -> "Phrase":
        self = super().__new__(cls, _format_phrase("en", key, values))
        self.key, self.values = key, values
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.key,), self.values

    def text(self, language: str) -> str:
        """Return the phrase in ``language``, with its values filled in."""
        return _format_phrase(language, self.key, self.values)


def _format_phrase(language: str, key: str, values: dict[str, Any]) -> str:
    """Look up the phrase ``key`` in ``language``, and fill in the translated values."""
    if language not in LANGUAGES:
        raise InputError(f"unknown language {language!r}: choose {' or '.join(LANGUAGES)}")
    said = {k: x.text(language) if isinstance(x, Phrase) else x for k, x in values.items()}
    return all_phrases()[key][LANGUAGES.index(language)].format(**said)


@functools.cache
def all_phrases() -> dict[str, list[str]]:
    """Load phrases.yaml, which gives each key a template in every language."""
    text = (resources.files("ms_finkw.report") / "phrases.yaml").read_bytes()
    return dict(yaml.load(text, yaml.BaseLoader))
