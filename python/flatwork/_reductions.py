"""The methods of an array that combine its elements: reductions, scans, and products of matrices."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from numpy.lib.array_utils import normalize_axis_index

from . import _math
from ._control import loop
from ._native import Node
from ._scalars import Numeric
from ._trace import Body, as_traced, integer, node_of, stage, traced, type_of
from ._types import BOOL, INDEX, INT64, ArrayOf, Number, Record, Type, common, computable, innermost, nest

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


def along_axis(method: F) -> F:
    """Gives a reduction of a flat array NumPy's `axis`. With none, it takes all the numbers, at any depth."""

    @wraps(method)
    def reduction(xs: Any, axis: int | None = None, **options: Any) -> Any:
        axis = None if axis is None else normalize_axis_index(axis, xs.ndim)
        if xs.ndim == 1 or (axis is None and options.get("key")):
            return method(xs, **options)
        if axis is None:
            return reduction(xs.concat(), **options)
        if axis == 0:
            return xs.transpose().map(lambda column: reduction(column, 0, **options))
        return xs.map(lambda row: reduction(row, axis - 1, **options))

    return reduction  # type: ignore[return-value]


def within_rows(method: F) -> F:
    """Applies a method of flat arrays along an axis of a nested one: by default, to each innermost row."""

    @wraps(method)
    def nested(xs: Any, axis: int = -1, **options: Any) -> Any:
        axis = normalize_axis_index(axis, xs.ndim)
        if xs.ndim == 1 or options.get("key"):
            return method(xs, **options)
        if axis == 0:
            return xs.transpose().map(lambda column: nested(column, 0, **options)).transpose()
        return xs.map(lambda row: nested(row, axis - 1, **options))

    return nested  # type: ignore[return-value]


class Reducible(Numeric[ArrayOf]):
    __slots__ = ()

    def _as(self, number: Type) -> Node:
        return node_of(self, nest(number, self.ndim))

    def _number(self) -> Number:
        return _math.as_number(computable(innermost(self.type)[0]))

    def _float(self) -> Number:
        return _math.as_float(self._number())

    def _summable(self) -> Number:
        return _math.widest(self._number())

    def _test(self, test: Function | None) -> Body:
        return Body(test or (lambda x: _math.astype(x, bool)), self.type.element, to=BOOL)

    def _operator(self, op: Function, identity: Any) -> tuple[Type, Node, Body]:
        ty = computable(common(self.type.element, type_of(identity)))
        return ty, node_of(identity, ty), Body(op, ty, ty, to=ty)

    @along_axis
    def sum(self, axis: int | None = None) -> Any:
        """0 if there are no numbers. Along an axis that may have no rows, see `sum_rows`."""
        return traced(self._summable(), "sum", self._as(self._summable()))

    @along_axis
    def prod(self, axis: int | None = None) -> Any:
        """1 if there are no numbers."""
        return traced(self._summable(), "product", self._as(self._summable()))

    @along_axis
    def mean(self, axis: int | None = None, *, default: Any = None) -> Any:
        """NaN, or else `default`, if there are no numbers."""
        ty = self._float()
        return (
            traced(ty, "mean", self._as(ty))
            if default is None
            else traced(ty, "mean_or", self._as(ty), node_of(default, ty))
        )

    @along_axis
    def norm(self, axis: int | None = None) -> Any:
        """The Euclidean length, which is right even where the squares overflow."""
        return traced(self._float(), "norm", self._as(self._float()))

    @along_axis
    def logsumexp(self, axis: int | None = None) -> Any:
        """`log(sum(exp(x)))`, with no overflow on the way."""
        return traced(self._float(), "logsumexp", self._as(self._float()))

    @along_axis
    def min(self, axis: int | None = None, *, default: Any = None, key: Function | None = None) -> Any:
        """As `max`, for the least."""
        return self._extreme("min", default, key)

    @along_axis
    def max(self, axis: int | None = None, *, default: Any = None, key: Function | None = None) -> Any:
        """The greatest number or tuple, or NaN if there is one. With none, `default` or the least of the type.

        With a `key`, it is the first element with the greatest key: an `Option`, unless there is a `default`.
        """
        return self._extreme("max", default, key)

    def _extreme(self, name: str, default: Any, key: Function | None) -> Any:
        element = self.type.element
        if key is not None:
            found = traced(element.option, f"{name}_by_key", self._node, Body(key, element))
            return found if default is None else found.unwrap_or(default)
        if default is None:
            return traced(computable(element), name, self._as(computable(self._ordered())))
        ty = common(self._ordered(), type_of(default))
        return traced(ty, f"{name}_or", self._as(ty), node_of(default, ty))

    def _ordered(self) -> Type:
        return _math.ordered(self.type.element)

    @along_axis
    def argmin(self, axis: int | None = None) -> Any:
        """The position of the first least element, or of the first NaN: an `Option`, as there may be no elements."""
        return traced(INDEX.option, "argmin", self._as(self._ordered()))

    @along_axis
    def argmax(self, axis: int | None = None) -> Any:
        """The position of the first greatest element, or of the first NaN: an `Option`, as there may be no elements."""
        return traced(INDEX.option, "argmax", self._as(self._ordered()))

    def _tested(self, name: str, gives: Type, test: Function | None, axis: int | None) -> Any:
        def whole(xs: Reducible) -> Any:
            return traced(gives, name, xs._node, xs._test(test))

        return whole(self) if test is not None and axis is None else along_axis(whole)(self, axis)  # type: ignore[call-arg]

    def any(self, test: Function | None = None, *, axis: int | None = None) -> Any:
        """Whether some element passes `test`; with none, whether some number is true."""
        return self._tested("any", BOOL, test, axis)

    def all(self, test: Function | None = None, *, axis: int | None = None) -> Any:
        """Whether every element passes `test`; with none, whether every number is true."""
        return self._tested("all", BOOL, test, axis)

    def count(self, test: Function | None = None, *, axis: int | None = None) -> Any:
        """How many elements pass `test`; with none, how many numbers are true."""
        return self._tested("count", INDEX, test, axis)

    def find(self, test: Function) -> Any:
        """The first element that passes `test`, as an `Option`."""
        return traced(self.type.element.option, "find", self._node, self._test(test))

    def reduce(self, op: Function, identity: Any) -> Any:
        """Combines the elements in order, in parallel. `op` must be associative, and need not commute."""
        ty, start, body = self._operator(op, identity)
        return traced(ty, "reduce", node_of(self, ty.array), start, body)

    def scan(self, op: Function, identity: Any = None) -> Any:
        """For each element, the `reduce` of those up to it. With an `identity`, it is of those before it."""
        if identity is None:
            ty = computable(self.type.element)
            return traced(ty.array, "scan_inclusive", node_of(self, ty.array), Body(op, ty, ty, to=ty))
        ty, start, body = self._operator(op, identity)
        return traced(ty.array, "scan", node_of(self, ty.array), start, body)

    def fold(self, step: Function, first: Any) -> Any:
        """Applies `step` to the state and each element in turn. It is sequential: see `reduce`."""
        element = self.type.element
        return loop(
            first,
            lambda state: step(state, traced(element, "blank", element.native)),
            lambda node, ty: stage("fold", self._node, node, Body(step, ty, element, to=ty)),
        )

    @within_rows
    def prefix_sum(self, axis: int = -1) -> Any:
        """For each number, the sum of those before it in its row."""
        return traced(self._summable().array, "prefix_sum", self._as(self._summable()))

    @within_rows
    def cumsum(self, axis: int = -1) -> Any:
        """For each number, the sum of those up to it in its row."""
        return self.prefix_sum() + self

    @within_rows
    def softmax(self, axis: int = -1) -> Any:
        """Within each row, with no overflow on the way. A row that is all -∞ gives zeros."""
        return traced(self._float().array, "softmax", self._as(self._float()))

    @within_rows
    def log_softmax(self, axis: int = -1) -> Any:
        """The logarithm of `softmax`, with no underflow on the way."""
        return traced(self._float().array, "log_softmax", self._as(self._float()))

    def sum_rows(self, width: Any) -> Any:
        """Adds rows of `width` numbers position by position. No rows give zeros."""
        return traced(self._summable().array, "sum_rows", self._as(self._summable()), integer(width))

    def mean_rows(self, width: Any) -> Any:
        """The mean of rows of `width` numbers, position by position. No rows give zeros."""
        return traced(self._float().array, "mean_rows", self._as(self._float()), integer(width))

    def softmax_rows(self, width: Any) -> Any:
        """Rows of `width` numbers, with the `softmax` of each column. There may be no rows."""
        return traced(self._float().array.array, "softmax_rows", self._as(self._float()), integer(width))

    def reduce_rows(self, op: Function, identity: Any, width: Any) -> Any:
        """The `reduce` of each column of rows of `width` elements."""
        if not isinstance(row := self.type.element, ArrayOf):
            raise TypeError(f"expected rows, found {self.type}")
        ty = computable(common(row.element, type_of(identity)))
        rows, body = node_of(self, ty.array.array), Body(op, ty, ty, to=ty)
        return traced(ty.array, "reduce_rows", rows, integer(width), node_of(identity, ty), body)

    def dot(self: Any, other: Any) -> Any:
        """`self @ other`, for vectors and matrices. On the left they may be sparse, or a stack of matrices."""
        other = as_traced(other)
        if innermost(type_of(other))[1] not in (1, 2):
            raise TypeError(f"`@` takes a vector or a matrix on its right, not {type_of(other)}")
        if isinstance(innermost(self.type)[0], Record):
            if self.ndim > 1:
                return self.map(lambda row: row.dot(other))
            terms = self.map(lambda j, a: a * other[j])
            return terms.sum() if other.ndim == 1 else terms.sum_rows(other.width())
        ty = common(self._number(), other._number())
        ty = INT64 if ty is BOOL else ty
        if self.ndim > other.ndim:
            return self.map(lambda row: row.dot(other))
        if self.ndim < other.ndim:
            return as_traced([self]).dot(other)[0]
        return traced(
            ty if self.ndim == 1 else nest(ty, 2), "dot" if self.ndim == 1 else "matmul", self._as(ty), other._as(ty)
        )

    def __matmul__(self, other: Any) -> Any:
        return self.dot(other)

    def __rmatmul__(self, other: Any) -> Any:
        return as_traced(other).dot(self)
