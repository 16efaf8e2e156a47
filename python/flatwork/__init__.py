"""Nested data parallelism: maps inside maps over ragged data, compiled to fused kernels for CPUs and GPUs.

    @flatwork.jit
    def spmv(m, x):
        return m.map(lambda row: row.map(lambda j, a: a * x[j]).sum())

    y = spmv(scipy_csr, numpy_vector)

`flatwork.graph` has graph algorithms, and `flatwork.learn` has scikit-learn estimators.
"""

from . import graph
from ._arrays import Array
from ._backends import Backend, Cpu, Cuda
from ._control import cond, debug, ensure, recursive, until_converged, while_loop
from ._data import Nested, Records, Rows
from ._errors import ConvergenceError, DivisionByZeroError, LimitError
from ._gradients import custom_gradient, grad, stop_gradient, value_and_grad, vjp
from ._jit import Function, Plan, jit
from ._math import (
    ceil,
    clip,
    cos,
    div_ceil,
    equal,
    erf,
    exp,
    expm1,
    floor,
    isfinite,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    maximum,
    minimum,
    relu,
    rint,
    sigmoid,
    sign,
    sin,
    softplus,
    sqrt,
    square,
    tanh,
    where,
    wrapping_add,
    wrapping_mul,
    wrapping_sub,
)
from ._native import VERSION as __version__
from ._options import Chosen, Option, Variants, some
from ._scalars import Scalar
from ._sources import arange, array, concatenate, constant, each, empty, full, hash, random, random_normal, zeros, zip
from ._trace import Variant

__all__ = [
    "Array",
    "Backend",
    "Chosen",
    "ConvergenceError",
    "Cpu",
    "Cuda",
    "DivisionByZeroError",
    "Function",
    "LimitError",
    "Nested",
    "Option",
    "Plan",
    "Records",
    "Rows",
    "Scalar",
    "Variant",
    "Variants",
    "__version__",
    "arange",
    "array",
    "ceil",
    "clip",
    "concatenate",
    "cond",
    "constant",
    "cos",
    "custom_gradient",
    "debug",
    "div_ceil",
    "each",
    "empty",
    "ensure",
    "equal",
    "erf",
    "exp",
    "expm1",
    "floor",
    "full",
    "grad",
    "graph",
    "hash",
    "isfinite",
    "isnan",
    "jit",
    "less",
    "less_equal",
    "log",
    "log1p",
    "maximum",
    "minimum",
    "random",
    "random_normal",
    "recursive",
    "relu",
    "rint",
    "sigmoid",
    "sign",
    "sin",
    "softplus",
    "some",
    "sqrt",
    "square",
    "stop_gradient",
    "tanh",
    "until_converged",
    "value_and_grad",
    "vjp",
    "where",
    "while_loop",
    "wrapping_add",
    "wrapping_mul",
    "wrapping_sub",
    "zeros",
    "zip",
]
