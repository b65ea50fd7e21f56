"""Reading lists of words: seeds, and keyword sets for a forecast."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

import pandas as pd

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.common.progress import log, short_list
from ms_finkw.common.settings import check_type
from ms_finkw.inputs.annotations import NUMBER, SECTION, without_annotations
from ms_finkw.inputs.files import as_lines, lines_of, read_bytes
from ms_finkw.inputs.grids import grids_in, is_binary, parse_delimited
from ms_finkw.inputs.headers import column_key
from ms_finkw.inputs.options import DEFAULT_OPTIONS, TableOptions
from ms_finkw.text.folding import fold, to_half_width

MAX_BYTES = 64 * 2**20
MAX_WORDS = 1_000_000
MAX_WORD_LENGTH = 40

WORD_COLUMNS = (
    *("keyword", "keywords", "word", "words", "term", "关键词", "关键字"),
    *("seed", "seeds", "种子词", "词语", "词汇"),
)
GROUP_COLUMNS = ("group", "aspect", "category", "分组", "类别")
VARIANT_COLUMNS = ("variants", "variant", "变体", "别名", "同义词")
SEPARATORS = re.compile(r"[,，、;；|\t]|(?<=[\u4e00-\u9fff])\s+(?=[\u4e00-\u9fff])")
TYPED_WORDS = re.compile(r"(?!.*\.[A-Za-z]\w{1,7}$)(?=.*[\u4e00-\u9fff,A-Z])[^/\\]+")
COMMENT = re.compile(r"^\s*(#|```).*| # .*")  # or the fence around a list from a chat
NUMBERING = re.compile(r"^\s*\d{1,3}(\. |[、)）])")


def read_seeds(path: Path, options: TableOptions = DEFAULT_OPTIONS) -> dict[str, str]:
    """Return each word's group, which is "" where it has none.

    The file is a list, where a ``[macro]`` line starts a group and ``#`` a comment, or a table with
    a ``keyword`` column and perhaps a ``group`` column, such as keywords.csv.
    """
    with error_context(path):
        return as_seeds(_read(path, options, options.columns.get("seed")))


def read_words(path: Path, options: TableOptions = DEFAULT_OPTIONS) -> list[str]:
    """Read such a file for its words alone. It may be empty."""
    with error_context(path):
        return as_words(_read(path, options))


def read_variants(path: Path, options: TableOptions = DEFAULT_OPTIONS) -> dict[str, list[str]]:
    """Return each word's other spellings, from a table's column ``variants`` if it has one."""
    with error_context(path):
        return as_variants(_read(path, options, options.columns.get("seed"), VARIANT_COLUMNS))


def as_variants(words: Iterable[str] | Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Map each distinct word to its other spellings. A string of them is split at commas or 、."""
    if isinstance(words, pd.DataFrame) and {"keyword", "variants"} <= set(words):
        words = dict(zip(words["keyword"], words["variants"].fillna(""), strict=True))
    return {
        word: as_words(SEPARATORS.split(x) if isinstance(x, str) else x)
        for word, x in as_seeds(cast(Iterable[str], words)).items()
    }


def as_seeds(words: Iterable[str] | Mapping[str, str]) -> dict[str, str]:
    """Map each distinct word, in its first spelling, to its group. Refuse an empty list."""
    if not (seeds := _distinct(words)):
        raise InputError("there are no words")
    return seeds


def as_words(words: Iterable[str] | None) -> list[str]:
    """Return the words normalised and without duplicates, or an empty list for None."""
    return list(_distinct(() if words is None else words))


def _distinct(words: Iterable[str] | Mapping[str, str]) -> dict[str, str]:
    """Return each distinct normalised word with its group."""
    check_type("the words", words, Iterable[str])
    if isinstance(words, str):
        words = [words]
    elif isinstance(words, pd.DataFrame):  # such as the result of an earlier expansion
        if "keyword" not in words:
            raise InputError("a DataFrame of words needs a column named keyword")
        words = words["keyword"]
    groups = words if isinstance(words, Mapping) else dict.fromkeys(words, "")
    distinct: dict[str, tuple[str, str]] = {}
    if len(groups) > MAX_WORDS:
        raise InputError(f"{len(groups):,} words are more than the limit of {MAX_WORDS:,}")
    too_long = []
    for word, group in groups.items():
        word = "" if pd.isna(word) else to_half_width(" ".join(str(word).split()))
        if len(word) > MAX_WORD_LENGTH:
            too_long.append(f"{word[:20]}…")
        elif any(map(str.isalnum, word)):
            distinct.setdefault(fold(word), (word, group))
    if len(too_long) > len(groups) / 100:  # a large lexicon has a few titles of laws and the like
        raise InputError(f"{too_long[0]} is over {MAX_WORD_LENGTH} characters, so not a word")
    if too_long:
        log.warning(
            "left out %d entries that are too long: %s", len(too_long), short_list(too_long)
        )
    return dict(distinct.values())


def _lines(path: Path, options: TableOptions) -> list[str]:
    """Return a text file's lines without comments, or a workbook's rows joined with tabs."""
    if is_typed(path):
        log.info("there is no file named %s, so it is taken as words", path)
        return [str(path)]
    if path.suffix.lower() == ".scel":
        raise InputError("this is Sogou's own binary format; export the lexicon as text")
    if not is_binary(raw := read_bytes(path, MAX_BYTES)):
        return [COMMENT.sub("", line) for line in lines_of(as_lines(raw, path))]
    filled = [grid for grid in grids_in(raw, path, options.sheets) if any(grid.rows())]
    if len(filled) > 1:
        sheets = short_list(grid.sheet for grid in filled)
        raise InputError(f"{path}: the sheets {sheets} each hold words; choose with --sheet")
    rows = (row for grid in filled for _, row in grid.rows())
    return ["\t".join(" ".join(cell.replace('"', "").split()) for cell in row) for row in rows]


def _read(
    path: Path,
    options: TableOptions,
    column: str | None = None,
    beside: Sequence[str] = GROUP_COLUMNS,
) -> dict[str, str]:
    """Return each word with its cell in the column ``beside`` it, or with its group in a list."""
    if len(lines := _lines(path, options)) > 2 * MAX_WORDS:
        raise InputError(f"its {len(lines):,} lines are more than the limit of {MAX_WORDS:,} words")
    table = _from_table(lines, [column_key(column)] if column else WORD_COLUMNS, beside)
    if table is None and column:
        raise InputError(f"no column is named {column}")
    return _from_list(lines, beside) if table is None else table


def _from_table(
    lines: list[str], names: Sequence[str], beside: Sequence[str]
) -> dict[str, str] | None:
    """Parse a table as ``_read`` does, or return None if no header has one of ``names``."""
    for number, line in enumerate(lines[:20]):
        separator = next((s for s in "\t,;|，" if s in line), ",")
        header = [column_key(cell) for _, row in parse_delimited([line], separator) for cell in row]
        word = next((header.index(name) for name in names if name in header), None)
        above = [text for text in lines[:number] if any(map(str.isalnum, text))]
        # Below other words or a [group] line, a word such as "term" is a list item, not a header.
        listing = len(above) > 1 or any(SECTION.fullmatch(text.strip()) for text in above)
        if word is None or (listing and header[word] in ("word", "words", "term", "seed", "seeds")):
            continue
        if above:
            log.warning(
                "left out the lines above the header %s: %s", header[word], short_list(above, 3)
            )
        if sum(map(bool, header)) == 1 and word == 0:  # a heading over a list
            return _from_list(lines[number + 1 :], beside)
        group = next((header.index(name) for name in beside if name in header), -1)
        rows = (dict(enumerate(row)) for _, row in parse_delimited(lines[number + 1 :], separator))
        return {unescape_formula(row.get(word, "")): row.get(group, "").strip() for row in rows}
    return None


def _from_list(lines: list[str], beside: Sequence[str]) -> dict[str, str]:
    """Parse a word list, which can give groups but nothing else ``beside`` its words."""
    groups = _groups_in(lines)
    return groups if beside == GROUP_COLUMNS else dict.fromkeys(groups, "")


def _groups_in(lines: list[str]) -> dict[str, str]:
    """Parse a word list without a header into a dict of each word's group, "" for none."""
    lines = [NUMBERING.sub("", line) for line in lines]
    rows = [[cell.strip().strip('"') for cell in SEPARATORS.split(line)] for line in lines]
    rows = [cells for row in rows if (cells := [unescape_formula(cell) for cell in row if cell])]
    rows = rows if _are_grouped(rows) else without_annotations(rows)
    if _are_grouped(rows):
        return {row[0]: row[1] for row in rows}
    words: dict[str, str] = {}
    group = ""
    for row in rows:
        if len(row) == 1 and (section := SECTION.fullmatch(row[0])):
            group = section[1].strip()
        else:
            for word in row:
                words.setdefault(word, group)
    return words


def _are_grouped(rows: list[list[str]]) -> bool:
    """Return whether the second of two columns is a group: it repeats, or is the paper's."""
    if not rows or any(len(row) != 2 or row[0].isdecimal() for row in rows):
        return False
    seconds = {row[1].lower() for row in rows}
    repeats = 2 * len(seconds) <= len(rows) or seconds <= {"macro", "micro", "宏观", "微观"}
    return repeats and all(len(x) > 2 and not NUMBER.fullmatch(x) for x in seconds if x.isascii())


def is_typed(given: Path) -> bool:
    """Return whether a flag's value is the words themselves, and not the name of a file.

    A missing file must stay an error, so the value may have no folder and no suffix, and must have
    Chinese, a comma or a capital.
    """
    return TYPED_WORDS.fullmatch(str(given)) is not None and not os.path.lexists(given)
