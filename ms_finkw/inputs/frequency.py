"""Finding which values of a search series were really measured, and how many days each covers.

Between two weekly values a file may have no rows, zeros, repeats or interpolated values, and it may
have trading days only. So the frequency is taken from the time between new values. A series may
change its frequency, so each value is judged by the rows before it. Two checks look ahead, but only
to delay or drop a value: those for values on a straight line, and for the first value of a weekly
stretch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.progress import short_list

WEEKLY, MONTHLY = 5, 15  # the fewest days between new values; a holiday can shorten a week
RECENT = 5  # the usual gap is the median of this many recent gaps
STRAIGHT_RUN = 5  # this many values in a row never lie on a line by chance
PATTERN_COUNT, PATTERN_WEEKS = 7, 8  # nor does the same weekday in 7 of 8 weeks
SMOOTH_DAYS = 84
RECENT_DAYS = 60

LONGEST_BREAK = 20  # days: the Spring Festival has closed the market for up to 19


class Rhythm(NamedTuple):
    """The time between new values. Both series have an entry for each day with a new value."""

    gap: pd.Series  # the days since the new value before
    usual: pd.Series  # the median of the recent gaps


def by_last_day(values: pd.Series, with_months: bool = False) -> pd.Series:
    """Return each of the ``measured`` values, dated by the last day that it covers.

    A week is assumed to begin on its date, as in Google Trends, because that cannot leak the
    future. A doubtful value is delayed by a week. Padding is left out, and so are monthly
    values unless ``with_months``.
    """
    gap, usual = rhythm(values)
    is_long = ~(np.maximum(gap, usual) < WEEKLY) | turns_weekly(gap.index)
    weeks = is_long.index[is_long & ~(usual >= MONTHLY) & ~(gap > 27)]
    lengths = usual[weeks].where(usual[weeks] >= 10, 7)  # some services give ten days or fourteen
    waits = np.ceil(lengths) - 1 + _days_filled_backwards(values)[weeks]
    daily = values[~_carried_forward(is_long, values)]
    parts = [(values[weeks], waits), (daily, 3 * is_weekly_average(values)[daily.index])]
    if with_months:
        months = gap.index[usual.between(MONTHLY, 45)]
        names_its_month = (months.day == 1) | (months.day >= 26)  # as its last weekday may be
        to_the_end = (months.days_in_month - months.day).where(names_its_month, 30)
        parts.append((values[months], to_the_end))
    both = pd.concat(
        x.set_axis(x.index + pd.to_timedelta(days.to_numpy(), unit="D")) for x, days in parts
    )
    return both[~both.index.duplicated(keep="last")].sort_index()


def only_daily(series: pd.Series, holidays: Sequence[pd.Timestamp] = ()) -> pd.Series:
    """Return the measured values of the stretches in which the series is daily."""
    values = measured(series, holidays)
    usual = rhythm(values).usual
    return values[~_carried_forward((usual >= WEEKLY) | turns_weekly(usual.index), values)]


def measured(series: pd.Series, holidays: Sequence[pd.Timestamp] = ()) -> pd.Series:
    """Return the series without gaps, codes for "missing" such as -1, and interpolated values."""
    values = series.dropna()
    values = values[(values >= 0) | is_signed(values)]
    interpolated = pd.Series(is_interpolated(values), values.index)
    # A source that interpolates weekends also interpolates holidays.
    interpolated |= values.index.isin(holidays) & (interpolated.rolling(7).sum() >= 2)
    return values[~interpolated]


def is_signed(series: pd.Series) -> pd.Series:
    """Mark the days from which negative values are real, as in a z-score or a sentiment series.

    Among positive volumes, a single negative number that recurs is a code for "missing".
    """
    is_new = ~series.duplicated() & series.notna()
    negatives = (is_new & (series < 0)).cumsum()
    return (negatives >= 2) | ((negatives == 1) & (series.cummax().ffill() == 1))


def is_interpolated(values: pd.Series) -> np.ndarray:
    """Mark the values that were computed from their neighbours, and so leak the future.

    Where straight lines join weekly values, the weekly values themselves are not marked. On a curve
    they cannot be identified, so all values are marked.
    """
    if len(values) < 3:
        return np.zeros(len(values), bool)
    is_smooth = _is_smooth(values)
    marked = _on_straight_lines(values) | (_is_filled_weekend(values) & ~is_smooth)
    steps = days_between(values.index[~marked])
    is_knot = np.zeros(len(values), bool)
    is_knot[~marked] = (steps % 7 == 0) & (steps.rolling(RECENT, min_periods=1).median() == 7)
    return marked | (is_smooth & ~is_knot)


def is_weekly_average(values: pd.Series) -> pd.Series:
    """Mark the days on which the series has recently been a seven-day moving average.

    A day's value leaves such an average a week after it enters, which reverses its effect. The
    average may be centred on its date, and then contains three days of the future.
    """
    moves = values.diff()
    return moves.rolling(250, min_periods=90).corr(moves.shift(7)).between(-1, -0.28) & (moves != 0)


def rhythm(values: pd.Series) -> Rhythm:
    """Measure the time between new values. In daily rows, zeros and repeats are not new."""
    values = values.dropna()
    real = values[(values != 0) | (days_between(values.index).rolling(2).min() >= 7)]
    is_new = (real != real.shift()) | (days_between(real.index) >= 7)
    gap = days_between(real.index[is_new])
    return Rhythm(gap, gap.rolling(RECENT, min_periods=1).median())


def turns_weekly(days: pd.Index) -> pd.Series:
    """Mark the days that are followed by three steps of exactly a week."""
    return (days_between(days) == 7).rolling(3).sum().shift(-3) == 3


def steady_from(values: pd.Series, days: int) -> pd.Timestamp | None:
    """Return the first day of eight new values in a row at least ``days`` apart, or None."""
    starts = (rhythm(values).usual >= days).rolling(8).sum().shift(-7) == 8
    return starts.idxmax() if starts.any() else None


def without_false_zeros(search: pd.DataFrame, days: int = RECENT_DAYS) -> pd.DataFrame:
    """Replace a zero by NaN where 80% of the last ``days``' weekday values were positive."""
    positive = (search > 0).astype(float).where(search.notna())
    positive[pd.DatetimeIndex(search.index).day_of_week >= 5] = np.nan
    usually_positive = positive.rolling(days, min_periods=1).mean().shift() >= 0.8
    return search.mask((search == 0) & usually_positive & ~(search < 0).cummax())


def days_between(days: pd.Index) -> pd.Series:
    """Return, for each day, the number of days since the one before it. The first has NaN."""
    numbers = days.to_numpy("datetime64[D]").astype(float)
    return pd.Series(np.diff(numbers, prepend=np.nan), days)


def _on_straight_lines(values: pd.Series) -> np.ndarray:
    """Mark the long straight runs, and the weekdays that have lately been on a straight line."""
    x, rounding = values.to_numpy(), _rounding(values.to_numpy())
    before, after = np.r_[np.nan, x[:-1]], np.r_[x[1:], np.nan]
    steps = days_between(values.index).to_numpy()
    # Between nearly equal neighbours, a value looks interpolated even if it was measured.
    can_tell = (np.abs(after - before) >= 4 * rounding) & (steps < WEEKLY)
    straight = can_tell & (np.abs(before - 2 * x + after) <= 1.001 * rounding)

    run_numbers = np.cumsum(~straight)
    marked = straight & (np.bincount(run_numbers, straight)[run_numbers] >= STRAIGHT_RUN)
    weekdays = pd.DatetimeIndex(values.index).day_of_week.to_numpy()
    for weekday in np.unique(weekdays[straight]):
        rows = np.flatnonzero(weekdays == weekday)
        evidence = rows[can_tell[rows]]
        count, seen = np.r_[0, straight[evidence].cumsum()], np.searchsorted(evidence, rows)
        lately = count[seen] - count[np.maximum(seen - PATTERN_WEEKS, 0)]
        marked[rows] |= (lately >= PATTERN_COUNT) | ((lately == seen) & (seen >= 4))
    return marked


def _is_filled_weekend(values: pd.Series) -> np.ndarray:
    """Mark weekends, where recent weekends moved steadily from Friday's value to Monday's."""
    moves = np.sign(values.asfreq("D").diff())
    saturday, sunday, monday = moves.shift(2), moves.shift(), moves
    leads_on = (saturday != 0) & (saturday * sunday >= 0) & (saturday * monday >= 0)
    weeks = leads_on[(moves.index.day_of_week == 0) & (saturday + sunday + monday).notna()]
    is_pattern = (weeks.rolling(PATTERN_WEEKS).sum() >= PATTERN_COUNT) | (
        weeks.rolling(26).sum() >= 15
    )
    return np.asarray(_carried_forward(is_pattern, values) & (values.index.day_of_week >= 5))


def _days_filled_backwards(values: pd.Series) -> pd.Series:
    """Return how many days before its own date each repeated weekly value may first appear.

    A file that was filled in from weekly values begins and ends on the weekday of their dates.
    """
    days = pd.DatetimeIndex(values.index)
    if days.empty or days[0].day_of_week != days[-1].day_of_week:
        return pd.Series(0, days)
    is_repeated = (values == values.shift(-1)) & (values.shift() == values.shift(2))
    return is_repeated * ((days[0].day_of_week - days.day_of_week) % 7)


def _rounding(x: np.ndarray) -> np.ndarray:
    """Return each value's rounding unit: the finest decimal place used by any value up to it."""
    sizes = np.maximum.accumulate(np.abs(x))
    units = np.zeros(len(x))
    for unit in 10.0 ** np.arange(-4, 1):
        units[np.abs(x / unit - np.round(x / unit)) < 1e-6] = unit
    return np.maximum(np.minimum.accumulate(units), 1e-6 * sizes + 1e-300)


def _is_smooth(values: pd.Series) -> np.ndarray:
    """Mark the days on which the series has lately moved often, but has seldom changed direction.

    Daily searches turn at least twice a week. A line or a curve through weekly values turns at most
    about once, however it is rounded or scaled.
    """
    direction = np.sign(values.diff()).replace(0, np.nan)
    events = {
        "weeks": days_between(values.index).clip(upper=7).fillna(0) / 7,
        "moves": direction.notna(),
        "turns": direction * direction.ffill().shift() < 0,
    }
    weeks, moves, turns = pd.DataFrame(events).rolling(f"{SMOOTH_DAYS}D").sum().to_numpy().T
    return (weeks >= 6) & (moves > 1.5 * weeks) & (turns <= np.minimum(1.25 * weeks, 0.45 * moves))


def _carried_forward(flags: pd.Series, values: pd.Series) -> pd.Series:
    """Give each of ``values`` the flag of the latest new value."""
    return flags.reindex(values.index, method="ffill", fill_value=False).astype(bool)


def is_weekly(days: pd.Index) -> bool:
    """Return whether the median step between the dates is about a week or more."""
    return bool(days_between(days).median() >= WEEKLY)


def period_of(days: pd.Index) -> str:
    """Return what each row covers: a day, a week or a month."""
    return (
        "month" if days_between(days).median() >= MONTHLY else "week" if is_weekly(days) else "day"
    )


def describe_dates(bars: pd.DataFrame) -> str:
    """Describe the prices' frequency, date range and long gaps in one line."""
    frequency = {"day": "daily", "week": "weekly", "month": "monthly"}[
        period := period_of(bars.index)
    ]
    found = describe_gaps(bars, 45 if period == "month" else LONGEST_BREAK)
    gaps = f", with gaps {short_list(found, 3)}" if found else ""
    return f"{frequency}, {bars.index[0].date()} to {bars.index[-1].date()}{gaps}"


def describe_series(search: pd.DataFrame) -> pd.DataFrame:
    """Return a row of dates, frequency, share of zeros and gaps for each keyword."""
    rows = []
    for _, column in search.items():
        values = column.dropna()
        first, last = values.index[[0, -1]].date if len(values) else ("", "")
        longest = max(2 * days_between(values.index).median(), LONGEST_BREAK // 2)
        gaps = describe_gaps(values, longest)
        rows.append((first, last, len(values), _frequency(values), (values == 0).mean(), gaps))
    columns = ["from", "to", "values", "frequency", "zeros", "gaps"]
    return pd.DataFrame(rows, search.columns, columns)


def describe_gaps(values: pd.Series, longest: float) -> list[str]:
    """Return "from DATE to DATE" for each gap of more than ``longest`` days."""
    steps = days_between(values.index)
    return [
        f"from {(day - pd.Timedelta(days=days)).date()} to {day.date()}"
        for day, days in steps[steps > longest].items()
    ]


def _frequency(values: pd.Series) -> str:
    """Name the series' frequency as the forecast sees it, from the time between new values."""
    if not values.any():
        return "empty"
    for name, days in ("monthly", MONTHLY), ("weekly", WEEKLY):
        if days_between(values.index).median() >= days:
            return name
    if is_interpolated(values[values != 0]).mean() > 0.2:
        return "interpolated"
    since, gaps = steady_from(values, WEEKLY), rhythm(values).gap
    if since is None or gaps[since:].isin([6, 7, 8]).mean() < 0.6:  # or it is merely sparse
        return "daily"
    return "weekly, padded to daily" if len(gaps[:since]) <= 3 else f"weekly from {since.date()}"
