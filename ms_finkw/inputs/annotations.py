"""Telling the words of a lexicon from the pinyin, counts and tags beside them.

    股票<tab>gu'piao<tab>0      'gu'piao 股票      股票(gu|piao) 12      北向资金 20 n      股票/n

One line proves little, as 沪深 300 and 黄金,etf show. So the whole list decides.
"""

import re
from collections import Counter

from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.cells import MISSING
from ms_finkw.inputs.headers import CHINESE

NUMBER = re.compile(r"[-+]?\d[\d.]*(?:[eE][-+]?\d+)?%?")
LOWER_CASE = re.compile(r"['a-zà-üā-ǜ][-'’ |a-z1-5à-üā-ǜ]*")  # pinyin, a tag or a translation
# What is joined to a Chinese word without a space: /n, or (gu|piao), which was cut at its bars.
ATTACHED = re.compile(r"(?<=[\u4e00-\u9fff\d])(?:/(?=[a-z]{1,4}\b)|\((?=[a-z]))|(?<=[a-z])\)")
SECTION = re.compile(r"[\[【](.+)[\]】]")
TOTALS = ("total", "sum", "合计", "总计")
INDEX_SIZES = {"30", "50", "100", "180", "200", "225", "300", "380", "500", "800", "1000", "2000"}


def without_annotations(rows: list[list[str]]) -> list[list[str]]:
    """Return the rows of cells with only their words, if most of them are annotated."""
    split = [_fields(row) for row in rows]
    annotated = [fields for fields in split if _is_annotated(fields, alone=len(rows) == 1)]
    is_indexes = all(row[1:] and row[1] in INDEX_SIZES for row in split if row[1:]) and not any(
        row[1:] for row in rows
    )  # as in 沪深 300
    if 2 * len(annotated) <= len(rows) or is_indexes:
        return rows
    example = max(annotated[:20], key=len)
    place = next((n for n, x in enumerate(example) if not _is_annotation(x)), 0)
    others = short_list(x for n, x in enumerate(example) if n != place and _is_annotation(x))
    log.warning("left out what stands beside the words, such as %s for %s", others, example[place])
    width = Counter(map(len, annotated)).most_common(1)[0][0]
    has_header = len(rows) > 2 and len(split[0]) > 1 and not any(map(NUMBER.fullmatch, split[0]))
    has_header &= len(annotated) == len(rows) - 1 and split[0] is not annotated[0]
    words = [_words(row, place, width) for row in rows[has_header:]]
    if words[-1] and words[-1][0].lower() in TOTALS and NUMBER.fullmatch(split[-1][-1]):
        words.pop()
    if not has_header and len(split[0]) == 1 and not SECTION.fullmatch(split[0][0]):
        log.warning("%s is taken as a word; if it is a title, put # before it", split[0][0])
    return words


def _fields(cells: list[str]) -> list[str]:
    """Cut the cells that hold Chinese at their spaces too, unless the row has other separators."""
    text = " ".join(cells)
    if len(cells) > 1 and not ATTACHED.search(text):
        return cells
    return ATTACHED.sub(" ", text).split() if CHINESE.search(text) else cells


def _is_annotation(field: str) -> bool:
    return bool(NUMBER.fullmatch(field) or LOWER_CASE.fullmatch(field)) or field.lower() in MISSING


def _is_annotated(fields: list[str], alone: bool) -> bool:
    """Return whether a row is a word, perhaps with its group, and annotations.

    Lower-case Latin could be another word. It counts beside one Chinese word, in a longer list.
    """
    sure = sum(bool(NUMBER.fullmatch(x)) or (_is_annotation(x) and "'" in x) for x in fields)
    words = [field for field in fields if not _is_annotation(field)]
    if sure:
        return sure < len(fields) and len(words) <= 2 - alone
    return len(fields) > len(words) == 1 and bool(CHINESE.search(words[0])) and not alone


def _words(cells: list[str], place: int, width: int) -> list[str]:
    """Return a row's words. Without Chinese, only its ``place`` among ``width`` fields tells."""
    fields = _fields(cells)
    words = [field for field in fields if not _is_annotation(field)]
    if words and CHINESE.search("".join(cells)):
        return words if len(cells) > 1 else [" ".join(words)]
    if len(fields) == 1:
        spaced = fields[0].rsplit(None, width - 1)
        fields = spaced if place or all(map(_is_annotation, spaced[1:])) else fields
    return [fields[min(place, len(fields) - 1)]]
