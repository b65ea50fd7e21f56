"""The Python interface, from the example notebook to the readers."""

import pandas as pd
import pytest
from support import FIXTURES, ROOT

import ms_finkw
from ms_finkw.demo import sample


def test_the_example_goes_from_seeds_to_a_factor(bert_base, tmp_path):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    notebook = nbformat.read(ROOT / "docs" / "seeds-to-factor.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = ([x.data for x in cell.get("outputs", ()) if "data" in x] for cell in notebook.cells)
    _, result, chart, _, correlation = (outputs[-1] for outputs in shown if outputs)
    assert "Yes, they help" in result["text/html"]
    assert "application/vnd.plotly.v1+json" in chart
    assert float(correlation["text/plain"].removeprefix("np.float64(").rstrip(")")) > 0.1
    assert (tmp_path / "out" / "notebook" / "report.html").exists()


def test_paths_and_frames_give_the_same_run(tmp_path):
    frames = dict(zip(("posts", "prices", "search"), sample(300), strict=True))
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=name != "posts")
    posts, prices, search = paths = [str(tmp_path / f"{name}.csv") for name in frames]
    read = ms_finkw.read_corpus(posts), ms_finkw.read_prices(prices), ms_finkw.read_search(search)
    first, *others = (
        ms_finkw.run(["股票"], *inputs, method="graph", top=5, models="ridge", out=tmp_path / "out")
        for inputs in (frames.values(), paths, read)
    )
    for other in others:
        pd.testing.assert_frame_equal(other.keywords, first.keywords)
        pd.testing.assert_frame_equal(
            other.forecast.forecasts, first.forecast.forecasts, check_freq=False
        )
    pages = ms_finkw.remake_report(tmp_path / "out")
    assert [page.name for page in pages] == ["keywords.html", "report.html"]
    assert ms_finkw.read_words(FIXTURES / "cases" / "sogou.txt") == ["股票", "基金", "融资融券"]
