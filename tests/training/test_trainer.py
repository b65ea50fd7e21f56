"""The loop, around a learner whose every move is scripted."""

import json
import resource
import types

import numpy as np
import pytest

from ms_finkw import InputError
from ms_finkw.training.batches import DiskList
from ms_finkw.training.learner import Update
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.settings import TrainingArguments
from ms_finkw.training.trainer import MicroBatch, Trainer


class Counter:
    """Its one weight counts the steps that it has applied."""

    sharded = False
    framework, device = "a counter", "cpu"

    def __init__(self, precision="fp32", overflows=(), before_step=None):
        self.precision, self.overflows, self.before_step = precision, overflows, before_step
        self.count, self.scales, self.seen = np.zeros(2000), [], []

    def update(self, rate, scale, micro_batches):
        if self.before_step:
            self.before_step(self.count[0] + 1)
        self.scales.append(scale)
        self.seen.append(micro_batches)
        applied = len(self.scales) not in self.overflows
        self.count += applied
        return Update(1.0 if applied else np.nan, 1.0, applied)

    def weights(self):
        return {"count": self.count}

    state = weights

    def restore(self, state):
        self.count = state["count"].copy()


def scripted_task(arguments, **changed):
    usual = {
        "provenance": {},
        "best_by": "loss",
        "grouped": False,
        "eval_every": lambda epoch, _: epoch,
        "length": int,
        "in_epoch": lambda example, _: example,
        "collate": lambda chosen, _: chosen,
        "evaluate": lambda _: {},
        "export": lambda *_: {},
    }
    return types.SimpleNamespace(arguments=arguments, **usual | changed)


def train(path, learner, losses=None, **settings):
    examples = DiskList()
    for number in range(10):
        examples.append(number)
    task = scripted_task(
        TrainingArguments(4, **settings),
        collate=lambda chosen, randoms: [chosen, [random.random() for random in randoms]],
        evaluate=lambda it: {"loss": losses[int(it.count[0]) - 1]} if losses else {},
        export=lambda weights, _: {"model": str(weights["count"][0])},
    )
    folder = RunFolder(path, settings)
    with folder.claimed():
        return folder.outcome or Trainer(task, examples, learner, folder, MicroBatch(3), 2).run()


def logged(path):
    return [json.loads(line) for line in (path / "metrics.jsonl").read_text().splitlines()]


def stop_at(step):
    def before_step(now):
        if now == step:
            raise KeyboardInterrupt

    return Counter(before_step=before_step)


def test_the_best_model_is_kept_and_patience_ends_the_run(tmp_path):
    outcome = train(
        tmp_path, Counter(), [5, 3, 4, 2, 6, np.nan, 1], steps=7, eval_every=1, patience=2
    )
    assert (outcome["steps"], outcome["best"]) == (6, {"step": 4, "loss": 2})
    assert (tmp_path / "model").read_text() == "4.0"
    assert not (tmp_path / "state.safetensors").exists()


def test_an_overflow_halves_the_scale_and_good_steps_double_it(tmp_path):
    learner = Counter("fp16", overflows={2})
    assert train(tmp_path, learner, steps=503, eval_every=503)["skipped"] == 1
    assert learner.scales == [1024] * 2 + [512] * 500 + [1024]
    assert logged(tmp_path)[1]["skipped"]


@pytest.mark.parametrize(("precision", "last"), [("fp32", 14), ("fp16", 24)])
def test_endless_nan_stops_with_the_reason(tmp_path, precision, last):
    with pytest.raises(InputError, match=f"gradients were not finite .* up to step {last}"):
        train(tmp_path, Counter(precision, overflows=range(5, 99)), steps=90)


def test_a_run_that_never_stepped_gives_no_model(tmp_path):
    with pytest.raises(InputError, match="none of 3 steps"):
        train(tmp_path, Counter(overflows=range(9)), steps=3)
    assert not (tmp_path / "model").exists()


def test_a_resumed_run_sees_the_same_examples_and_random_numbers(tmp_path):
    unbroken, resumed = Counter(), Counter()
    train(tmp_path / "a", unbroken, steps=9)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", stop_at(6), steps=9)
    train(tmp_path / "b", resumed, steps=9)
    assert resumed.seen == unbroken.seen[4:]
    assert [line["step"] for line in logged(tmp_path / "b")] == list(range(1, 10))


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(step):
        if step == 5:  # from here, a write fails half-way through a checkpoint
            resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))

    try:
        with pytest.raises(InputError, match="cannot write to"):
            train(tmp_path, Counter(before_step=fill_the_disk), steps=9)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    progress, tensors = RunFolder(tmp_path, {}).load_state()
    assert (progress["step"], set(tensors["count"])) == (4, {4})
    assert not list(tmp_path.glob(".state*"))
    assert train(tmp_path, Counter(), steps=9)["steps"] == 9


def test_another_runs_folder_is_left_alone(tmp_path):
    train(tmp_path, Counter(), steps=3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="another run, with steps = 3, not 4"):
        train(tmp_path, Counter(), steps=4)
    assert train(tmp_path, again := Counter(), steps=3)["steps"] == 3
    assert not again.seen
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "config.json").touch()
    with pytest.raises(InputError, match="not empty and holds no run"):
        train(tmp_path, Counter(), steps=3)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_a_run_that_failed_at_once_may_start_again_differently(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, stop_at(1), steps=9)
    assert train(tmp_path, Counter(), steps=3)["steps"] == len(logged(tmp_path)) == 3


def test_two_processes_never_train_in_one_folder(tmp_path):
    with RunFolder(tmp_path, {}).claimed(), pytest.raises(InputError, match="another process"):
        train(tmp_path, Counter(), steps=3)


def test_grouping_keeps_every_example_and_gives_each_batch_like_lengths(tmp_path):
    learner, folder = Counter(), RunFolder(tmp_path, {})
    task = scripted_task(TrainingArguments(4, epochs=1), grouped=True)
    with folder.claimed():
        Trainer(task, range(32), learner, folder, MicroBatch(4), None).run()
    batches = [batch for (batch,) in learner.seen]
    assert batches != sorted(batches) == [tuple(range(n, n + 4)) for n in range(0, 32, 4)]


def test_another_score_may_choose_the_model(tmp_path):
    scores = iter([(1, 50), (3, 70), (2, 70), (np.nan, 90), (0.5, 60)])
    task = scripted_task(
        TrainingArguments(4, 5),
        evaluate=lambda _: dict(zip(("loss", "f1"), next(scores), strict=True)),
        best_by="f1",
    )
    with (folder := RunFolder(tmp_path, {})).claimed():
        assert (
            Trainer(task, range(4), Counter(), folder, MicroBatch(4), None).run()["best"]["step"]
            == 3
        )


def test_micro_batches_keep_to_both_limits():
    lengths = [2, 2, 2, 2, 5, 5, 5, 30]
    parts = [lengths[cut] for cut in MicroBatch(3, 10).cuts(lengths)]
    assert parts == [[2, 2, 2], [2, 5], [5, 5], [30]]
