"""Search volumes, as a table with a row for each day and a column for each keyword."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs import grids
from ms_finkw.inputs.cells import MISSING, is_date
from ms_finkw.inputs.facts import series_facts
from ms_finkw.inputs.files import files_under, unpacked
from ms_finkw.inputs.headers import Header, column_key
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.tables import Table, by_date, read_table
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold, narrow

SUFFIXES = (*grids.SUFFIXES, ".txt", ".dat")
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
PRICE = re.compile("close|收盘价|.*clos(e|ing)price")
SPARSE = 0.3


def read_search(paths: Sequence[Path], hints: Hints = NO_HINTS) -> pd.DataFrame:
    """Long tables (date, keyword, value) and wide ones (date, then a column for each keyword)."""
    files = files_under(paths)
    tables = [x for x in files if x in paths or unpacked(x).suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError(f"{listed(paths)}: no {', '.join(SUFFIXES)} file")
    if skipped := sorted(set(files) - set(tables)):
        log.warning("skipped %s (not a table)", listed(skipped, 5))
    parts = []
    for file in tables:
        table = read_table(file, hints, "search-date")
        with naming(file):
            parts.append(_long_rows(table, file))
    with naming(listed(paths)):
        search = _wide(pd.concat(parts))
    _tell(search)
    return search


def as_search(search: pd.DataFrame) -> pd.DataFrame:
    """A wide DataFrame, or a long one with keyword and value, tidied as a file would be."""
    search = by_date(search, "search volumes")
    if "keyword" not in search or "value" not in search:
        cells = {
            "keyword": np.tile(search.columns, len(search)),
            "value": search.to_numpy().ravel(),
        }
        search = pd.DataFrame(cells, search.index.repeat(search.shape[1]))
    return _wide(search[["keyword", "value"]].reset_index())


def _tell(search: pd.DataFrame) -> None:
    first, last = search.index[[0, -1]]
    log.info("search: %d series, %s to %s", search.shape[1], first.date(), last.date())
    facts = series_facts(search)
    for rhythm, words in facts.groupby("frequency").groups.items():
        if rhythm not in ("daily", "empty"):
            log.info("search: %s: %s", rhythm, listed(words))
    if len(words := facts.index[facts["frequency"] == "empty"]):
        log.info("search: empty or all zero, and never used: %s", listed(words))
    if len(words := facts.index[(facts["frequency"] != "empty") & (facts["zeros"] > SPARSE)]):
        log.info("search: over %d%% zeros: %s", 100 * SPARSE, listed(words, 20))


def _long_rows(table: Table, path: Path) -> pd.DataFrame:
    table = _without_row_numbers(table)
    keyword = table.find("keyword", KEYWORD_COLUMNS)
    if keyword is not None and not re.search(r"[^\d.,\s]", "".join(table.texts(keyword))):
        keyword = keyword if "keyword" in table.hints.columns else None  # a series named "term"
    table = _totals(table, keyword)
    header = table.header
    if keyword is not None:
        if (value := table.find("value", VALUE_COLUMNS + TOTALS)) is None:
            raise header.lack("value", "value, count or index")
        series = [(list(map(_keyword, table.texts(keyword))), value)]
    else:
        columns = [n for n in range(len(header.names)) if _is_series(table, n, path)]
        value = table.find("value", VALUE_COLUMNS + TOTALS)
        others = set(columns) - {value, *header.matching(PARTS)}
        if value is not None and (not others or "value" in table.hints.columns):
            columns, names = [value], [unpacked(path).stem]  # a file for each keyword
        else:
            names = [_keyword(header.names[n]) for n in columns]
        series = [([name] * len(table.rows), n) for name, n in zip(names, columns, strict=True)]
    if not series:
        raise InputError("no column holds search volumes")
    dates = table.dates()
    return pd.concat(
        pd.DataFrame({"date": dates, "keyword": words, "value": table.numbers(column)})
        for words, column in series
    )


def _without_row_numbers(table: Table) -> Table:
    """pandas calls them index, as Baidu does its volumes."""
    first, count = table.texts(0), len(table.rows)
    if first not in (list(map(str, range(start, start + count))) for start in (0, 1)):
        return table
    if column_key(table.header.names[0]) not in ("index", "id", "no"):
        return table
    return dataclasses.replace(table, header=Header([["", *row[1:]] for row in table.header.rows]))


def _totals(table: Table, keyword: int | None) -> Table:
    """Without the parts of each keyword that has a total."""
    if (column := table.header.find("type", None, TYPE_COLUMNS)) is None:
        return table
    words = [""] * len(table.rows) if keyword is None else table.texts(keyword)
    totals = [fold(kind) in TOTALS for kind in table.texts(column)]
    whole = set(itertools.compress(words, totals))
    return table.where([total or x not in whole for x, total in zip(words, totals, strict=True)])


def _keyword(name: str) -> str:
    return (m[1] or m[2] or "").replace("', '", "+") if (m := WRAPPED.fullmatch(name)) else name


def _is_series(table: Table, column: int, path: Path) -> bool:
    name, texts = table.header.names[column], list(filter(None, table.texts(column)))
    if column == table.date_column or column_key(name) in NOT_SERIES:
        return False
    if texts and all(map(is_date, texts)):
        holds = "dates"
    elif not all(text.lower() in MISSING for text in texts) and not re.search(
        r"\d", "".join(texts)
    ):
        holds = "no numbers"
    elif fold(name) == fold(table.hints.columns.get("close", "")) or PRICE.fullmatch(
        column_key(name)
    ):
        holds = "prices"
    else:
        return True
    log.warning("%s: left out the column %s, which has %s", path, name, holds)
    return False


def _wide(rows: pd.DataFrame) -> pd.DataFrame:
    spelling: dict[str, str] = {}
    names = {
        name: spelling.setdefault(fold(str(name)), narrow(str(name)))
        for name in rows["keyword"].unique()
    }
    rows = rows.assign(keyword=rows["keyword"].map(names), value=rows["value"].astype(float))
    rows = rows.dropna().drop_duplicates()
    if rows.empty:
        raise InputError("there are no search volumes")
    for problem, bad in (
        ("two different values", rows.duplicated(["date", "keyword"])),
        ("a value that is not finite", np.isinf(rows["value"])),
        ("a value but no keyword", rows["keyword"] == ""),
    ):
        if bad.any():
            first = rows[bad].iloc[0]
            raise InputError(f"{first['date']:%Y-%m-%d} {first['keyword']} has {problem}")
    wide = rows.pivot(index="date", columns="keyword", values="value")
    return wide.reindex(columns=sorted(spelling.values(), key=fold)).rename_axis(columns=None)
