"""Clusters, and the greatest singular vectors."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from .._backends import Backend
from .._jit import jit
from ._base import FLOATS, NO_REPORT, MatrixEstimator, dense, flat, seed_of


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(eq=False, repr=False)
class KMeans(Transformer, ClusterMixin, MatrixEstimator):
    """Lloyd's algorithm. A fit sets `cluster_centers_`, `labels_`, `inertia_` and `n_iter_`."""

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    """That, or a row for each cluster to start from."""
    n_init: int = 1
    """How many starts to draw, of which the best fit is kept."""
    tol: float = 1e-4
    max_iter: int = 1000
    random_state: Any = None
    backend: Backend | str = "cpu"

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._checked(X)
        if X.shape[0] < self.n_clusters:
            raise ValueError(f"n_samples={X.shape[0]} is fewer than n_clusters={self.n_clusters}")
        options = {"clusters": self.n_clusters, "restarts": self.n_init, "seed": seed_of(self.random_state)}
        if not (isinstance(self.init, str) and self.init == "k-means++"):
            options["start"] = check_array(self.init, dtype=np.float64, order="C", input_name="init")
        (centres, columns, report), labels = self._on(
            X, "KMeans", tolerance=self.tol, max_iterations=self.max_iter, **options
        )
        self.cluster_centers_, self.labels_ = centres.reshape(-1, columns), labels.view(np.int32)
        self.inertia_, self._n_features_out = report[1], len(self.cluster_centers_)
        self._note(report)
        return self

    def _query(self, X: Any, name: str) -> Any:
        X = self._unseen(X)
        return self._on(X, name, model=(flat(self.cluster_centers_, X.dtype), X.shape[1], NO_REPORT))

    def predict(self, X: Any) -> Any:
        """The nearest cluster to each row."""
        return self._query(X, "clusters").view(np.int32)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        return dense(self._query(X, "distances"))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of the squared distances to the nearest centres."""
        return -float(self._query(X, "inertia"))


@jit
def _project(rows: Any, basis: Any) -> Any:
    return rows @ basis


@dataclass(eq=False, repr=False)
class TruncatedSVD(Transformer, MatrixEstimator):
    """By Lanczos steps, on data that is not centred. A fit sets `components_`, `singular_values_` and `n_iter_`."""

    n_components: int = 2
    _: KW_ONLY
    tol: float = 1e-6
    max_iter: int = 100_000
    """To run out of these is a `ConvergenceError`."""
    backend: Backend | str = "cpu"

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._checked(X)
        if min(X.shape) < self.n_components:
            sizes = f"n_samples={X.shape[0]} and n_features={X.shape[1]}"
            raise ValueError(f"n_components={self.n_components} is too many for {sizes}")
        options = {"rank": self.n_components, "tolerance": self.tol, "max_iterations": self.max_iter}
        self.singular_values_, _, right, self.n_iter_ = self._on(X, "TruncatedSvd", **options)
        # As in scikit-learn, the greatest entry of each vector is positive.
        vectors = dense(right).T
        self.components_ = vectors * np.sign(np.take_along_axis(vectors, abs(vectors).argmax(1, keepdims=True), 1))
        self._n_features_out = len(vectors)
        return self

    def transform(self, X: Any) -> Any:
        """The coordinates of each row along the components."""
        X = self._unseen(X)
        return np.asarray(_project.on(self.backend)(X, self.components_.T.astype(X.dtype, copy=False)))

    def inverse_transform(self, X: Any) -> Any:
        """The rows that have these coordinates."""
        check_is_fitted(self)
        return np.asarray(_project.on(self.backend)(check_array(X, dtype=FLOATS), self.components_))
