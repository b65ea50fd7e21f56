"""Finding which column has a document's title, which its text, and which its date."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import MENTION_COLUMNS
from ms_finkw.inputs.headers import Header
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.publication import date_column
from ms_finkw.inputs.text_tables import MAX_NAME, prose_units

TITLE_COLUMNS = ("title", "标题", "题名", "新闻标题", "帖子标题", "headline")
TEXT_COLUMNS = (
    *("content", "text", "body", "article", "正文", "内容", "新闻内容", "文本"),
    *("abstract", "摘要"),
)
LIKE_A_TITLE = re.compile(".*(title|标题)")
LIKE_A_TEXT = re.compile(".*(content|内容|正文|文本|摘要)")
MIN_PROSE = 4  # characters or words in the average cell
LONGEST_NAME = 12  # of a company, in the same units


class Columns(NamedTuple):
    title: int | None
    texts: list[int]  # the first of these that is filled has a row's text
    date: int | None


class NoTextError(InputError):
    """A table in which no column holds text."""


def choose_columns(
    header: Header, cells: Sequence[Sequence[str]], options: TableOptions, dated: bool
) -> Columns:
    """Choose by the names, or else by ``cells``, which are each column's first filled ones."""
    if header.names == list(MENTION_COLUMNS):
        raise NoTextError("it holds counts of mentions, and no text")
    # Each distinct cell counts once, so a column of a few authors or sources has little prose.
    prose = [sum(map(prose_units, set(x))) / max(len(x), 1) for x in cells]
    title = header.find("title", options.columns.get("title"), TITLE_COLUMNS)
    if title is None:
        title = _fullest(header.matching(LIKE_A_TITLE), prose)
    text = header.find("text", options.columns.get("text"), TEXT_COLUMNS)
    if text is None:
        text = _prose_column(header, cells, prose, title)
        # A column of varied prose before the text is its title.
        titles = [
            n
            for n in range(text)
            if prose[n] >= MIN_PROSE and 2 * len(set(cells[n])) > len(cells[n])
        ]
        title = titles[0] if title is None and len(titles) == 1 else title
    others = [] if "text" in options.columns else header.matching(TEXT_COLUMNS)
    date = date_column(header, cells, options.columns.get("text-date")) if dated else None
    return Columns(None if title == text else title, [text, *others], date)


def _prose_column(
    header: Header, cells: Sequence[Sequence[str]], prose: Sequence[float], title: int | None
) -> int:
    """Return the column with by far the most prose. The title serves if no other has much more."""
    if (named := _fullest(header.matching(LIKE_A_TEXT), prose)) is not None:
        return named
    most = max(prose, default=0)
    if title is not None and most <= max(2 * prose[title], LONGEST_NAME):
        return title
    longest = max(map(prose_units, cells[prose.index(most)])) if most else 0
    if most < MIN_PROSE and longest <= MAX_NAME:
        raise NoTextError(header.lack("text", "content, text or 正文, and none holds prose"))
    if len(found := [n for n, amount in enumerate(prose) if amount > most / 2]) > 1:
        raise header.ambiguity("text", found)
    return found[0]


def _fullest(columns: Sequence[int], prose: Sequence[float]) -> int | None:
    """Return the one of ``columns`` that has the most prose, or None if none has any."""
    return max((n for n in columns if prose[n]), key=prose.__getitem__, default=None)
