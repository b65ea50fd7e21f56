"""Daily or weekly prices: the close, and the high, low and volume where there are any."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.facts import span_of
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
RARE = 0.05  # as a share of the rows; weekends would be two in seven
LONGEST_STEP = 10


def read_prices(path: Path, hints: Hints = NO_HINTS) -> pd.DataFrame:
    """A row for each trading day, oldest first."""
    table = read_table(path, hints)
    with naming(path):
        table = _one_index(table)
        if (close := table.find("close", COLUMNS["close"])) is None:
            raise table.header.lack("close", "close or 收盘价")
        prices = pd.DataFrame({"close": table.numbers(close)}, table.dates())
        used = {"date": table.date_column, "close": close}
        for name in ("high", "low", "volume"):
            try:
                if (column := table.find(name, COLUMNS[name])) is not None:
                    prices[name], used[name] = table.numbers(column), column
            except InputError as error:
                if name in hints.columns:
                    raise
                log.warning("%s: %s; the %s is left out", path, error, name)
        prices = as_prices(prices)
    names = (f"{role}={table.header.names[column]}" for role, column in used.items())
    log.info(
        "prices: %d closes, %s; columns %s", len(prices), span_of(prices["close"]), listed(names)
    )
    return prices


def as_prices(given: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Sorted, with all of ``COLUMNS``. Values are positive, and only the close is never NaN."""
    given = by_date(given.to_frame("close") if isinstance(given, pd.Series) else given, "prices")
    header = Header([list(map(str, given.columns))])
    prices = pd.DataFrame(np.nan, given.index, list(COLUMNS))
    for name, spellings in COLUMNS.items():
        if (column := header.find(name, None, spellings)) is not None:
            prices[name] = pd.to_numeric(given.iloc[:, column], "coerce").to_numpy(float)
        elif name == "close":
            raise InputError(f"no column is named close; there are {listed(given.columns)}")
    prices = prices.where(np.isfinite(prices) & (prices > 0))
    days = _without(prices, prices["close"].isna(), "without a close").groupby("date")
    for name, counts in days.nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"{counts.idxmax():%Y-%m-%d} has two different {name}s; is it one index?"
            )
    prices = days.first()
    if len(prices) < 2:
        raise InputError("there are fewer than two closes")
    if (step := prices.index.to_series().diff().dt.days.median()) > LONGEST_STEP:
        raise InputError(
            f"the closes are {step:.0f} days apart, and daily or weekly ones are needed"
        )
    return _on_trading_days(prices) if step == 1 else prices


def _on_trading_days(prices: pd.DataFrame) -> pd.DataFrame:
    """Some vendors carry a close over to a few weekends, and some to every day of the calendar."""
    weekend, repeated = prices.index.day_of_week >= 5, (prices["close"].diff() == 0).to_numpy()
    if weekend.mean() < RARE:
        return _without(prices, weekend, "at weekends")
    if repeated[weekend][1:].all() and repeated[weekend].any() and not repeated[~weekend][1:].all():
        return _without(prices, weekend | repeated, "that only repeat the last close")
    return prices


def _without(prices: pd.DataFrame, unwanted: np.ndarray, why: str) -> pd.DataFrame:
    if unwanted.any():
        days = listed(prices.index[unwanted].sort_values().date, 5)
        log.warning("prices: left out %d rows %s: %s", unwanted.sum(), why, days)
    return prices[~unwanted]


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
