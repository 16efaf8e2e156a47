"""Calls with PyTorch tensors: results are tensors, and autograd passes through.

The backward pass is one more jitted function, of the arguments and the results' gradients. So it has a gradient too.
"""

from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import torch

from ._data import Records, Rows, arrays_of, offsets_of, restored
from ._gradients import vjp
from ._jit import Function
from ._lowering import Fixed
from ._records import leaves, map_leaves, split
from ._results import ALL, Reader, reader
from ._trace import Variant, exported
from ._types import ArrayOf, Choice, Number, OptionOf, Record, Type

WHOLE = Rows, Records, Variant, Fixed
"""The dataclasses that a traced function sees as one value."""


def call(function: Function, names: tuple[str, ...], args: tuple[Any, ...]) -> Any:
    args = tuple(map(plain, args))
    tensors = _tensors(args) if torch.is_grad_enabled() else ()
    if not any([tensor.requires_grad for tensor in tensors]):
        return _run(function, names, args)[1]
    skeleton: list[Any] = []
    outputs = Traced.apply(function, names, args, skeleton, *tensors)
    return _filled(skeleton[0], iter(outputs))


def _run(function: Function, names: tuple[str, ...], args: tuple[Any, ...]) -> tuple[Type, Any]:
    trace, lowered = function._prepare(names, tuple(map(arrays, args)))
    return trace.result, _reader(trace.result)(trace.program.run(function._backend._engine, lowered, ALL))


class Traced(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: Function, names: Any, args: Any, skeleton: list[Any], *tensors: Any) -> Any:
        ty, result = _run(function, names, args)
        if _hides_floats(ty):
            raise TypeError(f"autograd cannot follow the floats of {ty}: tensors hold no options or variants")
        outputs = [tensor for tensor in _tensors(result) if tensor.is_floating_point()]
        skeleton.append(_hollow(result, outputs))
        ctx.call = function, names, _hollow(args, tensors), skeleton[0]
        ctx.save_for_backward(*tensors)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        function, names, hollow_args, hollow_result = ctx.call
        args, needed = _filled(hollow_args, iter(ctx.saved_tensors)), iter(ctx.needs_input_grad[4:])
        values = leaves(args, WHOLE)
        wanted = tuple([any([next(needed) for _ in _tensors(value)]) for value in values])
        if (pullback := function._pullbacks.get((names, wanted))) is None:
            pullback = function._pullbacks[names, wanted] = _pullback(function, names, wanted)
        # A static tuple stays marked inside the trace, so that it is one leaf there too.
        marked = map_leaves(lambda leaf: Fixed(leaf) if isinstance(leaf, Fixed) else leaf, args, WHOLE)
        found = iter(pullback(marked, _filled(hollow_result, iter(gradients))))
        slopes = [
            slope
            for value, is_wanted in zip(values, wanted, strict=True)
            for slope in (_slopes(value, next(found)) if is_wanted else [None] * len(_tensors(value)))
        ]
        return None, None, None, None, *slopes


def _pullback(function: Function, names: tuple[str, ...], wanted: tuple[bool, ...]) -> Function:
    def pullback(args: Any, dy: Any) -> Any:
        def of_wanted(chosen: Any) -> Any:
            flags, replacements = iter(wanted), iter(chosen)

            def replace(value: Any) -> Any:
                return next(replacements) if next(flags) else value.value if isinstance(value, Fixed) else value

            return exported(function._apply(names, *map_leaves(replace, args, WHOLE)))

        return vjp(of_wanted, tuple(compress(leaves(args, WHOLE), wanted)))[1](dy)

    return Function(pullback, backend=function._backend)


def _slopes(value: Any, gradient: Any) -> list[Any]:
    """For each tensor of an array, its part of the array's gradient."""
    if isinstance(value, torch.Tensor):
        while isinstance(gradient, Rows):
            gradient = gradient.values
        return [gradient.reshape(value.shape) if value.is_floating_point() else None]
    if isinstance(value, Rows):
        elements = gradient.values if isinstance(gradient, Rows) else gradient.flatten(0, 1)
        return [None] * len(_tensors(value.offsets)) + _slopes(value.values, elements)
    value, gradient = (x.fields if isinstance(x, Records) else x for x in (value, gradient))
    if not (_tensors(value) and (parts := split(value)) and (slopes := split(gradient))):
        return []
    return [slope for pair in zip(parts[1], slopes[1], strict=True) for slope in _slopes(*pair)]


def _tensors(value: Any) -> list[Any]:
    return [leaf for leaf in leaves(value, (torch.Tensor, Fixed)) if isinstance(leaf, torch.Tensor)]


class Hole:
    """Where a tensor was. Autograd must hold those itself, or it would keep its own graph alive."""


def _hollow(value: Any, tensors: Any) -> Any:
    taken = set(map(id, tensors))
    return map_leaves(lambda leaf: Hole if id(leaf) in taken else leaf, value, (Fixed,))


def _filled(hollow: Any, tensors: Iterator[Any]) -> Any:
    return map_leaves(lambda leaf: next(tensors) if leaf is Hole else leaf, hollow, (Fixed,))


def plain(value: Any) -> Any:
    """With dense tensors alone, by steps that autograd follows."""
    return map_leaves(_plain, value, (torch.Tensor, Rows, Fixed))


def _plain(value: Any) -> Any:
    if isinstance(value, Rows):
        return _trimmed(Rows(value.offsets, plain(value.values)))
    if isinstance(value, list) and value and all(isinstance(row, torch.Tensor) for row in value):
        if value[0].ndim == 0:
            return _plain(torch.stack(value))
        return Rows(np.cumsum([0, *map(len, value)]), _plain(torch.cat(value)))
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu:
        raise TypeError(f"flatwork reads tensors on the CPU, not on {value.device}")
    if value.is_nested:
        is_packed = value.layout == torch.jagged and value.is_contiguous() and not isinstance(value.shape[1], int)
        return _plain(Rows(value.offsets(), value.values()) if is_packed else list(value.unbind()))
    if value.layout != torch.strided:
        if value.ndim != 2 or value.dense_dim():
            raise TypeError("a sparse tensor must be a matrix of numbers")
        rows = value.to_sparse_csr()
        return Rows(rows.crow_indices(), (rows.col_indices(), _plain(rows.values())))
    return value.float() if value.is_floating_point() and value.itemsize < 4 else value


def _trimmed(rows: Rows) -> Rows:
    """Without the values that are in no row, and so have no place in a gradient."""
    if not (len(rows.offsets) and any(tensor.requires_grad for tensor in _tensors(rows.values))):
        return rows
    first, last = int(rows.offsets[0]), int(rows.offsets[-1])

    def cut(values: Any) -> Any:
        if isinstance(values, Rows):
            return _trimmed(Rows(values.offsets[first : last + 1], values.values))
        return values if (first, last) == (0, len(values)) else values[first:last]

    if not 0 <= first <= last:
        return rows
    return Rows(np.asarray(rows.offsets) - first if first else rows.offsets, map_leaves(cut, rows.values, (Rows,)))


def arrays(value: Any) -> Any:
    """With a NumPy view of each dense tensor."""
    return map_leaves(_array, value, (torch.Tensor, Fixed))


def _array(leaf: Any) -> Any:
    if not isinstance(leaf, torch.Tensor):
        return leaf
    # To force it takes three more tensors, and a microsecond.
    return leaf.numpy(force=leaf.requires_grad or leaf.is_neg())


def constant_arrays(value: Any) -> Any:
    value = plain(value)
    if any(tensor.requires_grad for tensor in _tensors(value)):
        raise TypeError("no gradient would reach a tensor that is copied: pass it as an argument, or `detach` it")
    return arrays(value)


@cache
def _reader(ty: Type) -> Reader:
    return reader(ty, _as_tensors)


def _as_tensors(ty: Number | ArrayOf) -> Reader:
    if isinstance(ty, Number):
        return lambda number: torch.from_numpy(np.array(number, ty.dtype))
    if not _has_tensor_form(ty):
        return lambda raw: restored(ty, arrays_of(raw))
    if isinstance(ty.element, Record):
        return lambda raw: Records(_column(ty.element, arrays_of(raw)))
    return lambda raw: _column(ty.element, arrays_of(raw))


def _column(element: Any, parts: Any) -> Any:
    if isinstance(parts, np.ndarray):
        return torch.from_numpy(parts)
    if isinstance(element, Record):
        return element.form.fill(map(_column, element.fields, parts[1:]))
    return Rows(torch.from_numpy(offsets_of(parts[0])), _column(element.element, parts[1]))


def _children(ty: Type) -> tuple[Type, ...]:
    match ty:
        case ArrayOf(child) | OptionOf(child):
            return (child,)
        case Record(_, children) | Choice(_, children):
            return children
    return ()


def _has_tensor_form(ty: Type) -> bool:
    is_plain = isinstance(ty, ArrayOf | Record) and bool(_children(ty)) and all(map(_has_tensor_form, _children(ty)))
    return is_plain or isinstance(ty, Number)


def _holds_floats(ty: Type) -> bool:
    return ty.is_float if isinstance(ty, Number) else any(map(_holds_floats, _children(ty)))


@cache
def _hides_floats(ty: Type) -> bool:
    if isinstance(ty, Record):
        return any(map(_hides_floats, ty.fields))
    return _holds_floats(ty) and not _has_tensor_form(ty)
