"""What is counted in one shard of a corpus. The counts of two shards add up to those of both."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.inputs.paragraphs import Paragraph
from ms_finkw.keywords.candidates import is_noun_or_verb, name_evidence
from ms_finkw.text.phrases import join_phrases, neighbour_counts, non_duplicate_mask
from ms_finkw.text.sentences import cut_at_sentences
from ms_finkw.text.stream import segment_all

PASSAGE_CHARACTERS = 150  # about as much text as keeps to one topic


class TermCounts(NamedTuple):
    """The terms of some passages, with how often they occur and where."""

    terms: pd.DataFrame  # by folded term in sorted order; ``spread`` is its number of passages
    sequence: np.ndarray  # the row in ``terms`` of each use of a term, in the order of the text
    starts: np.ndarray  # [passages + 1]: where each passage begins in ``sequence``


def count_terms(texts: Sequence[str], whole: Collection[str]) -> TermCounts:
    """Count the nouns, verbs and phrases in the texts, and the folded words in ``whole``.

    Text that repeats earlier text is no evidence, and adds only to a term's ``count``.
    """
    words = segment_all(texts, whole)
    stream, counted = join_phrases(words, non_duplicate_mask(words.ids))
    is_whole = np.array([word in whole for word in stream.words])
    counts = np.bincount(stream.ids, minlength=len(stream.words))
    ids = [n for n in np.flatnonzero(counts) if is_whole[n] or is_noun_or_verb(stream.words[n])]
    ids.sort(key=stream.words.__getitem__)
    rows = np.full(len(counts), -1, np.int32)
    rows[ids] = np.arange(len(ids))
    is_use = (rows[stream.ids] >= 0) & (counted | is_whole[stream.ids])
    facts = {
        "count": counts,
        "spread": np.diff(stream.counts(is_use).indptr),
        **name_evidence(stream),
        **neighbour_counts(stream, counted),
        "as_one_word": np.arange(len(counts)) < len(words.words),  # and not as a phrase
    }
    terms = pd.DataFrame(facts, pd.Index(stream.words, name="key"), dtype=np.int64)
    starts = np.searchsorted(stream.paragraphs[is_use], np.arange(len(texts) + 1))
    return TermCounts(terms.iloc[ids], rows[stream.ids[is_use]], starts.astype(np.int32))


def as_passages(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """Cut long paragraphs into passages, since a whole article on one line has many topics."""
    for paragraph in paragraphs:
        for text in cut_at_sentences(paragraph.text, PASSAGE_CHARACTERS):
            yield Paragraph(text, paragraph.titles)
