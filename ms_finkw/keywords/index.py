"""The corpus index: all that ranking needs and that does not depend on the seeds.

A term has three vectors. Its *word vector* is the encoder's, for the bare word. Its *topic vector*
is the sum of its passages, where a passage is the sum of its terms' word vectors. Its *neighbour
vector* says which terms stand near it. Only the commonest terms, the *basis*, are embedded while
the index is built, and the passages are made of those. So the encoder's work is bounded.

The passages stay in their shards on disk. What is in memory grows with the number of terms alone.
"""

import dataclasses
import functools
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.common.cache import cached_map
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, track
from ms_finkw.encoders.embedder import ENCODER_CODE, Embedder
from ms_finkw.inputs.grids import PARQUET, ZIP
from ms_finkw.keywords.candidates import (
    EVIDENCE,
    KNOWN_COMPANIES,
    expected_counts,
    is_company,
    is_fragment,
    name_threshold,
)
from ms_finkw.keywords.shards import Shard
from ms_finkw.keywords.signals import normalize, whiten, whitening
from ms_finkw.keywords.word_graph import ppmi_vectors
from ms_finkw.text.stream import nonzero_columns

BASIS = 6000
MAX_TERMS = 100_000
MAX_TALLIED = 1_000_000  # terms, while the commonest are looked for
PASSAGES_AT_ONCE = 50_000
ENOUGH_NEIGHBOURS = 200  # which a term has after some 25 uses; this bounds their memory
MIN_NAMES = 10  # that are needed to learn what a company's name looks like
CODE = (
    *ENCODER_CODE,
    *(f"keywords/{x}.py" for x in ("candidates", "index", "signals", "word_graph")),
    *("assets/stopwords.txt", "text"),
)
NO_TERMS = "the text has no term but the seeds; add text, or lower --min-paragraphs"


@dataclass(frozen=True)
class CorpusIndex:
    """A corpus's terms with their vectors. All vectors are whitened, and have unit length."""

    shards: Sequence[Shard]
    terms: pd.DataFrame  # a row for each, the commonest first, with its folded spelling as ``key``
    neighbours: sparse.csr_array  # [terms, terms]
    topics: np.ndarray  # [terms, width]
    basis: np.ndarray  # the rows of the terms that were embedded
    words: np.ndarray  # [basis, width]
    word_whitening: np.ndarray
    topic_whitening: np.ndarray
    mean_passage: np.ndarray
    name_direction: np.ndarray  # a company's word vector has a product of about 1 with it

    @functools.cached_property
    def keys(self) -> pd.Index:
        return pd.Index(self.terms["key"])

    def word_vectors(self, words: Sequence[str], encoder: Embedder) -> np.ndarray:
        """Return the word vector of each folded word. Only those outside the basis are embedded."""
        rows = self.keys[self.basis].get_indexer(words)
        vectors = self.words[rows]
        if new := [word for word, row in zip(words, rows, strict=True) if row < 0]:
            vectors[rows < 0] = whiten(encoder.embed_once(new), self.word_whitening)
        return vectors

    def topic_vectors(self, marks: Sequence[sparse.csr_array]) -> np.ndarray:
        """Return a topic vector for each row of ``marks``, which pick passages in each shard."""
        uses = (shard.uses(self.keys[self.basis]) for shard in track(self.shards, "topics"))
        weighted = _weighted_by_rarity(self.words, self.terms.iloc[self.basis], self.shards)
        sums, sizes = _passage_sums(zip(marks, uses, strict=True), weighted)
        centred = normalize(sums - np.outer(sizes, self.mean_passage))
        return np.asarray(whiten(centred, self.topic_whitening) * (sizes > 0)[:, None])

    def marked_passages(self, marks: Iterable[sparse.csr_array]) -> sparse.csr_array:
        """Count each term's passages among those that a row of ``marks`` picks: [rows, terms]."""
        return sum(x @ shard.uses(self.keys) for x, shard in zip(marks, self.shards, strict=True))

    def examples(
        self, keys: Sequence[str], marks: Sequence[sparse.csr_array], count: int
    ) -> list[list[str]]:
        """Return up to ``count`` passages that use each term. Marked ones come first."""
        marked, others = ([list[str]() for _ in keys] for _ in range(2))
        for shard, its_marks in zip(self.shards, marks, strict=True):
            uses, texts = shard.uses(pd.Index(keys)).T.tocsr(), shard.passages("text")
            is_marked = its_marks.sum(axis=0) > 0
            for row in range(len(keys)):
                passages = nonzero_columns(uses, row)
                for found, kind in (marked[row], True), (others[row], False):
                    more = passages[is_marked[passages] == kind][: count - len(found)]
                    found += texts.take(more).to_pylist()
            if all(len(found) == count for found in marked):
                break
        return [(x + y)[:count] for x, y in zip(marked, others, strict=True)]


def load_index(
    shards: Sequence[Shard], whole: Collection[str], fewest: int, encoder: Embedder
) -> CorpusIndex:
    """Return the index of the shards, from the cache if it is there.

    Its terms are those in at least ``fewest`` passages, and the words in ``whole``.
    """
    if encoder.identity is None:
        return build_index(shards, whole, fewest, encoder)
    names = [field.name for field in dataclasses.fields(CorpusIndex)][1:]

    def compute(missing: list[int]) -> Iterator[bytes]:
        index = build_index(shards, whole, fewest, encoder)
        return (_to_bytes(getattr(index, names[n])) for n in missing)

    kind = ["index", [shard.folder.name for shard in shards], fewest, *encoder.identity]
    return CorpusIndex(shards, *map(_from_bytes, cached_map(kind, names, compute, CODE)))


def build_index(
    shards: Sequence[Shard], whole: Collection[str], fewest: int, encoder: Embedder
) -> CorpusIndex:
    """Choose the terms among those that were counted, and compute their vectors."""
    log.info("indexing the corpus; other seeds will reuse this")
    keys = _commonest_terms(shards, whole, fewest)
    counted = sum(shard.terms().reindex(keys, fill_value=0) for shard in shards)
    terms = _described(
        cast(pd.DataFrame, counted).sort_values("spread", ascending=False, kind="stable")
    )

    # A term with a character that the encoder does not know has no vector of its own.
    terms["is_unknown"] = [encoder.tokenizer.unknown_share(key) > 0 for key in terms["key"]]
    basis = np.flatnonzero(~terms["is_unknown"] & ~terms["is_fragment"])[:BASIS]
    if not len(basis):
        raise InputError(NO_TERMS)
    examples = [name for name in KNOWN_COMPANIES if not encoder.tokenizer.unknown_share(name)]
    embedded = encoder.embed_once([*terms["key"].iloc[basis], *examples])
    word_whitening = whitening(embedded[: len(basis)])
    vectors = whiten(embedded, word_whitening)
    is_name = terms["is_company"] | terms["key"].isin(examples)
    name_direction = _name_direction(vectors, np.r_[is_name.iloc[basis], [True] * len(examples)])

    words, keys = vectors[: len(basis)], pd.Index(terms["key"])

    def marks_and_uses(shard: Shard) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Each term marks its own passages, and one more row marks them all."""
        uses = shard.uses(keys)
        everything = sparse.csr_array(np.ones((uses.shape[0], 1), np.float32))
        return sparse.hstack([uses, everything], "csr").T, uses[:, basis]

    neighbours = _neighbour_vectors(shards, keys, terms["spread"].to_numpy())
    weighted = _weighted_by_rarity(words, terms.iloc[basis], shards)
    topics, sizes = _passage_sums(map(marks_and_uses, track(shards, "indexing")), weighted)
    topics, mean_passage = topics[:-1], topics[-1] / max(sizes[-1], 1)
    topics -= np.outer(sizes[:-1], mean_passage)
    topic_whitening = whitening((topics := normalize(topics))[basis])
    return CorpusIndex(
        shards,
        terms,
        neighbours,
        whiten(topics, topic_whitening),
        basis,
        words,
        word_whitening,
        topic_whitening,
        mean_passage,
        name_direction,
    )


def _commonest_terms(shards: Sequence[Shard], whole: Collection[str], fewest: int) -> pd.Index:
    """Return the words in ``whole`` that occur, and the terms that are in the most passages.

    Whenever the tally grows too long, its rarer half is forgotten.
    """
    tally = pd.Series([], pd.Index([], dtype=str), float)
    for shard in shards:
        spread = shard.terms("spread")["spread"].astype(float)
        tally = tally.add(spread.mask(spread.index.isin(whole), np.inf), fill_value=0)
        if len(tally) > MAX_TALLIED:
            tally = tally.nlargest(MAX_TALLIED // 2).sort_index()
    return tally[tally >= fewest].nlargest(MAX_TERMS).index.sort_values()


def _described(counted: pd.DataFrame) -> pd.DataFrame:
    """Return what ranking needs to know of each term, from what was counted of it."""
    keys, evidence = list(counted.index), list(counted[["count", *EVIDENCE]].itertuples())
    facts = {
        "key": keys,
        "count": counted["count"].to_numpy(),
        "spread": counted["spread"].to_numpy(),
        "general_share": expected_counts(keys, 1),
        "is_company": [is_company(*row) for row in evidence],
        "name_threshold": [name_threshold(*row) for row in evidence],
        "is_fragment": is_fragment(counted),
    }
    return pd.DataFrame(facts)


def _neighbour_vectors(
    shards: Sequence[Shard], keys: pd.Index, spread: np.ndarray
) -> sparse.csr_array:
    """Return each term's neighbours, from as many shards as it takes to see enough of them."""
    counts = sparse.csr_array((len(keys), len(keys)), dtype=np.int32)
    for shard in track(shards, "finding neighbours"):
        needs_more = counts.sum(axis=1) < ENOUGH_NEIGHBOURS
        counts += shard.cooccurrences(keys).multiply(needs_more[:, None]).tocsr()
    return ppmi_vectors(counts, spread).astype(np.float32)


def _weighted_by_rarity(
    words: np.ndarray, terms: pd.DataFrame, shards: Sequence[Shard]
) -> np.ndarray:
    """Multiply each term's word vector by its inverse document frequency."""
    passages = sum(shard.about["passages"] for shard in shards)
    return words * np.log1p(passages / terms["spread"].clip(lower=1)).to_numpy(np.float32)[:, None]


def _passage_sums(
    shards: Iterable[tuple[sparse.csr_array, sparse.csr_array]], weighted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of the passage vectors that each row of the marks picks, and their number.

    A shard gives its marks [rows, passages] and its uses [passages, basis]. A passage's vector is
    the sum of the ``weighted`` words that it uses, at unit length. One without any is not counted.
    """
    for number, (marks, uses) in enumerate(shards):
        if not number:
            sums = np.zeros((marks.shape[0], weighted.shape[1]), np.float32)
            sizes = np.zeros(len(sums), np.float32)
        columns = sparse.csc_array(marks, dtype=np.float32)
        picked = np.flatnonzero((np.diff(columns.indptr) > 0) & (np.diff(uses.indptr) > 0))
        for start in range(0, len(picked), PASSAGES_AT_ONCE):
            some = picked[start : start + PASSAGES_AT_ONCE]
            rows = np.flatnonzero(counts := (block := columns[:, some].tocsr()).sum(axis=1))
            sums[rows] += block[rows] @ normalize(uses[some] @ weighted)
            sizes += counts
    return sums, sizes


def _name_direction(vectors: np.ndarray, is_name: np.ndarray) -> np.ndarray:
    """Fit a ridge regression that tells companies' names from other words by their vectors."""
    if is_name.sum() < MIN_NAMES or is_name.all():
        return np.zeros(vectors.shape[1])
    gram = vectors.T @ vectors + 3 * np.eye(vectors.shape[1])
    direction = np.linalg.solve(gram, vectors.T @ (is_name - is_name.mean()))
    return np.asarray(direction / (vectors[is_name] @ direction).mean())


def _to_bytes(part: pd.DataFrame | sparse.csr_array | np.ndarray) -> bytes:
    """Serialise a field of the index. Nothing is pickled, since a cache may be shared."""
    if isinstance(part, pd.DataFrame):
        return bytes(part.to_parquet())
    content = io.BytesIO()
    if isinstance(part, np.ndarray):
        np.save(content, part)
    else:
        sparse.save_npz(content, part, compressed=False)
    return content.getvalue()


def _from_bytes(content: bytes) -> pd.DataFrame | sparse.csr_array | np.ndarray:
    readers = {PARQUET: pd.read_parquet, ZIP: sparse.load_npz}
    return readers.get(content[:4], np.load)(io.BytesIO(content))
