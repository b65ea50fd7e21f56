"""What word vectors need of a tokenizer.

Spans need each token's place in the text, which the tokenizers library no longer gives from 1.0.
"""

import abc
import functools
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.text.folding import to_half_width

SPECIAL = ("[UNK]", "[CLS]", "[SEP]")
MASK = "[MASK]"
MAX_WORD_LENGTH = 100
CHINESE = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf"
    "\U0002f800-\U0002fa1f]"
)

MAX_UNKNOWN = 0.3  # as a share of the tokens
SAMPLE, FEWEST_TOKENS = 200, 100
KANA = re.compile("[ぁ-ヺ]")


class Tokenizer(abc.ABC):
    unknown: int
    cls: int
    sep: int

    @abc.abstractmethod
    def ids(self, text: str) -> list[int]:
        """Without [CLS] and [SEP]."""

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self.cls, *ids, self.sep]

    def unknown_share(self, text: str) -> float:
        """The share of the tokens that are [UNK]; 1 where there are no tokens."""
        ids = self.ids(text)
        return ids.count(self.unknown) / len(ids) if ids else 1.0


def has_capitals(vocabulary: Iterable[str]) -> bool:
    """Text is lower-cased exactly where this is false, whatever the tokenizer's config says.

    That of bert-base-chinese says not to, although its vocabulary has no capitals; obeying it turns
    GDP and CPI into the same [UNK].
    """
    return any(re.fullmatch("[A-Z][A-Za-z]*", token) for token in vocabulary)


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters that each token came from


class WordPiece(Tokenizer):
    """Lower-cases, and strips accents, exactly when the vocabulary has no capitals."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._ids = {token: index for index, token in enumerate(vocabulary)}
        self.unknown, self.cls, self.sep = (self._ids[token] for token in SPECIAL)
        self.cased = has_capitals(vocabulary)
        self.vocabulary = vocabulary

    @property
    def content(self) -> bytes:
        """The vocabulary as vocab.txt holds it."""
        return "".join(f"{token}\n" for token in self.vocabulary).encode()

    @property
    def mask(self) -> int:
        return self._ids[MASK]

    @functools.cached_property
    def continues(self) -> np.ndarray:
        """For each id, whether it goes on with a word."""
        return np.array([token.startswith("##") for token in self.vocabulary])

    @functools.cached_property
    def ordinary(self) -> np.ndarray:
        """The ids of all but such tokens as [SEP] and [unused1]."""
        return np.flatnonzero([not re.fullmatch(r"\[\w+\]", token) for token in self.vocabulary])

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
    for place, original in enumerate(to_half_width(text) + " "):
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


def vocabulary_mismatch(texts: Sequence[str], tokenizer: WordPiece) -> str | None:
    """What is wrong, if anything, to follow the model's name. It is judged on a sample."""
    sample = " ".join(text[:500] for text in texts[:: len(texts) // SAMPLE + 1])
    if len(tokenizer.ids(sample)) < FEWEST_TOKENS:
        return None
    if (share := tokenizer.unknown_share(sample)) > MAX_UNKNOWN:
        return (
            f"does not know {share:.0%} of the text's tokens. Choose a --model for its language, "
            "and save a Japanese file as UTF-8"
        )
    if not tokenizer.cased and len(KANA.findall(sample)) > len(sample) / 10:
        return "strips the voicing marks of Japanese; try google-bert/bert-base-multilingual-cased"
    return None
