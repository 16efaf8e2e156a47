"""SuiteSparse:GraphBLAS, through python-graphblas."""

import graphblas as gb
import numpy as np

from ..job import Array, Job, PythonJob, Variant
from ..workloads import DAMPING, ROUNDS

gb.init("suitesparse", blocking=True)


def pagerank(variant: Variant, offsets: Array, sources: Array, degrees: Array) -> Job:
    """The matrix stores no values, and the semiring reads none."""
    n, precision = len(degrees), variant.sum_type
    links = gb.Matrix(precision, n, n)
    # Kept sparse and unsorted, so that a generated graph's repeated edges all count, as they do for the others.
    links.ss.config["sparsity_control"] = "sparse"
    links.ss.pack_csr(indptr=offsets, col_indices=sources, values=np.ones(1, precision), is_iso=True, sorted_cols=True)
    fractions = gb.Vector.from_dense((DAMPING / np.maximum(degrees, 1)).astype(precision))
    dangling = gb.Vector.from_coo(np.flatnonzero(degrees == 0), 1, precision, size=n)
    rank, shares = gb.Vector(precision, n), gb.Vector(precision, n)
    plus_second, plus, times = gb.semiring.plus_second[precision], gb.binary.plus[precision], gb.binary.times[precision]

    def call() -> gb.Vector:
        rank[:] << 1 / n
        for _ in range(ROUNDS):
            lost = dangling.inner(rank, plus_second).new().get(0.0)
            shares << rank.ewise_mult(fractions, times)
            rank[:] << (1 - DAMPING + DAMPING * lost) / n
            rank(plus) << links.mxv(shares, plus_second)
        return rank

    return PythonJob(call, lambda result: result.to_dense())
