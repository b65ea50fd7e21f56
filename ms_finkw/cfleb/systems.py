"""``finkw cfleb train`` and ``predict``: a T5 writes its answers, and an encoder picks labels."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ms_finkw.cfleb.files import EVALUATION, read_parts
from ms_finkw.cfleb.scoring import BOARDS
from ms_finkw.cfleb.tasks import TASKS, Row, Task, Understanding
from ms_finkw.checkpoints.cache import is_t5
from ms_finkw.checkpoints.saved import notes_on
from ms_finkw.checkpoints.t5_checkpoint import T5Checkpoint
from ms_finkw.classifying.dataset import dataset_of
from ms_finkw.classifying.job import Bench, Design
from ms_finkw.classifying.predictor import Predictor
from ms_finkw.errors import InputError
from ms_finkw.generating.generator import load_t5
from ms_finkw.generating.job import KIND, Tutor
from ms_finkw.inputs.labelled import Labelled
from ms_finkw.outputs import check_writable, write_files
from ms_finkw.progress import listed, log
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.rig import set_up


def train(
    model: str,
    data: Path,
    asked: Sequence[str],
    out: Path,
    design: Design,
    recipe: Recipe,
    resources: Resources,
) -> dict[str, Any]:
    """A model for each task, in a folder of its name. Returns their held-out scores."""
    writes = is_t5(model)
    possible = BOARDS["overall" if writes else "understanding"]
    if impossible := set(asked).difference(possible):
        raise InputError(f"{model} cannot write, as {listed(sorted(impossible))} needs; give a T5")
    if writes and (recipe.freeze or design.layers):
        raise InputError("--freeze and --layers are for BERT and NEZHA")
    parts = {name: read_parts(data, name) for name in asked or _present(data, possible, EVALUATION)}
    rig, outcomes = set_up(resources, recipe), {}
    tutor = Tutor(T5Checkpoint(model), design.max_length, recipe, rig) if writes else None
    bench = Bench(design, recipe, rig)
    for name, (rows, _, whole) in parts.items():
        task = TASKS[name]
        log.info("%s: %d rows%s", name, len(rows), f" of {EVALUATION}" * (whole is not None))
        if tutor:
            tutor.train(task.examples(rows), task.max_tokens, out / name)
        else:
            assert isinstance(task, Understanding)
            labelled = dataset_of(
                [data / name], task.labelled(rows), many=name in ("finnl", "finre")
            )
            bench.train(model, labelled, out / name)
        outcomes[name] = json.loads((out / name / "run.json").read_bytes())["outcome"]["best"]
    return outcomes


def predict(
    model: Path | None, data: Path, asked: Sequence[str], out: Path, beams: int, device: str
) -> list[Path]:
    """Writes a file for each task. Without a ``model``, it has the trivial answers."""
    names = asked or _present(model or data, list(TASKS), "config.json" if model else EVALUATION)
    parts = {name: read_parts(data, name) for name in names}
    check_writable(out, [f"{name}.json" for name in names])
    for name, (train, test, _) in parts.items():
        task = TASKS[name]
        rows = (
            _answers(model / name, task, test, beams, device)
            if model
            else task.trivial(train, test)
        )
        lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        write_files(out, {f"{name}.json": f"[\n{lines}\n]\n"})
    return [out / f"{name}.json" for name in names]


def _answers(folder: Path, task: Task, rows: Sequence[Row], beams: int, device: str) -> list[Row]:
    if not (isinstance(task, Understanding) and folder.is_dir()) or is_t5(folder):
        length = notes_on(folder, KIND, "finkw cfleb train", "max_length")["max_length"]
        prompts, t5 = list(map(task.prompt, rows)), load_t5(folder, device=device)
        written = t5.generate(prompts, task.max_tokens, beams, length)
        return list(map(task.answered, rows, written))
    questions = [list(map(Labelled, task.questions(row))) for row in rows]
    found = Predictor(folder, device).predict(list(itertools.chain(*questions)))
    # Every row of these tasks has a label, so where none is likely, the likeliest serves.
    labels = (
        x.get("labels") or sorted(x["probabilities"], key=x["probabilities"].get)[-1:]
        for x in found
    )
    return [
        task.decided(row, [next(labels) for _ in its])
        for row, its in zip(rows, questions, strict=True)
    ]


def _present(folder: Path, names: Sequence[str], file: str) -> list[str]:
    if not (found := [name for name in names if (folder / name / file).exists()]):
        raise InputError(f"{folder} has no {file} in any of the folders {listed(names)}")
    return found
