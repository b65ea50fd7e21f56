import json
import types

import numpy as np
import pytest

from ms_finkw import extract
from ms_finkw.keywords.headlines import headline_keywords, split_headline
from ms_finkw.tasks.scorer.documents import usable_documents

TITLE, BODY = "大股东减持后股价跳水", "公司公告称，大股东拟减持股份。业绩稳定，股价收低。"


def test_a_headlines_keywords_are_the_terms_that_the_body_has_too():
    assert headline_keywords(TITLE, BODY) == ["股东", "减持", "股价"]
    assert headline_keywords("黄金储备增加", "央行的黄金储备再创新高") == ["黄金储备"]


@pytest.mark.parametrize(
    "line",
    [f"【{TITLE}】{BODY}", f"{TITLE}\t{BODY}", json.dumps({"Title": TITLE, "content": BODY})],
)
def test_extract_prefers_the_terms_of_a_headline(line):
    scorer = types.SimpleNamespace(
        identity=(),
        describe=lambda: {"scorer": "a table", "scorer_encoder": "nothing"},
        score=lambda passages: [
            np.array([{"业绩": 0.5, "减持": 0.2}.get(x.key, 0) for x in p.terms]) for p in passages
        ],
    )
    titled, plain = extract([line, BODY], 2, scorer=scorer)
    assert titled == [("减持", pytest.approx(2 / 3)), ("业绩", 0.5)]
    assert plain == [("业绩", 0.5), ("减持", pytest.approx(0.2))]


@pytest.mark.parametrize("line", [f"【快讯】{BODY}", f"a\t{BODY}\tb", "{not JSON", "[1]", ""])
def test_other_lines_have_no_headline(line):
    assert split_headline(line) == ("", line)


def test_news_without_keywords_trains_on_its_hidden_headlines(tmp_path):
    record = {"title": TITLE, "content": f"【{TITLE}】{BODY}"}
    (tmp_path / "a.jsonl").write_text(json.dumps(record) + '\n{"content": "没有标题"}\n')
    (tmp_path / "b.csv").write_text(f"标题,正文\n{TITLE},{BODY}\n", "gbk")
    (tmp_path / "quiet-day.jsonl").write_text("")
    assert list(usable_documents(tmp_path)) == [(BODY, ("股东", "减持", "股价"))] * 2
