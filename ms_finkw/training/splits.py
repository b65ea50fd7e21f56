"""Holding texts out by a hash of their letters, so that copies of a text always stay together."""

import bisect
import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from ms_finkw.common.progress import Item
from ms_finkw.text.folding import fold


def split_by_hash(
    items: Iterable[Item], text_of: Callable[[Item], str], shares: Sequence[float]
) -> list[list[Item]]:
    """Divide the items into a part for each of ``shares``, and a last part for the rest."""
    parts: list[list[Item]] = [[] for _ in range(len(shares) + 1)]
    for item in items:
        parts[part_of(text_of(item), shares)].append(item)
    return parts


def part_of(text: str, shares: Sequence[float]) -> int:
    """Return the index of the text's part. Beyond ``shares`` comes a last part, for the rest."""
    return bisect.bisect(list(itertools.accumulate(shares)), hash_fraction(text))


def hash_fraction(text: str) -> float:
    """Return a number from 0 to 1 that depends only on the text's letters and digits."""
    letters = letters_and_digits(text).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(letters, digest_size=16).digest()[:4], "big") / 2**32


def letters_and_digits(text: str) -> str:
    """Return the folded text without its punctuation and spaces."""
    return re.sub(r"\W", "", fold(text))
