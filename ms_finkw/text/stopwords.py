"""Words that cannot be keywords."""

import functools
import re
from importlib import resources

# A number, perhaps with a unit: 2006年, 3.5%, 一百万, 第三季度.
_NUMERAL = "0-9零〇一二两三四五六七八九十百千万亿"
QUANTITY = re.compile(
    rf"第?[{_NUMERAL}][{_NUMERAL}.%多余]*(?:个?(?:月份?|季度|小时)|[年日号天周元股点倍次个名家种条项届成]|美元)?"
)
WORDLIKE = re.compile(r"[^\W\d_]")


@functools.cache
def stop_words() -> frozenset[str]:
    lines = (resources.files("ms_finkw") / "assets/stopwords.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def is_term(word: str) -> bool:
    """Whether the folded ``word`` could be a keyword: no stop word, lone character or quantity."""
    return (
        len(word) > 1
        and word not in stop_words()
        and WORDLIKE.search(word) is not None
        and not QUANTITY.fullmatch(word)
    )
