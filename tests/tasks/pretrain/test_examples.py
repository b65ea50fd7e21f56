"""Packing, pairing and masking."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY, VOCABULARY

from ms_finkw.inputs.corpus import DOCUMENT_END
from ms_finkw.tasks.pretrain.bert import build_vocabulary, mask_words, masked_example, sentence_pair
from ms_finkw.tasks.pretrain.packing import (
    DOCUMENT,
    SENTENCE,
    Block,
    Packer,
    pack,
    tokenize_paragraph,
)
from ms_finkw.text.wordpiece import WordPiece

TOKENIZER = WordPiece(VOCABULARY)
PARAGRAPHS = [line for line in GLOSSARY.read_text("utf-8").splitlines() if len(line) > 50]
SIZES = st.lists(st.integers(1, 6), min_size=1, max_size=40)


def words_of_sizes(sizes, first=0):
    begins = np.concatenate([np.arange(size) == 0 for size in sizes]).astype("i1")
    return Block(np.arange(first, first + len(begins)), begins)


@pytest.fixture(scope="module")
def blocks():
    return list(pack(PARAGRAPHS, lambda x: tokenize_paragraph(x, TOKENIZER), 61).train)


def test_words_are_jiebas_and_never_divide_a_word_piece():
    block = tokenize_paragraph("股票市场上涨。沪深300指数", TOKENIZER)
    tokens = [VOCABULARY[n].removeprefix("##") for n in block.ids]
    marked = "".join(
        " |¶"[mark] * bool(mark) + x for mark, x in zip(block.begins, tokens, strict=True)
    )
    assert marked.replace("[UNK]", "。") == "¶股票市场|上涨|。¶沪|深|300|指数"


@given(SIZES, st.integers(0, 99))
def test_no_word_is_half_masked(sizes, seed):
    block = words_of_sizes(sizes, first=len(VOCABULARY))
    ids, places = mask_words(block, TOKENIZER, np.random.default_rng(seed))
    fates = np.select([ids == TOKENIZER.mask, ids != block.ids], [1, 2], 3)
    fates[np.setdiff1d(range(len(ids)), places)] -= 3
    assert len(places) and fates.min() >= 0  # so nothing else has changed
    assert all(len(set(word)) == 1 for word in np.split(fates, np.cumsum(sizes)[:-1]))


def test_the_rates_are_berts(blocks):
    examples = [
        masked_example(blocks, n % len(blocks), TOKENIZER, np.random.default_rng(n))
        for n in range(3000)
    ]
    shown, answers = (
        np.concatenate([x.ids[x.places] for x in examples]),
        np.concatenate([x.answers for x in examples]),
    )
    assert len(shown) / sum(len(x.ids) - 3 for x in examples) == pytest.approx(0.15, abs=0.002)
    assert np.mean(shown == TOKENIZER.mask) == pytest.approx(0.8, abs=0.01)
    assert np.mean(shown == answers) == pytest.approx(0.1, abs=0.01)
    assert np.mean([x.is_random for x in examples]) == pytest.approx(0.5, abs=0.03)
    assert not np.isin(shown, [0, TOKENIZER.cls, TOKENIZER.sep]).any()
    assert len({tuple(x.places) for x in examples[:: len(blocks)]}) == len(examples[:: len(blocks)])


def test_an_example_is_its_block_in_berts_frame(blocks):
    for n, block in enumerate(blocks):
        example = masked_example(blocks, n, TOKENIZER, np.random.default_rng(n))
        ids = example.ids.copy()
        ids[example.places] = example.answers
        middle, last = np.flatnonzero(ids == TOKENIZER.sep)
        assert ids[0] == TOKENIZER.cls and last == len(ids) - 1 < 64
        assert example.segments.tolist() == [0] * (middle + 1) + [1] * (last - middle)
        assert np.array_equal(np.delete(ids, [0, middle, last]), block.ids) != example.is_random


def test_a_true_pair_is_not_cut_between_documents():
    block = Block(np.arange(6), np.array([DOCUMENT, 1, SENTENCE, 1, DOCUMENT, 1]))
    assert {len(sentence_pair([block], 0, np.random.default_rng(n))[0].ids) for n in range(20)} == {
        2
    }


def test_a_stand_in_begins_within_a_sentence_if_the_true_part_does():
    blocks = [Block(np.arange(8), np.array([DOCUMENT, *[1] * 7]))] * 5
    pairs = [sentence_pair(blocks, 0, np.random.default_rng(n)) for n in range(20)]
    assert {(second.begins[0], is_random) for _, second, is_random in pairs} == {(1, 0), (1, 1)}


def test_a_word_longer_than_a_block_still_gives_examples():
    (packer := Packer(13)).add(words_of_sizes([1, 40, 1]))
    blocks, random = packer.finish(), np.random.default_rng(0)
    assert [len(block.ids) for block in blocks] == [13, 13, 13, 2]
    assert all(len(masked_example(blocks, n, TOKENIZER, random).places) for n in range(4))


@given(st.lists(SIZES, min_size=1, max_size=8))
def test_packing_loses_no_token_and_leaves_little_room(sentences):
    packer, count = Packer(13), 0
    for sizes in sentences:
        (block := words_of_sizes(sizes, count)).begins[0] = SENTENCE
        packer.add(block)
        count += len(block.ids)
    blocks = list(packer.finish())
    assert set(range(count - 1)) <= {n for block in blocks for n in block.ids.tolist()}
    assert all(13 - 6 < len(block.ids) <= 13 and block.begins[0] for block in blocks[:-1])


def test_no_copy_of_a_held_out_paragraph_is_trained_on():
    numbers = [f"{n:04}" for n in range(600)]
    packed = pack(
        [*numbers, DOCUMENT_END, *numbers], lambda x: tokenize_paragraph(x, TOKENIZER), 16
    )
    trained, held_out = (
        {row.tobytes() for block in blocks for row in block.ids.reshape(-1, 4)}
        for blocks in (packed.train, packed.held_out)
    )
    assert 4 < len(held_out) == 600 - len(trained) < 25


def test_a_new_vocabulary_keeps_case_and_voicing_marks():
    tokenizer = WordPiece(build_vocabulary(["GDP が 増加 か"] * 40 + ["稀"]))
    ids = tokenizer.ids("GDP gdp が か 稀")
    assert len(ids) == len(set(ids)) == 7 and ids.index(tokenizer.unknown) == 6
