"""Which words could be keywords."""

import re
from collections.abc import Sequence

import numpy as np

from ms_finkw.keywords.names import is_company
from ms_finkw.keywords.request import Request
from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold
from ms_finkw.text.stopwords import is_term

PLAIN_ENGLISH = re.compile("[A-Z]?[a-z]{4,}")  # Development, but not GDP, QoQ or etf
# Besides n and v: set phrases (通货膨胀), abbreviations (央行), units (美元) and new words.
NOUNS_AND_VERBS = ("n", "v", "l", "i", "j", "q", "")


def is_noun_or_verb(word: str) -> bool:
    return dictionary().tag(word)[:1] in NOUNS_AND_VERBS and is_term(word)


def is_english(spelling: str) -> bool:
    return PLAIN_ENGLISH.fullmatch(spelling) is not None


def is_unwanted(spelling: str, facts: Sequence[int], request: Request) -> bool:
    """English or a company, unless the user asks for it. ``facts`` are those of ``is_company``."""
    if (word := fold(spelling)) in request.vouched:
        return False
    return is_english(spelling) or (not request.keep_names and is_company(word, *facts))


def allowed(words: Sequence[str], spread: np.ndarray, fewest: int, request: Request) -> np.ndarray:
    """Whether each may be a keyword, given the number of paragraphs that it is ``spread`` over."""
    return np.array(
        [
            word not in request.barred
            and (count > 0 if word in request.vouched else count >= fewest and is_term(word))
            for word, count in zip(words, spread.tolist(), strict=True)
        ],
        bool,
    )


def expected_counts(words: Sequence[str], length: int) -> np.ndarray:
    """How often general Chinese would have each in a text of ``length`` words."""
    return np.array([dictionary().share(word) * length for word in words])
