"""Span corruption, and triples."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FILLERS, GLOSSARY, KEYWORDS, VOCABULARY, write_t5

from ms_finkw import InputError
from ms_finkw.models.config import T5Config
from ms_finkw.models.t5 import buckets_of
from ms_finkw.tasks.pretrain.t5 import (
    corrupt_spans,
    hidden_spans,
    tokenize_triple,
    with_triple_masked,
)
from ms_finkw.tasks.pretrain.triples import Triple, attach_sentences, read_triples
from ms_finkw.tasks.seq2seq.task import init_t5_weights
from ms_finkw.text.t5_tokenizer import ByWordPiece

TOKENIZER = ByWordPiece.for_new_model(VOCABULARY)
TRIPLES = [Triple("茅台", "属于", "白酒"), Triple("茅台", "位于", "贵州")]


def spans_of(target):
    marks = np.flatnonzero(np.isin(target, [*TOKENIZER.sentinels, TOKENIZER.end]))
    return {target[a]: target[a + 1 : b].tolist() for a, b in itertools.pairwise(marks)}


def restored(example):
    spans = spans_of(example.target)
    return [n for token in example.source[:-1].tolist() for n in spans.get(token, [token])]


@given(st.integers(2, 511), st.integers(0, 99))
def test_the_target_restores_the_source_and_is_15_percent_of_it(length, seed):
    ids = np.arange(10_000, 10_000 + length)
    example = corrupt_spans(ids, TOKENIZER, np.random.default_rng(seed))
    spans = spans_of(example.target)
    assert restored(example) == ids.tolist() and all(spans.values())
    assert sum(map(len, spans.values())) == max(round(0.15 * length), 1)
    assert list(spans) == TOKENIZER.sentinels[: len(spans)]


def test_spans_average_three_tokens_never_touch_and_fall_anywhere():
    spans = np.array([hidden_spans(200, np.random.default_rng(n)) for n in range(500)])
    assert (spans[..., 1] - spans[..., 0]).mean() == 3 and (
        spans[:, 1:, 0] > spans[:, :-1, 1]
    ).all()
    assert spans.min() == 0 and spans.max() == 200 and spans[:, -1, 1].mean() < 190


def test_each_element_of_a_triple_is_hidden_whole_a_third_of_the_time():
    triple = Triple("股票", "属于", "证券", "股票是一种证券，" * 5)
    fact = tokenize_triple(triple, TOKENIZER, 64)
    examples = [with_triple_masked(fact, TOKENIZER, np.random.default_rng(n)) for n in range(600)]
    assert all(restored(example) == fact.ids.tolist() for example in examples)
    hidden = [list(spans_of(example.target).values()) for example in examples]
    firsts = Counter(TOKENIZER.text(spans[0]) for spans in hidden)
    assert firsts == pytest.approx(dict.fromkeys(triple[:3], 200), abs=35)
    assert {sum(map(len, spans[1:])) for spans in hidden} == {6}


@given(st.data())
def test_matching_equals_brute_force(data):
    word = st.sampled_from(FILLERS[:5])
    triples = data.draw(
        st.lists(st.builds(Triple, word, st.sampled_from("甲乙"), word, st.just("")), unique=True)
    )
    sentence = st.lists(word, max_size=3).map(lambda words: "和".join(words) + "也。")
    documents = data.draw(st.lists(st.tuples(sentence, st.lists(sentence, max_size=3)), max_size=4))
    expected = [
        triple._replace(sentence=text)
        for (title, texts), triple in itertools.product(documents, triples)
        for text in texts
        if triple.head != triple.tail and {triple.head in text, triple.tail in text} == {True}
        if triple.head in title or triple.tail in title
    ]
    found = attach_sentences(triples, ((title, "".join(texts)) for title, texts in documents))
    assert sorted(found) == sorted(expected)


def test_an_entity_inside_another_is_not_named():
    triple, sentences = Triple("万科", "拥有", "万科物业"), ["万科物业上市。", "万科分拆万科物业。"]
    found = attach_sentences([triple], [("万科", "".join(sentences))])
    assert [x.sentence for x in found] == sentences[1:]


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "茅台\t属于\t<a>白酒</a>\n\n茅台\t位于\t贵州\n"},
        {"a.csv": "知识图谱;;\nTail;Relation;Head\n白酒;属于;茅台\n贵州;位于;茅台\n"},
        {"a.csv": ",head,relation,tail\n0,茅台,属于,白酒\n1,茅台,位于,贵州\n"},
        {"a.jsonl": "\n".join(json.dumps(triple._asdict()) for triple in TRIPLES)},
        {
            "a.csv": ":START_ID(A),:END_ID(B),:TYPE\n1,1,属于\n1,2,位于\n9,2,位于\n",
            "b.csv": "id:ID(A),name,:LABEL\n1,茅台,公司\n",
            "c.csv": "id:ID(B),name\n1,白酒\n2,贵州\n",
        },
    ],
)
def test_every_form_gives_the_same_triples(file, files):
    assert list(read_triples([file(name, x, "gbk") for name, x in files.items()])) == TRIPLES


def test_a_row_of_another_width_is_refused(file):
    with pytest.raises(InputError, match=r"a\.tsv: line 2: 2 cells"):
        list(read_triples([file("a.tsv", "茅台\t属于\t白酒\n茅台\t贵州\n")]))


def test_the_stock_graph(data):
    assert len(list(read_triples([data / "triples"]))) == 12350


@pytest.mark.parametrize("heads", [2, 12])
def test_a_new_t5_looks_at_its_neighbours(heads):
    config, distances = T5Config(10, 64, 8, 16, heads, 1, 1), np.arange(-200, 201)
    tables = {f"{stack}.positions.table": (32, heads) for stack in ("encoder", "decoder")}
    weights = init_t5_weights({"words": (100, 64), **tables}, config, seed=0)
    encoder = weights["encoder.positions.table"][buckets_of(distances, config, causal=False)]
    decoder = weights["decoder.positions.table"][buckets_of(distances[:201], config, causal=True)]
    assert distances[encoder.argmax(axis=0)].tolist() == [-1, 1] * (heads // 2)
    assert (np.diff(decoder, axis=0) >= 0).all() and (decoder[-1] > decoder[-2]).all()
    assert weights["words"].std() == pytest.approx(1, abs=0.05)


def test_only_the_plan_with_triples_learns_to_fill_them_in(finkw, file, tmp_path):
    pairs = itertools.product(KEYWORDS, map("".join, itertools.product("价格收入成本", repeat=2)))
    rows = [[a, b, "属于", f"{a}和{b}"] for a, b in pairs]
    status, out, _ = finkw(
        *("pretrain", "--model", write_t5(tmp_path / "t5", scale=0.05), "--max-length", 24),
        *("--corpus", GLOSSARY, "--triples", file("a.json", json.dumps(rows))),
        *("--plan", "glossary:5", "--plan", "0.1*glossary + triples:100", "--batch", 16),
        *("--rate", 0.02, "--dropout", 0, "--out", tmp_path / "out"),
    )
    stages = json.loads((tmp_path / "out" / "losses.json").read_text("utf-8"))["stages"]
    before, without, with_them = (stage["losses"]["triples"]["filled"] for stage in stages)
    assert status == 0 and before == without == 0 and with_them > 0.2
    assert f"fills in {with_them:.1%}" in out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", '"head"\t"relation"\t"tail"\n"万科"\t"属于"\t"地产"\n"""甲"\t"是"\t"""乙""丙"\n'),
        ("a.tsv", '万科\t属于\t地产\n"甲\t是\t"乙"丙\n'),
        ("a.jsonl", '["万科", "属于", "地产"]\n["\\"甲", "是", "\\"乙\\"丙"]\n'),
    ],
)
def test_quotation_marks_around_a_cell_go_and_others_stay(file, name, text):
    found = [triple[:3] for triple in read_triples([file(name, text)])]
    assert found == [("万科", "属于", "地产"), ('"甲', "是", '"乙"丙')]
