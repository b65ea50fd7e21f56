import shutil

import numpy as np
import pytest
from scipy.special import logit
from support import edit_config, edit_tensors, write_model

from ms_finkw import InputError, load_encoder
from ms_finkw.keywords.one_pass import OnePassScorer, split_into_windows
from ms_finkw.keywords.scorers import BUILT_IN, load_scorer
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.tasks.scorer.head import average_heads, initial_head
from ms_finkw.text.segmenter import segment


def test_the_head_computes_its_equation(tiny_scorer):
    scorer = load_scorer(tiny_scorer)
    text = "债券市场的利率上升，债券价格下跌。"
    passage = Passage(text, find_terms(segment(text)))
    (window,) = split_into_windows(passage, scorer.encoder.tokenizer, 512)
    ((_, x),) = scorer.encoder.states([window.ids])

    head, logits = scorer.head, []
    matrices, biases = np.split(head["tokens.weight"], 5), np.split(head["tokens.bias"], 5)
    for a, b, features in zip(window.first, window.last, window.features, strict=True):
        parts = [x[a : b + 1].mean(0), x[a], x[b], x[a - 1], x[b + 1]]
        hidden = (
            sum(map(np.dot, matrices, parts)) + sum(biases) + head["features.weight"] @ features
        )
        logits.append(head["out.weight"][0] @ np.maximum(hidden, 0) + head["out.bias"][0])
    means = np.bincount(window.terms, logits) / np.bincount(window.terms)
    np.testing.assert_allclose(scorer.score([passage])[0], 1 / (1 + np.exp(-means)), rtol=1e-4)


def test_the_mean_of_heads_is_one_head(tiny_encoder):
    heads = [initial_head(32, np.random.default_rng(seed), 4) for seed in range(2)]
    text = "债券市场的利率上升"
    passages = [Passage(text, find_terms(segment(text)))]
    *members, joint = (
        logit(OnePassScorer(tiny_encoder, head, {}).score(passages)[0])
        for head in (*heads, average_heads(heads))
    )
    np.testing.assert_allclose(joint, np.mean(members, axis=0), atol=1e-4)


def test_a_scorer_runs_on_its_own_encoder_only(tiny_scorer, tiny_bert, tmp_path):
    other = write_model(tmp_path / "other", seed=1)
    copy = shutil.copytree(tiny_bert, tmp_path / "copy")

    def encoder_given(**where):
        return load_scorer(tiny_scorer, **where).describe()["scorer_encoder"]

    assert encoder_given(at_hand=load_encoder(other)) == str(tiny_bert)
    assert encoder_given(at_hand=load_encoder(copy)) == encoder_given(encoder=copy) == str(copy)
    with pytest.raises(InputError, match="does not hold the weights"):
        encoder_given(encoder=other)


def test_folders_that_are_no_usable_scorer(tiny_scorer, tiny_bert, tmp_path):
    with pytest.raises(InputError, match="not a scorer"):
        load_scorer(tiny_bert)
    copy = shutil.copytree(tiny_scorer, tmp_path / "copy")
    edit_tensors(copy, lambda t: t | {"tokens.bias": t["tokens.bias"][1:]})
    with pytest.raises(InputError, match=r"tokens\.bias"):
        load_scorer(copy)
    edit_config(copy, finkw={"kind": "one-pass", "format_version": 99})
    with pytest.raises(InputError, match="a later ms-finkw"):
        load_scorer(copy)


def test_the_built_in_scorer_is_small_and_credits_its_data():
    assert sum(path.stat().st_size for path in BUILT_IN.iterdir()) < 2e6
    assert "CSL" in (BUILT_IN / "config.json").read_text("utf-8")
