import numpy as np
import pytest
from support import edit_config, edit_tensors, write_model

from ms_finkw import InputError
from ms_finkw.checkpoints.loading import load_checkpoint

QUERY = "encoder.layer.1.attention.self.query.weight"


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: {k: v for k, v in t.items() if k != QUERY}, f"missing {QUERY}"),
        (lambda t: t | {"adapter.weight": t[QUERY]}, "unexpected adapter.weight"),
        (lambda t: t | {QUERY: t[QUERY][:5]}, rf"{QUERY} has shape \(5, 32\)"),
        (lambda t: {f"adam_m.{k}": v for k, v in t.items()}, "missing embeddings.word_embed"),
        (lambda t: t | {f"bert.{QUERY}": t[QUERY]}, "one tensor twice"),
        (lambda t: t | {QUERY: t[QUERY].astype("i1")}, f"{QUERY} is I8"),
        (lambda t: t | {QUERY: t[QUERY] * np.nan}, f"{QUERY} holds NaN"),
    ],
)
def test_a_wrong_tensor_is_named(folder, edit, message):
    edit_tensors(folder, edit)
    with pytest.raises(InputError, match=message):
        dict(load_checkpoint(folder).weights(2))


@pytest.mark.parametrize(
    ("tensors", "config", "message"),
    [
        ("nezha", "bert", "NEZHA tensors with a BERT config"),
        ("bert", "nezha", "BERT tensors with a NEZHA config"),
    ],
)
def test_the_other_models_config(tmp_path, tensors, config, message):
    edit_config(write_model(tmp_path, tensors), model_type=config)
    with pytest.raises(InputError, match=message):
        load_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "roberta"}, "model_type is 'roberta'"),
        ({"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"is_decoder": True}, "is_decoder"),
        ({"hidden_size": "32"}, "hidden_size must be a positive number"),
        ({"num_attention_heads": 5}, "not a multiple"),
        ({"vocab_size": 7}, "the config says 7"),
    ],
)
def test_a_setting_that_would_compute_something_else(folder, settings, message):
    edit_config(folder, **settings)
    with pytest.raises(InputError, match=message):
        load_checkpoint(folder)


def test_a_truncated_file(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated, or not a safetensors file"):
        load_checkpoint(folder)


def test_prefixes_old_norm_names_and_heads_change_nothing(folder):
    def as_released(tensors):
        old = {
            "bert." + k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v
            for k, v in tensors.items()
        }
        return old | {"cls.predictions.bias": np.zeros(3, "f4")}

    before = load_checkpoint(folder).fingerprint(2)
    edit_tensors(folder, as_released)
    assert load_checkpoint(folder).fingerprint(2) == before


def test_a_fingerprint_sees_its_own_layers_only(folder):
    before = [load_checkpoint(folder).fingerprint(depth) for depth in (1, 2)]
    edit_tensors(folder, lambda t: t | {QUERY: t[QUERY] + 1})
    assert load_checkpoint(folder).fingerprint(1) == before[0]
    assert load_checkpoint(folder).fingerprint(2) != before[1]
