"""The range, frequency and gaps of a series, as users are told them."""

import pandas as pd

from ms_finkw.inputs.bars import is_weekly
from ms_finkw.inputs.frequency import (
    MONTHLY,
    WEEKLY,
    days_between,
    is_interpolated,
    rhythm,
    steady_from,
)
from ms_finkw.progress import listed

LONGEST_BREAK = 20  # days: the Spring Festival has closed the market for up to 19


def span_of(bars: pd.DataFrame) -> str:
    frequency = "weekly" if is_weekly(bars.index) else "daily"
    gaps = f", with gaps {listed(found, 3)}" if (found := gaps_of(bars, LONGEST_BREAK)) else ""
    return f"{frequency}, {bars.index[0].date()} to {bars.index[-1].date()}{gaps}"


def series_facts(search: pd.DataFrame) -> pd.DataFrame:
    """A row for each keyword. ``zeros`` is a share of its values."""
    rows = []
    for _, column in search.items():
        values = column.dropna()
        first, last = values.index[[0, -1]].date if len(values) else ("", "")
        gaps = gaps_of(values, max(2 * days_between(values.index).median(), LONGEST_BREAK // 2))
        rows.append((first, last, len(values), _frequency(values), (values == 0).mean(), gaps))
    return pd.DataFrame(
        rows, search.columns, ["from", "to", "values", "frequency", "zeros", "gaps"]
    )


def gaps_of(values: pd.Series, longest: float) -> list[str]:
    steps = days_between(values.index)
    return [
        f"from {(day - pd.Timedelta(days=days)).date()} to {day.date()}"
        for day, days in steps[steps > longest].items()
    ]


def _frequency(values: pd.Series) -> str:
    """As the forecast will take it: by the time between new values."""
    if not values.any():
        return "empty"
    for name, days in ("monthly", MONTHLY), ("weekly", WEEKLY):
        if days_between(values.index).median() >= days:
            return name
    if is_interpolated(values).mean() > 0.2:
        return "interpolated"
    since, gaps = steady_from(values, WEEKLY), rhythm(values).gap
    if since is None or gaps[since:].isin([6, 7, 8]).mean() < 0.6:  # or it is merely sparse
        return "daily"
    return "weekly, padded to daily" if len(gaps[:since]) <= 3 else f"weekly from {since.date()}"
