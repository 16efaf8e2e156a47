"""Prints the seconds of one library's first call in this process, from making the function to having its result."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import random_array

ROWS = 1000
MATRIX = random_array((ROWS, ROWS), density=0.01, format="csr", dtype=np.float32, rng=0)
X = np.linspace(0, 1, ROWS, dtype=np.float32)

type Calls = dict[str, Callable[[], Any]]


def flatwork() -> Calls:
    import flatwork as fw

    from .programs import softmax, spmv

    return {
        "spmv": lambda: fw.jit(spmv)(MATRIX, X),
        "softmax": lambda: fw.jit(softmax)(fw.Rows(MATRIX.indptr, MATRIX.data)).values,
    }


def jax() -> Calls:
    import jax

    def spmv(row: Any, columns: Any, values: Any, x: Any) -> Any:
        return jax.ops.segment_sum(values * x[columns], row, ROWS, indices_are_sorted=True)

    def softmax(row: Any, values: Any) -> Any:
        weights = jax.numpy.exp(values - jax.ops.segment_max(values, row, ROWS, indices_are_sorted=True)[row])
        return weights / jax.ops.segment_sum(weights, row, ROWS, indices_are_sorted=True)[row]

    # This starts its runtime, which is not counted.
    row, columns, values, x = jax.device_put((MATRIX.tocoo().row, MATRIX.indices, MATRIX.data, X))
    return {
        "spmv": lambda: jax.jit(spmv)(row, columns, values, x).block_until_ready(),
        "softmax": lambda: jax.jit(softmax)(row, values).block_until_ready(),
    }


def numba() -> Calls:
    import numba

    def spmv(offsets: Any, columns: Any, values: Any, x: Any, out: Any) -> Any:
        for row in range(len(out)):
            total = 0.0
            for i in range(offsets[row], offsets[row + 1]):
                total += values[i] * x[columns[i]]
            out[row] = total
        return out

    def softmax(offsets: Any, values: Any, out: Any) -> Any:
        for row in range(len(offsets) - 1):
            top, total = -np.inf, 0.0
            for i in range(offsets[row], offsets[row + 1]):
                top = max(top, values[i])
            for i in range(offsets[row], offsets[row + 1]):
                out[i] = np.exp(values[i] - top)
                total += out[i]
            for i in range(offsets[row], offsets[row + 1]):
                out[i] /= total
        return out

    return {
        "spmv": lambda: numba.njit(spmv)(MATRIX.indptr, MATRIX.indices, MATRIX.data, X, np.empty_like(X)),
        "softmax": lambda: numba.njit(softmax)(MATRIX.indptr, MATRIX.data, np.empty_like(MATRIX.data)),
    }


LIBRARIES = {"flatwork": flatwork, "JAX": jax, "Numba": numba}

if __name__ == "__main__":
    calls = LIBRARIES[sys.argv[1]]()
    for name, call in calls.items():
        start = time.perf_counter()
        result = call()
        print(time.perf_counter() - start)
        if name == "spmv":
            np.testing.assert_allclose(result, MATRIX @ X, rtol=1e-4)
        else:
            np.testing.assert_allclose(np.sum(result), np.count_nonzero(np.diff(MATRIX.indptr)), rtol=1e-4)
