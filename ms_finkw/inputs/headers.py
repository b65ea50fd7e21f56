"""Finding a column by its name, in the spellings that data vendors use."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.common.progress import short_list
from ms_finkw.text.folding import fold

HEAD_ROWS = 50  # the header must be within this many rows of the top
CHINESE = re.compile("[\u4e00-\u9fff]")


def column_key(name: str) -> str:
    """Normalize a column name: ``Trade Date`` -> ``tradedate``, ``收盘价(元)`` -> ``收盘价``."""
    return re.sub(r"\([^()]*\)|[\s_.<>]", "", fold(name[:200]))


def column_keys(name: str) -> set[str]:
    """Return a name's key. A bilingual name such as 收盘Close also gives the key of each half."""
    key = column_key(name)
    parts = re.findall("[\u4e00-\u9fff]+|[a-z]+", key)
    return {key, *parts} if len(parts) == 2 and CHINESE.search(key) else {key}


@dataclass(frozen=True)
class Header:
    """A table's header rows, the likeliest row of names first. Others may hold codes or units."""

    rows: list[list[str]]

    @classmethod
    def of(cls, rows: Sequence[list[str]]) -> "Header":
        """Build a header from rows of cells, unescaped and padded to the same width."""
        width = max(map(len, rows))
        return cls([[*map(unescape_formula, row), *[""] * (width - len(row))] for row in rows])

    @property
    def names(self) -> list[str]:
        """The column names, which are the header's first row."""
        return self.rows[0]

    def matching(self, keys: Container[str] | re.Pattern[str]) -> list[int]:
        """Return the columns whose names match ``keys``, from the first row that has a match."""
        fits = keys.fullmatch if isinstance(keys, re.Pattern) else keys.__contains__
        for row in self.rows:
            if found := [n for n, name in enumerate(row) if any(map(fits, column_keys(name)))]:
                return found
        return []

    def only(self, pattern: re.Pattern[str]) -> "Header":
        """Return this header with only the names that contain ``pattern``; others are blank."""
        return Header([[x if pattern.search(fold(x)) else "" for x in row] for row in self.rows])

    def without(self, pattern: re.Pattern[str]) -> "Header":
        """Return this header with a blank for each name that contains ``pattern``."""
        return Header([["" if pattern.search(fold(x)) else x for x in row] for row in self.rows])

    def without_column(self, column: int) -> "Header":
        """Return this header with blanks for one column's names."""
        return Header([[*row[:column], "", *row[column + 1 :]] for row in self.rows])

    def find(
        self, role: str, asked: str | None, names: Sequence[str | re.Pattern[str]]
    ) -> int | None:
        """Return the column the user ``asked`` for, else the first match of ``names``, or None."""
        if asked:
            found = [n for row in self.rows for n, x in enumerate(row) if fold(x) == fold(asked)]
            found = found or self.matching([column_key(asked)])
            if not found and asked.isdecimal() and 0 < int(asked) <= len(self.names):
                return int(asked) - 1
            if not found:
                raise InputError(f"no column is named {asked}; it has {short_list(self.names)}")
        else:
            matches = (self.matching([x] if isinstance(x, str) else x) for x in names)
            found = next(filter(None, matches), [])
        if len(set(found)) > 1:
            raise self.ambiguity(role, found)
        return found[0] if found else None

    def ambiguity(self, role: str, columns: Sequence[int]) -> InputError:
        """Return the error to raise when several columns could have this role."""
        choices = short_list(f"{self.names[n]} (column {n + 1})" for n in columns)
        return InputError(
            f"more than one column could be the {role}: {choices}. "
            f"Choose with --column {role}=NAME, or its number"
        )

    def lack(self, role: str, examples: str) -> InputError:
        """Return the error to raise when no column has this role."""
        if not any(self.names):
            return InputError("it is empty")
        return InputError(
            f"no column is named {examples}; it has {short_list(filter(None, self.names))}. "
            f"Name one with --column {role}=NAME"
        )
