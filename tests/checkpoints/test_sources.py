"""Each format, as its own library writes it, gives its own model's outputs."""

import json

import foreign
import numpy as np
import pytest
import safetensors.numpy
from foreign import IDS, MASK, SEGMENTS, run_transformers, transformers_model, write_vocabulary
from support import VOCABULARY, write_model

from ms_finkw import InputError, convert, load_encoder
from ms_finkw.checkpoints.loading import load_checkpoint

PRETRAINING = ["pooler", "masked language model", "next sentence"]


def assert_computes(folder, expected):
    states = load_encoder(folder, layer=-1).graph(IDS, SEGMENTS, MASK)
    np.testing.assert_allclose(states[MASK > 0], np.asarray(expected)[MASK > 0], atol=1e-4)


@pytest.mark.parametrize("nezha", [False, True])
def test_tensorflow(tmp_path, nezha):
    states, logits = foreign.write_tensorflow(tmp_path / "tf", nezha)
    done = convert(tmp_path / "tf", tmp_path / "out")
    assert done.heads == [*PRETRAINING, "classifier"]
    assert "global_step" in done.dropped["training state"]
    assert_computes(tmp_path / "out", states)
    if not nezha:
        classifier = pytest.importorskip("transformers").BertForSequenceClassification
        found = run_transformers(classifier.from_pretrained(tmp_path / "out")).logits
        np.testing.assert_allclose(found.detach(), logits, atol=1e-4)

    data = tmp_path / "tf" / "model.ckpt-900.data-00000-of-00001"
    names = tmp_path / "out", data, data.with_suffix("")
    assert len({load_checkpoint(name).fingerprint(2) for name in names}) == 1
    data.write_bytes(data.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"model\.ckpt-900: truncated"):
        convert(tmp_path / "tf", tmp_path / "again")


@pytest.mark.parametrize("relative", [False, True])
def test_the_model_zoo(tmp_path, relative):
    states = foreign.write_zoo(tmp_path / "zoo", relative, crc_check=relative)
    done = convert(tmp_path / "zoo", tmp_path / "out")
    assert done.heads == PRETRAINING
    assert ("never used by this model" in done.dropped) == relative
    assert_computes(tmp_path / "out", states)


@pytest.mark.parametrize("relative", [False, True])
def test_the_zoos_tensors_with_its_other_config(tmp_path, relative):
    foreign.write_zoo(tmp_path, relative)
    path = tmp_path / "pretrain_config.yaml"
    path.write_text(path.read_text().replace(str(relative), str(not relative)))
    with pytest.raises(InputError, match=r"these look like .*tensors with a .*config"):
        load_checkpoint(tmp_path)


def test_a_tensor_that_mindspore_saved_in_slices(tmp_path, monkeypatch):
    foreign.write_zoo(tmp_path / "whole", False)
    monkeypatch.setattr("mindspore.train.serialization.SLICE_SIZE", 1)
    foreign.write_zoo(tmp_path / "sliced", False)
    assert (
        len({load_checkpoint(tmp_path / name).fingerprint(2) for name in ("whole", "sliced")}) == 1
    )


@pytest.mark.parametrize(
    ("dtype", "shard"), [("float32", "1GB"), ("float16", "40KB"), ("bfloat16", "40KB")]
)
def test_safetensors(tmp_path, dtype, shard):
    model = transformers_model().to(getattr(pytest.importorskip("torch"), dtype))
    model.save_pretrained(tmp_path / "in", max_shard_size=shard)
    write_vocabulary(tmp_path / "in")
    assert (tmp_path / "in" / "model.safetensors.index.json").exists() == (shard == "40KB")
    assert convert(tmp_path / "in", tmp_path / "out").heads == PRETRAINING
    assert_computes(tmp_path / "out", run_transformers(model.float().bert).last_hidden_state)


@pytest.mark.parametrize("zipped", [True, False])
def test_pytorch(tmp_path, zipped):
    model, folder = transformers_model(), tmp_path / "in"
    write_vocabulary(folder)
    model.config.save_pretrained(folder)
    save = pytest.importorskip("torch").save
    save(model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    assert (
        "cls.predictions.decoder.weight"
        in convert(folder, tmp_path / "out").dropped["a copy of another"]
    )

    ours = run_transformers(type(model).from_pretrained(tmp_path / "out"))
    for found, expected in zip(ours.values(), run_transformers(model).values(), strict=True):
        np.testing.assert_allclose(found.detach(), expected, atol=1e-4)
    assert_computes(tmp_path / "out", run_transformers(model.bert).last_hidden_state)


def test_a_decoder_of_its_own_is_carried(tmp_path):
    model = transformers_model("BertForMaskedLM", tie_word_embeddings=False)
    model.save_pretrained(tmp_path / "in")
    write_vocabulary(tmp_path / "in")
    convert(tmp_path / "in", tmp_path / "out", "pytorch")
    found = run_transformers(type(model).from_pretrained(tmp_path / "out")).logits
    np.testing.assert_allclose(found.detach(), run_transformers(model).logits, atol=1e-4)


def test_nezhas_buffers_are_dropped(tmp_path):
    folder = write_model(tmp_path / "in", "nezha")
    buffer = "nezha.encoder.layer.0.attention.self.relative_positions_encoding.positions_encoding"
    tensors = safetensors.numpy.load_file(folder / "model.safetensors") | {buffer: np.zeros(2)}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    assert convert(folder, tmp_path / "out").dropped == {"follows from the config": [buffer]}


def test_a_vocabulary_as_transformers_saves_it(tmp_path):
    folder = write_model(tmp_path)
    tokenizer = pytest.importorskip("transformers").BertTokenizerFast.from_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "vocab.txt").unlink()
    assert json.loads((folder / "tokenizer.json").read_bytes())["model"]
    assert load_checkpoint(folder).tokenizer.vocabulary == VOCABULARY
