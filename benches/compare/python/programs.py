"""The workloads as a Python user would write them, on the arguments that they would have."""

from collections.abc import Callable
from typing import Any

import flatwork as fw
import numpy as np
from scipy.sparse import csr_array

from ..job import Array, Job, Problem, PythonJob
from ..workloads import DAMPING, EPSILON


def spmv(m: Any, x: Any) -> Any:
    return m.map(lambda row: row.map(lambda j, a: a * x[j]).sum())


def spmm(m: Any, x: Any) -> Any:
    return m.map(lambda row: row.map(lambda j, a: a * x[j]).sum_rows(x.width()))


def softmax(rows: Any) -> Any:
    return rows.map(lambda row: row.softmax())


def standardise(row: Any) -> Any:
    centred = row - row.mean()
    return centred / (centred.square().mean() + EPSILON).sqrt()


def pagerank(sources: Any, degrees: Any, rounds: Any) -> Any:
    even = fw.full(sources.len(), (1 / sources.len()).astype(np.float32))
    return fw.arange(rounds).fold(lambda rank, _: fw.graph.pagerank_step(sources, degrees, DAMPING, rank), even)


def _values(rows: Any) -> Any:
    return rows.values


ON_ROWS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "sum": (lambda row: row.sum(), np.asarray),
    "argmax": (lambda row: row.argmax(), lambda positions: positions.to_numpy().filled(-1)),
    "softmax": (lambda row: row.softmax(), _values),
    "standardise": (standardise, _values),
    "filter": (lambda row: row.filter(lambda x: x > 0), lambda rows: np.append(np.diff(rows.offsets), rows.values)),
    "sort": (lambda row: row.sort(), _values),
}
"""What becomes of each row, and how the result is flattened for checking."""


def matrix(offsets: Array, columns: Array, values: Array, x: Array) -> Any:
    return csr_array((values, columns.view(np.int32), offsets.view(np.int32)), (len(offsets) - 1, len(x)))


def job(problem: Problem, is_owned: bool) -> Job:
    """The rows are the user's own buffers, or else a `Nested`."""
    arrays, numbers = problem.arrays, np.ravel
    rest: tuple[Any, ...] = ()
    if problem.workload in ON_ROWS:
        of_row, numbers = ON_ROWS[problem.workload]  # type: ignore[assignment]
        f, rows = fw.jit(lambda rows: rows.map(of_row)), fw.Rows(arrays["offsets"], arrays["values"])
    elif problem.workload == "pagerank":
        f, rows = fw.jit(pagerank), fw.Rows(arrays["offsets"], arrays["sources"])
        rest = arrays["degrees"], problem.rounds
    else:
        f, rows, rest = fw.jit(spmv if problem.workload == "spmv" else spmm), matrix(**arrays), (arrays["x"],)
    rows = fw.Nested(rows) if is_owned else rows
    return PythonJob(lambda: f(rows, *rest), numbers)
