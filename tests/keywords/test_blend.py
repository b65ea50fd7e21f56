import functools
import re

import pandas as pd
import pytest
from support import GLOSSARY, sentences

from ms_finkw import InputError, expand
from ms_finkw.common.defaults import ASSETS
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.inputs.word_lists import read_seeds
from ms_finkw.keywords.scorers import load_scorer
from ms_finkw.text import stream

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
    monkeypatch.delattr(stream, "_cut_on_all_cores")
    monkeypatch.setattr(TextEncoder, "_run", None)
    pd.testing.assert_frame_equal(grow(["股票"]), first)
    pd.testing.assert_frame_equal(grow(["股票"], threshold=-1), first)  # which is ranked anew


def test_other_seeds_embed_only_the_words_that_are_new(grow, monkeypatch):
    embedded, embed = [], TextEncoder.embed
    monkeypatch.setattr(TextEncoder, "embed", lambda *x: embedded.extend(x[1]) or embed(*x))
    grow(["股票"])
    monkeypatch.delattr(stream, "_cut_on_all_cores")
    grow(["债券", "汇率"])
    assert "汇率" in embedded
    assert len(embedded) == len(set(embedded))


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


def test_with_bert_a_negative_seed_pushes_its_topic_down(bert_base):
    def best(**how):
        table = expand(read_seeds(ASSETS / "seeds.txt"), GLOSSARY.read_text("utf-8"), **how)
        return list(table["keyword"])

    before, after = best(), best(negative_seeds=["债券"])
    assert "债券市场" in before[:10] and "国债" in before
    assert "债券市场" not in after[:20] and "国债" not in after
    assert len(set(before[:10]) & set(after[:20])) >= 8  # the other topics stay
