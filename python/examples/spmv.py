"""A sparse matrix times a vector, checked against SciPy."""

import numpy as np
import scipy.sparse

import flatwork


@flatwork.jit
def spmv(m: flatwork.Array, x: flatwork.Array) -> flatwork.Array:
    return m.map(lambda row: row.map(lambda j, a: a * x[j]).sum())


m, x = scipy.sparse.random_array((1000, 1000), density=0.01, format="csr"), np.linspace(0, 1, 1000)
np.testing.assert_allclose(spmv(m, x), m @ x)
print(spmv)
