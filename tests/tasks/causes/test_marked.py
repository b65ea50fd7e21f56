import json

import pytest

from ms_finkw import InputError
from ms_finkw.tasks.causes.marked import LABELS, read_marked


def record(text, *fields, colon=": "):
    lines = zip(("文本", *LABELS), (text, *fields), strict=True)
    return "#\n" + "".join(f"{label}{colon}{value}\n" for label, value in lines)


def words(marked):
    return [(marked.text[start:end], start, role) for start, end, role in marked.spans]


OIL = "油价上涨导致运费上涨", "油价", "上涨", "导致", "运费", "上涨"


@pytest.mark.parametrize(("colon", "encoding"), [(": ", "utf-8"), ("：", "gbk"), (":", "utf-16")])
def test_a_repeated_span_goes_beside_its_own_noun(file, colon, encoding):
    text = "我的标注\r\n\r\n" + record(*OIL, colon=colon).replace("\n", "\r\n")
    (marked,), _ = read_marked([file("a.txt", text, encoding)])
    assert words(marked) == [
        ("油价", 0, "cause_noun"),
        ("上涨", 2, "cause_predicate"),
        ("导致", 4, "trigger"),
        ("运费", 6, "effect_noun"),
        ("上涨", 8, "effect_predicate"),
    ]


def test_records_of_one_sentence_merge_and_all_that_is_dropped_is_counted(file):
    text = "股市很稳。加息、缩表拖累股市，S&P 500走低"
    records = (
        record(text, "加息 缩表 通胀", "", "拖累", "股市", ""),
        record(text, "加息、缩表", "", "拖累", "S&P 500", "走低"),
        record("", "", "", "", "", ""),
    )
    (marked,), counts = read_marked([file("a.txt", "".join(records))])
    assert [(word, start) for word, start, _ in words(marked)] == [
        *(("加息", 5), ("缩表", 8), ("拖累", 10), ("股市", 12), ("S&P 500", 15), ("走低", 22))
    ]
    assert counts == {
        "records": 3,
        "records without a text": 1,
        "spans that are not in their text": 1,
        "spans that overlap another": 1,
    }


def test_json_lines_keep_their_offsets(file):
    line = {"text": OIL[0], "spans": [{"role": "Cause_Predicate", "start": 8, "end": 10.0}]}
    (marked,), _ = read_marked([file("a.jsonl", f"\n{json.dumps(line)}\n\n")])
    assert words(marked) == [("上涨", 8, "cause_predicate")]


def test_documents_are_cut_into_sentences_so_that_a_repeat_is_one(file):
    spans = [{"role": "trigger", "start": a, "end": b} for a, b in ((0, 5), (5, 7))]
    lines = (json.dumps({"text": f"快{n}。加息拖累股市。", "spans": spans}) for n in "讯报")
    sentences, counts = read_marked([file("a.jsonl", "\n".join(lines))])
    assert list(map(words, sentences)) == [[], [("拖累", 2, "trigger")], []]
    assert counts["spans that are in no one sentence"] == 2


def with_span(**span):
    return json.dumps({"text": "油价上涨", "spans": [{"role": "trigger", "start": 0} | span]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected JSON Lines, or records"),
        (record(*OIL) + "多余的一行\n", "line 8: a record is"),
        ("中心词: 导致\n", "line 1: a record is"),
        (record("涨" * 2001, "涨", "", "", "", ""), "2,000 characters"),
        (record("油价上涨", "", "", "", "", ""), "nothing to learn"),
        ('{"text": "油价"', "line 1 does not begin a whole JSON value"),
        ('{"text": "油价"}', "record 1: expected"),
        (with_span(end=5), "no span of 4 characters"),
        (with_span(end=2, role="cause"), "'cause' is not one of"),
        (with_span(end=1, text="油价"), "the end is left out"),
    ],
)
def test_refusals_name_the_file_and_the_cause(file, content, message):
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        read_marked([file("bad.txt", content)])


def test_the_papers_set(data):
    sentences, counts = read_marked([data / "causes" / "train.txt"])
    assert (counts["records"], counts["spans that are not in their text"]) == (6534, 64)
    marked = sum(end - start for _, spans in sentences for start, end, _ in spans)
    assert 1 - marked / sum(len(text) for text, _ in sentences) == pytest.approx(0.707, abs=0.01)
