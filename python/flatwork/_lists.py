"""Converts Python's own lists to columns, a level at a time."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ._data import Nested
from ._records import split
from ._trace import Variant
from ._types import (
    BOOL,
    FLOAT64,
    INT64,
    NUMBERS,
    UINT64,
    ArrayOf,
    Choice,
    Number,
    OptionOf,
    Record,
    Type,
    number_of,
    record_of,
)

ROWS = list, range, np.ndarray, Nested
NUMBER_CLASSES = {bool: BOOL, int: INT64, float: FLOAT64}


class Unlistable(TypeError):
    def __init__(self, item: Any) -> None:
        super().__init__(
            f"a list of numbers, lists, arrays, tuples, dicts or `None` cannot hold this {type(item).__name__}"
        )
        self.item = item


def element_type(items: Sequence[Any]) -> Type:
    """As in NumPy, it is `float64` if there is nothing to tell by."""
    classes = set(map(type, items))
    if type(None) in classes:
        return element_type([item for item in items if item is not None]).option
    if all(cls in NUMBER_CLASSES or issubclass(cls, np.generic) for cls in classes):
        if classes == {int} and max(items) >= 2**63:
            return UINT64
        return number_of(np.result_type(*classes)) if classes else FLOAT64
    if classes == {np.ndarray} and len(kinds := {(row.dtype, row.ndim) for row in items}) == 1:
        dtype, depth = kinds.pop()
        if depth == 1 and not dtype.hasobject:
            return number_of(dtype).array
    if all(issubclass(cls, ROWS) for cls in classes):
        return element_type(list(chain.from_iterable(items))).array
    if classes == {Variant} and all(item.type is items[0].type for item in items):
        return items[0].type  # type: ignore[no-any-return]
    if Variant not in classes and (first := split(items[0])):
        columns = zip(*(_fields(item, first[0]) for item in items), strict=True)
        return record_of(first[0], tuple(map(element_type, columns)))
    known = (*NUMBER_CLASSES, np.generic, *ROWS)
    raise Unlistable(next((item for item in items if not isinstance(item, known)), items[-1]))


def _fields(item: Any, form: Any) -> Sequence[Any]:
    if (parts := split(item)) is None or not form.matches(parts[0]):
        raise TypeError(f"expected the fields {form.keys} of a {form.cls.__name__}, found {item!r:.80}")
    return form.arrange(*parts)  # type: ignore[no-any-return]


class Blank:
    """Fills the place of a payload that is not there."""


def column(items: Sequence[Any], element: Type) -> Any:
    """The lowered array."""
    match element:
        case Number():
            numbers = [0 if item is Blank else item for item in items]
            if None in numbers or (not element.is_float and any(isinstance(x, float | np.floating) for x in numbers)):
                raise TypeError(f"not every element is of the type {element}")
            return np.array(numbers, element.dtype).reshape(len(numbers))
        case ArrayOf():
            rows = [() if item is Blank else item for item in items]
            offsets = np.cumsum([0, *map(len, rows)])
            if isinstance(element.element, Number) and rows and all(_is_flat(row, element.element) for row in rows):
                return offsets, np.concatenate(rows)
            return offsets, column(list(chain.from_iterable(rows)), element.element)
        case OptionOf():
            present = np.array([item is not None and item is not Blank for item in items], bool)
            return len(items), present, column([Blank if item is None else item for item in items], element.payload)
        case Choice():
            tags = np.array([0 if item is Blank else element.names.index(item.name) for item in items], np.uint32)
            payloads = [
                [item.payload if item is not Blank and item.name == name else Blank for item in items]
                for name in element.names
            ]
            return len(items), tags, *map(column, payloads, element.variants)
    assert isinstance(element, Record)
    blank = [Blank] * len(element.fields)
    records = [blank if item is Blank else _fields(item, element.form) for item in items]
    return len(items), *(column([record[at] for record in records], field) for at, field in enumerate(element.fields))


def _is_flat(row: Any, number: Number) -> bool:
    return type(row) is np.ndarray and row.ndim == 1 and NUMBERS.get(row.dtype) is number
