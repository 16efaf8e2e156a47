"""Host arrays that NumPy cannot hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Memory, Owned
from ._trace import Variant
from ._types import ArrayOf, Choice, Number, OptionOf, Record, Static, Type, spelled

SHOWN = 6
"""The most elements of each row that `repr` prints."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Your own buffers, as an array of rows: row `i` is `values[offsets[i]:offsets[i + 1]]`.

    `values` is any array, or a tuple, dict or dataclass of equally long arrays. Each call reads them in place.
    """

    offsets: Any
    values: Any


@dataclass(frozen=True, eq=False)
class Records:
    """A tuple, dict or dataclass of equally long arrays, as one array of tuples, dicts or dataclasses."""

    fields: Any


class Nested:
    """An immutable array of any type: what a program gives where NumPy has no form, as for ragged rows.

    It is also the quickest argument, and stays on a GPU between calls. `Nested(data)` copies any other. `element` sets
    the type of a list's elements: a dtype, `[type]`, or a tuple or a dict of types.
    """

    __slots__ = "_owned", "type"
    _owned: Owned
    type: ArrayOf

    def __init__(self, data: Any, element: Any = None) -> None:
        from ._lowering import lower_array

        self.type, lowered = lower_array(data, None if element is None else spelled(element))
        self._owned = Owned(self.type.element.native, lowered)

    @classmethod
    def _of(cls, ty: ArrayOf, owned: Owned) -> "Nested":
        array = object.__new__(cls)
        array.type, array._owned = ty, owned
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (self.type, self._parts())

    def _parts(self) -> Any:
        return arrays_of(self._owned.parts())

    def __len__(self) -> int:
        return len(self._owned)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | slice | str) -> Any:
        """An element, a slice with a step of 1, or a field. Nothing is copied."""
        if isinstance(index, str):
            fields = self.unzip()
            return fields[index] if isinstance(fields, dict) else getattr(fields, index)
        if isinstance(index, slice):
            start, stop, step = index.indices(len(self))
            if step != 1:
                raise ValueError("a slice of a `Nested` has a step of 1")
            return Nested._of(self.type, self._owned.slice(start, max(start, stop)))
        position = index.__index__() + (len(self) if index < 0 else 0)
        if not 0 <= position < len(self):
            raise IndexError(f"index {index} is out of bounds for length {len(self)}")
        return _element(self.type.element, self._owned.slice(position, position + 1))

    def tolist(self) -> list[Any]:
        """As Python's own lists and numbers."""
        return _listed(self.type.element, self._parts())

    @property
    def offsets(self) -> NDArray[Any]:
        """Where each row starts in `values`, and then where the last one ends. It is read-only."""
        self._row()
        parts = self._parts()
        return offsets_of(parts.shape[:2] if isinstance(parts, np.ndarray) else parts[0])

    @property
    def values(self) -> Any:
        """The elements of all rows: a read-only NumPy array if they are numbers, and otherwise a `Nested`."""
        return _plainest(self._row().element, self._owned.children()[0])

    def _row(self) -> ArrayOf:
        if not isinstance(self.type.element, ArrayOf):
            raise TypeError(f"expected rows, found {self.type}")
        return self.type.element

    def unzip(self) -> Any:
        """For tuples, dicts or dataclasses, one of them with an array in each field."""
        if not isinstance(record := self.type.element, Record):
            raise TypeError(f"expected an array of tuples, found {self.type}")
        return record.form.fill(map(_plainest, record.fields, self._owned.children()))

    def to_numpy(self) -> NDArray[Any]:
        """Numbers, or rows of one length, with no copy. Optional numbers make a masked array."""
        match self.type.element:
            case Number():
                return self._parts()  # type: ignore[no-any-return]
            case OptionOf(Number()):
                _, present, values = self._parts()
                return np.ma.masked_array(values, ~present)
            case ArrayOf():
                parts = self._parts()
                if isinstance(parts, np.ndarray):
                    return parts
                lengths, values = np.diff(self.offsets), self.values
                if len(lengths) and (lengths != lengths[0]).any():
                    raise ValueError(f"the rows are not equally long: {lengths.min()} and {lengths.max()}")
                flat = values.to_numpy() if isinstance(values, Nested) else values
                return flat.reshape(len(self), lengths[0] if len(lengths) else 0, *flat.shape[1:])
        raise TypeError(f"NumPy has no form for {self.type}: see `unzip`, `offsets`, `values` and `tolist`")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if np.ma.is_masked(array := self.to_numpy()):
            raise ValueError("some elements are `None`: `to_numpy` gives a masked array")
        return np.array(array, dtype, copy=copy)

    def to_scipy(self, columns: int | None = None, *, copy: bool = True) -> Any:
        """Rows of (column, value) pairs, or of columns alone, as a `csr_array`.

        Without a `copy` it is read-only, which those of SciPy's methods that sort the rows in place refuse.
        """
        from scipy.sparse import csr_array

        entries = self.values
        indices, data = entries.unzip() if isinstance(entries, Nested) else (entries, np.ones(len(entries), bool))
        if indices.dtype.kind not in "iu":
            raise TypeError(f"expected rows of columns, found {self.type}")
        needed = int(indices.max()) + 1 if len(indices) else 0
        if len(indices) and (indices.min() < 0 or (columns is not None and needed > columns)):
            raise ValueError(f"the columns run from {indices.min()} to {needed - 1}, which does not fit the shape")
        return csr_array((data, indices, self.offsets), (len(self), needed if columns is None else columns), copy=copy)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """For `pyarrow.array`, `polars.Series` and the like, with no copy."""
        return self._owned.to_arrow(self.type.element.native)

    def __repr__(self) -> str:
        return f"Nested({_shown(self, 2 * SHOWN)}, type={len(self)} * {self.type.element})"


def restored(ty: ArrayOf, parts: Any) -> Nested:
    return Nested._of(ty, Owned(ty.element.native, parts))


def ndarray_of(memory: Any) -> NDArray[Any]:
    return np.ndarray(memory.shape, memory.dtype, memory)


def arrays_of(parts: Any) -> Any:
    """With a NumPy array for each buffer."""
    if isinstance(parts, Memory):
        return ndarray_of(parts)
    return tuple(map(arrays_of, parts)) if isinstance(parts, tuple) else parts


def offsets_of(descriptor: Any) -> NDArray[Any]:
    """Signed, as other libraries have them. `descriptor` is the offsets, or the number of rows and their width."""
    if isinstance(descriptor, tuple):
        return np.arange(descriptor[0] + 1) * descriptor[1]  # type: ignore[no-any-return]
    fits = descriptor.itemsize == 8 or descriptor[-1] < 2**31
    return descriptor.view(f"i{descriptor.itemsize}") if fits else descriptor.astype(np.int64)  # type: ignore[no-any-return]


def _plainest(element: Type, owned: Owned) -> Any:
    return arrays_of(owned.parts()) if isinstance(element, Number) else Nested._of(element.array, owned)


def _element(ty: Type, one: Owned) -> Any:
    """The element of an array that has just one."""
    children = one.children()
    match ty:
        case ArrayOf():
            return _plainest(ty.element, children[0])
        case Record():
            return ty.form.fill(map(_element, ty.fields, children))
        case OptionOf():
            return _element(ty.payload, children[1]) if arrays_of(children[0].parts())[0] else None
    return _listed(ty, arrays_of(one.parts()))[0]


def _listed(element: Type, parts: Any) -> list[Any]:
    if isinstance(parts, np.ndarray):
        return parts.tolist()  # type: ignore[no-any-return]
    match element:
        case ArrayOf():
            items = _listed(element.element, parts[1])
            return [items[start:end] for start, end in pairwise(offsets_of(parts[0]).tolist())]
        case OptionOf():
            return [
                x if present else None for present, x in zip(parts[1], _listed(element.payload, parts[2]), strict=True)
            ]
        case Choice():
            variants = list(map(_listed, element.variants, parts[2:]))
            return [Variant(element, element.names[tag], variants[tag][at]) for at, tag in enumerate(parts[1].tolist())]
        case Record():
            columns = zip(range(parts[0]), *map(_listed, element.fields, parts[1:]), strict=True)
            return [element.form.fill(fields[1:]) for fields in columns]
    assert isinstance(element, Static)
    return [element.value] * int(parts[0])


def _shown(value: Any, room: int) -> str:
    """Deeper rows show fewer elements, so that the whole stays short."""
    if isinstance(value, Nested | np.ndarray):
        count = min(len(value), SHOWN, max(room, 1))
        items = [_shown(value[index], room // 2) for index in range(count)]
        return f"[{', '.join(items + ['...'] * (count < len(value)))}]"
    if type(value) is tuple:
        return f"({', '.join(_shown(field, room) for field in value)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_shown(field, room)}' for key, field in value.items())}}}"
    return str(float(f"{value:.6g}") if isinstance(value, float | np.floating) else value)
