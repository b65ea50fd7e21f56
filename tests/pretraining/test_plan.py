import pytest

from ms_finkw import InputError
from ms_finkw.pretraining.plan import parse_plan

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


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("general -> ../news", "no --corpus is named ../news; there are general"),
        ("general ->", "a name is missing"),
        ("news + news", "twice in one stage"),
        ("news:0", "a number of steps"),
        (" -> ".join(["general"] * 40), "too long"),
    ],
)
def test_refusals(typed, message):
    with pytest.raises(InputError, match=message):
        parse_plan(typed, CORPORA)
