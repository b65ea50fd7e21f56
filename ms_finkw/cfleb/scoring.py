"""``finkw cfleb score``: one task, or the boards."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ms_finkw.cfleb.files import read_gold, read_parts, read_predictions
from ms_finkw.cfleb.tasks import TASKS, Row, Task, Understanding
from ms_finkw.errors import InputError, naming
from ms_finkw.progress import listed
from ms_finkw.text.lots import lot_of

BOARDS = {
    "overall": list(TASKS),
    "understanding": [name for name, task in TASKS.items() if isinstance(task, Understanding)],
    "generation": [name for name, task in TASKS.items() if not isinstance(task, Understanding)],
}


def score_task(name: str, gold: Path, predictions: Path, train: Path | None) -> dict[str, Any]:
    task = TASKS[name]
    rows, predicted = read_predictions(predictions, task, read_gold(gold, task))
    trained_on = read_gold(train, task) if train else None
    with naming(gold):
        return _scores(task, rows, predicted, trained_on)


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
        seen = {lot_of(task.document(row)) for row in train}
        new = [n for n, row in enumerate(gold) if lot_of(task.document(row)) not in seen]
        unseen = [gold[n] for n in new], [predicted[n] for n in new]
        scores["unseen"] = _scores(task, *unseen, None) if new else {"score": None, "rows": 0}
    return scores
