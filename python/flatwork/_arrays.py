"""Traced arrays: reading, mapping, reshaping, sorting and grouping."""

import math
from collections.abc import Callable
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np

from . import _math
from ._native import Node
from ._reductions import Reducible, within_rows
from ._trace import Body, Handle, as_traced, call, converted, integer, node_of, stage, traced, type_of
from ._types import (
    BOOL,
    INDEX,
    UINT64,
    ArrayOf,
    Number,
    OptionOf,
    Record,
    Type,
    common,
    computable,
    innermost,
    record_of,
    tuple_of,
)

Function = Callable[..., Any]
LONGEST = 2**63 - 1


def as_array(value: Any) -> "Array":
    if not isinstance(array := as_traced(value), Array):
        raise TypeError(f"expected an array, found {type_of(value)}")
    return array


class Array(Reducible, handles=ArrayOf):
    """A traced array, whose elements may be of any type, arrays too.

    A function that is applied to elements may take a tuple, a dict or a dataclass as one parameter, or as one for each
    field. It may use any traced value from around it.
    """

    __slots__ = ()

    def __len__(self) -> NoReturn:
        raise TypeError("the length of a traced array is not known yet: use `xs.len()`")

    def __iter__(self) -> NoReturn:
        raise TypeError("Python cannot loop over a traced array: use `map`, `fold`, `unzip` or a reduction")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a traced array cannot be changed: `scatter` gives a new one")

    def _same(self, name: str, *operands: Any) -> "Array":
        return Array(stage(name, self._node, *operands), self.type)

    def _rows(self, name: str, *operands: Any) -> "Array":
        return Array(stage(name, self._node, *operands), self.type.array)

    def _body(self, f: Function) -> Body:
        return Body(f, self.type.element)

    def len(self) -> Any:
        """The number of elements."""
        return traced(INDEX, "len", self._node)

    def width(self) -> Any:
        """The length of every row, or 0 if there are none. It is an error if they differ."""
        return traced(INDEX, "width", self._node)

    @property
    def shape(self) -> tuple[Any, ...]:
        """As in NumPy. It is an error to use the size of an axis whose rows differ in length."""
        if self.ndim == 1:
            return (self.len(),)
        return self.len(), self.width(), *self.concat().shape[1:]

    def indices(self) -> "Array":
        """The positions of the elements."""
        return Array(stage("range", self.len()._node), INDEX.array)

    def __getitem__(self, index: Any) -> Any:
        """By an integer, a slice, an array of integers or of booleans, the name of a field, or a tuple of those.

        A negative Python `int` counts from the end. A traced index that is negative is out of bounds. Rows of booleans
        filter each row.
        """
        match index:
            case np.integer():
                return self[int(index)]
            case (EllipsisType(), *last) if isinstance(index, tuple):
                return self[(*[slice(None)] * (self.ndim - len(last)), *last)]
            case tuple() if len(index) > 1:
                first, rest = self[index[0]], index[1:]
                is_one = not isinstance(index[0], slice | list | Array)
                if not is_one and not isinstance(index[0], slice) and isinstance(rest[0], list | Array):
                    return first.map(lambda row, at: row[(at, *rest[1:])], rest[0])
                return first[rest] if is_one else first.map(lambda row: row[rest])
            case (only,) if isinstance(index, tuple):
                return self[only]
            case slice():
                return self._slice(index.start, index.stop, 1 if index.step is None else index.step)
            case str():
                return self.map(lambda x: x[index] if isinstance(x, dict | Array) else getattr(x, index))
            case int() if index < 0:
                position = self.len() + index
                index = _math.where(position < 0, index, position)
            case list() | Array():
                indices = as_array(index)
                if indices.type.element is BOOL:
                    return self.map(lambda x, keep: (x, keep), indices).filter(lambda x, keep: keep).unzip()[0]
                if innermost(indices.type)[0] is BOOL:
                    return self.map(lambda row, keep: row[keep], indices)
                return indices.map(lambda at: self[at])
        return traced(self.type.element, "at", self._node, integer(index))

    def _slice(self, start: Any, stop: Any, step: Any) -> "Array":
        if not isinstance(step, int) or step == 0:
            raise ValueError("the step of a slice must be a Python `int` other than 0")
        if step < 0:
            return self._same("reverse")._slice(*(None if at is None else -1 - at for at in (start, stop)), -step)  # type: ignore[call-arg]
        part = self if stop is None else self._same("take", self._bound(stop))
        part = part if start is None else part._same("skip", self._bound(start))
        return part if step == 1 else part.chunks(step).map(lambda chunk: chunk[0])

    def _bound(self, at: Any) -> Node:
        """`take` and `skip` stop at either end by themselves."""
        if isinstance(at, int | np.integer):
            return integer(min(int(at), LONGEST) if at >= 0 else self.len() + max(int(at), -LONGEST))
        node = integer(at)
        is_unsigned = type_of(at) is INDEX or at.dtype.kind == "u"
        return node if is_unsigned else integer(_math.where(at < 0, self.len() + _math.minimum(at, 0), at))

    def get(self, index: Any, default: Any = None) -> Any:
        """The element at `index`; or, if that is negative or past the end, `default`. With none, it is an `Option`."""
        found = traced(self.type.element.option, "get", self._node, integer(index))
        return found if default is None else found.unwrap_or(default)

    def unwrap_or(self, default: Any) -> "Array":
        """With `default` in place of each `None` inside it. Unless `default` is a row, a missing row becomes empty."""

        def filled(x: Any) -> Any:
            is_row = isinstance(ty := type_of(x), OptionOf) and isinstance(ty.payload, ArrayOf)
            if is_row and not isinstance(type_of(default), ArrayOf):
                x = x.unwrap_or([])
            return x.unwrap_or(default) if isinstance(x, Handle) else x

        return self.map(filled)

    def map(self, f: Function, *others: Any) -> "Array":
        """`f` of each element; with `others` of the same length, of the corresponding elements of all."""
        if others:
            arrays = [self, *map(as_array, others)]
            pairs = tuple_of(*(xs.type.element for xs in arrays)).array
            return Array(stage("zip", [xs._node for xs in arrays]), pairs).map(lambda elements: f(*elements))
        body = self._body(f)
        return Array(stage("map", self._node, body), body.result.array)

    def flat_map(self, f: Function) -> "Array":
        """The arrays that `f` gives, end to end."""
        return self.map(f).concat()

    def filter(self, keep: Function) -> "Array":
        """The elements that pass `keep`, in order."""
        return self._same("filter", self._test(keep))

    def filter_map(self, f: Function) -> "Array":
        """What `f` gives, where that is not `None`."""
        body = self._body(
            lambda x: y if isinstance(ty := type_of(y := call(f, x)), OptionOf) else converted(y, computable(ty).option)
        )
        node = stage("filter_map", self._node, body)
        assert isinstance(body.result, OptionOf)
        return Array(node, body.result.payload.array)

    def partition(self, test: Function) -> Any:
        """The elements that pass `test`, and those that do not, each in order."""
        return traced(tuple_of(self.type, self.type), "partition", self._node, self._test(test))

    def enumerate(self) -> "Array":
        """The pairs of a position and its element."""
        return Array(stage("enumerate", self._node), tuple_of(INDEX, self.type.element).array)

    def unzip(self) -> Any:
        """For tuples, dicts or dataclasses, one of them with an array in each field."""
        if not isinstance(record := self.type.element, Record):
            raise TypeError(f"expected an array of tuples, found {self.type}")
        return traced(record_of(record.form, tuple(field.array for field in record.fields)), "unzip", self._node)

    def concat(self) -> "Array":
        """The elements of all rows."""
        if not isinstance(row := self.type.element, ArrayOf):
            raise TypeError(f"expected rows, found {self.type}")
        return Array(stage("concat", self._node), row)

    def flatten(self) -> "Array":
        """What is in the innermost rows."""
        return self if self.ndim == 1 else self.concat().flatten()

    def unconcat(self, like: Any) -> "Array":
        """Cut into rows as long as those of `like`."""
        return self._rows("unconcat", as_array(like)._node)

    def split_by_lengths(self, lengths: Any) -> "Array":
        """Cut into rows of these lengths."""
        return self._rows("split_by_lengths", as_array(lengths)._node)

    def chunks(self, width: Any) -> "Array":
        """Cut into rows of `width` elements, of which the last may be short."""
        return self._rows("chunks", integer(width))

    def reshape(self, *sizes: Any) -> "Array":
        """What is in the innermost rows, as regular rows of these sizes. One may be the Python `int` -1."""
        shape, array = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes, self.flatten()
        is_open = [isinstance(size, int) and size == -1 for size in shape]
        if not shape or sum(is_open) > 1:
            raise ValueError("a shape needs a size, and at most one may be -1")
        known = math.prod(size for size, open in zip(shape, is_open, strict=True) if not open)
        shape = tuple(array.len() // known if open else size for size, open in zip(shape, is_open, strict=True))
        if len(shape) == 1:
            return array._rows("reshape", integer(1), integer(shape[0]))[0]  # type: ignore[no-any-return]
        for axis in reversed(range(1, len(shape))):
            rows = shape[0] if axis == 1 else math.prod(shape[:axis])
            array = array._rows("reshape", integer(rows), integer(shape[axis]))
        return array

    def repeat(self, times: Any) -> "Array":
        """Each element, so many times over."""
        return self._same("repeat_each", integer(times))

    def transpose(self) -> "Array":
        """The columns, as rows. It is an error unless the rows are equally long."""
        return self._same("transpose")

    T = property(transpose)

    @within_rows
    def sort(self, axis: int = -1, *, key: Function | None = None, reverse: bool = False) -> "Array":
        """In rising order of the numbers or tuples in each row, or of the keys. It is stable, and NaN comes last."""
        if reverse:
            return self._same("reverse").sort(key=key)._same("reverse")
        return (
            self._same("sort_by_key", self._body(key))
            if key
            else Array(stage("sort", self._as(self._ordered())), self.type)
        )

    @within_rows
    def argsort(self, axis: int = -1) -> "Array":
        """The positions from which `sort` takes its elements."""
        return Array(stage("argsort", self._as(self._ordered())), INDEX.array)

    def top_k(self, k: Any, *, key: Function | None = None) -> "Array":
        """At most `k` elements, the greatest first, and the earliest first among equals."""
        return self._same("top_k_by_key", integer(k), self._body(key or (lambda x: x)))

    def unique(self) -> "Array":
        """The different numbers or tuples, in rising order."""
        return self._same("unique")

    def runs(self, key: Function | None = None) -> "Array":
        """Cut into rows wherever the element, or its key, changes."""
        return self._rows("runs", self._body(key or (lambda x: x)))

    def searchsorted(self, x: Any) -> Any:
        """In a sorted array, the first position whose element is not less than `x`, or else the length."""
        return self._search("search_sorted", INDEX, x)

    def binary_search(self, x: Any) -> Any:
        """In a sorted array, the first position of `x`, as an `Option`."""
        return self._search("binary_search", INDEX.option, x)

    def _search(self, name: str, gives: Type, sought: Any) -> Any:
        def search(x: Any) -> Any:
            ty = common(self._ordered(), type_of(x))
            return traced(gives, name, node_of(self, ty.array), node_of(x, ty))

        return _math.broadcast(search, (sought,))

    def shuffle(self, seed: Any) -> "Array":
        """In a random order that is a pure function of the seed and the length."""
        return self._same("shuffle", node_of(seed, UINT64))

    def group_by(self, key: Function, groups: Any) -> "Array":
        """So many rows, each with the elements whose key is its number. For other keys, `sort` and then `runs`."""
        return self._rows("group_by", integer(groups), self._body(key))

    def _pairs(self) -> tuple[Type, Type]:
        match self.type.element:
            case Record(fields=(Number() as index, value)) if index.is_integer:
                return index, value
        raise TypeError(f"expected (index, value) pairs, found {self.type}")

    def _with_values(self, ty: Type) -> Node:
        pair = self.type.element
        assert isinstance(pair, Record)
        return node_of(self, record_of(pair.form, (pair.fields[0], ty)).array)

    def _addable(self) -> Type:
        return _math.widest(value) if isinstance(value := self._pairs()[1], Number) else computable(value)

    def group(self, groups: Any) -> "Array":
        """Of (index, value) pairs: so many rows, each with the values for its number, in order."""
        return Array(stage("group", self._node, integer(groups)), self._pairs()[1].array.array)

    def scatter(self, base: Any, op: Function | None = None) -> "Array":
        """Of (index, value) pairs: `base`, with each value at its index.

        The last wins, unless an associative `op` combines what is there with the values, in order.
        """
        ty = computable(common(self._pairs()[1], as_array(base).type.element))
        operands = self._with_values(ty), node_of(base, ty.array)
        node = stage("scatter", *operands) if op is None else stage("scatter_with", *operands, Body(op, ty, ty, to=ty))
        return Array(node, ty.array)

    def scatter_add(self, size: Any) -> "Array":
        """Of (index, number) pairs: the sum for each index below `size`."""
        return Array(stage("scatter_add", self._with_values(self._addable()), integer(size)), self._addable().array)

    def scatter_reduce(self, op: Function, identity: Any, size: Any) -> "Array":
        """Of (index, value) pairs: the `reduce` of the values for each index below `size`."""
        ty = computable(common(self._pairs()[1], type_of(identity)))
        operands = self._with_values(ty), integer(size), node_of(identity, ty), Body(op, ty, ty, to=ty)
        return Array(stage("scatter_reduce", *operands), ty.array)

    def sum_by_key(self) -> "Array":
        """Of (index, value) pairs: each index once, in rising order, with the sum of its values."""
        pair = tuple_of(self._pairs()[0], self._addable())
        return Array(stage("sum_by_key", self._with_values(self._addable())), pair.array)
