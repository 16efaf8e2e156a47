"""k-means, beside both of scikit-learn's algorithms."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from ..job import Array, Job, PythonJob
from .contest import Contest, Setting, Workload
from .matrices import Matrix, lend, read_svmlight

RESTARTS = 3
"""From random starts, the best of this many fits counts, so that luck decides less."""

type Input = Callable[[Setting], Matrix]


def blobs(rows: int, columns: int, count: int, setting: Setting) -> Array:
    """Gaussian blobs of unequal sizes that overlap at any width: centres are about four deviations apart."""
    generator = np.random.default_rng(setting.seed)
    centres = generator.normal(size=(count, columns)) * np.sqrt(8 / columns)
    members = generator.choice(count, rows, p=generator.dirichlet(np.full(count, 4.0)))
    return np.asarray(centres[members] + generator.normal(size=(rows, columns)), setting.dtype)


def features(file: str, setting: Setting) -> Matrix:
    return read_svmlight(setting, file)[0]


def contest(make: Input, clusters: int, is_given: bool, setting: Setting) -> Contest:
    x = make(setting)
    exact = x.astype(np.float64)
    arrays = lend(x) | {"options": np.array([clusters, 1 if is_given else RESTARTS, setting.seed], np.uint64)}
    if is_given:
        # Off the data's own grid, so that ties, which rounding would settle, do not send the two on different paths.
        start = kmeans_plusplus(exact, clusters, random_state=setting.seed)[0]
        jitter = np.random.default_rng(setting.seed).normal(1, 1e-3 * sparse.issparse(x), start.shape)
        arrays["start"] = (start * jitter).astype(setting.dtype).astype(np.float64)

    def peer(algorithm: str) -> Job:
        start, runs = (arrays["start"], 1) if is_given else ("k-means++", RESTARTS)
        estimator = KMeans(clusters, init=start, n_init=runs, algorithm=algorithm, random_state=setting.seed)
        return PythonJob(lambda: estimator.fit(x), lambda fitted: fitted.cluster_centers_)

    def inertia(centres: Array) -> float:
        distances = pairwise_distances_argmin_min(exact, centres.reshape(clusters, -1).astype(np.float64))[1]
        return float(distances @ distances)

    peers = {f"scikit-learn, {algorithm}": peer(algorithm) for algorithm in ("lloyd", "elkan")}
    return Contest(arrays, peers, inertia, lambda least: least * (1.0001 if is_given else 1.01))


GENERATED: dict[str, tuple[Input, int]] = {
    f"{rows}x{columns}-k{clusters}": (partial(blobs, rows, columns, clusters), clusters)
    for rows, columns, clusters in [(1000, 8, 4), (200000, 2, 16), (50000, 32, 32), (10000, 64, 256), (10000, 784, 10)]
}
REAL: dict[str, tuple[Input, int]] = {
    "reuters-k20": (partial(features, "classification/reuters.trn.bz2"), 20),
    "adult-k8": (partial(features, "classification/adult.trn.bz2"), 8),
}


def workload(name: str, is_given: bool) -> Workload:
    generated, real = (
        {label: partial(contest, make, clusters, is_given) for label, (make, clusters) in inputs.items()}
        for inputs in (GENERATED, REAL)
    )
    return Workload(name, "inertia", dict(generated), dict(real))


WORKLOADS = [workload("kmeans", is_given=True), workload("kmeans++", is_given=False)]
