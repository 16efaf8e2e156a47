"""SciPy's compressed rows."""

import numpy as np
from scipy.sparse import csr_array

from ..job import Array, Job, PythonJob, Variant


def spmv(variant: Variant, offsets: Array, columns: Array, values: Array, x: Array) -> Job:
    matrix = csr_array((values, columns.view(np.int32), offsets.view(np.int32)), (len(offsets) - 1, len(x)))
    return PythonJob(lambda: matrix @ x)
