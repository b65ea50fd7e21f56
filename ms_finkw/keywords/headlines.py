"""What a headline says of its text: the terms that they share are the text's keywords."""

import json
import re

from ms_finkw.inputs.headers import column_key
from ms_finkw.inputs.text_columns import TEXT_COLUMNS, TITLE_COLUMNS
from ms_finkw.keywords.candidates import is_noun_or_verb
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
from ms_finkw.text.whole_words import WordFinder

# A shorter one in brackets is a label, such as 【快讯】.
LEADING_HEADLINE = re.compile(r"\s*【([^【】]{6,100})】|([^\t]{1,60})\t(?=[^\t]+$)")
LONGEST_COMPOUND = 6  # characters
NOUN_TAGS = ("n", "j", "l", "vn")


def split_headline(line: str) -> tuple[str, str]:
    """Return a document's headline, or "" if it shows none, and its whole text.

    The headline may lead in 【】 or before a tab, or the line may be a JSON object with a title.
    """
    if line.lstrip().startswith("{"):
        try:
            record = {column_key(key): x for key, x in json.loads(line).items()}
        except (ValueError, RecursionError):
            record = {}
        title, body = (
            next((x for x in map(record.get, names) if x and isinstance(x, str)), "")
            for names in (TITLE_COLUMNS, TEXT_COLUMNS)
        )
        if title:
            return title, f"{title} {without_headline(body, title)}"
        line = body or line
    match = LEADING_HEADLINE.match(line)
    return (match[1] or match[2]) if match else "", line


def without_headline(body: str, headline: str) -> str:
    """Return the body without the copy of its headline that news feeds put in front of it."""
    return body.removeprefix(f"【{headline}】").removeprefix(f"{headline} ").lstrip()


def headline_keywords(headline: str, body: str) -> list[str]:
    """Return the headline's nouns, verbs and short noun compounds that the body uses too.

    Where two overlap in the headline, the longer one is taken.
    """
    passage = Passage(headline, find_terms(segment(headline)))
    in_body = {word for _, word in WordFinder(x.key for x in passage.terms)(fold(body))}
    keywords: dict[int, str] = {}
    taken: set[int] = set()
    for term in sorted(passage.terms, key=lambda term: -len(term.key)):
        if len(term.words) == 1:
            fits = is_noun_or_verb(term.key)
        else:
            tags = ("m" if x[0].isdigit() else dictionary().tag(x) or "n" for x in term.words)
            fits = len(term.key) <= LONGEST_COMPOUND and all(x.startswith(NOUN_TAGS) for x in tags)
        if fits and term.key in in_body and taken.isdisjoint(span := range(*term.spans[0])):
            taken.update(span)
            keywords[span.start] = passage.spelling(term)
    return [keywords[start] for start in sorted(keywords)]
