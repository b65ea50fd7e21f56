"""What a forecast run gives back, and its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.outputs import as_csv, as_json, write_files
from ms_finkw.progress import listed
from ms_finkw.report.page import render
from ms_finkw.report.phrases import Phrase
from ms_finkw.text.folding import fold

FILES = (
    "metrics.json",
    "forecasts.csv",
    "drivers.csv",
    "screen.csv",
    "to_collect.txt",
    "report.html",
)
BAIDU_GROUP = 5  # Baidu Index compares at most five words at a time


@dataclass(frozen=True)
class Forecast:
    forecasts: pd.DataFrame  # by date: actual, last_value and MODEL:SET
    half_widths: pd.DataFrame  # of their intervals
    drivers: pd.DataFrame  # which keyword at which lag was chosen, how often, and for what gain
    lags: pd.DataFrame  # by keyword, the correlation at each lag
    screen: pd.DataFrame  # by keyword: lag, correlation, coverage, result
    metrics: dict[str, Any]  # metrics.json, but for the notes
    notes: list[str]  # on what was left out of the inputs

    def helping(self) -> list[str]:
        """The forecasts whose keywords help, the most accurate first."""
        scores = self.metrics["forecasts"]
        names = [name for name, score in scores.items() if score.get("verdict") == "helps"]
        return sorted(names, key=lambda name: scores[name]["rmse"])

    def verdict(self, language: str = "en") -> str:
        """The finding in one sentence."""
        scores = self.metrics["forecasts"]
        about = {"days": f"{self.metrics['test_days']:,}", "target": Phrase(self.metrics["target"])}
        gains = [score["smallest_gain"] for score in scores.values() if score.get("smallest_gain")]
        if helping := self.helping():
            best = scores[helping[0]]
            words, gain = listed(self._main_words(helping[0])), f"{best['gain']:.1%}"
            phrase = Phrase("verdict_helps", **about, words=words, gain=gain, name=helping[0])
        elif not self.metrics["sets"]["all"]["with_series"]:
            phrase = Phrase("verdict_untested", **about)
        elif gains:
            phrase = Phrase("verdict_none", **about, gain=f"{max(gains):.1%}")
        elif self.metrics["protocol"] != "paper":
            phrase = Phrase("verdict_unusable", **about)
        else:
            phrase = Phrase("verdict_none_paper", **about)
        return phrase.text(language)

    def _main_words(self, name: str) -> list[str]:
        """Not those that were picked by luck beside them."""
        words = self.metrics["forecasts"][name]["keywords"]
        gains = self.drivers[self.drivers["forecast"] == name].groupby("keyword")["gain"].sum()
        return [words[0], *(x for x in words[1:3] if gains.empty or gains[x] > gains.max() / 4)]

    def save(
        self,
        folder: str | Path,
        language: str = "en",
        keywords: pd.DataFrame | None = None,
        notice: str = "",
    ) -> None:
        """``keywords`` are rows of ``expand``'s table, and ``notice`` a line, for the report."""
        sets = self.metrics["sets"].values()
        contents = (
            as_json(self.metrics | {"notes": self.notes}),
            as_csv(self.forecasts.reset_index()),
            as_csv(self.drivers),
            as_csv(self.screen.reset_index()),
            in_baidu_groups(word for found in sets for word in found["without_series"]),
            render(self, language, keywords, notice),
        )
        write_files(Path(folder), dict(zip(FILES, contents, strict=True)))


def in_baidu_groups(words: Iterable[str]) -> str:
    """Lines of five words, each ready to paste into Baidu Index's search box."""
    distinct = list({fold(word): word for word in words}.values())
    groups = (distinct[i : i + BAIDU_GROUP] for i in range(0, len(distinct), BAIDU_GROUP))
    return "".join(",".join(group) + "\n" for group in groups)
