"""Grow finance seed words into search keywords, and test whether they help a forecast."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# MindSpore reads its log level once, when imported. 3 keeps its errors and drops its warnings.
os.environ.setdefault("GLOG_v", "3")
# It sets this itself, but 2.7 crashes if TensorFlow or we have imported protobuf by then.
os.environ.setdefault("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION", "python")

if TYPE_CHECKING:
    from ms_finkw.api import read_corpus, read_prices, read_search, read_words, run
    from ms_finkw.checkpoints.conversion import convert
    from ms_finkw.common.errors import InputError
    from ms_finkw.encoders import load_encoder
    from ms_finkw.forecasting.backtest import forecast
    from ms_finkw.keywords.extraction import extract
    from ms_finkw.pipeline import expand, mentions
    from ms_finkw.results import remake_report
    from ms_finkw.tasks.seq2seq.generator import load_t5

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "convert",
    "expand",
    "extract",
    "forecast",
    "load_encoder",
    "load_t5",
    "mentions",
    "read_corpus",
    "read_prices",
    "read_search",
    "read_words",
    "remake_report",
    "run",
]

_MODULES = {
    "InputError": "common.errors",
    "convert": "checkpoints.conversion",
    "expand": "pipeline",
    "extract": "keywords.extraction",
    "forecast": "forecasting.backtest",
    "load_encoder": "encoders",
    "load_t5": "tasks.seq2seq.generator",
    "mentions": "pipeline",
    **dict.fromkeys(("read_corpus", "read_prices", "read_search", "read_words", "run"), "api"),
    "remake_report": "results",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``finkw --help`` waits for neither pandas nor MindSpore."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
