"""The counts behind the corpus index, and the vectors that are made of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY

from ms_finkw.encoders import load_encoder
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords import index
from ms_finkw.keywords.counts import count_terms
from ms_finkw.keywords.shards import load_shards
from ms_finkw.keywords.signals import normalize, whiten
from ms_finkw.text.folding import simplified
from ms_finkw.text.sentences import cut_at_sentences

WORDS = ["股票", "债券", "利率", "期货", "基金", "黄金", "原油"]
TEXTS = [simplified(x) for x in GLOSSARY.read_text("utf-8").splitlines() if len(x) > 50]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3), min_size=2, max_size=8))
def test_the_counts_of_two_shards_add_up_to_those_of_the_whole(lists):
    # Its number keeps each text from being a copy, and the commas keep phrases from forming.
    texts = [f"{n},{','.join(words)}" for n, words in enumerate(lists)]
    whole, first, second = (count_terms(x, ()) for x in (texts, texts[:1], texts[1:]))
    columns = ["count", "spread", "uses", "opens", "closes"]
    added = first.terms.add(second.terms, fill_value=0).astype(int)
    pd.testing.assert_frame_equal(added[columns], whole.terms[columns])
    assert [list(added.index[x]) for x in np.split(whole.sequence, whole.starts[1:-1])] == lists


def test_an_index_of_several_shards_against_a_loop_and_from_the_cache(tiny_bert, monkeypatch):
    monkeypatch.setattr(index, "BASIS", 200)
    monkeypatch.setattr(index, "PASSAGES_AT_ONCE", 17)
    monkeypatch.setattr("ms_finkw.inputs.corpus.SHARD_CHARACTERS", 2000)
    monkeypatch.setattr("ms_finkw.keywords.shards.map_shards", lambda f, x, _: map(f, x))
    shards = load_shards(Corpus.of(TEXTS), ())
    built = index.load_index(shards, (), 1, encoder := load_encoder(tiny_bert))
    by_shard = [shard.uses(built.keys).T.tocsr() for shard in shards]
    uses = np.hstack([x.toarray() for x in by_shard])
    assert len(shards) > 2 and list(uses.sum(axis=1)) == list(built.terms["spread"])
    assert all(built.keys[term] in TEXTS[text] for term, text in np.argwhere(uses))

    rarity = np.log1p(len(TEXTS) / uses[built.basis].sum(axis=1))
    passages = normalize(np.array([(x * rarity) @ built.words for x in uses[built.basis].T]))
    sums = np.array([(passages - passages.mean(axis=0))[x > 0].sum(axis=0) for x in uses])
    assert built.topics == pytest.approx(whiten(normalize(sums), built.topic_whitening), abs=2e-3)
    marks = [x[:5] for x in by_shard]
    assert built.topic_vectors(marks) == pytest.approx(built.topics[:5], abs=2e-3)
    np.testing.assert_array_equal(built.marked_passages(marks).toarray(), uses[:5] @ uses.T)
    monkeypatch.delattr(index, "build_index")
    np.testing.assert_array_equal(index.load_index(shards, (), 1, encoder).topics, built.topics)


@given(st.text("字。；", max_size=80), st.integers(3, 20))
def test_passages_are_whole_sentences_and_lose_nothing(text, size):
    *pieces, last = cut_at_sentences(text, size)
    assert "".join([*pieces, last]) == text
    assert all(len(x) >= size and x[-1] in "。；" for x in pieces)
    assert not pieces or len(last) >= size // 3
