"""``finkw cfleb train`` and ``predict``: a T5 writes its answers, and an encoder picks labels."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ms_finkw.checkpoints.config import read_model_info
from ms_finkw.checkpoints.loading import is_t5, load_checkpoint
from ms_finkw.checkpoints.t5_family import T5S
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import check_writable, write_files
from ms_finkw.common.progress import log, short_list
from ms_finkw.runtime.device import choose_hardware
from ms_finkw.tasks.cfleb.benchmark import TASKS, BenchmarkTask, Row, UnderstandingTask
from ms_finkw.tasks.cfleb.scoring import BOARDS, EVALUATION, read_parts
from ms_finkw.tasks.cfleb.settings import T5_RATE
from ms_finkw.tasks.classify.dataset import make_dataset
from ms_finkw.tasks.classify.labelled import LabelledText
from ms_finkw.tasks.classify.predictor import TextClassifier
from ms_finkw.tasks.classify.settings import ClassifierSettings
from ms_finkw.tasks.classify.task import cross_validate
from ms_finkw.tasks.seq2seq.generator import load_t5
from ms_finkw.tasks.seq2seq.task import KIND, Seq2SeqTask
from ms_finkw.training.runner import Runner
from ms_finkw.training.settings import Resources, TrainingArguments


def train(
    model: str,
    data: Path,
    asked: Sequence[str],
    out: Path,
    settings: ClassifierSettings,
    arguments: TrainingArguments,
    resources: Resources,
) -> dict[str, Any]:
    """Train a model for each task, in a folder of the task's name. Return the held-out scores."""
    writes = is_t5(model)
    possible = BOARDS["overall" if writes else "understanding"]
    if impossible := set(asked).difference(possible):
        raise InputError(
            f"{model} cannot write, as {short_list(sorted(impossible))} needs; give a T5"
        )
    if writes and (arguments.freeze or settings.layers):
        raise InputError("--freeze and --layers are for BERT and NEZHA")
    parts = {
        name: read_parts(data, name)
        for name in asked or _tasks_with_file(data, possible, EVALUATION)
    }
    runner, outcomes = Runner(resources), {}
    t5 = load_checkpoint(model, T5S) if writes else None
    for name, (rows, _, whole) in parts.items():
        task = TASKS[name]
        log.info("%s: %d rows%s", name, len(rows), f" of {EVALUATION}" if whole else "")
        if t5:
            lengths, rate = (settings.max_length, task.max_tokens), arguments.rate or T5_RATE
            runner.run(
                Seq2SeqTask(t5, task.examples(rows), lengths, replace(arguments, rate=rate)),
                out / name,
            )
        else:
            assert isinstance(task, UnderstandingTask)
            dataset = make_dataset(
                [data / name], task.labelled(rows), many=name in ("finnl", "finre")
            )
            cross_validate(model, dataset, out / name, settings, arguments, runner)
        outcomes[name] = json.loads((out / name / "run.json").read_bytes())["outcome"]["best"]
    return outcomes


def predict(
    model: Path | None,
    data: Path,
    asked: Sequence[str],
    out: Path,
    beams: int,
    device: str,
    precision: str = "auto",
) -> list[Path]:
    """Write each task's predictions, and return the paths. Without ``model``, use the baselines."""
    names = asked or _tasks_with_file(
        model or data, list(TASKS), "config.json" if model else EVALUATION
    )
    parts = {name: read_parts(data, name) for name in names}
    check_writable(out, [f"{name}.json" for name in names])
    for name, (train, test, _) in parts.items():
        task = TASKS[name]
        rows = (
            _answers(model / name, task, test, beams, device, precision)
            if model
            else task.trivial(train, test)
        )
        lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        write_files(out, {f"{name}.json": f"[\n{lines}\n]\n"})
    return [out / f"{name}.json" for name in names]


def _answers(
    folder: Path, task: BenchmarkTask, rows: Sequence[Row], beams: int, device: str, precision: str
) -> list[Row]:
    """Return ``rows`` with the answers of the T5 or the classifier in ``folder``."""
    if not (isinstance(task, UnderstandingTask) and folder.is_dir()) or is_t5(folder):
        length = read_model_info(folder, KIND, "finkw cfleb train", "max_length")["max_length"]
        prompts = list(map(task.prompt, rows))
        t5 = load_t5(folder, device=device, precision=precision)
        written = t5.generate(prompts, task.max_tokens, beams, length)
        t5.release()  # as the next task has a model of its own
        return list(map(task.answered, rows, written))
    questions = [list(map(LabelledText, task.questions(row))) for row in rows]
    classifier = TextClassifier(folder, choose_hardware(device, precision))
    found = classifier.predict(list(itertools.chain(*questions)))
    # Every row of these tasks has a label, so if none is predicted, take the likeliest.
    labels = (
        x.get("labels") or sorted(x["probabilities"], key=x["probabilities"].get)[-1:]
        for x in found
    )
    return [
        task.decided(row, [next(labels) for _ in its])
        for row, its in zip(rows, questions, strict=True)
    ]


def _tasks_with_file(folder: Path, names: Sequence[str], file: str) -> list[str]:
    """Return the task names whose subfolder holds ``file``. Raise InputError if none does."""
    if not (found := [name for name in names if (folder / name / file).exists()]):
        raise InputError(f"{folder} has no {file} in any of the folders {short_list(names)}")
    return found
