from collections import Counter

import numpy as np
import pytest

from ms_finkw import InputError
from ms_finkw.tasks.pretrain.plan import parse_plan
from ms_finkw.tasks.pretrain.task import Mixture

CORPORA = ["general", "news", "研报", "quant-wiki"]


@pytest.mark.parametrize(
    "typed",
    ["general -> news + 研报:50 -> quant-wiki", "General→研报＋NEWS ： 50-->quant-wiki "],
)
def test_spellings_of_one_plan_share_their_folders(typed):
    plan = parse_plan(typed, CORPORA)
    assert str(plan) == "general -> news + 研报:50 -> quant-wiki"
    assert [stage.folder for stage in plan.beginnings()] == [
        *("general", "general--news+研报@50", "general--news+研报@50--quant-wiki")
    ]


def test_weights_set_each_corpuss_share_of_an_epoch():
    (stage,) = plan = parse_plan("2.5 * news + .5*general + 1*研报", CORPORA)
    assert (str(plan), plan.folder) == (
        "0.5*general + 2.5*news + 研报",
        "0.5=general+2.5=news+研报",
    )
    corpora, random = ["g" * 10, "n" * 10, "r" * 4], np.random.default_rng(0)
    mixture = Mixture(corpora, stage.weights, None)
    drawn = [mixture.place(number, random) for number in list(mixture.numbers) * 20]
    assert Counter(corpus[0] for corpus, _ in drawn) == {"g": 100, "n": 500, "r": 80}
    assert len(set(drawn)) == 24


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("general -> ../news", "no --corpus is named ../news; there are general"),
        ("general ->", "a name is missing"),
        ("news + news", "twice in one stage"),
        ("news*2", "a weight comes before"),
        ("0*news", "a weight comes before"),
        ("news:0", "a number of steps"),
        (" -> ".join(["general"] * 40), "too long"),
    ],
)
def test_refusals(typed, message):
    with pytest.raises(InputError, match=message):
        parse_plan(typed, CORPORA)
