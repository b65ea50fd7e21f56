"""The right result for each small input in fixtures/cases."""

import json

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES

from ms_finkw import InputError, convert, extract, forecast, load_encoder
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.word_lists import read_seeds, read_variants, read_words

CASES = FIXTURES / "cases"


def search(name):
    return read_search([CASES / f"{name}.csv"]).values


@pytest.mark.parametrize(
    "name", ["utc-stamps", "csmar-coded", "stooq-polish", "total-return", "one-number-column"]
)
def test_the_closes(name):
    close = read_prices(CASES / f"{name}.csv").bars["close"]
    assert (len(close), close["2021-03-01"]) == (15, 5000)


@pytest.mark.parametrize("name", ["csmar-coded", "stooq-polish"])
def test_the_range_and_volume_without_names(name):
    assert read_prices(CASES / f"{name}.csv").bars.iloc[0].tolist() == [5000, 5020, 4980, 900]


def test_two_tickers_need_a_choice():
    path = CASES / "yfinance-two-tickers.csv"
    with pytest.raises(InputError, match=r"000001.SS, 000300.SS. Choose one with --code"):
        read_prices(path)
    chosen = read_prices(path, MarketOptions(code="000300"))
    assert chosen.bars.iloc[0].tolist() == [5000, 5020, 4980, 900]


def test_prices_in_utc_give_the_same_forecast():
    volumes = read_search([CASES / "utc-search.csv"])
    local, utc = (
        forecast(read_prices(CASES / f"utc-forecast-{zone}.csv"), volumes, models="ridge").forecasts
        for zone in ("local", "utc")
    )
    pd.testing.assert_frame_equal(local, utc)


def test_volumes_in_another_unit_are_named_and_converted(caplog):
    volumes = read_prices(CASES / "volume-unit.csv").bars["volume"]
    assert all(str(day.date()) in caplog.text for day in volumes.index[[250, 300, 350]])
    assert volumes.max() < 20 * volumes.min()


def test_an_unfinished_week():
    assert search("is-partial").index[-1] == pd.Timestamp("2021-04-18")


@pytest.mark.parametrize(
    ("name", "series", "days", "day", "value"),
    [
        ("pytrends-daily", ["股市"], None, "2021-03-01", 20),
        ("dates-across", ["基金", "股市"], 14, "2021-03-02", 901),
        ("long-by-ticker", ["AAA", "BBB"], 14, "2021-03-01", None),
        ("month-rows", ["股市"], 61, "2021-04-01", 700),
        ("trends-monthly", ["股市"], None, "2021-02-01", 42),
        ("baidu-by-region", ["股市"], None, "2021-03-01", 900),
    ],
)
def test_the_series(name, series, days, day, value):
    found = search(name)
    assert list(found) == series
    assert set(found.count()) == {days or len(found)}
    assert found.loc[day, series[-1]] == value or value is None


def test_short_posts_have_their_dates():
    documents = list(Corpus.of_files([CASES / "short-posts.csv"]).documents(dated=True))
    assert len([document for document in documents if document.time]) == 6


@pytest.mark.parametrize("name", ["hard-wrapped.txt", "two-paragraphs.docx"])
def test_two_paragraphs(name):
    assert len(Corpus.of_files([CASES / name]).paragraphs()) == 2


def test_one_long_line_is_as_much_work_as_many():
    """The work grows with the square of a paragraph's length."""
    whole, split = (
        np.array([len(x.text) for x in Corpus.of_files([CASES / name]).paragraphs()])
        for name in ("one-line.txt", "one-line-split.txt")
    )
    assert whole.max() < 2100
    assert whole.sum() == pytest.approx(split.sum(), rel=0.02)


@pytest.mark.parametrize("read", [read_seeds, read_words, read_variants])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sogou", "股票 基金 融资融券"),
        ("sogou-long", "股票 全国中小企业股份转让系统"),
        ("word-count", "北向资金 融资融券 量化宽松"),
        ("jieba-as-seeds", "北向资金 融资融券 量化宽松"),
    ],
)
def test_only_the_words_of_a_lexicon(read, name, words):
    assert list(read(CASES / f"{name}.txt")) == words.split()


def test_no_keyword_starts_inside_an_abbreviation(tiny_scorer):
    (found,) = extract((CASES / "fragment.txt").read_text("utf-8"), None, scorer=tiny_scorer)
    assert "沪深300" in dict(found)
    assert not [word for word, _ in found if word.startswith("深")]


@pytest.mark.parametrize("name", ["spare-rows", "added-tokens", "one-capital"])
def test_the_model_loads_and_converts(name, tmp_path):
    convert(CASES / name, tmp_path / "copy", "mindspore")
    texts = ["GDP，北向资金股票", "基金"]
    ours, copy = (load_encoder(x).embed(texts) for x in (CASES / name, tmp_path / "copy"))
    np.testing.assert_array_equal(ours, copy)


def test_an_added_token_stays_whole_as_in_transformers():
    transformers = pytest.importorskip("transformers")
    text, ours = "股票北向资金gdp北向", load_checkpoint(CASES / "added-tokens").tokenizer
    theirs = transformers.BertTokenizer.from_pretrained(CASES / "added-tokens")
    assert ours.framed(ours.ids(text)) == theirs(text)["input_ids"]
    assert ours(text).offsets[2:4] == [(2, 6), (6, 9)]


def test_one_capital_does_not_override_lower_casing(finkw):
    assert (
        finkw("similarity", "GDP", "CPI", "--model", CASES / "one-capital").out == "CPI\t0.9701\n"
    )


def test_pooling_survives_convert_and_embed_uses_it(finkw, tmp_path):
    finkw("convert", CASES / "cls-pooling", tmp_path / "copy", "--to", "mindspore")
    plain = load_encoder(CASES / "cls-pooling", layer=-1, pooling="mean")
    ((_, states),) = plain.states([plain.tokenizer.framed(plain.tokenizer.ids("股票"))])
    found = json.loads(finkw("embed", "股票", "--model", tmp_path / "copy").out)
    np.testing.assert_allclose(found, states[0], atol=1e-6)
    np.testing.assert_allclose(plain.embed("股票")[0], states.mean(0), atol=1e-6)
