"""Which words may be keywords: nouns and verbs, but no plain English and no companies."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.text.dictionary import dictionary, is_term
from ms_finkw.text.folding import fold
from ms_finkw.text.stream import TokenStream

PLAIN_ENGLISH = re.compile("[A-Z][a-z]{2,}|[a-z]{4,}")  # Data, but not GDP, QoQ or etf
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
INSTITUTION = re.compile(".*(央行|(人民|中央|世界)银行|交易所|大学|协会|委员会|组织|指数|[部局院])")
# Examples from which the index learns what a name looks like, where its form does not show it.
KNOWN_COMPANIES = re.findall(
    r"\S+",
    """腾讯 阿里巴巴 百度 京东 美团 海尔 格力 比亚迪 宁德时代 中兴通讯 五粮液 伊利 国美 苏宁 招行
    中石化 微软 谷歌 英特尔 三星 丰田 高盛 花旗 汇丰 辉瑞 波音 特斯拉 沃尔玛 雀巢 西门子""",
)

MAX_DEPENDENCE = 0.8  # the share of a term's uses that may have one and the same neighbour
MIN_FREEDOM = 0.3  # the share in which a phrase that begins with a lone character must stand free
NEVER_LAST = ("d", "f", "m", "q")  # jieba's adverbs, positions, numbers and measures
PREFIXES, SUFFIXES = set("逆反泛跨无"), set("率会令")  # which jieba tags as verbs
COUNTED = re.compile("[一两几每][个张份种只笔次些]")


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
    if as_kind > as_company or INSTITUTION.fullmatch(word):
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


def name_threshold(word: str, count: int, as_company: int, as_kind: int) -> float:
    """Return how much like a company's a word's vector must be for the word to count as a name.

    A proper noun needs little and an unknown word more. An ordinary word must also have
    been used as one.
    """
    tag = dictionary().tag(word)
    if as_kind > as_company or INSTITUTION.fullmatch(word) or word.startswith(KINDS):
        return math.inf
    if tag.startswith((*PROPER, "j")) or (not tag and as_company):
        return 0.3
    if tag:
        return 0.55 if as_company else math.inf
    return 0.42


def is_fragment(counted: pd.DataFrame) -> np.ndarray:
    """Mark the terms that nobody would search for: cut words, bylines and pieces of clauses.

    ``counted`` has the columns of ``neighbour_counts`` and ``as_one_word``, by folded term.
    """
    from ms_finkw.text.segmenter import cut

    # The 1 and the 2 see to it that few uses prove little.
    marks = np.array((counted["with_neighbour"] - 1) / (counted["uses"] + 2) >= MAX_DEPENDENCE)
    phrases = (counted["as_one_word"].to_numpy() == 0) & ~marks
    rows = counted.loc[phrases, ["uses", "opens", "closes"]].itertuples()
    marks[phrases] = [is_clause_piece(cut(key), *counts) for key, *counts in rows]
    return marks


def is_clause_piece(words: Sequence[str], uses: int, opens: int, closes: int) -> bool:
    """Return whether a phrase begins or ends as no term does, as 期临床试验 and 现货黄金日内 do.

    Of its ``uses``, ``opens`` have a boundary before them and ``closes`` one after them. A subject
    with its verb, such as 房价上涨, is a term, and a longer clause is not.
    """
    if len(words) < 2:
        return False
    first, last, length = words[0], words[-1], sum(map(len, words))
    first_tag = dictionary().tag(first)
    last_tag = "n" if last in SUFFIXES else dictionary().tag(last)
    is_cut_off = opens < MIN_FREEDOM * uses and length > 4 and first_tag not in ("a", "b")
    return (
        (
            len(first) == 1
            and first not in PREFIXES
            and (is_cut_off or first_tag == "v" or words[1].isdigit())
        )
        or (len(last) == 1 and (last_tag in ("v", "f", "d") or last == "时"))
        or (len(last) > 1 and last_tag in NEVER_LAST)
        or COUNTED.fullmatch(first) is not None
        or (closes <= 0.1 * uses and "n" not in last_tag and not last.isascii() and length > 4)
        or (last_tag == "v" and len(words) > 2 and length > 5)
        or (last.isdigit() and len(words) > 2)
        or (last[-1] in "涨跌" and length > 4)
    )
