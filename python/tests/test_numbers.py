"""Operators and functions mean what they do in Python and NumPy."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import flatwork as fw

OPERATORS = "add sub mul truediv floordiv mod lt le gt ge eq ne"
FUNCTIONS = "sqrt exp expm1 log log1p sin cos tanh floor ceil rint sign square abs isnan isfinite"


@fw.jit
def apply(f: Callable[..., Any], *args: Any) -> Any:
    return f(*args)


@pytest.mark.parametrize("name", [*OPERATORS.split(), "and_", "or_", "xor"])
@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-9, 9).filter(bool)), min_size=1))
def test_integer_operators_are_pythons(name: str, pairs: list[tuple[int, int]]) -> None:
    op, (a, b) = getattr(operator, name), np.array(pairs).T
    assert apply(op, a, b).tolist() == [op(x, y) for x, y in pairs]
    assert apply(op, *pairs[0]) == op(*pairs[0])


@pytest.mark.parametrize("name", OPERATORS.split())
def test_float_operators_are_numpys(name: str) -> None:
    a, b = np.meshgrid([-7.5, -1, 0, 1, 6, np.nan], [-2, -0.1, 0, 0.1, 3, np.inf])
    with np.errstate(all="ignore"):
        assert_array_equal(apply(op := getattr(operator, name), a, b), op(a, b))


@pytest.mark.parametrize("name", FUNCTIONS.split())
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numpys_functions_can_be_traced(name: str, dtype: Any) -> None:
    x, f = np.array([-2.5, -0.5, 0, 0.5, 1.5, 3.25, np.nan], dtype), getattr(np, name)
    with np.errstate(all="ignore"):
        assert_allclose(apply(f, x), f(x), rtol=4 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x**2 + x**3 - x**0,
        lambda x: abs(x) ** 0.5 + abs(x) ** 1.5 + 2.0**x + (x + 9) ** -1.0,
        lambda x: np.where(x > 0, x, -1) + np.clip(x, -1, 2) + np.maximum(x, 1),
        lambda x: np.float64(2) * x - (np.int32(1) < x),
        lambda x: np.sum(x) + np.mean(x) + np.max(x) + np.dot(x, x),
        lambda x: np.logical_or(x > 2, ~(x > 0)),
        lambda x: np.where(x.sum() > 0, x, 0) * (abs(x).astype(np.uint8) > -1),
        lambda x: (x > 0).sum() + divmod(x, 2)[1],
    ],
)
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_expressions_give_what_numpy_does(f: Callable[[Any], Any], dtype: Any) -> None:
    x = np.array([-3, 0, 1, 4], dtype)
    assert_allclose(apply(f, x), f(x), rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("f", "dtype"),
    [
        (lambda f32, i32, u8, rate: f32 * rate + 1, np.float32),
        (lambda f32, i32, u8, rate: f32 / f32.len() * i32, np.float32),
        (lambda f32, i32, u8, rate: f32 / i32.sqrt(), np.float32),
        (lambda f32, i32, u8, rate: f32 * np.float64(1), np.float64),
        (lambda f32, i32, u8, rate: i32 + u8 + 1, np.int32),
        (lambda f32, i32, u8, rate: i32 / 2, np.float64),
        (lambda f32, i32, u8, rate: u8 + u8.len(), np.int64),
        (lambda f32, i32, u8, rate: u8.cumsum(), np.int64),
        (lambda f32, i32, u8, rate: f32.argsort(), np.int64),
        (lambda f32, i32, u8, rate: f32.astype(bool), np.bool),
        (lambda f32, i32, u8, rate: f32 + fw.zeros(1), np.float32),
    ],
)
def test_numbers_meet_in_one_type(f: Callable[..., Any], dtype: Any) -> None:
    assert apply(f, np.ones(1, np.float32), np.ones(1, np.int32), np.ones(1, np.uint8), 0.5).dtype == dtype


def test_a_length_is_signed() -> None:
    assert apply(lambda xs: (xs.len() - 1, xs.len() > -1, xs.len() == 0), np.ones(0)) == (-1, True, True)


def test_a_shallower_array_meets_each_row() -> None:
    x, bias = np.arange(12.0).reshape(2, 2, 3), np.array([1, 2, 3])
    assert_array_equal(apply(operator.sub, bias, x), bias - x)


def test_the_rest_of_the_functions() -> None:
    def all_of(x: Any, n: Any) -> Any:
        return (
            x.erf(),
            x.sigmoid(),
            x.softplus(),
            (-x).relu(),
            fw.div_ceil(n, 100),
            fw.wrapping_mul(n, 2),
            n >> 1 << 2 >> 2,
        )

    expected = math.erf(1), 1 / (1 + math.exp(-1)), math.log1p(math.e), 0, 2, 2, 0
    assert apply(all_of, 1.0, np.uint8(129)) == pytest.approx(expected)


def test_tuples_are_ordered() -> None:
    assert apply(lambda a, b: (fw.less(a, b), fw.maximum(a, b)), (1, 9.0), (2, 0.0)) == (True, (2, 0.0))


def test_random_numbers_are_a_function_of_seed_and_key() -> None:
    draw = fw.jit(lambda seed: fw.arange(20_000).map(lambda i: (fw.random(seed, i), fw.random_normal(seed, (i, 1)))))
    uniform, normal = draw(7).unzip()
    assert (uniform.mean(), normal.mean(), normal.std()) == pytest.approx((0.5, 0, 1), abs=0.02)
    assert draw(7).tolist() == draw(7).tolist() != draw(2**64 - 1).tolist()
