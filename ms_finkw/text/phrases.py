"""Finding phrases that jieba cuts apart, such as 北向|资金, and repeated boilerplate text."""

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.text.dictionary import QUANTITY, dictionary, stop_words
from ms_finkw.text.stream import TokenStream

MAX_WORDS = 4
MAX_CHARACTERS = 8
MIN_COUNT = 3
MIN_COHESION = 0.35
MIN_FREEDOM = 0.3

# jieba's tags for function words, such as conjunctions and particles. An unknown word has none.
GRAMMAR = ("c", "e", "p", "r", "u", "y")
GRAMMAR_IF_SHORT = (*GRAMMAR, "d", "f")  # adverbs and places: 中 and 后, but not 北向

DUPLICATE_RUN = 12  # words, punctuation included
HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


def join_phrases(stream: TokenStream, counted: np.ndarray) -> tuple[TokenStream, np.ndarray]:
    """Join the words of each phrase into one word. Only ``counted`` places are used as evidence.

    A run of words is a phrase if it is cohesive and free:

    cohesion = the least, over its splits a|b, of log(P(ab) / (P(a) P(b))) / -log P(ab)
    freedom  = the share of its uses without its commonest neighbour, on the worse side

    Freedom rejects parts of a longer term. Where two phrases overlap, the longer wins, and
    then the more cohesive.
    """
    ids, total = stream.ids, max(counted.sum(), 2)
    sizes = np.array([len(word) for word in stream.words])
    inner = np.array([_may_be_part(word) for word in stream.words])[ids]
    number = np.array([word[0].isdigit() for word in stream.words])[ids]
    unit = np.array([_is_unit(word) for word in stream.words])[ids]
    inner[1:] &= ~(unit[:-1] & number[1:]) & ~(number[:-1] & unit[1:])  # 沪深300, but no 5月30日
    edge = inner & ~number & ~unit
    # All numbers count as one neighbour. Function words, punctuation and the start count as none.
    neighbours = np.append(np.where(number, len(sizes), np.where(inner, ids, -1)), -1)

    # By the length of the run that starts at each place: its code, and that code's count.
    codes = np.where(inner, ids, -1)
    counts = {1: np.bincount(ids[counted], minlength=len(sizes)).astype(np.int32)[ids]}
    places, found = np.flatnonzero(edge & (counts[1] >= MIN_COUNT)), []
    for length in range(2, MAX_WORDS + 1):
        places = places[inner[places + length - 1]]
        places = places[stream.cuts[places + length] - stream.cuts[places] <= MAX_CHARACTERS]
        runs, _ = pd.factorize(codes[places] * np.int64(len(sizes)) + ids[places + length - 1])
        count = np.bincount(runs, counted[places])[runs]
        codes[places], counts[length] = runs, np.zeros_like(ids)
        counts[length][places] = count
        places, runs, count = (x[count >= MIN_COUNT] for x in (places, runs, count))

        parts = [
            counts[n][places] * np.maximum(counts[length - n][places + n], count, dtype=float)
            for n in range(1, length)
        ]
        cohesion = np.log(count * total / np.max(parts, axis=0)) / np.log((total + 1) / count)
        use = counted[places]
        usual = (_commonest(runs, neighbours[places + n], use) for n in (-1, length))
        good = (cohesion >= MIN_COHESION) & (1 - np.maximum(*usual) / count >= MIN_FREEDOM)
        found.append((places[good], np.full(good.sum(), length), cohesion[good]))

    first, lengths, cohesion = map(np.concatenate, zip(*found, strict=True))
    kept = _without_overlaps(first, lengths, np.lexsort((-cohesion, -lengths)), len(ids))
    joined = stream.joined(first[kept], lengths[kept])
    return joined, counted[np.searchsorted(stream.cuts, joined.cuts[:-1])]


def _may_be_part(word: str) -> bool:
    """Return whether a word may be part of a phrase. Digits may, as in 沪深300, but not first."""
    grammar = GRAMMAR if len(word) > 1 else GRAMMAR_IF_SHORT
    if word in stop_words() or not word.isalnum() or dictionary().tag(word).startswith(grammar):
        return False
    return word.isdigit() or not QUANTITY.fullmatch(word)


def _is_unit(word: str) -> bool:
    return len(word) == 1 and dictionary().tag(word) in ("m", "q")


def _commonest(runs: np.ndarray, neighbours: np.ndarray, use: np.ndarray) -> np.ndarray:
    """Return, for each run, the count of its most frequent neighbour. -1 means no neighbour."""
    use = use & (neighbours >= 0)
    pairs, _ = pd.factorize(runs[use].astype(np.int64) << 32 | neighbours[use])
    most = np.zeros(runs.max(initial=0) + 1, np.int64)
    np.maximum.at(most, runs[use], np.bincount(pairs)[pairs])
    return most[runs]


def _without_overlaps(
    first: np.ndarray, lengths: np.ndarray, order: np.ndarray, size: int
) -> list[int]:
    """Go through the runs in ``order``, and return those that overlap no run kept before."""
    taken, kept = bytearray(size), []
    for run, start, length in zip(order.data, first[order].data, lengths[order].data, strict=True):
        if 1 not in taken[start : start + length]:
            taken[start : start + length] = b"\1" * length
            kept.append(run)
    return kept


def neighbour_counts(stream: TokenStream, counted: np.ndarray) -> dict[str, np.ndarray]:
    """Count, for each word, what shows whether it can stand alone.

    ``with_neighbour`` is how many of its ``uses`` have its commonest neighbour, on the worse side.
    That is high for a fragment, and for part of a byline or a menu. Spaces and punctuation are
    passed over, a paragraph's edge is a neighbour, and a stop word is none. ``opens`` and
    ``closes`` are the uses with punctuation or a word of grammar before them, and after them.
    """
    size = len(stream.words)
    kept = stream.is_word | np.array([word == "\n" for word in stream.words])
    ids = stream.ids[counted & kept[stream.ids]]
    telling = np.array([word not in stop_words() for word in stream.words])
    most = np.zeros(size, int)
    for words, others in (ids[:-1], ids[1:]), (ids[1:], ids[:-1]):
        pairs = sparse.coo_array((telling[others].astype(np.int32), (words, others)), (size, size))
        most = np.maximum(most, pairs.tocsr().max(axis=1).toarray().ravel())
    divides = np.array([not (_may_be_part(x) or x[0].isdigit()) for x in stream.words])[stream.ids]
    return {
        "uses": np.bincount(ids, minlength=size),
        "with_neighbour": most,
        "opens": np.bincount(stream.ids[counted & np.roll(divides, 1)], minlength=size),
        "closes": np.bincount(stream.ids[counted & np.roll(divides, -1)], minlength=size),
    }


def non_duplicate_mask(ids: np.ndarray) -> np.ndarray:
    """Return a mask that is False inside each run of ``DUPLICATE_RUN`` words seen before."""
    runs = max(len(ids) - DUPLICATE_RUN + 1, 0)
    hashes = np.zeros(runs, np.uint64)
    for offset in range(DUPLICATE_RUN):
        hashes = hashes * HASH_BASE + ids[offset : offset + runs].astype(np.uint64)
    again = pd.Series(hashes).duplicated().to_numpy()
    first = np.ones(len(ids), bool)
    for offset in range(DUPLICATE_RUN):
        first[offset : offset + runs] &= ~again
    return first
