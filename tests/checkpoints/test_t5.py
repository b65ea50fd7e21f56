import io

import numpy as np
import pytest
import sentencepiece
from support import GLOSSARY, edit_config, edit_tensors, write_t5

from ms_finkw import InputError, convert
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.checkpoints.t5_family import T5S


@pytest.fixture
def t5(tmp_path):
    return write_t5(tmp_path / "t5")


@pytest.mark.parametrize("to", ["pytorch", "mindspore"])
def test_it_is_the_same_in_every_format(t5, tmp_path, to):
    edit_tensors(t5, lambda x: x | {"encoder.embed_tokens.weight": x["shared.weight"].copy()})
    assert convert(t5, tmp_path / "copy", to).dropped == {
        "a copy of another": ["encoder.embed_tokens.weight"]
    }
    assert load_checkpoint(tmp_path / "copy", T5S).identity() == load_checkpoint(t5, T5S).identity()


def test_word_pieces_come_back_as_text(t5):
    tokenizer = load_checkpoint(t5, T5S).tokenizer
    ids = [tokenizer.sentinels[0], *tokenizer.ids("沪深300指数，etf fund"), tokenizer.end, 0]
    assert tokenizer.text(ids) == "沪深300指数，etf fund"


def test_sentence_pieces_come_back_as_text_and_sentinels_follow_them(t5):
    model, size = io.BytesIO(), load_checkpoint(t5, T5S).config.vocab_size - 100
    lines = GLOSSARY.read_text("utf-8").splitlines()[:30]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        minloglevel=2,
        model_type="bpe",
    )
    (t5 / "vocab.txt").unlink()
    (t5 / "spiece.model").write_bytes(model.getvalue())
    tokenizer = load_checkpoint(t5, T5S).tokenizer
    assert tokenizer.sentinels[::99] == [size + 99, size]
    assert tokenizer.text([size + 99, *tokenizer.ids("股票 市场")]) == "股票 市场"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t5: edit_config(t5, feed_forward_proj="relu"), "only T5 v1.1"),
        (lambda t5: edit_config(t5, d_ff=64), r"wi_0\.weight has shape"),
        (lambda t5: edit_config(t5, d_kv=None), "d_kv must be a positive number"),
        (lambda t5: edit_config(t5, eos_token_id=10**6), "eos_token_id must be"),
        (lambda t5: edit_config(t5, num_decoder_layers=2), "missing decoder.block.1"),
        (
            lambda t5: edit_tensors(t5, lambda x: x | {"extra": np.ones(1, "f4")}),
            "unexpected extra",
        ),
        (lambda t5: (t5 / "vocab.txt").rename(t5 / "spiece.model"), "not a SentencePiece model"),
    ],
)
def test_refusals(t5, damage, message):
    damage(t5)
    with pytest.raises(InputError, match=message):
        load_checkpoint(t5, T5S)


def test_neither_family_passes_for_the_other(t5, tiny_bert, tmp_path):
    with pytest.raises(InputError, match="is a T5, and this needs a BERT"):
        load_checkpoint(t5)
    with pytest.raises(InputError, match="this needs a T5"):
        load_checkpoint(tiny_bert, T5S)
    with pytest.raises(InputError, match="goes only to safetensors"):
        convert(t5, tmp_path / "export", "onnx")
