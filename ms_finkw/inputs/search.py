"""Search volumes, as a table with a row for each day and a column for each keyword."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.tables import Table, by_date, column_key, read_table
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold, narrow

SUFFIXES = (".csv", ".tsv", ".txt")
KEYWORD_COLUMNS = ("keyword", "word", "term", "query", "关键词", "关键字")
VALUE_COLUMNS = ("value", "count", "volume", "index", "搜索指数", "搜索量", "指数", "数值")
TYPE_COLUMNS = ("type", "类型")
NOT_SERIES = {"", "unnamed:0", "area", "region", "ispartial", "地区", *TYPE_COLUMNS}


def read_search(paths: Sequence[Path]) -> pd.DataFrame:
    """Long tables (date, keyword, value) and wide ones (date, then a column for each keyword)."""
    files = files_under(paths)
    tables = [file for file in files if file in paths or file.suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError(f"{listed(paths)}: no {', '.join(SUFFIXES)} file")
    if skipped := [file for file in files if file not in tables]:
        log.warning("skipped %s (not %s)", listed(skipped, 5), ", ".join(SUFFIXES))
    rows = pd.concat([_long_rows(read_table(file)) for file in tables])
    try:
        search = _wide(rows)
    except InputError as error:
        raise InputError(f"{listed(paths)}: {error}") from error
    log.info(
        "search: %d series, %s to %s", search.shape[1], *(d.date() for d in search.index[[0, -1]])
    )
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


def _long_rows(table: Table) -> pd.DataFrame:
    dates = table.dates()
    keyword, value = table.find(KEYWORD_COLUMNS), table.find(VALUE_COLUMNS)
    if keyword is not None:
        if value is None:
            raise InputError(
                f"{table.path}: no column is named value, count or index; it has "
                f"{listed(table.header)}"
            )
        # Some scrapers write the list that they asked for: ['股市'].
        names = [re.sub(r"^\['(.*)'\]$", r"\1", name) for name in table.texts(keyword)]
        parts = [pd.DataFrame({"date": dates, "keyword": names, "value": table.numbers(value)})]
    else:
        names = [table.path.stem if i == value else name for i, name in enumerate(table.header)]
        parts = [
            pd.DataFrame({"date": dates, "keyword": name, "value": table.numbers(column)})
            for column, name in enumerate(names)
            if column != table.date_column
            and column_key(name) not in NOT_SERIES
            and not _holds_remarks(table, column)
        ]
        if not parts:
            raise InputError(f"{table.path}: no column holds search volumes")
    # Baidu gives three types: all, pc and wise (mobile).
    if (column := table.find(TYPE_COLUMNS)) is not None:
        total = np.array([fold(kind) == "all" for kind in table.texts(column)])
        parts = [part[total] for part in parts] if total.any() else parts
    return pd.concat(parts)


def _holds_remarks(table: Table, column: int) -> bool:
    text = "".join(table.texts(column))
    if remarks := bool(text) and not any(map(str.isdigit, text)):
        log.warning(
            "%s: left out the column %s, which has no numbers", table.path, table.header[column]
        )
    return remarks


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
