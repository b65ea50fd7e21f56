"""General knowledge of words: jieba's counts and parts of speech, and the stop words."""

import functools
import importlib.util
import re
from importlib import resources
from pathlib import Path
from typing import NamedTuple

# A number, perhaps with a unit: 2006年, 3.5%, 一百万, 第三季度.
_NUMERAL = "0-9零〇一二两三四五六七八九十百千万亿"
QUANTITY = re.compile(
    rf"第?[{_NUMERAL}][{_NUMERAL}.%多余]*(?:个?(?:月份?|季度|小时)|[年日号天周元股点倍次个名家种条项届成]|美元)?"
)
WORDLIKE = re.compile(r"[^\W\d_]")


class Dictionary(NamedTuple):
    """jieba's word counts and part-of-speech tags, keyed by folded word."""

    counts: dict[str, int]
    tags: dict[str, str]
    total: int

    def count(self, word: str) -> int:
        """Return the word's frequency in the dictionary, or 0 if it is not there."""
        return self.counts.get(word, 0)

    def share(self, word: str) -> float:
        """Return the word's relative frequency in general Chinese."""
        return self.count(word) / self.total

    def tag(self, word: str) -> str:
        """Return the tag that jieba gives this word in every sentence, or "" if it is unknown."""
        return self.tags.get(word, "")


@functools.cache
def dictionary() -> Dictionary:
    """Load jieba's dictionary in lower case, with each word's count and part of speech."""
    package = importlib.util.find_spec("jieba")
    assert package and package.origin
    fields = Path(package.origin).with_name("dict.txt").read_text("utf-8").lower().split()
    words, counts = fields[0::3], list(map(int, fields[1::3]))
    return Dictionary(
        dict(zip(words, counts, strict=True)),
        dict(zip(words, fields[2::3], strict=True)),
        sum(counts),
    )


@functools.cache
def stop_words() -> frozenset[str]:
    lines = (resources.files("ms_finkw") / "assets/stopwords.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def is_term(word: str) -> bool:
    """Return whether a folded word may be a keyword: no stop word, lone character or quantity."""
    return (
        len(word) > 1
        and word not in stop_words()
        and WORDLIKE.search(word) is not None
        and not QUANTITY.fullmatch(word)
    )
