"""Python's operators and NumPy's functions on traced values."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _math
from ._trace import Handle
from ._types import Number, Type, innermost

T = TypeVar("T", bound=Type, covariant=True)
Unary = Callable[[Any], Any]
Binary = Callable[[Any, Any], Any]

_SAME_NAME = """add subtract multiply divide floor_divide remainder power negative absolute left_shift right_shift
    bitwise_and bitwise_or bitwise_xor invert equal not_equal less less_equal greater greater_equal minimum maximum sqrt
    exp expm1 log log1p sin cos tanh isnan isfinite floor ceil rint sign square where"""
FUNCTIONS: dict[Any, Callable[..., Any]] = {getattr(np, name): getattr(_math, name) for name in _SAME_NAME.split()}
FUNCTIONS |= {
    np.clip: _math.clip,
    np.round: _math.rint,
    np.logical_and: lambda a, b: _math.astype(a, bool) & _math.astype(b, bool),
    np.logical_or: lambda a, b: _math.astype(a, bool) | _math.astype(b, bool),
    np.logical_not: lambda x: ~_math.astype(x, bool),
    np.matmul: lambda a, b: a @ b if isinstance(a, Handle) else b.__rmatmul__(a),
}
METHODS: set[Any] = {np.linalg.norm, np.dot, np.cumsum, np.sort, np.argsort, np.unique, np.transpose}
METHODS |= {np.sum, np.prod, np.mean, np.min, np.max, np.argmin, np.argmax, np.any, np.all}


def _reflected(operator: Binary) -> Binary:
    return lambda self, other: operator(other, self)


class Numeric(Handle[T]):
    """What numbers and arrays share. An option has it too, only to say that it must be unwrapped first."""

    __slots__ = ()

    __add__, __radd__ = _math.add, _reflected(_math.add)
    __sub__, __rsub__ = _math.subtract, _reflected(_math.subtract)
    __mul__, __rmul__ = _math.multiply, _reflected(_math.multiply)
    __truediv__, __rtruediv__ = _math.divide, _reflected(_math.divide)
    __floordiv__, __rfloordiv__ = _math.floor_divide, _reflected(_math.floor_divide)
    __mod__, __rmod__ = _math.remainder, _reflected(_math.remainder)
    __pow__, __rpow__ = _math.power, _reflected(_math.power)
    __lshift__, __rlshift__ = _math.left_shift, _reflected(_math.left_shift)
    __rshift__, __rrshift__ = _math.right_shift, _reflected(_math.right_shift)
    __and__, __rand__ = _math.bitwise_and, _reflected(_math.bitwise_and)
    __or__, __ror__ = _math.bitwise_or, _reflected(_math.bitwise_or)
    __xor__, __rxor__ = _math.bitwise_xor, _reflected(_math.bitwise_xor)
    __neg__, __abs__, __invert__ = _math.negative, _math.absolute, _math.invert
    __round__, __floor__, __ceil__ = _math.rint, _math.floor, _math.ceil
    __lt__, __le__, __gt__, __ge__ = _math.less, _math.less_equal, _math.greater, _math.greater_equal
    __eq__: Binary = _math.equal
    __ne__: Binary = _math.not_equal

    abs, sign, square, sqrt, clip = _math.absolute, _math.sign, _math.square, _math.sqrt, _math.clip
    exp, expm1, log, log1p = _math.exp, _math.expm1, _math.log, _math.log1p
    sin, cos, tanh, erf = _math.sin, _math.cos, _math.tanh, _math.erf
    relu, sigmoid, softplus = _math.relu, _math.sigmoid, _math.softplus
    floor, ceil, round, isnan, isfinite = _math.floor, _math.ceil, _math.rint, _math.isnan, _math.isfinite
    astype = _math.astype

    def __pos__(self) -> Any:
        return self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in FUNCTIONS:
            return NotImplemented
        # NumPy wraps the scalar on the left of a comparison in an array.
        return FUNCTIONS[ufunc](*(x[()] if isinstance(x, np.ndarray) and not x.ndim else x for x in inputs))

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if function in METHODS and isinstance(args[0], Handle):
            return getattr(args[0], function.__name__)(*args[1:], **options)
        return FUNCTIONS[function](*args, **options) if function in FUNCTIONS else NotImplemented

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its numbers."""
        if not isinstance(number := innermost(self.type)[0], Number):
            raise TypeError(f"{self.type} has no one dtype")
        return number.dtype

    @property
    def ndim(self) -> int:
        """How deeply its arrays nest."""
        return innermost(self.type)[1]


class Scalar(Numeric[Number], handles=Number):
    """A traced number or boolean."""

    __slots__ = ()
