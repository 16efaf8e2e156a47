"""Logistic regression with C = 1 and no intercept, beside LIBLINEAR's primal and dual solvers in two packages.

No two mean the same by a tolerance. So each, flatwork too, gets the loosest one that brings its objective close enough.
"""

import ctypes
from collections.abc import Callable
from functools import partial

import numpy as np
from liblinear import liblinearutil
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ..bridge import MODELS, NativeJob, load
from ..job import Array, Job, Problem, PythonJob
from .contest import Contest, Setting, Workload, error_of
from .matrices import Matrix, lend, read_svmlight

DECADES = [10.0**power for power in range(1, -13, -1)]
C_LIBRARY = ctypes.CDLL(None)

type Input = Callable[[Setting], tuple[Matrix, Array]]


def documents(rows: int, columns: int, setting: Setting) -> tuple[Matrix, Array]:
    """Rows of norm 1, labelled by a noisy hyperplane. Their lengths and the columns' frequencies follow power laws."""
    generator = np.random.default_rng(setting.seed)
    lengths = 1 + np.minimum(15 * generator.pareto(1.5, rows), 10_000).astype(int)
    words = generator.permutation(columns)[(columns ** generator.random(lengths.sum())).astype(int) - 1]
    places = np.repeat(np.arange(rows), lengths), words
    x = sparse.csr_matrix((generator.uniform(0.5, 1.5, len(words)), places), (rows, columns))
    x.data /= np.repeat(sparse.linalg.norm(x, axis=1), np.diff(x.indptr))
    labels = np.where(generator.random(rows) < expit(x @ generator.normal(0, 4, columns)), 1, -1)
    return x.astype(setting.dtype), labels.astype(setting.dtype)


def contest(make: Input, gap: float, setting: Setting) -> Contest:
    x, labels = make(setting)
    signs = np.where(labels > 0, 1.0, -1.0)

    def objective(w: Array) -> float:
        w = w.astype(np.float64)
        return float(w @ w / 2 + np.logaddexp(0, -signs * (x @ w)).sum())

    def arrays(tolerance: float) -> dict[str, Array]:
        return lend(x) | {"labels": signs.astype(setting.dtype), "tolerance": np.array([tolerance])}

    def own(tolerance: float) -> Job:
        return NativeJob(load(MODELS), Problem("logistic", arrays(tolerance), setting.dtype, 1, 0), "")

    def scikit_learn(dual: bool, tolerance: float) -> Job:
        estimator = LogisticRegression(
            solver="liblinear", dual=dual, tol=tolerance, fit_intercept=False, max_iter=1000, random_state=setting.seed
        )
        return PythonJob(lambda: estimator.fit(x, signs), lambda fitted: fitted.coef_[0])

    def official(solver: int, tolerance: float) -> Job:
        def train() -> object:
            C_LIBRARY.srand(setting.seed)  # the dual solver shuffles the rows
            return liblinearutil.train(signs, x, f"-q -s {solver} -e {tolerance}")

        return PythonJob(train, lambda model: model.get_labels()[0] * np.array(model.w[: x.shape[1]]))

    def reached(job: Job) -> float:
        job.time(1)
        return error_of(job, objective)

    allowed = reached(official(0, 1e-9)) * (1 + gap)

    def loosest(contender: Callable[[float], Job]) -> float:
        def first_to_pass(tolerances: list[float], otherwise: float) -> float:
            return next((loose for loose in tolerances if reached(contender(loose)) <= allowed), otherwise)

        decade = first_to_pass(DECADES, DECADES[-1])
        return first_to_pass([decade * 10 ** (quarters / 4) for quarters in (3, 2, 1)], decade)

    peers = {
        "scikit-learn": partial(scikit_learn, False),
        "scikit-learn, dual": partial(scikit_learn, True),
        "LIBLINEAR": partial(official, 0),
        "LIBLINEAR, dual": partial(official, 7),
    }
    jobs = {name: peer(loosest(peer)) for name, peer in peers.items()}
    return Contest(arrays(loosest(own)), jobs, objective, lambda _: allowed)


FILES = {"reuters": "reuters.trn.bz2", "agaricus": "agaricus.txt.train", "adult": "adult.trn.bz2"}


def workload(name: str, gap: float) -> Workload:
    generated = {"skewed": partial(contest, partial(documents, 200_000, 100_000), gap)}
    real = {
        label: partial(contest, partial(read_svmlight, file=f"classification/{file}"), gap)
        for label, file in FILES.items()
    }
    return Workload(name, "objective", dict(generated), dict(real))


WORKLOADS = [workload("logistic", gap=1e-4), workload("logistic-tight", gap=1e-8)]
