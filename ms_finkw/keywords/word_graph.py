"""The word co-occurrence graph of a corpus, which can be stored and extended."""

import dataclasses
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import reporting_write_errors, write_files
from ms_finkw.common.progress import log
from ms_finkw.keywords.candidates import EVIDENCE, is_noun_or_verb, name_evidence
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentence_around
from ms_finkw.text.stream import segment_all

FORMAT_VERSION = 1
# The columns that are kept for each word, and how each is combined when two graphs are merged.
FACTS = {
    **dict.fromkeys(("count", "paragraphs", *EVIDENCE), "sum"),
    **dict.fromkeys(("spelling", "context"), "first"),
}

WINDOW = 5


@dataclass(frozen=True)
class WordGraph:
    words: pd.DataFrame  # the ``FACTS``, by folded word in sorted order
    edges: sparse.csr_array
    read: frozenset[str]  # a hash of each paragraph, so that none counts twice

    @classmethod
    def of(cls, texts: Sequence[str], whole: Iterable[str] = ()) -> "WordGraph":
        """Build the graph of the texts. Its nodes are nouns, verbs and the words in ``whole``."""
        whole = set(map(fold, whole))
        stream = segment_all(texts, whole)
        chosen = [
            n for n, word in enumerate(stream.words) if word in whole or is_noun_or_verb(word)
        ]
        chosen.sort(key=stream.words.__getitem__)
        nodes = np.full(len(stream.words), -1, np.int32)
        nodes[chosen] = np.arange(len(chosen))
        counts = stream.counts()[chosen]
        firsts = zip(chosen, counts.indices[counts.indptr[:-1]].tolist(), strict=True)
        facts = {
            "count": counts.sum(axis=1),
            "paragraphs": np.diff(counts.indptr),
            **{name: values[chosen] for name, values in name_evidence(stream).items()},
            "spelling": list(map(stream.spelling, chosen)),
            "context": [
                sentence_around(stream.paragraph(p), *stream.spans(n, p)[0]) for n, p in firsts
            ],
        }
        words = pd.DataFrame(facts, [stream.words[n] for n in chosen])
        edges = cooccurrence_matrix(nodes[stream.ids], stream.paragraphs, len(chosen))
        return cls(words, edges, frozenset(map(hash_text, texts)))

    def __add__(self, other: "WordGraph") -> "WordGraph":
        words = pd.concat([self.words, other.words]).groupby(level=0).agg(FACTS)
        moves = [(_renumbered(x.words.index, words.index), x) for x in (self, other)]
        first, second = (move @ x.edges @ move.T for move, x in moves)
        edges = (first + second).tocsr()
        return dataclasses.replace(self, words=words, edges=edges, read=self.read | other.read)

    def save(self, path: Path) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "words": self.words.to_dict("split"),
            "read": sorted(self.read),
        }
        text, pairs = np.frombuffer(json.dumps(about).encode(), np.uint8), sparse.triu(self.edges)
        content = io.BytesIO()
        np.savez_compressed(content, about=text, weights=pairs.data, a=pairs.row, b=pairs.col)
        write_files(path.parent, {path.name: content.getvalue()})

    @classmethod
    def load(cls, path: Path) -> "WordGraph":
        try:
            with np.load(path) as stored:
                about = json.loads(stored["about"].tobytes())
                if about["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{path} was written by a later ms-finkw; upgrade to read it")
                words = pd.DataFrame(**about["words"])
                pairs = stored["weights"], (stored["a"], stored["b"])
                half = sparse.csr_array(pairs, (len(words), len(words)))
            return cls(words, half + half.T, frozenset(about["read"]))
        except InputError:
            raise
        except Exception as error:  # NumPy, zipfile, zlib and json each have their own
            raise InputError(
                f"{path} is not a word graph, or is damaged; it is left as it is"
            ) from error


def update_stored_graph(path: Path, texts: Sequence[str], whole: Iterable[str]) -> WordGraph:
    """Add any new ``texts`` to the graph in ``path``, creating it if needed, and return it."""
    if not texts:
        if not path.exists():
            raise InputError(f"{path}: no such file; add --corpus to make it")
        return WordGraph.load(path)
    path = path.resolve()  # a link stays a link
    with reporting_write_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):  # runs may be concurrent
            old = WordGraph.load(path) if path.exists() else None
            new = [text for text in texts if not old or hash_text(text) not in old.read]
            log.info("%s: adding %d new paragraphs", path, len(new))
            if old and not new:
                return old
            graph = old + WordGraph.of(new, whole) if old else WordGraph.of(new, whole)
            graph.save(path)
            return graph


def cooccurrence_matrix(nodes: np.ndarray, paragraphs: np.ndarray, size: int) -> sparse.csr_array:
    """Count how often two words share a window of ``WINDOW`` words within a paragraph.

    The result is [size, size] and symmetric.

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


def ppmi_vectors(counts: sparse.csr_array, totals: np.ndarray | None = None) -> sparse.csr_array:
    """Turn each row of co-occurrences into a unit vector of positive pointwise mutual information.

    ``totals`` are the columns' own frequencies, by default their sums. They are raised to 0.75, or
    rare neighbours would dominate.
    """
    weights = (counts.sum(axis=0) if totals is None else totals).astype(float) ** 0.75
    pairs, shares = counts.tocoo(), weights / max(weights.sum(), 1)
    values = np.maximum(np.log(pairs.data / (counts.sum(axis=1)[pairs.row] * shares[pairs.col])), 0)
    norms = np.sqrt(np.bincount(pairs.row, values**2, counts.shape[0]))
    values /= np.maximum(norms[pairs.row], 1e-12)
    return sparse.csr_array((values, (pairs.row, pairs.col)), counts.shape)


def _renumbered(old: pd.Index, new: pd.Index) -> sparse.csr_array:
    """Return the matrix [new, old] that moves rows from their places in ``old`` to ``new``."""
    places = new.get_indexer(old), np.arange(len(old))
    return sparse.csr_array((np.ones(len(old), np.int32), places), (len(new), len(old)))
