import contextlib
import copy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from count_operators import as_if_on_a_card
from support import ENVIRONMENT, as_arguments, free_port

from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.runtime.device import Hardware
from ms_finkw.runtime.graph import set_weights
from ms_finkw.tasks.scorer.examples import batch_inputs, collate
from ms_finkw.tasks.scorer.settings import DocumentSources, ScorerSettings
from ms_finkw.tasks.scorer.task import ScorerTask, build_scorer, read_examples
from ms_finkw.training.graph_learner import GraphLearner
from ms_finkw.training.settings import TrainingArguments

GOOGLES = TrainingArguments(optimizer="bert-adam", dropout=0, clip=0.5)


@pytest.fixture(scope="module")
def setup(small):
    checkpoint = load_checkpoint(small / "bert")
    sources = DocumentSources([small / "train.jsonl"])
    examples, *_ = read_examples(sources, ScorerSettings(), checkpoint.tokenizer, 0)
    return (
        checkpoint.config,
        ScorerTask(small / "bert", sources, ScorerSettings(), GOOGLES).initial_weights({}),
        list(examples),
    )


def learner_for(setup, precision="fp32", device="cpu"):
    config, weights, _ = setup
    network = build_scorer(config, "pair", GOOGLES)
    set_weights(network.model, weights.items())
    return GraphLearner(network, GOOGLES, Hardware(device, precision))


def batch(setup, step, sizes=(12,)):
    """The step's 12 examples, in micro-batches of these sizes."""
    examples, randoms = setup[2][12 * step :], [np.random.default_rng(step)] * 12
    starts = np.cumsum([0, *sizes])
    return [collate(examples[a:][:n], randoms[:n]) for a, n in zip(starts, sizes, strict=False)]


@pytest.fixture(scope="module")
def fp32(setup):
    """Twenty steps, each accumulated from uneven parts."""
    learner = learner_for(setup)
    return learner, [learner.update(2e-3, 1, batch(setup, n, (7, 4, 1))) for n in range(20)]


def test_twenty_steps_match_pytorch(setup, fp32):
    pytest.importorskip("transformers")
    from ms_finkw.tasks.scorer.baseline import TorchLearner

    (ours, updates), theirs = fp32, TorchLearner(*setup[:2], GOOGLES, Hardware("cpu", "fp32"))
    expected = [theirs.update(2e-3, 1, batch(setup, n)) for n in range(20)]
    np.testing.assert_allclose(np.array(updates), np.array(expected), atol=1e-3)
    assert updates[-1].loss < 0.6 * updates[0].loss
    assert max(update.gradient_norm for update in updates) > GOOGLES.clip

    inputs, their_weights = batch_inputs(setup[2][:9]), theirs.weights()
    np.testing.assert_allclose(ours.predict(*inputs), theirs.predict(*inputs), atol=1e-3)
    for name, weight in ours.weights().items():
        np.testing.assert_allclose(weight, their_weights[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("as_if_on", ["cpu", "ascend"])
def test_fp16_tracks_fp32_and_skips_an_overflow(setup, fp32, as_if_on):
    with as_if_on_a_card() if as_if_on == "ascend" else contextlib.nullcontext():
        half, losses = learner_for(setup, "fp16", as_if_on), []
    for step in range(20):
        if step == 10:
            before = copy.deepcopy(half.state())
            assert not half.update(2e-3, 2.0**24, batch(setup, step)).applied
            assert all(np.array_equal(x, before[name]) for name, x in half.state().items())
        losses.append(half.update(2e-3, 1024, batch(setup, step)).loss)
    gap = np.abs(np.array(losses) - [update.loss for update in fp32[1]]).max()
    assert 1e-6 < gap < 0.02  # it is not fp32 under another name
    assert {weight.dtype for weight in half.weights().values()} == {np.dtype("float32")}


@pytest.mark.parametrize(("precision", "scale"), [("fp16", 1024), ("bf16", 1)])
def test_the_baselines_mixed_precision_tracks_fp32(setup, fp32, precision, scale):
    pytest.importorskip("transformers")
    from ms_finkw.tasks.scorer.baseline import TorchLearner

    half = TorchLearner(*setup[:2], GOOGLES, Hardware("cpu", precision))
    updates = [half.update(2e-3, scale, batch(setup, n)) for n in range(5)]
    assert 1e-5 < np.abs(np.array(updates) - fp32[1][:5]).max() < 0.05


def test_an_update_has_one_all_reduce_and_no_branch(tmp_path):
    """A branch would make the host wait for the device."""
    flags = {"--worker_num": 2, "--local_worker_num": 2, "--master_port": free_port()}
    script = Path(__file__).with_name("count_in_update.py")
    command = ["msrun", *as_arguments(flags | {"--join": True}), "python3", script]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True, timeout=300)
    assert "AllReduce: 1, Switch: 0" in (tmp_path / "worker_0.log").read_text()
