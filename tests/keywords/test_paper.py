import functools

import numpy as np
import pytest
from support import long_paragraph

from ms_finkw import InputError, expand, load_encoder
from ms_finkw.keywords.scorers import load_scorer

TEXTS = [
    long_paragraph("股票上涨，债券下跌，基金和期货也下跌"),
    long_paragraph("加息之后又降息，利率和债券受到影响"),
    long_paragraph("黄金和原油"),
]


@pytest.fixture(scope="module")
def grow(tiny_bert, tiny_scorer):
    scorer = load_scorer(tiny_scorer)
    return functools.partial(expand, texts=TEXTS, method="paper", model=tiny_bert, scorer=scorer)


@pytest.fixture(scope="module")
def everything(grow):
    return grow({"上涨": "micro", "加息": "macro", "汇率": "macro"}, threshold=-1)


def test_rows_are_the_words_of_the_seeds_texts_best_first(everything):
    table = everything.set_index("keyword")
    assert {"下跌", "降息", "债券"} <= set(table.index)
    assert {"上涨", "加息", "黄金"}.isdisjoint(table.index)
    assert table["score"].is_monotonic_decreasing
    assert table.loc["下跌", ["seed", "group", "count"]].tolist() == ["上涨", "micro", 2]
    assert all(word in context for word, context in table["context"].items())


def test_an_absent_seed_is_named(everything):
    assert everything.attrs["notes"] == ["seeds that are not in the corpus: 汇率"]


def test_similarity_is_the_cosine_of_the_layer_before_the_last(everything, tiny_bert):
    encoder = load_encoder(tiny_bert, layer=-2)
    words, seeds = (encoder.embed(list(everything[column])) for column in ("keyword", "seed"))
    cosines = (words * seeds).sum(1) / np.sqrt((words**2).sum(1) * (seeds**2).sum(1))
    np.testing.assert_allclose(everything["similarity"], cosines, atol=1e-4)


def test_the_threshold_keeps_exactly_the_words_above_it(grow, everything):
    threshold = everything["similarity"].nlargest(4)[2:].mean()
    kept = grow(["上涨", "加息"], threshold=threshold)
    assert set(kept["keyword"]) == set(everything.nlargest(3, "similarity")["keyword"])


def test_candidates_are_terms_in_their_commonest_spelling(grow):
    texts = map(
        long_paragraph, ["我们的GDP和债券，2006年3.5%，股票", "股票，GDP，gdp，利率，Product"]
    )
    table = grow(["股票"], texts=list(texts), threshold=-1)
    assert dict(table[["keyword", "count"]].to_numpy()) == {"GDP": 3, "债券": 1, "利率": 1}


def test_an_everyday_word_goes_only_where_there_is_text_enough_to_tell(grow):
    for filler, kept in ("黄金", True), ("股票", False):
        texts = [
            long_paragraph("股票，消息，利率"),
            *(f"{filler}{n}" + "，的" * 900 for n in range(10)),
        ]
        words = set(grow(["股票"], texts=texts, threshold=-1)["keyword"])
        assert ("消息" in words, "利率" in words) == (kept, True)


def test_no_seed_in_the_corpus(grow):
    with pytest.raises(InputError, match="no seed occurs in the corpus: 汇率"):
        grow(["汇率"])
