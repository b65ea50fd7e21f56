"""Grouping sequences into batches with little padding."""

from collections.abc import Sequence

import numpy as np

Signature = tuple[tuple[int | None, ...], str]  # a shape, with None for any size, and a dtype

# Ids, segments and mask, of any batch size and length.
TOKEN_INPUTS: list[Signature] = [((None, None), dtype) for dtype in ("int32", "int32", "float32")]

# A CPU gains nothing from larger batches, and needs more memory for them.
TOKENS_PER_BATCH = {"cpu": 2048, "gpu": 16384, "ascend": 16384}


def batches_by_length(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Group indices into batches of at most ``budget`` tokens with padding, the longest first.

    A sequence over the budget goes alone. No sequence is padded by more than an eighth, so single
    words are never padded at all.
    """
    batches: list[list[int]] = []
    width = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        fits = batches and (len(batches[-1]) + 1) * width <= budget
        if fits and 8 * (width - lengths[index]) <= lengths[index]:
            batches[-1].append(index)
        else:
            batches.append([index])
            width = lengths[index]
    return batches


def pad(sequences: Sequence[Sequence[int] | np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Pad the sequences with 0. Return ids [B, L], and a mask that is 1 on real tokens."""
    ids = np.zeros((len(sequences), max(map(len, sequences))), np.int32)
    mask = np.zeros(ids.shape, np.float32)
    for row, sequence in enumerate(sequences):
        ids[row, : len(sequence)] = sequence
        mask[row, : len(sequence)] = 1
    return ids, mask
