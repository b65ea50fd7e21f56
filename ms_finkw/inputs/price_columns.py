"""Finding the columns and rows of one index in a table of prices, by names or values."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.headers import Header, column_key
from ms_finkw.inputs.tables import CODE_COLUMN, Table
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
ADJUSTED = re.compile(r"(?<!un)(?<!not )adj|(?<![不未])复权|[hq]fq")
ADJUSTED_FROM_THE_START = re.compile("后复权|hfq")  # 前复权 can make old prices negative
FACTOR = re.compile(r".*(adj(ust(ment)?)?factor|复权因子)")
TOTAL_RETURN = re.compile(r"[全净总]收益|total.?return|net.?return|\btr\b")
TICKER = re.compile(r"(?<![a-z\d])(?:[a-z]{2}\.?)?\d{6}(?:\.[a-z]{2,4})?(?!\d)")
NO_CLOSE = re.compile(
    r".*(open|开盘|前收|昨收|涨跌|chg|change|pct|return|收益率|amount|成交|换手).*"
)
MOST_DAYS = 0.98  # real files have a few days whose high is below their close
MAX_UNNAMED = 30  # columns of numbers, among which open, high, low and close are looked for

# Each column of numbers, by its place, with the rows in the order of their dates.
Numbers = Callable[[], Mapping[int, np.ndarray]]


def find_columns(header: Header, asked: Mapping[str, str], numbers: Numbers) -> dict[str, int]:
    """Return the column for each of ``COLUMNS``, and for an ``adjusted`` close or a ``factor``."""
    plain, adjusted = header.without(ADJUSTED).without(TOTAL_RETURN), header.only(ADJUSTED)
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
        named = {role: column for role, column in found.items() if column is not None}
        if not (told := _by_values(header, numbers(), named)):
            raise header.lack("close", "close or 收盘价")
        listed = short_list(f"{role}={header.names[n] or n + 1}" for role, n in told.items())
        log.warning("prices: no column is named close, and the values suggest %s", listed)
        return told | named
    if "close" not in asked and any(row[found["close"]] for row in plain.rows):
        closes = re.compile(_NOT_YESTERDAYS + ".*((close|收盘|复权价|adjprc).*|adjusted(price)?)")
        choices = header.only(ADJUSTED_FROM_THE_START).matching(closes) or adjusted.matching(closes)
        role, choices = ("adjusted", choices) if choices else ("factor", header.matching(FACTOR))
        found[role] = next(iter(choices), None)
    return {role: column for role, column in found.items() if column is not None}


def _by_values(
    header: Header, numbers: Mapping[int, np.ndarray], named: Mapping[str, int]
) -> dict[str, int]:
    """Return the roles that the values show: a lone close, or a close within its high and low."""
    labels = header.matching(CODE_COLUMN) + header.matching(NO_CLOSE)
    numbers = {n: x for n, x in numbers.items() if np.isfinite(x).any() and not _counts_rows(x)}
    if len(free := [n for n in numbers if n not in labels]) == 1:
        return {} if free[0] in named.values() else {"close": free[0]}
    prices = {n: x for n, x in numbers.items() if np.nanmax(x) > np.nanmin(x) >= 0}
    if len(prices) > MAX_UNNAMED:
        return {}

    def is_at_least(a: int, b: int) -> bool:
        """Return whether a is nearly always b or a little more."""
        with np.errstate(all="ignore"):
            ratios = (prices[a] / prices[b])[(prices[a] > 0) & (prices[b] > 0)]
        return len(ratios) > 4 and (ratios >= 1).mean() >= MOST_DAYS and np.median(ratios) < 1.3

    above = set(filter(lambda pair: is_at_least(*pair), itertools.permutations(prices, 2)))
    bars = {
        (high, low): [n for n in prices if (high, n) in above and (n, low) in above]
        for high, low in above
        if (low, high) not in above
    }
    bars = {ends: inside for ends, inside in bars.items() if len(inside) > 1}
    most = max(map(len, bars.values()), default=0)
    if len(widest := [ends for ends, inside in bars.items() if len(inside) == most]) != 1:
        return {}
    ((high, low),) = widest
    if (close := _close_among({n: prices[n] for n in bars[high, low]})) in (None, *labels):
        return {}
    assert close is not None
    later = (n for n in numbers if n > max(high, low, *bars[high, low]) and n not in labels)
    volume = next((n for n in later if _may_be_volume(numbers[n], prices[close])), None)
    return {"close": close, "high": high, "low": low} | ({"volume": volume} if volume else {})


def _close_among(inside: Mapping[int, np.ndarray]) -> int | None:
    """Return the column that the next row's open clearly follows most closely, or None."""
    gaps = {
        close: min(np.nanmean(np.abs(y[1:] - x[:-1])) for n, y in inside.items() if n != close)
        for close, x in inside.items()
    }
    best, second = sorted(gaps, key=gaps.__getitem__)[:2]
    return best if gaps[best] < 0.8 * gaps[second] else None


def _may_be_volume(x: np.ndarray, close: np.ndarray) -> bool:
    """Return whether a column is never negative, and is no price that moves with the close."""
    with np.errstate(all="ignore"):
        own, of_the_close = (np.abs(np.diff(np.log(y))) for y in (x / close, close))
        is_price = (own < 0.1 * of_the_close).mean() > 0.5
        is_price |= (np.abs(np.log(x / close)) < 0.2).mean() > MOST_DAYS
    return bool(np.nanmin(x) >= 0 and not is_price)


def _counts_rows(x: np.ndarray) -> bool:
    return bool(np.nanmin(x) in (0, 1) and (np.abs(np.diff(x)) == 1).all())


def numbers_by_date(table: Table) -> dict[int, np.ndarray]:
    """Return the ``Numbers`` of a table."""
    order, numbers = np.argsort(table.stamps().written, kind="stable"), {}
    for column in table.other_columns:
        with contextlib.suppress(InputError):
            numbers[column] = table.numbers(column)[order]
    return numbers


def one_index(table: Table) -> Table:
    """Return the part of the table that --code names. Without it, refuse a table of several."""
    if table.header.matching(CODE_COLUMN) not in ([], [table.date_column]):
        return _rows_of_one_index(table)
    return _columns_of_one_index(table)


def _columns_of_one_index(table: Table) -> Table:
    """Choose among indexes side by side, whose tickers are a row of the header or in the names."""
    rows, date, code = table.header.rows, table.date_column, table.options.code
    own_row = next((row for row in rows if column_key(row[date]) in ("ticker", "symbols")), None)
    tickers = {
        n: own_row[n] if own_row else m[0].upper() if (m := TICKER.search(text)) else ""
        for n in table.other_columns
        for text in [fold(" ".join(row[n] for row in rows))]
    }
    choices = list(dict.fromkeys(filter(None, tickers.values())))
    if not code and (len(choices) < 2 or "close" in table.options.columns):
        return table
    wanted = [x for x in choices if fold(x) == fold(code or "")]
    wanted = wanted or [x for x in choices if code and _same_code(code, x)]
    if len(wanted) != 1:
        cause = f"no single column is of {code}; it has" if code else "it holds several indexes:"
        listed = f"{short_list(choices)}. Choose one with --code" if choices else "no codes"
        raise InputError(f"{cause} {listed}")
    kept = sorted([date, *(n for n, ticker in tickers.items() if ticker == wanted[0])])
    table, ticker = table.only(kept), re.compile(re.escape(wanted[0]) + "|[(),']", re.IGNORECASE)
    names = [[ticker.sub("", x).strip(" _-:") or x for x in row] for row in table.header.rows]
    return dataclasses.replace(table, header=Header(names))


def _rows_of_one_index(table: Table) -> Table:
    """Choose among indexes that are stacked, with a column of codes or names.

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
            raise InputError(f"no row is of {code}; it has {choices}")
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
