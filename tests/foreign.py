"""Small random checkpoints as other code bases write them, with what those compute.

Nothing here uses our name tables or cells.
"""

import json

import numpy as np
import pytest
from scipy import special
from support import TINY, VOCABULARY

WIDTH, INNER, HEADS = TINY["hidden_size"], TINY["intermediate_size"], TINY["num_attention_heads"]
SIZE = WIDTH // HEADS
_random = np.random.default_rng(0)
IDS = _random.integers(len(VOCABULARY), size=(2, 70), dtype=np.int32)  # beyond any NEZHA's reach
SEGMENTS = _random.integers(2, size=IDS.shape, dtype=np.int32)
MASK = (np.arange(70) < np.array([[70], [23]])).astype(np.float32)


def write_vocabulary(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", "utf-8")


def transformers_model(kind="BertForPreTraining", **settings):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    model = getattr(transformers, kind)(transformers.BertConfig(**TINY, **settings))
    for name, weight in model.named_parameters():
        weight.detach().normal_(float(name.endswith("LayerNorm.weight")), 0.2)
    return model.eval().requires_grad_(False)


def run_transformers(model):
    import torch

    return model(*(torch.tensor(x).long() for x in (IDS, MASK, SEGMENTS)))


def relative_rows(reach):
    places = np.arange(IDS.shape[1])
    return np.clip(places[None, :] - places[:, None], -reach, reach) + reach


def write_tensorflow(folder, nezha):
    """A TensorFlow 1 graph in Google's variable scopes, with an optimizer's slots.

    Returns its last states and its classifier's logits.
    """
    tf = pytest.importorskip("tensorflow").compat.v1
    scope, random = tf.variable_scope, np.random.default_rng(1)

    def variable(name, *shape, mean=0):
        return tf.get_variable(name, initializer=random.normal(mean, 0.2, shape).astype("f4"))

    def dense(name, x, units=WIDTH):
        with scope(name):
            return x @ variable("kernel", x.shape[-1], units) + variable("bias", units)

    def norm(x):
        with scope("LayerNorm"):
            beta, gamma = variable("beta", WIDTH), variable("gamma", WIDTH, mean=1)
            return tf.nn.batch_normalization(
                x, *tf.nn.moments(x, [2], keepdims=True), beta, gamma, 1e-12
            )

    def gelu(x):
        return x * (1 + tf.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2

    angles = relative_rows(64)[..., None] / 10000 ** (np.arange(SIZE) // 2 * 2 / SIZE)
    table = nezha * np.where(np.arange(SIZE) % 2, np.cos(angles), np.sin(angles)).astype("f4")
    with tf.Graph().as_default(), tf.Session() as session:
        with scope("bert/embeddings"):
            x = tf.gather(variable("word_embeddings", len(VOCABULARY), WIDTH), IDS)
            x += tf.gather(variable("token_type_embeddings", 2, WIDTH), SEGMENTS)
            x = norm(x if nezha else x + variable("position_embeddings", 512, WIDTH)[:70])
        for n in range(2):
            with scope(f"bert/encoder/layer_{n}"):
                q, k, v = (
                    tf.reshape(dense(f"attention/self/{part}", x), (2, 70, HEADS, SIZE))
                    for part in ("query", "key", "value")
                )
                scores = tf.einsum("bihd,bjhd->bhij", q, k) + tf.einsum("bihd,ijd->bhij", q, table)
                p = tf.nn.softmax(scores / SIZE**0.5 - 1e4 * (1 - MASK[:, None, None]))
                mixed = tf.einsum("bhij,bjhd->bihd", p, v) + tf.einsum("bhij,ijd->bihd", p, table)
                with scope("attention/output"):
                    x = norm(x + dense("dense", tf.reshape(mixed, x.shape)))
                inner = gelu(dense("intermediate/dense", x, INNER))
                with scope("output"):
                    x = norm(x + dense("dense", inner))
        pooled = tf.tanh(dense("bert/pooler/dense", x[:, 0]))
        logits = tf.matmul(pooled, variable("output_weights", 3, WIDTH), transpose_b=True)
        logits += variable("output_bias", 3)
        with scope("cls/predictions"):
            variable("output_bias", len(VOCABULARY))
            with scope("transform"):
                norm(dense("dense", x))
        with scope("cls/seq_relationship"):
            variable("output_weights", 2, WIDTH), variable("output_bias", 2)
        for weight in tf.trainable_variables():
            for slot in ("lamb_m", "lamb_v") if nezha else ("adam_m", "adam_v"):
                variable(f"{weight.op.name}/{slot}", *weight.shape)
        tf.train.get_or_create_global_step()
        session.run(tf.global_variables_initializer())
        write_vocabulary(folder)
        tf.train.Saver().save(session, str(folder / "model.ckpt"), 900, write_meta_graph=False)
        settings = TINY | {"hidden_act": "gelu", "use_relative_position": nezha}
        (folder / "bert_config.json").write_text(json.dumps(settings))
        return session.run((x, logits))


def write_zoo(folder, relative, **how):
    """A pre-training checkpoint of MindSpore's model zoo. Returns its last states, by NumPy."""
    import mindspore as ms

    tensors, random = {}, np.random.default_rng(2)

    def weight(name, *shape, mean=0.0, scale=0.2):
        tensors[name] = random.normal(mean, scale, shape).astype("f4")
        return tensors[name].astype(float)

    def dense(name, x, units=WIDTH):
        return x @ weight(f"{name}.weight", units, x.shape[-1]).T + weight(f"{name}.bias", units)

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-7)
        gamma = weight(f"{name}.layernorm.gamma", WIDTH, mean=1)
        return x * gamma + weight(f"{name}.layernorm.beta", WIDTH)

    def embedding(name, rows):  # so small that epsilon shows
        return weight(f"bert.bert.bert_embedding_{name}.embedding_table", rows, WIDTH, scale=1e-3)

    x = embedding("lookup", len(VOCABULARY))[IDS]
    x += embedding("postprocessor.token_type_embedding", 2)[SEGMENTS]
    positions = embedding("postprocessor.full_position_embedding", 512)[:70]
    x = norm("bert.bert.bert_embedding_postprocessor", x if relative else x + positions)
    for layer in (f"bert.bert.bert_encoder.layers.{n}" for n in range(2)):
        q, k, v = (
            dense(f"{layer}.attention.attention.{part}_layer", x).reshape(2, 1, 70, HEADS, SIZE)
            for part in ("query", "key", "value")
        )
        if relative:
            name = "attention.attention._generate_relative_positions_embeddings.embeddings_table"
            table = weight(f"{layer}.{name}", 33, SIZE)[relative_rows(16)][:, :, None]
            k, v = k + table, v + table  # [batch, i, j, head, d]
        scores = (q.swapaxes(1, 2) * k).sum(-1) / SIZE**0.5 - 1e4 * (1 - MASK[:, None, :, None])
        mixed = (special.softmax(scores, axis=2)[..., None] * v).sum(2).reshape(x.shape)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed))
        h = dense(f"{layer}.intermediate", x, INNER)
        h *= (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", h))
    dense("bert.cls2.dense", dense("bert.bert.dense", x), 2)
    norm("bert.cls1", dense("bert.cls1.dense", x))
    weight("bert.cls1.output_bias", len(VOCABULARY))
    tensors |= {f"lamb_{slot}.{name}": value for slot in "mv" for name, value in tensors.items()}

    write_vocabulary(folder)
    records = [{"name": name, "data": ms.Tensor(value)} for name, value in tensors.items()]
    ms.save_checkpoint(
        records, str(folder / "bert-40_1.ckpt"), append_dict={"epoch_num": 40}, **how
    )
    settings = TINY | {"hidden_act": '"gelu"', "use_relative_positions": relative}
    lines = "".join(f"    {key}: {value}\n" for key, value in settings.items())
    (folder / "pretrain_config.yaml").write_text(
        f"bert_network: 'mine'\nbase_net_cfg:\n    hidden_size: 768\nmine_net_cfg:\n{lines}"
        "    dtype: mstype.float32\n---\nbert_network: 'which of them'\n"
    )
    return x
