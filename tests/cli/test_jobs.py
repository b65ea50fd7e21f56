import hashlib
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import GLOSSARY, PLANTED, as_arguments, level_market


@pytest.fixture
def flags(file, tmp_path, tiny_bert, tiny_scorer):
    close, search = level_market(0, 200)
    return {
        "--seeds": file("seeds.txt", "股市\n证券\n利率\n"),
        "--corpus": GLOSSARY,
        "--prices": file("prices.csv", close.to_csv()),
        "--search": file("search.csv", search.assign(**{"<b>x</b>": search[PLANTED]}).to_csv()),
        "--model": tiny_bert,
        "--scorer": tiny_scorer,
        "--out": tmp_path / "out",
    }


def test_run_writes_what_the_contract_says(finkw, flags, tiny_bert):
    quick = {"--top": 7, "--epochs": 1, "--repeats": 2}
    assert finkw("run", *as_arguments(flags | quick)).status == 0
    out = flags["--out"]

    keywords = pd.read_csv(out / "keywords.csv")
    assert (
        ",".join(keywords)
        == "keyword,score,seed,similarity,importance,count,context,why,variants,weak"
    )
    assert len(keywords) == 7

    metrics, table = (
        json.loads((out / "metrics.json").read_bytes()),
        pd.read_csv(out / "forecasts.csv"),
    )
    sets = "none", "seeds", "generated", "all"
    names = ["last_value", *(f"{model}:{name}" for model in ("ridge", "lstm") for name in sets)]
    assert list(table) == ["date", "actual", *names]
    assert metrics["test_days"] == len(table) == 90
    for name in names:
        error = np.sqrt(((table[name] - table["actual"]) ** 2).mean())
        assert metrics["forecasts"][name]["rmse"] == pytest.approx(error, abs=1e-3)
    assert len(metrics["forecasts"]["lstm:none"]["rmse_by_seed"]) == 2

    assert metrics["inputs"][0] == {
        "name": "seeds.txt",
        "sha256": hashlib.sha256(flags["--seeds"].read_bytes()).hexdigest(),
    }

    groups = [line.split(",") for line in (out / "to_collect.txt").read_text("utf-8").split()]
    assert {len(group) for group in groups[:-1]} == {5}
    assert {"证券", "利率"} <= set(groups[0])

    page = (out / "report.html").read_text("utf-8")
    assert page.count(str(tiny_bert)) == 2  # the two encoders
    assert "<b>x" not in page
    assert "&lt;b&gt;x" in page


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--prices", None, "no such file"),
        ("--corpus", "\n", "it has no text"),
        ("--search", "date,股市\n2001-01-01,1\n2001-01-02,2\n", "the dates do not overlap"),
    ],
)
def test_a_mistake_is_refused_before_mindspore_is_imported(flags, file, flag, text, message):
    path = flags["--out"].with_name("bad.txt") if text is None else file("bad.txt", text)
    program = "import sys; sys.modules['mindspore'] = None; from ms_finkw.cli import main; main()"
    command = [sys.executable, "-c", program, "run", *as_arguments(flags | {flag: path})]
    result = subprocess.run(command, capture_output=True, text=True)
    last_line = result.stderr.splitlines()[-1]
    assert (result.returncode, result.stdout) == (2, "")
    assert str(path) in last_line
    assert message in last_line
    assert not flags["--out"].exists()


def test_the_demo_finds_its_planted_word_and_says_what_it_is(finkw, bert_base, tmp_path):
    assert finkw("demo", "--out", tmp_path).status == 0
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    assert metrics["forecasts"]["ridge:generated"]["keywords"][0] == PLANTED
    assert metrics["forecasts"]["lstm:generated"]["verdict"] == "helps"
    assert metrics["forecasts"]["lstm:seeds"]["verdict"] == "no evidence"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(label in page for label in ("model-written", "synthetic"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_folder_never_mixes_two_runs(finkw, flags, monkeypatch):
    out, flags = flags["--out"], flags | {"--models": "ridge"}
    assert finkw("run", *as_arguments(flags)).status == 0
    first = contents(out)

    def interrupted(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("ms_finkw.pipeline.backtest", interrupted)
        assert finkw("run", *as_arguments(flags), "--top", 3).status == 130
    assert contents(out) == first

    words = {x: flags[x] for x in ("--seeds", "--corpus", "--model", "--scorer", "--out")}
    assert finkw("expand", *as_arguments(words), "--top", 3).status == 0
    assert set(contents(out)) == {
        "keywords.csv",
        "keywords.html",
        "keywords.json",
        "to_collect.txt",
    }
    assert contents(out / "earlier-1") == {x: first[x] for x in first if "keywords" not in x}


def test_earlier_results_among_the_inputs_are_not_read(finkw, flags, file):
    folder = file("data/glossary.md", GLOSSARY.read_text("utf-8")).parent
    flags |= {"--corpus": folder, "--out": folder / "out", "--models": "ridge"}
    results = []
    for _ in range(2):
        assert finkw("run", *as_arguments(flags)).status == 0
        results.append(contents(folder / "out"))
    assert results[0] == results[1]


def test_generated_reaches_words_with_a_series_far_down_the_ranking(
    finkw, flags, file, monkeypatch
):
    def run(name, search):
        changed = {"--search": search, "--out": flags["--out"] / name, "--models": "ridge"}
        assert finkw("run", *as_arguments(flags | changed), "--top", 5).status == 0
        return flags["--out"] / name

    words = {x: flags[x] for x in ("--seeds", "--corpus", "--model", "--scorer", "--out")}
    finkw("expand", *as_arguments(words), "--top", 200)
    last = pd.read_csv(flags["--out"] / "keywords.csv")["keyword"].iloc[-1]
    monkeypatch.setattr("ms_finkw.keywords.blend.MIN_FINALISTS", 10)
    search = level_market(0, 200)[1][PLANTED]
    without, with_it = (run(x, file(f"{x}.csv", search.rename(x).to_csv())) for x in ("无", last))
    metrics = json.loads((with_it / "metrics.json").read_bytes())
    assert metrics["sets"]["generated"]["with_series"] == [last]
    assert contents(with_it)["keywords.csv"] == contents(without)["keywords.csv"]


def test_several_markets_by_file_or_by_code(finkw, flags, file):
    close = level_market(0, 200)[0]
    stacked = pd.concat(
        {"000300": close, "000905": close[::-1].set_axis(close.index)}, names=["code"]
    )
    stacked, out = file("both.csv", stacked.to_csv()), flags["--out"]
    shared = "--search", flags["--search"], "--models", "ridge", "--out", out
    assert (
        finkw(
            "forecast", "--prices", stacked, "--code", "000300", "--code", "000905", *shared
        ).status
        == 0
    )
    assert list(pd.read_csv(out / "summary.csv", dtype=str)["market"]) == ["000300", "000905"]
    assert (
        finkw(
            "run",
            *as_arguments(flags),
            "--prices",
            file("b.csv", close.to_csv()),
            "--models",
            "ridge",
        ).status
        == 0
    )
    assert (out / "keywords.csv").exists() and (out / "b" / "factor.csv").exists()
    first, second = (
        pd.read_csv(out / x / "forecasts.csv")["ridge:all"] for x in ("earlier-1/000300", "prices")
    )
    pd.testing.assert_series_equal(first, second)


def test_sheet_chooses_the_sheet_of_every_word_list(finkw, flags, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "words.xlsx") as writer:
        for sheet, word in ("old", "港股"), ("new", "债券"):
            pd.DataFrame({"keyword": [word]}).to_excel(writer, sheet_name=sheet, index=False)
    lists = {
        "--keywords": f"mine={book}",
        "--exclude": book,
        "--dictionary": book,
        "--sheet": "new",
    }
    assert (
        finkw("run", *as_arguments(flags | lists), "--models", "ridge", "--method", "graph").status
        == 0
    )
    metrics = json.loads((flags["--out"] / "metrics.json").read_bytes())
    assert metrics["sets"]["mine"]["without_series"] == ["债券"]
    assert "债券" not in set(pd.read_csv(flags["--out"] / "keywords.csv")["keyword"])
