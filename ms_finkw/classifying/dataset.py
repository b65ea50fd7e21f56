"""A task's rows: a fixed test set, and the rest in five folds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ms_finkw import defaults
from ms_finkw.cache import digest_of
from ms_finkw.classifying.examples import Problem
from ms_finkw.classifying.scores import Scores, label_scores
from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.labelled import Labelled, read_labelled
from ms_finkw.progress import listed, log
from ms_finkw.text.lots import lot_of

FOLDS = 5
TEST = -1  # as a fold


@dataclass(frozen=True)
class Dataset:
    """All rows of one text lie in one fold, or in the test that was drawn from them."""

    files: Sequence[Path]
    rows: list[Labelled]
    problem: Problem
    answers: np.ndarray
    folds: np.ndarray  # of each row
    seen: np.ndarray  # whether each row's text is among those to train on

    @property
    def digest(self) -> str:
        return digest_of(json.dumps([self.rows, self.folds.tolist()]))

    def parts(self) -> dict[str, np.ndarray]:
        """The rows to score: the test, and if some of that is in the training rows, the rest."""
        test = self.folds == TEST
        parts = {"test": test, "unseen": test & ~self.seen & (test & self.seen).any()}
        return {name: np.flatnonzero(rows) for name, rows in parts.items() if rows.any()}

    def scores(self, called: np.ndarray) -> dict[str, Scores]:
        """``called`` has a row for each of ours."""
        return {name: label_scores(self.answers[x], called[x]) for name, x in self.parts().items()}

    def majority(self) -> np.ndarray:
        """The commonest answer to train on, for every row."""
        answers, counts = np.unique(self.answers[self.folds != TEST], axis=0, return_counts=True)
        return np.broadcast_to(answers[counts.argmax()], self.answers.shape)


def read_dataset(
    train: Sequence[Path],
    test: Sequence[Path] = (),
    test_share: float = defaults.TEST_SHARE,
    hints: Hints = NO_HINTS,
    multi_label: bool = False,
) -> Dataset:
    """Without ``test`` files, ``test_share`` of the distinct texts are the test."""
    if not 0 <= test_share < 1:
        raise InputError("--test-share must be at least 0 and below 1")
    rows, tested = read_labelled(train, hints), read_labelled(test, hints) if test else []
    with naming(listed([*train, *test])):
        return dataset_of(train, rows, tested, 0 if test else test_share, multi_label)


def dataset_of(
    files: Sequence[Path],
    rows: Sequence[Labelled],
    tested: Sequence[Labelled] = (),
    test_share: float = 0,
    many: bool = False,
) -> Dataset:
    both = [*rows, *tested]
    problem = Problem.of(both, many)
    problem.check(both)
    lots = np.array([lot_of(row.text) for row in both])
    folds = np.maximum(np.floor((lots - test_share) / (1 - test_share) * FOLDS), TEST).astype(int)
    folds[len(rows) :] = TEST
    seen, answers = np.isin(lots, lots[folds != TEST]), problem.answers(both)
    if len(set(folds) - {TEST}) < 2:
        raise InputError("there are too few distinct texts to train on some and judge by others")
    if tested and seen.all():
        raise InputError("every text to test on is also among those to train on")
    if tested and not answers[: len(rows)].sum(axis=0) @ answers[len(rows) :].sum(axis=0):
        raise InputError(f"the test shares no label with the rest: {listed(problem.labels)}")
    counts = (f"{x} {n:.0f}" for x, n in zip(problem.labels, answers.sum(axis=0), strict=True))
    kind = "any number" if problem.many else "one"
    log.info("%d rows, each with %s of the labels %s", len(both), kind, listed(counts, 20))
    return Dataset(files, both, problem, answers, folds, seen)
