import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_finkw import InputError
from ms_finkw.common.outputs import escape_formula, unescape_formula
from ms_finkw.inputs.cells import parse_numbers
from ms_finkw.inputs.dates import parse_dates

FORMS = [
    "{0:%Y-%m-%d}",
    "{0:%Y%m%d}",
    "{0.year}/{0.month}/{0.day}",
    "{0.year}年{0.month}月{0.day}日",
    "{0:%Y-%m-%d} 15:00:00",
    "{0:%b} {0.day}, {0.year}",
    "{0:%d/%m/%Y}",
    "{0:%m/%d/%Y}",
    "{0:%d %B %Y}",
    "{0:%a}, {0:%b} {0.day}, {0.year}",
    "{0:%Y-%m-%d},一",
]


@given(st.dates(datetime.date(1990, 1, 1), datetime.date(2090, 1, 1)), st.sampled_from(FORMS))
def test_a_month_of_dates_in_any_spelling(first, form):
    days = [first + datetime.timedelta(n) for n in range(31)]
    assert list(parse_dates([form.format(day) for day in days]).date) == days


def test_day_and_month_are_never_guessed():
    with pytest.raises(InputError, match="cannot tell day from month"):
        parse_dates(["06/01/2025", "07/01/2025"])


def test_excels_serials_count_from_its_own_epoch():
    assert list(parse_dates(["44256", "44257.625"]).astype(str)) == ["2021-03-01", "2021-03-02"]


def test_a_year_of_two_digits_is_never_guessed():
    with pytest.raises(InputError, match="which part of 21/03/15 is the year"):
        parse_dates(["21/03/15"])


def test_scaled_numbers():
    cells = ["133.19K", "2.35M", "1.1B", "1,200万", "3.5亿", "<1", "#DIV/0!"]
    expected = [133_190, 2_350_000, 1.1e9, 12_000_000, 350_000_000, 0.5, np.nan]
    np.testing.assert_array_equal(parse_numbers(cells), expected)


def test_a_day_that_does_not_exist():
    with pytest.raises(InputError, match="'2021-02-29' is not a date"):
        parse_dates(["2021-02-29"])


@pytest.mark.parametrize(
    "cells", [["5251.76", "", "3"], ["5,251.76", "null", "3"], ["5.251,76", "--", "3"]]
)
def test_numbers(cells):
    np.testing.assert_array_equal(parse_numbers(cells), [5251.76, np.nan, 3])


@given(st.text("'=+-@\ta股", max_size=5))
def test_a_guarded_cell_is_no_formula_and_comes_back(text):
    assert not escape_formula(text).startswith(tuple("=+-@\t"))
    assert unescape_formula(escape_formula(text)) == text
