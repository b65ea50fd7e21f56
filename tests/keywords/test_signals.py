import numpy as np
import pandas as pd
import pytest
from scipy import linalg

from ms_finkw.keywords.signals import (
    better_in_family,
    cosine_similarity,
    group_by_theme,
    is_short_form,
    near_duplicates,
    normalize,
    whiten,
    whitening,
)


def test_whitening_against_a_matrix_root():
    vectors = np.random.default_rng(0).normal(5, [9, 3, 1, 1], (30, 4))
    covariance = np.cov(vectors.T, bias=True)
    root = linalg.sqrtm(covariance + np.eye(4) * np.trace(covariance) / 4)
    expected, found = (
        (vectors - vectors.mean(0)) @ np.linalg.inv(root),
        whiten(vectors, whitening(vectors)),
    )
    np.testing.assert_allclose(found @ found.T, cosine_similarity(expected, expected), atol=1e-5)


def test_respellings_fold_and_opposites_never_do():
    words = ["股价", "加息", "流通股", "上涨", "股票价格", "降息", "非流通股", "下跌"]
    assert near_duplicates(words, np.ones((8, 1))).tolist() == [0, 1, 2, 3, 0, 5, 6, 7]
    assert near_duplicates(words, np.eye(8)).tolist() == list(range(8))


@pytest.mark.parametrize(
    ("short", "long", "folds"),
    [
        ("通胀", "通货膨胀", True),
        ("公司债", "公司债券", True),
        ("开发商", "开发商们", True),
        ("总经理", "副总经理", False),
        ("净利润", "净利润率", False),
        ("央行行长", "央行副行长", False),
        ("原油价格", "原油期货价格", False),
    ],
)
def test_only_true_variants_fold(short, long, folds):
    assert is_short_form(short, long) == folds


def test_better_words_are_counted_within_a_family():
    found = better_in_family(pd.Series(["a", "b", "a", "a", None]), pd.Series([1, 0, 3, 2, -1]))
    assert found.tolist() == [2, 0, 0, 1, 0]


def test_seeds_are_grouped_by_their_planted_themes():
    random, planted = np.random.default_rng(0), np.arange(12) % 3
    vectors = normalize(random.normal(size=(3, 500))[planted] + random.normal(size=(12, 500)))
    groups = group_by_theme(vectors)
    assert ((groups[:, None] == groups) == (planted[:, None] == planted)).all()
