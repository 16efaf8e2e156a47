"""The truncated singular value decomposition, beside SciPy's `svds` with ARPACK and with PROPACK."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import io, sparse
from scipy.sparse.linalg import svds

from ..job import Array, Job, PythonJob
from .contest import Contest, Setting, Workload
from .matrices import Matrix, lend, read_svmlight

ACCURACY = 1e-4
"""The most relative error of any value."""
LOOSENESS = [10 ** (-step / 4) for step in range(2, 17)]
"""`svds` squares these. Each side runs at the loosest tolerance that reaches the accuracy on the input."""

type Input = Callable[[Setting], Matrix]


def matrix_market(file: str, setting: Setting) -> Matrix:
    return sparse.csr_matrix(io.mmread(setting.data / "matrices" / file, spmatrix=False), dtype=setting.dtype)


def ratings(setting: Setting) -> Matrix:
    table = np.loadtxt(setting.data / "ratings/ratings.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))
    users, items = (np.unique(ids, return_inverse=True)[1] for ids in table.T[:2])
    return sparse.csr_matrix((table[:, 2], (users, items)), dtype=setting.dtype)


def reuters(setting: Setting) -> Matrix:
    return read_svmlight(setting, "classification/reuters.trn.bz2")[0]


def words(rows: int, columns: int, entries: int, setting: Setting) -> Matrix:
    """Counts of words whose frequencies fall off as a power."""
    generator = np.random.default_rng(setting.seed)
    at = generator.integers(rows, size=entries), (columns * generator.random(entries) ** 3).astype(np.int32)
    return sparse.csr_matrix((np.ones(entries, setting.dtype), at), (rows, columns))


def decaying(rows: int, columns: int, setting: Setting) -> Matrix:
    """Dense noise, with columns of falling size."""
    noise = np.random.default_rng(setting.seed).normal(size=(rows, columns))
    return np.asarray(noise / np.sqrt(1 + np.arange(columns)), setting.dtype)


def contest(make: Input, rank: int, setting: Setting) -> Contest:
    x = make(setting)
    exact = -np.sort(-svds(x.astype(np.float64), rank + 2, rng=setting.seed, return_singular_vectors=False))[:rank]

    def error(values: Array) -> float:
        return float(np.max(np.abs(np.sort(values)[::-1] / exact - 1)))

    def peer(solver: str) -> Job:
        # PROPACK never restarts, and gives up when it has so many vectors.
        limit = {"maxiter": max(10 * rank, 500)} if solver == "propack" else {}
        calls = [partial(svds, x, rank, tol=tol, solver=solver, rng=setting.seed, **limit) for tol in LOOSENESS]
        loosest = next((call for call in calls if error(call()[1]) <= ACCURACY), calls[-1])
        return PythonJob(loosest, lambda triplets: triplets[1])

    tolerances = np.square(LOOSENESS)
    arrays = lend(x) | {"exact": exact, "tolerances": tolerances, "accuracy": np.array([ACCURACY])}
    peers = {f"SciPy, {solver.upper()}": peer(solver) for solver in ("arpack", "propack")}
    return Contest(arrays, peers, error, lambda _: ACCURACY)


GENERATED: dict[str, Input] = {
    "words": partial(words, 100000, 20000, 2000000),
    "5000x500": partial(decaying, 5000, 500),
}
REAL: dict[str, Input] = {
    "cryg2500": partial(matrix_market, "cryg2500.mtx"),
    "bcsstk13": partial(matrix_market, "bcsstk13.mtx"),
    "memplus": partial(matrix_market, "memplus.mtx.gz"),
    "movielens": ratings,
    "reuters": reuters,
}


def contests(inputs: dict[str, Input]) -> dict[str, Callable[[Setting], Contest]]:
    return {f"{name}-k{rank}": partial(contest, make, rank) for name, make in inputs.items() for rank in (3, 20)}


WORKLOADS = [Workload("truncated-svd", "relative error", contests(GENERATED), contests(REAL))]
