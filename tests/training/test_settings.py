import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_finkw import InputError
from ms_finkw.training.settings import TrainingArguments
from ms_finkw.training.trainer import example_at


def test_the_papers_run():
    assert TrainingArguments().total_steps(534_893) == 16_716  # 4 epochs in batches of 128


def test_googles_schedule():
    rates = [TrainingArguments(rate=1.0).rate_at(step, 100) for step in (0, 5, 10, 50, 99)]
    assert rates == pytest.approx([0, 0.5, 0.9, 0.5, 0.01])


@given(st.integers(1, 50), st.integers(0, 3), st.integers(0, 99))
def test_an_epoch_has_every_example_once(examples, epoch, seed):
    positions = range(epoch * examples, (epoch + 1) * examples)
    seen = [example_at(position, examples, seed) for position in positions]
    assert sorted(seen) == list(range(examples))


def test_epochs_differ_in_their_order():
    seen = [example_at(position, 20, 0) for position in range(40)]
    assert seen[:20] != seen[20:]


@pytest.mark.parametrize("setting", [{"batch": 0}, {"rate": float("nan")}, {"dropout": 1}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(InputError, match=f"--{min(setting)} must be"):
        TrainingArguments(**setting)
