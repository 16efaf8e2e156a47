"""From what `src/results.rs` gives to what the user sees."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ._data import Nested, ndarray_of
from ._native import Memory
from ._trace import Variant
from ._types import BOOL, INT64, ArrayOf, Choice, Number, OptionOf, Record, Static, Type

NOTHING, DENSE, ALL = range(3)
"""Which arrays leave a program in parts."""

Reader = Callable[[Any], Any]


def reader(ty: Type, leaf: Callable[[Number | ArrayOf], Reader]) -> Reader:
    """The function that rebuilds a value of this type. It is made once, so that a call looks at no type."""
    match ty:
        case Number() | ArrayOf():
            return leaf(ty)
        case Record(form):
            fields = [reader(field, leaf) for field in ty.fields]
            return lambda raw: form.fill([read(field) for read, field in zip(fields, raw, strict=True)])
        case OptionOf():
            payload = reader(ty.payload, leaf)
            return lambda raw: payload(raw[1]) if raw[0] else None
        case Choice(names):
            variants = [reader(variant, leaf) for variant in ty.variants]
            return lambda raw: Variant(ty, names[raw[0]], variants[raw[0]](raw[1 + raw[0]]))
    assert isinstance(ty, Static)
    return lambda _: ty.value


@cache
def as_numpy(ty: Number | ArrayOf) -> Reader:
    if isinstance(ty, Number):
        return {BOOL: bool, INT64: int}.get(ty, ty.dtype.type)
    return lambda raw: ndarray_of(raw) if type(raw) is Memory else Nested._of(ty, raw)
