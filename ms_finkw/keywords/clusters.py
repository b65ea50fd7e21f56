"""Louvain's first level, at a resolution that the graph itself chooses."""

import numpy as np
from scipy import sparse, special

RESOLUTIONS = (0.5, 1, 2, 4, 8, 16, 32, 64)
HELD_OUT = 0.2


def clusters_of(edges: sparse.csr_array, resolution: float) -> np.ndarray:
    """Each node's cluster. Later levels would merge them into a few that mean little."""
    from sknetwork.clustering import Louvain

    if not edges.nnz:
        return np.arange(edges.shape[0])
    louvain = Louvain(
        resolution, "newman", n_aggregations=1, return_probs=False, return_aggregate=False
    )
    return np.asarray(louvain.fit_predict(sparse.csr_matrix(edges.sorted_indices())))


def best_resolution(edges: sparse.csr_array) -> float:
    """That whose clusters best foretell a random fifth of the co-occurrences, which they never saw.

    Too coarse, and sharing a cluster says little; too fine, and few new pairs do share one.
    """
    pairs = sparse.triu(edges, format="csr").sorted_indices().tocoo()
    unseen = np.random.default_rng(0).binomial(pairs.data, HELD_OUT)
    seen = sparse.csr_array((pairs.data - unseen, (pairs.row, pairs.col)), edges.shape)
    seen, degrees = seen + seen.T, edges.sum(axis=1) / max(edges.sum(), 1)
    best, most = 1.0, 0.0
    for resolution in RESOLUTIONS if unseen.any() else ():
        labels = clusters_of(seen, resolution)
        inside = unseen[labels[pairs.row] == labels[pairs.col]].sum() / unseen.sum()
        chance = (np.bincount(labels, degrees) ** 2).sum() - (degrees**2).sum()
        chance /= 1 - (degrees**2).sum()
        # The log-likelihood that a planted partition gains over degrees alone, for each pair.
        gain = special.rel_entr([inside, 1 - inside], [chance, 1 - chance]).sum()
        if inside > chance and gain > most:
            best, most = float(resolution), gain
        elif most:
            break
    return best
