"""Against transformers, on a small random model."""

from concurrent.futures import ThreadPoolExecutor

import mindspore as ms
import numpy as np
import pytest
import torch
import transformers
from mindspore import nn, ops
from support import edit_tensors, write_t5
from transformers.models.t5.modeling_t5 import T5Attention

from ms_finkw import load_t5
from ms_finkw.checkpoints.t5_family import t5_name_table
from ms_finkw.common.errors import InputError
from ms_finkw.models.config import T5Config
from ms_finkw.models.t5 import Decoding, buckets_of
from ms_finkw.runtime import device, kernels
from ms_finkw.runtime.batching import pad
from ms_finkw.runtime.graph import Graph, set_weights
from ms_finkw.tasks.seq2seq.generator import TextGenerator
from ms_finkw.tasks.seq2seq.task import Seq2SeqExample, build_t5_network, collate_t5
from ms_finkw.training.settings import TrainingArguments


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = write_t5(tmp_path_factory.mktemp("t5"), layers=2)
    eager_to_end = np.where(np.arange(load_t5(folder).config.vocab_size) == 3, 2.5, 1).astype("f4")
    edit_tensors(
        folder, lambda x: x | {"lm_head.weight": x["lm_head.weight"] * eager_to_end[:, None]}
    )
    return load_t5(folder), transformers.T5ForConditionalGeneration.from_pretrained(folder)


def random_ids(seed, count):
    random = np.random.default_rng(seed)
    return [random.integers(5, 500, size=random.integers(1, 30)) for _ in range(count)]


class Gradients(nn.Cell):
    def __init__(self, loss):
        super().__init__(auto_prefix=False)
        self.loss = loss
        self.both = ms.value_and_grad(loss, None, loss.trainable_params(), has_aux=True)

    def construct(self, *batch):
        (total, count), gradients = self.both(*batch)
        return ops.concat([total.reshape(1), *[x.reshape(-1) for x in gradients]]) / count


def test_the_loss_and_every_gradient(models):
    (ours, theirs), examples = models, list(map(Seq2SeqExample, random_ids(0, 3), random_ids(1, 3)))
    network = build_t5_network(ours.config, TrainingArguments(dropout=0))
    set_weights(network.model, ours.checkpoint.weights())
    batch = collate_t5(ours.config, examples, [np.random.default_rng(0)] * 3)
    found = Graph(Gradients(network.loss))(*batch)

    labels, real = pad([example.target for example in examples])
    inputs = torch.tensor(batch[2]).long(), torch.tensor(batch[3])
    (
        loss := theirs(*inputs, labels=torch.tensor(np.where(real, labels, -100)).long()).loss
    ).backward()
    names = (t5_name_table(ours.config)[x.name].names[0] for x in network.loss.trainable_params())
    gradients = [theirs.get_parameter(name).grad.ravel() for name in names]
    np.testing.assert_allclose(found, torch.cat([loss.detach()[None], *gradients]), atol=1e-4)


@pytest.mark.parametrize("beams", [1, 3])
def test_search_writes_the_same_tokens(models, beams):
    (ours, theirs), sources = models, random_ids(2, 20)
    ids, mask = map(torch.tensor, pad(sources))
    expected = theirs.generate(ids.long(), attention_mask=mask, max_new_tokens=16, num_beams=beams)
    found = ours.generate_ids(sources, 16, beams)
    assert found == [row[1 : len(x) + 1] for row, x in zip(expected.tolist(), found, strict=True)]
    assert all(x[-1] == 3 or len(x) == 16 for x in found) and len(set(map(len, found))) > 2
    assert [len(graph.cell.compile_cache) for graph in ours._graphs] == [1, 1]


@pytest.mark.skipif(not kernels.cpu_precisions(), reason="this machine has no kernels")
def test_the_kernel_decodes_as_the_plain_operators_do(models, monkeypatch):
    """With padding, one token, distances beyond the last bucket, and beams that change places."""
    batches = [([1], 1), ([1, 1, 1], 2), ([13] * 39, 1), ([300, 140, 5, 5, 1], 16)]

    def log_probabilities(t5):
        random = np.random.default_rng(0)
        for lengths, beams in batches:
            step = t5._start_decoding([random.integers(5, 500, n) for n in lengths], beams)
            for _ in range(6):
                tokens = random.integers(5, 500, (len(lengths), beams), "i4")
                parents = tokens % beams + beams * np.arange(len(lengths), dtype="i4")[:, None]
                yield step(tokens, parents.ravel())

    found = np.concatenate(list(log_probabilities(models[0])))
    monkeypatch.setattr(device, "cpu_precisions", tuple)
    plain = TextGenerator(models[0].checkpoint, models[0].hardware)
    np.testing.assert_allclose(found, np.concatenate(list(log_probabilities(plain))), atol=1e-3)
    assert isinstance(plain._graphs[1].cell, Decoding)


def test_threads_may_share_one_model(models):
    ours, batches = models[0], [random_ids(seed, 4) for seed in range(6)]
    expected = [ours.generate_ids(sources, 8, 2) for sources in batches]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda x: ours.generate_ids(x, 8, 2), batches)) == expected


def test_a_prompt_over_the_limit_is_refused(models):
    with pytest.raises(InputError, match="may have 8192 tokens"):
        models[0].generate_ids([[5] * 8193], 4, 1)
    with pytest.raises(InputError, match="at least 2"):
        models[0].generate("股票", max_length=0)


@pytest.mark.parametrize("causal", [False, True])
def test_the_buckets_of_the_released_models(causal):
    distances = np.arange(-600, 600)
    expected = T5Attention._relative_position_bucket(torch.tensor(distances), not causal)
    assert buckets_of(distances, T5Config(*[1] * 7), causal).tolist() == expected.tolist()
