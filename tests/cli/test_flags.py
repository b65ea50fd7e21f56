"""A setting is declared once. Its flag, its TOML key and its Python keyword follow from that."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from support import ROOT, level_market

import ms_finkw
from ms_finkw import InputError
from ms_finkw.cli import app
from ms_finkw.training.settings import Resources, TrainingArguments

TRAINERS = (
    "finetune",
    "compare",
    "pretrain",
    "compare-plans",
    "classify train",
    "causes train",
    "cfleb train",
)
FUNCTIONS = [name for name in ms_finkw.__all__ if name != "InputError"]
CLOSE, SEARCH = level_market(0, 200)


@pytest.fixture
def config(file, tmp_path):
    prices, search = file("p.csv", CLOSE.to_csv()), file("s.csv", SEARCH.to_csv())
    words = file("words.txt", "券商")
    head = f"prices = '{prices}'\nsearch = '{search}'\nout = '{tmp_path / 'out'}'\n"
    head += "models = ['ridge']\n"
    return lambda more: file("flags.toml", f"{head}{more}\n[keywords]\nmine = '{words}'\n")


def test_a_toml_file_gives_any_flag_and_the_command_line_wins(finkw, config, tmp_path):
    path = config("test-from = 2021-07-01\nrefit_every = 30\ndelay = 5")
    assert finkw("forecast", "--delay", 1, "--config", path).status == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_bytes())
    wanted = {"test_from": "2021-07-01", "refit_every": 30, "delay": 1, "models": "ridge"}
    assert wanted.items() <= metrics["settings"].items()
    assert metrics["sets"]["mine"]["with_series"] == ["券商"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dealy = 1", "flags.toml: there is no setting dealy; did you mean delay?"),
        ("delay = 1.5", "--delay"),
        ("delay = [1, 2]", "flags.toml: delay takes one value"),
        ("target = 'open'", "--target must be one of close, volatility, volume"),
        ("delay: 1", "flags.toml: not TOML"),
    ],
)
def test_a_mistake_in_a_toml_file_is_named(finkw, config, line, message):
    result = finkw("forecast", "--config", config(line))
    assert (result.status, message in result.err) == (2, True)


def test_convert_takes_toml_flags_or_a_models_config(finkw, file, tiny_bert, tmp_path):
    flags = file("a.toml", f"to = 'MindSpore'\nconfig = '{tiny_bert / 'config.json'}'")
    assert finkw("convert", tiny_bert, tmp_path / "a", "--config", flags).status == 0
    assert (tmp_path / "a" / "mindspore.ckpt").exists()
    assert (
        finkw("convert", tiny_bert, tmp_path / "b", "--config", tiny_bert / "config.json").status
        == 0
    )


@pytest.mark.parametrize("command", TRAINERS)
def test_every_command_that_trains_has_all_the_trainers_flags(finkw, command):
    flags = set(re.findall(r"^  (--[a-z-]+)", finkw(*command.split(), "--help").out, re.MULTILINE))
    wanted = {x.option for kind in (TrainingArguments, Resources) for x in kind.declared()}
    assert wanted - flags == ({"--freeze"} if command == "causes train" else set())


def test_every_flag_in_the_docs_and_scripts_exists(finkw):
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("scripts/*.sh")]
    text = "\n".join(path.read_text("utf-8") for path in paths).replace("\\\n", " ")
    calls = re.findall(
        r"^ *finkw ((?:causes|cfleb|classify|collect) [a-z]+|[a-z-]+)([^#\n]*)", text, re.MULTILINE
    )
    assert len(calls) > 30
    for command, arguments in calls:
        offered = re.findall(r"--[a-z-]+", finkw(*command.split(), "--help").out)
        assert set(re.findall(r"(?<= )--[a-z-]+", arguments)) <= set(offered), command


def test_help_imports_no_large_library():
    program = "import sys, ms_finkw.cli; print({'numpy', 'pandas', 'mindspore'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_every_argument_and_shows_a_call(name):
    function = getattr(ms_finkw, name)
    assert name in dir(ms_finkw)
    assert re.search(rf">>> (\w+ = )?ms_finkw\.{name}\(", function.__doc__)
    assert all(f" {x}: " in function.__doc__ for x in inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "message"),
    [
        ("forecast", [5], {}, "prices must be a pandas DataFrame"),
        ("forecast", [CLOSE, Path("a.csv")], {}, "a.csv: no such file"),
        ("run", [["股市"], "news", CLOSE], {"targte": "volume"}, "did you mean target"),
        ("forecast", [CLOSE, SEARCH, ["股市"]], {}, "keywords must be a Mapping"),
        ("forecast", [CLOSE, SEARCH, {"a": 1}], {}, "words must be a list"),
        ("forecast", [CLOSE], {"targte": "volume"}, "did you mean target"),
        ("forecast", [CLOSE], {"delay": "1"}, "--delay must be a whole number"),
        ("expand", [5, ["文本"]], {}, "words must be a list"),
        ("expand", [["股市"], 5], {}, "texts must be a list"),
        ("mentions", [5, ["股市"]], {}, "corpus must be"),
        ("expand", [["股市"], [["文", "本"]]], {}, "texts must be a list"),
        ("expand", [["股市"], ["文本"]], {"top": 2.5}, "--top must be a whole number"),
        ("expand", [["股市"], ["文本"]], {"seed": 1}, "no setting seed"),
        ("extract", [[1, 2]], {}, "documents must be a list"),
        ("extract", [pd.DataFrame({"text": ["文本"]})], {}, "documents must be"),
        ("extract", ["文本"], {"scorer": 1}, "scorer must be"),
        ("convert", [1, "b"], {}, "source must be"),
        ("load_encoder", [], {"layer": "last"}, "layer must be a number"),
        ("load_t5", [None], {}, "model must be"),
    ],
)
def test_a_wrong_type_or_name_is_an_input_error(name, arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        getattr(ms_finkw, name)(*arguments, **keywords)


def test_every_flag_has_help_and_no_summary_is_cut_off(finkw):
    groups = [("", typer.main.get_command(app))]
    for name, group in groups:
        assert not re.search(r"\w\.\.\.$", finkw(*name.split(), "--help").out, re.MULTILINE), name
        for own, command in group.commands.items():
            assert command.help and all(x.help for x in command.params), own
            groups += [(own, command)] if hasattr(command, "commands") else []
