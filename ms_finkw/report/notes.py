"""Translating the notes of a run, which are stored as the English sentences that were logged.

A sentence is matched against the English templates, so the notes of earlier versions translate too.
"""

import functools
import re
import string
from importlib import resources

import yaml

from ms_finkw.report.phrases import all_phrases

STORED_PHRASES = ("note_", "screen_", "demo")  # the keys in phrases.yaml that begin so
AND_MORE = re.compile(r"(.*) and (\d+) more", re.DOTALL)


def in_language(text: str, language: str) -> str:
    """Return a stored sentence in ``language``. One that has no template stays as it is."""
    for english, chinese in _templates() if language == "zh" else ():
        if found := english.fullmatch(text):
            return chinese.format(**{k: _part(x) for k, x in found.groupdict().items()})
    return text


def _part(text: str) -> str:
    """Translate what filled a template's gap, which may be a list from ``short_list``."""
    if found := AND_MORE.fullmatch(text):
        return f"{_part(found[1])}，另有 {found[2]} 个"
    return "、".join(in_language(item, "zh") for item in text.split(", "))


@functools.cache
def _templates() -> list[tuple[re.Pattern[str], str]]:
    """Return each English template as a pattern, with its Chinese. The most exact come first."""
    text = (resources.files("ms_finkw.report") / "notes.yaml").read_bytes()
    pairs = dict(yaml.load(text, yaml.BaseLoader))
    pairs |= {x[0]: x[1] for key, x in all_phrases().items() if key.startswith(STORED_PHRASES)}
    longest_first = sorted(pairs, key=lambda x: -len(re.sub(r"\{.*?\}", "", x)))
    return [(_pattern(english), pairs[english]) for english in longest_first]


def _pattern(template: str) -> re.Pattern[str]:
    pattern = ""
    for literal, name, _, _ in string.Formatter().parse(template):
        is_repeated = f"(?P<{name}>" in pattern
        gap = "" if name is None else f"(?P={name})" if is_repeated else f"(?P<{name}>.*?)"
        pattern += re.escape(literal) + gap
    return re.compile(pattern, re.DOTALL)
