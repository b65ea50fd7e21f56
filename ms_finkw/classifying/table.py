"""``finkw compare-plans``: the paper's Table I, for any plans and tasks."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ms_finkw.classifying.dataset import Dataset
from ms_finkw.classifying.examples import check_suited
from ms_finkw.classifying.job import Bench
from ms_finkw.errors import InputError, naming
from ms_finkw.outputs import as_json, write_files
from ms_finkw.pretraining.bert import BertOrigin
from ms_finkw.pretraining.job import Pretraining
from ms_finkw.progress import log
from ms_finkw.training.run_folder import RunFolder

TABLE, TASKS = "table.json", "tasks.d"  # no plan's folder has a dot in its name


def check_tasks(tasks: Mapping[str, Dataset]) -> None:
    for name, data in tasks.items():
        if not data.parts():
            raise InputError(f"the task {name} has no rows to test on; give it a --test")


def compare_plans(
    pretraining: Pretraining, tasks: Mapping[str, Dataset], bench: Bench
) -> dict[str, Any]:
    """Pre-trains every plan, and cross-validates each on every task. It all resumes.

    A checkpoint that the plans start from is the first row. Test rows whose text is also among
    those to train on do not count.
    """
    origin, out = pretraining.origin, pretraining.out
    if not isinstance(origin, BertOrigin):
        raise InputError("plans are compared for BERT and NEZHA; `finkw cfleb` judges a T5")
    bench.recipe.fitting(origin.config.num_hidden_layers)
    models = [("before", origin.name, "before.d")] if origin.checkpoint else []
    for plan in pretraining.curriculum.parsed():
        models.append((str(plan), str(pretraining.folder_of(plan)), plan.folder))
    for name, data in tasks.items():
        check_suited(data.rows, origin.tokenizer, origin.name)
        for _, _, folder in models:
            with naming(f"to keep the plans and train the tasks anew, remove {out / TASKS}"):
                RunFolder(out / TASKS / name / folder, dataclasses.asdict(bench.recipe)).check()

    result: dict[str, Any] = pretraining.run() | {"plans": {}}
    for row, model, folder in models:
        for name, data in tasks.items():
            log.info("%s, on %s", row, name)
            parts = bench.train(model, data, out / TASKS / name / folder)["parts"]
            part = "unseen" if "unseen" in parts else "test"
            result["plans"].setdefault(row, {})[name] = {"part": part, **parts[part]}
    if bench.rig.workers.leads:
        write_files(out, {TABLE: as_json(result)})
    return result
