import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

from ms_finkw.tasks.scorer.documents import KeywordedDocument, read_keyworded
from ms_finkw.tasks.scorer.examples import draw_pairs, rule_says_keyword
from ms_finkw.training.metrics import Matches, in_percent, precision_at_recall

WORDS = st.sampled_from(["股票", "利率", "GDP", "gdp", "央行", "债券市场", "货币政策", "的", "，"])


@given(st.lists(WORDS), st.lists(WORDS, unique_by=str.lower), st.sampled_from(["paper", "hard"]))
def test_pseudo_keywords_are_one_to_one_from_the_text_and_never_true(words, keywords, style):
    document = KeywordedDocument("".join(words), tuple(keywords))
    pairs = draw_pairs(document, style, 0)
    true, false = ([word for word, label in pairs if label == wanted] for wanted in (True, False))
    assert len(true) == len(false) == len(set(false))
    assert set(true) <= set(keywords)
    assert all(word in document.text for word in false)
    assert {word.lower() for word in false}.isdisjoint(map(str.lower, keywords))
    if style == "hard":
        assert list(map(len, true)) == list(map(len, false))
        assert all(word.lower() in document.text.lower() for word in true)


def test_the_seed_decides_the_draw():
    document = KeywordedDocument("股票，利率，央行，债券，基金，黄金，期货，原油", ("股票", "利率"))
    draws = [tuple(draw_pairs(document, "paper", seed)) for seed in (0, 0, 1, 2, 3)]
    assert draws[0] == draws[1]
    assert len(set(draws)) > 2


def test_the_shortcut_solves_much_of_the_papers_pairs_and_not_the_hard_ones(data):
    documents = list(read_keyworded(data / "csl" / "dev.tsv"))

    def scores(style):
        pairs = [(d.text, *pair) for d in documents for pair in draw_pairs(d, style, 0)]
        called = np.array([rule_says_keyword(text, word) for text, word, _ in pairs])
        return in_percent(
            Matches.of_flags(called, np.array([label for *_, label in pairs])).scores()
        )

    paper = scores("paper")
    assert (paper["precision"], paper["recall"]) == pytest.approx((99.4, 61), abs=2)
    assert scores("hard")["precision"] < 55


def test_wilsons_interval():
    from statsmodels.stats.proportion import proportion_confint

    expected = proportion_confint(81, 263, method="wilson")
    assert Matches(81, 263, 100).precision_interval() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_the_precision_at_a_recall_lies_on_the_curve_of_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true = random.random(60) < 0.5
    scores = (true + random.normal(size=60)).round(1)  # with ties
    precisions, recalls, _ = precision_recall_curve(true, scores)
    expected = precisions[recalls >= 0.85][-1]
    assert precision_at_recall(scores, true, 0.85) == pytest.approx(expected)
