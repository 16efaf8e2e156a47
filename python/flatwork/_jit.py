"""Traces a function once for each combination of argument types, and runs it."""

import inspect
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, NamedTuple, overload

from . import _native
from ._backends import Backend, chosen
from ._lowering import LOWERINGS, Fixed, NotPlain, lower, torch_support
from ._records import map_leaves
from ._results import DENSE, NOTHING, Reader, as_numpy, reader
from ._trace import Handle, as_traced, line_at, record
from ._types import Type, tuple_of


@dataclass(frozen=True)
class Plan:
    """What the compiler made of a function. It prints as the nested program, the flat one and the kernels."""

    listing: str
    kernels: int
    """The number of fused traversals of the data."""
    temporaries: int
    """The number of arrays that are stored and are not results."""

    def __repr__(self) -> str:
        return self.listing


class Trace(NamedTuple):
    program: _native.Program
    result: Type
    read: Reader


class Function:
    """A function under `jit`."""

    __name__: str
    __qualname__: str

    def __init__(
        self,
        function: Callable[..., Any],
        static: Collection[str] = (),
        backend: Backend | str = "cpu",
        nested: bool = False,
    ) -> None:
        update_wrapper(self, function, updated=())
        self._function, self._backend, self._unpack = function, chosen(backend), NOTHING if nested else DENSE
        self._static = frozenset([static] if isinstance(static, str) else static)
        self._params = tuple(inspect.signature(function).parameters) if static else ()
        if unknown := self._static - set(self._params):
            raise ValueError(f"the function has no parameter `{min(unknown)}` to make static")
        self._traces: dict[tuple[Hashable, ...], Trace] = {}
        self._pullbacks: dict[Hashable, Function] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        names: tuple[str, ...] = ()
        if kwargs or self._static:
            names, args = self._bind(args, kwargs)
        try:
            trace, lowered = self._prepare(names, args)
        except NotPlain as found:
            stranger = found.value
        else:
            return trace.read(trace.program.run(self._backend._engine, lowered, self._unpack))
        if isinstance(stranger, Handle):
            return self._apply(names, *(map_leaves(_inlined, arg, (Fixed,)) for arg in args))
        return torch_support().call(self, names, args)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[str, ...], tuple[Any, ...]]:
        """The names of the last arguments, and all of them."""
        params = (*self._params, *[""] * len(args))[: len(args)] + tuple(kwargs)
        values = zip(params, (*args, *kwargs.values()), strict=True)
        return tuple(kwargs), tuple([Fixed(value) if name in self._static else value for name, value in values])

    def _apply(self, names: tuple[str, ...], *args: Any) -> Any:
        split = len(args) - len(names)
        return self._function(*args[:split], **dict(zip(names, args[split:], strict=True)))

    def _prepare(self, names: tuple[str, ...], args: tuple[Any, ...]) -> tuple[Trace, tuple[Any, ...]]:
        key: list[Any] = [names]
        lowered = []
        for arg in args:
            ty, parts = LOWERINGS.get(type(arg), lower)(arg)
            key.append(ty)
            lowered.append(parts)
        return self._traces.get(tuple(key)) or self._trace(*key), tuple(lowered)

    def _trace(self, names: tuple[str, ...], *params: Type) -> Trace:
        code = getattr(inspect.unwrap(self._function), "__code__", Function._trace.__code__)
        line = line_at(code.co_filename, code.co_firstlineno)
        program, result = record(line, tuple_of(*params), partial(self._apply, names))
        return self._traces.setdefault((names, *params), Trace(program, result, reader(result, as_numpy)))

    def explain(self, *args: Any, **kwargs: Any) -> Plan:
        """The plan for arguments like these. It does not run the function."""
        names, args = self._bind(args, kwargs)
        try:
            trace, lowered = self._prepare(names, args)
        except NotPlain:
            trace, lowered = self._prepare(names, torch_support().arrays(torch_support().plain(args)))
        return Plan(*trace.program.explain(lowered))

    def on(self, backend: Backend | str) -> "Function":
        """The same function on another back end."""
        other = self.derive(self._function)
        other._backend, other._traces = chosen(backend), self._traces
        return other

    def derive(self, function: Callable[..., Any]) -> "Function":
        """Another function of the same parameters, with the same options."""
        return Function(function, self._static, self._backend, self._unpack == NOTHING)

    def __reduce__(self) -> Any:
        """As a function is pickled, by its name, if that finds it. Traces are not kept."""
        found: Any = inspect.getmodule(self._function)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        if found is self:
            return self.__qualname__
        if isinstance(found, Function) and found._function is self._function:
            return found.on, (self._backend,)
        return Function, (self._function, self._static, self._backend, self._unpack == NOTHING)

    def __repr__(self) -> str:
        name = getattr(self, "__name__", self._function)
        traced = [f"\n    {tuple_of(*key[1:])} -> {trace.result}" for key, trace in self._traces.items()]  # type: ignore[arg-type]
        return f"<flatwork.jit {name} on {self._backend}{''.join(traced)}>"


def _inlined(value: Any) -> Any:
    """What a function sees of an argument when it is called inside a trace: the same as outside."""
    if isinstance(value, Fixed):
        return value.value
    return as_traced(value) if isinstance(value, int | float | list) else value


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    static: Collection[str] = (),
    backend: Backend | str = "cpu",
    nested: bool = False,
) -> Function: ...
@overload
def jit(
    *, static: Collection[str] = (), backend: Backend | str = "cpu", nested: bool = False
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compiles a function of arrays. It is traced once for each combination of argument types, never for sizes.

    The parameters that `static` names are ordinary Python values while it is traced, and each new value is traced anew.
    So are strings, functions and `None`. With `nested`, every array comes back as a `Nested`, and so stays on a GPU.
    """
    return partial(Function, **options) if function is None else Function(function, **options)
