"""A document's true keywords, each with a pseudo-keyword drawn from the text's own words."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ms_finkw.finetuning.split import document_hash
from ms_finkw.inputs.keyworded import Keyworded
from ms_finkw.keywords.terms import Passage, Term, find_terms
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import Word, segment
from ms_finkw.text.whole_words import occurrences


class Labelled(NamedTuple):
    word: str
    is_keyword: bool


def draw_pairs(document: Keyworded, style: str, seed: int) -> list[Labelled]:
    """As many pseudo-keywords as true ones, and never a true one among them.

    ``paper`` sets all true keywords against any single jieba words. ``shortcut`` tells most
    apart without reading. ``hard`` takes the true keywords that are in the text, and matches each
    with a term of as many characters and, where there is one, as many words.
    """
    random = np.random.default_rng([seed, document_hash(document)])
    words = segment(document.text)
    drawn = {"paper": _paper, "hard": _hard}[style](document, words, random)
    return [
        pair for true, false in drawn for pair in (Labelled(true, True), Labelled(false, False))
    ]


def shortcut(text: str, word: str) -> bool:
    """The rule that needs no model: a keyword is several jieba words, or is not in the text."""
    return len(segment(word)) > 1 or not occurrences(word, fold(text))


def _paper(
    document: Keyworded, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    true = set(map(fold, document.keywords))
    spellings = {word.text: document.text[word.start : word.end] for word in words}
    others = [
        spelling for key, spelling in spellings.items() if key not in true and key[0].isalnum()
    ]
    shuffled = (others[index] for index in random.permutation(len(others)))
    return zip(document.keywords, shuffled, strict=False)


def _hard(
    document: Keyworded, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    true, text = set(map(fold, document.keywords)), fold(document.text)
    passage = Passage(document.text, find_terms(words))
    by_length: defaultdict[int, list[Term]] = defaultdict(list)
    for term in passage.terms:
        if term.key not in true:
            by_length[len(term.key)].append(term)
    for keyword in document.keywords:
        if (as_long := by_length[len(keyword)]) and occurrences(keyword, text):
            count = len(segment(keyword))
            alike = [term for term in as_long if len(term.words) == count] or as_long
            term = alike[random.integers(len(alike))]
            as_long.remove(term)
            yield keyword, passage.spelling(term)
