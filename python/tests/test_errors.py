"""A mistake raises the exception that Python would, with the user's line."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import flatwork as fw

TABLE = np.arange(3)


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda xs: xs.map(lambda x: xs[x]), IndexError, "index 5 is out of bounds for length 3, in row [2]"),
        (lambda xs: xs[xs[0] - 1], IndexError, "index -1 is out of bounds for length 3"),
        (lambda xs: xs[-4], IndexError, "index -4 is out of bounds for length 3"),
        (lambda xs: xs + xs[1:], ValueError, "the lengths differ: 3 and 2"),
        (lambda xs: xs * 2**62, OverflowError, "2 * 4611686018427387904 overflows i64"),
        (lambda xs: (xs - 1).astype(np.uint8), OverflowError, "cannot cast -1 to u8"),
        (lambda xs: 7 // xs, ZeroDivisionError, "0 divides by zero"),
        (lambda xs: xs[:0].argmax().unwrap(), ValueError, "`None`"),
        (lambda xs: fw.ensure(xs.all(), "there is a zero", xs), ValueError, "there is a zero"),
        (lambda xs: fw.zeros(xs[2] * 2**50), fw.LimitError, "memory"),
        (lambda xs: fw.graph.components(xs.chunks(1)), IndexError, "index 5"),
        (lambda xs: xs.transpose(), TypeError, "cannot be applied"),
    ],
)
def test_an_error_names_its_line(f: Callable[[Any], Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)) as caught:
        fw.jit(f)([0, 2, 5])
    assert str(caught.value).endswith(f"at {__file__}:{f.__code__.co_firstlineno}")
    assert "lambda xs" in caught.value.__notes__[0]


def test_it_is_the_line_of_the_operation_and_the_function_runs_again() -> None:
    @fw.jit
    def look_up(rows: Any, table: Any) -> Any:
        def find(index: Any) -> Any:
            return table[index]

        return rows.map(lambda row: row.map(find))

    with pytest.raises(IndexError, match=r"in row \[1, 1\]") as caught:
        look_up([[0], [1, 3]], TABLE)
    assert caught.value.__notes__ == ["    return table[index]"]
    assert look_up([[2]], TABLE).tolist() == [[2]]


@pytest.mark.parametrize(
    ("f", "hint"),
    [
        (lambda xs: xs.map(lambda x: x if x > 0 else 0), "flatwork.cond"),
        (lambda xs: max(xs[0], 1), "flatwork.maximum"),
        (lambda xs: [x for x in xs], "`map`"),
        (lambda xs: len(xs), "xs.len()"),
        (lambda xs: range(xs[0]), "flatwork.arange"),
        (lambda xs: xs + TABLE, "flatwork.constant"),
        (lambda xs: TABLE * xs, "flatwork.constant"),
        (lambda xs: TABLE[xs], "flatwork.constant"),
        (lambda xs: TABLE[xs[0]], "flatwork.constant"),
        (lambda xs: xs.argmax() + 1, "unwrap_or"),
        (lambda xs: xs[xs.argmax()], "unwrap_or"),
        (lambda xs: xs[0.5], "expected an integer, found float64"),
        (lambda xs: xs.filter(lambda x: x), "expected bool, found int64"),
        (lambda xs: fw.cond(xs[0] > 0, 1, 2), "lambda"),
        (lambda xs: fw.cond(xs[0] > 0, lambda: xs, lambda: 0), "no common type"),
        (lambda xs: xs.reduce(lambda a, b: a / b, 1), "expected int64, found float64"),
        (lambda xs: fw.grad(lambda x: x)(xs), "one float"),
    ],
)
def test_a_misuse_says_what_to_write(f: Callable[[Any], Any], hint: str) -> None:
    with pytest.raises(TypeError, match=re.escape(hint)):
        fw.jit(f)([1, 2])


def test_an_exception_of_the_users_passes_through() -> None:
    with pytest.raises(KeyError, match="mine"):
        fw.jit(lambda rows: rows.map(lambda row: row.map(lambda _: {}["mine"])))([[1]])


def test_a_traced_value_cannot_leave_its_closure_or_its_function() -> None:
    kept = []
    with pytest.raises(TypeError, match="used outside its closure"):
        fw.jit(lambda xs: xs.map(lambda x: kept.append(x)).len() + kept[0])([1])
    with pytest.raises(TypeError, match="made outside"):
        fw.jit(lambda x: x + kept[0])(1)
    with pytest.raises(TypeError, match="only inside"):
        kept[0] + 1


@pytest.mark.parametrize(
    ("argument", "error"),
    [
        (np.ones(2, complex), TypeError),
        (np.array(["a"]), TypeError),
        (["a"], TypeError),
        ([1, [2]], TypeError),
        ([(1, 2), (3,)], TypeError),
        ({1, 2}, TypeError),
        ([2**64], OverflowError),
        (-(2**63) - 1, OverflowError),
        (fw.Rows([0, 2, 1], [1, 2]), ValueError),
        (fw.Rows([0, 3], [1, 2]), ValueError),
        (fw.Rows([-1, 1], [1, 2]), ValueError),
        (fw.Rows([], [1, 2]), ValueError),
        (fw.Rows([0.0, 1.0], [1, 2]), ValueError),
        (fw.Rows([0, 1], ([1, 2], [3])), ValueError),
    ],
)
def test_a_bad_argument_is_refused(argument: Any, error: type[Exception]) -> None:
    with pytest.raises(error):
        fw.jit(lambda x: x)(argument)


def test_a_memory_budget_is_kept() -> None:
    count = fw.jit(fw.arange, backend=fw.Cpu(threads=1, memory_budget=1000))
    assert len(count(100)) == 100
    with pytest.raises(fw.LimitError):
        count(1000)
