"""Targets in the units that people use. Volatility and volume are forecast as logarithms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ms_finkw.report.phrases import Phrase

SMALL_RETURN = 0.001  # is added to an absolute return that stands in for the range: 0 has no log
LARGE_NUMBERS = {
    "en": ((1e12, " trillion"), (1e9, " billion"), (1e6, " million")),
    "zh": ((1e12, " 万亿"), (1e8, " 亿"), (1e4, " 万")),
}


def quantity(metrics: Mapping[str, Any]) -> str:
    """Return what was forecast: close, figure (a monthly one), range, move or volume."""
    if metrics["target"] == "volatility":
        return "move" if metrics["from_returns"] else "range"
    is_figure = (metrics["target"], metrics["period"]) == ("close", "month")
    return "figure" if is_figure else str(metrics["target"])


def quantity_name(metrics: Mapping[str, Any]) -> Phrase:
    name = quantity(metrics)
    return Phrase(f"range_of_a_{metrics['period']}" if name == "range" else f"quantity_{name}")


def natural(values: Any, kind: str) -> Any:
    """Convert forecasts of a ``quantity``. A range or a move becomes a share of the price."""
    if kind == "range":
        return np.expm1(np.exp(values))
    if kind == "move":
        return np.maximum(np.exp(values) - SMALL_RETURN, 0)
    return np.exp(values) if kind == "volume" else values


def in_words(value: float | None, kind: str, language: str) -> str:
    """Format one forecast, as in 0.9%, 3,657.88 or 14.2 billion. None gives an empty cell."""
    if value is None:
        return ""
    value = float(natural(value, kind))
    if kind in ("range", "move"):
        return f"{value:.{1 if value >= 0.001 else 2}%}"
    if kind != "close" and abs(value) >= 1e6:
        size, name = next(x for x in LARGE_NUMBERS[language] if abs(value) >= x[0])
        return f"{value / size:,.{0 if abs(value) >= 100 * size else 2}f}{name}"
    return f"{value:,.{0 if kind == 'volume' and value >= 100 else 2 if abs(value) >= 1 else 4}f}"
