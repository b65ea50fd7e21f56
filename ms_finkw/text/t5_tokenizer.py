"""Conversion between text and T5's token ids, with SentencePiece or WordPiece."""

import abc
import functools
import re
from collections.abc import Iterable, Sequence

from ms_finkw.text.wordpiece import WordPiece

SENTINELS = 100
# T5's own name for a sentinel, UER's, and BERT's spare tokens.
SENTINEL_NAMES = "<extra_id_{}>", "extra{}", "[unused{}]"


class T5Tokenizer(abc.ABC):
    """The interface of both kinds of T5 tokenizer."""

    end: int
    size: int  # of the vocabulary in its file
    file_name: str
    content: bytes  # of that file
    sentinels: list[int]  # the ids that stand for the masked spans, in order

    @abc.abstractmethod
    def ids(self, text: str) -> list[int]:
        """Return the token ids of the text, without the end token."""

    @abc.abstractmethod
    def text(self, ids: Iterable[int]) -> str:
        """Decode the ids, leaving out sentinels, padding and the end token."""

    def framed(self, ids: Sequence[int], length: int) -> list[int]:
        """Append the end token, truncating so that there are at most ``length`` ids."""
        return [*ids[: length - 1], self.end]


class BySentencePiece(T5Tokenizer):
    """A SentencePiece tokenizer. Sentinels that it lacks follow its pieces, in reverse order."""

    file_name = "spiece.model"

    def __init__(self, content: bytes, end: int | None, rows: int) -> None:
        import sentencepiece

        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=content)
        self.content, self.size = content, len(self._pieces)
        self.end = self._pieces.eos_id() if end is None else end
        pieces = self._pieces.id_to_piece(list(range(self.size)))
        following = range(self.size, min(self.size + SENTINELS, rows))
        self.sentinels = (
            _sentinels_in([x.lstrip("▁") for x in pieces], self.end) or [*following][::-1]
        )

    def ids(self, text: str) -> list[int]:
        return list(self._pieces.encode(text.encode(errors="ignore")))

    def text(self, ids: Iterable[int]) -> str:
        return str(
            self._pieces.decode([n for n in ids if n < self.size and n not in self.sentinels])
        )


class ByWordPiece(T5Tokenizer):
    """A WordPiece tokenizer. Decoding restores spaces only between Latin words and numbers."""

    file_name = "vocab.txt"

    def __init__(self, vocabulary: Sequence[str], end: int) -> None:
        self.vocabulary, self.end, self.size = vocabulary, end, len(vocabulary)
        self.content = "".join(f"{token}\n" for token in vocabulary).encode()
        self._pieces, self.sentinels = WordPiece(vocabulary), _sentinels_in(vocabulary, end)

    @classmethod
    def for_new_model(cls, vocabulary: Sequence[str]) -> "ByWordPiece":
        """Build a tokenizer with T5's sentinels added, and with [SEP] as the end token."""
        sentinels = map(SENTINEL_NAMES[0].format, range(SENTINELS))
        added = [token for token in sentinels if token not in vocabulary]
        return cls([*vocabulary, *added], vocabulary.index("[SEP]"))

    def ids(self, text: str) -> list[int]:
        return self._pieces.ids(text)

    def text(self, ids: Iterable[int]) -> str:
        spaced = " ".join(self.vocabulary[n] for n in ids if n in self._printed).replace(" ##", "")
        return re.sub("(?<![A-Za-z0-9]) | (?![A-Za-z0-9])|^##", "", spaced)

    @functools.cached_property
    def _printed(self) -> frozenset[int]:
        """The ids that appear in decoded text: all but special, end and sentinel tokens."""
        return frozenset(self._pieces.ordinary.tolist()).difference([self.end, *self.sentinels])


def _sentinels_in(tokens: Sequence[str], end: int) -> list[int]:
    """Return the ids of the sentinels among ``tokens``, or an empty list if there are none."""
    places = {token: n for n, token in enumerate(tokens) if n != end}
    for name in SENTINEL_NAMES:
        found = [places[x] for x in map(name.format, range(SENTINELS)) if x in places]
        if len(found) > 2:  # extra1 alone may just be a word
            return found
    return []
