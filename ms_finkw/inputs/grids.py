"""Reading delimited text, a workbook, Parquet or HTML as rows of text cells.

The format is detected from the content, because an .xls from a trading program is often text or
HTML.
"""

import contextlib
import csv
import datetime
import functools
import io
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import short_list
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import (
    HEAD_BYTES,
    MAX_FILE_BYTES,
    MAX_LINE,
    as_lines,
    is_pipe,
    open_bytes,
    read_bytes,
    stream_lines,
)
from ms_finkw.inputs.html_page import parse_html
from ms_finkw.text.folding import fold

TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".xlsm", ".ods", ".parquet")
SEPARATORS = ",\t;|， "
MAX_TABLE_BYTES = 128 * 2**20
MAX_UNPACKED = 512 * 2**20
MAX_CELLS = 20_000_000
ZIP, OLE, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
HTML = re.compile(rb"\W{0,20}<(html|table|meta|!doctype html)", re.IGNORECASE)
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^<>/]{0,200}>')
# Tab-separated text is often written without quoting, and may begin as "双减"政策 does.
OPENS_WITH_A_QUOTATION = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\r\n][^\t\r\n]*')
HAS_A_STRAY_QUOTE = re.compile(r'(?<![^\t])(?!"(?:[^"\t]|"")*"(?![^\t\r\n]))"[^\t\r\n]*')

NumberedRow = tuple[int, list[str]]  # with its line number


class MalformedRowError(InputError):
    """A line that cannot be parsed, perhaps only because the wrong separator was tried."""


class Grid(NamedTuple):
    """One way to read a file as rows: one of its sheets, or its text split at one separator."""

    rows: Callable[[], Iterator[NumberedRow]]  # those that are not empty
    sheet: str = ""
    separator: str = ""


def read_grids(
    path: Path, sheets: Sequence[str] = (), max_bytes: int = MAX_TABLE_BYTES
) -> list[Grid]:
    """Read a table file as grids of text cells, one for each sheet or possible separator."""
    return grids_in(read_bytes(path, max_bytes), path, sheets)


def stream_grids(path: Path, sheets: Sequence[str] = ()) -> list[Grid]:
    """Do as ``read_grids``, but leave large Parquet or delimited text on disk, at any size."""
    if is_pipe(path):
        return read_grids(path, sheets, MAX_FILE_BYTES)
    with open_bytes(path) as file:
        head = file.read(HEAD_BYTES)
    if len(head) < HEAD_BYTES:
        return grids_in(head, path, sheets)
    if head.startswith(PARQUET):
        return [Grid(functools.partial(_stream_parquet, path))]
    if is_binary(head) or HTML.match(head[:100]):
        return read_grids(path, sheets, MAX_FILE_BYTES)
    return [Grid(functools.partial(_stream_text, path, x), separator=x) for x in SEPARATORS]


def is_binary(raw: bytes) -> bool:
    """Return whether the bytes begin like an Excel workbook, a ZIP archive or Parquet."""
    return raw.startswith((ZIP, OLE, PARQUET))


def grids_in(raw: bytes, path: Path, sheets: Sequence[str] = ()) -> list[Grid]:
    """Return a grid for each sheet of a workbook, or for each possible separator of a text."""
    if is_binary(raw):
        with opening(path, "a table"):
            return [_parquet(raw)] if raw.startswith(PARQUET) else _workbook(raw, sheets)
    if HTML.match(raw[:100]):
        rows = parse_html(as_text(raw, path)).iter("tr")
        return [_grid([cell.text_content() for cell in row.xpath("td|th")] for row in rows)]
    text = as_lines(raw, path)
    return [Grid(functools.partial(_parse_text, text, x), separator=x) for x in SEPARATORS]


@contextlib.contextmanager
def opening(path: Path, what: str) -> Iterator[None]:
    """Name ``path`` in the error of a library. Each has its own, for a damaged or locked file."""
    with error_context(path):
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"not {what} that can be opened ({error})") from error


def parse_delimited(
    lines: Iterable[str], separator: str, strict: bool = False, multiline: bool = True
) -> Iterator[NumberedRow]:
    """Yield each non-empty row of delimited text, with its line number.

    ``strict`` refuses a stray quotation mark, which would otherwise swallow the rows after it.
    Without ``multiline``, a tab-separated cell is quoted only if it ends with a quotation mark too.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if strict and separator == "\t":
        unquoted = OPENS_WITH_A_QUOTATION if multiline else HAS_A_STRAY_QUOTE
        lines = (unquoted.sub(lambda m: '"' + m[0].replace('"', '""') + '"', x) for x in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if separator == "," and len(row) == 1 and reader.line_num == 2 and "\t" in row[0]:
                row = row[0].split("\t")  # below its title, 通达信 keeps tabs in the header
            if any(cells := list(map(str.strip, row))):
                has_wrapped = '="' in "".join(cells)
                yield reader.line_num, list(map(_unwrapped, cells)) if has_wrapped else cells
    except csv.Error as error:
        raise MalformedRowError(f"line {reader.line_num}: {error}") from error


def first_rows(rows: Iterable[NumberedRow], count: int) -> list[list[str]]:
    """Return the cells of the first rows, or of as many as can be parsed with this separator."""
    found = []
    with contextlib.suppress(MalformedRowError):
        for _, row in itertools.islice(rows, count):
            found.append(row)
    return found


def fitted_to(width: int, line: int, row: list[str]) -> list[str]:
    """Return the row padded to the header's width, and refuse one that has cells beyond it."""
    if any(row[width:]):
        raise InputError(f"line {line}: more cells than the header has names")
    return row + [""] * (width - len(row))


def _parse_text(text: str, separator: str) -> Iterator[NumberedRow]:
    """Split delimited text into rows of cells, each with its line number."""
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    return parse_delimited(lines, separator)


def _stream_text(path: Path, separator: str) -> Iterator[NumberedRow]:
    return parse_delimited(stream_lines(path), separator)


def _unwrapped(cell: str) -> str:
    """Turn ="000300" into 000300. Exporters write it so that Excel keeps the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _workbook(raw: bytes, wanted: Sequence[str]) -> list[Grid]:
    """Read the first of the ``wanted`` sheets that exists, or else all visible sheets."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if raw.startswith(ZIP):
        check_unpacked(zipfile.ZipFile(io.BytesIO(raw)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    names = [name for asked in wanted for name in book.sheet_names if fold(name) == fold(asked)][:1]
    shown = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
    if wanted and not names and len(shown) > 1:
        raise InputError(
            f"no sheet is named {short_list(wanted)}; it has {short_list(book.sheet_names)}"
        )
    return [
        _grid(book.get_sheet_by_name(name).to_python(skip_empty_area=False), name)
        for name in names or shown
    ]


def check_unpacked(archive: zipfile.ZipFile) -> None:
    """Refuse too large an Office file. calamine allocates every cell up to the farthest one."""
    _check_size(0, sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            height = width = 0
            for cell in FILLED_CELL.finditer(archive.read(name)):
                column = functools.reduce(lambda n, letter: 26 * n + letter - 64, cell[1], 0)
                height, width = max(height, int(cell[2])), max(width, column)
                _check_size(height * width, 0)


def _parquet(raw: bytes) -> Grid:
    """Read a Parquet file as a grid whose first row holds the column names."""
    from pyarrow import parquet

    about = (file := parquet.ParquetFile(io.BytesIO(raw))).metadata
    groups = map(about.row_group, range(about.num_row_groups))
    _check_size(about.num_rows * about.num_columns, sum(x.total_byte_size for x in groups))
    return _grid(_parquet_rows(file, is_limited=True))


def _stream_parquet(path: Path) -> Iterator[NumberedRow]:
    from pyarrow import parquet

    with open_bytes(path) as raw, opening(path, "a table"):
        file = parquet.ParquetFile(raw, buffer_size=2**20, pre_buffer=False)
        yield from _numbered(_parquet_rows(file, is_limited=False))


def _parquet_rows(file: Any, is_limited: bool) -> Iterator[Iterable[object]]:
    """Yield the column names, and then each row's values."""
    yield [re.sub(r"__index_level_\d+__", "", name) for name in file.schema_arrow.names]
    size = 0
    for batch in file.iter_batches(256):
        _check_size(0, size := batch.nbytes + (size if is_limited else 0))
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _check_size(cells: int, unpacked: int) -> None:
    """Refuse a table with too many cells, or too many bytes once it is decompressed."""
    if cells > MAX_CELLS:
        raise InputError(f"it spans more than the limit of {MAX_CELLS:,} cells")
    if unpacked > MAX_UNPACKED:
        raise InputError(f"larger than the limit of {MAX_UNPACKED // 2**20} MiB, once unpacked")


def _grid(values: Iterable[Iterable[object]], sheet: str = "") -> Grid:
    return Grid(list(_numbered(values)).__iter__, sheet)


def _numbered(values: Iterable[Iterable[object]]) -> Iterator[NumberedRow]:
    """Convert rows of values to text cells, and leave out the empty rows."""
    texts = enumerate((list(map(cell_text, row)) for row in values), 1)
    return ((line, cells) for line, cells in texts if any(cells))


def cell_text(value: object) -> str:
    """Return a cell's value as text, with dates in ISO format and 3.0 as "3"."""
    if isinstance(value, datetime.datetime) and (value.tzinfo or value.time() != datetime.time()):
        return value.isoformat(" ", "seconds")
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()
