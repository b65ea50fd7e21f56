"""The terms of one text, which are what a scorer scores."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from ms_finkw.text.dictionary import dictionary, is_term, stop_words
from ms_finkw.text.segmenter import Word

MAX_WORDS = 3
JOINERS = frozenset(" -/&·")  # may stand between a term's words, and do not count as words


@dataclass
class Term:
    key: str  # the folded spelling
    words: tuple[str, ...]
    spans: list[tuple[int, int]] = field(default_factory=list)  # its occurrences, in characters


@dataclass(frozen=True)
class Passage:
    text: str
    terms: list[Term]

    def spelling(self, term: Term) -> str:
        return self.text[slice(*term.spans[0])]


def find_terms(words: Sequence[Word]) -> list[Term]:
    """Return every run of 1 to 3 words without punctuation or stop words, in text order."""
    terms: dict[str, Term] = {}
    for first, start in enumerate(words):
        run: list[str] = []
        key, joined = "", True
        for word in words[first : first + 2 * MAX_WORDS - 1]:
            key += word.text
            if word.text in JOINERS:
                if joined or (word.text == " " and not run[-1].isascii()):
                    break
                joined = True
                continue
            if word.text in stop_words() or not any(map(str.isalnum, word.text)):
                break
            run.append(word.text)
            joined = False
            if is_term(key):
                terms.setdefault(key, Term(key, tuple(run))).spans.append((start.start, word.end))
            if len(run) == MAX_WORDS:
                break
    return list(terms.values())


def whole_terms(words: Sequence[Word]) -> list[Term]:
    """Return the terms, but for those that always begin inside an abbreviation, as 深300 does.

    jieba cuts one that it does not know, such as 沪深, into single characters, tagged j.
    """
    inside = {
        second.start
        for first, second in itertools.pairwise(words)
        if len(first.text) == len(second.text) == 1 and dictionary().tag(first.text) == "j"
    }
    return [term for term in find_terms(words) if any(x not in inside for x, _ in term.spans)]
