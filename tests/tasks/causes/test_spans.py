"""From text to tags, and from spans to relations, pairs and scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import VOCABULARY

from ms_finkw.tasks.causes.extractor import PredictedSpan, group_into_relations
from ms_finkw.tasks.causes.marked import ROLES, MarkedSentence, Span
from ms_finkw.tasks.causes.pairs import as_table, ranked_pairs, statements_of
from ms_finkw.tasks.causes.tagging import FLAGS, LEGAL, spans_to_tags, tagger_inputs, tags_to_spans
from ms_finkw.tasks.causes.task import span_scores, split_sentences, synthetic_negatives
from ms_finkw.text.wordpiece import WordPiece

TOKENIZER = WordPiece(VOCABULARY)


def marked(notation):
    """Pieces between spaces, where a last digit is the number of a role."""
    text, spans = "", []
    for piece in notation.split():
        start, text = len(text), text + piece.rstrip("01234")
        spans += [Span(start, len(text), ROLES[int(piece[-1])])] if piece[-1].isdigit() else []
    return MarkedSentence(text, spans)


def pairs_of(notation, confidence=0.5):
    text, spans = marked(notation)
    found = [
        PredictedSpan(x, n, confidence)
        for n, group in enumerate(group_into_relations(spans, text))
        for x in group
    ]
    return list(statements_of(text, found))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4), st.sampled_from(ROLES))))
def test_spans_make_a_legal_path_that_gives_them_back(pieces):
    spans, end = [], 0
    for gap, size, role in pieces:
        spans.append(Span(end + gap, end := end + gap + size, role))
    tags = np.pad(spans_to_tags(spans, [(n, n + 1) for n in range(end + 1)]), (1, 0))
    assert LEGAL[tags[:-1], tags[1:]].all()
    assert tags_to_spans(tags[1:]) == spans


def test_only_steps_that_some_spans_make_are_legal():
    assert LEGAL.sum() == 11 * 11 + 5 * 4  # O, E or S to O, B or S; and B or I to its own I or E


@given(st.text("股价上涨，；。\n GDP１2😀İ\u200b", max_size=120))
def test_passages_hold_every_token_once_with_its_place(text):
    passages = list(tagger_inputs("股" + text, TOKENIZER, 16))
    assert all(len(x.ids) == len(x.flags) == len(x.offsets) + 2 <= 16 for x in passages)
    whole = [x for x in TOKENIZER("股" + text).offsets if ("股" + text)[x[0]] != "。"]
    assert [x for p in passages for x in p.offsets if ("股" + text)[x[0]] != "。"] == whole


def test_flags_are_jiebas_parts_of_speech():
    (passage,) = tagger_inputs("油价导致", TOKENIZER, 144)
    assert len(FLAGS) == 29
    assert [FLAGS[flag] for flag in passage.flags] == ["[CLS]", "n", "n", "v", "v", "[SEP]"]
    assert passage.openings.tolist() == [1, 1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("notation", "expected"),
    [
        ("铜0 和 铝0 涨价1 导致2 成本3 上升4", ["铜涨价→成本上升", "铝涨价→成本上升"]),
        ("加息0 导致2 股3 跌4 ， 债3 涨4", ["加息→股跌", "加息→债涨"]),
        ("加息0 导致2 股跌4 ， 减产0 带动2 油涨4", ["加息→股跌", "减产→油涨"]),
        ("股市3 下跌4 是 由于2 加息0", ["加息→股市下跌"]),
        ("罢工0 导致2 油涨4 ， 加息0 对 股市3 造成2 冲击4", ["罢工→油涨", "加息→股市冲击"]),
        ("股跌4 是 由于2 加息0 ， 金涨4 是 由于2 避险0", ["加息→股跌", "避险→金涨"]),
        ("加息0 导致2 美元3 ，进而 拖累2 股市3", ["加息→美元", "加息→股市"]),
        ("导致2 股跌4", []),
    ],
)
def test_pairs(notation, expected):
    assert [f"{x.words(x.cause)}→{x.words(x.effect)}" for x in pairs_of(notation)] == expected


def test_a_very_long_sentence_is_quoted_around_its_pair():
    (said,) = pairs_of("的" * 500 + " 加息0 导致2 股跌4 " + "的" * 500)
    assert said.sentence == f"…{'的' * 100}加息导致股跌{'的' * 100}…"
    assert said.words(said.spans) == "加息导致股跌"


def test_pairs_rank_by_distinct_sentences_and_then_confidence():
    said = [
        *pairs_of("减产0 带动2 油价3", 0.9) * 3,
        *pairs_of("加息0 拖累2 a股3", 0.2),
        *pairs_of("加息0 影响2 Ａ股3", 0.4),
        *pairs_of("降息0 利好2 债市3", 0.95),
    ]
    assert as_table(ranked_pairs(said)).to_numpy()[:, :5].tolist() == [
        ["加息", "Ａ股", 2, 0.4, "影响、拖累"],
        ["降息", "债市", 1, 0.95, "利好"],
        ["减产", "油价", 1, 0.9, "带动"],
    ]


def test_scores_count_exact_spans_and_real_characters():
    truth = marked("油价0 导致2 运费3 的 上涨4")
    scores = span_scores([truth], [marked("油价0 导致2 运费的3 上涨").spans])
    assert scores["spans"]["all"] == pytest.approx(
        {"precision": 200 / 3, "recall": 50, "f1": 400 / 7}
    )
    assert scores["accuracy"] == pytest.approx(100 * 5 / 9)
    assert scores["accuracy_of_tagging_nothing"] == pytest.approx(100 / 9)


def test_a_fifth_is_for_the_test_and_twins_stay_together():
    parts = split_sentences(
        [MarkedSentence(f"第{n}句{end}", []) for n in range(2000) for end in "。；"], 0.2
    )
    assert len(parts.test) / 4000 == pytest.approx(0.2, abs=0.03)
    assert sum(len({text[:-1] for text, _ in part}) for part in parts) == 2000


def test_negatives_are_the_outer_clauses_without_a_trigger():
    sentences = [
        marked("上周的市场整体来看比较平稳， 加息0 导致2 股跌4 ，而减产又导致了油价的大幅上涨。"),
        marked("加息0 导致2 股跌4 ，分析师建议投资者暂时保持观望。"),
    ]
    assert [text for text, _ in synthetic_negatives(sentences)] == [
        *("上周的市场整体来看比较平稳。", "分析师建议投资者暂时保持观望。")
    ]
