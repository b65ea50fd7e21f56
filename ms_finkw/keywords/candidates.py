"""Which words may be keywords: nouns and verbs, but no plain English and no companies."""

import re
from collections.abc import Sequence

import numpy as np

from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.text.dictionary import dictionary, is_term
from ms_finkw.text.folding import fold
from ms_finkw.text.stream import TokenStream

PLAIN_ENGLISH = re.compile("[A-Z]?[a-z]{4,}")  # Development, but not GDP, QoQ or etf
# Besides n and v: set phrases (通货膨胀), abbreviations (央行), units (美元) and new words.
NOUNS_AND_VERBS = ("n", "v", "l", "i", "j", "q", "")

EVIDENCE = ("as_company", "as_kind")
# What follows a company's name: its legal form, or its ticker in brackets.
AFTER_COMPANY = re.compile(
    r"(?=集团|股份有限|有限公司|有限责任|控股有限| ?[(（]\D{0,6}\d{5,6}[)）.,，; ])"
)
# What comes before a kind of company, such as 商业银行, and never before a name.
BEFORE_KIND = re.compile("[几两三多各每一0-9]家|[该各某]|[这那一]些|其[他它]")
LISTED = re.compile(r"(\*?st|g)[\u4e00-\u9fff]{2,3}|.+有限(责任)?公司|有限公司")
TRADE = re.compile(
    "(.{2,}?)(公司|集团|股份|控股|银行|证券|基金|保险|人寿|信托|期货|资本|科技|电子|电器|汽车|地产|航空|"
    "石化|石油|钢铁|电力|能源|药业|实业|国际|移动|联通|电信)"
)
KINDS = (
    "上市",
    "商业",
    "中央",
    "国有",
    "国营",
    "民营",
    "中资",
    "外资",
    "合资",
    "跨国",
    "投资",
    "储蓄",
)
PROPER = ("nr", "ns", "nt", "nz")


def is_noun_or_verb(word: str) -> bool:
    return dictionary().tag(word)[:1] in NOUNS_AND_VERBS and is_term(word)


def is_english(spelling: str) -> bool:
    return PLAIN_ENGLISH.fullmatch(spelling) is not None


def is_unwanted(spelling: str, facts: Sequence[int], request: ExpandRequest) -> bool:
    """Return whether a word is plain English or a company that the user did not ask to keep.

    ``facts`` are the counts that ``is_company`` takes.
    """
    if (word := fold(spelling)) in request.dictionary_words:
        return False
    return is_english(spelling) or (not request.keep_names and is_company(word, *facts))


def candidate_mask(
    words: Sequence[str], spread: np.ndarray, fewest: int, request: ExpandRequest
) -> np.ndarray:
    """Return whether each word may be a keyword. ``spread`` is how many paragraphs it is in."""
    return np.array(
        [
            word not in request.excluded_words
            and (
                count > 0 if word in request.dictionary_words else count >= fewest and is_term(word)
            )
            for word, count in zip(words, spread.tolist(), strict=True)
        ],
        bool,
    )


def expected_counts(words: Sequence[str], length: int) -> np.ndarray:
    """Return how often each word would occur in ``length`` words of general Chinese."""
    return np.array([dictionary().share(word) * length for word in words])


def name_evidence(stream: TokenStream) -> dict[str, np.ndarray]:
    """Count, for each word, its uses as the name of a company and as a kind of company."""

    def count(pattern: re.Pattern[str], shift: int) -> np.ndarray:
        """Count the words that start where a match ends, or with ``shift`` -1 those before."""
        ends = np.array([match.end() for match in pattern.finditer(stream.text)], np.int64)
        places = np.searchsorted(stream.cuts, ends)
        places = places[(stream.cuts[places] == ends) & (places + shift >= 0)] + shift
        return np.bincount(stream.ids[places], minlength=len(stream.words))

    return dict(zip(EVIDENCE, (count(AFTER_COMPANY, -1), count(BEFORE_KIND, 0)), strict=True))


def is_company(word: str, count: int, as_company: int, as_kind: int) -> bool:
    """Return whether the folded ``word`` names a company, given the counts of ``name_evidence``.

    jieba's tags alone are not enough: they mark 牛市 as a place name.
    """
    if LISTED.fullmatch(word):
        return True
    if as_kind > as_company:
        return False
    if trade := TRADE.fullmatch(word):
        stem, tag = trade[1], dictionary().tag(word)
        if stem in KINDS:
            return False
        if tag in ("nt", "j") or (not tag and dictionary().tag(stem).startswith(PROPER)):
            return True
    return _is_proper(word) and len(word) <= 4 and as_company >= count / 20


def _is_proper(word: str) -> bool:
    tag = dictionary().tag(word)
    return not tag or tag.startswith(PROPER)
