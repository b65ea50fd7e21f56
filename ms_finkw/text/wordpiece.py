"""BERT's tokenizer, built from a vocabulary alone.

Spans need each token's place in the text, which the tokenizers library no longer gives from 1.0.
"""

import functools
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.text.folding import narrow
from ms_finkw.text.tokenizer import Tokenizer, has_capitals

SPECIAL = ("[UNK]", "[CLS]", "[SEP]")
MASK = "[MASK]"
MAX_WORD_LENGTH = 100
CHINESE = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf"
    "\U0002f800-\U0002fa1f]"
)


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters that each token came from


class WordPiece(Tokenizer):
    """Lower-cases, and strips accents, exactly when the vocabulary has no capitals."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._ids = {token: index for index, token in enumerate(vocabulary)}
        self.unknown, self.cls, self.sep = (self._ids[token] for token in SPECIAL)
        self.cased = has_capitals(vocabulary)
        self._vocabulary = vocabulary

    @property
    def mask(self) -> int:
        return self._ids[MASK]

    @functools.cached_property
    def continues(self) -> np.ndarray:
        """For each id, whether it goes on with a word."""
        return np.array([token.startswith("##") for token in self._vocabulary])

    @functools.cached_property
    def ordinary(self) -> np.ndarray:
        """The ids of all but such tokens as [SEP] and [unused1]."""
        return np.flatnonzero([not re.fullmatch(r"\[\w+\]", token) for token in self._vocabulary])

    def __call__(self, text: str) -> Tokens:
        """Without [CLS] and [SEP]. A literal "[SEP]" in the text is text."""
        tokens = Tokens([], [])
        for word, places in words_of(text, self.cased):
            for token, start, end in self._pieces(word):
                tokens.ids.append(token)
                tokens.offsets.append((places[start], places[end - 1] + 1))
        return tokens

    def ids(self, text: str) -> list[int]:
        return self(text).ids

    def _pieces(self, word: str) -> list[tuple[int, int, int]]:
        """Greedily the longest known pieces, each as id, start and end; or one [UNK] for all."""
        pieces = []
        start, end = 0, len(word) if len(word) <= MAX_WORD_LENGTH else 0
        while start < end:
            token = self._ids.get("##" * (start > 0) + word[start:end])
            if token is None:
                end -= 1
            else:
                pieces.append((token, start, end))
                start, end = end, len(word)
        return pieces if start == len(word) else [(self.unknown, 0, len(word))]


def words_of(text: str, cased: bool) -> Iterator[tuple[str, list[int]]]:
    """Each normalised word, with the place in ``text`` of each of its characters."""
    word, places = "", list[int]()
    for place, original in enumerate(narrow(text) + " "):
        for character in _normalised(original, cased):
            if character != " ":
                word += character
                places.append(place)
            elif word:
                yield word, places
                word, places = "", []


@functools.cache
def _normalised(character: str, cased: bool) -> str:
    """What the character becomes. Spaces set a Chinese character or a punctuation mark apart."""
    category = unicodedata.category(character)
    if character in "\t\n\r" or category.startswith("Z"):
        return " "
    if category in ("Cc", "Cf", "Co") or character == "\ufffd":
        return ""
    parts = [character]
    if not cased:
        decomposed = unicodedata.normalize("NFD", character)
        parts = [part.lower() for part in decomposed if unicodedata.category(part) != "Mn"]
    return "".join(f" {part} " if _stands_alone(part) else part for part in parts)


def _stands_alone(character: str) -> bool:
    punctuation = character in string.punctuation or unicodedata.category(character)[0] == "P"
    return punctuation or CHINESE.match(character) is not None
