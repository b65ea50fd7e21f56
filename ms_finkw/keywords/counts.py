"""What is counted of a corpus's terms. The counts of two shards add up to those of both."""

import functools
import operator
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords.candidates import EVIDENCE, is_noun_or_verb, name_evidence
from ms_finkw.keywords.word_graph import cooccurrence_matrix, renumbered
from ms_finkw.text.phrases import join_phrases, neighbour_counts, non_duplicate_mask
from ms_finkw.text.sentences import cut_at_sentences
from ms_finkw.text.stream import segment_all

PASSAGE_CHARACTERS = 150  # about as much text as keeps to one topic
SHARD_CHARACTERS = 20_000_000  # enough text to find its phrases in, and little enough for memory
# The columns of ``TermCounts.terms``, and how those of two shards are joined.
FACTS = {
    **dict.fromkeys(("count", *EVIDENCE, "uses", "with_neighbour", "opens", "closes"), "sum"),
    "is_phrase": "min",
}


@dataclass(frozen=True)
class TermCounts:
    """The terms of some passages, with how often they occur, where, and beside what."""

    terms: pd.DataFrame  # the ``FACTS``, by folded term in sorted order
    passages: sparse.csr_array  # [terms, passages]: 1 where a passage uses a term
    edges: sparse.csr_array  # [terms, terms]: how often two terms share a window

    @classmethod
    def of(cls, texts: Sequence[str], whole: Collection[str]) -> "TermCounts":
        """Count the nouns, verbs and phrases in one shard, and the folded words in ``whole``.

        Text that repeats earlier text is no evidence, and adds only to a term's ``count``.
        """
        words = segment_all(texts, whole)
        stream, counted = join_phrases(words, non_duplicate_mask(words.ids))
        ids = [n for n, word in enumerate(stream.words) if word in whole or is_noun_or_verb(word)]
        ids.sort(key=stream.words.__getitem__)
        nodes = np.full(len(stream.words), -1, np.int32)
        nodes[ids] = np.arange(len(ids))
        facts = {
            "count": np.bincount(stream.ids, minlength=len(stream.words)),
            **name_evidence(stream),
            **neighbour_counts(stream, counted),
            "is_phrase": np.arange(len(stream.words)) >= len(words.words),
        }
        places = np.where(counted, nodes[stream.ids], -1)
        return cls(
            pd.DataFrame(facts, stream.words).iloc[ids],
            (stream.counts(counted)[ids] > 0).astype(np.float32),
            cooccurrence_matrix(places, stream.paragraphs, len(ids)),
        )

    def __add__(self, other: "TermCounts") -> "TermCounts":
        terms = pd.concat([self.terms, other.terms]).groupby(level=0).agg(FACTS)
        moves = [(renumbered(x.terms.index, terms.index), x) for x in (self, other)]
        passages = sparse.hstack([move @ x.passages for move, x in moves], "csr", np.float32)
        first, second = (move @ x.edges @ move.T for move, x in moves)
        return TermCounts(terms, passages, (first + second).tocsr())

    def only(self, rows: np.ndarray) -> "TermCounts":
        """Return the counts of the terms in ``rows`` alone."""
        return TermCounts(self.terms.iloc[rows], self.passages[rows], self.edges[rows][:, rows])


def count_terms(texts: Sequence[str], whole: Collection[str]) -> TermCounts:
    """Count a corpus shard by shard. The shards are of about equal size."""
    count = sum(map(len, texts)) // SHARD_CHARACTERS + 1
    size = -(-len(texts) // count)
    shards = (TermCounts.of(texts[n : n + size], whole) for n in range(0, len(texts), size))
    return functools.reduce(operator.add, shards)


def as_passages(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """Cut long paragraphs into passages, since a whole article on one line has many topics."""
    for paragraph in paragraphs:
        for text in cut_at_sentences(paragraph.text, PASSAGE_CHARACTERS):
            yield Paragraph(text, paragraph.titles)
