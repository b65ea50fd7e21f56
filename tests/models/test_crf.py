import itertools

import mindspore as ms
import numpy as np
import pytest
import torch
from mindspore import nn, ops

from ms_finkw.models.crf import ANY, CrfLoss, Viterbi
from ms_finkw.runtime.graph import Graph

# O, Begin, Inside, End.
LEGAL = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0]], bool)
INPUTS = ((None, None, 4), "float32"), ((4, 4), "float32"), ((None, None), "float32")


class WithGradients(nn.Cell):
    def __init__(self):
        super().__init__()
        self.loss = CrfLoss(LEGAL)
        self.both = ms.value_and_grad(self.loss, (0, 1))

    def construct(self, emissions, transitions, mask, labels):
        losses, (by_emission, by_transition) = self.both(emissions, transitions, mask, labels)
        return ops.concat((losses, by_emission.reshape(-1), by_transition.reshape(-1)))


def cases(scale):
    for seed in range(25):
        random = np.random.default_rng(seed)
        lengths = random.integers(1, 6, size=random.integers(1, 4))
        mask = (np.arange(lengths.max()) < lengths[:, None]).astype("f4")
        emissions = random.normal(0, scale, (*mask.shape, 4)).astype("f4")
        yield random, lengths, (emissions, random.normal(size=(4, 4)).astype("f4"), mask)


def every_path(emissions, transitions, length):
    paths = np.array([(0, *path, 0) for path in itertools.product(range(4), repeat=length)])
    paths = paths[LEGAL[paths[:, :-1], paths[:, 1:]].all(axis=1)]
    moves = transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths[:, 1:-1], moves + emissions[np.arange(length), paths[:, 1:-1]].sum(1)


@pytest.fixture(scope="module")
def loss():
    return Graph(WithGradients(), *INPUTS, ((None, None), "int32"))


@pytest.mark.parametrize("unlabelled", [0, 0.5])
def test_the_likelihood_and_its_gradients_equal_brute_force(loss, unlabelled):
    for random, lengths, inputs in cases(scale=3):
        emissions, transitions = (torch.tensor(x).double().requires_grad_() for x in inputs[:2])
        labels, expected = np.full(inputs[2].shape, ANY, "i4"), []
        for row, length in enumerate(lengths):
            paths, scores = every_path(emissions[row], transitions, length)
            known = random.random(length) >= unlabelled
            labels[row, :length] = np.where(known, random.choice(paths), ANY)
            agreeing = (paths == labels[row, :length])[:, known].all(axis=1)
            expected.append(scores.logsumexp(0) - scores[agreeing].logsumexp(0))
        (expected := torch.stack(expected)).sum().backward()
        wanted = torch.cat([expected.detach(), emissions.grad.ravel(), transitions.grad.ravel()])
        np.testing.assert_allclose(loss(*inputs, labels), wanted, atol=1e-4)


def test_the_loss_is_finite_and_never_negative_however_sure_the_model(loss):
    for _, lengths, inputs in cases(scale=300):
        found = loss(*inputs, np.zeros(inputs[2].shape, "i4"))
        assert np.isfinite(found).all() and (found[: len(lengths)] >= 0).all()


def test_the_best_path_equals_brute_force():
    viterbi = Graph(Viterbi(LEGAL), *INPUTS)
    for _, lengths, (emissions, transitions, mask) in cases(scale=3):
        for row, found in enumerate(viterbi(emissions, transitions, mask)):
            paths, scores = every_path(emissions[row], transitions, lengths[row])
            assert found.tolist() == [*paths[scores.argmax()], *[0] * (len(found) - lengths[row])]
