"""Fetching an index's daily prices through akshare."""

import contextlib
import re
import sys
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pandas as pd

from ms_finkw.common.errors import InputError, error_context, require_extra
from ms_finkw.common.outputs import as_csv, check_writable, write_files
from ms_finkw.inputs.prices import as_prices, read_prices

TIMEOUT = 120  # seconds
CODE = re.compile(r"(?P<before>s[hz])?\.?(?P<digits>\d{6})(?:\.(?P<after>s[hsz]))?")


def collect_prices(code: str, out: Path) -> Path:
    """Save an index's prices as CSV and return the path. Days from an earlier file are kept."""
    path = out / f"{(symbol := symbol_of(code))}.csv"
    require_extra("collect", "collecting prices")
    check_writable(out, [path.name])
    earlier = read_prices(path).bars if path.exists() else None
    import akshare

    try:
        # akshare sets no time-out. The pool's thread is a daemon, so it cannot hold up the exit.
        with contextlib.redirect_stdout(sys.stderr), ThreadPool(1) as pool:
            request = pool.apply_async(akshare.stock_zh_index_daily, kwds={"symbol": symbol})
            fetched: pd.DataFrame = request.get(TIMEOUT)
    except Exception as error:  # it scrapes a site, and passes on whatever goes wrong there
        raise InputError(
            f"akshare could not get {symbol} ({error!r}); check the code and the network, "
            "and that akshare is up to date"
        ) from error
    with error_context(f"akshare's {symbol}"):
        prices = as_prices(fetched).bars
    if earlier is not None:
        prices = prices.combine_first(earlier)[prices.columns]
    write_files(out, {path.name: as_csv(prices.reset_index())})
    return path


def symbol_of(code: str) -> str:
    """Return akshare's symbol, such as sh000300 for 000300.SH. Shenzhen's codes begin with 399."""
    if not (match := CODE.fullmatch(code.strip().lower())):
        raise InputError(f"{code} is not the code of an index, such as sh000300 or 399006.SZ")
    usual = "sz" if match["digits"].startswith("399") else "sh"
    return (match["before"] or match["after"] or usual).replace("ss", "sh") + match["digits"]
