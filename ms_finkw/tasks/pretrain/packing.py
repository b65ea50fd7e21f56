"""Paragraphs as blocks of tokens that fill a sequence, kept on disk."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ms_finkw.common.progress import Item
from ms_finkw.inputs.corpus import DOCUMENT_END
from ms_finkw.text.segmenter import segment
from ms_finkw.text.sentences import sentence_spans
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import DiskList
from ms_finkw.training.splits import part_of

# The largest unit that begins at a token. A document's start is also a sentence's and a word's.
NOTHING, WORD, SENTENCE, DOCUMENT = range(4)
HELD_OUT_SHARE = 0.02
HELD_OUT_TOKENS = 32768  # the most that are scored


class Block(NamedTuple):
    """Token ids, and for each the unit that begins there, from ``NOTHING`` to ``DOCUMENT``."""

    ids: np.ndarray
    begins: np.ndarray

    def part(self, start: int, stop: int | None = None) -> "Block":
        """Return the tokens from ``start`` to ``stop`` as a block."""
        return Block(self.ids[start:stop], self.begins[start:stop])

    def within(self, size: int) -> "Block":
        """Return the first whole words that fit in ``size`` tokens. A longer first word is cut."""
        if len(self.ids) <= size:
            return self
        ends = np.flatnonzero(self.begins[1 : size + 1]) + 1
        return self.part(0, ends[-1] if len(ends) else size)


def join_blocks(*blocks: Block) -> Block:
    return Block(*map(np.concatenate, zip(*blocks, strict=True)))


def tokenize_paragraph(paragraph: str, tokenizer: WordPiece) -> Block:
    """Tokenize, and mark sentence starts and the word starts that jieba and WordPiece share."""
    ids, offsets = tokenizer(paragraph)
    marks = np.zeros(len(paragraph), np.int8)
    marks[[word.start for word in segment(paragraph)]] = WORD
    marks[[start for start, _ in sentence_spans(paragraph)]] *= SENTENCE
    begins = marks[[start for start, _ in offsets]] * ~tokenizer.continues[ids]
    begins[:1] = SENTENCE
    return Block(np.array(ids, np.int32), begins)


@dataclass
class Packer:
    """Fills blocks of ``size`` tokens, across the ends of paragraphs and documents.

    A sentence that is cut at a block's end starts the next block again, unless it took over half
    the block. So every block begins like a sentence and ends at a random point, whatever follows.
    """

    size: int
    blocks: DiskList[Block] = field(default_factory=DiskList)
    _rest: Block | None = None
    _follows_on: bool = False

    def add(self, paragraph: Block) -> None:
        """Append a paragraph's tokens, and store each block that becomes full."""
        if not self._follows_on:
            paragraph.begins[:1] = DOCUMENT
        rest, self._follows_on = join_blocks(self._rest or paragraph.part(0, 0), paragraph), True
        while len(rest.ids) > self.size:
            self._keep(block := rest.within(self.size))
            end, half = len(block.ids), self.size // 2
            sentences = np.flatnonzero(rest.begins[half : end + 1] >= SENTENCE) + half
            rest = rest.part(sentences[-1] if len(sentences) else end)
        self._rest = rest

    def end_document(self) -> None:
        """Make the next paragraph begin a new document."""
        self._follows_on = False

    def finish(self) -> DiskList[Block]:
        """Store the last, partly filled block, and return all the blocks."""
        if self._rest:
            self._keep(self._rest)
        return self.blocks

    def _keep(self, block: Block) -> None:
        """Store the block, unless it has fewer than two tokens."""
        if len(block.ids) > 1:  # a single token cannot be split into a sentence pair
            self.blocks.append(block)


class PackedCorpus(NamedTuple):
    train: DiskList[Any]
    held_out: list[Any]
    digest: str


def is_held_out(paragraph: str) -> bool:
    """Decide by a hash of the text alone, so no corpus trains on a copy of held-out text."""
    return part_of(paragraph, [HELD_OUT_SHARE]) == 0


def pack(paragraphs: Iterable[str], encode: Callable[[str], Block], size: int) -> PackedCorpus:
    """Encode paragraphs, and pack them into training and held-out blocks of ``size`` tokens."""
    train, held_out, digest = Packer(size), Packer(size), hashlib.sha256()
    for paragraph in paragraphs:
        digest.update(paragraph.encode() + b"\n")
        if paragraph == DOCUMENT_END:
            train.end_document()
            held_out.end_document()
        elif len((block := encode(paragraph)).ids):
            chosen, other = (held_out, train) if is_held_out(paragraph) else (train, held_out)
            chosen.add(block)
            other.end_document()
    scored = evenly_spaced(held_out.finish(), HELD_OUT_TOKENS // size)
    return PackedCorpus(train.finish(), scored, digest.hexdigest())


def evenly_spaced(records: DiskList[Item], most: int) -> list[Item]:
    """Return at most ``most`` records, at even intervals from first to last."""
    count = min(len(records), most)
    return [records[n * len(records) // count] for n in range(count)]
