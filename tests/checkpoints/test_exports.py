"""A scorer gives the same probabilities wherever it is taken."""

import foreign
import numpy as np
import pytest
from foreign import IDS, MASK, SEGMENTS
from scipy.special import softmax

from ms_finkw import convert
from ms_finkw.keywords.pair_scorer import TextKeywordPair
from ms_finkw.keywords.scorers import load_scorer


def run_export(folder, *inputs):
    if (folder / "model.onnx").exists():
        session = pytest.importorskip("onnxruntime").InferenceSession(folder / "model.onnx")
        names = "input_ids", "token_type_ids", "attention_mask"
        return session.run(None, {k: x.astype("i8") for k, x in zip(names, inputs, strict=True)})[0]
    import mindspore as ms

    graph = ms.nn.GraphCell(ms.load(str(folder / "model.mindir")))
    return graph(*map(ms.Tensor, inputs)).asnumpy()


def probabilities(folder):
    lengths = MASK.sum(1).astype(int)
    pairs = [TextKeywordPair(IDS[row, :n], SEGMENTS[row, :n]) for row, n in enumerate(lengths)]
    return load_scorer(folder).probabilities(pairs, len(pairs))


@pytest.mark.parametrize("kind", ["bert", "nezha"])
def test_a_fine_tuned_scorer_everywhere(fine_tuned, tmp_path, kind):
    scorer = fine_tuned(kind, "pair")
    expected = probabilities(scorer)
    for to in ("mindir", "onnx"):
        folder = tmp_path / "导出 结果" / to
        assert convert(scorer, folder, to).heads == ["pooler", "classifier"]
        padded = run_export(folder, IDS, SEGMENTS, MASK)
        alone = run_export(folder, IDS[1:, :23], SEGMENTS[1:, :23], MASK[1:, :23])
        found = softmax(np.concatenate([padded, alone]), axis=1)[:, 1]
        np.testing.assert_allclose(found, expected[[0, 1, 1]], atol=1e-4)

    convert(scorer, tmp_path / "bin", "pytorch")
    np.testing.assert_array_equal(probabilities(tmp_path / "bin"), expected)
    if kind == "bert":
        auto = pytest.importorskip("transformers").AutoModelForSequenceClassification
        logits = foreign.run_transformers(auto.from_pretrained(tmp_path / "bin")).logits
        np.testing.assert_allclose(logits.softmax(1)[:, 1].detach(), expected, atol=1e-4)


def test_an_encoder_gives_its_states(tmp_path):
    expected = foreign.write_zoo(tmp_path / "zoo", relative=True)
    done = convert(tmp_path / "zoo", tmp_path / "out", "onnx")
    assert "bert.cls1.output_bias" in done.dropped["not part of an export"]
    pytest.importorskip("onnx").checker.check_model(tmp_path / "out" / "model.onnx", True)
    states = run_export(tmp_path / "out", IDS, SEGMENTS, MASK)
    np.testing.assert_allclose(states[MASK > 0], expected[MASK > 0], atol=1e-4)
