import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from ms_finkw.training.metrics import Matches, macro_scores
from ms_finkw.training.splits import part_of, split_by_hash


def test_the_parts_have_their_shares():
    parts = split_by_hash(range(5000), str, [0.2, 0.3])
    assert [len(part) / 5000 for part in parts] == pytest.approx([0.2, 0.3, 0.5], abs=0.02)


@given(st.text("股市涨跌Aa1", min_size=1), st.sampled_from("，。! "))
def test_a_copy_in_other_punctuation_or_case_is_in_the_same_part(text, mark):
    assert part_of(text, [0.1] * 9) == part_of(mark.join(text.swapcase()), [0.1] * 9)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_matches_give_the_scores_of_scikit_learn(rows):
    predicted, true = np.array(rows).T
    expected = precision_recall_fscore_support(true, predicted, average="binary", zero_division=0)
    as_sets = [(set(np.flatnonzero(predicted)), set(np.flatnonzero(true)))]
    for matches in Matches.of_flags(predicted, true), Matches.of_sets(as_sets):
        assert list(matches.scores().values()) == pytest.approx(expected[:3])


def test_a_single_label_is_one_label():
    scores = macro_scores(np.array([[1], [1], [0], [0]]), np.array([[1], [0], [0], [0]]))
    assert scores == pytest.approx({"precision": 1, "recall": 0.5, "f1": 2 / 3, "accuracy": 0.75})
