"""A WordPiece vocabulary for a new model."""

import string
from collections import Counter
from collections.abc import Iterable

from ms_finkw.text.wordpiece import MASK, SPECIAL, words_of

MAX_VOCABULARY = 32000
FEWEST_USES = 3  # of a character; a whole word needs ten times as many


def vocabulary_of(paragraphs: Iterable[str]) -> list[str]:
    """Characters, and the commonest longer words, which are those not in Chinese. Case is kept."""
    words = Counter[str]()
    for paragraph in paragraphs:
        words.update(word for word, _ in words_of(paragraph, cased=True))
        if len(words) > 20 * MAX_VOCABULARY:  # mostly numbers, of which there is no end
            words = Counter(dict(words.most_common(10 * MAX_VOCABULARY)))
    uses = Counter[str]()
    for word, count in words.items():
        for piece in word[0], *(f"##{character}" for character in word[1:]):
            uses[piece] += 10 * count
        uses[word] += count
    latin = string.ascii_letters + string.digits
    basics = ["[PAD]", *SPECIAL, MASK, *latin, *(f"##{character}" for character in latin)]
    common = (token for token, count in uses.most_common() if count >= 10 * FEWEST_USES)
    return list(dict.fromkeys([*basics, *common]))[:MAX_VOCABULARY]
