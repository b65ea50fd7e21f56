"""Labelled texts as a classifier's examples, in a fixed test set and five folds."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log, short_list
from ms_finkw.tasks.classify.labelled import LabelledText, read_labelled
from ms_finkw.tasks.classify.settings import FOLDS, LabelledFiles
from ms_finkw.text.wordpiece import WordPiece, vocabulary_mismatch
from ms_finkw.training.batches import FrozenLayers, inference_batches
from ms_finkw.training.metrics import Scores, macro_scores
from ms_finkw.training.splits import hash_fraction, part_of

MAX_LABELS = 1000
MIN_MULTI_LABEL_SHARE = 0.01  # a smaller share of rows with several labels is probably a mistake

TEST = -1  # the fold number of the test rows


@dataclass(frozen=True)
class LabelSet:
    """The labels that a classifier chooses from, and the kind of classification."""

    labels: tuple[str, ...]
    many: bool  # whether a row may have any number of them, and not just one
    aspect: bool  # whether the labels describe a target in the text, not the whole text

    @classmethod
    def of(cls, rows: Sequence[LabelledText], many: bool = False) -> "LabelSet":
        """Collect the rows' labels. ``many`` forces multi-label classification."""
        labels = tuple(sorted({label for row in rows for label in row.labels or ()}))
        several = [row for row in rows if len(row.labels or ()) != 1]
        if not many and 0 < len(several) < MIN_MULTI_LABEL_SHARE * len(rows):
            raise InputError(
                f"all but {len(several)} rows have one label, and {several[0].text!r:.30} has "
                f"{list(several[0].labels or ())}; correct those, or add --multi-label"
            )
        many = many or bool(several)
        if not (1 if many else 2) <= len(labels) <= MAX_LABELS:
            raise InputError(
                f"a classifier needs from 2 to {MAX_LABELS:,} labels, and these rows have "
                f"{len(labels):,}: {short_list((label[:20] for label in labels), 5)}"
            )
        return cls(labels, many, rows[0].target is not None)

    def check(self, rows: Sequence[LabelledText]) -> None:
        """Raise InputError if rows lack a target that is needed, or have one that is not."""
        if self.aspect and any(row.text and not row.target for row in rows):
            raise InputError("this classifier judges a target in its text, and a row has none")
        if not self.aspect and any(row.target for row in rows):
            raise InputError("these rows have targets, and the classifier judges whole texts")

    def answers(self, rows: Sequence[LabelledText]) -> np.ndarray:
        """Return an array [rows, labels], with 1 where the row has the label."""
        if unknown := {x for row in rows for x in row.labels or ()}.difference(self.labels):
            raise InputError(
                f"the classifier knows {short_list(self.labels)}, "
                f"and not {short_list(sorted(unknown))}"
            )
        marks = [[label in (row.labels or ()) for label in self.labels] for row in rows]
        return np.array(marks, np.float32).reshape(len(rows), len(self.labels))

    def choices(self, logits: np.ndarray) -> np.ndarray:
        """Return booleans [rows, labels] that mark the predicted labels."""
        return logits > 0 if self.many else np.eye(len(self.labels), dtype=bool)[logits.argmax(1)]


class ClassifierExample(NamedTuple):
    """One pass of the encoder, which serves all the targets in it."""

    ids: np.ndarray
    rows: list[int]
    targets: list[slice]  # of tokens, for each row

    def length(self) -> int:
        """Return the number of tokens."""
        return len(self.ids)


def make_examples(
    rows: Sequence[LabelledText], tokenizer: WordPiece, length: int
) -> list[ClassifierExample]:
    """Tokenize the rows. A long text is cut to its beginning, or to the part around its target."""
    examples, size = defaultdict[object, list[tuple[int, list[int], slice]]](list), length - 2
    for number, (text, _, target) in enumerate(rows):
        ids, offsets = tokenizer(text)
        start, end = target or (0, 0)
        first, stop = sum(b <= start for _, b in offsets), sum(a < end for a, _ in offsets)
        shift = max(min((first + stop - size) // 2, first, len(ids) - size), 0)
        inside = slice(first - shift + 1, min(stop - shift, size) + 1)
        window = tokenizer.framed(ids[shift : shift + size])
        examples[(text, shift) if target else number].append((number, window, inside))
    return [
        ClassifierExample(np.array(windows[0], np.int32), list(numbers), list(targets))
        for numbers, windows, targets in (zip(*group, strict=True) for group in examples.values())
    ]


def check_vocabulary(rows: Sequence[LabelledText], tokenizer: WordPiece, model: str) -> None:
    """Raise InputError if the model's vocabulary does not fit the texts."""
    if fault := vocabulary_mismatch([row.text for row in rows], tokenizer):
        raise InputError(f"{model} {fault}")


def batch_inputs(
    examples: Sequence[ClassifierExample], frozen: FrozenLayers, aspect: bool
) -> list[np.ndarray]:
    """Return the classifier's inputs for one batch.

    With ``aspect``, the last is [rows, B * L], with 1 at each row's [CLS] and target tokens.
    """
    inputs = frozen.inputs([example.ids for example in examples])
    if aspect:
        targets = [(n, target) for n, example in enumerate(examples) for target in example.targets]
        picks = np.zeros((len(targets), *inputs[-1].shape), np.float32)
        for pick, (n, target) in zip(picks, targets, strict=True):
            pick[n, 0] = pick[n, target] = 1
        inputs.append(picks.reshape(len(targets), -1))
    return inputs


def predict_logits(
    examples: Sequence[ClassifierExample],
    forward: Callable[[Sequence[ClassifierExample]], np.ndarray],
    device: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the examples' row numbers in ascending order, and the logits of those rows."""
    batches = inference_batches(examples, ClassifierExample.length, device)
    found = [([row for x in chosen for row in x.rows], forward(chosen)) for chosen in batches]
    rows, logits = map(np.concatenate, zip(*found, strict=True))
    return np.sort(rows), logits[np.argsort(rows)]


@dataclass(frozen=True)
class Dataset:
    """Labelled rows, divided into five folds and a test set.

    Rows with the same text stay in one fold, or all go to the test set if that is drawn from them.
    """

    files: Sequence[Path]
    rows: list[LabelledText]
    problem: LabelSet
    answers: np.ndarray
    folds: np.ndarray  # of each row
    seen: np.ndarray  # whether each row's text is among those to train on

    @property
    def digest(self) -> str:
        """A hash of the rows and the folds that they are in."""
        return hash_text(json.dumps([self.rows, self.folds.tolist()]))

    def parts(self) -> dict[str, np.ndarray]:
        """Return the row numbers to score, by the name of the part.

        ``test`` is all test rows. If some of their texts are trained on too, ``unseen`` is the
        rest.
        """
        test = self.folds == TEST
        parts = {"test": test}
        if (test & self.seen).any():
            parts["unseen"] = test & ~self.seen
        return {name: np.flatnonzero(rows) for name, rows in parts.items() if rows.any()}

    def scores(self, predicted: np.ndarray) -> dict[str, Scores]:
        """Return each part's macro scores. ``predicted`` has a prediction for every row."""
        return {
            name: macro_scores(self.answers[x], predicted[x]) for name, x in self.parts().items()
        }

    def majority(self) -> np.ndarray:
        """Return the majority baseline: the most frequent training answer, for every row."""
        answers, counts = np.unique(self.answers[self.folds != TEST], axis=0, return_counts=True)
        return np.broadcast_to(answers[counts.argmax()], self.answers.shape)


def read_dataset(files: LabelledFiles) -> Dataset:
    """Read the rows. Without files to test on, a share of the distinct texts is the test."""
    rows = read_labelled(files.train, files)
    tested, share = (read_labelled(files.test, files), 0) if files.test else ([], files.test_share)
    with error_context(short_list([*files.train, *files.test])):
        return make_dataset(files.train, rows, tested, share, files.multi_label)


def make_dataset(
    files: Sequence[Path],
    rows: Sequence[LabelledText],
    tested: Sequence[LabelledText] = (),
    test_share: float = 0,
    many: bool = False,
) -> Dataset:
    """Divide ``rows`` into folds. The test set is ``tested``, or a ``test_share`` of ``rows``."""
    both = [*rows, *tested]
    problem = LabelSet.of(both, many)
    problem.check(both)
    shares = [test_share, *[(1 - test_share) / FOLDS] * (FOLDS - 1)]
    folds = np.array([TEST + part_of(row.text, shares) for row in both])
    hashes = np.array([hash_fraction(row.text) for row in both])
    folds[len(rows) :] = TEST
    seen, answers = np.isin(hashes, hashes[folds != TEST]), problem.answers(both)
    if len(set(folds) - {TEST}) < 2:
        raise InputError("there are too few distinct texts to train on some and judge by others")
    if tested and seen.all():
        raise InputError("every text to test on is also among those to train on")
    if tested and not answers[: len(rows)].sum(axis=0) @ answers[len(rows) :].sum(axis=0):
        raise InputError(f"the test shares no label with the rest: {short_list(problem.labels)}")
    counts = (f"{x} {n:.0f}" for x, n in zip(problem.labels, answers.sum(axis=0), strict=True))
    kind = "any number" if problem.many else "one"
    log.info("%d rows, each with %s of the labels %s", len(both), kind, short_list(counts, 20))
    return Dataset(files, both, problem, answers, folds, seen)
