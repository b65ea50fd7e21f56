"""``finkw demo``: the whole job on a synthetic sample, in which it is known which word helps."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.common.defaults import ASSETS
from ms_finkw.common.outputs import as_csv, write_files
from ms_finkw.common.progress import log
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.synthetic import synthetic_market, synthetic_posts
from ms_finkw.inputs.options import MarketFiles, TextFiles
from ms_finkw.keywords.settings import DatedTextSettings, ExpandSettings
from ms_finkw.pipeline import run
from ms_finkw.report.phrases import Phrase
from ms_finkw.results import Run

GLOSSARY = ASSETS / "glossary.md"
DAYS, SHARE = 1500, 0.12
PLANTED = "券商"  # in the posts
ECHOES, NOISE = ("股市", "牛市"), ("港股", "熊市", "印花税", "降息")  # among the searches


def sample(days: int = DAYS) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return synthetic posts, prices and search volumes. Mentions of ``PLANTED`` lead the return.

    The posts are sentences of a model-written glossary, drawn at random.
    """
    count = 1 + len(ECHOES) + len(NOISE)
    market = synthetic_market(0, days, count, SHARE, len(ECHOES) / count)
    search = market.search.drop(columns=market.planted).set_axis(ECHOES + NOISE, axis=1)
    sentences = re.findall(r"[^。\n]+。", GLOSSARY.read_text("utf-8"))
    posts = synthetic_posts(0, sentences, market.interest.to_frame(PLANTED))
    return posts, market.prices, search.astype(int)


def run_demo(out: Path, model: str | Path, language: str, device: Any, precision: Any) -> Run:
    """Write the paper's seeds and the sample to ``out``/sample, and run the whole job on them."""
    posts, prices, search = sample()
    files = {
        "seeds.txt": (ASSETS / "seeds.txt").read_bytes(),
        "synthetic-posts.csv": as_csv(posts),
        "synthetic-prices.csv": as_csv(prices.reset_index()),
        "synthetic-search.csv": as_csv(search.reset_index()),
    }
    write_files(out / "sample", files | {"model-written-glossary.md": GLOSSARY.read_bytes()})
    seeds, posts_file, prices_file, search_file = (out / "sample" / name for name in files)
    log.info(notice := Phrase("demo", planted=PLANTED))
    return run(
        TextFiles(seeds=seeds, corpus=[posts_file]),
        MarketFiles(prices=[prices_file], search=[search_file]),
        ExpandSettings(model=model, device=device, precision=precision, min_paragraphs=1),
        DatedTextSettings(),
        ForecastSettings(market="A synthetic index", device=device),
        out,
        language,
        notice,
    )
