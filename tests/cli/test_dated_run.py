"""``finkw run`` on synthetic dated posts."""

import json

import pandas as pd
import pytest
from support import as_arguments, sentences

from ms_finkw.forecasting.synthetic import synthetic_market, synthetic_posts

MARKET = synthetic_market(1, days=700, series=1, planted=0.25)
SENTENCES = [f"股票和{x}都在谈。" for x in ("债券", "利率", "期货", "基金", "黄金")]
POSTS = synthetic_posts(0, SENTENCES, MARKET.interest.to_frame("券商"), 40)
LATE = pd.DataFrame({"time": POSTS["time"].iloc[-1], "text": sentences(["股票", "原油", "汇率"])})


@pytest.fixture
def flags(file, tmp_path, tiny_bert, tiny_scorer):
    return {
        "--seeds": "股票",
        "--corpus": file("posts.csv", pd.concat([POSTS, LATE]).to_csv(index=False)),
        "--prices": file("prices.csv", MARKET.prices.to_csv()),
        "--model": tiny_bert,
        "--scorer": tiny_scorer,
        "--models": "ridge",
        "--out": tmp_path / "out",
    }


def results(finkw, flags, *more):
    outcome = finkw("run", *as_arguments(flags), *more)
    assert outcome.status == 0, outcome.err
    return json.loads((flags["--out"] / "metrics.json").read_bytes())


def test_a_planted_word_is_found_in_the_earlier_text_and_then_by_the_forecast(finkw, flags):
    metrics, out = results(finkw, flags), flags["--out"]
    found = metrics["forecasts"]["ridge:generated"]
    assert (found["verdict"], found["keywords"][0]) == ("helps", "券商")
    assert "原油" not in metrics["mentions"] and "股票" in metrics["mentions"]
    assert f"only from text written before {metrics['test_from']}" in (
        out / "report.html"
    ).read_text("utf-8")

    again = "--prices", flags["--prices"], "--search", out / "mentions.csv", "--models", "ridge"
    assert finkw("forecast", *again, "--out", out / "again").status == 0
    first, second = (pd.read_csv(x / "forecasts.csv")["ridge:all"] for x in (out, out / "again"))
    pd.testing.assert_series_equal(first, second)


def test_mentions_beside_searches_and_from_all_the_text(finkw, flags, file):
    search = MARKET.search.set_axis(["股票"], axis=1)
    flags["--search"] = file("search.csv", search.to_csv())
    metrics = results(finkw, flags, "--all-text")
    assert metrics["sets"]["seeds"]["with_series"] == ["股票", "股票 (mentions)"]
    assert metrics["forecasts"]["ridge:seeds"]["tested"] == 1 and "原油" in metrics["mentions"]
    assert "their search volumes (1)" in (flags["--out"] / "report.html").read_text("utf-8")
    assert results(finkw, flags, "--no-mentions")["mentions"] == []


def test_too_little_early_text_stops_the_run(finkw, flags, file):
    few = pd.concat([POSTS[: 40 * 500 : 200], POSTS[40 * 500 :]])
    outcome = finkw(
        "run",
        *as_arguments(flags | {"--corpus": file("few.csv", few.to_csv())}),
        "--test-from",
        "2013-01-04",
    )
    assert outcome.status == 2 and "--all-text" in outcome.err
    outcome = finkw("run", *as_arguments(flags | {"--corpus": file("a.txt", "股票和债券")}))
    assert outcome.status == 2 and "--search is missing, and no document has a date" in outcome.err
