"""The benchmark's measures, in percent."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set

import numpy as np

from ms_finkw.text.folding import fold


def micro_f1(pairs: Iterable[tuple[Set[object], Set[object]]]) -> float:
    """Over all the items of all the true and the predicted sets."""
    hits = items = 0
    for true, called in pairs:
        hits, items = hits + len(true & called), items + len(true) + len(called)
    return 200 * hits / max(items, 1)


def rouge(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """The mean over the rows of each F-measure. A token is a folded character, spaces aside."""
    rows = []
    for pair in pairs:
        a, b = ("".join(fold(text).split()) for text in pair)
        common = [(_runs(a, n) & _runs(b, n)).total() for n in (1, 2)]
        sizes = [_runs(a, n).total() + _runs(b, n).total() for n in (1, 2, 1)]
        rows.append(200 * np.array([*common, _longest_common(a, b)]) / np.maximum(sizes, 1))
    return dict(zip(("rouge_1", "rouge_2", "rouge_l"), np.mean(rows, 0).tolist(), strict=True))


def _runs(text: str, size: int) -> Counter[str]:
    return Counter(text[n : n + size] for n in range(len(text) - size + 1))


def _longest_common(a: Sequence[str], b: Sequence[str]) -> int:
    """Of their subsequences, with a row of the usual table as the bits of a number (Hyyrö)."""
    places, everything = Counter[str](), (1 << len(a)) - 1
    for n, token in enumerate(a):
        places[token] |= 1 << n
    row = everything
    for token in b:
        matches = row & places[token]
        row = ((row + matches) | (row - matches)) & everything
    return len(a) - row.bit_count()
