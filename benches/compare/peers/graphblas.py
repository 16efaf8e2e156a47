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


def triangles(variant: Variant, offsets: Array, neighbours: Array) -> Job:
    """A product of the graph's halves under a mask: by dot products or by rows, renumbered by degree or not."""
    n = len(offsets) - 1
    graph = gb.Matrix.from_csr(offsets, neighbours, True, ncols=n)
    plus_pair = gb.semiring.plus_pair[np.int64]

    def call() -> list[int]:
        ordered = graph
        if variant.asks_for("renumbered"):
            by_degree = np.argsort(np.diff(offsets), kind="stable")[::-1].copy()
            ordered = graph[by_degree, by_degree].new()
        lower = gb.select.tril(ordered, -1).new()
        closed = lower.mxm(lower.T if variant.asks_for("dots") else lower, plus_pair).new(mask=lower.S)
        return [closed.reduce_scalar().new().get(0)]

    return PythonJob(call)
