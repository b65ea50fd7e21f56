"""``--method graph``: the words in the seeds' clusters of the word graph. It needs no model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords.candidates import allowed, is_unwanted
from ms_finkw.keywords.clusters import best_resolution, clusters_of
from ms_finkw.keywords.edges import association
from ms_finkw.keywords.names import EVIDENCE
from ms_finkw.keywords.request import Request
from ms_finkw.keywords.seeds import absent_seeds, nodes_of
from ms_finkw.keywords.word_graph import WordGraph, grown

STORED = "the stored graph, whose text was cut into words for the seeds of that time"


def rank_by_graph(request: Request, paragraphs: Sequence[Paragraph]) -> pd.DataFrame:
    """score = similarity x importance, where

    similarity  is the cosine of the word's neighbours with those of a seed in its cluster
    importance  is the log of its weight within its cluster, over the largest such log
    """
    texts, whole = [paragraph.text for paragraph in paragraphs], request.whole
    searched = STORED if request.graph and Path(request.graph).exists() else "the corpus"
    graph = (
        grown(Path(request.graph), texts, whole) if request.graph else WordGraph.of(texts, whole)
    )
    keys, fewest = list(graph.words.index), request.fewest_paragraphs(len(graph.read))
    seeds = nodes_of(request.seeds, keys, graph.words["count"].to_numpy())
    notes = absent_seeds(request.seeds, seeds >= 0, searched)
    wanted = allowed(keys, graph.words["paragraphs"].to_numpy(), fewest, request)
    nodes = np.union1d(np.flatnonzero(wanted), seeds[seeds >= 0])
    words, edges = graph.words.iloc[nodes], graph.edges[nodes][:, nodes]

    resolution = request.resolution or best_resolution(edges)
    labels, pairs, vectors = clusters_of(edges, resolution), edges.tocoo(), association(edges)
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
    table = table[defaults.COLUMNS]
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
