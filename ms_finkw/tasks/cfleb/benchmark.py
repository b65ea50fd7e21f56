"""The six tasks: the format of their rows, their prompts and targets, and their scores."""

import abc
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.tasks.classify.labelled import LabelledText
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentence_around, sentence_spans
from ms_finkw.training.metrics import Matches, Scores

Row = list[Any]


class BenchmarkTask(abc.ABC):
    """One task of CFLEB. A row is a list with a value for each of ``fields``."""

    fields: tuple[str, ...]  # of a row, as released
    between = "[,，、;；\\s]"  # the pattern that separates the items of an answer
    max_tokens = 32  # of an answer

    def get(self, row: Row, field: str) -> str:
        """Return the row's value for ``field``, as text."""
        return str(row[self.fields.index(field)])

    def inputs(self, row: Row) -> tuple[str, ...]:
        """Return the row's fields that are not part of its answer."""
        return tuple(self.get(row, x) for x in self.fields if x not in ("answer", "negative"))

    def document(self, row: Row) -> str:
        """Return the text that must not be in both the training and the test part."""
        return self.get(row, "text")

    def check(self, row: Row) -> None:
        """Refuse an answer that is not text, such as a class number. Wrong text is accepted."""
        if not isinstance(answer := row[self.fields.index("answer")], str):
            raise InputError(f"the answer is {answer}, and must be in words")

    def items(self, row: Row) -> frozenset[str]:
        """Return the items of the row's answer, folded and without spaces."""
        parts = re.split(self.between, self.get(row, "answer"))
        return frozenset("".join(fold(part).split()) for part in parts) - {""}

    def prompt(self, row: Row) -> str:
        """Return the text that a model is given for this row."""
        return self.get(row, "text")

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Return pairs of a prompt and its target, to train a T5 on."""
        return [(self.prompt(row), self.get(row, "answer")) for row in rows]

    def answered(self, row: Row, answer: str) -> Row:
        """Return a copy of ``row`` with this answer, which is worded like a training target."""
        return [
            answer if field == "answer" else x for field, x in zip(self.fields, row, strict=True)
        ]

    def trivial(self, train: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        """Return ``rows`` with a baseline's answers: the most frequent one in ``train``."""
        ((answer, _),) = Counter(target for _, target in self.examples(train)).most_common(1)
        return [self.answered(row, answer) for row in rows]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        """Return the task's ``score`` in percent, and any scores that it is made of."""
        pairs = zip(map(self.items, gold), map(self.items, predicted), strict=True)
        return {"score": micro_f1(pairs)}


class FinNA(BenchmarkTask):
    """Summarizing news, scored by the mean of ROUGE-1, ROUGE-2 and ROUGE-L."""

    fields, max_tokens = ("answer", "text"), 64

    def trivial(self, train: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        """Return ``rows`` with each text's first sentence as its summary."""
        return [[text[slice(*next(sentence_spans(text), (0, 0)))], text] for _, text in rows]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        found = rouge((str(a[0]), str(b[0])) for a, b in zip(gold, predicted, strict=True))
        return {"score": sum(found.values()) / 3, **found}


class FinQA(BenchmarkTask):
    """Answering questions about announcements."""

    fields, max_tokens = ("text", "answer"), 48
    between = r"(?<!\d)[,，]|[,，](?!\d{3}(?!\d))"  # but not in 1,000

    def check(self, row: Row) -> None:
        """Accept any answer, since it may well be a number."""

    def document(self, row: Row) -> str:
        """Return the text without its question, since one text has several questions."""
        return self.get(row, "text").split("？", 1)[-1]


class UnderstandingTask(BenchmarkTask):
    """A task that a classifier can do too, by labelling one or more questions for each row."""

    def questions(self, row: Row) -> list[str]:
        """Return the texts that a classifier labels for this row."""
        return [self.prompt(row)]

    def labelled(self, rows: Sequence[Row]) -> list[LabelledText]:
        """Return the rows as a classifier's training data."""
        return [
            LabelledText(text, tuple(sorted(target.split("、"))))
            for text, target in self.examples(rows)
        ]

    def decided(self, row: Row, labels: Sequence[Sequence[str]]) -> Row:
        """Return ``row`` with the answer that follows from the labels of its ``questions``."""
        return self.answered(row, "、".join(labels[0]))


class FinNL(UnderstandingTask):
    """Labelling news with any number of topics."""

    fields = "text", "answer"

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Return each labelled text with its topics joined by "、", to train a T5 on."""
        return [(self.prompt(x), "、".join(sorted(self.items(x)))) for x in rows if self.items(x)]

    def answered(self, row: Row, answer: str) -> Row:
        return super().answered(row, answer.replace("、", " "))


class FinRE(UnderstandingTask):
    """Naming the relations between two entities.

    An input with several relations has a row for each, and is scored once, as a set.
    """

    fields = "head", "tail", "answer", "text"

    def prompt(self, row: Row) -> str:
        head, tail, text = self.inputs(row)
        return f"{head}对{tail}：{text}"

    def relations(self, rows: Sequence[Row]) -> dict[str, set[str]]:
        """Return the set of relations for each distinct prompt."""
        found = defaultdict[str, set[str]](set)
        for row in rows:
            found[self.prompt(row)] |= self.items(row)
        return found

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Return each distinct prompt with its relations joined by "、", to train a T5 on."""
        return [(text, "、".join(sorted(its))) for text, its in self.relations(rows).items()]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        pairs = list(zip(*(self.relations(x).values() for x in (gold, predicted)), strict=True))
        known = ((a - {"unknown"}, b - {"unknown"}) for a, b in pairs)
        return {"score": micro_f1(pairs), "without_unknown": micro_f1(known)}


class FinFE(UnderstandingTask):
    """Classifying the sentiment of a post, scored by accuracy."""

    fields = "text", "answer"
    words = "消极", "中性", "积极"  # for 0, 1 and 2
    spellings = (*words, "negative", "neutral", "positive", "0", "1", "2", "0.0", "1.0", "2.0")

    def level(self, answer: object) -> int | None:
        """Return the answer as 0, 1 or 2, or None if it is no known spelling of a label."""
        spelling = str(answer).strip().lower()
        return self.spellings.index(spelling) % 3 if spelling in self.spellings else None

    def check(self, row: Row) -> None:
        if self.level(row[1]) is None and not isinstance(row[1], str):
            raise InputError(f"the answer is {row[1]}, and the labels are 0, 1 and 2")

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Return each text with its sentiment as a Chinese word, and refuse unknown labels."""
        levels = [self.level(answer) for _, answer in rows]
        if None in levels:
            raise InputError(f"row {levels.index(None) + 1}: FinFE's labels are 0, 1 and 2")
        return [(row[0], self.words[n or 0]) for row, n in zip(rows, levels, strict=True)]

    def answered(self, row: Row, answer: str) -> Row:
        return [row[0], answer if self.level(answer) is None else self.level(answer)]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        self.examples(gold)  # raises if a gold label is unknown
        right = sum(
            self.level(a[1]) == self.level(b[1]) for a, b in zip(gold, predicted, strict=True)
        )
        return {"score": 100 * right / len(gold)}


class FinNSP(UnderstandingTask):
    """Deciding whether news is negative, and about which of the given entities."""

    fields, between = ("id", "title", "text", "entities", "negative", "answer"), "[;；,，、]"
    nobody, max_tokens = "无", 48

    def entities(self, row: Row) -> list[str]:
        """Return the row's candidate entities, which the news may be negative about."""
        return list(filter(None, self.get(row, "entities").split(";")))

    def prompt(self, row: Row) -> str:
        return f"{self.get(row, 'entities')}：{self.get(row, 'text')}"

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Return each prompt with its negative entities, or with "无" if there are none."""
        return [(text, target or self.nobody) for text, target in super().examples(rows)]

    def answered(self, row: Row, answer: str) -> Row:
        answer = "" if answer.strip() == self.nobody else answer.strip()
        return [*row[:4], str(int(bool(answer))), answer]

    def check(self, row: Row) -> None:
        super().check(row)
        if row[4] not in ("0", "1", 0, 1):
            raise InputError(f"negative is {row[4]!r}, and must be 0 or 1")

    def items(self, row: Row) -> frozenset[str]:
        return super().items(row) - {self.nobody}

    def trivial(self, train: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        """Return ``rows`` as negative about every entity: the most frequent answer to each part."""
        return [self.answered(row, self.get(row, "entities")) for row in rows]

    def questions(self, row: Row) -> list[str]:
        """Return a text for each entity: its name, longer names that hold it, and its sentence."""
        text, entities = self.get(row, "text"), self.entities(row)
        starts = (max(text.find(entity), 0) for entity in entities)
        return [
            f"{x}（{'、'.join(y for y in entities if x != y and x in y)}）："
            + sentence_around(text, n, n + len(x))
            for x, n in zip(entities, starts, strict=True)
        ]

    def labelled(self, rows: Sequence[Row]) -> list[LabelledText]:
        return [
            LabelledText(question, (str(int("".join(fold(entity).split()) in self.items(row))),))
            for row in rows
            for entity, question in zip(self.entities(row), self.questions(row), strict=True)
        ]

    def decided(self, row: Row, labels: Sequence[Sequence[str]]) -> Row:
        chosen = (x for x, its in zip(self.entities(row), labels, strict=True) if "1" in its)
        return self.answered(row, ";".join(chosen))

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        flags = ([{int(row[4])} - {0} for row in rows] for rows in (gold, predicted))
        negative = micro_f1(zip(*flags, strict=True))
        subjects = super().score(gold, predicted)["score"]
        return {"score": (negative + subjects) / 2, "negative": negative, "subjects": subjects}


TASKS: dict[str, BenchmarkTask] = {
    kind.__name__.lower(): kind() for kind in (FinNA, FinQA, FinNL, FinRE, FinFE, FinNSP)
}


def micro_f1(pairs: Iterable[tuple[Set[object], Set[object]]]) -> float:
    """Return the F1 in percent, over all the items of all the true and the predicted sets."""
    return 100 * Matches.of_sets(pairs).scores()["f1"]


def rouge(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """Return the mean F-measures of ROUGE-1, -2 and -L, over folded characters without spaces."""
    rows = []
    for pair in pairs:
        a, b = ("".join(fold(text).split()) for text in pair)
        common = [(_ngrams(a, n) & _ngrams(b, n)).total() for n in (1, 2)]
        sizes = [_ngrams(a, n).total() + _ngrams(b, n).total() for n in (1, 2, 1)]
        rows.append(200 * np.array([*common, _lcs_length(a, b)]) / np.maximum(sizes, 1))
    return dict(zip(("rouge_1", "rouge_2", "rouge_l"), np.mean(rows, 0).tolist(), strict=True))


def _ngrams(text: str, size: int) -> Counter[str]:
    """Count the text's character n-grams of length ``size``."""
    return Counter(text[n : n + size] for n in range(len(text) - size + 1))


def _lcs_length(a: Sequence[str], b: Sequence[str]) -> int:
    """Return the length of the longest common subsequence, by Hyyrö's bit-parallel method."""
    places, everything = Counter[str](), (1 << len(a)) - 1
    for n, token in enumerate(a):
        places[token] |= 1 << n
    row = everything
    for token in b:
        matches = row & places[token]
        row = ((row + matches) | (row - matches)) & everything
    return len(a) - row.bit_count()
