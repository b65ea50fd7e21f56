"""``expand --causes``: what the text gives as the causes of the seeds."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ms_finkw.causes.extractor import Extractor
from ms_finkw.causes.pairs import distinct_sentences, statements_in
from ms_finkw.progress import log
from ms_finkw.text.folding import fold
from ms_finkw.text.stopwords import is_term
from ms_finkw.text.whole_words import Finder

LONGEST = 8  # characters: nobody searches for more


def causes_of(seeds: Sequence[str], texts: Iterable[str], extractor: Extractor) -> Counter[str]:
    """Each folded noun of a cause whose effect names a seed, and the sentences that say so.

    To save time, only sentences with a word that the tagger often saw as a trigger are read.
    """
    triggers = Finder(word for word, count in extractor.triggers.items() if count > 1 < len(word))
    sentences = filter(triggers.is_in, distinct_sentences(texts))
    said = {
        (fold(statement.words([span])), statement.sentence)
        for statement in statements_in(sentences, extractor, seeds)
        for span in statement.cause
        if span.role == "cause_noun"
    }
    causes = Counter(noun for noun, _ in sorted(said) if is_term(noun) and len(noun) <= LONGEST)
    log.info("the text names %d causes of the seeds", len(causes))
    return causes
