"""What a forecast run gives back."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Forecast:
    forecasts: pd.DataFrame  # by date: actual, last_value and lstm:SET
    screen: pd.DataFrame  # by keyword: lag, correlation, coverage, result
    metrics: dict[str, Any]  # the content of metrics.json

    def verdict(self) -> str:
        """The finding in one sentence."""
        scores = self.metrics["forecasts"]
        days = f"on these {self.metrics['test_days']} days"
        if helping := [name for name, score in scores.items() if score.get("verdict") == "helps"]:
            return (
                f"Search keywords help {days}: {', '.join(helping)} beat both yesterday's close "
                "and the LSTM without keywords by more than chance explains."
            )
        if not scores["lstm:all"]["keywords"]:
            return f"No evidence that search keywords help {days}: none passed the screen."
        return (
            f"No evidence that search keywords help {days}: no set beat both yesterday's close "
            "and the LSTM without keywords by more than chance explains."
        )

    def table(self) -> list[tuple[str, ...]]:
        """As text: name, RMSE, the single fits' mean and spread, p, verdict, keywords."""
        rows: list[tuple[str, ...]] = []
        for name, score in self.metrics["forecasts"].items():
            spread = score.get("rmse_std")
            p_value = score.get("p_value")
            rows.append(
                (
                    name,
                    f"{score['rmse']:.2f}",
                    "" if spread is None else f"{score['rmse_mean']:.2f} ± {spread:.2f}",
                    "" if p_value is None else f"{p_value:.3f}".replace("0.000", "<0.001"),
                    score.get("verdict", ""),
                    " ".join(score["keywords"]) or "none passed" if "keywords" in score else "",
                )
            )
        return rows
