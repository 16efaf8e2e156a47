"""The estimators follow scikit-learn's rules, and find what its own do."""

from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, decomposition, discriminant_analysis, linear_model, naive_bayes, svm
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from flatwork import learn

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "other", "other"])[Y]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", learn.__all__)
def test_check_estimator(name: str) -> None:
    check_estimator(getattr(learn, name)())


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("ours", "theirs", "y", "method"),
    [
        (
            learn.LogisticRegression(3, tol=1e-14),
            linear_model.LogisticRegression(C=3, tol=1e-12),
            NAMES,
            "predict_proba",
        ),
        (
            learn.LinearSVC(fit_intercept=False, tol=1e-14),
            svm.LinearSVC(fit_intercept=False, tol=1e-9),
            Y,
            "decision_function",
        ),
        (learn.MultinomialNB(alpha=0.5), naive_bayes.MultinomialNB(alpha=0.5), Y, "predict_proba"),
        (
            learn.LinearDiscriminantAnalysis(shrinkage=0),
            discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"),
            Y,
            "predict_proba",
        ),
        (learn.Ridge(2), linear_model.Ridge(2), Y, "predict"),
        (learn.KMeans(3, init=X[::50]), cluster.KMeans(3, init=X[::50]), None, "transform"),
        (learn.TruncatedSVD(3), decomposition.TruncatedSVD(3, algorithm="arpack"), None, "transform"),
    ],
)
def test_the_results_are_scikit_learns(ours: Any, theirs: Any, y: Any, method: str, form: Any) -> None:
    assert_allclose(getattr(ours.fit(form(X), y), method)(form(X)), getattr(theirs.fit(X, y), method)(X), atol=1e-4)


def test_a_search_over_options() -> None:
    search = GridSearchCV(learn.LogisticRegression(), {"C": [1e-6, 10]}, cv=3).fit(X.astype(np.float32), Y)
    assert search.best_params_ == {"C": 10} and search.best_score_ > 0.9


def test_a_fit_says_what_went_wrong() -> None:
    with pytest.warns(ConvergenceWarning):
        learn.LogisticRegression(max_iter=1).fit(X, Y)
    for estimator in learn.LinearSVC(-1), learn.Ridge(max_iter=-1), learn.KMeans(0), learn.Ridge(backend="gpu"):
        with pytest.raises(ValueError):
            estimator.fit(X, Y)


@pytest.mark.parametrize("estimator", [learn.SVDRecommender, learn.SVDPlusPlusRecommender])
def test_a_recommender_finds_two_tastes(estimator: Any) -> None:
    pairs = np.random.default_rng(0).permutation(np.argwhere(np.ones((40, 30))))
    ratings, ids = np.where(pairs.sum(axis=1) % 2, 1.0, 5.0), pairs * 10**10 - 7
    model = estimator(n_factors=2, penalty=1, random_state=0).fit(ids[200:], ratings[200:])
    assert model.score(ids[:200], ratings[:200]) > 0.9 > learn.BiasRecommender().fit(ids, ratings).score(ids, ratings)
    assert model.predict([[1, 1]]) == pytest.approx(ratings[200:].mean())
    items, _ = model.recommend(-7, 14, exclude=[-7, 123])
    assert_array_equal(np.sort(items), np.arange(2, 30, 2) * 10**10 - 7)
