"""Loops over rows in Numba. Tasks are cut to equal work beforehand, and indices are unsigned so that none wraps."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
import scipy.sparse
from numba import prange, uint64

from ..job import Array, Job, PythonJob, Variant
from ..workloads import EPSILON


def sum(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(_sum, variant, offsets, np.empty(len(offsets) - 1, values.dtype), values)


def argmax(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(_argmax, variant, offsets, np.empty(len(offsets) - 1, np.int64), values)


def spmv(variant: Variant, offsets: Array, columns: Array, values: Array, x: Array) -> Job:
    return _job(_spmv, variant, offsets, np.empty(len(offsets) - 1, values.dtype), values, columns, x)


def softmax(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(_softmax, variant, offsets, np.empty_like(values), values)


def standardise(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(_standardise, variant, offsets, np.empty_like(values), values)


def filter(variant: Variant, offsets: Array, values: Array) -> Job:
    ends = np.zeros_like(offsets)

    def numbers(out: Array) -> Array:
        return np.concatenate([np.diff(ends), out[: ends[-1]]])

    return _job(_filter, variant, offsets, np.empty_like(values), values, ends, numbers=numbers)


def logistic(variant: Variant, offsets: Array, columns: Array, values: Array, labels: Array, w: Array) -> Job:
    """A pass over the rows, and one over the columns of a matrix that is transposed beforehand."""
    parts = values, columns.view(np.int32), offsets.view(np.int32)
    by_column = scipy.sparse.csr_array(parts, (len(labels), len(w))).tocsc()
    starts, rows = by_column.indptr.astype(np.uint32), by_column.indices.astype(np.uint32)
    slopes, gradient = np.empty_like(labels), np.empty_like(w)
    forward = _job(_logistic, variant, offsets, slopes, values, columns, w, labels).call
    backward = _job(_spmv, variant, starts, gradient, by_column.data, rows, slopes).call

    def loss_and_gradient() -> float:
        loss = forward() + np.einsum("i,i", w, w) / 2
        backward()
        np.add(gradient, w, out=gradient)
        return float(loss)

    return PythonJob(loss_and_gradient, lambda loss: np.append(loss, gradient))


def _sum(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array) -> None:
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            total = sums.dtype.type(0)
            for i in range(uint64(offsets[row]), uint64(offsets[row + uint64(1)])):
                total += values[i]
            out[row] = total


def _argmax(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array) -> None:
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            start, top, position = uint64(offsets[row]), np.finfo(values.dtype).min, -1
            for i in range(start, uint64(offsets[row + uint64(1)])):
                if values[i] > top:
                    top, position = values[i], numba.int64(i - start)
            out[row] = position


def _spmv(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array, columns: Array, x: Array) -> None:
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            total = sums.dtype.type(0)
            for i in range(uint64(offsets[row]), uint64(offsets[row + uint64(1)])):
                total += values[i] * x[columns[i]]
            out[row] = total


def _logistic(
    cuts: Array, offsets: Array, out: Array, sums: Array, values: Array, columns: Array, w: Array, labels: Array
) -> float:
    loss, one = 0.0, out.dtype.type(1)
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            total = sums.dtype.type(0)
            for i in range(uint64(offsets[row]), uint64(offsets[row + uint64(1)])):
                total += values[i] * w[columns[i]]
            error = -labels[row] * out.dtype.type(total)
            small = np.exp(-abs(error))
            out[row] = -labels[row] * (one if error > 0 else small) / (one + small)
            loss += np.log1p(small) + max(error, one - one)
    return loss


def _softmax(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array) -> None:
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            start, end = uint64(offsets[row]), uint64(offsets[row + uint64(1)])
            if start == end:
                continue
            top, total = values[start], sums.dtype.type(0)
            for i in range(start, end):
                top = max(top, values[i])
            for i in range(start, end):
                out[i] = np.exp(values[i] - top)
                total += out[i]
            scale = out.dtype.type(1) / out.dtype.type(total)
            for i in range(start, end):
                out[i] *= scale


def _standardise(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array) -> None:
    for task in prange(len(cuts) - 1):
        for row in range(cuts[task], cuts[task + 1]):
            start, end = uint64(offsets[row]), uint64(offsets[row + uint64(1)])
            if start == end:
                continue
            n, total, squares = sums.dtype.type(end - start), sums.dtype.type(0), sums.dtype.type(0)
            for i in range(start, end):
                total += values[i]
            mean = out.dtype.type(total / n)
            for i in range(start, end):
                squares += (values[i] - mean) * (values[i] - mean)
            scale = out.dtype.type(1) / np.sqrt(out.dtype.type(squares / n) + out.dtype.type(EPSILON))
            for i in range(start, end):
                out[i] = (values[i] - mean) * scale


def _filter(cuts: Array, offsets: Array, out: Array, sums: Array, values: Array, ends: Array) -> None:
    before = np.zeros(len(cuts), np.uint64)
    for task in prange(len(cuts) - 1):
        count = uint64(0)
        for i in range(uint64(offsets[cuts[task]]), uint64(offsets[cuts[task + 1]])):
            count += uint64(values[i] > 0)
        before[task + 1] = count
    for task in range(len(cuts) - 1):
        before[task + 1] += before[task]
    for task in prange(len(cuts) - 1):
        position, limit = before[task], before[task + 1]
        for row in range(cuts[task], cuts[task + 1]):
            for i in range(uint64(offsets[row]), uint64(offsets[row + uint64(1)])):
                if position < limit:  # writing every number spares a branch that cannot be predicted
                    out[position] = values[i]
                position += uint64(values[i] > 0)
            ends[row + uint64(1)] = position


def _job(
    loop: Callable[..., Any],
    variant: Variant,
    offsets: Array,
    out: Array,
    values: Array,
    *rest: Array,
    numbers: Callable[[Array], Array] = np.asarray,
) -> PythonJob[Any]:
    parallel = variant.asks_for("parallel")
    work = offsets + np.arange(len(offsets))
    shares = np.linspace(0, work[-1], numba.get_num_threads() + 1 if parallel else 2).astype(work.dtype)
    # Each cut goes to the nearer end of the row that it falls in.
    cuts = np.searchsorted((work[:-1] + work[1:]) // 2, shares, side="right").astype(np.uint64)
    cuts[0] = 0
    sums = np.empty(0, variant.sum_type)  # stands for the type of sums
    kernel = _compile(loop, parallel, variant.asks_for("fastmath"))
    return PythonJob(partial(kernel, cuts, offsets, out, sums, values, *rest), lambda _: numbers(out))


@cache
def _compile(loop: Callable[..., Any], parallel: bool, fastmath: bool) -> Callable[..., Any]:
    # Numba's disk cache knows a function by its name and not by its options.
    renamed = FunctionType(loop.__code__, globals())
    renamed.__qualname__ = f"{loop.__name__}_{parallel}_{fastmath}"
    kernel: Callable[..., Any] = numba.njit(
        renamed, parallel=parallel, fastmath=fastmath, error_model="numpy", cache=True
    )
    return kernel
