"""BERT's WordPiece tokenizer, and the interface that encoders need of a tokenizer.

Spans need each token's offsets in the text, which the tokenizers library no longer gives from
version 1.0.
"""

import abc
import functools
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.text.folding import fold, to_half_width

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
        """Return the token ids of the text, without [CLS] and [SEP]."""

    def framed(self, ids: Sequence[int]) -> list[int]:
        """Return the ids between [CLS] and [SEP]."""
        return [self.cls, *ids, self.sep]

    def unknown_share(self, text: str) -> float:
        """Return the share of the tokens that are [UNK], or 1 if there are no tokens."""
        ids = self.ids(text)
        return ids.count(self.unknown) / len(ids) if ids else 1.0


def has_capitals(vocabulary: Iterable[str]) -> bool:
    """Return whether the vocabulary can spell words with capitals. A few added ones do not count.

    If it cannot, text must be lower-cased, whatever the tokenizer's config says. That of
    bert-base-chinese says not to, and obeying it turns GDP and CPI into the same [UNK].
    """
    letters = [token for token in vocabulary if len(token) == 1 and token in string.ascii_letters]
    return 3 * sum(map(str.isupper, letters)) > len(letters)


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters that each token came from


class WordPiece(Tokenizer):
    """BERT's tokenizer. Unless it is ``cased``, it lower-cases and strips accents.

    The ``added`` tokens, as from transformers' ``add_tokens``, follow the vocabulary. Each stays
    whole wherever it is in a text.
    """

    def __init__(
        self, vocabulary: Sequence[str], cased: bool | None = None, added: Sequence[str] = ()
    ) -> None:
        self._ids = {token: index for index, token in enumerate(vocabulary)}
        self.unknown, self.cls, self.sep = (self._ids[token] for token in SPECIAL)
        self.cased = has_capitals(vocabulary) if cased is None else cased
        self.vocabulary = [*vocabulary, *added]
        self.added = {token: index for index, token in enumerate(added, len(vocabulary))}
        self._whole = {self._comparable(token): index for token, index in self.added.items()}
        self._longest_first = sorted(filter(None, self._whole), key=len, reverse=True)

    @property
    def content(self) -> bytes:
        """Return the vocabulary as the bytes of vocab.txt."""
        own = self.vocabulary[: len(self.vocabulary) - len(self.added)]
        return "".join(f"{token}\n" for token in own).encode()

    @property
    def mask(self) -> int:
        """The id of the [MASK] token."""
        return self._ids[MASK]

    @functools.cached_property
    def continues(self) -> np.ndarray:
        """Return, for each id, whether its token continues a word (starts with ##)."""
        return np.array([token.startswith("##") for token in self.vocabulary])

    @functools.cached_property
    def ordinary(self) -> np.ndarray:
        """Return the ids of all tokens except special ones such as [SEP] and [unused1]."""
        return np.flatnonzero([not re.fullmatch(r"\[\w+\]", token) for token in self.vocabulary])

    def __call__(self, text: str) -> Tokens:
        """Tokenize without adding [CLS] and [SEP]. A literal "[SEP]" is treated as plain text."""
        tokens, done = Tokens([], []), 0
        for whole in self._added_pattern.finditer(self._comparable(text)) if self.added else ():
            self._extend(tokens, text[done : whole.start()], done)
            tokens.ids.append(self._whole[whole[0]])
            tokens.offsets.append(whole.span())
            done = whole.end()
        self._extend(tokens, text[done:], done)
        return tokens

    def _extend(self, tokens: Tokens, text: str, offset: int) -> None:
        """Append the word pieces of a part of a text, which begins at ``offset``."""
        for word, places in words_of(text, self.cased):
            for token, start, end in self._pieces(word):
                tokens.ids.append(token)
                tokens.offsets.append((offset + places[start], offset + places[end - 1] + 1))

    def _comparable(self, text: str) -> str:
        """Return the text as added tokens are matched in it, with each character in its place."""
        return to_half_width(text) if self.cased else fold(text)

    @functools.cached_property
    def _added_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._longest_first)) or "(?!)")

    def ids(self, text: str) -> list[int]:
        return self(text).ids

    def _pieces(self, word: str) -> list[tuple[int, int, int]]:
        """Split a word greedily into the longest known pieces (id, start, end), or one [UNK]."""
        pieces = []
        start, end = 0, len(word) if len(word) <= MAX_WORD_LENGTH else 0
        while start < end:
            token = self._ids.get(("##" if start else "") + word[start:end])
            if token is None:
                end -= 1
            else:
                pieces.append((token, start, end))
                start, end = end, len(word)
        return pieces if start == len(word) else [(self.unknown, 0, len(word))]


def words_of(text: str, cased: bool) -> Iterator[tuple[str, list[int]]]:
    """Yield each normalised word, with the position in ``text`` of each of its characters."""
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
    """Normalise one character. Chinese characters and punctuation get a space on each side."""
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
    """Return whether the character is always a word of its own: punctuation or Chinese."""
    punctuation = character in string.punctuation or unicodedata.category(character)[0] == "P"
    return punctuation or CHINESE.match(character) is not None


def vocabulary_mismatch(texts: Sequence[str], tokenizer: WordPiece) -> str | None:
    """Return why the vocabulary does not suit a sample of the texts, or None if it does.

    The reason is worded to follow the model's name in a message.
    """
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
