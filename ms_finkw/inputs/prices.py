"""Daily or weekly prices: the close, and the high, low and volume where there are any."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw import defaults
from ms_finkw.errors import InputError, naming
from ms_finkw.inputs import bars as repairs
from ms_finkw.inputs.dates import DatedBy, Stamps, trading_days
from ms_finkw.inputs.facts import span_of
from ms_finkw.inputs.frequency import days_between
from ms_finkw.inputs.headers import Header
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.tables import Table, by_date, read_table
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold

_NOT_YESTERDAYS = r"(?!.*(pre|yest|last|chg|change|pct|date|time|前收|昨|涨|跌|日期|时间))"
ANY_CLOSE = re.compile(
    _NOT_YESTERDAYS + r".*(close|closeprice|closingprice|收盘(价|价格|指数|点位?)?(前复权|后复权)?)"
)
# The usual names, and then any that ends so, as Idclose and S_DQ_HIGH do.
COLUMNS: dict[str, tuple[str | re.Pattern[str], ...]] = {
    "close": (
        "close",
        "收盘",
        "收盘价",
        ANY_CLOSE,
        "clsindex",
        "clsprc",
        "clpr",
        "price",
        "last",
        "close/last",
        "pxlast",
        "lastprice",
        "latest",
    ),
    "high": ("high", "最高", "最高价", "高", re.compile(r"\D*(high|highprice|最高\D*)")),
    "low": ("low", "最低", "最低价", "低", re.compile(r"\D*((?<!f)low|lowprice|最低\D*)")),
    "volume": ("volume", "成交量", "交易量", "vol", re.compile(r"\D*(volume|vol|成交量)|总手")),
}
CODE_COLUMN = re.compile(r".*(code|代码|名称|简称)|symbol|ticker|name|indexcd|stkcd")
ADJUSTED = re.compile(r"(?<!un)(?<!not )adj|(?<![不未])复权|[hq]fq")
ADJUSTED_FROM_THE_START = re.compile("后复权|hfq")  # the other way can make old prices negative
FACTOR = re.compile(r".*(adj(ust(ment)?)?factor|复权因子)")
LONGEST_STEP = 10


@dataclass(frozen=True)
class Prices:
    """A market's prices, and what their source says of the periods that they cover."""

    bars: pd.DataFrame  # by date: close, high, low and volume; positive, or NaN but for the close
    dated_by: DatedBy  # which day of its week a weekly bar is dated by
    missing: pd.DatetimeIndex  # days that have a row but no close, so the market may have been open
    splits: pd.DatetimeIndex  # days whose close cannot be compared with the one before
    ends_unfinished: bool  # whether the last bar was still trading when it was saved

    @property
    def finished_bars(self) -> pd.DataFrame:
        return self.bars.iloc[:-1] if self.ends_unfinished else self.bars

    @property
    def is_weekly(self) -> bool:
        return repairs.is_weekly(self.bars.index)


def read_prices(path: Path, hints: Hints = NO_HINTS) -> Prices:
    """Read a table of prices, and tell the user what was left out or mended."""
    table = read_table(path, hints)
    with naming(path):
        table = _one_index(table)
        columns, values = _find_columns(table.header, hints.columns), {}
        for role, column in columns.items():
            try:
                values[role] = table.numbers(column)
            except InputError as error:
                if role == "close" or role in hints.columns:
                    raise
                log.warning("%s: %s; the %s is left out", path, error, role)
        prices = _tidy(values, table.stamps(), table.dated_by(), hints.timezone)
    used = {"date": table.date_column} | {role: columns[role] for role in values}
    names = listed(f"{role}={table.header.names[column]}" for role, column in used.items())
    log.info("prices: %d closes, %s; columns %s", len(prices.bars), span_of(prices.bars), names)
    return prices


def as_prices(
    given: Prices | pd.DataFrame | pd.Series, timezone: str = defaults.TIMEZONE
) -> Prices:
    """Tidy a caller's DataFrame, or Series of closes, as a file of prices would be."""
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
        closes = re.compile(_NOT_YESTERDAYS + ".*(close|收盘|复权价).*")
        choices = header.only(ADJUSTED_FROM_THE_START).matching(closes) or adjusted.matching(closes)
        role, choices = ("adjusted", choices) if choices else ("factor", header.matching(FACTOR))
        found[role] = next(iter(choices), None)
    return {role: column for role, column in found.items() if column is not None}


def _tidy(
    values: Mapping[str, np.ndarray], stamps: Stamps, dated_by: DatedBy, timezone: str
) -> Prices:
    rows = pd.DataFrame(values, trading_days(stamps, timezone).rename("date"))
    rows = rows.reindex(columns=[*COLUMNS, "adjusted", "factor"])
    rows = rows.where(np.isfinite(rows) & (rows > 0))
    days = repairs.without_rows(rows, rows["close"].isna(), "without a close").groupby("date")
    for name, counts in days[list(COLUMNS)].nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"{counts.idxmax():%Y-%m-%d} has two different {name}s; is it one index?"
            )
    if len(bars := _adjusted(days.first())) < 2:
        raise InputError("there are fewer than two closes")
    if (step := days_between(bars.index).median()) > LONGEST_STEP:
        raise InputError(
            f"the closes are {step:.0f} days apart, and daily or weekly ones are needed"
        )
    missing = rows.index.difference(bars.index)
    if step == 1:
        bars = repairs.on_trading_days(bars)
    local = stamps.in_zone(timezone)
    times = pd.Series(stamps.times_of_day, rows.index).where(local != local.normalize())
    times = times.fillna(pd.Timedelta(0)).groupby("date").max()
    bars = bars.assign(volume=repairs.in_one_unit(bars))
    unfinished = repairs.ends_unfinished(bars, times, pd.Timestamp.now(timezone).tz_localize(None))
    return Prices(bars, dated_by, missing, repairs.split_days(bars), unfinished)


def _adjusted(bars: pd.DataFrame) -> pd.DataFrame:
    """Scale the close, high and low by the adjustment for splits and dividends, if one is given."""
    factor = (bars["adjusted"] / bars["close"]).fillna(bars["factor"]).ffill().bfill().fillna(1)
    scaled = {name: bars[name] * factor for name in ("close", "high", "low")}
    scaled["close"] = bars["adjusted"].fillna(scaled["close"])
    return bars[list(COLUMNS)].assign(**scaled)


def _one_index(table: Table) -> Table:
    """Two codes are two indexes. A name may change, so two names are only if they share a day."""
    columns = table.header.matching(CODE_COLUMN)
    labels = [tuple(row[n].lstrip("'") for n in columns) for row in table.rows]
    choices = listed(" ".join(label) for label in dict.fromkeys(labels))
    if code := table.hints.code:
        exact = [fold(code) in map(fold, label) for label in labels]
        wanted = exact if any(exact) else [any(_alike(code, x) for x in xs) for xs in labels]
        if not any(wanted):
            raise InputError(f"no row is of {code}; it has {choices or 'no column of codes'}")
        return table.where(wanted)
    dates = table.texts(table.date_column)
    codes = {_bare(label[0]) for label in set(labels) if label and _bare(label[0]).isdigit()}
    if len(codes) > 1 or len(set(zip(labels, dates, strict=True))) > len(set(dates)):
        raise InputError(f"it holds several indexes: {choices}. Choose one with --code")
    return table


def _alike(code: str, other: str) -> bool:
    """000001.SH is an index, and 000001.SZ a bank."""
    shenzhen = {bool(re.search("sz|she", fold(x))) for x in (code, other) if not x.isdigit()}
    return _bare(code) == _bare(other) and len(shenzhen) < 2


def _bare(code: str) -> str:
    """300, for 000300, sh000300 and 000300.SH. A spreadsheet drops the zeros."""
    return m[1] if (m := re.fullmatch(r"[a-z.#]*0*(\d+)(\.[a-z]+)?", fold(code))) else fold(code)
