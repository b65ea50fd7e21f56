"""``finkw compare-plans``: Table I of Sakaji et al., for any plans and tasks."""

from pathlib import Path
from typing import Any

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import as_json, write_files
from ms_finkw.common.progress import log
from ms_finkw.inputs.options import TableOptions
from ms_finkw.tasks.classify.dataset import Dataset, check_vocabulary, read_dataset
from ms_finkw.tasks.classify.settings import ClassifierArguments, ClassifierSettings, LabelledFiles
from ms_finkw.tasks.classify.task import cross_validate
from ms_finkw.tasks.pretrain.bert import BertObjective
from ms_finkw.tasks.pretrain.plan import paths_by_name
from ms_finkw.tasks.pretrain.settings import ModelSettings, PlanTasks, PretrainingData
from ms_finkw.tasks.pretrain.task import Pretraining
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.runner import stored_arguments
from ms_finkw.training.settings import Resources, TrainingArguments

TABLE, TASKS = "table.json", "tasks.d"  # no plan's folder has a dot in its name


def compare_plans(
    settings: ModelSettings,
    data: PretrainingData,
    tasks: PlanTasks,
    out: Path,
    arguments: TrainingArguments,
    resources: Resources,
) -> dict[str, Any]:
    """Pre-train every plan, and cross-validate each on every task. All of it resumes.

    A checkpoint that the plans start from is the first row. Test rows whose text is also among
    those to train on do not count.
    """
    datasets = _read_tasks(tasks, data)
    classifier = ClassifierSettings(tasks.folds, max_length=tasks.task_length)
    task_arguments = ClassifierArguments(
        tasks.task_batch,
        tasks.task_epochs,
        rate=tasks.task_rate,
        freeze=tasks.task_freeze,
        seed=arguments.seed,
    )
    pretraining = Pretraining(settings, data, out, arguments, resources)
    start, runner = pretraining.start, pretraining.runner
    if not isinstance(start, BertObjective):
        raise InputError("plans are compared for BERT and NEZHA; `finkw cfleb` judges a T5")
    task_arguments.check_freeze(start.config.num_hidden_layers)
    runner.check_arguments(task_arguments)
    models = [("before", start.name, "before.d")] if start.checkpoint else []
    for plan in pretraining.curriculum.plans():
        models.append((str(plan), str(pretraining.folder_of(plan)), plan.folder))
    for name, dataset in datasets.items():
        check_vocabulary(dataset.rows, start.tokenizer, start.name)
        for _, _, folder in models:
            with error_context(f"to keep the plans and train the tasks anew, remove {out / TASKS}"):
                RunFolder(out / TASKS / name / folder, stored_arguments(task_arguments)).check()

    result: dict[str, Any] = pretraining.run() | {"plans": {}}
    for row, model, folder in models:
        for name, dataset in datasets.items():
            log.info("%s, on %s", row, name)
            path = out / TASKS / name / folder
            scores = cross_validate(model, dataset, path, classifier, task_arguments, runner)
            parts = scores["parts"]
            part = "unseen" if "unseen" in parts else "test"
            result["plans"].setdefault(row, {})[name] = {"part": part, **parts[part]}
    if runner.context.workers.leads:
        write_files(out, {TABLE: as_json(result)})
    return result


def _read_tasks(tasks: PlanTasks, options: TableOptions) -> dict[str, Dataset]:
    """Read each task's rows, and refuse a task that has none to test on."""
    train, test, datasets = paths_by_name(tasks.task), paths_by_name(tasks.test), {}
    if strays := test.keys() - train.keys():
        raise InputError(f"--test names {min(strays)}, and no --task does; give NAME=PATH to both")
    for name, paths in train.items():
        files = LabelledFiles(options.columns, options.sheets, train=paths, test=test.get(name, ()))
        datasets[name] = read_dataset(files)
        if not datasets[name].parts():
            raise InputError(f"the task {name} has no rows to test on; give it a --test")
    return datasets
