"""A known table, written in random shapes, reads back as it was or is refused."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.prices import as_prices, read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.inputs.word_lists import read_seeds

DATE_FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y年%m月%d日", "%d/%m/%Y", "%b %d, %Y"]
TRIALS = 150


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def saved(random, path, rows):
    """Save rows with any separator, encoding and line end, and perhaps a title and empty rows."""
    text, separator = io.StringIO(), pick(random, ",", "\t", ";", "|")
    title = pick(random, [], [["数据导出"], []])
    writer = csv.writer(text, delimiter=separator, lineterminator=pick(random, "\n", "\r\n"))
    writer.writerows([*title, *rows, *pick(random, [], [[], ["来源"]])])
    path.write_bytes(text.getvalue().encode(pick(random, "utf-8", "utf-8-sig", "gbk", "utf-16")))
    return path


def shuffled(random, rows):
    return pick(random, rows, rows[::-1], [rows[n] for n in random.permutation(len(rows))])


def search_rows(random, truth):
    """Long, wide, across or by months, perhaps with rows for single regions and devices too."""
    form, shape = pick(random, *DATE_FORMS), pick(random, "long", "wide", "across", "months")
    label = pick(random, "keyword", "关键词", "ticker", "topic")
    names, parts = pick(
        random,
        ([], [[]]),
        (["地区"], [["全国"], ["北京"]]),
        (["scope"], [["上海"], ["全国"]]),
        (["type", "area"], [["all", 0], ["pc", 0], ["all", 911]]),
    )
    whole = next(x for x in parts if {"全国", "all", 0} >= set(x))
    tables = [(part, truth if part == whole else truth // 2) for part in parts]
    days = list(truth.index.strftime(form))
    if shape == "wide":
        header = [pick(random, "date", "日期", "when"), *names, *truth]
        rows = [[d, *p, *x] for p, t in tables for d, x in zip(days, t.to_numpy(), strict=True)]
    elif shape == "long":
        header = [label, "date", *names, pick(random, "value", "指数", "attention")]
        rows = [
            [w, d, *p, x] for p, t in tables for w in t for d, x in zip(days, t[w], strict=True)
        ]
    elif shape == "across":
        header = [pick(random, label, ""), *names, *days]
        rows = [[word, *part, *t[word]] for part, t in tables for word in t]
    else:
        day, spare = pick(random, "第{}天", "{}", "{}日", "day{}"), pick(random, "", 0)
        header = [label, *names, "起始时间", "结束时间", *map(day.format, range(1, 32))]
        rows = [
            [word, *part, *x.index[[0, -1]].strftime(form), *x, *[spare] * (31 - len(x))]
            for part, table in tables
            for word in table
            for _, x in table[word].groupby(table.index.month)
        ]
    return [header, *shuffled(random, rows)]


def test_search_volumes(tmp_path):
    refused = []
    for seed in range(TRIALS):
        random = np.random.default_rng(seed)
        days = pd.date_range(
            f"2021-01-{random.integers(1, 20):02}", periods=random.integers(45, 80)
        )
        words = ["基金", "牛市", "股市"][: random.integers(2, 4)]
        truth = pd.DataFrame(random.integers(200, 10**6, (len(days), len(words))), days, words)
        try:
            found = read_search([saved(random, tmp_path / "a.csv", search_rows(random, truth))])
        except InputError as error:
            refused.append((seed, str(error)))
            continue
        assert found.values.to_dict() == truth.to_dict(), seed
    assert len(refused) < TRIALS / 10, refused


def price_rows(random, bars):
    """With usual, coded or foreign names, in any order, and with other columns and tickers."""
    before = bars["close"].shift().bfill()
    opens = (before * np.exp(random.normal(0, 0.001, len(bars)))).clip(bars["low"], bars["high"])
    bars = bars.assign(open=opens.round(2), before=before, change=(bars["close"] - before).round(2))
    order = [*random.permutation(["open", "high", "low", "close"]), "volume"]
    order[4:4] = pick(random, [], ["change"], ["before", "change"])
    naming = pick(random, "usual", "coded", "foreign", "tickers", "lone")
    days = bars.index.strftime(pick(random, *DATE_FORMS))
    if naming == "tickers":
        table = pd.concat({"000300.SS": bars[order], "^GSPC": bars[order] * 2}, axis=1)
        table = table.sample(frac=1, axis=1, random_state=random)
        tickers, names = zip(*table.columns, strict=True)
        header = [*shuffled(random, [["Price", *names], ["Ticker", *tickers]])]
        header.append(["Date"] + [""] * len(names))
    else:
        table = bars[["close"] if naming == "lone" else order]
        foreign = random.permutation(["kurs", "cena", "valor", "prix", "hinta", "pris", "ar"])
        names = {"usual": order, "coded": [f"F{n}" for n in range(7)]}.get(naming, foreign)
        header = [["date", *names[: table.shape[1]]]]
    rows = [[day, *values] for day, values in zip(days, table.to_numpy(), strict=True)]
    return [*header, *shuffled(random, rows)], "000300" if naming == "tickers" else None


def test_prices(tmp_path):
    refused = []
    for seed in range(TRIALS):
        random, bars = np.random.default_rng(seed), synthetic_market(seed, 60, 1).prices
        rows, code = price_rows(random, bars)
        try:
            found = read_prices(saved(random, tmp_path / "a.csv", rows), MarketOptions(code=code))
        except InputError as error:
            refused.append((seed, str(error)))
            continue
        read = found.bars.dropna(axis=1, how="all")
        assert read.to_dict() == bars[read.columns].to_dict(), seed
        assert read.shape[1] == (1 if len(rows[1]) == 2 else 4), seed
    assert len(refused) < TRIALS / 10, refused


def test_a_frame_without_known_names():
    bars = synthetic_market(0, 60, 1).prices
    opens = bars["close"].shift().bfill().clip(bars["low"], bars["high"])
    frame = bars.assign(open=opens)[["close", "open", "low", "high"]].set_axis(list("abcd"), axis=1)
    assert as_prices(frame).bars["close"].tolist() == bars["close"].tolist()


@pytest.mark.parametrize(
    "line",
    [
        *("{w}\t{p}\t{n}", "'{p} {w}", "{p} {w} {n}", "{w}\t{s}\t{n}", "{w} {s}", "{w},{n}"),
        *(
            "{w} {n} nz",
            "{w}/n",
            "{w}({b}) {n}",
            "{i},{w}",
            "{w} \t {n}",
            "{w};{n};n",
            "{w},宏观经济,{n}",
        ),
    ],
)
def test_a_lexicon_in_any_form(file, line):
    words = {
        "股票": "gu'piao",
        "A股": "a'gu",
        "沪深300": "hu'shen",
        "融资融券": "rong'zi'rong'quan",
    }
    lines = (
        line.format(w=w, p=p, s=p.replace("'", " "), b=p.replace("'", "|"), n=20 + 7 * i, i=i)
        for i, (w, p) in enumerate(words.items())
    )
    assert list(read_seeds(file("a.txt", "\n".join(lines)))) == list(words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("黄金,etf", ["黄金", "etf"]),
        ("股票,基金,etf\n黄金,原油,gdp", ["股票", "基金", "etf", "黄金", "原油", "gdp"]),
        ("沪深 300\n上证 50", ["沪深 300", "上证 50"]),
        ("S&P 500\ninterest rate\n降息", ["S&P 500", "interest rate", "降息"]),
        ("词\t词频\n股票\t5\nS&P 500\t7\ndebt\t9", ["股票", "S&P 500", "debt"]),
        ("股票 5 n\n基金 7 n\nS&P 500 9 nz", ["股票", "基金", "S&P 500"]),
        (
            "股票\tNaN\n基金\t7\n汇率\t#DIV/0!\n债券\t2\n利率\t1",
            ["股票", "基金", "汇率", "债券", "利率"],
        ),
        ("```txt\n股票\t5\n基金\t7\n合计\t12\n```", ["股票", "基金"]),
    ],
)
def test_what_only_looks_like_an_annotation(file, text, words):
    assert list(read_seeds(file("a.txt", text))) == words


def test_a_bare_line_above_a_lexicon_is_named(file, caplog):
    assert "财经词库" in read_seeds(file("a.txt", "财经词库\n股票\t5\n基金\t7\n汇率\t1"))
    assert "财经词库 is taken as a word; if it is a title" in caplog.text


def test_a_large_lexicon(file):
    words = [f"{chr(0x4E00 + n)}指数" for n in range(12_000)]
    text = "".join(f"{word}\tzhi'shu\t0\n" for word in [*words, "法" * 50])
    assert list(read_seeds(file("a.txt", text, "gb18030"))) == words
