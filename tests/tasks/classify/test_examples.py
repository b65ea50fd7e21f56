"""Folds, windows and scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import VOCABULARY

from ms_finkw import InputError
from ms_finkw.tasks.classify.dataset import TEST, check_vocabulary, make_examples, read_dataset
from ms_finkw.tasks.classify.labelled import LabelledText
from ms_finkw.tasks.classify.settings import LabelledFiles
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.metrics import macro_scores

TOKENIZER = WordPiece(VOCABULARY)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=1))
def test_scores_of_one_label_equal_scikit_learns(pairs):
    true, called = np.array(pairs).T
    expected = metrics.precision_recall_fscore_support(
        true, called, average="macro", zero_division=0
    )
    found = macro_scores(np.eye(6)[true], np.eye(6)[called])
    assert list(found.values()) == pytest.approx(
        [*expected[:3], metrics.accuracy_score(true, called)]
    )


def test_scores_of_many_labels_equal_scikit_learns():
    true, called = np.random.default_rng(0).random((2, 50, 4)) < 0.3
    expected = metrics.precision_recall_fscore_support(true, called, average="macro")
    found = macro_scores(true, called)
    assert list(found.values()) == pytest.approx(
        [*expected[:3], metrics.accuracy_score(true, called)]
    )


@given(st.integers(0, 40), st.integers(0, 40))
def test_a_window_always_holds_its_target(before, after):
    row = LabelledText("的" * before + "股票" + "的" * after, target=(before, before + 2))
    (example,) = make_examples([row], TOKENIZER, 16)
    assert example.ids[example.targets[0]].tolist() == TOKENIZER.ids("股票")
    assert len(example.ids) == min(before + after + 4, 16)


def test_the_targets_of_a_text_share_a_pass():
    rows = [LabelledText("股票和债券", target=x) for x in ((0, 2), (3, 5))]
    assert [x.rows for x in make_examples(rows, TOKENIZER, 16)] == [[0, 1]]


@pytest.mark.parametrize(
    ("text", "message"), [("丂丄股票", "does not know 50%"), ("かがく", "strips the voicing marks")]
)
def test_text_that_the_vocabulary_does_not_suit_is_refused(text, message):
    tokenizer = WordPiece([*VOCABULARY, "か", "##か", "##く"])
    with pytest.raises(InputError, match=message):
        check_vocabulary([LabelledText(text)] * 50, tokenizer, "it")


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("怪,正 负", "新,正", "all but 1 rows have one label, and '怪' has"),
        ("", "第1句,正", "every text to test on is also among"),
        ("", "新,1", "shares no label"),
    ],
)
def test_files_that_would_give_a_false_score_are_refused(file, train, test, message):
    rows = "".join(f"第{n}句,{'正负'[n % 2]}\n" for n in range(200))
    files = [file("a.csv", f"text,label\n{rows}{train}")], [file("b.csv", f"text,label\n{test}")]
    with pytest.raises(InputError, match=message):
        read_dataset(LabelledFiles(**dict(zip(("train", "test"), files, strict=False))))


def test_the_test_is_fixed_and_a_text_lies_in_one_fold(file):
    lines = [f"第{n // 2}句,{n % 3}" for n in range(4000)]
    data = read_dataset(LabelledFiles(train=[file("a.csv", "\n".join(["text,label", *lines]))]))
    assert (data.folds[::2] == data.folds[1::2]).all() and list(data.parts()) == ["test"]
    assert np.bincount(data.folds - TEST) / 4000 == pytest.approx([0.2, *[0.16] * 5], abs=0.03)


def test_a_test_file_that_repeats_training_texts_is_also_scored_without_them(file):
    train, test = (
        file(name, "text,label\n" + "".join(f"第{n}句{end},{n % 2}\n" for n in numbers))
        for name, numbers, end in (("a.csv", range(30), ""), ("b.csv", range(26, 36), "！"))
    )
    parts = read_dataset(LabelledFiles(train=[train], test=[test])).parts()
    assert (parts["test"].tolist(), parts["unseen"].tolist()) == (
        [*range(30, 40)],
        [*range(34, 40)],
    )
