"""The corpus index: all that ranking needs and that does not depend on the seeds.

A term has three vectors. Its *word vector* is the encoder's, for the bare word. Its *topic vector*
is the sum of its passages, where a passage is the sum of its terms' word vectors. Its *neighbour
vector* says which terms stand near it. Only the commonest terms, the *basis*, are embedded while
the index is built, and the passages are made of those. So the encoder's work is bounded.
"""

import dataclasses
import functools
import io
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.common.cache import cached_map, hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log
from ms_finkw.encoders.embedder import ENCODER_CODE, Embedder
from ms_finkw.keywords.candidates import (
    EVIDENCE,
    KNOWN_COMPANIES,
    expected_counts,
    is_company,
    is_fragment,
    name_threshold,
)
from ms_finkw.keywords.counts import TermCounts, count_terms
from ms_finkw.keywords.signals import normalize, whiten, whitening
from ms_finkw.keywords.word_graph import ppmi_vectors

BASIS = 6000
MAX_TERMS = 100_000
PASSAGES_AT_ONCE = 50_000
MIN_NAMES = 10  # that are needed to learn what a company's name looks like
CODE = (
    *ENCODER_CODE,
    *(f"keywords/{x}.py" for x in ("candidates", "counts", "index", "signals", "word_graph")),
    *("assets/stopwords.txt", "text"),
)
NO_TERMS = "the text has no term but the seeds; add text, or lower --min-paragraphs"


@dataclass(frozen=True)
class CorpusIndex:
    """A corpus's terms with their vectors. All vectors are whitened, and have unit length."""

    terms: pd.DataFrame  # a row for each, with its folded spelling as ``key``
    passages: sparse.csr_array  # [terms, passages]
    neighbours: sparse.csr_array  # [terms, terms]
    topics: np.ndarray  # [terms, width]
    basis: np.ndarray  # the rows of the terms that were embedded
    words: np.ndarray  # [basis, width]
    word_whitening: np.ndarray
    topic_whitening: np.ndarray
    mean_passage: np.ndarray
    name_direction: np.ndarray  # a company's word vector has a product of about 1 with it

    @functools.cached_property
    def spread(self) -> np.ndarray:
        """The number of passages that each term is in."""
        return np.diff(self.passages.indptr)

    def word_vectors(self, words: Sequence[str], encoder: Embedder) -> np.ndarray:
        """Return the word vector of each folded word. Only those outside the basis are embedded."""
        rows = pd.Index(self.terms["key"].iloc[self.basis]).get_indexer(words)
        vectors = self.words[rows]
        if new := [word for word, row in zip(words, rows, strict=True) if row < 0]:
            vectors[rows < 0] = whiten(encoder.embed_once(new), self.word_whitening)
        return vectors

    def topic_vectors(self, texts: sparse.csr_array) -> np.ndarray:
        """Return a topic vector for each row of ``texts``, which marks some of the passages."""
        sums, sizes = _passage_sums(texts, self.passages[self.basis], self.words)
        centred = normalize(sums - np.outer(sizes, self.mean_passage))
        return np.asarray(whiten(centred, self.topic_whitening) * (sizes > 0)[:, None])


def load_index(
    texts: Sequence[str], whole: Collection[str], fewest: int, encoder: Embedder
) -> CorpusIndex:
    """Return the index of the folded ``texts``, from the cache if it is there.

    Its terms are those in at least ``fewest`` passages, and the words in ``whole``.
    """

    def build() -> CorpusIndex:
        log.info("indexing %d passages; other seeds will reuse this", len(texts))
        return build_index(count_terms(texts, whole), whole, fewest, encoder)

    if encoder.identity is None:
        return build()
    names = [field.name for field in dataclasses.fields(CorpusIndex)]

    def compute(missing: list[int]) -> Iterator[bytes]:
        index = build()
        return (_to_bytes(getattr(index, names[n])) for n in missing)

    kind = ["index", hash_text(json.dumps([texts, sorted(whole)], ensure_ascii=False)), fewest]
    return CorpusIndex(
        *map(_from_bytes, cached_map([*kind, *encoder.identity], names, compute, CODE))
    )


def build_index(
    counts: TermCounts, whole: Collection[str], fewest: int, encoder: Embedder
) -> CorpusIndex:
    """Choose the terms among those that were counted, and compute their vectors."""
    is_whole, spread = counts.terms.index.isin(whole), np.diff(counts.passages.indptr)
    rows = np.flatnonzero((spread >= fewest) | (is_whole & (counts.terms["count"] > 0)))
    rows = rows[np.lexsort((-spread[rows], ~is_whole[rows]))][:MAX_TERMS]
    counts = counts.only(rows[np.argsort(-spread[rows], kind="stable")])
    terms = _described(counts.terms)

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

    words, everything = vectors[: len(basis)], np.ones((1, counts.passages.shape[1]), np.float32)
    marks = sparse.vstack([counts.passages, sparse.csr_array(everything)], "csr")
    sums, sizes = _passage_sums(marks, counts.passages[basis], words)
    mean_passage = sums[-1] / max(sizes[-1], 1)
    topics = normalize(sums[:-1] - np.outer(sizes[:-1], mean_passage))
    topic_whitening = whitening(topics[basis])
    return CorpusIndex(
        terms,
        counts.passages,
        ppmi_vectors(counts.edges).astype(np.float32),
        whiten(topics, topic_whitening),
        basis,
        words,
        word_whitening,
        topic_whitening,
        mean_passage,
        name_direction,
    )


def _described(counted: pd.DataFrame) -> pd.DataFrame:
    """Return what ranking needs to know of each term, from what was counted of it."""
    keys, evidence = list(counted.index), list(counted[["count", *EVIDENCE]].itertuples())
    facts = {
        "key": keys,
        "count": counted["count"].to_numpy(),
        "general_share": expected_counts(keys, 1),
        "is_company": [is_company(*row) for row in evidence],
        "name_threshold": [name_threshold(*row) for row in evidence],
        "is_fragment": is_fragment(counted),
    }
    return pd.DataFrame(facts)


def _passage_sums(
    marks: sparse.csr_array, uses: sparse.csr_array, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of the passage vectors that each row of ``marks`` picks, and their number.

    A passage's vector is the sum of the ``words`` that it ``uses``, weighted by their inverse
    document frequency, at unit length. A passage that uses none of them is not counted.
    """
    rarity = np.log1p(uses.shape[1] / np.maximum(np.diff(uses.indptr), 1)).astype(np.float32)
    weighted, by_passage, columns = words * rarity[:, None], uses.T.tocsr(), marks.tocsc()
    picked = np.flatnonzero((np.diff(columns.indptr) > 0) & (np.diff(by_passage.indptr) > 0))
    sums = np.zeros((marks.shape[0], words.shape[1]), np.float32)
    for start in range(0, len(picked), PASSAGES_AT_ONCE):
        some = picked[start : start + PASSAGES_AT_ONCE]
        sums += columns[:, some].tocsr().astype(np.float32) @ normalize(by_passage[some] @ weighted)
    return sums, columns[:, picked].sum(axis=1).astype(np.float32)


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
        return json.dumps(part.to_dict("list"), ensure_ascii=False).encode()
    content = io.BytesIO()
    if isinstance(part, np.ndarray):
        np.save(content, part)
    else:
        sparse.save_npz(content, part, compressed=False)
    return content.getvalue()


def _from_bytes(content: bytes) -> pd.DataFrame | sparse.csr_array | np.ndarray:
    if content.startswith(b"{"):
        return pd.DataFrame(json.loads(content))
    return (sparse.load_npz if content.startswith(b"PK") else np.load)(io.BytesIO(content))
