import functools
import re

import pandas as pd
import pytest
from support import GLOSSARY, sentences

from ms_finkw import InputError, expand
from ms_finkw.common.defaults import ASSETS
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.inputs.word_lists import read_seeds
from ms_finkw.keywords import index, shards
from ms_finkw.keywords.scorers import load_scorer

WORDS = ["股票", "债券", "利率", "期货", "基金", "量化宽松", "中信证券", "商业银行"]
TEXTS = [*sentences([*WORDS, "www.gov.cn", "(行情 论坛)"]), "几家商业银行，" * 9 + "股票的黄金股"]


@pytest.fixture(scope="module")
def grow(tiny_bert, tiny_scorer):
    return functools.partial(expand, texts=TEXTS, model=tiny_bert, scorer=load_scorer(tiny_scorer))


def test_terms_are_whole_and_names_addresses_and_menus_are_gone(grow):
    table = grow(["股票"], min_paragraphs=3)
    assert set(table["keyword"]) == set(WORDS) - {"股票", "中信证券"}
    assert all(word in context for word, context in table[["keyword", "context"]].to_numpy())


def test_the_users_lists(grow):
    lists = {"exclude": ["期货"], "dictionary": ["黄金股"], "negative_seeds": ["基金"]}
    table = grow(["股票"], min_paragraphs=3, keep_names=True, **lists)
    assert set(table["keyword"]) == {*WORDS, "黄金股"} - {"股票", "期货", "基金"}


def test_the_reasons_add_up_to_the_score(grow):
    table = grow(["股票", "利率"], texts=GLOSSARY.read_text("utf-8"))
    assert len(table) == 100
    assert table["score"].is_monotonic_decreasing
    sums = [sum(map(float, re.findall(r"[-+][\d.]+", why))) for why in table["why"]]
    assert sums == pytest.approx(list(table["score"]), abs=0.3)


def test_nothing_is_computed_twice(grow, monkeypatch):
    first = grow(["股票"])
    monkeypatch.delattr(shards, "count_terms")
    monkeypatch.setattr(TextEncoder, "_run", None)
    pd.testing.assert_frame_equal(grow(["股票"]), first)
    pd.testing.assert_frame_equal(grow(["股票"], threshold=-1), first)  # which is ranked anew


def test_other_seeds_embed_only_the_words_that_are_new(grow, monkeypatch):
    embedded, embed = [], TextEncoder.embed
    monkeypatch.setattr(TextEncoder, "embed", lambda *x: embedded.extend(x[1]) or embed(*x))
    grow(["股票"])
    monkeypatch.delattr(index, "build_index")
    grow(["债券", "汇率"])
    assert "汇率" in embedded
    assert len(embedded) == len(set(embedded))


def test_a_seed_that_jieba_cuts_apart_is_found_in_the_same_index(grow, monkeypatch):
    grow(["股票"])
    monkeypatch.delattr(index, "build_index")
    table = grow(["股票的黄金"])
    assert table.attrs["notes"] == ["seeds with too little text to go on: 股票的黄金 (1 passage)"]
    assert "specificity" in table.set_index("keyword").loc["商业银行", "why"]


def test_traditional_and_simplified_spellings_are_one_word(grow):
    texts = [text.replace("债券", "債券") if n % 4 else text for n, text in enumerate(TEXTS)]
    expected, found = grow(["期货"]), grow(["期貨"], texts=texts)
    assert list(found["keyword"]) == [x.replace("债券", "債券") for x in expected["keyword"]]
    assert list(found["score"]) == list(expected["score"]) and set(found["seed"]) == {"期貨"}
    assert "債券" not in set(grow(["期货"], texts=texts, exclude=["债券"])["keyword"])


def test_a_term_is_quoted_where_it_stands_alone(grow):
    text = "他给OPEC写了email，又去学习经济学，" + "是的，" * 9 + "好。股票和AI、PE以及经济有关。"
    quotes = grow(["股票"], texts=text).set_index("keyword")["context"]
    assert set(quotes[["AI", "PE", "经济"]]) == {"股票和AI、PE以及经济有关。"}


def test_a_shorter_list_is_the_top_of_a_longer_one_and_the_weak_rows_come_last(grow):
    short, long = (grow(["股票"], texts=GLOSSARY.read_text("utf-8"), top=n) for n in (10, 100))
    assert list(short["keyword"]) == list(long["keyword"][:10])
    assert list(long["weak"]) == [n >= long.attrs["reliable"] for n in range(100)]


def test_typed_seeds_give_what_a_file_gives(finkw, tiny_bert, tiny_scorer, tmp_path):
    (tmp_path / "seeds.txt").write_text("股票\n利率\n", "utf-8")
    flags = "--corpus", GLOSSARY, "--model", tiny_bert, "--scorer", tiny_scorer, "--top", 7
    for name, seeds in ("typed", "股票，利率"), ("file", tmp_path / "seeds.txt"):
        assert finkw("expand", "--seeds", seeds, *flags, "--out", tmp_path / name).status == 0
    typed, file = (pd.read_csv(tmp_path / x / "keywords.csv") for x in ("typed", "file"))
    pd.testing.assert_frame_equal(typed, file)
    lines = (tmp_path / "typed" / "to_collect.txt").read_text("utf-8").splitlines()
    assert lines == [",".join(typed["keyword"][:5]), ",".join(typed["keyword"][5:])]
    assert "no such file" in finkw("expand", "--seeds", "种子.txt", *flags, "--out", tmp_path).err
    assert "finkw collect text" in finkw("expand", "--seeds", "股票", "--out", tmp_path).err


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"threshold": 1}, "no term has a similarity above 1"),
        ({"negative_seeds": ["股票"]}, "both a seed and a negative seed: 股票"),
        ({"graph": "words.npz"}, "--graph needs --method graph"),
        ({"texts": "股票" + "，是的" * 20}, "no term but the seeds"),
    ],
)
def test_mistakes(grow, how, message):
    with pytest.raises(InputError, match=message):
        grow(["股票"], **how)


def test_with_bert_a_negative_seed_pushes_its_own_side_down(bert_base):
    def best(seeds, **how):
        return list(expand(seeds, GLOSSARY.read_text("utf-8"), **how)["keyword"])

    seeds = read_seeds(ASSETS / "seeds.txt")
    before, after = best(seeds), best(seeds, negative_seeds=["外汇"])
    assert "外汇市场" in before[:30] and "外汇市场" not in after
    assert len(set(before[:10]) & set(after[:20])) >= 8  # the other topics stay

    fear = best(["暴跌"], negative_seeds=["上涨"])
    assert "下跌" in fear[:10] and not re.search("[涨升牛]", "".join(fear[:20]))
