import csv
import gzip
import json
import re
import unicodedata

import numpy as np
import opencc
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_finkw import InputError, mentions
from ms_finkw.inputs.search import as_search, read_search

SIMPLIFY = opencc.OpenCC("t2s").convert
PIECES = ["股市", "A股", "Ａ股", "AI", "said", "匯率", "汇率", "大涨", "，", " "]
DOCUMENTS = st.tuples(
    st.sampled_from(["2021-03-01", "2021-03-03"]),
    st.lists(st.sampled_from(PIECES), max_size=4).map(lambda x: "".join(x) + "了"),
)


def brute_force(documents, words):
    """Each day's counts and its number of documents."""
    by_day = {}
    for day, text in documents:
        text = SIMPLIFY(unicodedata.normalize("NFKC", text).lower())
        by_day.setdefault(day, {}).setdefault("".join(text.split()), text)
    edge = {True: "(?<![a-z])", False: ""}, {True: "(?![a-z])", False: ""}
    patterns = [edge[0][x[0].isascii()] + x.lower() + edge[1][x[-1].isascii()] for x in words]
    return [
        (day, word, sum(map(bool, map(re.compile(pattern).search, texts.values()))), len(texts))
        for day, texts in sorted(by_day.items())
        for word, pattern in zip(words, patterns, strict=True)
    ]


def lines_in(path):
    return gzip.decompress(path.read_bytes()).decode("utf-8-sig").strip().split("\n")


def rows(table):
    return list(
        table.astype({"date": str}).drop(columns="value").itertuples(index=False, name=None)
    )


@given(st.lists(DOCUMENTS, min_size=1, max_size=12))
def test_counts_equal_a_brute_force(documents):
    words = ["股市", "A股", "AI", "汇率"]
    found = mentions(pd.DataFrame(documents, columns=["date", "text"]), words)
    assert rows(found) == brute_force(documents, words)
    assert list(found["value"]) == list(found["count"] / found["documents"])


def test_real_headlines_with_no_flags(data):
    words, files = (
        ["疫情", "股市", "GDP", "一带一路"],
        sorted((data / "headlines").iterdir())[48:72],
    )
    lines = (x for file in files for x in csv.reader(lines_in(file)))
    found = mentions(files, words)
    assert rows(found) == brute_force(((day, text) for text, day, _ in lines), words)
    peak = found.loc[found["value"][found["keyword"] == "疫情"].idxmax(), "date"]
    assert pd.Timestamp("2020-01-20") < peak < pd.Timestamp("2020-03-31")


def test_real_telegrams_with_no_flags(data):
    words, files = (
        ["黄金", "AI", "ETF", "A股", "美联储"],
        sorted((data / "telegrams").iterdir())[:10],
    )
    records = [json.loads(line) for file in files for line in lines_in(file)]
    documents = [(x["date"], f"{x['title']}\n{x['content']}") for x in records]
    assert rows(mentions(files, words)) == brute_force(documents, words)


def test_reprints_count_once_across_shards_and_undated_rows_are_named(monkeypatch, caplog):
    monkeypatch.setattr("ms_finkw.inputs.corpus.SHARD_CHARACTERS", 1)
    monkeypatch.setattr("ms_finkw.keywords.mentions.map_shards", lambda f, x, _: map(f, x))
    days = pd.to_datetime(["2021-03-01", "2021-03-02", "2021-03-01", None])
    posts = pd.DataFrame({"标题": ["股市涨了", "股市涨了", "股市 涨了", "股市"]}, days)
    assert rows(mentions(posts, "股市")) == [
        ("2021-03-01", "股市", 1, 1),
        ("2021-03-02", "股市", 1, 1),
    ]
    assert "left out 1 documents" in caplog.text
    twice = posts.assign(date=days).set_index("date", drop=False)
    assert mentions(twice, "股市", {"text": 1}).equals(mentions(posts, "股市"))


def test_a_word_is_found_across_a_wrapped_line_and_not_in_an_address(file):
    text = "今天的市场十分平静，详见 http://a.example/etf 上的几家银行和证券\n公司的股价。\n"
    found = mentions(file("2021-03-01 简报.txt", text), ["证券公司", "ETF"])
    assert list(found["count"]) == [1, 0]


def test_the_command_counts_variants_and_search_reads_its_file(finkw, file, tmp_path):
    posts = "2021-03-01,股票价格和股价\n2021-03-01,股票价格\n2021-03-01,=1+1\n2021-03-04,股价\n"
    words = file("keywords.csv", "keyword,score,variants\n股价,2,股票价格、股票市价\n'=1+1,1,\n")
    flags = (
        "--corpus",
        file("posts.csv", "date,text\n" + posts),
        "--keywords",
        words,
        "--out",
        tmp_path,
    )
    assert finkw("mentions", *flags).status == 0
    table = pd.read_csv(tmp_path / "mentions.csv")
    assert ",".join(table) == "date,keyword,value,count,documents"
    assert table.drop(columns="value").to_numpy().tolist() == [
        ["2021-03-01", "股价", 2, 3],
        ["2021-03-01", "'=1+1", 1, 3],
        ["2021-03-04", "股价", 1, 1],
        ["2021-03-04", "'=1+1", 0, 1],
    ]
    for search in read_search([tmp_path / "mentions.csv"]), as_search(table):
        np.testing.assert_allclose(search.values["股价"], [2 / 3, 1])
        assert list(search.documents["股价"]) == [3, 1]


def test_text_without_dates_says_where_they_come_from(file):
    with pytest.raises(InputError, match="no document has a date with its year"):
        mentions(file("a.csv", "time,text\n03-22 12:00,股市涨了\n"), ["股市"])
