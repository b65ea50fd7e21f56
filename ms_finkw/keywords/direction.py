"""Which way a word points. Vectors cannot tell, since a fall and a rise share their contexts."""

import functools
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.text.dictionary import dictionary

OPPOSITE = -7  # enough to outweigh the likeness of a word to its own antonym
UNMISTAKABLE = "涨跌飙崩亏灾"  # these give a direction even to a seed, whose field is not known


class Pole(NamedTuple):
    """One end of an axis."""

    plain: str  # characters that point this way in any word that is near such a seed
    paired: str  # characters that do only if the other pole's, in the same place, makes a word


AXES = (
    (
        Pole("涨升增扬飙牛弹", "升升增增加加高强牛"),
        Pole("跌降减贬挫崩熊泻灾", "降贬减降减降低弱熊"),
    ),
    (Pole("", "买"), Pole("抛", "卖")),
    (Pole("", "盈赚盈"), Pole("亏", "亏赔损")),
    (Pole("", "胀扩松宽"), Pole("", "缩缩紧紧")),
    (Pole("", "多好"), Pole("", "空空")),
    (Pole("", "入进"), Pole("", "出出")),
)


def seed_directions(seeds: Iterable[str], terms: Container[str] = ()) -> np.ndarray:
    """Return, for each axis, the pole that the seeds lean to: 1, -1, or 0 for neither or both.

    Only a seed's last two characters are paired, so 净流入 has a direction and 高速公路 has none.
    ``terms`` are the corpus's words, which jieba may not know.
    """

    def leans(seed: str, pole: Pole, other: Pole) -> bool:
        is_plain = any(x in seed for x in pole.plain if x in UNMISTAKABLE)
        return is_plain or _has_antonym(seed[-2:], pole, other, terms)

    seeds = list(seeds)
    return np.array(
        [any(leans(x, a, b) for x in seeds) - any(leans(x, b, a) for x in seeds) for a, b in AXES]
    )


def agreement_with(words: Sequence[str], directions: np.ndarray) -> np.ndarray:
    """Score each word 1 if it points as ``directions`` do, ``OPPOSITE`` if not, or 0 if neither."""
    axes = [axis[::pole] for axis, pole in zip(AXES, directions.tolist(), strict=True) if pole]
    telling = {x for axis in axes for pole in axis for x in pole.plain + pole.paired}
    has_antonym = functools.partial(_has_antonym, terms=set(words))

    def agreement(word: str) -> int:
        for points in _has_plain, has_antonym:  # in this order, so that 高位暴跌 is a fall
            if any(points(word, other, own) for own, other in axes):
                return OPPOSITE
            if any(points(word, own, other) for own, other in axes):
                return 1
        return 0

    return np.array([0 if telling.isdisjoint(word) else agreement(word) for word in words], int)


def _has_plain(word: str, pole: Pole, _: Pole) -> bool:
    return any(x in word for x in pole.plain)


def _has_antonym(word: str, pole: Pole, other: Pole, terms: Container[str]) -> bool:
    """Return whether two adjacent characters become a word when one is swapped for its opposite.

    So 牛市 has a direction, because of 熊市, and 牛奶 has none.
    """
    pairs = (word[n : n + 2] for n in range(len(word) - 1))
    swaps = list(zip(pole.paired, other.paired, strict=True))
    swapped = (x.replace(old, new) for x in pairs for old, new in swaps if x.count(old) == 1)
    return any(x in terms or dictionary().count(x) for x in swapped)
