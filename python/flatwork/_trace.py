"""Between Python's values and the builder's nodes.

A traced array, number or option is a `Handle`. A traced record is the Python container itself, filled with handles.
"""

import inspect
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import FrameType, FunctionType
from typing import Any, ClassVar, Generic, NoReturn, TypeVar

import numpy as np

from . import _native, _types
from ._errors import PACKAGE
from ._native import Line, Node
from ._records import split
from ._types import BOOL, INDEX, NONE, ArrayOf, Choice, Number, OptionOf, Record, Static, Type, common, settled

T = TypeVar("T", bound=Type, covariant=True)

HOST_DATA = (
    "a traced function cannot use this {}, since it could change after tracing: "
    "pass it as an argument, or have `flatwork.constant` copy it"
)


class State(threading.local):
    line: Line | None = None
    """The first of the function that this thread is tracing."""
    is_rehearsing = False


state = State()
line_at = cache(Line)


class Handle(Generic[T]):
    """Stands for a value of the program that is being traced."""

    __slots__ = "_node", "type"
    _classes: ClassVar[dict[Any, Any]] = {}

    def __init_subclass__(cls, handles: Any = None) -> None:
        Handle._classes[handles] = cls

    def __init__(self, node: Node, ty: T) -> None:
        self._node = node
        self.type = ty

    def __repr__(self) -> str:
        return f"<traced {self.type}>"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known yet, so `if`, `while`, `and`, `or`, `not`, `min` and `max` cannot look at it: "
            "use `flatwork.cond`, `flatwork.where`, `flatwork.while_loop`, `&`, `|`, `~` or `flatwork.maximum`"
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known yet, so it cannot become a Python number: use `astype`, `flatwork.arange` "
            "and flatwork's functions; to index a table with it, see `flatwork.constant`; or make the argument `static`"
        )

    __float__ = __int__ = __index__

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(HOST_DATA.format("NumPy array") + "; and a traced value cannot become one")

    def unwrap_or(self, default: Any) -> Any:
        """Itself. Data is optional only if it has nulls, so this lets a function take it with them and without."""
        return self


@dataclass(frozen=True)
class Variant:
    """One of some `Variants`, with its payload."""

    type: Choice
    name: str
    payload: Any

    def __repr__(self) -> str:
        return f"{self.name}({'' if self.payload == () else repr(self.payload)})"

    def case(self, **arms: Callable[..., Any]) -> Any:
        """What the arm of its name makes of its payload."""
        return call(arms[self.name], self.payload)


def record(line: Line, params: Record, function: Callable[..., Any]) -> tuple[_native.Program, Type]:
    """Traces and compiles `function`. Also gives the type of its result."""
    body, enclosing = Body(lambda args: exported(function(*args)), params), (state.line, state.is_rehearsing)
    state.line, state.is_rehearsing = line, False
    try:
        return _native.Program(line, [param.native for param in params.fields], body), body.result
    finally:
        state.line, state.is_rehearsing = enclosing


def exported(value: Any) -> Any:
    """As a program returns it."""
    return converted(value, _types.definite(type_of(value)))


def stage(name: str, *operands: Any) -> Node:
    """Stages an operation of the builder, at the innermost line of the user's that is running."""
    if state.line is None:
        raise TypeError("traced values, and flatwork's operations, exist only inside a function under `flatwork.jit`")
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code is not record.__code__:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return _native.stage(line_at(frame.f_code.co_filename, frame.f_lineno), name, operands)
        frame = frame.f_back
    return _native.stage(state.line, name, operands)


def traced(ty: Type, name: str, *operands: Any) -> Any:
    """The result of an operation whose type is known."""
    return wrap(stage(name, *operands), ty)


def wrap(node: Node, ty: Type) -> Any:
    if isinstance(ty, Record):
        return ty.form.fill([traced(field, "field", node, index) for index, field in enumerate(ty.fields)])
    return ty.value if isinstance(ty, Static) else Handle._classes[type(ty)](node, ty)


def type_of(value: Any) -> Type:
    match value:
        case Handle() | Variant():
            return value.type
        case np.generic():
            return _types.number_of(value.dtype)
        case bool():
            return BOOL
        case int():
            return _types.INT_LITERAL
        case float():
            return _types.WEAK_FLOAT
        case list():
            return (common(*map(type_of, value)) if value else _types.INT_LITERAL).array
        case None | str():
            return _types.static(value)
    if parts := split(value):
        return _types.record_of(parts[0], tuple(map(type_of, parts[1])))
    if hasattr(value, "__len__") or hasattr(value, "shape"):
        raise TypeError(HOST_DATA.format(type(value).__name__))
    raise TypeError(f"a traced function cannot compute with an object of the class `{type(value).__name__}`")


def node_of(value: Any, ty: Type) -> Node:
    """`value` in the type `ty`. That may take a cast, but never one that drops a fraction or precision."""
    if isinstance(value, Handle) and value.type is ty:
        return value._node
    own = type_of(value)
    match own, ty:
        case Number(), Number() if _fits(own, ty):
            return cast(value, ty)
        case ArrayOf(), ArrayOf() if isinstance(value, list):
            return stage("array", ty.element.native, [node_of(item, ty.element) for item in value])
        case ArrayOf(), ArrayOf():
            if own.describe() == ty.describe():
                return value._node  # type: ignore[no-any-return]
            return stage("map", value._node, Body(lambda x: x, own.element, to=ty.element))
        case Record(), Record() if ty.form.matches(own.form) and (parts := split(value)):
            return stage("tuple", list(map(node_of, ty.form.arrange(*parts), ty.fields)))
        case OptionOf(), OptionOf() if (own.payload, ty.payload) == (INDEX, _types.INT64):
            # That cannot fail, so it needs no branch.
            return stage("tuple", [stage("is_some", value._node), stage("signed", stage("field", value._node, 1))])
        case OptionOf(), OptionOf():
            return stage("option_map", value._node, Body(lambda x: x, own.payload, to=ty.payload))
        case _, OptionOf():
            return stage("none", ty.payload.native) if own is NONE else stage("some", node_of(value, ty.payload))
        case _, Choice() if own is ty:
            index = ty.names.index(value.name)
            return stage("variant", ty.native, index, node_of(value.payload, ty.variants[index]))
        case Static(), _ if own is ty:
            return stage("tuple", [])
    raise mismatch(ty, own)


def mismatch(expected: object, found: Type) -> TypeError:
    hint = ": say what a missing value is with `unwrap_or`" if isinstance(found, OptionOf) else ""
    return TypeError(f"expected {expected}, found {found}{hint}")


def _fits(own: Number, ty: Number) -> bool:
    if ty is BOOL or (own.is_float and not ty.is_float):
        return own is ty
    return (own, ty) != (_types.FLOAT64, _types.FLOAT32)


def cast(number: Any, ty: Number) -> Node:
    if not isinstance(number, Handle):
        return stage("literal", ty.native, number.item() if isinstance(number, np.generic) else number)
    if number.type is INDEX and ty is _types.INT64:
        return stage("signed", number._node)
    return stage("cast", number._node, ty.native)


def converted(value: Any, ty: Type) -> Any:
    return wrap(node_of(value, ty), ty)


def as_traced(value: Any) -> Any:
    """With handles for its literals."""
    return value if isinstance(value, Handle) else converted(value, settled(type_of(value)))


def integer(value: Any) -> Node:
    """An index or a size."""
    ty = type_of(value)
    if not (isinstance(ty, Number) and ty.is_integer):
        raise mismatch("an integer", ty)
    return node_of(value, INDEX if ty is _types.INT_LITERAL and value >= 0 else settled(ty))


class Body:
    """A Python function as a closure of the builder. Once that has called it, it knows the type of its result."""

    result: Type

    def __init__(self, function: Callable[..., Any], *params: Type, to: Type | None = None) -> None:
        self.function, self.params, self.to = function, params, to

    def __call__(self, *nodes: Node) -> Node:
        args = [wrap(node, param) for node, param in zip(nodes, self.params, strict=True)]
        value = call(self.function, args[0]) if len(args) == 1 else self.function(*args)
        self.result = self.to or settled(type_of(value))
        return node_of(value, self.result)


def call(function: Callable[..., Any], value: Any) -> Any:
    """`function(value)`, unless it takes as many parameters as `value` has fields: by name if it can, else in order."""
    if (parts := split(value)) is None:
        return function(value)
    (form, fields), names = parts, _required(function)
    if len(names) == 1 or len(names) != len(fields):
        return function(value)
    if set(names) == set(form.keys):
        fields = [fields[form.keys.index(name)] for name in names]
    return function(*fields)


def _required(function: Callable[..., Any]) -> tuple[str, ...]:
    """The parameters that it must be given. `inspect` alone would take longer than the rest of a small trace."""
    if isinstance(function, FunctionType) and not hasattr(function, "__wrapped__"):
        code = function.__code__
        return code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
    try:
        params = inspect.signature(function).parameters.values()
    except ValueError:
        return ("x",)
    return tuple(p.name for p in params if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD)


def rehearse(function: Callable[[Any], Any], param: Type) -> Type:
    """The type that `function` gives for an argument of this type. It leaves nothing in the program."""
    results = []

    def body(node: Node) -> Node:
        results.append(type_of(function(wrap(node, param))))
        return node

    enclosing, state.is_rehearsing = state.is_rehearsing, True
    try:
        stage("rehearse", param.native, body)
    finally:
        state.is_rehearsing = enclosing
    return results[0]
