"""Summaries for the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

if TYPE_CHECKING:
    import pandas as pd

    from ms_finkw.forecasting.result import Forecast

SHOWN = 10


def print_keywords(table: "pd.DataFrame") -> None:
    rows = (
        (row["keyword"], row["seed"], f"{row['similarity']:.3f}", f"{row['importance']:.3f}")
        for row in table[:SHOWN].to_dict("records")
    )
    _print_table(("keyword", "seed", "similarity", "importance"), rows)
    if len(table) > SHOWN:
        print(f"… and {len(table) - SHOWN} more in keywords.csv")


def print_forecast(result: "Forecast") -> None:
    print()
    _print_table(("forecast", "RMSE", "single fits", "p", "verdict", "keywords"), result.table())
    print(f"\n{result.verdict()}")


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns line up although a Chinese character is two cells wide."""
    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
