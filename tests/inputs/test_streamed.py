import json

import pytest

from ms_finkw import InputError
from ms_finkw.inputs.corpus import DOCUMENT_END, stream_paragraphs
from ms_finkw.inputs.options import DEFAULT_OPTIONS

RECORDS = [{"title": "甲", "content": "股市上涨。\n债市下跌。"}, {"content": "**短讯**"}]


def documents(*paths):
    text = "".join(
        f"{x}|" if x != DOCUMENT_END else "\n" for x in stream_paragraphs(paths, DEFAULT_OPTIONS)
    )
    return text.split()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# 股市上涨。\n\n债市下跌。\n# **短讯**"),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS, indent=1)),
        ("a.csv", 'title;content\n甲;"股市上涨。\n债市下跌。"\n;短讯\n'),
    ],
)
def test_every_form_gives_the_same_documents(file, name, content):
    assert documents(file(name, content, "gbk")) == ["股市上涨。|债市下跌。|", "短讯|"]


def test_a_late_fault_is_an_error_with_its_line_even_in_a_folder(file):
    path = file("texts/a.jsonl", '{"text": "股市"}\n' * 1500 + "{oops")
    assert next(filter(None, stream_paragraphs([path], DEFAULT_OPTIONS))) == "股市"
    with pytest.raises(InputError, match=r"a\.jsonl: line 1501"):
        documents(path.parent)


def test_a_file_of_another_kind_in_a_folder_is_skipped(file, caplog):
    file("texts/a.png", "no text")
    assert documents(file("texts/b.txt", "股市").parent) == ["股市|"] and "a.png" in caplog.text
