"""Reverse-mode differentiation. A gradient is part of the program, so it can be taken in a map or in another."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from ._jit import Function as Jitted
from ._trace import Body, node_of, stage, state, traced, type_of, wrap
from ._types import Number, settled

Function = Callable[..., Any]


def vjp(f: Function, at: Any) -> tuple[Any, Function]:
    """`f(at)`, and the function that takes a gradient of that value to the gradient of `at`."""
    domain = settled(type_of(at))
    x = stage("variable", node_of(at, domain))
    value = f(wrap(x, domain))
    codomain = settled(type_of(value))
    y = node_of(value, codomain)
    return wrap(y, codomain), lambda dy: traced(domain, "pull_back", x, y, node_of(dy, codomain))


def value_and_grad(f: Function) -> Function:
    """The function that gives the float `f(x, ...)`, and its gradient with respect to `x`.

    `x` may be any nesting of arrays, tuples, dicts and dataclasses. The gradient has its shape and its integers.
    """

    def both(x: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        y, back = vjp(lambda x: f(x, *args, **kwargs), x)
        if not (isinstance(ty := type_of(y), Number) and ty.is_float):
            raise TypeError(f"a gradient is of a function that gives one float, not {ty}: see `vjp`")
        return y, back(1)

    return _anywhere(both, f)


def grad(f: Function) -> Function:
    """The function that gives the gradient of `f(x, ...)` with respect to `x`: see `value_and_grad`."""
    both = value_and_grad(f)
    return _anywhere(lambda *args, **kwargs: both(*args, **kwargs)[1], f)


def _anywhere(derived: Function, f: Function) -> Function:
    """Outside a trace, it is compiled as `f` would be."""
    derived = wraps(f, updated=())(derived)
    if state.line is not None:
        return derived
    return f.derive(derived) if isinstance(f, Jitted) else Jitted(derived)


def stop_gradient(x: Any) -> Any:
    """`x`, which counts as a constant in every gradient."""
    ty = settled(type_of(x))
    return traced(ty, "stop_gradient", node_of(x, ty))


def custom_gradient(f: Function, rule: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """`f`, with a gradient of your own: `rule(y, dy)` gets its value and that value's gradient, and gives `dx`."""

    @wraps(f, updated=())
    def apply(x: Any) -> Any:
        domain = settled(type_of(x))
        forward = Body(lambda x: f(x), domain)

        def backward(*nodes: Any) -> Any:
            return Body(rule, forward.result, forward.result, to=domain)(*nodes)

        return wrap(stage("custom_gradient", node_of(x, domain), forward, backward), forward.result)

    return apply
