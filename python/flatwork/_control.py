"""Branches, loops, recursion and assertions."""

import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, overload

import numpy as np

from ._native import Node
from ._trace import Body, call, converted, integer, node_of, rehearse, stage, state, traced, type_of, wrap
from ._types import BOOL, NONE, Record, Type, common, computable, innermost, settled, spelled

Function = Callable[..., Any]


def branch(name: str, operands: Sequence[Any], arms: Sequence[Callable[[], Any]]) -> Any:
    """Stages an operation that runs one of its arms, whose results it first brings to one type."""
    if state.is_rehearsing:
        # Only the type counts. Staging it would rehearse a chain of branches again for each link.
        results = [arm() for arm in arms]
        return converted(results[0], settled(common(*map(type_of, results))))
    types: list[Type] = []

    def body(arm: Callable[[], Any], *_: Node) -> Node:
        result = arm()
        if not types:
            others = [rehearse(lambda _, other=other: other(), NONE) for other in arms[1:]]  # type: ignore[misc]
            types.append(settled(common(type_of(result), *others)))
        return node_of(result, types[0])

    return wrap(stage(name, *operands, *[partial(body, arm) for arm in arms]), types[0])


def cond(condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    """`yes() if condition else no()`. The side that is not taken costs nothing, and raises no error.

    If one side gives `None`, the result is an `Option`.
    """
    if not (callable(yes) and callable(no)):
        raise TypeError("each side of `cond` is a function, as in `lambda: x`; `where` takes values")
    if isinstance(condition, bool | np.bool):
        return yes() if condition else no()
    return branch("cond", [node_of(condition, BOOL)], [yes, no])


def state_type(first: Any, step: Callable[[Any], Any]) -> Type:
    """The type that holds a loop's first state and all that follow, so that a sum of floats may start from `0`."""
    ty = type_of(first)
    for _ in range(8):
        # The state is stored, so `0` is rehearsed as `int64`; yet it gives way to whatever the step makes of it.
        if (wider := settled(common(ty, rehearse(step, settled(ty))))) is settled(ty):
            return wider
        ty = wider
    raise TypeError(f"the type of the loop's state keeps changing: it has come to {ty}")


def loop(first: Any, step: Callable[[Any], Any], staged: Callable[[Node, Type], Node]) -> Any:
    ty = state_type(first, step)
    return wrap(node_of(first, ty) if state.is_rehearsing else staged(node_of(first, ty), ty), ty)


def while_loop(test: Function, step: Function, first: Any) -> Any:
    """Applies `step` to the state, from `first` on, for as long as it passes `test`.

    Arrays in the state may change length. Inside a map, each element takes its own number of rounds.
    """
    return loop(
        first,
        partial(call, step),
        lambda node, ty: stage("while_loop", node, Body(test, ty, to=BOOL), Body(step, ty, to=ty)),
    )


def until_converged(step: Function, first: Any, tolerance: Any, max_rounds: Any = 10_000) -> Any:
    """Repeats `step`, from `first` on, until no number moves by more than `tolerance`.

    Raises `ConvergenceError` if it meets NaN, or still moves in the last round.
    """

    def staged(node: Node, ty: Type) -> Node:
        return stage(
            "until_converged", node, node_of(tolerance, _number_in(ty)), integer(max_rounds), Body(step, ty, to=ty)
        )

    return loop(first, partial(call, step), staged)


def _number_in(ty: Type) -> Type:
    inner = innermost(ty)[0]
    return _number_in(inner.fields[0]) if isinstance(inner, Record) and inner.fields else inner


class _Calls(threading.local):
    """The definition of a recursive function that this thread is tracing: its node, its parameters and its result."""

    open: tuple[Node | None, Type, Type] | None = None


@overload
def recursive(function: Function, /, *, returns: Any = None) -> Function: ...
@overload
def recursive(*, returns: Any) -> Callable[[Function], Function]: ...
def recursive(function: Function | None = None, /, *, returns: Any = None) -> Any:
    """Lets a traced function call itself. Guard the calls with `cond`, or make them in a map that ends up empty.

    Calls that do not need each other run together, level by level. `returns` is the type of the result, such as `float`
    or `[np.int32]`. It is needed unless that is shaped like the first argument: a number, say, or an array of them.
    """
    if function is None:
        return partial(recursive, returns=returns)
    calls = _Calls()

    def define(itself: Node | None, params: Type, result: Type, args: tuple[Any, ...]) -> Any:
        calls.open = itself, params, result
        try:
            return function(*args)
        finally:
            calls.open = None

    @wraps(function)
    def apply(*args: Any) -> Any:
        if calls.open:
            itself, params, result = calls.open
            argument = node_of(args, params)
            return traced(result, "recurse", itself, argument) if itself else traced(result, "blank", result.native)
        params = computable(type_of(args))
        if returns is not None:
            result = spelled(returns)
        else:
            try:
                guess = computable(type_of(args[0]))
                result = computable(rehearse(lambda args: define(None, params, guess, args), params))
            except (TypeError, AttributeError) as error:
                error.add_note(f"If `{function.__name__}` does not give a {guess}, say what it does with `returns`.")
                raise

        def body(itself: Node, argument: Node) -> Node:
            return node_of(define(itself, params, result, wrap(argument, params)), result)

        return traced(result, "fix", node_of(args, params), result.native, body)

    return apply


def _through(name: str, operands: Sequence[Any], value: Any) -> Any:
    ty = settled(type_of(value))
    return traced(ty, name, *operands, node_of(value, ty))


def ensure(condition: Any, message: str, value: Any) -> Any:
    """`value`, or a `ValueError` where the condition is false. The check may be skipped if the result is never used."""
    return _through("ensure", [node_of(condition, BOOL), message], value)


def debug(label: str, value: Any) -> Any:
    """`value`, after printing it on the standard error stream when the program runs, if it is used."""
    return _through("debug", [label], value)
