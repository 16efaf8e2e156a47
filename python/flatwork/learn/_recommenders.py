"""Regressors that predict the rating that a user gives an item."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._backends import Backend
from ._base import Estimator, flat, seed_of


@dataclass(eq=False, repr=False, kw_only=True)
class BiasRecommender(RegressorMixin, Estimator):
    """The mean rating, plus a bias for the user and one for the item.

    The first two columns of `X` are the ids of the user and the item, which may be any numbers; others are ignored.
    An id that was not in the fit counts as average. A fit sets `users_` and `items_`, the ids in rising order.
    """

    bias_penalty: float = 3.0
    """Like so many more ratings at the mean, for each user and item."""
    tol: float = 1e-4
    """It stops when a round lowers the objective by no more than this for each rating."""
    max_iter: int = 1000
    backend: Backend | str = "cpu"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Measurements that are taken for ids tell it nothing.
        tags.regressor_tags.poor_score = True
        return tags

    def _estimator(self) -> tuple[str, dict[str, Any]]:
        return "Biases", {"bias_penalty": self.bias_penalty, "tolerance": self.tol, "max_iterations": self.max_iter}

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_features=2)
        (users, raters), (items, rated) = (np.unique(ids, return_inverse=True) for ids in X.T[:2])
        name, options = self._estimator()
        ratings = flat(y, np.float32 if y.dtype == np.float32 else np.float64)
        triples = len(y), flat(raters, np.uint32), flat(rated, np.uint32), ratings
        self._model = self._ask(name, ratings.dtype, ratings=triples, **options)
        self.users_, self.items_, self._dtype = users, items, ratings.dtype
        self._note(self._model[-1])
        return self

    def predict(self, X: Any) -> Any:
        """The rating of each (user, item) row, within the range of those in the fit."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        pairs = len(X), _numbered(X[:, 0], self.users_), _numbered(X[:, 1], self.items_)
        return self._ask("ratings", self._dtype, model=self._model, pairs=pairs)

    def recommend(self, user: Any, count: int = 10, exclude: Any = ()) -> tuple[Any, Any]:
        """The items that the user would rate highest, best first and without those in `exclude`; and their scores."""
        check_is_fitted(self)
        request = {"user": int(_numbered([user], self.users_)[0]), "except": _numbered(exclude, self.items_)}
        _, items, scores = self._ask("recommendations", self._dtype, model=self._model, count=count, **request)
        return self.items_[items], scores


def _numbered(ids: Any, known: Any) -> Any:
    """The place of each id among those that are known, or else one past the last."""
    places = np.searchsorted(known, ids).clip(max=len(known) - 1)
    return np.where(known[places] == ids, places, len(known)).astype(np.uint32)


@dataclass(eq=False, repr=False, kw_only=True)
class SVDRecommender(BiasRecommender):
    """As `BiasRecommender`, plus the product of the user's factors and the item's."""

    n_factors: int = 32
    penalty: float = 12.0
    """On the factors. Few ratings with little noise need less."""
    random_state: Any = None

    def _estimator(self) -> tuple[str, dict[str, Any]]:
        own = {"factors": self.n_factors, "penalty": self.penalty, "seed": seed_of(self.random_state)}
        return "Svd", super()._estimator()[1] | own


@dataclass(eq=False, repr=False, kw_only=True)
class SVDPlusPlusRecommender(SVDRecommender):
    """As `SVDRecommender`, but which items a user has rated tells of them too."""

    implicit_penalty: float = 32.0

    def _estimator(self) -> tuple[str, dict[str, Any]]:
        return "SvdPlusPlus", super()._estimator()[1] | {"implicit_penalty": self.implicit_penalty}
