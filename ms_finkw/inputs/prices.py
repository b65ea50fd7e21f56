"""Reading prices or a monthly figure, and detecting closed days, changes of unit and splits."""

import collections
import math
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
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
from ms_finkw.inputs.tables import Table, by_date, read_table
from ms_finkw.text.folding import fold

_NOT_YESTERDAYS = r"(?!.*(pre|yest|last|chg|change|pct|date|time|前收|昨|涨|跌|日期|时间))"
ANY_CLOSE = re.compile(
    _NOT_YESTERDAYS + r".*(close|closeprice|closingprice|收盘(价|价格|指数|点位?)?(前复权|后复权)?)"
)
# The usual names, and then patterns for names with a prefix, such as Idclose and S_DQ_HIGH.
COLUMNS: dict[str, tuple[str | re.Pattern[str], ...]] = {
    "close": (
        *("close", "收盘", "收盘价", ANY_CLOSE, "clsindex", "clsprc", "clpr"),
        *("price", "last", "close/last", "pxlast", "lastprice", "latest"),
    ),
    "high": ("high", "最高", "最高价", "高", re.compile(r"\D*(high|highprice|最高\D*)")),
    "low": ("low", "最低", "最低价", "低", re.compile(r"\D*((?<!f)low|lowprice|最低\D*)")),
    "volume": ("volume", "成交量", "交易量", "vol", re.compile(r"\D*(volume|vol|成交量)|总手")),
}
CODE_COLUMN = re.compile(r".*(code|代码|名称|简称)|symbol|ticker|name|indexcd|stkcd")
ADJUSTED = re.compile(r"(?<!un)(?<!not )adj|(?<![不未])复权|[hq]fq")
ADJUSTED_FROM_THE_START = re.compile("后复权|hfq")  # 前复权 can make old prices negative
FACTOR = re.compile(r".*(adj(ust(ment)?)?factor|复权因子)")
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
        table = _one_index(table)
        columns, values = _find_columns(table.header, options.columns), {}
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
    return prices


def as_prices(
    given: Prices | pd.DataFrame | pd.Series, timezone: str = defaults.TIMEZONE
) -> Prices:
    """Clean a caller's DataFrame, or Series of closes, in the same way as a file of prices."""
    if isinstance(given, Prices):
        return given
    frame = given.to_frame("close") if isinstance(given, pd.Series) else given
    frame, stamps, dated_by = by_date(frame, "prices")
    values = {
        role: pd.to_numeric(frame.iloc[:, column], "coerce").to_numpy(float)
        for role, column in _find_columns(Header([list(map(str, frame))]), {}).items()
    }
    return _tidy(values, stamps, dated_by, timezone)


def _find_columns(header: Header, asked: Mapping[str, str]) -> dict[str, int]:
    """Return the column for each of ``COLUMNS``, and for an ``adjusted`` close or a ``factor``."""
    plain, adjusted = header.without(ADJUSTED), header.only(ADJUSTED)
    found: dict[str, int | None] = {}
    for role, names in COLUMNS.items():
        try:
            column = None if role in asked else plain.find(role, None, names)
            found[role] = header.find(role, asked.get(role), names) if column is None else column
        except InputError as error:
            if role == "close" or role in asked:
                raise
            log.warning("prices: %s; the %s is left out", error, role)
    if found["close"] is None:
        raise header.lack("close", "close or 收盘价")
    if "close" not in asked and any(row[found["close"]] for row in plain.rows):
        closes = re.compile(_NOT_YESTERDAYS + ".*((close|收盘|复权价|adjprc).*|adjusted(price)?)")
        choices = header.only(ADJUSTED_FROM_THE_START).matching(closes) or adjusted.matching(closes)
        role, choices = ("adjusted", choices) if choices else ("factor", header.matching(FACTOR))
        found[role] = next(iter(choices), None)
    return {role: column for role, column in found.items() if column is not None}


def _tidy(
    values: Mapping[str, np.ndarray], stamps: Stamps, dated_by: DatedBy, timezone: str
) -> Prices:
    """Check and clean raw price columns, and return them with one row for each trading day."""
    rows = pd.DataFrame(values, trading_days(stamps, timezone).rename("date"))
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


def _one_index(table: Table) -> Table:
    """Return the rows of the index that --code names. Without it, refuse a table of several.

    Two codes are two indexes. A name may change, so two names count as two only if they share a
    day.
    """
    columns = table.header.matching(CODE_COLUMN)
    labels = [tuple(row[n].lstrip("'") for n in columns) for row in table.rows]
    choices = short_list(" ".join(label) for label in dict.fromkeys(labels))
    if code := table.options.code:
        exact = [fold(code) in map(fold, label) for label in labels]
        wanted = exact if any(exact) else [any(_same_code(code, x) for x in xs) for xs in labels]
        if not any(wanted):
            raise InputError(f"no row is of {code}; it has {choices or 'no column of codes'}")
        return table.where(wanted)
    dates = table.texts(table.date_column)
    codes = {
        _bare_code(label[0]) for label in set(labels) if label and _bare_code(label[0]).isdigit()
    }
    if len(codes) > 1 or len(set(zip(labels, dates, strict=True))) > len(set(dates)):
        raise InputError(f"it holds several indexes: {choices}. Choose one with --code")
    return table


def _same_code(code: str, other: str) -> bool:
    """Return whether two codes name the same security. 000001.SH (an index) is not 000001.SZ."""
    shenzhen = {bool(re.search("sz|she", fold(x))) for x in (code, other) if not x.isdigit()}
    return _bare_code(code) == _bare_code(other) and len(shenzhen) < 2


def _bare_code(code: str) -> str:
    """Strip a code's exchange and leading zeros, which spreadsheets drop: sh000300 gives 300."""
    return m[1] if (m := re.fullmatch(r"[a-z.#]*0*(\d+)(\.[a-z]+)?", fold(code))) else fold(code)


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
