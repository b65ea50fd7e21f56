import itertools
import json

import pandas as pd
import pytest
from support import FILLERS, KEYWORDS, long_paragraph, sentences

import ms_finkw
from ms_finkw.tasks.causes.marked import LABELS, ROLES
from ms_finkw.tasks.causes.settings import TaggerSettings
from ms_finkw.tasks.causes.task import TaggerTask
from ms_finkw.training.runner import Runner
from ms_finkw.training.settings import Resources, TrainingArguments

MOVES = "上涨", "下跌"


@pytest.fixture(scope="module")
def tagger(small, tmp_path_factory):
    """From synthetic sentences, in which a filler moves a keyword."""
    folder, lines = tmp_path_factory.mktemp("causes"), []
    for fields in itertools.product(FILLERS, MOVES, ["导致", "影响"], KEYWORDS, MOVES):
        lines += [f"文本: {''.join(fields)}。", *map("{}: {}".format, LABELS, fields)]
    lines += [f"文本: {a}和{b}。" for a, b in itertools.product(FILLERS, KEYWORDS)]
    (folder / "train.txt").write_text("\n".join(lines), "utf-8")
    arguments = TrainingArguments(batch=16, epochs=2, rate=0.01)
    task = TaggerTask(small / "bert", [folder / "train.txt"], TaggerSettings(), arguments)
    Runner(Resources()).run(task, folder / "model")
    return folder / "model"


def test_training_scores_the_test_part_and_the_same_command_only_repeats_that(tagger, small, finkw):
    scores = json.loads((tagger / "scores.json").read_text("utf-8"))
    assert scores["test"]["spans"]["all"]["f1"] > 95 and sum(scores["sentences"].values()) == 432
    command = "causes", "train", "--train", tagger.parent / "train.txt", "--out", tagger
    flags = "--model", small / "bert", "--batch", 16, "--epochs", 2, "--rate", 0.01
    status, _, err = finkw(*command, *flags, "--dropout", 0.1)
    assert status == 2 and "another run, with patience = None" in err


def test_offsets_point_into_a_document_of_any_length(tagger, finkw, file):
    sentence = "成本上涨导致股票下跌。"
    document = "  " + ("价格和债券。" + sentence) * 40
    status, out, _ = finkw("causes", "extract", "--model", tagger, file("a.txt", f"\n{document}\n"))
    empty, spans = (json.loads(line)["spans"] for line in out.splitlines())
    assert (status, empty) == (0, [])
    assert [(x["relation"], x["role"]) for x in spans] == list(itertools.product(range(40), ROLES))
    assert "".join(document[x["start"] : x["end"]] for x in spans) == sentence[:-1] * 40
    assert all(x["text"] == document[x["start"] : x["end"]] for x in spans)
    assert all(0.5 < x["confidence"] <= 1 for x in spans)


def test_a_corpus_gives_a_ranked_table_and_a_page(tagger, finkw, file, tmp_path):
    lines = (
        "需求下跌影响股票下跌。",
        "成本上涨导致股票下跌。",
        "成本上涨影响股票下跌。",
        "收入上涨导致债券上涨。",
    )
    corpus = file("news.txt", "\n".join(lines * 2))
    flags = "--corpus", corpus, "--out", tmp_path / "out", "--effect", "股票", "--effect", "<b>"
    status, out, _ = finkw("causes", "extract", "--model", tagger, *flags)
    table = pd.read_csv(tmp_path / "out" / "causes.csv")
    assert status == 0 and "成本上涨" in out
    assert table[["cause", "effect", "count"]].to_numpy().tolist() == [
        *(["成本上涨", "股票下跌", 2], ["需求下跌", "股票下跌", 1])
    ]
    assert set(table["examples"][0].split()) == set(lines[1:3])
    page = (tmp_path / "out" / "causes.html").read_text("utf-8")
    assert page.count('title="trigger">') == 3 and "&lt;b&gt;" in page and "<b>" not in page


def test_expand_adds_a_cause_that_is_too_rare_to_be_a_candidate(tagger, tiny_bert, tiny_scorer):
    texts = [*sentences(KEYWORDS), long_paragraph("成本上涨导致股票下跌。需求下跌影响债券下跌。")]
    settings = {"model": tiny_bert, "scorer": tiny_scorer, "min_paragraphs": 3}
    plain = ms_finkw.expand(["股票"], texts, **settings)
    table = ms_finkw.expand(["股票"], texts, causes=tagger, **settings).set_index("keyword")
    assert set(table.index) - set(plain["keyword"]) == {"成本"}
    assert "cause +" in table.loc["成本", "why"]


def test_refusals(tagger, tiny_bert, finkw, file):
    text = file("a.txt", "成本上涨")
    for flags, message in (
        (("--model", tiny_bert, text), "is not a model that `finkw causes train` has made"),
        (("--model", "ckpt/nowhere", text), "no such folder"),
        (("--model", tagger), "give either a FILE"),
        (("--model", tagger, "--corpus", text), "--out is missing"),
    ):
        status, _, err = finkw("causes", "extract", *flags)
        assert status == 2 and message in err
