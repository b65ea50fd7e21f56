import io
import os
import subprocess
import sys

import pandas as pd
import pytest

TEXT = "=1+1" + "是的，" * 20


@pytest.mark.parametrize(
    ("flag", "text", "clean"),
    [
        (
            "--prices",
            "收盘,日期\n2.5,2021/3/2\n1,2021/3/1\n",
            "date,close\n2021-03-01,1\n2021-03-02,2.5\n",
        ),
        ("--search", "日期,=1+1\n20210301,1.5万\n", "date,keyword,value\n2021-03-01,'=1+1,15000\n"),
        ("--seeds", "股市、=1+1\n", "keyword\n股市\n'=1+1\n"),
        ("--corpus", TEXT, f"text\n'{TEXT}\n"),
    ],
)
def test_the_clean_table_has_no_formula_and_reads_back_unchanged(finkw, file, flag, text, clean):
    assert finkw("inspect", flag, file("a.txt", text), "--csv").out == clean
    assert finkw("inspect", flag, file("b.csv", clean, "utf-8-sig"), "--csv").out == clean


def test_the_output_is_utf_8_in_any_locale(file):
    command = [sys.executable, "-m", "ms_finkw", "inspect", "--csv", "--seeds", file("a", "股市")]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed == "keyword\n股市\n".encode()


def test_inspect_says_what_was_understood(finkw, file):
    days = pd.bdate_range("2021-03-01", "2021-06-30")
    rows = [f"{day:%Y%m%d},9,{day.day}" for day in days if day.month != 4]
    path = file("a.csv", "\n".join(["日期,甲,乙", *rows, "20210701,9,null", "来源"]))
    status, out, err = finkw("inspect", "--prices", path, "--column", "close=乙")
    assert (status, err) == (0, "")
    for said in (
        "66 closes, daily, 2021-03-01 to 2021-06-30",
        "gaps from 2021-03-31 to 2021-05-03",
        "close=乙",
        "1 rows without a close above zero: 2021-07-01",
        "without a date, on line 69",
    ):
        assert said in out


def test_seeds_from_a_workbooks_column(finkw, tmp_path):
    pd.DataFrame({"序号": [1, 2], "词条": ["股市", "S&P 500"]}).to_excel(tmp_path / "a.xlsx")
    out = finkw("inspect", "--seeds", tmp_path / "a.xlsx", "--column", "seed=词条", "--csv").out
    assert list(pd.read_csv(io.StringIO(out))["keyword"]) == ["股市", "S&P 500"]
