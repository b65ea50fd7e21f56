"""The candidate terms of a corpus, with the signals that need no model."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords import signals
from ms_finkw.keywords.candidates import (
    EVIDENCE,
    candidate_mask,
    expected_counts,
    is_noun_or_verb,
    is_unwanted,
    name_evidence,
)
from ms_finkw.keywords.seeds import seed_nodes
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.keywords.word_graph import cooccurrence_matrix
from ms_finkw.text.phrases import join_phrases, neighbour_dependence, non_duplicate_mask
from ms_finkw.text.stream import nonzero_columns, segment_all
from ms_finkw.text.whole_words import WordFinder, texts_containing
from ms_finkw.text.wordpiece import Tokenizer

EVERYDAY = 4e-5  # as a share of the words of general Chinese
MAX_BOUNDNESS = 0.8


class CandidateTerms:
    """The candidate terms of a corpus, and their signals.

    ``terms`` has a row for each candidate, indexed by its id in ``stream``, and a column for each
    signal. ``seed_texts`` is [seeds, paragraphs]. Repeated text counts only once in the signals.
    ``causes`` has the causes of the seeds with their counts; they are candidates however rare.
    """

    def __init__(
        self,
        paragraphs: Sequence[Paragraph],
        seed_texts: sparse.csr_array,
        request: ExpandRequest,
        causes: Counter[str] | None = None,
    ) -> None:
        self.request, self.fewest = request, request.fewest_paragraphs(len(paragraphs))
        named = {word for word in causes or () if word not in request.excluded_words}
        # A cause that contains a seed is not kept whole, since that would hide the seed.
        whole = [
            *request.whole,
            *itertools.filterfalse(WordFinder(request.seeds).is_in, sorted(named)),
        ]
        words = segment_all([paragraph.text for paragraph in paragraphs], whole)
        self.stream, self._counted, cohesion = join_phrases(words, non_duplicate_mask(words.ids))
        self._counts, self._on_topic = self.stream.counts(self._counted), seed_texts.sum(axis=0) > 0

        stream, bound = self.stream, neighbour_dependence(self.stream, self._counted)
        vouched = np.array([word in request.dictionary_words for word in stream.words])
        wanted = candidate_mask(stream.words, np.diff(self._counts.indptr), self.fewest, request)
        ids = np.flatnonzero(wanted & (vouched | (bound < MAX_BOUNDNESS)))
        ids = ids[[vouched[n] or is_noun_or_verb(stream.words[n]) for n in ids]]
        ids = np.union1d(ids, np.flatnonzero([word in named for word in stream.words]))
        keys, on_topic = [stream.words[n] for n in ids], self._counts @ self._on_topic
        shares = expected_counts(keys, 1)
        self.terms = pd.DataFrame(
            {
                "key": keys,
                "count": np.bincount(stream.ids, minlength=len(stream.words))[ids],
                **{name: values[ids] for name, values in name_evidence(stream).items()},
                "closeness": self._closeness(ids),
                "keyness": signals.keyness(on_topic[ids], shares * (on_topic @ stream.is_word)),
                "looseness": -np.log(np.where(vouched, 1, cohesion * (1 - bound))[ids]),
                "everyday": np.log(np.maximum(shares / EVERYDAY, 1)),
                "echo": np.isin(
                    range(len(keys)), [n for n, _ in texts_containing(keys, request.seeds)]
                )
                * 1.0,
            },
            ids,
        )
        if causes is not None:
            self.terms["cause"] = np.log1p([causes[key] for key in keys])

    def presentable(self, terms: pd.DataFrame, tokenizer: Tokenizer, most: int) -> pd.DataFrame:
        """Return the first ``most`` terms fit to show, with their spelling as ``keyword``.

        Unwanted terms are left out. So are those with a character that the encoder does not know,
        since they have no vector of their own.
        """
        rows = terms[["key", "count", *EVIDENCE]].itertuples()
        spelled = ((term, self.stream.spelling(term), facts) for term, _, *facts in rows)
        fit = (
            (term, spelling)
            for term, spelling, facts in spelled
            if not is_unwanted(spelling, facts, self.request)
            and not tokenizer.unknown_share(spelling)
        )
        if not (kept := dict(itertools.islice(fit, most))):
            raise InputError(
                "the text has no term but the seeds; add text, or lower --min-paragraphs"
            )
        return terms.loc[list(kept)].assign(keyword=list(kept.values()))

    def contexts(self, term: int) -> list[int]:
        """Return the term's paragraphs among the seeds' texts, or else all its paragraphs."""
        paragraphs = nonzero_columns(self._counts, term)
        return list(paragraphs[self._on_topic[paragraphs]].tolist() or paragraphs.tolist())

    def _closeness(self, ids: np.ndarray) -> np.ndarray:
        stream, counts = self.stream, self._counts.sum(axis=1)
        groups = self.request.seeds, self.request.negative_seeds
        seeds, negative = (np.setdiff1d(seed_nodes(x, stream.words, counts), -1) for x in groups)
        words = np.unique(np.concatenate([ids, seeds, negative]))
        nodes = np.full(len(stream.words), -1, np.int32)
        nodes[words] = np.arange(len(words))
        places = np.where(self._counted, nodes[stream.ids], -1)
        edges = cooccurrence_matrix(places, stream.paragraphs, len(words))
        return signals.closeness(edges, nodes[seeds], nodes[negative])[nodes[ids]]
