"""Daily closing prices."""

from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.tables import read_table
from ms_finkw.progress import listed, log

CLOSE_COLUMNS = ("close", "收盘", "收盘价", "closeprice", "closingprice", "adjclose", "price")


def read_prices(path: Path) -> pd.Series:
    """The close of each trading day, oldest first."""
    table = read_table(path)
    column = table.find(CLOSE_COLUMNS)
    if column is None:
        raise InputError(
            f"{path}: no column is named close or 收盘价; it has {listed(table.header)}"
        )
    close = pd.Series(table.numbers(column), table.dates())
    try:
        close = as_prices(close)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    log.info("prices: %d closes, %s to %s", len(close), *(d.date() for d in close.index[[0, -1]]))
    return close


def as_prices(close: pd.Series) -> pd.Series:
    """``close`` sorted, with one positive value for each trading day."""
    if not isinstance(close.index, pd.DatetimeIndex):
        raise InputError("prices must be indexed by date")
    days = close.index.tz_localize(None).normalize()
    values = close.to_numpy(float)
    priced = np.isfinite(values) & (values > 0)
    if not priced.all():
        log.warning("prices: left out days without a close: %s", listed(days[~priced].date, 3))
    rows = pd.DataFrame({"date": days, "close": values})[priced].drop_duplicates()
    if len(twice := rows["date"][rows["date"].duplicated()]):
        raise InputError(f"{twice.iloc[0]:%Y-%m-%d} has two different closes; is it one index?")
    close = rows.set_index("date")["close"].sort_index()
    if len(close) < 2:
        raise InputError("there are fewer than two closes")
    if (step := close.index.to_series().diff().dt.days.median()) > 4:
        raise InputError(f"the closes are {step:.0f} days apart, and daily ones are needed")
    return close
