"""A text of any length as the passages that the tagger reads, one at a time."""

import string
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ms_finkw.text.segmenter import parts_of_speech
from ms_finkw.text.sentences import sentences_of
from ms_finkw.text.wordpiece import WordPiece

FLAGS = ["[PAD]", *string.ascii_lowercase, "[CLS]", "[SEP]"]


class Passage(NamedTuple):
    """The arrays have [CLS] and [SEP], and ``offsets`` do not."""

    offsets: list[tuple[int, int]]  # of each token, in the whole text
    ids: np.ndarray
    flags: np.ndarray  # the first letter of each token's part of speech
    openings: np.ndarray  # 1 where a word begins


def passages_of(text: str, tokenizer: WordPiece, length: int) -> Iterator[Passage]:
    """Its sentences. One of more than ``length`` tokens is cut between clauses, if it has any."""
    for begin, end in sentences_of(text):
        sentence = text[begin:end]
        ids, offsets = tokenizer(sentence)
        words = list(parts_of_speech(sentence))
        flags = [FLAGS.index(tag[0]) for word, tag in words for _ in word]
        openings = [n == 0 for word, _ in words for n in range(len(word))]
        starts = [start for start, _ in offsets]
        for part in _parts("".join(sentence[start] for start in starts), length - 2):
            yield Passage(
                [(begin + start, begin + stop) for start, stop in offsets[part]],
                np.array(tokenizer.framed(ids[part]), np.int32),
                np.array([len(FLAGS) - 2, *(flags[n] for n in starts[part]), len(FLAGS) - 1], "i1"),
                np.array([1, *(openings[n] for n in starts[part]), 1], np.int8),
            )


def _parts(initials: str, most: int) -> Iterator[slice]:
    """``initials`` has each token's first character."""
    start = 0
    while len(initials) - start > most:
        ends = (initials.rfind(mark, start + most // 3, start + most) + 1 for mark in "；;，,、")
        end = next(filter(None, ends), start + most)
        yield slice(start, end)
        start = end
    if initials:
        yield slice(start, None)
