"""jieba's dictionary: how common a word is in general Chinese, and its part of speech."""

import functools
import importlib.util
from pathlib import Path
from typing import NamedTuple


class Dictionary(NamedTuple):
    """By folded word."""

    counts: dict[str, int]
    tags: dict[str, str]
    total: int

    def count(self, word: str) -> int:
        return self.counts.get(word, 0)

    def share(self, word: str) -> float:
        return self.count(word) / self.total

    def tag(self, word: str) -> str:
        """jieba's own tagger gives a known word this tag in every sentence. "" if unknown."""
        return self.tags.get(word, "")


@functools.cache
def dictionary() -> Dictionary:
    package = importlib.util.find_spec("jieba")
    assert package and package.origin
    fields = Path(package.origin).with_name("dict.txt").read_text("utf-8").lower().split()
    words, counts = fields[0::3], list(map(int, fields[1::3]))
    return Dictionary(
        dict(zip(words, counts, strict=True)),
        dict(zip(words, fields[2::3], strict=True)),
        sum(counts),
    )
