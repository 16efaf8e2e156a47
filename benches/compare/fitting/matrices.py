"""Dense and sparse matrices, as SciPy and flatwork each take them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..job import Array
from .contest import Setting

type Matrix = Any
"""A NumPy array or a CSR matrix."""


def lend(x: Matrix) -> dict[str, Array]:
    """The very buffers of a matrix, by the names that `models/src/lib.rs` reads."""
    if not sparse.issparse(x):
        return {"dense": x}
    offsets, columns = (indices.astype(np.int32, copy=False).view(np.uint32) for indices in (x.indptr, x.indices))
    return {"offsets": offsets, "columns": columns, "values": x.data, "shape": np.array(x.shape, np.uint64)}


def read_svmlight(setting: Setting, file: str) -> tuple[Matrix, Array]:
    """Features with 32-bit indices, which scikit-learn's solvers need, and labels."""
    x, labels = load_svmlight_file(str(setting.data / file), dtype=setting.dtype, zero_based=True)
    return sparse.csr_matrix((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape), labels
