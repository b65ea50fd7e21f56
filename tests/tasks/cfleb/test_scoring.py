import json
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from ms_finkw.tasks.cfleb.benchmark import TASKS, rouge
from ms_finkw.tasks.cfleb.scoring import read_parts

TEXT = st.text("股市涨跌a1 ", max_size=80)


def their_f1(true, called):
    marks = MultiLabelBinarizer().fit([*true, *called, ["spare", "labels"]])
    return 100 * metrics.f1_score(*map(marks.transform, (true, called)), average="micro")


@pytest.fixture
def score(finkw, file):
    def run(task, gold, predictions, *flags):
        paths = (
            file(name, json.dumps(x)) for name, x in (("g.json", gold), ("p.json", predictions))
        )
        result = finkw(
            "cfleb",
            "score",
            "--task",
            task,
            "--gold",
            next(paths),
            "--predictions",
            next(paths),
            *flags,
        )
        return result.err if result.status else json.loads(result.out)

    return run


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=3))
def test_rouge_equals_rouge_scores(pairs):
    characters = types.SimpleNamespace(tokenize=lambda text: list(text.replace(" ", "")))
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=characters)
    expected = [[100 * x.fmeasure for x in scorer.score(*pair).values()] for pair in pairs]
    assert list(rouge(pairs).values()) == pytest.approx(np.mean(expected, axis=0))


def test_finnl_and_finfe_equal_scikit_learns(score):
    random, names = np.random.default_rng(0), np.array(["中国", "外国", "公司", "债券"])
    true, called = ([names[x].tolist() for x in rows] for rows in random.random((2, 40, 4)) < 0.4)
    rows = ([[str(n), " ".join(x)] for n, x in enumerate(its)] for its in (true, called))
    assert score("FinNL", *rows)["score"] == pytest.approx(their_f1(true, called))
    true, called = random.integers(3, size=(2, 40)).tolist()
    found = score("finfe", [["文", n] for n in true], list(map(str, called)))
    assert found["score"] == pytest.approx(100 * metrics.accuracy_score(true, called))


def test_finre_scores_each_input_once_as_a_set(score):
    inputs = [("甲", "乙"), ("甲", "乙"), ("乙", "甲"), ("甲", "丙")]
    gold, predicted = (
        [[*pair, label, "句"] for pair, label in zip(inputs, labels, strict=True)]
        for labels in (["合作", "持股", "合作", "unknown"], ["持股", "合作", "竞争", "unknown"])
    )
    found = score("finre", gold, predicted)
    sets = [["合作", "持股"], ["合作"], ["unknown"]], [["合作", "持股"], ["竞争"], ["unknown"]]
    assert found["score"] == pytest.approx(their_f1(*sets))
    assert found["without_unknown"] == pytest.approx(their_f1(*(x[:2] for x in sets)))


def test_finqa_divides_lists_and_not_numbers(score):
    found = score("finqa", [["问？文", "1,000元,甲"], ["问？文", "A B"]], ["甲，1,500元", "ab"])
    assert found["score"] == pytest.approx(
        their_f1([["1,000元", "甲"], ["ab"]], [["甲", "1,500元"], ["ab"]])
    )


def test_finnsp_is_the_mean_of_two_scores(score):
    gold = [["n", "", "文", "甲;乙", *x] for x in (("1", "甲;乙"), ("0", ""), ("1", "乙"))]
    found = score("finnsp", gold, ["甲", "乙", "乙"])
    parts = 100 * metrics.f1_score([1, 0, 1], [1, 1, 1]), their_f1(["甲乙", "", "乙"], "甲乙乙")
    assert [found[x] for x in ("negative", "subjects", "score")] == pytest.approx(
        [*parts, np.mean(parts)]
    )


def test_finnsp_as_other_systems_write_it(score):
    gold = [["n", "", "文", "甲;乙", *x] for x in (("1", "甲;乙"), ("0", ""), ("0", ""))]
    written = (1.0, "乙,甲"), (False, "无"), (0, float("nan"))
    assert score("finnsp", gold, [[*gold[0][:4], *x] for x in written])["score"] == 100
    assert "must be in words" in score("finnsp", gold, [1, 0, 0])


def test_rows_whose_text_was_trained_on_are_set_apart(score, file):
    train = file("t.json", json.dumps([["涨了！", 2]]))
    found = score("finfe", [["涨了", 2], ["跌了", 0]], [2, 2], "--train", train)
    assert (found["score"], found["unseen"]) == (50, {"score": 0, "rows": 1})


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([2], "p.json: 1 predictions for 2 rows"),
        ([2, 0, 1], "3 predictions for 2 rows"),
        ([["跌了", 0], ["涨了", 2]], "row 1 is about another text"),
        ([2, None], "row 2: it is None"),
        ([1, -1], "row 2: the answer is -1"),
    ],
)
def test_missing_extra_and_shuffled_rows_are_refused(score, predictions, message):
    assert message in score("finfe", [["涨了", 2], ["跌了", 0]], predictions)


def test_the_released_files(data, finkw, tmp_path):
    """A task's own targets score 100, and FinFE's commonest label its known 43.9."""
    for name, task in TASKS.items():
        train, test, whole = read_parts(data / "cfleb", name)
        targets = dict(task.examples(test))
        perfect = [task.answered(row, targets.get(task.prompt(row), "")) for row in test]
        assert task.score(test, perfect)["score"] > 99.5
        assert not whole or not {*map(task.document, train)} & {*map(task.document, test)}
    finkw("cfleb", "predict", "--trivial", "--data", data / "cfleb", "--out", tmp_path)
    found = json.loads(
        finkw("cfleb", "score", "--gold", data / "cfleb", "--predictions", tmp_path).out
    )
    assert round(found["tasks"]["finfe"]["score"], 1) == 43.9
    assert found["score"] == pytest.approx(np.mean([x["score"] for x in found["tasks"].values()]))
