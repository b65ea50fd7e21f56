"""The benchmark's files, and a system's predictions for them."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw import defaults
from ms_finkw.cfleb.tasks import TASKS, Row, Task
from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.files import as_text, read_bytes
from ms_finkw.inputs.grids import MAX_BYTES
from ms_finkw.inputs.records import json_values
from ms_finkw.progress import listed
from ms_finkw.text.lots import lot_of

TRAIN, EVALUATION = "train_list.json", "eval_list.json"


class Parts(NamedTuple):
    train: list[Row]
    test: list[Row]
    whole: list[Row] | None = None  # the evaluation file, if the two had to be drawn from it


def read_gold(path: Path, task: Task) -> list[Row]:
    rows = _values(path)
    with naming(path):
        for number, row in enumerate(rows, 1):
            with naming(f"row {number}"):
                _check_form(row, task)
        if not rows:
            raise InputError("it has no rows")
    return rows


def read_parts(data: Path, name: str) -> Parts:
    """Without a training file, a fifth of the evaluation file's documents are the test."""
    task = TASKS[name]
    rows = read_gold(data / name / EVALUATION, task)
    if (data / name / TRAIN).exists():
        return Parts(read_gold(data / name / TRAIN, task), rows)
    parts = divided(rows, task)
    if not (parts.train and parts.test):
        raise InputError(f"{data / name} has no {TRAIN}, and too few rows to divide {EVALUATION}")
    return parts


def divided(rows: list[Row], task: Task) -> Parts:
    parts = Parts([], [], rows)
    for row in rows:
        (parts.test if lot_of(task.document(row)) < defaults.TEST_SHARE else parts.train).append(
            row
        )
    return parts


def read_predictions(path: Path, task: Task, *choices: list[Row]) -> tuple[list[Row], list[Row]]:
    """The gold rows among ``choices`` that are as many, and a predicted row for each.

    A prediction is a whole row, or just its answer.
    """
    values = _values(path)
    with naming(path):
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
            with naming(f"row {number}"):
                _check_form(row, task)
            if task.inputs(row) != task.inputs(true):
                raise InputError(f"row {number} is about another text than the gold file's is")
            rows.append(row)
    return gold, rows


def _values(path: Path) -> list[Any]:
    """One list, or a value on each line. NaN is pandas' empty text.

    FinNSP's header is still among its training rows, and is left out.
    """
    text = as_text(read_bytes(path, MAX_BYTES), path)
    with naming(path):
        values = json_values(text, flat=False)
    values = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    rows = (list(map(_filled, x)) if isinstance(x, list) else _filled(x) for x in values)
    return [x for x in rows if not (isinstance(x, list) and x[4:5] == ["negative"])]


def _filled(value: Any) -> Any:
    return "" if isinstance(value, float) and math.isnan(value) else value


def _check_form(row: Any, task: Task) -> None:
    is_flat = isinstance(row, list) and all(isinstance(x, str | int | float) for x in row)
    if not is_flat or len(row) != len(task.fields):
        raise InputError(
            f"it is {row!r:.60}, and {type(task).__name__}'s are [{listed(task.fields)}]"
        )
    task.check(row)
