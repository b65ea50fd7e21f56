"""Finding the series in one table of search volumes, whatever its shape.

    long         a row for each day and keyword         wide     a column for each keyword
    month rows   a column for each day of the month     across   a column for each date

Columns of labels say whose values a row has: the keyword's, and perhaps a region's or a device's.
"""

import dataclasses
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.cells import MISSING, parse_numbers
from ms_finkw.inputs.dates import DatedBy, is_date, parse_dates, parse_stamps, search_days
from ms_finkw.inputs.files import without_gz
from ms_finkw.inputs.frequency import WEEKLY, days_between
from ms_finkw.inputs.headers import Header, column_key
from ms_finkw.inputs.tables import CODE_COLUMN, Table, day_columns
from ms_finkw.text.folding import fold

MAX_SERIES = 5000
KEYWORD_COLUMNS = ("keyword", "word", "term", "query", "关键词", "关键字", "搜索词", "名称", "name")
VALUE_COLUMNS = (
    *("value", "count", "volume", "index", "搜索指数", "百度指数", "整体指数"),
    *("搜索量", "指数", "数值"),
)
TOTALS = ("all", "整体", "总体", "全部", "pc+移动")  # Baidu's other types are pc and wise (mobile)
TYPE_COLUMNS = ("type", "类型", "终端")
REGION_COLUMNS = (
    "area",
    "region",
    "geo",
    "province",
    "city",
    "地区",
    "地域",
    "区域",
    "省份",
    "城市",
)
NATIONWIDE = ("全国", "中国", "全球", "china", "cn", "nationwide", "worldwide", "total", "合计")
PYTRENDS_HELPERS = ("_unscaled", "_monthly")  # beside WORD, which is their product with scale
NOT_SERIES = (
    *("", "unnamed:0", "序号", "area", "region", "geo", "ispartial", "地区", *TYPE_COLUMNS),
    *("year", "month", "weekday", "年", "月", "年份", "月份", "星期"),
)
PARTS = ("pc", "wise", "移动", "pc指数", "移动指数")
# Some scrapers write the list that they asked for, ['股市'], and Google adds ": (Worldwide)".
WRAPPED = re.compile(r"\['(.*)'\]|(.*?) ?[:：] ?[(（].*[)）]")
CLOSE = re.compile(
    r"(adj(usted)?)?close|.*clos(e|ing)price|sdqclose|([前后]复权)?收盘(价|指数|点位)?"
)
# The other columns of a price sheet: open, high, low, volume, and values derived from them.
QUOTE = re.compile(
    r"(adj|pre|prev|sdq)?(open|high|low|close|vol|volume|amount|turnover|turn|vwap)(price|rate)?"
    r"|(pct)?(chg|change)%?|adjfactor|dividends|stocksplits|(ma|ema|rsi)\d+|y|label|target|ret"
    r"|(next|tomorrow|fwd|forward|future|lead).*(ret|returns?|close|chg|change|up|vol|volume).{0,4}"
    r"|(ret|returns?)(next|fwd|forward|lead|tomorrow|t\+).{0,4}"
    r"|(开盘|最高|最低|前收盘?|昨收)(价|指数|点位)?|成交(量|额|金额)|交易量|涨跌[幅额]?|换手率|振幅|复权因子"
    r"|(明日|次日|下[一期周]|未来).*(收益|涨|收盘|回报|波动|成交).*"
)
NUMERIC = re.compile(
    r"[-+<.¥$]?\d[^a-z\u4e00-\u9fff]*(?:e[-+]?\d+|[kmb千百万亿]{1,2})?$", re.IGNORECASE
)
TRUE = ("true", "1", "yes", "是")


def check_count(series: int) -> None:
    if series > MAX_SERIES:
        raise InputError(f"there are {series:,} series, and the limit is {MAX_SERIES:,}")


def check_width(header: Header) -> None:
    """Refuse too many columns, before their rows are read."""
    check_count(sum(column_key(name) not in NOT_SERIES for name in header.names) - 1)


def series_in(table: Table, path: Path) -> list[pd.Series]:
    """Return a series for each keyword in the table."""
    table = _without_row_numbers(table)
    for column in table.header.matching(["ispartial"]):
        table = table.where(_is_finished(table.texts(column), table.texts(table.date_column)))
    if table.date_column < 0 or day_columns(table.header):
        series = _from_rows_of_days(table, path)
    else:
        series = [_dated_by_first_day(x, table.dated_by()) for x in _from_dated_rows(table, path)]
    if not series:
        raise InputError("no column holds search volumes")
    return series


def _from_dated_rows(table: Table, path: Path) -> list[pd.Series]:
    """Read a long or a wide table, or a file of one keyword."""
    labels = [n for n in table.other_columns if _is_label(table, n)]
    table, keyword, qualifiers = _labelled(table, labels)
    header, days = table.header, search_days(table.stamps(), table.options.timezone)
    taken = [keyword, *labels]
    columns = [n for n in table.other_columns if n not in taken and _is_series(table, n, path)]
    value = table.find("value", VALUE_COLUMNS + TOTALS)
    if keyword is not None:
        value = columns[0] if value is None and len(columns) == 1 else value
        if value is None:
            raise header.lack("value", "value, count or index")
        return _by_keyword(_names(table, keyword, qualifiers), table.numbers(value), days)
    for column in set(labels) - set(qualifiers):
        if column_key(name := header.names[column]) not in NOT_SERIES + REGION_COLUMNS:
            log.warning("%s: left out the column %s, which has no numbers", path, name)
    names = [name if n in columns else "" for n, name in enumerate(header.names)]
    prices = _price_columns(names, table.numbers, table.options.columns.get("close", ""))
    columns = [n for n in columns if n not in prices + _pytrends_helpers(names)]
    others = set(columns) - {value, *header.matching(PARTS)}
    if value is not None and ("value" in table.options.columns or not (others or value in prices)):
        columns, names = [value], [without_gz(path).stem]  # a file for each keyword
    else:
        names = [_keyword(header.names[n]) for n in columns]
    series = []
    for name, column in zip(names, columns, strict=True):
        if qualifiers:
            series += _by_keyword(_names(table, name, qualifiers), table.numbers(column), days)
        else:
            series.append(pd.Series(table.numbers(column), days, name=name))
    return list(_numbered_if_different(series))


def _from_rows_of_days(table: Table, path: Path) -> list[pd.Series]:
    """Read a table in which each row has many days: those of a month, or the dates on top."""
    names, is_across = table.header.names, table.date_column < 0
    columns = day_columns(table.header)
    if is_across:
        columns = [n for n, name in enumerate(names) if is_date(name, or_month=True)]
    rest = sorted(set(table.other_columns) - set(columns))
    table, keyword, qualifiers = _labelled(table, [n for n in rest if _is_label(table, n)])
    words = _names(table, without_gz(path).stem if keyword is None else keyword, qualifiers)
    cells = [row[n] for row in table.rows for n in columns]
    values = parse_numbers(cells, table.grid.separator == ";").reshape(-1, len(columns))
    if is_across:
        days = search_days(parse_stamps([names[n] for n in columns]), table.options.timezone)
        series = (pd.Series(x, days, name=word) for word, x in zip(words, values, strict=True))
        return list(_numbered_if_different(series))
    ends = [n for n in rest if all(map(is_date, table.texts(n)))]
    days, is_real = _days_of_months(table, values, ends[0] if ends else None)
    return _by_keyword(
        np.repeat(words, len(columns))[is_real], values.ravel()[is_real], days[is_real]
    )


def _days_of_months(
    table: Table, values: np.ndarray, end: int | None
) -> tuple[pd.DatetimeIndex, np.ndarray]:
    """Return the day of each of the values [months, 31], and whether its row has such a day.

    A row that begins within its month counts from there, unless its first cells are empty.
    """
    starts, places = table.stamps().written.normalize(), np.arange(values.shape[1])
    is_filled, month_ends = np.nan_to_num(values) != 0, starts + pd.offsets.MonthEnd(0)
    if (starts == month_ends).all():  # a month may be dated by its last day
        starts = starts - pd.offsets.MonthBegin()
    skipped = starts.day.to_numpy() - 1
    counts_from_the_first = ~(is_filled & (places < skipped[:, None])).any(axis=1)
    starts = starts - pd.to_timedelta(skipped * counts_from_the_first, "D")
    ends = month_ends if end is None else parse_dates(table.texts(end))
    is_real = places <= (ends - starts).days.to_numpy()[:, None]
    if (beyond := (is_filled & ~is_real).any(axis=1)).any():
        raise InputError(f"the row of {starts[beyond][0]:%Y-%m-%d} has more values than days")
    offsets = pd.to_timedelta(np.tile(places, len(starts)), "D")
    return starts.repeat(len(places)) + offsets, is_real.ravel()


def _labelled(table: Table, labels: list[int]) -> tuple[Table, int | None, list[int]]:
    """Return the rows to use, the column of keywords, and those that tell its series apart.

    Where a keyword has rows for the whole country or for all devices, only those are used.
    """
    keyword, header = table.find("keyword", KEYWORD_COLUMNS), table.header
    if keyword is not None and "keyword" not in table.options.columns:
        keyword = keyword if keyword in labels else None  # it may be a series named "term"
    parts = header.matching(REGION_COLUMNS) + header.matching(TYPE_COLUMNS)
    parts += [n for n in labels if {"全国", *TOTALS} & set(map(fold, set(table.texts(n))))]
    parts = [n for n in dict.fromkeys(parts) if n in labels and n != keyword]
    if keyword is None:
        others = [n for n in labels if n not in parts]
        sure = others if table.date_column < 0 else header.matching(CODE_COLUMN)
        splitting = (n for n in others if _distinct_rows(table, parts, n))
        keyword = next(splitting, next((n for n in others if n in sure), None))
    for column in parts:
        table = _totals(table, column, keyword)
    known, qualifiers = [] if keyword is None else [keyword], list[int]()
    for column in (n for n in labels if n != keyword):
        if _distinct_rows(table, known + qualifiers, column):
            qualifiers.append(column)
            log.warning("search: each %s has a series of its own", header.names[column])
    return table, keyword, qualifiers


def _distinct_rows(table: Table, known: list[int], column: int) -> bool:
    """Return whether a column tells apart many rows of one date and the same ``known`` labels."""
    cells = table.texts(column)
    key = [[""] * len(cells), *(table.texts(n) for n in (table.date_column, *known) if n >= 0)]
    before, after = (len(set(zip(*x, strict=True))) for x in (key, [*key, cells]))
    return all(cells) and after >= 1.2 * before


def _totals(table: Table, column: int, keyword: int | None) -> Table:
    """Drop the rows of single regions or devices, for each keyword that has rows of totals."""
    words = [""] * len(table.rows) if keyword is None else table.texts(keyword)
    kinds = table.texts(column)
    names = {x for x in set(kinds) if fold(x) in (*TOTALS, *NATIONWIDE, "0")}  # Baidu's area 0
    totals = [kind in names for kind in kinds]
    whole = set(itertools.compress(words, totals))
    return table.where([total or x not in whole for x, total in zip(words, totals, strict=True)])


def _names(table: Table, keyword: int | str, qualifiers: list[int]) -> list[str]:
    """Name each row's series, as in 股市 (北京). The keyword is a column, or a word."""
    cells = table.texts(keyword) if isinstance(keyword, int) else [keyword] * len(table.rows)
    words = list(map(functools.cache(_keyword), cells))
    for column in qualifiers:
        words = list(map("{} ({})".format, words, table.texts(column)))
    check_count(len(set(words)))
    return words


def _is_label(table: Table, column: int) -> bool:
    """Return whether a column holds words, or the codes of stocks or regions."""
    key, cells = column_key(table.header.names[column]), {row[column] for row in table.rows[:2000]}
    filled = [cell for cell in cells if fold(cell) not in MISSING]
    if key in ("area", "geo") or (CODE_COLUMN.fullmatch(key) and 2 * len(cells) <= len(table.rows)):
        return True
    if table.date_column < 0 and column == 0 and key:
        return key not in ("id", "no", "序号")
    words = sum(not (NUMERIC.match(cell) or is_date(cell)) for cell in filled)
    return 2 * words > len(filled) and key != "ispartial"


def _is_series(table: Table, column: int, path: Path) -> bool:
    """Return whether a column that is no label holds search volumes, and warn of one of dates."""
    name, texts = table.header.names[column], list(filter(None, table.texts(column)))
    if column_key(name) in NOT_SERIES:
        return False
    if holds_dates := bool(texts) and all(map(is_date, texts)):
        log.warning("%s: left out the column %s, which has dates", path, name)
    return not holds_dates


def _pytrends_helpers(names: Sequence[str]) -> list[int]:
    """Return the columns from which pytrends computes its daily series."""
    helpers = {name + ending for name in names if name for ending in PYTRENDS_HELPERS} & set(names)
    return [n for n, name in enumerate(names) if helpers and name in (*helpers, "scale")]


def series_in_frame(frame: pd.DataFrame, dated_by: DatedBy) -> list[pd.Series]:
    """Return the series of a DataFrame by day: a wide one, or a long one with keyword and value."""
    for name in [name for name in frame if column_key(name) == "ispartial"]:
        frame = frame[_is_finished(frame[name].map(str), frame.index)].drop(columns=name)
    if "keyword" in frame and "value" in frame:
        check_count(frame["keyword"].nunique())
        series = _by_keyword(frame["keyword"].map(str), as_numbers(frame["value"]), frame.index)
    else:
        check_count(frame.shape[1])
        unwanted = _price_columns(list(frame), lambda n: as_numbers(frame.iloc[:, n]))
        unwanted += _pytrends_helpers(list(frame))
        columns = (column for n, (_, column) in enumerate(frame.items()) if n not in unwanted)
        series = [pd.Series(as_numbers(x), frame.index, name=x.name) for x in columns]
        series = list(_numbered_if_different(series))
    return [_dated_by_first_day(values, dated_by) for values in series]


def as_numbers(column: pd.Series) -> np.ndarray:
    """Convert a column to floats, with NaN for missing values, and refuse other content."""
    try:
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {column.name} holds no search volumes") from error


def _numbered_if_different(columns: Iterable[pd.Series]) -> Iterator[pd.Series]:
    """Rename a column that has an earlier one's word and dates, but other values.

    That is the same word from another source, as when Google's series stand beside Baidu's.
    """
    earlier: defaultdict[str, list[pd.Series]] = defaultdict(list)
    for values in columns:
        same = earlier[fold(values.name)]
        same.append(values)
        if values.isna().equals(same[0].isna()) and not values.equals(same[0]):
            log.warning("search: another column %s has other values, and is numbered", values.name)
            values = values.rename(f"{values.name} ({len(same)})")
        yield values


def _by_keyword(words: Iterable[str], values: np.ndarray, days: pd.Index) -> list[pd.Series]:
    """Split rows of keyword, value and day into one series for each keyword."""
    groups = pd.Series(values, days).groupby(np.array(list(words), object), sort=False)
    return [group.rename(word) for word, group in groups]


def _is_finished(flags: Iterable[str], days: Iterable[object]) -> list[bool]:
    """Mark the finished periods, and log those that Google Trends flags as isPartial."""
    finished = [fold(flag) not in TRUE for flag in flags]
    if partial := {str(day)[:10] for day, done in zip(days, finished, strict=True) if not done}:
        log.warning("search: left out the unfinished period of %s", short_list(sorted(partial), 3))
    return finished


def _price_columns(
    names: Sequence[str], numbers: Callable[[int], np.ndarray], close: str = ""
) -> list[int]:
    """Return the columns that hold market data, if the table also has closing prices.

    收盘价 and 成交量 can be keywords too, but search volumes are whole numbers.
    """
    keys = list(map(column_key, names))
    closes = [
        n
        for n, key in enumerate(keys)
        if (close and key == column_key(close))
        or (CLOSE.fullmatch(key) and (key.isascii() or np.nansum(numbers(n) % 1)))
    ]
    found = [n for n, key in enumerate(keys) if n in closes or (closes and QUOTE.fullmatch(key))]
    if found:
        log.warning(
            "search: left out columns of market data: %s", short_list(names[n] for n in found)
        )
    return found


def _dated_by_first_day(values: pd.Series, dated_by: DatedBy) -> pd.Series:
    """Date weekly values by their week's first day, if the header dates them by its last."""
    days = pd.DatetimeIndex(values.index)
    if dated_by != "last" or not WEEKLY <= days_between(days.unique().sort_values()).median() <= 7:
        return values
    # A holiday ends some weeks early.
    to_the_end = (np.bincount(days.day_of_week).argmax() - days.day_of_week) % 7
    return values.set_axis(days + pd.to_timedelta(to_the_end - 6, unit="D"))


def _without_row_numbers(table: Table) -> Table:
    """Blank the name of a column of row numbers: pandas calls it index, as Baidu calls volumes."""
    first, count = table.texts(0), len(table.rows)
    if first not in (list(map(str, range(start, start + count))) for start in (0, 1)):
        return table
    if column_key(table.header.names[0]) not in ("index", "id", "no"):
        return table
    return dataclasses.replace(table, header=table.header.without_column(0))


def _keyword(name: str) -> str:
    """Return the keyword in a column's name, without what the exporting site put around it."""
    return (m[1] or m[2] or "").replace("', '", "+") if (m := WRAPPED.fullmatch(name)) else name
