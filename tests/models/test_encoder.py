import json

import numpy as np
import pytest
from scipy import special, stats
from support import FIXTURES, VOCABULARY, write_model

from ms_finkw import load_encoder
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.models.relative import sinusoids
from ms_finkw.runtime.batching import pad


def transformers_states(model, ids, segments, mask):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    bert = transformers.BertModel.from_pretrained(model, add_pooling_layer=False).eval()
    ids, segments, mask = (torch.tensor(x).long() for x in (ids, segments, mask))
    with torch.no_grad():
        output = bert(ids, mask, segments, output_hidden_states=True)
    return [states.numpy() for states in output.hidden_states]


@pytest.fixture(params=["kernels", "plain operators"])
def either_way(request, monkeypatch):
    if request.param != "kernels":
        monkeypatch.setattr("ms_finkw.runtime.device.cpu_precisions", tuple)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("gelu", "layer"), [("gelu", -1), ("gelu_new", -1), ("gelu", 0)])
def test_bert_matches_transformers_padded_or_not(tmp_path, gelu, layer):
    folder = write_model(tmp_path, hidden_act=gelu)
    random = np.random.default_rng(0)
    ids, mask = pad([random.integers(len(VOCABULARY), size=n) for n in (40, 17, 1)])
    segments = random.integers(2, size=ids.shape, dtype=np.int32)
    expected = transformers_states(folder, ids, segments, mask)[layer]

    graph = load_encoder(folder, layer=layer).graph
    real = mask > 0
    np.testing.assert_allclose(graph(ids, segments, mask)[real], expected[real], atol=2e-5)
    alone = graph(ids[1:2, :17], segments[1:2, :17], mask[1:2, :17])
    np.testing.assert_allclose(alone[0], expected[1, :17], atol=2e-5)


def test_bert_base_matches_transformers(bert_base):
    texts = ["央行宣布降准，沪深300指数大涨，北向资金全天净流入。", "降息"]
    ids, mask = pad([bert_base.tokenizer.framed(bert_base.tokenizer(text).ids) for text in texts])
    segments = np.zeros_like(ids)
    expected = transformers_states(bert_base.name, ids, segments, mask)[-1]
    states = TextEncoder(bert_base, -1).graph(ids, segments, mask)
    np.testing.assert_allclose(states[mask > 0], expected[mask > 0], atol=1e-4)


@pytest.fixture(scope="module")
def nezha():
    return load_encoder(FIXTURES / "tiny-nezha", layer=-1)


def test_nezha_matches_transformers_4(nezha):
    cases = json.loads((FIXTURES / "tiny-nezha" / "expected.json").read_text("utf-8"))
    vectors = nezha.embed([case["text"] for case in cases])
    np.testing.assert_allclose(vectors, [case["mean_of_last_layer"] for case in cases], atol=1e-4)


@pytest.mark.parametrize("length", [1, 65, 66, 130, 513])
def test_padding_changes_nothing_in_nezha(nezha, length):
    sequence = np.random.default_rng(length).integers(30, size=length)
    (alone, alone_mask), (both, both_mask) = pad([sequence]), pad([sequence, [5] * (length + 70)])
    expected = nezha.graph(alone, np.zeros_like(alone), alone_mask)[0]
    padded = nezha.graph(both, np.zeros_like(both), both_mask)[0, :length]
    np.testing.assert_allclose(padded, expected, atol=1e-4)


def test_distance_zero_has_the_released_values():
    np.testing.assert_allclose(sinusoids(129, 64)[64, :2], [0.9200, 0.3919], atol=5e-5)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("length", [1, 4, 9])
def test_relative_attention_matches_its_equations(tmp_path, length):
    """With K = 3, against the [L, L, d] array that the released code builds."""
    folder = write_model(tmp_path, "nezha", max_relative_position=3, num_hidden_layers=1)
    ids = np.arange(5, 5 + length)
    w = dict(load_checkpoint(folder).weights(1))

    def dense(name, x):
        return x @ w[f"layers.0.{name}.weight"].T + w[f"layers.0.{name}.bias"]

    def norm(name, x):
        return stats.zscore(x, axis=1) * w[f"{name}.gamma"] + w[f"{name}.beta"]

    x = norm("embeddings.norm", w["embeddings.words"][ids] + w["embeddings.segments"][0])
    q, k, v = dense("attention.qkv", x).reshape(length, 3, 4, 8).transpose(1, 2, 0, 3)
    table = sinusoids(7, 8)[np.clip(ids - ids[:, None], -3, 3) + 3]
    weights = special.softmax((q[:, :, None] * (k[:, None] + table)).sum(-1) / 8**0.5, axis=-1)
    mixed = (weights[..., None] * (v[:, None] + table)).sum(2).transpose(1, 0, 2)
    x = norm("layers.0.attention_norm", x + dense("attention.out", mixed.reshape(length, 32)))
    inner = dense("up", x)
    expected = norm("layers.0.output_norm", x + dense("down", inner * stats.norm.cdf(inner)))

    ((_, states),) = load_encoder(folder, layer=-1).states([ids])
    np.testing.assert_allclose(states, expected, atol=2e-5)
