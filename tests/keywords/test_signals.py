import numpy as np
import pandas as pd
from scipy import linalg, sparse

from ms_finkw.keywords.signals import cosine_similarity, crowding, near_duplicates, visits, whitened


def test_visits_solve_the_walks_equation():
    half = np.triu(np.random.default_rng(0).poisson(2, (9, 9)), 1)
    edges, home = half + half.T, np.zeros(9)
    home[[2, 5]] = np.sqrt(edges.sum(1)[[2, 5]])
    expected = np.linalg.solve(np.eye(9) - edges / edges.sum(0) / 2, home / home.sum() / 2)
    found = visits(sparse.csr_array(edges), np.array([2, 5]))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_whitening_against_a_matrix_root():
    vectors = np.random.default_rng(0).normal(5, [9, 3, 1, 1], (30, 4))
    covariance = np.cov(vectors.T, bias=True)
    root = linalg.sqrtm(covariance + np.eye(4) * np.trace(covariance) / 4)
    expected, found = (vectors - vectors.mean(0)) @ np.linalg.inv(root), whitened(vectors)
    np.testing.assert_allclose(found @ found.T, cosine_similarity(expected, expected), atol=1e-9)


def test_respellings_fold_and_opposites_never_do():
    words = ["股价", "加息", "流通股", "上涨", "股票价格", "降息", "非流通股", "下跌"]
    assert near_duplicates(words, np.ones((8, 1))).tolist() == [0, 1, 2, 3, 0, 5, 6, 7]
    assert near_duplicates(words, np.eye(8)).tolist() == list(range(8))


def test_crowding_counts_the_better_words_of_the_same_seed():
    found = crowding(pd.Series(list("abaa")), pd.Series([1, 0, 3, 2]))
    assert (found**2).round().tolist() == [2, 0, 0, 1]
