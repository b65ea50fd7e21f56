import json
from collections import Counter

import pytest

from ms_finkw import InputError
from ms_finkw.inputs.options import DEFAULT_OPTIONS, TableOptions
from ms_finkw.tasks.classify.labelled import LabelledText, read_labelled, read_rows

ROWS = [LabelledText("股价大涨", ("1",)), LabelledText("利润下滑", ("0",))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\n股价大涨,1\n利润下滑,0\n"),
        ("a.txt", "标注结果\n\n标签\t文本\r\n1.0\t股价大涨\r\n\r\n0\t利润下滑\r\n\t尚未标注\r\n"),
        ("a.jsonl", '{"Text": "股价大涨", "Label": 1}\n{"Text": "利润下滑", "Label": 0}'),
        ("a.json", '[["股价大涨", 1], ["利润下滑", 0]]'),
    ],
)
def test_every_form_gives_the_same_rows(file, name, content):
    assert read_labelled([file(name, content, "gbk")], DEFAULT_OPTIONS) == ROWS


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("外国 公司", ("公司", "外国")),
        ("B；a", ("a", "b")),
        ("['a', 'b']", ("a", "b")),
        ("Very Good", ("very good",)),
        ([], ()),
    ],
)
def test_several_labels(file, cell, labels):
    path = file("a.jsonl", json.dumps({"text": "股价", "labels": cell}))
    assert read_labelled([path], DEFAULT_OPTIONS)[0].labels == labels


def test_chabsa_keeps_its_offsets_and_drops_the_neutral(file):
    opinions = [
        {"target": "売上", "polarity": polarity, "from": start, "to": start + 2}
        for polarity, start in (("positive", 0), ("negative", 6), ("neutral", 0))
    ]
    report = {
        "header": {},
        "sentences": [{"sentence": "売上は増え、売上は減った", "opinions": opinions}],
    }
    rows = read_labelled([file("chabsa/a_ann.json", json.dumps(report)).parent], DEFAULT_OPTIONS)
    assert [row[1:] for row in rows] == [(("positive",), (0, 2)), (("negative",), (6, 8))]


def test_a_column_named_target_may_hold_the_labels(file):
    path = file("a.csv", "text,target\n股价大涨,1\n利润下滑,0\n")
    with pytest.raises(InputError, match="--column label=NAME"):
        read_labelled([path], DEFAULT_OPTIONS)
    assert read_labelled([path], TableOptions({"label": "target"})) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label,target\n股价大涨,1,利润\n", "line 2: the target '利润' is not in its text"),
        ("text,label,target\n股价大涨,1,股价\n利润下滑,0,\n", "some rows have a target"),
        ("text,label\n股价,大涨,1\n", "line 2: more cells"),
        ("text,label\n", "it has no rows"),
        ("text,label\n股价,#N/A\nnan,1\n利润,，\n", "no row has both"),
        ('text\tlabel\n"涨停\t1\n他说"\t0\n', "line 3: a stray quotation mark"),
    ],
)
def test_refusals(file, content, message):
    with pytest.raises(InputError, match=f"a.csv: {message}"):
        read_labelled([file("a.csv", content)], DEFAULT_OPTIONS)


def test_the_papers_sets(data):
    opinions = Counter(row.labels for row in read_labelled([data / "chabsa"], DEFAULT_OPTIONS))
    assert opinions == {("positive",): 4334, ("negative",): 3131}
    assert (
        len({row.labels for row in read_labelled([data / "economy-watchers"], DEFAULT_OPTIONS)})
        == 5
    )


def test_json_lines_of_pairs_give_a_row_each(file):
    path = file("a.jsonl", '["涨了", "好"]\n["跌了", "坏"]\n')
    assert read_rows(path, TableOptions()) == [("涨了", None, None), ("跌了", None, None)]
    assert [row.labels for row in read_labelled([path], TableOptions())] == [("好",), ("坏",)]
