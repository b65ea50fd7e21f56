"""The six tasks: the form of their rows, their wording as text to text, and their scores."""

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
    fields: tuple[str, ...]  # of a row, as released
    between = "[,，、;；\\s]"  # the items of an answer
    max_tokens = 32  # of an answer

    def get(self, row: Row, field: str) -> str:
        return str(row[self.fields.index(field)])

    def inputs(self, row: Row) -> tuple[str, ...]:
        return tuple(self.get(row, x) for x in self.fields if x not in ("answer", "negative"))

    def document(self, row: Row) -> str:
        """What must not be in both the training and the test part."""
        return self.get(row, "text")

    def check(self, row: Row) -> None:
        """Refuses an answer that can only be in another system's code. Any text may be wrong."""
        if not isinstance(answer := row[self.fields.index("answer")], str):
            raise InputError(f"the answer is {answer}, and must be in words")

    def items(self, row: Row) -> frozenset[str]:
        parts = re.split(self.between, self.get(row, "answer"))
        return frozenset("".join(fold(part).split()) for part in parts) - {""}

    def prompt(self, row: Row) -> str:
        return self.get(row, "text")

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """Prompts and their targets."""
        return [(self.prompt(row), self.get(row, "answer")) for row in rows]

    def answered(self, row: Row, answer: str) -> Row:
        """``row`` with an answer that is worded as the targets are."""
        return [
            answer if field == "answer" else x for field, x in zip(self.fields, row, strict=True)
        ]

    def trivial(self, train: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        """The commonest answer."""
        ((answer, _),) = Counter(target for _, target in self.examples(train)).most_common(1)
        return [self.answered(row, answer) for row in rows]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        pairs = zip(map(self.items, gold), map(self.items, predicted), strict=True)
        return {"score": micro_f1(pairs)}


class FinNA(BenchmarkTask):
    fields, max_tokens = ("answer", "text"), 64

    def trivial(self, train: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        """The lead sentence."""
        return [[text[slice(*next(sentence_spans(text), (0, 0)))], text] for _, text in rows]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        found = rouge((str(a[0]), str(b[0])) for a, b in zip(gold, predicted, strict=True))
        return {"score": sum(found.values()) / 3, **found}


class FinQA(BenchmarkTask):
    fields, max_tokens = ("text", "answer"), 48
    between = r"(?<!\d)[,，]|[,，](?!\d{3}(?!\d))"  # but not in 1,000

    def check(self, row: Row) -> None:
        """An answer may well be a number."""

    def document(self, row: Row) -> str:
        """Without the question, since several are asked of one."""
        return self.get(row, "text").split("？", 1)[-1]


class UnderstandingTask(BenchmarkTask):
    """A task that a classifier can do too, by labelling one or more questions for each row."""

    def questions(self, row: Row) -> list[str]:
        return [self.prompt(row)]

    def labelled(self, rows: Sequence[Row]) -> list[LabelledText]:
        return [
            LabelledText(text, tuple(sorted(target.split("、"))))
            for text, target in self.examples(rows)
        ]

    def decided(self, row: Row, labels: Sequence[Sequence[str]]) -> Row:
        return self.answered(row, "、".join(labels[0]))


class FinNL(UnderstandingTask):
    fields = "text", "answer"

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        return [(self.prompt(x), "、".join(sorted(self.items(x)))) for x in rows if self.items(x)]

    def answered(self, row: Row, answer: str) -> Row:
        return super().answered(row, answer.replace("、", " "))


class FinRE(UnderstandingTask):
    """An input with several relations has a row for each, and is scored once, as a set."""

    fields = "head", "tail", "answer", "text"

    def prompt(self, row: Row) -> str:
        head, tail, text = self.inputs(row)
        return f"{head}对{tail}：{text}"

    def relations(self, rows: Sequence[Row]) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for row in rows:
            found[self.prompt(row)] |= self.items(row)
        return found

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        return [(text, "、".join(sorted(its))) for text, its in self.relations(rows).items()]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        pairs = list(zip(*(self.relations(x).values() for x in (gold, predicted)), strict=True))
        known = ((a - {"unknown"}, b - {"unknown"}) for a, b in pairs)
        return {"score": micro_f1(pairs), "without_unknown": micro_f1(known)}


class FinFE(UnderstandingTask):
    fields = "text", "answer"
    words = "消极", "中性", "积极"  # for 0, 1 and 2
    spellings = (*words, "negative", "neutral", "positive", "0", "1", "2", "0.0", "1.0", "2.0")

    def level(self, answer: object) -> int | None:
        spelling = str(answer).strip().lower()
        return self.spellings.index(spelling) % 3 if spelling in self.spellings else None

    def check(self, row: Row) -> None:
        if self.level(row[1]) is None and not isinstance(row[1], str):
            raise InputError(f"the answer is {row[1]}, and the labels are 0, 1 and 2")

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        levels = [self.level(answer) for _, answer in rows]
        if None in levels:
            raise InputError(f"row {levels.index(None) + 1}: FinFE's labels are 0, 1 and 2")
        return [(row[0], self.words[n or 0]) for row, n in zip(rows, levels, strict=True)]

    def answered(self, row: Row, answer: str) -> Row:
        return [row[0], answer if self.level(answer) is None else self.level(answer)]

    def score(self, gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
        self.examples(gold)
        right = sum(
            self.level(a[1]) == self.level(b[1]) for a, b in zip(gold, predicted, strict=True)
        )
        return {"score": 100 * right / len(gold)}


class FinNSP(UnderstandingTask):
    """Whether the news is negative, and about which of the entities that are given."""

    fields, between = ("id", "title", "text", "entities", "negative", "answer"), "[;；,，、]"
    nobody, max_tokens = "无", 48

    def entities(self, row: Row) -> list[str]:
        return list(filter(None, self.get(row, "entities").split(";")))

    def prompt(self, row: Row) -> str:
        return f"{self.get(row, 'entities')}：{self.get(row, 'text')}"

    def examples(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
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
        """Negative about them all, which is the commonest answer of each part."""
        return [self.answered(row, self.get(row, "entities")) for row in rows]

    def questions(self, row: Row) -> list[str]:
        """One for each entity, with the longer names that contain it, and its sentence."""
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
        negative, subjects = (
            micro_f1(zip(*flags, strict=True)),
            super().score(gold, predicted)["score"],
        )
        return {"score": (negative + subjects) / 2, "negative": negative, "subjects": subjects}


TASKS: dict[str, BenchmarkTask] = {
    kind.__name__.lower(): kind() for kind in (FinNA, FinQA, FinNL, FinRE, FinFE, FinNSP)
}


def micro_f1(pairs: Iterable[tuple[Set[object], Set[object]]]) -> float:
    """Return the F1 in percent, over all the items of all the true and the predicted sets."""
    return 100 * Matches.of_sets(pairs).scores()["f1"]


def rouge(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """The mean over the rows of each F-measure. A token is a folded character, spaces aside."""
    rows = []
    for pair in pairs:
        a, b = ("".join(fold(text).split()) for text in pair)
        common = [(_runs(a, n) & _runs(b, n)).total() for n in (1, 2)]
        sizes = [_runs(a, n).total() + _runs(b, n).total() for n in (1, 2, 1)]
        rows.append(200 * np.array([*common, _longest_common(a, b)]) / np.maximum(sizes, 1))
    return dict(zip(("rouge_1", "rouge_2", "rouge_l"), np.mean(rows, 0).tolist(), strict=True))


def _runs(text: str, size: int) -> Counter[str]:
    return Counter(text[n : n + size] for n in range(len(text) - size + 1))


def _longest_common(a: Sequence[str], b: Sequence[str]) -> int:
    """Of their subsequences, with a row of the usual table as the bits of a number (Hyyrö)."""
    places, everything = Counter[str](), (1 << len(a)) - 1
    for n, token in enumerate(a):
        places[token] |= 1 << n
    row = everything
    for token in b:
        matches = row & places[token]
        row = ((row + matches) | (row - matches)) & everything
    return len(a) - row.bit_count()
