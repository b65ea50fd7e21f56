"""Reading the benchmark's files and a system's predictions, and scoring them."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import short_list
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import read_bytes
from ms_finkw.inputs.grids import MAX_TABLE_BYTES
from ms_finkw.inputs.records import json_rows
from ms_finkw.tasks.cfleb.benchmark import TASKS, BenchmarkTask, Row, UnderstandingTask
from ms_finkw.training.splits import letters_and_digits, split_by_hash

TRAIN, EVALUATION = "train_list.json", "eval_list.json"

# A test text counts as seen if this share of its character n-grams is in the training rows.
SEEN_SHARE, NGRAM = 0.8, 8
BOARDS = {
    "overall": list(TASKS),
    "understanding": [name for name, task in TASKS.items() if isinstance(task, UnderstandingTask)],
    "generation": [name for name, task in TASKS.items() if not isinstance(task, UnderstandingTask)],
}


class Parts(NamedTuple):
    train: list[Row]
    test: list[Row]
    whole: list[Row] | None = None  # the evaluation file, if the two had to be drawn from it


def read_gold(path: Path, task: BenchmarkTask) -> list[Row]:
    """Read a benchmark file, and check that each row has the task's format."""
    rows = _read_values(path)
    with error_context(path):
        for number, row in enumerate(rows, 1):
            with error_context(f"row {number}"):
                _check_format(row, task)
        if not rows:
            raise InputError("it has no rows")
    return rows


def read_parts(data: Path, name: str) -> Parts:
    """Read a task's training and test rows.

    Without a training file, a fifth of the evaluation file's documents are the test.
    """
    task = TASKS[name]
    rows = read_gold(data / name / EVALUATION, task)
    if (data / name / TRAIN).exists():
        return Parts(read_gold(data / name / TRAIN, task), rows)
    parts = split_evaluation_rows(rows, task)
    if not (parts.train and parts.test):
        raise InputError(f"{data / name} has no {TRAIN}, and too few rows to divide {EVALUATION}")
    return parts


def split_evaluation_rows(rows: list[Row], task: BenchmarkTask) -> Parts:
    """Draw a test from an evaluation file, by a hash of each row's document."""
    test, train = split_by_hash(rows, task.document, [defaults.TEST_SHARE])
    return Parts(train, test, rows)


def read_predictions(
    path: Path, task: BenchmarkTask, *choices: list[Row]
) -> tuple[list[Row], list[Row]]:
    """Return gold rows, and the predicted row for each.

    The gold rows are the first of ``choices`` with as many rows as the file has predictions. A
    prediction is a whole row, or just its answer.
    """
    values = _read_values(path)
    with error_context(path):
        if not (gold := next((rows for rows in choices if len(rows) == len(values)), None)):
            wanted = " or ".join(str(len(rows)) for rows in choices)
            raise InputError(f"{len(values)} predictions for {wanted} rows; each row needs one")
        rows = []
        for number, (true, value) in enumerate(zip(gold, values, strict=True), 1):
            row = value
            if isinstance(value, str):
                row = task.answered(true, value)
            elif isinstance(value, int | float):
                row = [
                    value if x == "answer" else y for x, y in zip(task.fields, true, strict=True)
                ]
            with error_context(f"row {number}"):
                _check_format(row, task)
            if task.inputs(row) != task.inputs(true):
                raise InputError(f"row {number} is about another text than the gold file's is")
            rows.append(row)
    return gold, rows


def _read_values(path: Path) -> list[Any]:
    """Read one JSON list, or a value on each line. NaN, pandas' empty text, becomes "".

    FinNSP was released with its header among the training rows, and that row is left out.
    """
    text = as_text(read_bytes(path, MAX_TABLE_BYTES), path)
    with error_context(path):
        values = json_rows(text)
    rows = (
        list(map(_nan_to_empty, x)) if isinstance(x, list) else _nan_to_empty(x) for x in values
    )
    return [x for x in rows if not (isinstance(x, list) and x[4:5] == ["negative"])]


def _nan_to_empty(value: Any) -> Any:
    return "" if isinstance(value, float) and math.isnan(value) else value


def _check_format(row: Any, task: BenchmarkTask) -> None:
    """Refuse a row unless it is a flat list of the task's fields, with a valid answer."""
    is_flat = isinstance(row, list) and all(isinstance(x, str | int | float) for x in row)
    if not is_flat or len(row) != len(task.fields):
        raise InputError(
            f"it is {row!r:.60}, and {type(task).__name__}'s are [{short_list(task.fields)}]"
        )
    task.check(row)


def score_task(name: str, gold: Path, predictions: Path, train: Path | None) -> dict[str, Any]:
    """Score one file of predictions. With ``train``, also score the rows that it lacks."""
    task = TASKS[name]
    whole = read_gold(gold, task)
    undivided = gold.name == EVALUATION and not gold.with_name(TRAIN).exists()
    choices = [whole, split_evaluation_rows(whole, task).test] if undivided else [whole]
    rows, predicted = read_predictions(predictions, task, *choices)
    trained_on = read_gold(train, task) if train else None
    with error_context(gold):
        return _scores(task, rows, predicted, trained_on) | {"own_split": rows is not whole}


def score_boards(data: Path, predictions: Path) -> dict[str, Any]:
    """Score each task that has a file, and average each leaderboard whose tasks all have one."""
    tasks = {}
    for name, task in TASKS.items():
        if (path := predictions / f"{name}.json").exists():
            train, test, whole = read_parts(data, name)
            gold, predicted = read_predictions(path, task, *filter(None, [test, whole]))
            tasks[name] = _scores(task, gold, predicted, train if gold is test else None)
            tasks[name]["own_split"] = whole is not None and gold is test
    if not tasks:
        raise InputError(
            f"{predictions} holds none of {short_list(f'{x}.json' for x in TASKS)}; "
            "to score one file, add --task"
        )
    boards = {
        board: statistics.mean(tasks[name]["score"] for name in names)
        for board, names in BOARDS.items()
        if tasks.keys() >= set(names)
    }
    return {"score": boards.get("overall"), "boards": boards, "tasks": tasks}


def _scores(
    task: BenchmarkTask, gold: Sequence[Row], predicted: Sequence[Row], train: Sequence[Row] | None
) -> dict[str, Any]:
    """Return the task's scores. With ``train``, add those of the ``unseen`` rows alone."""
    scores: dict[str, Any] = {**task.score(gold, predicted), "rows": len(gold)}
    if train is not None:
        seen = {ngram for row in train for ngram in _ngrams(task.document(row))}
        ngrams = (_ngrams(task.document(row)) for row in gold)
        new = [n for n, its in enumerate(ngrams) if len(its & seen) < SEEN_SHARE * len(its)]
        unseen = [gold[n] for n in new], [predicted[n] for n in new]
        scores["unseen"] = _scores(task, *unseen, None) if new else {"score": None, "rows": 0}
    return scores


def _ngrams(text: str) -> set[str]:
    """Return the character n-grams of the text's letters and digits."""
    letters = letters_and_digits(text)
    return {letters[n : n + NGRAM] for n in range(max(len(letters) - NGRAM, 0) + 1)}
