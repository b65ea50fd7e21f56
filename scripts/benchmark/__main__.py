"""Quality and speed beside the peers, in one run. Give --only, as the whole takes long.

pip install ".[benchmark]"
python scripts/download_data.py data
python -m scripts.benchmark data [--only PART]
"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from . import encoder, forecasts, keywords, large_text, precision, t5, themes

PARTS = {
    "themes": themes.compare,
    "keywords": keywords.compare,
    "graph": keywords.graph_against_word2vec,
    "segmenter": large_text.segmenters,
    "scale": large_text.ten_times_the_text,
    "mentions": large_text.mentions_against_pandas,
    "pooling": forecasts.pooling,
    "monthly": forecasts.monthly,
    "many-keywords": forecasts.many_keywords,
    "encoder": lambda _: encoder.inference(),
    "training": lambda _: encoder.training(),
    "precision": precision.compare,
    "t5": lambda _: t5.compare(),
}


def main(
    data: Path, only: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None
) -> None:
    logging.getLogger("ms_finkw").setLevel(logging.ERROR)
    for name in only or PARTS:
        print(f"\n{name}", flush=True)
        PARTS[name](data)


typer.run(main)
