"""The built-in sample: the paper's seeds, a model-written glossary and a synthetic market."""

from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw import defaults, pipeline
from ms_finkw.forecasting.result import Forecast
from ms_finkw.outputs import as_csv, write_files
from ms_finkw.progress import log

ASSETS = Path(__file__).parent / "assets"
DAYS = 900
EPOCHS = 120
PLANTED, LEAD = "券商", 3
ECHO = "股市"
NOISE = ("牛市", "港股", "熊市", "印花税", "降息")
NOTICE = (
    "This is a demonstration, and says nothing about any real market. The seeds are the paper's, "
    "model-translated. The glossary is model-written. The prices and search volumes are synthetic: "
    f"{PLANTED} was planted to lead the close by {LEAD} days, {ECHO} only echoes it, and the rest "
    f"are noise. The LSTM trains for {EPOCHS} epochs instead of the paper's {defaults.EPOCHS}."
)


def run_demo(out: Path, model: str, device: str) -> tuple[pd.DataFrame, Forecast]:
    """Writes the sample to ``out``/sample, as an example of each file, and runs the job on it."""
    log.info(NOTICE)
    prices, search = synthetic_market()
    sample = {
        "seeds.txt": (ASSETS / "seeds.txt").read_bytes(),
        "model-written-glossary.md": (ASSETS / "glossary.md").read_bytes(),
        "synthetic-prices.csv": as_csv(prices.reset_index()),
        "synthetic-search.csv": as_csv(search.reset_index()),
    }
    write_files(out / "sample", sample)
    seeds, glossary, prices_file, search_file = (out / "sample" / name for name in sample)
    words = pipeline.ExpandJob(seeds, [glossary], model=model)
    test = pipeline.ForecastJob(prices_file, [search_file], epochs=EPOCHS, repeats=defaults.REPEATS)
    return pipeline.run(words, test, out, device, NOTICE)


def synthetic_market(seed: int = 0, days: int = DAYS) -> tuple[pd.Series, pd.DataFrame]:
    """An index that wanders about 4,000, and search volumes on its trading days."""
    random = np.random.default_rng(seed)

    def wander(length: int) -> np.ndarray:
        """x[t] = 0.9 x[t - 1] + noise, with unit variance."""
        x = random.normal(0, np.sqrt(1 - 0.9**2), length)
        for t in range(1, length):
            x[t] += 0.9 * x[t - 1]
        return x

    level = wander(days + LEAD)
    volumes = {
        PLANTED: level[LEAD:] + random.normal(0, 0.2, days),
        ECHO: level[:days] + random.normal(0, 0.5, days),
        **{word: wander(days) for word in NOISE},
    }
    dates = pd.bdate_range("2021-01-04", periods=days, name="date")
    prices = pd.Series(4000 + 120 * level[:days], dates, name="close").round(2)
    return prices, (2000 + 300 * pd.DataFrame(volumes, dates)).round().astype(int)
