"""``--method graph``: the words in the seeds' clusters of the word graph. It needs no model."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, special

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.candidates import EVIDENCE, candidate_mask, is_unwanted
from ms_finkw.keywords.seeds import absent_seeds, seed_nodes
from ms_finkw.keywords.settings import COLUMNS, ExpandRequest
from ms_finkw.keywords.word_graph import WordGraph, ppmi_vectors, update_stored_graph

STORED = "the stored graph, whose text was cut into words for the seeds of that time"

RESOLUTIONS = (0.5, 1, 2, 4, 8, 16, 32, 64)
HELD_OUT = 0.2


def rank_by_graph(request: ExpandRequest, corpus: Corpus | None) -> pd.DataFrame:
    """Score the words in the seeds' clusters by similarity x importance.

    similarity  is the cosine of the word's neighbours with those of a seed in its cluster
    importance  is the log of its weight within its cluster, over the largest such log
    """
    texts, whole = [x.text for x in corpus.paragraphs()] if corpus else [], request.whole
    is_stored = request.graph and Path(request.graph).exists()
    searched = corpus.extent if corpus and not is_stored else STORED
    graph = (
        update_stored_graph(Path(request.graph), texts, whole)
        if request.graph
        else WordGraph.of(texts, whole)
    )
    keys, fewest = list(graph.words.index), request.fewest_paragraphs(len(graph.read))
    seeds = seed_nodes(request.seeds, keys, graph.words["count"].to_numpy())
    notes = absent_seeds(request.seeds, seeds >= 0, searched)
    wanted = candidate_mask(keys, graph.words["paragraphs"].to_numpy(), fewest, request)
    nodes = np.union1d(np.flatnonzero(wanted), seeds[seeds >= 0])
    words, edges = graph.words.iloc[nodes], graph.edges[nodes][:, nodes]

    resolution = request.resolution or best_resolution(edges)
    labels, pairs, vectors = louvain_clusters(edges, resolution), edges.tocoo(), ppmi_vectors(edges)
    inside = np.bincount(
        pairs.row, pairs.data * (labels[pairs.row] == labels[pairs.col]), len(nodes)
    )
    similarity, seed_of = np.full(len(nodes), -np.inf), np.zeros(len(nodes), int)
    for number, node in enumerate(np.searchsorted(nodes, seeds)):
        if seeds[number] >= 0:
            members = np.flatnonzero(labels == labels[node])
            values = (vectors[members] @ vectors[[node]].T).toarray()[:, 0]
            closer = values > similarity[members]
            similarity[members[closer]], seed_of[members[closer]] = values[closer], number

    table = words.assign(
        keyword=words["spelling"],
        seed=np.array(request.seeds)[seed_of],
        similarity=similarity,
        importance=np.log1p(inside) / np.log1p(max(inside.max(), 1)),
    )[wanted[nodes] & (similarity > (-1 if request.threshold is None else request.threshold))]
    rows = table[["spelling", "count", *EVIDENCE]].itertuples(index=False)
    unwanted = [is_unwanted(spelling, facts, request) for spelling, *facts in rows]
    table = table.assign(score=table["similarity"] * table["importance"])[~np.array(unwanted, bool)]
    if table.empty:
        raise InputError(
            "no word in the seeds' clusters is left; lower --resolution, --min-paragraphs or "
            "--threshold, or add text"
        )
    table = table[COLUMNS]
    table.attrs = {
        "resolution": resolution,
        "min_paragraphs": fewest,
        "paragraphs": len(graph.read),
        "candidates": int(wanted.sum()),
        "edges": edges.nnz // 2,
        "clusters": int(labels.max()) + 1,
        "notes": notes,
    }
    return table


def louvain_clusters(edges: sparse.csr_array, resolution: float) -> np.ndarray:
    """Return each node's cluster after one level of the Louvain method.

    Later levels would merge the clusters into a few that mean little.
    """
    from sknetwork.clustering import Louvain

    if not edges.nnz:
        return np.arange(edges.shape[0])
    louvain = Louvain(
        resolution, "newman", n_aggregations=1, return_probs=False, return_aggregate=False
    )
    return np.asarray(louvain.fit_predict(sparse.csr_matrix(edges.sorted_indices())))


def best_resolution(edges: sparse.csr_array) -> float:
    """Return the resolution whose clusters best predict a held-out fifth of the co-occurrences.

    If clusters are too large, sharing one says little. If they are too small, few new pairs share
    one.
    """
    pairs = sparse.triu(edges, format="csr").sorted_indices().tocoo()
    unseen = np.random.default_rng(0).binomial(pairs.data, HELD_OUT)
    seen = sparse.csr_array((pairs.data - unseen, (pairs.row, pairs.col)), edges.shape)
    seen, degrees = seen + seen.T, edges.sum(axis=1) / max(edges.sum(), 1)
    best, most = 1.0, 0.0
    for resolution in RESOLUTIONS if unseen.any() else ():
        labels = louvain_clusters(seen, resolution)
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
