"""Price rows that cannot be used as they are: closed days, an unfinished bar, units and splits.

Apart from which days a file has, each row is judged by the rows before it alone.
"""

import collections
import math
import statistics

import numpy as np
import pandas as pd

from ms_finkw.inputs.frequency import WEEKLY, days_between
from ms_finkw.progress import listed, log

RARE = 0.05  # as a share of the rows; weekends would be two in seven
CLOSING_HOUR = 16
UNIT_POWERS = (0, 2, -2, 3, -3, 4, -4, 6, -6, 8, -8)  # of ten: 手, thousands, 万, millions and 亿
RECENT_VOLUMES = 9
# A price limit is at most 20% for nearly all shares, and no index has fallen by more in a day.
SPLIT_FALLS = 0.79, 0.04  # the close as a share of that before; the second is 25 shares for one
REVERSE_SPLITS = (2, 3, 4, 5, 8, 10, 20)
SPLIT_DEVIATIONS = 6


def is_weekly(days: pd.Index) -> bool:
    return bool(days_between(days).median() >= WEEKLY)


def without_rows(bars: pd.DataFrame, unwanted: np.ndarray, why: str) -> pd.DataFrame:
    """Leave out the rows that are marked, and tell the user which they were."""
    if unwanted.any():
        days = listed(bars.index[unwanted].sort_values().date, 5)
        log.warning("prices: left out %d rows %s: %s", unwanted.sum(), why, days)
    return bars[~unwanted]


def on_trading_days(bars: pd.DataFrame) -> pd.DataFrame:
    """Some vendors carry a close over to a few weekends, and some to every day of the calendar."""
    weekend, repeated = bars.index.day_of_week >= 5, (bars["close"].diff() == 0).to_numpy()
    if weekend.mean() < RARE:
        return without_rows(bars, weekend, "at weekends")
    if repeated[weekend][1:].all() and repeated[weekend].any() and not repeated[~weekend][1:].all():
        return without_rows(bars, weekend | repeated, "that only repeat the last close")
    return bars


def ends_unfinished(bars: pd.DataFrame, times: pd.Series, now: pd.Timestamp) -> bool:
    """Return whether the file seems to have been saved while its last bar was still trading.

    ``times`` are the rows' times of day, and ``now`` is on the market's clock.
    """
    last, earlier, times = bars.index[-1], bars.index[-11:-1], times[bars.index[-11:]]
    if len(earlier) < 5:
        return False
    weekday = np.bincount(earlier.day_of_week).argmax()
    if last == now.normalize() and now.hour < CLOSING_HOUR:
        why = "it is today's"
    elif times[earlier].nunique() == 1 and _is_before_the_close(times[last], times[earlier[0]]):
        why = "its time is not that of the others"
    elif is_weekly(bars.index) and (last - earlier[-1]).days < 7 and last.day_of_week != weekday:
        why = "its week is not whole"
    elif bars["volume"][last] < 0.6 * bars["volume"][earlier].min():
        why = "its volume is far below those before it"
    else:
        return False
    log.warning("prices: forecasts leave out the last row, %s, as unfinished: %s", last.date(), why)
    return True


def in_one_unit(bars: pd.DataFrame) -> pd.Series:
    """Return the volumes in the unit that they begin in, where some are in 手 and some in 股.

    A day that was locked at its price limit is passed over, as it really has a tiny volume.
    """
    volumes = np.log10(bars["volume"][bars["high"] != bars["low"]].dropna())
    recent = collections.deque(volumes.iloc[:RECENT_VOLUMES], RECENT_VOLUMES)
    powers = []
    for volume in volumes:
        excess = volume - statistics.median(recent)
        # A real volume can be twenty times the usual one, but hardly over thirty.
        power = min(UNIT_POWERS, key=lambda n: abs(excess - n)) if abs(excess) > 1.5 else 0
        powers.append(power)
        recent.append(volume - power)
    factors = 10.0 ** pd.Series(powers, volumes.index, float)
    if len(days := factors.index[factors != 1]):
        log.warning(
            "prices: converted %d volumes that are in another unit, such as 手 for 股: %s",
            *(len(days), listed(days.date, 5)),
        )
    return bars["volume"] / factors.reindex(bars.index, fill_value=1.0)


def split_days(bars: pd.DataFrame) -> pd.DatetimeIndex:
    """Return the days on which the close jumps as only a split or a bonus issue makes it."""
    returns = np.log(bars["close"]).diff()
    deviation = 1.5 * returns.abs().rolling(60, min_periods=1).median().shift().fillna(0)
    is_huge = returns.abs() > np.maximum(SPLIT_DEVIATIONS * deviation, -math.log(SPLIT_FALLS[0]))
    to_a_ratio = np.abs(returns.to_numpy()[:, None] - np.log(REVERSE_SPLITS)).min(axis=1)
    jumps = is_huge & (returns.between(math.log(SPLIT_FALLS[1]), 0) | (to_a_ratio < 0.08))
    jumps &= is_huge.rolling(10, min_periods=1).sum() == 1  # a split comes alone
    if not is_weekly(bars.index):  # a real crash shows in the day's range, and a split does not
        jumps &= ~(np.log(bars["high"] / bars["low"]) > 0.7 * returns.abs())
    if jumps.any():
        log.warning(
            "prices: %d jumps look like splits or bonus issues, and have no target; adjusted "
            "prices would mend them: %s",
            jumps.sum(),
            listed(
                (f"{day.date()} ({math.expm1(x):+.0%})" for day, x in returns[jumps].items()), 5
            ),
        )
    return pd.DatetimeIndex(bars.index[jumps])


def _is_before_the_close(time: pd.Timedelta, usual: pd.Timedelta) -> bool:
    """Rows that are stamped at midnight do not tell when the market closes. Most do at 15:00."""
    return bool(pd.Timedelta(0) < time < (usual or pd.Timedelta(hours=15)))
