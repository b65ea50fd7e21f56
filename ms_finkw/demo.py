"""``finkw demo``: the whole job on a synthetic sample, in which it is known which word helps."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.common.defaults import ASSETS
from ms_finkw.common.outputs import as_csv, write_files
from ms_finkw.common.progress import log
from ms_finkw.forecasting.result import Markets
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.synthetic import synthetic_market, synthetic_posts
from ms_finkw.inputs.options import MarketFiles, TextFiles
from ms_finkw.keywords.settings import DatedTextSettings, ExpandSettings
from ms_finkw.pipeline import run
from ms_finkw.report.phrases import Phrase

DAYS, SHARE = 1500, 0.12
PLANTED = "券商"  # in the posts
ECHOES, NOISE = ("股市", "牛市"), ("港股", "熊市", "印花税", "降息")  # among the searches


def run_demo(
    out: Path, model: str | Path, language: str, device: Any, precision: Any
) -> tuple[pd.DataFrame, Markets]:
    """Write an example of each input file to ``out``/sample, and run the whole job on them.

    The seeds are the paper's. The posts are sentences of a model-written glossary, drawn at random.
    """
    count = 1 + len(ECHOES) + len(NOISE)
    market = synthetic_market(0, DAYS, count, SHARE, len(ECHOES) / count)
    search = market.search.drop(columns=market.planted).set_axis(ECHOES + NOISE, axis=1)
    glossary = (ASSETS / "glossary.md").read_text("utf-8")
    sentences = re.findall(r"[^。\n]+。", glossary)
    posts = synthetic_posts(0, sentences, market.interest.to_frame(PLANTED))
    sample = {
        "seeds.txt": (ASSETS / "seeds.txt").read_bytes(),
        "synthetic-posts.csv": as_csv(posts),
        "synthetic-prices.csv": as_csv(market.prices.reset_index()),
        "synthetic-search.csv": as_csv(search.astype(int).reset_index()),
    }
    write_files(out / "sample", sample | {"model-written-glossary.md": glossary.encode()})
    seeds, posts_file, prices_file, search_file = (out / "sample" / name for name in sample)
    log.info(notice := Phrase("demo", planted=PLANTED, lead=market.lead, echoes=", ".join(ECHOES)))
    return run(
        TextFiles(seeds=seeds, corpus=[posts_file]),
        MarketFiles(prices=[prices_file], search=[search_file]),
        ExpandSettings(model=model, device=device, precision=precision, min_paragraphs=1),
        DatedTextSettings(),
        ForecastSettings(device=device),
        out,
        language,
        notice,
    )
