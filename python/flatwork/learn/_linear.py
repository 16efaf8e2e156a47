"""Classifiers and a regressor whose scores are linear in the features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_non_negative

from .._backends import Backend
from ._base import NO_REPORT, MatrixEstimator, dense, flat


class Classifier(ClassifierMixin, MatrixEstimator):
    """A fit sets `classes_`, `coef_`, `intercept_`, `n_iter_` and `objective_`."""

    def _estimator(self, X: Any) -> tuple[str, dict[str, Any]]:
        """Its name and its options in Rust."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"a classifier needs two classes, but the data has 1 class: {classes[0]!r}")
        name, options = self._estimator(X)
        _, weights, self.intercept_, self._link, report = self._on(X, name, y=flat(labels, np.uint32), **options)
        self.classes_, self.coef_ = classes, weights.reshape(len(self.intercept_), -1)
        self._note(report)
        return self

    def _query(self, X: Any, name: str) -> Any:
        X = self._unseen(X)
        labels = np.arange(len(self.classes_), dtype=np.uint32)
        model = labels, flat(self.coef_, X.dtype), flat(self.intercept_, X.dtype), self._link, NO_REPORT
        return dense(self._on(X, name, model=model))

    def predict(self, X: Any) -> Any:
        """The class of each row."""
        labels = self._query(X, "classes")
        return self.classes_[labels]


class Scoring(Classifier):
    def decision_function(self, X: Any) -> Any:
        """The score of each class. With two classes it is one score, which is positive for the second."""
        scores = self._query(X, "scores")
        return scores if scores.shape[1] > 2 else scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]


class Probabilistic(Classifier):
    def predict_proba(self, X: Any) -> Any:
        """For each row, the probability of each class."""
        return self._query(X, "probabilities")


@dataclass(eq=False, repr=False)
class Margins(Scoring):
    C: float = 1.0
    """The weight of the losses against that of half the squared weights."""
    _: KW_ONLY
    fit_intercept: bool = True
    """The intercept is not penalised."""
    tol: float = 1e-6
    """It stops after a step that was to lower the objective by less than this share."""
    max_iter: int = 1000
    backend: Backend | str = "cpu"

    def _options(self) -> dict[str, Any]:
        intercept = bool(self.fit_intercept)
        return {"c": self.C, "intercept": intercept, "tolerance": self.tol, "max_iterations": self.max_iter}


class LogisticRegression(Margins, Probabilistic):
    """By trust-region Newton steps, with an L2 penalty. Several classes are fitted each against the rest."""

    def _estimator(self, X: Any) -> tuple[str, dict[str, Any]]:
        return "Logistic", self._options()


class LinearSVC(Margins):
    """As `LogisticRegression`, with the squared hinge loss."""

    def _estimator(self, X: Any) -> tuple[str, dict[str, Any]]:
        return "Svm", self._options()


@dataclass(eq=False, repr=False, kw_only=True)
class MultinomialNB(Probabilistic):
    """Naive Bayes on counts."""

    alpha: float = 1.0
    """Is added to the count of every feature in every class."""
    backend: Backend | str = "cpu"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags

    def _estimator(self, X: Any) -> tuple[str, dict[str, Any]]:
        check_non_negative(X, "MultinomialNB (input X)")
        return "NaiveBayes", {"alpha": self.alpha}


@dataclass(eq=False, repr=False, kw_only=True)
class LinearDiscriminantAnalysis(Scoring, Probabilistic):
    """Gaussian classes that share one covariance."""

    shrinkage: float = 1e-4
    """How far to move the covariance towards a diagonal of each feature's variance, from 0 to 1."""
    tol: float = 1e-8
    max_iter: int = 10_000
    backend: Backend | str = "cpu"

    def _estimator(self, X: Any) -> tuple[str, dict[str, Any]]:
        return "Gda", {"shrinkage": self.shrinkage, "tolerance": self.tol, "max_iterations": self.max_iter}


@dataclass(eq=False, repr=False)
class Ridge(RegressorMixin, MatrixEstimator):
    """Least squares with an L2 penalty, by conjugate gradients."""

    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    tol: float = 1e-10
    """It stops when the gradient has shrunk to this share."""
    max_iter: int = 10_000
    backend: Backend | str = "cpu"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, y_numeric=True)
        options = {"intercept": bool(self.fit_intercept), "tolerance": self.tol, "max_iterations": self.max_iter}
        self.coef_, self.intercept_, report = self._on(X, "Ridge", y=flat(y, X.dtype), alpha=self.alpha, **options)
        self._note(report)
        return self

    def predict(self, X: Any) -> Any:
        """The value of each row."""
        X = self._unseen(X)
        return self._on(X, "values", model=(flat(self.coef_, X.dtype), self.intercept_, NO_REPORT))
