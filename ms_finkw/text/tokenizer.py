"""What word vectors need of a tokenizer."""

import abc
import re
from collections.abc import Iterable, Sequence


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
