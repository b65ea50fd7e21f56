"""The built-in sample: the paper's seeds, a model-written glossary and a synthetic market."""

from pathlib import Path

import pandas as pd

from ms_finkw import pipeline
from ms_finkw.forecasting.result import Forecast
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.outputs import as_csv, write_files
from ms_finkw.progress import log
from ms_finkw.report.phrases import Phrase

ASSETS = Path(__file__).parent / "assets"
DAYS = 1500
PLANTED, SHARE = "券商", 0.08
ECHOES = ("股市", "牛市")
NOISE = ("港股", "熊市", "印花税", "降息")


def run_demo(out: Path, model: str, language: str, device: str) -> tuple[pd.DataFrame, Forecast]:
    """Writes the sample to ``out``/sample, as an example of each file, and runs the job on it."""
    series = 1 + len(ECHOES) + len(NOISE)
    prices, search, planted, lead = synthetic_market(0, DAYS, series, SHARE, len(ECHOES) / series)
    names = dict(zip(search.columns.drop(planted), ECHOES + NOISE, strict=True))
    search = search.rename(columns=names | {planted: PLANTED}).astype(int)
    notice = Phrase("demo", planted=PLANTED, lead=lead, echoes=", ".join(ECHOES))
    log.info(notice)
    sample = {
        "seeds.txt": (ASSETS / "seeds.txt").read_bytes(),
        "model-written-glossary.md": (ASSETS / "glossary.md").read_bytes(),
        "synthetic-prices.csv": as_csv(prices.reset_index()),
        "synthetic-search.csv": as_csv(search.reset_index()),
    }
    write_files(out / "sample", sample)
    seeds, glossary, prices_file, search_file = (out / "sample" / name for name in sample)
    words = pipeline.ExpandJob(seeds, [glossary], settings={"model": model})
    test = pipeline.ForecastJob(prices_file, [search_file], language=language)
    return pipeline.run(words, test, out, device, notice)
