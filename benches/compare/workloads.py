"""What each workload takes, what it must give, and who competes in it.

To add one, see the end of docs/benchmarks.md.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from .inputs import HUGE, Case, Input
from .job import Array, Problem

DAMPING = 0.85
EPSILON = 1e-5
ROUNDS = 20
TOLERANCE = {np.dtype(np.float32): 1e-3, np.dtype(np.float64): 1e-9}


@dataclass(frozen=True)
class Expected:
    """A result computed in `f64`, and the size against which the error of each number is measured."""

    numbers: Array
    scale: Array

    def flaw(self, dtype: np.dtype[Any], got: Array) -> str | None:
        if got.shape != self.numbers.shape:
            return f"its shape is {got.shape}, not {self.numbers.shape}"
        piece = 1 << 15  # stays in cache
        for start in range(0, len(got), piece):
            part = slice(start, start + piece)
            is_close = abs(got[part] - self.numbers[part]) <= TOLERANCE[dtype] * self.scale[part]
            if not is_close.all():
                first = start + int(is_close.argmin())
                shown = slice(first, first + 4)
                return f"from number {first} of {len(got)} it has {got[shown]}, not {self.numbers[shown]}"
        return None


def _exactly(numbers: Array) -> Expected:
    return Expected(numbers, np.zeros(len(numbers)))


class Workload(ABC):
    name: str
    peers: tuple[str, ...]
    gpu_peers: tuple[str, ...] = ()
    """Without any, it is left out on the GPU."""
    rounds = 1
    is_numeric = True
    """Whether it is one of the six whose geometric mean is taken together."""
    rare_sizes: tuple[str, ...] = ()
    """Those of `RARE_SIZES` that it is offered."""

    def takes(self, case: Case) -> bool:
        return True

    def arrays(self, data: Input) -> dict[str, Array]:
        return {"offsets": data.offsets, "values": data.values}

    def result_bytes(self, data: Input) -> int:
        return data.rows * data.dtype.itemsize

    @abstractmethod
    def expected(self, data: Input) -> Expected: ...

    def problem(self, data: Input) -> Problem:
        return Problem(self.name, self.arrays(data), data.dtype, self.rounds, self.result_bytes(data))


class Segments:
    """Row operations in NumPy, for the expected results."""

    def __init__(self, offsets: Array) -> None:
        self.lengths = np.diff(offsets)
        self.filled = self.lengths > 0
        self.starts = offsets[:-1][self.filled]

    def reduce(self, op: np.ufunc, elements: Array, empty: float = 0) -> Array:
        result = np.full(len(self.lengths), empty, np.float64)
        result[self.filled] = op.reduceat(elements, self.starts, dtype=np.float64)
        return result

    def mean(self, elements: Array) -> Array:
        return np.divide(self.reduce(np.add, elements), np.maximum(self.lengths, 1))

    def spread(self, per_row: Array) -> Array:
        return np.repeat(per_row, self.lengths)

    def expected_sums(self, terms: Array) -> Expected:
        sums = self.reduce(np.add, terms)
        return Expected(sums, abs(sums) + np.sqrt(self.reduce(np.add, np.square(terms, dtype=np.float64))))


class Sum(Workload):
    name, peers = "sum", ("rayon", "Numba", "Polars", "Awkward")
    gpu_peers, rare_sizes = ("CUB", "PyTorch"), (HUGE,)

    def expected(self, data: Input) -> Expected:
        return Segments(data.offsets).expected_sums(data.values)


class Argmax(Workload):
    """The position of each row's first maximum; -1 stands for none."""

    name, peers = "argmax", ("rayon", "Numba", "Polars", "Awkward")
    gpu_peers = ("CUB",)

    def result_bytes(self, data: Input) -> int:
        return data.rows * np.dtype(np.int64).itemsize

    def expected(self, data: Input) -> Expected:
        rows = Segments(data.offsets)
        maxima = np.flatnonzero(data.values == rows.spread(rows.reduce(np.maximum, data.values)))
        positions = np.full(data.rows, -1)
        positions[rows.filled] = maxima[np.searchsorted(maxima, rows.starts)] - rows.starts
        return _exactly(positions)


class Spmv(Workload):
    name, peers = "spmv", ("rayon", "MKL", "Numba", "SciPy", "sprs")
    gpu_peers = ("cuSPARSE",)

    def arrays(self, data: Input) -> dict[str, Array]:
        return {"offsets": data.offsets, "columns": data.columns, "values": data.values, "x": data.x}

    def expected(self, data: Input) -> Expected:
        return Segments(data.offsets).expected_sums(data.values * data.x.astype(np.float64)[data.columns])


class Spmm(Workload):
    """A sparse matrix times a row of features for each of its columns."""

    peers, gpu_peers, is_numeric = ("rayon", "MKL", "PyTorch"), ("cuSPARSE", "PyTorch"), False

    def __init__(self, features: int) -> None:
        self.name, self.features = f"spmm{features}", features

    def takes(self, case: Case) -> bool:
        return case.size != "3e7"  # the features multiply the work

    def arrays(self, data: Input) -> dict[str, Array]:
        x = data.features(self.features)
        return {"offsets": data.offsets, "columns": data.columns, "values": data.values, "x": x}

    def result_bytes(self, data: Input) -> int:
        return data.rows * self.features * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        def product(values: Array, x: Array) -> Array:
            parts = values, data.columns.view(np.int32), data.offsets.view(np.int32)
            return np.ravel(scipy.sparse.csr_array(parts, (data.rows, data.width)) @ x)

        values, x = data.values.astype(np.float64), data.features(self.features).astype(np.float64)
        sums = product(values, x)
        return Expected(sums, abs(sums) + np.sqrt(product(values**2, x**2)))

    def problem(self, data: Input) -> Problem:
        return replace(super().problem(data), workload="spmm")


class Softmax(Workload):
    name, peers = "softmax", ("rayon", "Numba", "PyG", "JAX")
    gpu_peers = ("PyG",)

    def result_bytes(self, data: Input) -> int:
        return data.values.nbytes

    def expected(self, data: Input) -> Expected:
        rows = Segments(data.offsets)
        weights = np.exp(data.values - rows.spread(rows.reduce(np.maximum, data.values)))
        weights /= rows.spread(rows.reduce(np.add, weights))
        return Expected(weights, weights + 1e-25)  # the least weights may underflow


class Standardise(Workload):
    """(x - mean) / sqrt(variance + EPSILON) within each row."""

    name, peers = "standardise", ("rayon", "Numba", "Awkward")
    gpu_peers = ("PyTorch",)

    def result_bytes(self, data: Input) -> int:
        return data.values.nbytes

    def expected(self, data: Input) -> Expected:
        rows = Segments(data.offsets)
        mean = rows.mean(data.values)
        centred = data.values - rows.spread(mean)
        deviation = np.sqrt(rows.mean(centred * centred) + EPSILON)
        # Rounding the mean costs more, the further it is from zero in units of the deviation.
        return Expected(centred / rows.spread(deviation), rows.spread(1 + 1e-3 * abs(mean) / deviation))


class Pagerank(Workload):
    """Everybody starts from the edges that arrive at each node, and the number that leave it."""

    name, peers = "pagerank", ("rayon", "MKL", "GraphBLAS")
    gpu_peers = ("cuSPARSE",)
    rounds = ROUNDS

    def takes(self, case: Case) -> bool:
        return case.is_graph

    def arrays(self, data: Input) -> dict[str, Array]:
        offsets, sources = data.arriving
        degrees = np.bincount(sources, minlength=data.rows).astype(np.uint32)
        return {"offsets": offsets, "sources": sources, "degrees": degrees}

    def expected(self, data: Input) -> Expected:
        (offsets, sources, degrees), n = self.arrays(data).values(), data.rows
        links = scipy.sparse.csr_array((np.ones(len(sources)), sources.view(np.int32), offsets.view(np.int32)), (n, n))
        rank, dangling, divisors = np.full(n, 1 / n), np.flatnonzero(degrees == 0), np.maximum(degrees, 1.0)
        for _ in range(self.rounds):
            rank = (1 - DAMPING) / n + DAMPING * (links @ (rank / divisors) + rank[dangling].sum() / n)
        return Expected(rank, rank)


class Filter(Workload):
    """The positive numbers of each row. They are checked after the lengths of the rows."""

    name, peers, is_numeric = "filter", ("rayon", "Numba", "Polars", "Awkward"), False
    gpu_peers = ("PyTorch",)

    def result_bytes(self, data: Input) -> int:
        return data.offsets.nbytes + int(np.count_nonzero(data.values > 0)) * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        kept = data.values > 0
        return _exactly(np.concatenate([Segments(data.offsets).reduce(np.add, kept), data.values[kept]]))


class Sort(Workload):
    name, peers, is_numeric = "sort", ("rayon", "Polars", "Awkward"), False
    gpu_peers = ("CUB",)

    def result_bytes(self, data: Input) -> int:
        return data.values.nbytes

    def expected(self, data: Input) -> Expected:
        result, lengths = data.values.copy(), np.diff(data.offsets)
        by_length = np.argsort(lengths)
        for rows in np.split(by_length, np.flatnonzero(np.diff(lengths[by_length])) + 1):
            positions = data.offsets[rows, None] + np.arange(lengths[rows[0]])
            result[positions] = np.sort(result[positions])
        return _exactly(result)


class Triangles(Workload):
    """Everybody starts from both directions of each edge, in sorted rows with no repeats or self-loops."""

    name, peers, is_numeric = "triangles", ("rayon", "GraphBLAS"), False

    def takes(self, case: Case) -> bool:
        return case.is_graph and case.size != "3e7"  # too slow to repeat

    def arrays(self, data: Input) -> dict[str, Array]:
        graph = data.undirected
        return {"offsets": graph.indptr.astype(np.uint32), "neighbours": graph.indices.astype(np.uint32)}

    def result_bytes(self, data: Input) -> int:
        return 8

    def expected(self, data: Input) -> Expected:
        by_degree = np.argsort(np.diff(data.undirected.indptr))
        up = scipy.sparse.triu(data.undirected[by_degree][:, by_degree], format="csr").astype(np.int64)
        bands = (up[first : first + 4096] for first in range(0, data.rows, 4096))
        return _exactly(np.array([sum((band @ up).multiply(band).sum() for band in bands)]))


class Quicksort(Workload):
    """The textbook's recursion on a million numbers, which have no rows."""

    name, peers, is_numeric = "quicksort", ("rayon",), False

    def takes(self, case: Case) -> bool:
        return case == Case("uniform", "1e6")

    def arrays(self, data: Input) -> dict[str, Array]:
        return {"values": data.values}

    def result_bytes(self, data: Input) -> int:
        return data.values.nbytes

    def expected(self, data: Input) -> Expected:
        return _exactly(np.sort(data.values))
