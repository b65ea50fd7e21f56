"""What a protocol hands over to be scored."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.report.phrases import Phrase

DRIVER_COLUMNS = ["forecast", "keyword", "lag", "form", "correlation", "chosen", "refits", "gain"]


class Evidence(NamedTuple):
    """For a forecast with keywords."""

    test: Hashable  # the same for sets that come to the same test, and None where there is none
    tested: int = 0  # how many of the set's series could be used
    p: float = 1.0  # before any correction
    keywords: Sequence[str] = ()  # those that were used, the most useful first
    placebo_p: float | None = None
    smallest_gain: float | None = None


def screen_table(
    lags: pd.DataFrame, coverage: pd.Series, results: Mapping[str, Phrase]
) -> pd.DataFrame:
    """By keyword, from correlations [keywords, lags]: the strongest, and what became of it."""
    best = np.nan_to_num(lags.abs().to_numpy(float)).argmax(axis=1)
    correlation = pd.Series(lags.to_numpy(float)[np.arange(len(lags)), best], lags.index)
    lag = pd.Series(lags.columns[best], lags.index, "Int64").where(correlation.notna())
    table = pd.DataFrame({"lag": lag, "correlation": correlation}).rename_axis("keyword")
    # As objects, or pandas makes plain English strings of the phrases.
    table = table.assign(coverage=coverage, result=pd.Series(results, dtype=object))
    return table.sort_values("correlation", key=np.abs, ascending=False, kind="stable")


@dataclass
class Outcome:
    # By name, [fits, the test days and the day after], in the target's own units.
    fits: dict[str, np.ndarray] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    lags: pd.DataFrame = field(default_factory=pd.DataFrame)
    screen: pd.DataFrame = field(
        default_factory=lambda: screen_table(pd.DataFrame(columns=[1]), pd.Series(), {})
    )
    drivers: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=DRIVER_COLUMNS))
    notes: list[Phrase] = field(default_factory=list)
