"""The word graph: which words are used near each other, and how often."""

import numpy as np
from scipy import sparse

WINDOW = 5


def edges_of(nodes: np.ndarray, paragraphs: np.ndarray, size: int) -> sparse.csr_array:
    """[size, size], symmetric: how often two words share a window of ``WINDOW`` in a paragraph.

    ``nodes`` has the node at each place of the text, or -1 for a word that is passed over.
    """
    nodes, paragraphs = nodes[nodes >= 0].astype(np.int32), paragraphs[nodes >= 0]
    half = sparse.csr_array((size, size), dtype=np.int32)
    for distance in range(1, WINDOW):
        left, right = nodes[:-distance], nodes[distance:]
        near = (paragraphs[:-distance] == paragraphs[distance:]) & (left != right)
        ones = np.ones(near.sum(), np.int32)
        half += sparse.csr_array((ones, (left[near], right[near])), (size, size))
    return half + half.T


def association(edges: sparse.csr_array) -> sparse.csr_array:
    """Each word as a unit vector of its neighbours, by positive pointwise mutual information.

    The neighbours' frequencies are raised to 0.75, or rare ones would dominate.
    """
    degrees = edges.sum(axis=1).astype(float)
    shares = degrees**0.75 / max((degrees**0.75).sum(), 1)
    pairs = edges.tocoo()
    values = np.maximum(np.log(pairs.data / (degrees[pairs.row] * shares[pairs.col])), 0)
    norms = np.sqrt(np.bincount(pairs.row, values**2, len(degrees)))
    values /= np.maximum(norms[pairs.row], 1e-12)
    return sparse.csr_array((values, (pairs.row, pairs.col)), edges.shape)
