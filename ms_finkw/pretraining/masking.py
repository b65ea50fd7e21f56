"""A block as an example of masked language modelling and next-sentence prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.pretraining.packing import SENTENCE, WORD, Block, joined
from ms_finkw.runtime.batching import pad
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.records import Records

RATE = 0.15
HIDDEN, REPLACED = 0.8, 0.1  # and the rest are kept as they are


class Example(NamedTuple):
    ids: np.ndarray
    segments: np.ndarray
    places: np.ndarray  # that are to be predicted
    answers: np.ndarray
    is_random: bool  # whether B does not follow A; as in transformers, that is class 1


def example_of(
    blocks: Records[Block] | Sequence[Block],
    index: int,
    tokenizer: WordPiece,
    random: np.random.Generator,
) -> Example:
    first, second, is_random = pair_of(blocks, index, random)
    both = joined(first, second)
    both.begins[[0, len(first.ids)]] = WORD
    ids, places = mask_words(both, tokenizer, random)
    cut = len(first.ids)
    return Example(
        np.insert(ids, [0, cut, len(ids)], [tokenizer.cls, tokenizer.sep, tokenizer.sep]),
        np.arange(len(ids) + 3) >= cut + 2,
        places + 1 + (places >= cut),
        both.ids[places],
        is_random,
    )


def pair_of(
    blocks: Records[Block] | Sequence[Block], index: int, random: np.random.Generator
) -> tuple[Block, Block, bool]:
    """A block in two, of which half the time the second is from another block instead.

    It is cut between two sentences of one document, or failing that between two words. The stand-in
    begins in the same way, which would otherwise give it away.
    """
    block = blocks[index]
    inner = block.begins[1:]
    choices = (np.flatnonzero(x) for x in (inner == SENTENCE, inner == WORD, inner >= 0))
    cut = 1 + int(random.choice(next(filter(len, choices))))
    first, second = block.part(0, cut), block.part(cut)
    if len(blocks) < 4 or random.random() < 0.5:
        return first, second, False
    other = blocks[(index + int(random.integers(2, len(blocks) - 1))) % len(blocks)]  # no neighbour
    if second.begins[0] < SENTENCE:
        other = other.part(np.flatnonzero(other.begins[: cut + 1] == WORD).max(initial=0))
    return first, other.within(len(second.ids)), True


def mask_words(
    block: Block, tokenizer: WordPiece, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The corrupted ids, and the places chosen. All tokens of a word meet the same fate."""
    starts = np.flatnonzero(block.begins)
    sizes = np.diff(starts, append=len(block.ids))
    room, chosen = RATE * len(block.ids), np.zeros(len(starts), bool)
    for word in random.permutation(len(starts)):
        # The word that would overflow is taken as often as it takes to be right on average.
        chosen[word] = room > sizes[word] * random.random() or not chosen.any()
        if (room := room - sizes[word]) <= 0:
            break
    fates = np.repeat(np.where(chosen, random.random(len(starts)), np.inf), sizes)
    ids = np.where(
        fates < HIDDEN + REPLACED, random.choice(tokenizer.ordinary, len(fates)), block.ids
    )
    return np.where(fates < HIDDEN, tokenizer.mask, ids), np.flatnonzero(fates < 1)


def inputs_of(examples: Sequence[Example]) -> list[np.ndarray]:
    """Ids, segments, mask; the places, counted through the padded batch; and the two answers."""
    ids, mask = pad([example.ids for example in examples])
    places = [example.places + row * ids.shape[1] for row, example in enumerate(examples)]
    return [
        *(ids, pad([example.segments for example in examples])[0], mask),
        np.concatenate(places, dtype=np.int32),
        np.concatenate([example.answers for example in examples]),
        np.array([example.is_random for example in examples], np.int32),
    ]
