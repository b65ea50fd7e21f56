import types

import numpy as np
import pytest

from ms_finkw import extract
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.extraction import keyword_f1
from ms_finkw.keywords.scorers import load_scorer
from ms_finkw.tasks.scorer.documents import read_keyworded


@pytest.fixture(scope="module")
def built_in(bert_base):
    return load_scorer(at_hand=TextEncoder(bert_base, 8))


def test_keywords_are_terms_and_never_clauses(built_in):
    (found,) = extract(["央行宣布降准，沪深300指数大涨。"], scorer=built_in)
    words = [word for word, _ in found]
    assert "降准" in words
    assert all(len(word) <= 7 and "，" not in word for word in words)


def test_a_term_after_600_characters_is_found(built_in):
    (found,) = extract(["是的，" * 200 + "量化宽松"], scorer=built_in)
    assert "量化宽松" in [word for word, _ in found]


def test_every_document_gets_its_own_answer_in_order(tiny_scorer):
    found = extract(["债券", "", "。", "GDP"], scorer=tiny_scorer)
    assert [[word for word, _ in row] for row in found] == [["债券"], [], [], ["GDP"]]


def test_a_term_within_a_better_one_loses_a_quarter_of_its_odds():
    given = {"货币政策": 0.9, "货币": 0.5, "利率": 0.45}
    scorer = types.SimpleNamespace(
        identity=(),
        describe=lambda: {"scorer": "a table", "scorer_encoder": "nothing"},
        score=lambda passages: [np.array([given.get(t.key, 0) for t in p.terms]) for p in passages],
    )
    (found,) = extract(["货币政策。货币，利率。"], 3, scorer=scorer)
    assert [word for word, _ in found] == ["货币政策", "利率", "货币"]
    assert [score for _, score in found] == pytest.approx([0.9, 0.45, 0.75 / 1.75])


def test_micro_f1_counts_keywords_that_are_not_in_the_text():
    # 2 hits of 4 found and 6 true: precision 1/2, recall 1/3
    assert keyword_f1([["a", "B"], ["c", "d"]], [["A", "b", "x"], ["y", "z", "w"]]) == 40


def test_the_built_in_scorer_is_far_above_tf_idf_on_unseen_abstracts(built_in, data):
    texts, true = zip(*list(read_keyworded(data / "csl" / "test.tsv"))[:60], strict=True)
    found = [[word for word, _ in row] for row in extract(texts, scorer=built_in)]
    assert keyword_f1(found, true) > 25  # TF-IDF has 15; 60 documents leave about 3 points of noise
