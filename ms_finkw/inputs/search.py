"""Reading search volumes into a table with a row for each day and a column for each keyword."""

import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import MENTION_COLUMNS
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.cells import MISSING
from ms_finkw.inputs.dates import DatedBy, is_date, search_days
from ms_finkw.inputs.downloads import Download, downloads_in, join_downloads
from ms_finkw.inputs.files import files_under, without_gz
from ms_finkw.inputs.frequency import WEEKLY, days_between, describe_series, measured
from ms_finkw.inputs.grids import TABLE_SUFFIXES
from ms_finkw.inputs.headers import Header, column_key
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketOptions
from ms_finkw.inputs.tables import Table, by_date, read_table
from ms_finkw.text.folding import fold, to_half_width

SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".dat")
KEYWORD_COLUMNS = ("keyword", "word", "term", "query", "关键词", "关键字", "搜索词", "名称", "name")
VALUE_COLUMNS = (
    *("value", "count", "volume", "index", "搜索指数", "百度指数", "整体指数"),
    *("搜索量", "指数", "数值"),
)
TOTALS = ("all", "整体", "总体", "全部", "pc+移动")  # Baidu's other types are pc and wise (mobile)
TYPE_COLUMNS = ("type", "类型", "终端")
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
TRUE = ("true", "1", "yes", "是")
SPARSE = 0.3
MENTIONS_MARK = " (mentions)"


@dataclass(frozen=True)
class SearchVolumes:
    """Search series as their sources give them. A week is dated by its first day."""

    values: pd.DataFrame  # by date, with a column for each keyword
    # By keyword, the days on which a download with a scale of its own begins.
    seams: Mapping[str, Sequence[pd.Timestamp]] = field(default_factory=dict)
    beside_prices: bool = False  # whether a table had market data too, and so may have returns
    # For each series that is a share of mentions, the number of documents on each day.
    documents: pd.DataFrame = field(default_factory=pd.DataFrame)

    _measured: dict[bytes, dict[str, pd.Series]] = field(
        default_factory=dict, init=False, compare=False
    )

    def measured(self, holidays: pd.DatetimeIndex) -> dict[str, pd.Series]:
        """Return each search series' measured values. They are slow to find, and so are kept."""
        if (key := holidays.to_numpy().tobytes()) not in self._measured:
            self._measured[key] = {word: measured(x, holidays) for word, x in self.searches.items()}
        return self._measured[key]

    @property
    def searches(self) -> pd.DataFrame:
        """The series that are search volumes, and not mentions."""
        return self.values.drop(columns=self.documents.columns)


def with_mentions(search: SearchVolumes | None, rows: pd.DataFrame) -> SearchVolumes:
    """Add the series in ``rows``, which has the columns of mentions.csv.

    Where a word also has search volumes, the name of its mentions ends with ``MENTIONS_MARK``.
    """
    search = search or SearchVolumes(pd.DataFrame(index=pd.DatetimeIndex([], name="date")))
    rows = (
        rows[rows["documents"] > 0].astype({"keyword": str}).drop(columns="value").drop_duplicates()
    )
    if (twice := rows.duplicated(["date", "keyword"])).any():
        raise InputError(
            "{date:%Y-%m-%d} {keyword} has two different counts".format(**rows[twice].iloc[0])
        )
    if rows.empty or not rows["count"].between(0, rows["documents"]).all():
        raise InputError("each count of mentions must be from 0 to its number of documents")
    taken = set(map(fold, search.values))
    counts, documents = (
        rows.pivot(index="date", columns="keyword", values=x).rename(
            columns=lambda word: word + MENTIONS_MARK if fold(word) in taken else word
        )
        for x in ("count", "documents")
    )
    values = pd.concat([search.values, counts / documents], axis=1, sort=True)
    values = values[sorted(values, key=fold)].rename_axis(index="date", columns=None)
    return dataclasses.replace(search, values=values, documents=documents)


def word_of(series: str) -> str:
    """Return the word that a series of searches or of mentions is for."""
    return series.removesuffix(MENTIONS_MARK)


def read_search(paths: Sequence[Path], options: MarketOptions = DEFAULT_OPTIONS) -> SearchVolumes:
    """Read long tables (date, keyword, value) and wide ones (date, a column for each keyword)."""
    files = files_under(paths)
    tables = [x for x in files if x in paths or without_gz(x).suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError(f"{short_list(paths)}: no {', '.join(SUFFIXES)} file")
    if skipped := sorted(set(files) - set(tables)):
        log.warning("skipped %s (not a table)", short_list(skipped, 5))
    parts, mentions, beside_prices = [], [], False
    for file in tables:
        table = read_table(file, options, "search-date")
        with error_context(file):
            if set(MENTION_COLUMNS) <= set(map(column_key, table.header.names)):
                mentions.append(_mentions_in(table))
            else:
                parts.append(_series_in(table, file))
        beside_prices |= bool(table.header.matching(CLOSE))
    with error_context(short_list(paths)):
        search = _combined(parts, beside_prices) if parts else None
        search = with_mentions(search, pd.concat(mentions)) if mentions else search
    assert search
    _log_summary(search)
    return search


def as_search(
    given: SearchVolumes | pd.DataFrame, timezone: str = defaults.TIMEZONE
) -> SearchVolumes:
    """Clean a caller's wide DataFrame, or a long one with keyword and value, like a file."""
    if isinstance(given, SearchVolumes):
        return given
    frame, stamps, dated_by = by_date(given, "search volumes")
    frame = frame.set_axis(search_days(stamps, timezone)).rename(columns=str)
    for name in [name for name in frame if column_key(name) == "ispartial"]:
        frame = frame[_is_finished(frame[name].map(str), frame.index)].drop(columns=name)

    def numbers(column: pd.Series) -> np.ndarray:
        """Convert a column to floats, with NaN for missing values, and refuse other content."""
        try:
            return np.asarray(column.to_numpy(float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(f"the column {column.name} holds no search volumes") from error

    if set(MENTION_COLUMNS[1:]) <= set(frame):
        counts = {name: numbers(frame[name]) for name in MENTION_COLUMNS[2:]}
        return with_mentions(
            None, frame.assign(**counts).reset_index(names="date")[list(MENTION_COLUMNS)]
        )
    if "keyword" in frame and "value" in frame:
        series = _by_keyword(frame["keyword"].map(str), numbers(frame["value"]), frame.index)
    else:
        prices = _price_columns(list(frame), lambda n: numbers(frame.iloc[:, n]))
        columns = (column for n, (_, column) in enumerate(frame.items()) if n not in prices)
        series = [pd.Series(numbers(x), frame.index, name=x.name) for x in columns]
        series = list(_numbered_if_different(series))
    return _combined(
        [[_dated_by_first_day(values, dated_by) for values in series]],
        any(CLOSE.fullmatch(column_key(x)) for x in frame),
    )


def _log_summary(search: SearchVolumes) -> None:
    """Log the search data's dates, and the series that are empty, sparse or not daily."""
    first, last = search.values.index[[0, -1]]
    log.info("search: %d series, %s to %s", search.values.shape[1], first.date(), last.date())
    facts = describe_series(search.searches)
    for rhythm, words in facts.groupby("frequency").groups.items():
        if rhythm not in ("daily", "empty"):
            log.info("search: %s: %s", rhythm, short_list(words))
    if len(words := facts.index[facts["frequency"] == "empty"]):
        log.info("search: empty or all zero, and never used: %s", short_list(words))
    if len(words := facts.index[(facts["frequency"] != "empty") & (facts["zeros"] > SPARSE)]):
        log.info("search: over %d%% zeros: %s", 100 * SPARSE, short_list(words, 20))


def _mentions_in(table: Table) -> pd.DataFrame:
    """Return the rows of a table that has the columns of mentions.csv."""
    keyword, *counts = (table.header.matching([name])[0] for name in MENTION_COLUMNS[1:])
    days = search_days(table.stamps(), table.options.timezone)
    columns = days, table.texts(keyword), *map(table.numbers, counts)
    return pd.DataFrame(dict(zip(MENTION_COLUMNS, columns, strict=True)))


def _series_in(table: Table, path: Path) -> list[pd.Series]:
    """Return a series for each keyword in a long or wide table."""
    table = _without_row_numbers(table)
    keyword = table.find("keyword", KEYWORD_COLUMNS)
    if keyword is not None and not re.search(r"[^\d.,\s]", "".join(table.texts(keyword))):
        keyword = keyword if "keyword" in table.options.columns else None  # a series named "term"
    table = _totals(table, keyword)
    for column in table.header.matching(["ispartial"]):
        table = table.where(_is_finished(table.texts(column), table.texts(table.date_column)))
    if {"1", "2", "28"} <= set(table.header.names):
        raise InputError("it has a column for each day of the month; give each day a row")
    header, days = table.header, search_days(table.stamps(), table.options.timezone)
    value = table.find("value", VALUE_COLUMNS + TOTALS)
    if keyword is not None:
        if value is None:
            raise header.lack("value", "value, count or index")
        series = _by_keyword(map(_keyword, table.texts(keyword)), table.numbers(value), days)
    else:
        columns = [n for n in range(len(header.names)) if _is_series(table, n, path)]
        names = [name if n in columns else "" for n, name in enumerate(header.names)]
        prices = _price_columns(names, table.numbers, table.options.columns.get("close", ""))
        columns = [n for n in columns if n not in prices]
        others = set(columns) - {value, *header.matching(PARTS)}
        if value is not None and (
            "value" in table.options.columns or not (others or value in prices)
        ):
            columns, names = [value], [without_gz(path).stem]  # a file for each keyword
        else:
            names = [_keyword(header.names[n]) for n in columns]
        series = [
            pd.Series(table.numbers(column), days, name=name)
            for name, column in zip(names, columns, strict=True)
        ]
        series = list(_numbered_if_different(series))
    if not series:
        raise InputError("no column holds search volumes")
    return [_dated_by_first_day(values, table.dated_by()) for values in series]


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
    return dataclasses.replace(table, header=Header([["", *row[1:]] for row in table.header.rows]))


def _totals(table: Table, keyword: int | None) -> Table:
    """Drop the PC and mobile rows of each keyword that also has rows of totals."""
    if (column := table.header.find("type", None, TYPE_COLUMNS)) is None:
        return table
    words = [""] * len(table.rows) if keyword is None else table.texts(keyword)
    totals = [fold(kind) in TOTALS for kind in table.texts(column)]
    whole = set(itertools.compress(words, totals))
    return table.where([total or x not in whole for x, total in zip(words, totals, strict=True)])


def _keyword(name: str) -> str:
    """Return the keyword in a column's name, without what the exporting site put around it."""
    return (m[1] or m[2] or "").replace("', '", "+") if (m := WRAPPED.fullmatch(name)) else name


def _is_series(table: Table, column: int, path: Path) -> bool:
    """Return whether a column holds search volumes, and warn about one of dates or text."""
    name, texts = table.header.names[column], list(filter(None, table.texts(column)))
    if column == table.date_column or column_key(name) in NOT_SERIES:
        return False
    is_empty = all(text.lower() in MISSING for text in texts)
    if texts and all(map(is_date, texts)):
        holds = "dates"
    elif not is_empty and not re.search(r"\d", "".join(texts)):
        holds = "no numbers"
    else:
        return True
    log.warning("%s: left out the column %s, which has %s", path, name, holds)
    return False


def _combined(tables: Sequence[Sequence[pd.Series]], beside_prices: bool) -> SearchVolumes:
    """Put the series of all the tables side by side, with each keyword's downloads joined."""
    spelling: dict[str, str] = {}
    downloads: dict[str, list[Download]] = {}
    for table in tables:
        for values in table:
            _check_series(values)
        names = [spelling.setdefault(fold(x.name), to_half_width(x.name)) for x in table]
        known = [x.dropna().rename(name) for x, name in zip(table, names, strict=True)]
        for download in downloads_in(known):
            downloads.setdefault(download.values.name, []).append(download)
    if not downloads:
        raise InputError("there are no search volumes")
    joined = {word: join_downloads(parts) for word, parts in downloads.items()}
    wide = pd.concat({word: x.values for word, x in joined.items()}, axis=1, sort=True)
    wide = wide.reindex(columns=sorted(filter(None, spelling.values()), key=fold))
    seams = {word: x.seams for word, x in joined.items() if x.seams}
    return SearchVolumes(wide.sort_index().rename_axis("date"), seams, beside_prices)


def _check_series(values: pd.Series) -> None:
    """Refuse a series that has an infinite value, or has values but no keyword."""
    if np.isinf(values).any():
        day = values.abs().idxmax()
        raise InputError(f"{day:%Y-%m-%d} {values.name} has a value that is not finite")
    if not values.name and values.count():
        raise InputError(f"{values.first_valid_index():%Y-%m-%d} has a value but no keyword")
