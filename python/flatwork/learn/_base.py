"""What the estimators share: scikit-learn's checks of the data, and the way to `src/models.rs`."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native
from .._backends import Backend, chosen
from .._data import Rows, arrays_of
from .._lowering import lower

FLOATS = [np.float64, np.float32]
COUNTS = {"max_iterations", "clusters", "restarts", "rank", "factors", "count"}

Report = tuple[int, float, bool]
NO_REPORT: Report = 0, 0.0, True
"""A query does not look at it."""


class Estimator(BaseEstimator):
    backend: Backend | str

    def _ask(self, name: str, dtype: Any, **inputs: Any) -> Any:
        for option in COUNTS & inputs.keys():
            if not (isinstance(count := inputs[option], int | np.integer) and count >= 0):
                raise ValueError(f"the {option.replace('_', ' ')} must be a whole number, not {count!r}")
        inputs["is_double"] = dtype == np.float64
        return arrays_of(_native.learn(chosen(self.backend)._engine, name, inputs))

    def _note(self, report: Report) -> None:
        self.n_iter_, self.objective_, converged = max(report[0], 1), report[1], report[2]
        if not converged:
            message = f"{type(self).__name__} stopped at iteration {report[0]}: raise `max_iter`, or scale the data"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


class MatrixEstimator(Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        return validate_data(self, X, y, **{"accept_sparse": "csr", "dtype": FLOATS, "order": "C"} | options)

    def _unseen(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def _on(self, X: Any, name: str, **inputs: Any) -> Any:
        rows = X
        if issparse(X):
            is_narrow = X.indices.dtype == np.int32
            if not is_narrow and X.shape[1] > 2**32:
                raise ValueError(f"a model has at most 2**32 features, not {X.shape[1]}")
            rows = Rows(X.indptr, (X.indices.view(np.uint32) if is_narrow else X.indices.astype(np.uint32), X.data))
        return self._ask(name, X.dtype, x=lower(rows)[1], columns=X.shape[1], is_sparse=issparse(X), **inputs)


def flat(array: Any, dtype: Any) -> Any:
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"]).reshape(-1)


def dense(rows: Any) -> Any:
    """Rows of one length, which the compiler may not have known to be so."""
    return rows if isinstance(rows, np.ndarray) else rows[1].reshape(len(rows[0]) - 1, -1)


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))
