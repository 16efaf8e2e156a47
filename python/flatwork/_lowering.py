"""Finds the type of an argument, and *lowers* it to the plain parts that `src/arguments.rs` reads in place.

Every call comes through here, so the common cases take one look-up each.
"""

import sys
from array import array as PlainArray
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from . import _lists, _types
from ._data import Nested, Records, Rows
from ._native import Arrow, Owned
from ._records import leaves, split
from ._trace import Handle, Variant
from ._types import ArrayOf, Number, Type, described, nest, number_of, record_of, static, tuple_of

Lowered = tuple[Type, Any]

CONTIGUOUS_AND_ALIGNED = 0x101
"""NumPy's `NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED`."""


class NotPlain(Exception):
    """There is a traced value or a PyTorch tensor among the arguments, so the call goes another way."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass(frozen=True)
class Fixed:
    """An argument that is marked `static`."""

    value: Any


@cache
def torch_support() -> Any:
    """It is loaded only once a tensor has been met."""
    from . import _torch

    return _torch


def lower(value: Any) -> Lowered:
    return (LOWERINGS.get(type(value)) or _learn(value))(value)


def lower_copy(data: Any) -> Lowered:
    """For a copy, through which no gradient passes."""
    try:
        return lower(data)
    except NotPlain as found:
        if isinstance(found.value, Handle):
            raise TypeError("a traced value is not known yet, so it cannot be copied") from None
    return lower(torch_support().constant_arrays(data))


def lower_array(data: Any, element: Type | None = None) -> tuple[ArrayOf, Any]:
    """`element` is what the elements of a list become, and what those of anything else must be."""
    if element is not None and isinstance(data, list):
        return element.array, _lists.column(data, element)
    ty, lowered = lower_copy(data)
    if not isinstance(ty, ArrayOf) or element not in (None, ty.element):
        raise TypeError(f"expected an array{f' of {element}' if element else ''}, found {ty}")
    return ty, lowered


_DENSE: dict[tuple[np.dtype[Any], int], Type] = {}


def _ndarray(array: np.ndarray[Any, Any]) -> Lowered:
    ty = _DENSE.get((array.dtype, array.ndim))
    if ty is not None and array.flags.num & CONTIGUOUS_AND_ALIGNED == CONTIGUOUS_AND_ALIGNED:
        return ty, array
    if array.ndim == 0:
        return lower(array[()])
    if array.dtype == object:
        return _list(array.tolist())
    if array.dtype.names:
        return _shaped(
            _columns({name: array[name].reshape(-1, *array.dtype[name].shape) for name in array.dtype.names}),
            array.shape,
        )
    number = number_of(array.dtype)
    ty = _DENSE[number.dtype, array.ndim] = nest(number, array.ndim)
    return ty, np.require(array, number.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _masked(array: np.ma.MaskedArray[Any, Any]) -> Lowered:
    if array.ndim == 0 or array.dtype.names or array.dtype == object:
        raise TypeError("a masked array must hold numbers, and have a dimension")
    ty, values = _ndarray(np.asarray(array.filled(0)).ravel())
    assert isinstance(ty, ArrayOf)
    return _shaped((ty.element.option.array, (array.size, ~np.ma.getmaskarray(array).ravel(), values)), array.shape)


def _shaped(flat: Lowered, shape: tuple[int, ...]) -> Lowered:
    ty, lowered = flat
    for axis in reversed(range(1, len(shape))):
        ty, lowered = ty.array, ((int(np.prod(shape[:axis])), shape[axis]), lowered)
    return ty, lowered


def _columns(values: Any) -> Lowered:
    """An array, or a record of arrays as an array of records."""
    if type(values) in (Rows, Records) or (parts := split(values)) is None:
        ty, lowered = lower(values)
        if not isinstance(ty, ArrayOf):
            raise TypeError(f"expected an array, found {ty}")
        return ty, lowered
    if not parts[1]:
        raise ValueError("an array of records needs a field")
    types, columns = zip(*map(_columns, parts[1]), strict=True)
    return record_of(parts[0], tuple([ty.element for ty in types])).array, (_length(columns[0]), *columns)


def _length(lowered: Any) -> int:
    if type(lowered) is not tuple:
        return len(lowered)
    first = lowered[0]
    return first if type(first) is int else first[0] if type(first) is tuple else len(first) - 1


def _rows(rows: Rows) -> Lowered:
    offsets = lower(rows.offsets)[1]
    if type(offsets) is not np.ndarray:
        offsets = _ndarray(np.asarray(rows.offsets))[1]
    ty, values = _columns(rows.values)
    return ty.array, (offsets, values)


@cache
def _sparse_type(indices: ArrayOf, data: ArrayOf) -> ArrayOf:
    return tuple_of(indices.element, data.element).array


def _csr(matrix: Any) -> Lowered:
    (index_type, indices), (data_type, data) = _ndarray(matrix.indices), _ndarray(matrix.data)
    row, entries = _sparse_type(index_type, data_type), (len(data), indices, data)
    return (row.array, (_ndarray(matrix.indptr)[1], entries)) if len(matrix.shape) == 2 else (row, entries)


def _list(items: Any) -> Lowered:
    try:
        element = _lists.element_type(items)
    except _lists.Unlistable as refusal:
        if isinstance(refusal.item, Handle) or _is_tensor(refusal.item):
            raise NotPlain(refusal.item) from None
        raise TypeError(*refusal.args) from None
    return element.array, _lists.column(items, element)


def _record(record: Any) -> Lowered:
    parts = split(record)
    assert parts
    fields = [lower(field) for field in parts[1]]
    return record_of(parts[0], tuple([ty for ty, _ in fields])), tuple([lowered for _, lowered in fields])


def _variant(variant: Variant) -> Lowered:
    for leaf in leaves(variant.payload):
        if isinstance(leaf, Handle):
            raise NotPlain(leaf)
    return variant.type, _only(variant.type, Owned(variant.type.native, _lists.column([variant], variant.type)))


def _only(ty: Type, one: Owned) -> Any:
    """The lowered element of an array that has just one."""
    if isinstance(ty, Number):
        return Nested._of(ty.array, one)[0]
    if isinstance(ty, ArrayOf):
        return one.children()[0]
    layout = ty.layout if isinstance(ty, _types.Choice) else ty
    fields = (_types.BOOL, layout.payload) if isinstance(layout, _types.OptionOf) else layout.fields  # type: ignore[attr-defined]
    return tuple(map(_only, fields, one.children()))


def _arrow(array: Arrow) -> Lowered:
    return described(array.element).array, array


def _awkward(array: Any) -> Lowered:
    return lower(sys.modules["awkward"].to_arrow(array, extensionarray=False))


def _not_plain(value: Any) -> Lowered:
    raise NotPlain(value)


def _static(value: Any) -> Lowered:
    return static(value), ()


def _is_tensor(value: Any) -> bool:
    return _is_from(value, "torch", "Tensor")


def _is_from(value: Any, module: str, name: str) -> bool:
    """It imports nothing: an object of a library that is not loaded cannot exist."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


LOWERINGS: dict[type, Callable[[Any], Lowered]] = {
    np.ndarray: _ndarray,
    bool: lambda x: (_types.BOOL, x),
    int: lambda n: (_types.INT64 if n < 2**63 else _types.UINT64, n),
    float: lambda x: (_types.WEAK_FLOAT, x),
    list: _list,
    range: lambda numbers: _ndarray(np.arange(numbers.start, numbers.stop, numbers.step)),
    Nested: lambda array: (array.type, array._owned),
    Rows: _rows,
    Records: lambda records: _columns(records.fields),
    Variant: _variant,
    Fixed: lambda fixed: _static(fixed.value),
    str: _static,
    type(None): _static,
}


def _learn(value: Any) -> Callable[[Any], Lowered]:
    lowering = LOWERINGS[type(value)] = _lowering_for(value)
    return lowering


def _lowering_for(value: Any) -> Callable[[Any], Lowered]:
    if isinstance(value, Handle) or _is_tensor(value):
        return _not_plain
    if isinstance(value, np.ndarray):
        return _masked if isinstance(value, np.ma.MaskedArray) else lambda array: _ndarray(np.asarray(array))
    if isinstance(value, np.number | np.bool):
        number = number_of(value.dtype)
        return lambda x: (number, x)
    if split(value):
        return _record
    if base := next((cls for cls in (int, float, list, str) if isinstance(value, cls)), None):
        return LOWERINGS[base]
    if _is_from(value, "scipy.sparse", "sparray") or _is_from(value, "scipy.sparse", "spmatrix"):
        return _csr if value.format == "csr" else lambda matrix: _csr(matrix.tocsr())
    if _is_from(value, "awkward", "Array"):
        return _awkward
    if callable(value) or isinstance(value, Enum | np.dtype):
        return _static
    if hasattr(value, "__arrow_c_array__"):
        return lambda array: _arrow(Arrow.from_array(*array.__arrow_c_array__()))
    if hasattr(value, "__arrow_c_stream__"):
        return lambda chunks: _arrow(Arrow.from_stream(chunks.__arrow_c_stream__()))
    is_array_like = hasattr(value, "__array__") and not isinstance(value, np.generic)
    if is_array_like or isinstance(value, memoryview | PlainArray):
        return lambda data: _ndarray(np.asarray(data))
    raise TypeError(f"an argument of the class `{type(value).__name__}` must be marked `static`")
