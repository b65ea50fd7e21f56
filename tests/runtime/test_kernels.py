"""The CPU's kernels, against MindSpore's plain operators and NumPy."""

import json
import os
import subprocess
import sys

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given
from scipy import special
from support import write_model

from ms_finkw import load_encoder
from ms_finkw.cli.probes import random_example
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime import device, kernels, onednn
from ms_finkw.runtime.device import Hardware
from ms_finkw.runtime.graph import set_weights, shapes_of
from ms_finkw.tasks.scorer.examples import collate
from ms_finkw.tasks.scorer.task import build_scorer
from ms_finkw.training.graph_learner import GraphLearner
from ms_finkw.training.learner import init_missing_weights
from ms_finkw.training.settings import TrainingArguments

pytestmark = pytest.mark.skipif(
    not onednn.is_available(), reason="needs MindSpore 2.10's oneDNN, on x86-64"
)


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def gradients(config, precision):
    """Of a batch with dropout, padding, equal lengths, and distances beyond NEZHA's reach."""
    random, arguments = np.random.default_rng(0), TrainingArguments(freeze=1)
    examples = [random_example("pair", n, random) for n in (139, 75, 75, 1, 31)]
    network = build_scorer(config, "pair", arguments)
    set_weights(network.model, init_missing_weights(shapes_of(network.model), {}, 0, 0.2).items())
    learner = GraphLearner(network, arguments, Hardware("cpu", precision))
    learner.accumulate(np.array(1, "f4"), *collate(examples, [random] * 5))
    return learner.optimizer.layout.by_name(learner.sums)


@pytest.mark.parametrize(("positions", "gelu"), [("absolute", "erf"), ("learned", "tanh")])
def test_gradients_match_the_plain_operators(monkeypatch, positions, gelu):
    config = EncoderConfig(99, 64, 3, 2, 128, positions, gelu, max_relative_position=5)
    monkeypatch.setattr(device, "MIN_WIDTH_TO_ROUND", 0)
    found = {x: gradients(config, x) for x in kernels.cpu_precisions() if x != "int8"}
    monkeypatch.setattr(device, "cpu_precisions", tuple)
    for name, expected in gradients(config, "fp32").items():
        size = np.abs(expected).max()
        assert np.abs(found["fp32"][name] - expected).max() < 1e-4 * size, name
        if "bf16" in found:
            assert 1e-4 * size < np.abs(found["bf16"][name] - expected).max() < 0.2 * size, name


@given(st.lists(st.integers(1, 600), min_size=1, max_size=30), st.integers(1, 16))
def test_the_pieces_cover_each_head_of_each_token_once(lengths, heads):
    covered = np.zeros((sum(lengths), heads, 1), int)
    starts = set(np.cumsum([0, *lengths]))
    for piece in kernels.attention_pieces(lengths, heads):
        piece.of(covered)[...] += 1
        assert {piece.start + n * piece.length for n in range(piece.sequences + 1)} <= starts
    assert (covered == 1).all()


@pytest.mark.parametrize(("heads", "reach"), [(1, 0), (4, 0), (12, 0), (4, 3)])
def test_attention_matches_numpy_in_every_shape_of_batch(heads, reach):
    """oneDNN confuses the strides of some, such as 13 or 39 sequences of 13 tokens."""
    random = np.random.default_rng(0)
    table = random.random((2 * reach + 1, 8), "f4") if reach else None
    for length in 1, 2, 3, 5, 13:
        distances = np.clip(np.arange(length) - np.arange(length)[:, None], -reach, reach) + reach
        by_pair = table[distances] if reach else np.zeros((length, length, 8))
        for count in range(1, 3 * length + 2):
            qkv = random.standard_normal((count * length, 3, heads, 8), "f4")
            gradient = random.standard_normal(qkv[:, 0].shape, "f4")
            out, d_qkv = np.zeros_like(gradient), np.zeros_like(qkv)
            for piece in kernels.attention_pieces([length] * count, heads):
                kernels.Attention(piece, qkv, table, None).forward(out)
                kernels.Attention(piece, qkv, table, None).backward(gradient, d_qkv, False)
            whole = kernels.Piece(0, count, length, slice(None))
            q, k, v, g = map(whole.of, (*qkv.swapaxes(0, 1), gradient))
            keys, values = k[:, :, None] + by_pair, v[:, :, None] + by_pair
            weights = special.softmax((q[..., None, :] * keys).sum(-1), -1)
            d_weights = (g[..., None, :] * values).sum(-1)
            d_scores = weights * (d_weights - (weights * d_weights).sum(-1, keepdims=True))
            expected = (
                (weights[..., None] * values).sum(-2),
                (d_scores[..., None] * keys).sum(-2),
                d_scores.swapaxes(2, 3) @ q,
                weights.swapaxes(2, 3) @ g,
            )
            for found, right in zip((out, *d_qkv.swapaxes(0, 1)), expected, strict=True):
                assert np.allclose(whole.of(found), right, atol=1e-3), (count, length)


@given(st.integers(1, 200), st.integers(1, 70))
def test_the_relative_terms_match_a_table_for_each_pair(length, reach):
    random, places = np.random.default_rng(length), np.arange(length)
    table, x = random.random((2 * reach + 1, 4), "f4"), random.random((2, 3, length, 4), "f4")
    by_pair = table[np.clip(places - places[:, None], -reach, reach) + reach]
    relative = kernels.RelativeTable(table, length, np.dtype("f4"))
    relative.write_products(x, products := np.full((2, 3, length, length), np.nan, "f4"))
    np.testing.assert_allclose(products, np.einsum("bhid,ijd->bhij", x, by_pair), rtol=1e-5)
    mixed = relative.sum_by_distance(products) @ relative.rows
    np.testing.assert_allclose(mixed, np.einsum("bhij,ijd->bhid", products, by_pair), rtol=1e-4)


def test_int8_keeps_the_small_inputs_beside_huge_ones():
    random = np.random.default_rng(0)
    x, weight = (random.standard_normal((n, 256), "f4") for n in (32, 48))
    x[:, 7], x[0], weight[:, 7] = 300, 0, 0.01

    def error(*outliers):
        linear = kernels.QuantizedLinear(weight, np.ones(48, "f4"), kernels.CENTRED, outliers)
        return np.abs(linear(x, onednn.empty((32, 48))) - (x @ weight.T + 1)).mean()

    assert error(7) < 0.3 < 3 < error()


@pytest.mark.parametrize("precision", kernels.cpu_precisions()[:-1])
def test_bert_base_keeps_its_vectors_whatever_their_neighbours(bert_base, precision):
    texts = ["降息", "加息", "沪深300", "央行宣布降准，北向资金全天净流入。", "原油期货", "黄金"]
    exact = TextEncoder(bert_base, 8).embed(texts)
    rounded = (encoder := TextEncoder(bert_base, 8, Hardware("cpu", precision))).embed(texts)
    assert 0.99 < cosines(exact - exact.mean(0), rounded - exact.mean(0)).min() < 0.999999
    np.testing.assert_allclose(encoder.embed(texts[:1])[0], rounded[0], atol=1e-6)


def test_int8_holds_on_a_processor_with_only_avx2(tmp_path):
    """Its sums of two products have 16 bits, and large weights would overflow them."""
    folder = write_model(tmp_path, hidden_size=256, scale=0.05, num_hidden_layers=1)
    command = [sys.executable, "-m", "ms_finkw", "embed", "--model", folder, "--layer", "-1"]
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    out = subprocess.check_output([*command, "--precision", "int8", "股票"], env=environment)
    exact = load_encoder(folder, layer=-1).embed(["股票"])[0]
    assert 0.999 < cosines(np.array(json.loads(out)), exact) < 0.9999999
