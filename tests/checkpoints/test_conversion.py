import hashlib
import json
import os
import resource
import shlex
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
import safetensors.numpy
from support import Trap, edit_config, edit_tensors, largest_difference, write_model

from ms_finkw import InputError, convert
from ms_finkw.checkpoints import formats
from ms_finkw.checkpoints.encoder_family import head_shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.checkpoints.locate import locate

QUERY = "encoder.layer.1.attention.self.query.weight"


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")


@pytest.fixture
def refuses(finkw, tmp_path):
    def check(source, message, *flags):
        before = set(tmp_path.rglob("*"))
        status, out, err = finkw("convert", source, tmp_path / "new" / "out", *flags)
        assert (status, out, len(err.splitlines())) == (2, "", 1)
        assert message in err
        assert set(tmp_path.rglob("*")) == before

    return check


def test_bert_base_through_mindspore_and_back_is_bit_identical(tmp_path, bert_base):
    def digests(folder):
        tensors = safetensors.numpy.load_file(folder / "model.safetensors")
        return {
            name.replace("gamma", "weight").replace("beta", "bias"): hashlib.sha256(x).digest()
            for name, x in tensors.items()
        }

    convert(bert_base.name, tmp_path / "there", "mindspore")
    convert(tmp_path / "there", tmp_path / "back")
    assert digests(tmp_path / "back") == digests(locate(bert_base.name).weights.parent)


@pytest.mark.parametrize("to", ["mindspore", "pytorch"])
def test_there_and_back(tmp_path, to):
    source = write_model(tmp_path / "in", "nezha", hidden_act="gelu_new", layer_norm_eps=1e-5)
    for origin, dest, kind in (("in", "first", "safetensors"), ("first", "there", to)):
        convert(tmp_path / origin, tmp_path / dest, kind)
    convert(tmp_path / "there", tmp_path / "back")
    assert largest_difference(tmp_path / "first", tmp_path / "back") == 0
    assert load_checkpoint(tmp_path / "back").config == load_checkpoint(source).config


def test_mindspore_reads_our_ckpt(model, tmp_path):
    import mindspore as ms

    convert(model, tmp_path / "out", "mindspore")
    found = ms.load_checkpoint(str(tmp_path / "out" / "mindspore.ckpt"))
    for name, value in safetensors.numpy.load_file(model / "model.safetensors").items():
        np.testing.assert_array_equal(found.pop(f"bert.{name}").asnumpy(), value)
    assert not found


@pytest.mark.parametrize("to", formats.WRITERS)
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(model, tmp_path, refuses, to, share):
    convert(model, tmp_path / "in", to)
    path = tmp_path / "in" / formats.WRITERS[to].file
    os.truncate(path, int(path.stat().st_size * share))
    refuses(path, f"{path}: truncated")


@pytest.mark.parametrize("name", ["model.safetensors", "vocab.txt"])
def test_a_git_lfs_pointer(model, refuses, name):
    (model / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    refuses(model, f"{name} is a Git LFS pointer")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_of_more_than_tensors(model, refuses, zipped):
    torch, path = pytest.importorskip("torch"), model / "weights.bin"
    for extra, message in ((Trap(model / "ran"), "(posix.mkdir)"), (3, "by name (epoch)")):
        torch.save({"epoch": extra}, path, _use_new_zipfile_serialization=zipped)
        refuses(path, f"holds more than tensors {message}")


def test_a_vocabulary_of_the_wrong_size(model, refuses):
    with (model / "vocab.txt").open("a") as file:
        file.write("more\n")
    refuses(model, "vocab.txt: this vocabulary has")
    edit_config(model, vocab_size=len((model / "vocab.txt").read_bytes().splitlines()))
    refuses(model, "a row for each token of the vocabulary")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: {k: v for k, v in t.items() if k != QUERY}, f"missing {QUERY}"),
        (lambda t: {f"adam_m.{k}": v for k, v in t.items()}, "nothing but training state"),
        (lambda t: t | {"pooler.dense.weight": t[QUERY]}, "missing pooler.dense.bias"),
        (lambda t: t | {QUERY: t[QUERY] * np.nan}, "holds NaN"),  # found only while writing
    ],
)
def test_wrong_tensors(model, refuses, edit, message):
    edit_tensors(model, edit)
    refuses(model, message, "--to", "mindspore")


def test_an_unknown_tensor_goes_only_when_asked(model, refuses, finkw, tmp_path):
    edit_tensors(model, lambda t: t | {"crf.transitions": t[QUERY]})
    refuses(model, "unexpected crf.transitions")
    status, out, _ = finkw("convert", model, tmp_path / "out", "--drop", "crf.*")
    assert status == 0
    assert "1, as asked: crf.transitions" in out


def test_a_copy_that_differs_is_not_kept(model, refuses, monkeypatch):
    real = formats.WRITERS["safetensors"]

    def write(path, tensors):
        real.write(path, ((name, x * 2) for name, x in tensors))

    monkeypatch.setitem(formats.WRITERS, "safetensors", real._replace(write=write))
    refuses(model, "differed from it when read back")


def test_nothing_is_overwritten(model, tmp_path):
    with pytest.raises(InputError, match="is not empty"):
        convert(model, model)
    (tmp_path / "empty").mkdir()
    convert(model, tmp_path / "empty")
    names = {"config.json", "model.safetensors", "tokenizer_config.json", "vocab.txt"}
    assert {path.name for path in (tmp_path / "empty").iterdir()} == names


@pytest.mark.parametrize("to", ["safetensors", "pytorch"])
def test_a_full_disk(model, tmp_path, to):
    result = subprocess.run(
        [sys.executable, "-m", "ms_finkw", "convert", model, tmp_path / "out", "--to", to],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "cannot write to" in result.stderr) == (2, True), result.stderr
    assert list(tmp_path.iterdir()) == [model]


def test_the_config_and_the_vocabulary_from_elsewhere(model, tmp_path, refuses):
    (model / "config.json").rename(config := tmp_path / "c.json")
    (model / "vocab.txt").rename(vocab := tmp_path / "v.txt")
    refuses(model, "no config.json and no vocab.txt")
    edit = json.loads(config.read_text()) | {"id2label": {"0": "跌", "1": "涨"}}
    config.write_text(json.dumps(edit))
    convert(model, tmp_path / "out", config=config, vocab=vocab)
    assert json.loads((tmp_path / "out" / "config.json").read_bytes()).items() >= edit.items()


def test_several_checkpoints_are_not_chosen_between(model, refuses):
    (model / "model.safetensors").unlink()
    for step in (100, 200):
        (model / f"bert-{step}.ckpt").touch()
    refuses(model, "holds bert-100.ckpt, bert-200.ckpt; give the path of one")


def test_weights_that_are_passed_over_are_named(model, finkw, tmp_path):
    (model / "best.pt").touch()
    assert "model.safetensors, and not best.pt" in finkw("convert", model, tmp_path / "out").err


def test_a_classifier_without_a_pooler_tags_tokens(model, tmp_path):
    head = {"classifier.weight": np.ones((5, 32), "f4"), "classifier.bias": np.ones(5, "f4")}
    edit_tensors(model, lambda t: t | head)
    assert convert(model, tmp_path / "out").model.endswith("as BertForTokenClassification")


def test_a_missing_extra_gets_its_command(model, refuses, monkeypatch):
    monkeypatch.setattr(metadata, "distributions", lambda name: ())
    command = f"{shlex.quote(sys.executable)} -m pip install 'torch>=2.6'"
    refuses(model, f"needs the extra ms-finkw[bin]: {command}", "--to", "pytorch")


@pytest.mark.parametrize("has_decoder_bias", [False, True])
def test_a_head_that_was_not_resized_with_the_embeddings(tmp_path, has_decoder_bias):
    source = write_model(tmp_path / "source")
    config = load_checkpoint(source).config
    shapes = head_shapes(config)["masked language model"]
    head = {name: np.ones(shape, "f4") for name, shape in shapes.items()}
    expected = np.r_[np.ones(config.vocab_size - 2), 0, 0].astype("f4") + has_decoder_bias
    head["cls.predictions.bias"] = head["cls.predictions.bias"][:-2]
    head |= {"cls.predictions.decoder.bias": expected} if has_decoder_bias else {}
    edit_tensors(source, lambda tensors: tensors | head)
    convert(source, tmp_path / "copy")
    assert np.array_equal(load_checkpoint(tmp_path / "copy").read("cls.predictions.bias"), expected)
