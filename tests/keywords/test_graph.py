import itertools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import GLOSSARY, sentences

from ms_finkw import InputError, expand
from ms_finkw.keywords.graph import best_resolution, louvain_clusters
from ms_finkw.keywords.word_graph import cooccurrence_matrix

MONEY, SPORT = ["股票", "债券", "利率", "期货", "基金"], ["篮球", "球队", "教练", "球员", "冠军"]
TEXTS = sentences(MONEY) + sentences(SPORT)


@given(st.lists(st.lists(st.integers(-1, 4), max_size=12), min_size=1, max_size=3))
def test_edges_against_brute_force(paragraphs):
    expected = np.zeros((5, 5), int)
    for words in paragraphs:
        for (i, a), (j, b) in itertools.permutations(enumerate(x for x in words if x >= 0), 2):
            expected[a, b] += a != b and abs(i - j) < 5
    numbers = np.repeat(range(len(paragraphs)), list(map(len, paragraphs)))
    found = cooccurrence_matrix(np.array(list(itertools.chain(*paragraphs)), int), numbers, 5)
    assert found.toarray().tolist() == expected.tolist()


def planted(groups, size):
    truth = np.repeat(np.arange(groups), size)
    half = np.triu(np.random.default_rng(0).poisson(np.where(truth == truth[:, None], 3, 0.3)), 1)
    return sparse.csr_array(half + half.T), truth


@pytest.mark.parametrize(("groups", "size"), [(3, 40), (60, 6)])
def test_the_chosen_resolution_finds_planted_groups_of_any_size(groups, size):
    edges, truth = planted(groups, size)
    labels = louvain_clusters(edges, best_resolution(edges))
    found, pieces = len(set(labels)), len(set(zip(labels, truth, strict=True)))
    assert 0.95 * groups <= found <= pieces <= 1.05 * groups


def test_the_order_of_the_edges_changes_no_cluster():
    pairs = planted(8, 6)[0].tocoo()
    order = np.random.default_rng(0).permutation(pairs.nnz)
    shuffled = sparse.csr_array((pairs.data[order], (pairs.row[order], pairs.col[order])))
    assert louvain_clusters(shuffled, 2).tolist() == louvain_clusters(pairs.tocsr(), 2).tolist()


def test_the_terms_are_the_seeds_cluster_without_the_useless():
    table = expand(["股票"], TEXTS, method="graph", exclude=["期货"])
    assert set(table["keyword"]) == {"债券", "利率", "基金"}
    assert all(word in context for word, context in table[["keyword", "context"]].to_numpy())


def test_a_seed_that_is_only_inside_a_term_takes_its_place():
    texts = sentences(["人民币汇率", *MONEY]) + sentences(SPORT)
    table = expand(pd.Series(["汇率", None]), texts, method="graph", dictionary=["人民币汇率"])
    assert set(table["keyword"]) == {"人民币汇率", *MONEY}


def test_adding_text_to_a_stored_graph_equals_reading_it_all(tmp_path):
    lines, path = GLOSSARY.read_text("utf-8").splitlines(), tmp_path / "graphs" / "words.npz"
    how = {"seeds": ["股票", "利率"], "method": "graph", "top": None}
    expand(texts=lines[:120], graph=path, **how)
    expand(texts=lines[80:], graph=path, **how)
    stored, whole = expand(texts=None, graph=path, **how), expand(texts=lines, **how)
    pd.testing.assert_frame_equal(stored, whole)
    assert stored.attrs == whole.attrs


def test_only_an_older_graph_is_blamed_for_a_missing_seed(tmp_path):
    how = {
        "seeds": ["股票", "降准"],
        "texts": TEXTS,
        "method": "graph",
        "graph": tmp_path / "a.npz",
    }
    new, old = (str(expand(**how).attrs["notes"]) for _ in range(2))
    assert "not in the corpus" in new and "not in the stored graph" in old


def test_a_file_that_is_no_graph_is_left_alone(file):
    path = file("notes.txt", "my notes")
    with pytest.raises(InputError, match="not a word graph"):
        expand(["股票"], TEXTS, method="graph", graph=path)
    assert path.read_text() == "my notes"


def test_without_mindspore_and_the_same_under_any_hash_seed(file, tmp_path):
    program = "import sys; sys.modules['mindspore'] = None; from ms_finkw.cli import main; main()"
    flags = ["--method=graph", f"--seeds={file('seeds.txt', '股票,利率')}", f"--corpus={GLOSSARY}"]
    for seed in "12":
        command = [sys.executable, "-c", program, "expand", *flags, f"--out={tmp_path / seed}"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert (tmp_path / "1/keywords.csv").read_bytes() == (tmp_path / "2/keywords.csv").read_bytes()
