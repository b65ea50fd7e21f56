"""Greedy and beam search, as pure functions of whatever predicts the next token."""

from collections.abc import Callable

import numpy as np

# The last tokens [B, K], and the beams [B * K] that they follow -> log-probabilities [B * K, V].
Step = Callable[[np.ndarray, np.ndarray], np.ndarray]


def greedy(step: Step, sources: int, start: int, end: int, most: int) -> list[list[int]]:
    """At most ``most`` tokens for each source, with ``end`` if it came."""
    tokens, rows = np.full((sources, 1), start, np.int32), np.arange(sources, dtype=np.int32)
    outputs: list[list[int]] = [[] for _ in rows]
    for _ in range(most):
        tokens = step(tokens, rows).argmax(axis=1).astype(np.int32).reshape(-1, 1)
        for output, (token,) in zip(outputs, tokens.tolist(), strict=True):
            output += [token] * (output[-1:] != [end])
        if all(output[-1] == end for output in outputs):
            break
    return outputs


def beam_search(
    step: Step, sources: int, start: int, end: int, most: int, beams: int
) -> list[list[int]]:
    """The best by mean log-probability, with the rules of transformers' default settings.

    A source is done once ``beams`` have ended, and no open one is ahead of the worst of them.
    """
    scores = np.tile(np.where(np.arange(beams), -np.inf, 0).astype(np.float32), (sources, 1))
    paths = np.full((sources * beams, 1), start, np.int32)
    parents, rows = np.arange(sources * beams), np.arange(sources).reshape(-1, 1)
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(sources)]
    searching = set(range(sources))
    for length in range(1, most + 1):
        following = step(paths[:, -1].reshape(sources, beams), parents.astype(np.int32))
        totals = (following + scores.reshape(-1, 1)).reshape(sources, -1)
        # Twice as many as needed, since up to half of them may end here.
        best = np.argpartition(-totals, 2 * beams - 1, axis=1)[:, : 2 * beams]
        best = best[rows, np.argsort(-totals[rows, best], axis=1, kind="stable")]
        origins, tokens = np.divmod(best, following.shape[1])
        origins, totals = origins + rows * beams, totals[rows, best]

        open_ones = np.argsort(tokens == end, axis=1, kind="stable")[:, :beams]
        for n in list(searching):
            for k in np.flatnonzero((tokens[n, :beams] == end) | (length == most)):
                path = [*paths[origins[n, k], 1:].tolist(), int(tokens[n, k])]
                ended[n] = sorted([*ended[n], (totals[n, k] / length, path)], reverse=True)[:beams]
            if len(ended[n]) == beams and totals[n, open_ones[n, 0]] / length <= ended[n][-1][0]:
                searching.remove(n)
        if not searching:
            break
        scores, parents = totals[rows, open_ones], origins[rows, open_ones].ravel()
        paths = np.column_stack([paths[parents], tokens[rows, open_ones].ravel().astype(np.int32)])
    return [found[0][1] for found in ended]
