"""Daily prices: the close, and the high, low and volume where there are any."""

from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.tables import by_date, column_key, read_table
from ms_finkw.progress import listed, log

COLUMNS = {
    "close": ("close", "收盘", "收盘价", "closeprice", "closingprice", "adjclose", "price"),
    "high": ("high", "最高", "最高价", "高", "highprice"),
    "low": ("low", "最低", "最低价", "低", "lowprice"),
    "volume": ("volume", "成交量", "交易量", "vol"),
}


def read_prices(path: Path) -> pd.DataFrame:
    """A row for each trading day, oldest first."""
    table = read_table(path)
    if (close := table.find(COLUMNS["close"])) is None:
        raise InputError(
            f"{path}: no column is named close or 收盘价; it has {listed(table.header)}"
        )
    prices = pd.DataFrame({"close": table.numbers(close)}, table.dates())
    for name in ("high", "low", "volume"):
        try:
            if (column := table.find(COLUMNS[name])) is not None:
                prices[name] = table.numbers(column)
        except InputError as error:
            log.warning("%s; the %s is left out", error, name)
    try:
        prices = as_prices(prices)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    log.info("prices: %d closes, %s to %s", len(prices), *(d.date() for d in prices.index[[0, -1]]))
    return prices


def as_prices(given: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Sorted, with all of ``COLUMNS``. Values are positive, and only the close is never NaN."""
    given = by_date(given.to_frame("close") if isinstance(given, pd.Series) else given, "prices")
    keys = [column_key(str(name)) for name in given.columns]
    prices = pd.DataFrame(np.nan, given.index, list(COLUMNS))
    for name, spellings in COLUMNS.items():
        if key := next((key for key in spellings if key in keys), None):
            if keys.count(key) > 1:
                raise InputError(f"more than one column is named {key}")
            prices[name] = pd.to_numeric(given.iloc[:, keys.index(key)], "coerce").to_numpy(float)
        elif name == "close":
            raise InputError(f"no column is named close; there are {listed(given.columns)}")
    prices = prices.where(np.isfinite(prices) & (prices > 0))
    if (unpriced := prices["close"].isna()).any():
        log.warning(
            "prices: left out days without a close: %s", listed(prices.index[unpriced].date, 3)
        )
    days = prices[~unpriced].groupby("date")
    for name, counts in days.nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"{counts.idxmax():%Y-%m-%d} has two different {name}s; is it one index?"
            )
    prices = days.first()
    if len(prices) < 2:
        raise InputError("there are fewer than two closes")
    if (step := prices.index.to_series().diff().dt.days.median()) > 4:
        raise InputError(f"the closes are {step:.0f} days apart, and daily ones are needed")
    return prices
