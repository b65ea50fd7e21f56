"""Reading prices or a monthly figure, and detecting closed days, changes of unit and splits."""

import collections
import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.dates import DatedBy, Stamps, market_zone, trading_days
from ms_finkw.inputs.frequency import days_between, describe_dates, is_weekly, period_of
from ms_finkw.inputs.headers import Header
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketOptions
from ms_finkw.inputs.price_columns import COLUMNS, find_columns, numbers_by_date, one_index
from ms_finkw.inputs.tables import CODE_COLUMN, by_date, read_table

LONGEST_STEP = 10
CODE_STEPS = 20  # a value that is so many usual moves from any other may be a code for "missing"

RARE = 0.05  # as a share of the rows; weekends would be two in seven
CLOSING_HOUR = 16
UNIT_POWERS = (0, 2, -2, 3, -3, 4, -4, 6, -6, 8, -8)  # of ten: 手, thousands, 万, millions and 亿
RECENT_VOLUMES = 9
# A price limit is at most 20% for nearly all shares, and no index has fallen by more in a day.
SPLIT_FALLS = 0.79, 0.04  # range of close / previous close; 0.04 is a 25-for-1 split
REVERSE_SPLITS = range(2, 21)
SPLIT_DEVIATIONS = 6


@dataclass(frozen=True)
class Prices:
    """A market's prices, and what their source says of the periods that they cover."""

    # By date: close, high, low and volume. Only the close has no NaN. All are positive, but for
    # the close of a monthly figure such as a rate of inflation.
    bars: pd.DataFrame
    dated_by: DatedBy  # which day of its week a weekly bar is dated by
    missing: pd.DatetimeIndex  # days that have a row but no close, so the market may have been open
    splits: pd.DatetimeIndex  # days whose close cannot be compared with the one before
    ends_unfinished: bool  # whether the last bar was still trading when it was saved
    timezone: str  # of the market
    name: str = ""  # as the file gives it

    def _repr_html_(self) -> str:
        return str(self.bars._repr_html_())

    @property
    def finished_bars(self) -> pd.DataFrame:
        """The price rows, without the last one if its trading period had not ended."""
        return self.bars.iloc[:-1] if self.ends_unfinished else self.bars

    @property
    def period(self) -> str:
        """What each row covers: a day, a week or a month."""
        return period_of(self.bars.index)


def read_prices(path: Path, options: MarketOptions = DEFAULT_OPTIONS) -> Prices:
    """Read a table of prices, and log what was left out or repaired."""
    table = read_table(path, options)
    with error_context(path):
        table, values = one_index(table), {}
        header = table.header.without_column(table.date_column)
        columns = find_columns(header, options.columns, lambda: numbers_by_date(table))
        for role, column in columns.items():
            try:
                values[role] = table.numbers(column)
            except InputError as error:
                if role == "close" or role in options.columns:
                    raise
                log.warning("%s: %s; the %s is left out", path, error, role)
        prices = _tidy(values, table.stamps(), table.dated_by(), options.timezone)
    used = {"date": table.date_column} | {role: columns[role] for role in values}
    names = short_list(f"{role}={table.header.names[column]}" for role, column in used.items())
    log.info(
        "prices: %d closes, %s; columns %s", len(prices.bars), describe_dates(prices.bars), names
    )
    labels = (table.rows[-1][n].lstrip("'") for n in header.matching(CODE_COLUMN))
    return replace(prices, name=" ".join(labels))


def as_prices(
    given: Prices | pd.DataFrame | pd.Series | str | Path, timezone: str = defaults.TIMEZONE
) -> Prices:
    """Read a caller's file, or clean a DataFrame or a Series of closes in the same way."""
    if isinstance(given, Prices):
        return given
    if isinstance(given, str | Path):
        prices = read_prices(Path(given), MarketOptions(timezone=timezone))
        return replace(prices, name=prices.name or Path(given).stem)
    frame = given.to_frame("close") if isinstance(given, pd.Series) else given
    frame, stamps, dated_by = by_date(frame, "prices")
    numbers = [pd.to_numeric(column, "coerce").to_numpy(float) for _, column in frame.items()]
    order, header = np.argsort(stamps.written), Header([list(map(str, frame))])
    columns = find_columns(header, {}, lambda: {n: x[order] for n, x in enumerate(numbers)})
    values = {role: numbers[column] for role, column in columns.items()}
    return _tidy(values, stamps, dated_by, timezone)


def _tidy(
    values: Mapping[str, np.ndarray], stamps: Stamps, dated_by: DatedBy, timezone: str
) -> Prices:
    """Check and clean raw price columns, and return them with one row for each trading day."""
    # pandas 2 cannot group by an index that has a falling frequency.
    dates = pd.DatetimeIndex(trading_days(stamps, timezone), freq=None, name="date")
    rows = pd.DataFrame(values, dates)
    rows = rows.reindex(columns=[*COLUMNS, "adjusted", "factor"])
    is_monthly = period_of(rows.index.unique().sort_values()) == "month"
    is_real = rows > 0
    if is_monthly:  # a figure such as a rate of inflation may be zero or negative
        is_real["close"] = ~rows["close"].isin(_codes_for_missing(rows["close"]))
    rows = rows.where(np.isfinite(rows) & is_real)
    why = "without a close" if is_monthly else "without a close above zero"
    days = without_rows(rows, rows["close"].isna(), why).groupby("date")
    for name, counts in days[list(COLUMNS)].nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"{counts.idxmax():%Y-%m-%d} has two different {name}s; is it one index?"
            )
    bars, factors = _adjusted(days.first())
    if len(bars) < 2:
        raise InputError("there are fewer than two closes")
    if (step := days_between(bars.index).median()) > LONGEST_STEP and not 27 <= step <= 33:
        raise InputError(
            f"the closes are {step:.0f} days apart, and daily, weekly or monthly ones are needed"
        )
    missing = rows.index.difference(bars.index)
    if step == 1:
        bars = on_trading_days(bars)
    local = stamps.in_zone(timezone)
    times = pd.Series(stamps.times_of_day, rows.index).where(local != local.normalize())
    times = times.fillna(pd.Timedelta(0)).groupby("date").max()
    bars = bars.assign(volume=in_one_unit(bars))
    unfinished = ends_unfinished(bars, times, pd.Timestamp.now(timezone).tz_localize(None))
    splits, factors = bars.index[:0] if is_monthly else split_days(bars), factors[bars.index]
    new_shares = (factors / factors.shift()).mask(
        bars.index.isin(splits), bars["close"].shift() / bars["close"]
    )
    bars = bars.assign(volume=in_first_shares(bars["volume"], new_shares))
    return Prices(bars, dated_by, missing, splits, unfinished, market_zone(stamps, timezone))


def _codes_for_missing(close: pd.Series) -> np.ndarray:
    """Return the values such as 0 or -999 that are not positive, and far from all the others."""
    steps, values = close.sort_index().diff().abs(), np.unique(close.dropna())
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    is_far = np.minimum(gaps[:-1], gaps[1:]) > CODE_STEPS * steps[steps > 0].median()
    return values[is_far & (values <= 0)]


def _adjusted(bars: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return the bars adjusted for splits and dividends, if the file says how, and the factors."""
    factor = (bars["adjusted"] / bars["close"]).fillna(bars["factor"]).ffill().bfill().fillna(1)
    scaled = {name: bars[name] * factor for name in ("close", "high", "low")}
    scaled["close"] = bars["adjusted"].fillna(scaled["close"])
    return bars[list(COLUMNS)].assign(**scaled), factor


def without_rows(bars: pd.DataFrame, unwanted: np.ndarray, why: str) -> pd.DataFrame:
    """Return the bars without the ``unwanted`` rows, and log their dates with the reason."""
    if unwanted.any():
        days = short_list(bars.index[unwanted].sort_values().date, 5)
        log.warning("prices: left out %d rows %s: %s", unwanted.sum(), why, days)
    return bars[~unwanted]


def on_trading_days(bars: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of closed days, which some vendors fill with the previous close."""
    weekend, repeated = bars.index.day_of_week >= 5, (bars["close"].diff() == 0).to_numpy()
    if repeated.mean() > 0.7 and repeated.size > 60 and is_weekly(bars.index[~repeated]):
        return without_rows(bars, repeated, "that only repeat a weekly close")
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
    elif period_of(bars.index) == "month" and (
        last.to_period("M") == now.to_period("M") or (last - earlier[-1]).days < 21
    ):
        why = "its month is not whole"
    elif is_weekly(bars.index) and (last - earlier[-1]).days < 7 and last.day_of_week != weekday:
        why = "its week is not whole"
    elif bars["volume"][last] < 0.6 * bars["volume"][earlier].min():
        why = "its volume is far below those before it"
    else:
        return False
    log.warning("prices: forecasts leave out the last row, %s, as unfinished: %s", last.date(), why)
    return True


def in_one_unit(bars: pd.DataFrame) -> pd.Series:
    """Return the volumes in their first unit, where the unit changes, as from 手 to 股.

    Days locked at the price limit are skipped, because their volume really is tiny.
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
            *(len(days), short_list(days.date, 5)),
        )
    return bars["volume"] / factors.reindex(bars.index, fill_value=1.0)


def in_first_shares(volumes: pd.Series, new_shares: pd.Series) -> pd.Series:
    """Undo the step that a split makes in the volume, unless the vendor has already done so.

    ``new_shares`` is, for each day, how many shares one share of the day before has become.
    """
    logs, steps = np.log(volumes), np.log(new_shares)
    observed = (
        logs[::-1].rolling(20, min_periods=1).median()[::-1]
        - logs.rolling(20, min_periods=1).median().shift()
    )
    is_step = (steps.abs() > 0.2) & ((observed - steps).abs() < observed.abs())
    return volumes / np.exp(steps.where(is_step, 0).cumsum())


def split_days(bars: pd.DataFrame) -> pd.DatetimeIndex:
    """Return the days on which the close jumps as if from a split or a bonus issue."""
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
            short_list(
                (f"{day.date()} ({math.expm1(x):+.0%})" for day, x in returns[jumps].items()), 5
            ),
        )
    return pd.DatetimeIndex(bars.index[jumps])


def _is_before_the_close(time: pd.Timedelta, usual: pd.Timedelta) -> bool:
    """Return whether ``time`` is before the ``usual`` close, or 15:00 if that is midnight."""
    return bool(pd.Timedelta(0) < time < (usual or pd.Timedelta(hours=15)))
