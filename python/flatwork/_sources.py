"""Arrays and numbers that come from no one array."""

import builtins
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._lowering import lower_copy
from ._math import broadcast
from ._records import split
from ._scalars import FUNCTIONS
from ._trace import HOST_DATA, Handle, integer, node_of, stage, traced, type_of, wrap
from ._types import INDEX, INT_LITERAL, UINT64, Record, common, computable, number_of, settled, spelled, tuple_of


def constant(data: Any) -> Any:
    """A copy of host data, which the program keeps. What depends on constants alone is computed only once."""
    ty, lowered = lower_copy(data)
    return traced(ty, "constant", ty.native, lowered)


def arange(start: Any, stop: Any = None, step: Any = None) -> Array:
    """As Python's `range`, but a traced step must be positive."""
    if stop is None and step is None:
        ty = INDEX if type_of(start) is INT_LITERAL and start >= 0 else settled(type_of(start))
        return Array(stage("range", integer(start)), ty.array)
    start, stop, step = (0, start, step) if stop is None else (start, stop, 1 if step is None else step)
    if isinstance(step, int) and step < 0:
        return -arange(-start, -stop, -step)  # type: ignore[no-any-return]
    for bound in start, stop, step:
        integer(bound)
    ty = computable(common(*map(type_of, (start, stop, step))))
    return Array(stage("range_by", *(node_of(bound, ty) for bound in (start, stop, step))), ty.array)


def full(shape: Any, value: Any) -> Any:
    """`value`, which may be of any type, so many times. A tuple of sizes makes rows."""
    for size in reversed(shape if isinstance(shape, tuple) else (shape,)):
        ty = settled(type_of(value))
        value = traced(ty.array, "repeat", node_of(value, ty), integer(size))
    return value


def zeros(shape: Any, dtype: Any = None) -> Any:
    """With no `dtype`, they take the precision of the floats that they meet."""
    return full(shape, 0.0 if dtype is None else number_of(dtype).dtype.type(0))


def empty(element: Any) -> Array:
    """An array with no elements. Their type is a dtype, `[type]`, or a tuple or a dict of types."""
    ty = spelled(element)
    return Array(stage("empty", ty.native), ty.array)


def array(items: Iterable[Any]) -> Array:
    """The array of a few values. Reading one takes a step for each, so a table is better as a `constant`."""
    if isinstance(items, np.ndarray):
        raise TypeError(HOST_DATA.format("ndarray"))
    return as_array(items if isinstance(items, Handle) else list(items))


def zip(*arrays: Any) -> Array:
    """The tuples of corresponding elements. It is an error if the lengths differ."""
    handles = [as_array(xs) for xs in arrays]
    return Array(stage("zip", [xs._node for xs in handles]), tuple_of(*(xs.type.element for xs in handles)).array)


def concatenate(arrays: Iterable[Any]) -> Any:
    """A few arrays, end to end. `concatenate([xs, [x]])` adds one element."""
    parts = list(arrays)
    if not parts:
        raise ValueError("there are no arrays to concatenate")
    ty = settled(common(*map(type_of, parts)))
    return wrap(reduce(lambda xs, ys: stage("append", xs, ys), (node_of(part, ty) for part in parts)), ty)


FUNCTIONS[np.concatenate] = concatenate


def each(f: Callable[..., Any], *values: Any) -> Any:
    """`f` of the corresponding numbers of values of one shape, through arrays, tuples, dicts and dataclasses."""
    ty = type_of(values[0])
    if isinstance(ty, Record):
        fields = [ty.form.arrange(*parts) for value in values if (parts := split(value)) and ty.form.matches(parts[0])]
        if len(fields) < len(values):
            raise TypeError(f"the values differ in shape: {', '.join(str(type_of(value)) for value in values)}")
        return ty.form.fill([each(f, *column) for column in builtins.zip(*fields, strict=True)])
    return broadcast(lambda *inner: each(f, *inner) if split(inner[0]) else f(*inner), values)


def hash(key: Any) -> Any:
    """Mixes a number, or a tuple of them, into a `uint64`. `hash((seed, key))` is a fresh seed."""
    return traced(UINT64, "hash", _key(key))


def random(seed: Any, key: Any, dtype: Any = np.float64) -> Any:
    """A float in [0, 1) that is a pure function of the seed and the key: a number, or a tuple of them.

    There is no generator to advance, so give each draw its own key. The bits are the same on every back end.
    """
    return _draw("random", seed, key, dtype)


def random_normal(seed: Any, key: Any, dtype: Any = np.float64) -> Any:
    """As `random`, but normal, with mean 0 and variance 1."""
    return _draw("random_normal", seed, key, dtype)


def _draw(name: str, seed: Any, key: Any, dtype: Any) -> Any:
    ty = number_of(dtype)
    return traced(ty, name, node_of(seed, UINT64), _key(key), ty.native)


def _key(key: Any) -> Any:
    return node_of(key, settled(type_of(key)))
