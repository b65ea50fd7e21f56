"""BERT's tokenizer, built from a vocabulary alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from ms_finkw.text.folding import narrow

SPECIAL = ("[UNK]", "[CLS]", "[SEP]")


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters that each token came from


class WordPiece:
    """Lower-cases exactly when the vocabulary has no capitals.

    The hub's tokenizer config for bert-base-chinese says not to, although its vocabulary has none;
    obeying it turns GDP and CPI into the same [UNK].
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        ids = {token: index for index, token in enumerate(vocabulary)}
        self.unknown, self.cls, self.sep = (ids[token] for token in SPECIAL)
        cased = any(re.fullmatch("[A-Z][A-Za-z]*", token) for token in vocabulary)
        self._tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
        self._tokenizer.normalizer = normalizers.BertNormalizer(lowercase=not cased)
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def __call__(self, text: str) -> Tokens:
        """Without [CLS] and [SEP]. A literal "[SEP]" in the text is text."""
        encoding = self._tokenizer.encode(narrow(text))
        return Tokens(encoding.ids, encoding.offsets)

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self.cls, *ids, self.sep]

    def unknown_share(self, text: str) -> float:
        """The share of the tokens that are [UNK]; 1 where there are no tokens."""
        ids = self(text).ids
        return ids.count(self.unknown) / len(ids) if ids else 1.0
