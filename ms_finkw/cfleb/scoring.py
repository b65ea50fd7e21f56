"""``finkw cfleb score``: one task, or the boards."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ms_finkw.cfleb.files import EVALUATION, TRAIN, divided, read_gold, read_parts, read_predictions
from ms_finkw.cfleb.tasks import TASKS, Row, Task, Understanding
from ms_finkw.errors import InputError, naming
from ms_finkw.progress import listed
from ms_finkw.text.lots import letters_of

# A text is a copy if this share of its runs of so many characters is in the training rows.
COPY, RUN = 0.8, 8
BOARDS = {
    "overall": list(TASKS),
    "understanding": [name for name, task in TASKS.items() if isinstance(task, Understanding)],
    "generation": [name for name, task in TASKS.items() if not isinstance(task, Understanding)],
}


def score_task(name: str, gold: Path, predictions: Path, train: Path | None) -> dict[str, Any]:
    task = TASKS[name]
    whole = read_gold(gold, task)
    undivided = gold.name == EVALUATION and not gold.with_name(TRAIN).exists()
    choices = whole, *[divided(whole, task).test] * undivided
    rows, predicted = read_predictions(predictions, task, *choices)
    trained_on = read_gold(train, task) if train else None
    with naming(gold):
        return _scores(task, rows, predicted, trained_on) | {"own_split": rows is not whole}


def score_boards(data: Path, predictions: Path) -> dict[str, Any]:
    """Each task that has a file, and each board that has all its tasks: their mean."""
    tasks = {}
    for name, task in TASKS.items():
        if (path := predictions / f"{name}.json").exists():
            train, test, whole = read_parts(data, name)
            gold, predicted = read_predictions(path, task, *filter(None, [test, whole]))
            tasks[name] = _scores(task, gold, predicted, train if gold is test else None)
            tasks[name]["own_split"] = whole is not None and gold is test
    if not tasks:
        raise InputError(
            f"{predictions} holds none of {listed(f'{x}.json' for x in TASKS)}; to score one file, "
            "add --task"
        )
    boards = {
        board: statistics.mean(tasks[name]["score"] for name in names)
        for board, names in BOARDS.items()
        if tasks.keys() >= set(names)
    }
    return {"score": boards.get("overall"), "boards": boards, "tasks": tasks}


def _scores(
    task: Task, gold: Sequence[Row], predicted: Sequence[Row], train: Sequence[Row] | None
) -> dict[str, Any]:
    scores: dict[str, Any] = {**task.score(gold, predicted), "rows": len(gold)}
    if train is not None:
        seen = {run for row in train for run in _runs(task.document(row))}
        runs = (_runs(task.document(row)) for row in gold)
        new = [n for n, its in enumerate(runs) if len(its & seen) < COPY * len(its)]
        unseen = [gold[n] for n in new], [predicted[n] for n in new]
        scores["unseen"] = _scores(task, *unseen, None) if new else {"score": None, "rows": 0}
    return scores


def _runs(text: str) -> set[str]:
    letters = letters_of(text)
    return {letters[n : n + RUN] for n in range(max(len(letters) - RUN, 0) + 1)}
