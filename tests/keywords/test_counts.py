"""The counts behind the corpus index, and the vectors that are made of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY

from ms_finkw.encoders import load_encoder
from ms_finkw.keywords import counts, index
from ms_finkw.keywords.counts import TermCounts, count_terms
from ms_finkw.keywords.signals import normalize, whiten
from ms_finkw.text.folding import simplified
from ms_finkw.text.sentences import cut_at_sentences

WORDS = ["股票", "债券", "利率", "期货", "基金", "黄金", "原油"]
TEXTS = [simplified(x) for x in GLOSSARY.read_text("utf-8").splitlines() if len(x) > 50]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3), min_size=2, max_size=8))
def test_the_counts_of_two_shards_add_up_to_those_of_the_whole(lists):
    # Its number keeps each text from being a copy, and the commas keep phrases from forming.
    texts = [f"{n},{','.join(words)}" for n, words in enumerate(lists)]
    whole, added = (
        TermCounts.of(texts, ()),
        TermCounts.of(texts[:1], ()) + TermCounts.of(texts[1:], ()),
    )
    columns = ["count", "uses", "opens", "closes"]
    pd.testing.assert_frame_equal(added.terms[columns], whole.terms[columns])
    assert added.passages.toarray().tolist() == [[x in y for y in lists] for x in added.terms.index]
    np.testing.assert_array_equal(added.edges.toarray(), whole.edges.toarray())


def test_a_corpus_in_several_shards_keeps_each_passage_in_its_place(monkeypatch):
    monkeypatch.setattr(counts, "SHARD_CHARACTERS", 3000)
    found = count_terms(TEXTS, ())
    pairs = found.passages.tocoo()
    assert found.passages.shape[1] == len(TEXTS) and pairs.nnz > 1000
    assert all(found.terms.index[x] in TEXTS[y] for x, y in zip(pairs.row, pairs.col, strict=True))


def test_topic_vectors_against_a_loop_and_from_the_cache(tiny_bert, monkeypatch):
    monkeypatch.setattr(index, "BASIS", 200)
    monkeypatch.setattr(index, "PASSAGES_AT_ONCE", 17)
    built = index.load_index(TEXTS, (), 1, encoder := load_encoder(tiny_bert))
    uses = built.passages.toarray()
    rarity = np.log1p(len(TEXTS) / uses[built.basis].sum(axis=1))
    passages = normalize(np.array([(x * rarity) @ built.words for x in uses[built.basis].T]))
    sums = np.array([(passages - passages.mean(axis=0))[x > 0].sum(axis=0) for x in uses])
    assert built.topics == pytest.approx(whiten(normalize(sums), built.topic_whitening), abs=2e-3)
    assert built.topic_vectors(built.passages[-5:]) == pytest.approx(built.topics[-5:], abs=2e-3)
    monkeypatch.delattr(index, "count_terms")
    np.testing.assert_array_equal(index.load_index(TEXTS, (), 1, encoder).topics, built.topics)


@given(st.text("字。；", max_size=80), st.integers(3, 20))
def test_passages_are_whole_sentences_and_lose_nothing(text, size):
    *pieces, last = cut_at_sentences(text, size)
    assert "".join([*pieces, last]) == text
    assert all(len(x) >= size and x[-1] in "。；" for x in pieces)
    assert not pieces or len(last) >= size // 3
