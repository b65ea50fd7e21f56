"""Distant supervision: the sentences that are taken to state a knowledge graph's triples."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ms_finkw.inputs.triples import Triple
from ms_finkw.progress import log
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentences_of
from ms_finkw.text.whole_words import Finder


def with_sentences(
    triples: Iterable[Triple], paragraphs: Iterable[tuple[str, str]]
) -> Iterator[Triple]:
    """Those that bring a sentence, and then the others with each that ``paragraphs`` have for them.

    A sentence must name both entities, and the title over its paragraph one of them. The work grows
    with the text and with the triples, and not with their product.
    """
    by_pair = defaultdict[tuple[str, str], list[Triple]](list)
    for triple in triples:
        if triple.sentence:
            yield triple
        elif triple not in (known := by_pair[fold(triple.head), fold(triple.tail)]):
            known.append(triple)
    if not by_pair:
        return
    find, count = Finder({entity for pair in by_pair for entity in pair}), 0
    in_title = functools.lru_cache(1)(lambda title: {entity for _, entity in find(fold(title))})
    for title, paragraph in paragraphs:
        for start, end in sentences_of(paragraph) if in_title(title) else ():
            named = set(_outermost(find(fold(paragraph[start:end]))))
            pairs = [(a, b) for a in named & in_title(title) for b in named - {a}]
            for pair in sorted({*pairs, *((b, a) for a, b in pairs)} & by_pair.keys()):
                count += len(by_pair[pair])
                yield from (x._replace(sentence=paragraph[start:end]) for x in by_pair[pair])
    log.info("%d pairs of entities were stated %d times in the text", len(by_pair), count)


def _outermost(found: Iterable[tuple[int, str]]) -> Iterator[str]:
    """万科物业 does not name 万科 too."""
    reached = 0
    for start, entity in sorted(found, key=lambda x: (x[0], -len(x[1]))):
        if start + len(entity) > reached:
            reached = start + len(entity)
            yield entity
