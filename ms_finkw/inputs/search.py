"""Reading search volumes into a table with a row for each day and a column for each keyword."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import MENTION_COLUMNS
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.dates import search_days
from ms_finkw.inputs.downloads import Download, downloads_in, join_downloads
from ms_finkw.inputs.files import files_under, without_gz
from ms_finkw.inputs.frequency import describe_series, measured
from ms_finkw.inputs.grids import TABLE_SUFFIXES
from ms_finkw.inputs.headers import column_key
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketOptions
from ms_finkw.inputs.search_tables import (
    CLOSE,
    as_numbers,
    check_count,
    check_width,
    series_in,
    series_in_frame,
)
from ms_finkw.inputs.tables import Table, by_date, read_table
from ms_finkw.text.folding import fold, to_half_width

SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".dat")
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

    def _repr_html_(self) -> str:
        return str(self.values._repr_html_())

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
    """Read tables of search volumes or of mentions, in files or folders."""
    files = files_under(paths)
    tables = [x for x in files if x in paths or without_gz(x).suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError(f"{short_list(paths)}: no {', '.join(SUFFIXES)} file")
    if skipped := sorted(set(files) - set(tables)):
        log.warning("skipped %s (not a table)", short_list(skipped, 5))
    parts, mentions, words, beside_prices = [], [], set[str](), False
    for file in tables:
        table = read_table(file, options, "search-date", check_width)
        with error_context(file):
            if set(MENTION_COLUMNS) <= set(map(column_key, table.header.names)):
                mentions.append(_mentions_in(table))
            else:
                parts.append(series_in(table, file))
                words.update(fold(x.name) for x in parts[-1])
                check_count(len(words))
        beside_prices |= bool(table.header.matching(CLOSE))
    with error_context(short_list(paths)):
        search = _combined(parts, beside_prices) if parts else None
        search = with_mentions(search, pd.concat(mentions)) if mentions else search
    assert search
    _log_summary(search)
    return search


def as_search(
    given: SearchVolumes | pd.DataFrame | str | Path, timezone: str = defaults.TIMEZONE
) -> SearchVolumes:
    """Read a caller's file or folder, or clean a wide or a long DataFrame in the same way."""
    if isinstance(given, SearchVolumes):
        return given
    if isinstance(given, str | Path):
        return read_search([Path(given)], MarketOptions(timezone=timezone))
    frame, stamps, dated_by = by_date(given, "search volumes")
    frame = frame.set_axis(search_days(stamps, timezone)).rename(columns=str)
    if set(MENTION_COLUMNS[1:]) <= set(frame):
        counts = {name: as_numbers(frame[name]) for name in MENTION_COLUMNS[2:]}
        return with_mentions(
            None, frame.assign(**counts).reset_index(names="date")[list(MENTION_COLUMNS)]
        )
    beside_prices = any(CLOSE.fullmatch(column_key(x)) for x in frame)
    return _combined([series_in_frame(frame, dated_by)], beside_prices)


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
