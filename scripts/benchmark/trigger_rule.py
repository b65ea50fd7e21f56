"""The rule that the tagger has to beat. All its word lists are counted from the training part."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ms_finkw.tasks.causes.marked import MarkedSentence, Span
from ms_finkw.tasks.causes.task import count_triggers
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import Word, segment
from ms_finkw.text.whole_words import WordFinder

BREAK = re.compile("[,。;:!?]")


class TriggerRule:
    """Takes a sentence's most reliable trigger, the clause before it, and the clause after it.

    Each clause loses the words at its ends that are seldom marked, and is cut where it best divides
    into words that are mostly in nouns and words that are mostly in predicates.
    """

    def __init__(self, sentences: Sequence[MarkedSentence]) -> None:
        marked = count_triggers(sentences)
        self.find = WordFinder(marked)
        seen = Counter(word for text, _ in sentences for _, word in self.find(fold(text)))
        self.reliability = {word: count / (seen[word] + 2) for word, count in marked.items()}
        self.uses = defaultdict[str, Counter[str]](Counter)
        for text, spans in sentences:
            for trigger in (span for span in spans if span.side == "trigger"):
                for word in (x for clause in _around(text, trigger) for x in clause):
                    roles = (x.role for x in spans if x.start <= word.start < x.end)
                    self.uses[word.text][next(roles, "_none").partition("_")[2]] += 1

    def __call__(self, text: str) -> list[Span]:
        found = sorted(self.find(fold(text)), key=lambda x: -self.reliability[x[1]])
        if not found:
            return []
        start, word = found[0]
        trigger = Span(start, start + len(word), "trigger")
        before, after = _around(text, trigger)
        return sorted([trigger, *self._event(before, "cause"), *self._event(after, "effect")])

    def _event(self, words: Sequence[Word], side: str) -> Iterator[Span]:
        words = self._trimmed(words)
        leaning = [self._share(word, "noun") - self._share(word, "predicate") for word in words]
        cut = max(range(len(words) + 1), key=lambda n: sum(leaning[:n]))
        for part, kind in (words[:cut], "noun"), (words[cut:], "predicate"):
            if part := self._trimmed(part):
                yield Span(part[0].start, part[-1].end, f"{side}_{kind}")

    def _trimmed(self, words: Sequence[Word]) -> Sequence[Word]:
        kept = [n for n, word in enumerate(words) if self._share(word, "none") < 0.5]
        return words[kept[0] : kept[-1] + 1] if kept else []

    def _share(self, word: Word, kind: str) -> float:
        """A word that was never seen is taken for a noun."""
        uses = self.uses[word.text] + Counter(noun=1)
        return uses[kind] / uses.total()


def _around(text: str, trigger: Span) -> tuple[list[Word], list[Word]]:
    """Where the trigger opens or closes its clause, the neighbouring clause stands in."""
    before, after = list[list[Word]]([[]]), list[list[Word]]([[]])
    for word in segment(text):
        clauses = before if word.end <= trigger.start else after
        if BREAK.match(word.text):
            clauses.append([])
        elif not trigger.start < word.end <= trigger.end:
            clauses[-1].append(word)

    def nearest(clauses: Sequence[list[Word]]) -> list[Word]:
        return next((x for x in clauses if x and x[-1].end - x[0].start > 2), [])

    return nearest(before[::-1]), nearest(after)
