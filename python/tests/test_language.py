"""Arrays, records, options and control flow, each on a small input with its result."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import flatwork as fw


def plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def run(f: Callable[..., Any], *args: Any) -> Any:
    return plain(fw.jit(f)(*args))


XS, ROWS, PAIRS = [3, 1, 4, 1, 5], [[3, 1], [], [4, 1, 5]], [(2, 10), (0, 20), (2, 30)]


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda xs: (xs[0], xs[-1], xs.get(5), xs.get(5, -1), xs.get(1)), (3, 5, None, -1, 1)),
        (lambda xs: (xs[[4, 0]], xs[xs > 2], xs[xs - 1]), ([5, 3], [3, 4, 5], [4, 3, 1, 3, 5])),
        (lambda xs: xs.map(lambda x, i: x * i, xs.indices()), [0, 1, 8, 3, 20]),
        (lambda xs: xs.flat_map(lambda x: fw.arange(x - 2)), [0, 0, 1, 0, 1, 2]),
        (lambda xs: xs.filter_map(lambda x: fw.cond(x > 1, lambda: 12 // (x - 1), lambda: None)), [6, 4, 3]),
        (lambda xs: xs.partition(lambda x: x % 2 == 0), ([4], [3, 1, 1, 5])),
        (lambda xs: xs.enumerate()[:2].unzip(), ([0, 1], [3, 1])),
        (lambda xs: (xs.chunks(2), xs.split_by_lengths([1, 0, 4])), ([[3, 1], [4, 1], [5]], [[3], [], [1, 4, 1, 5]])),
        (lambda xs: fw.concatenate([[0.5], xs[:1], fw.full(2, 7)]), [0.5, 3, 7, 7]),
        (lambda xs: (xs.prod(), xs.min(), xs.argmax(), xs.argmin(), xs.mean()), (60, 1, 4, 1, 2.8)),
        (lambda xs: (xs.any(lambda x: x > 5), xs.all(), xs.count(lambda x: x == 1)), (False, True, 2)),
        (lambda xs: (xs.find(lambda x: x > 3), xs.max(key=lambda x: -x), xs[:0].min(key=abs)), (4, 1, None)),
        (lambda xs: (xs.prefix_sum(), xs.cumsum()), ([0, 3, 4, 8, 9], [3, 4, 8, 9, 14])),
        (lambda xs: (xs.scan(fw.maximum), xs.scan(fw.maximum, 0)), ([3, 3, 4, 4, 5], [0, 3, 3, 4, 4])),
        (lambda xs: xs.map(lambda x: (10, x)).reduce(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (1, 0))[1], 31415),
        (lambda xs: xs.fold(lambda total, x: total / 2 + x, 0), 6.8125),
        (lambda xs: (xs.sort(), xs.argsort(), xs.unique()), ([1, 1, 3, 4, 5], [1, 3, 0, 2, 4], [1, 3, 4, 5])),
        (lambda xs: xs.sort(key=lambda x: x % 2, reverse=True), [3, 1, 1, 5, 4]),
        (lambda xs: (xs.top_k(2), xs.enumerate().top_k(1, key=lambda i, x: -x)), ([5, 4], [(1, 1)])),
        (lambda xs: xs.sort().runs().map(lambda run: run.len()), [2, 1, 1, 1]),
        (lambda xs: (xs.sort().searchsorted([1, 2.5, 9]), xs.sort().binary_search(2)), ([0, 2, 5], None)),
        (lambda xs: xs.group_by(lambda x: x % 3, 3), [[3], [1, 4, 1], [5]]),
        (lambda xs: xs.shuffle(1).sort(), [1, 1, 3, 4, 5]),
        (lambda xs: (fw.arange(xs[0], 9, 2), fw.arange(xs[0], -1, -2), fw.arange(-1)), ([3, 5, 7], [3, 1], [])),
        (lambda xs: (fw.zeros((2, 1), int), fw.empty((int, [float])), fw.array([xs[0], 0])), ([[0], [0]], [], [3, 0])),
        (lambda xs: fw.constant(np.arange(6) * 10)[xs], [30, 10, 40, 10, 50]),
        (lambda xs: fw.zip(xs, xs[::-1]).max(), (5, 3)),
    ],
)
def test_flat_arrays(f: Callable[[Any], Any], expected: Any) -> None:
    assert run(f, XS) == expected


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda rows: (rows.sum(), rows.sum(axis=1), rows.max(axis=-1, default=0)), (14, [4, 0, 10], [3, 0, 5])),
        (lambda rows: (rows.argmax(axis=1), rows.mean(axis=1, default=0)[:2]), ([0, None, 2], [2, 0])),
        (lambda rows: (rows.sort(), rows[:, :1], rows[2, -1]), ([[1, 3], [], [1, 4, 5]], [[3], [], [4]], 5)),
        (lambda rows: rows.concat()[::-1].unconcat(rows), [[5, 1], [], [4, 1, 3]]),
        (lambda rows: rows.map(lambda row: row[row > 1] * row.len()), [[6], [], [12, 15]]),
        (lambda rows: (rows[rows > 1], (rows > 1).count()), ([[3], [], [4, 5]], 3)),
        (lambda rows: rows.sort(key=lambda row: row.len()), [[], [3, 1], [4, 1, 5]]),
        (
            lambda rows: rows.map(lambda row: row.argmax().map(lambda i: row[i]).filter(lambda x: x > 3)),
            [None, None, 5],
        ),
        (lambda rows: (rows.argmin(axis=1).unwrap_or(-1), rows[1].argmin().is_none()), ([1, -1, 1], True)),
        (
            lambda rows: fw.each(lambda x, y: x - y, (rows, {"a": 1}), (2 * rows, {"a": 3}))[0],
            [[-3, -1], [], [-4, -1, -5]],
        ),
    ],
)
def test_ragged_rows(f: Callable[[Any], Any], expected: Any) -> None:
    assert run(f, ROWS) == expected


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda pairs: pairs.group(3), [[20], [], [10, 30]]),
        (lambda pairs: pairs.scatter([1, 2, 3]), [20, 2, 30]),
        (lambda pairs: pairs.scatter([1, 2, 3], lambda a, b: a + b), [21, 2, 43]),
        (lambda pairs: pairs.scatter_add(4), [20, 0, 40, 0]),
        (lambda pairs: pairs.scatter_reduce(fw.minimum, 99, 3), [20, 99, 10]),
        (lambda pairs: pairs.sum_by_key(), [(0, 20), (2, 40)]),
    ],
)
def test_pairs(f: Callable[[Any], Any], expected: Any) -> None:
    assert run(f, PAIRS) == expected


@pytest.mark.parametrize(
    "f",
    [
        lambda a: a @ a.T,
        lambda a: a @ a[0],
        lambda a: a[:, 0] @ a,
        lambda a: a.sum(axis=0) + a.max(axis=0) + a.mean(0),
        lambda a: a[[1, 0], [2, 2]],
        lambda a: a[[1, 0], 1:],
        lambda a: a.reshape(3, -1) + a[0, :2].repeat(3).reshape((3, 2)),
        lambda a: a.reshape(1, 3, 2) + a.reshape(-1)[:2],
        lambda a: a[..., np.int64(-1)] + a[-(10**30) : 10**30, 0],
        lambda a: np.cumsum(a, axis=0) + np.sort(-a, axis=1),
        lambda a: np.concatenate([np.any(a > 4, axis=1), (a > 0).all(axis=0)]),
        lambda a: a.flatten()[::2] * a.shape[1],
    ],
)
def test_matrices_are_numpys(f: Callable[[Any], Any]) -> None:
    a = np.arange(6.0).reshape(2, 3)
    assert_array_equal(fw.jit(f)(a), f(a), strict=True)


def test_rows_of_one_width() -> None:
    def columns(a: Any) -> Any:
        return a.sum_rows(2), a.mean_rows(2), a.reduce_rows(fw.maximum, 0, 2), a[:0].sum_rows(a.width()), a[0].norm()

    assert run(columns, np.array([[3, 4], [5, 2]])) == ([8, 6], [4, 3], [5, 4], [0, 0], 5)


def test_softmax_of_columns() -> None:
    assert run(lambda a: a.softmax_rows(2), [[1, 7], [1, 7]]) == [[0.5, 0.5]] * 2


def test_softmax_does_not_overflow() -> None:
    weights, logs, total = fw.jit(lambda x: (x.softmax(), x.log_softmax(), x.logsumexp()))([2e4, 2e4])
    assert_allclose([*weights, *np.exp(logs), total], [0.5] * 4 + [2e4 + np.log(2)])


BOUNDS = st.none() | st.integers(-7, 7)


@given(st.integers(0, 5), BOUNDS, BOUNDS, st.sampled_from([None, 1, 2, 3, -1, -2]))
def test_slices_are_pythons(length: int, start: int | None, stop: int | None, step: int | None) -> None:
    both = run(lambda xs, a, b: (xs[start:stop:step], xs[a:b:step]), range(length), start, stop)
    assert both == (list(range(length))[start:stop:step],) * 2


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Body:
    at: Point
    mass: float


def test_records_keep_their_containers() -> None:
    bodies = [Body(Point(1.0, 2.0), 3.0), Body(Point(4.0, 5.0), 6.0)]
    heavy = fw.jit(lambda bodies: {"heavy": bodies.filter(lambda body: body.mass > 3), "x": bodies["at"]["x"]})(bodies)
    assert (heavy["heavy"].tolist(), heavy["x"].tolist()) == (bodies[1:], [1, 4])
    assert run(lambda points: points.map(lambda y, x: x - y), [{"x": 5, "y": 1}, {"y": 2, "x": 9}]) == [4, 7]


def test_variants() -> None:
    shape = fw.Variants(circle=float, box=(float, float), point=())
    area = fw.jit(lambda s: s.case(circle=lambda r: 3 * r * r, box=lambda w, h: w * h, point=lambda: 0))
    shapes = [shape.box(2, 4), shape.point(), shape.circle(1)]
    assert (run(lambda shapes: shapes.map(area), shapes), area(shapes[0])) == ([8, 0, 3], 8)
    made = fw.jit(lambda x: fw.cond(x > 0, lambda: shape.circle(x), shape.point))
    assert (made(2.0), run(lambda xs: xs.map(made), [0.0])) == (shape.circle(2), [shape.point()])


def test_each_element_takes_its_own_rounds() -> None:
    def steps(n: Any) -> Any:
        return fw.while_loop(lambda n, _: n != 1, lambda n, k: (fw.where(n % 2 == 0, n // 2, 3 * n + 1), k + 1), (n, 0))

    assert run(lambda ns: ns.map(lambda n: steps(n)[1]), [1, 6, 27]) == [0, 8, 111]


def test_a_loops_arrays_may_change_length() -> None:
    def sieve(n: Any) -> Any:
        def step(primes: Any, rest: Any) -> Any:
            return fw.concatenate([primes, rest[:1]]), rest.filter(lambda k: k % rest[0] != 0)

        return fw.while_loop(lambda _, rest: rest.len() > 0, step, ([], fw.arange(2, n)))[0]

    assert run(sieve, 20) == [2, 3, 5, 7, 11, 13, 17, 19]


def test_until_converged() -> None:
    root = fw.jit(lambda a: fw.until_converged(lambda x: (x + a / x) / 2, 1, 1e-6, 50))
    assert (root(np.float32(9)), type(root(np.float32(9)))) == (3, np.float32)
    with pytest.raises(fw.ConvergenceError):
        root(-2.0)


def test_a_long_chain_of_branches_is_traced_in_quadratic_time() -> None:
    calls = itertools.count()

    def chain(x: Any, n: int) -> Any:
        next(calls)
        return fw.cond(x == n, lambda: n, lambda: chain(x, n - 1)) if n else x / 2

    assert run(lambda xs: xs.map(lambda x: chain(x, 30)), [7, 41]) == [7, 20.5]
    assert next(calls) < 30**2


@fw.recursive
def quicksort(xs: Any) -> Any:
    def parts() -> Any:
        pivot = xs[xs.len() // 2]
        return fw.concatenate([quicksort(xs[xs < pivot]), xs[xs == pivot], quicksort(xs[xs > pivot])])

    return fw.cond(xs.len() <= 1, lambda: xs, parts)


@given(st.lists(st.integers(-9, 9)))
def test_recursion(xs: list[int]) -> None:
    assert run(quicksort, xs) == sorted(xs)


def test_recursion_through_a_map_and_of_another_type() -> None:
    def measure(children: Any) -> Any:
        @fw.recursive
        def height(node: Any) -> Any:
            return children[node].map(height).max(default=0) + 1

        @fw.recursive(returns=[int])
        def preorder(node: Any) -> Any:
            return fw.concatenate([[node], children[node].flat_map(preorder)])

        return height(0), preorder(0)

    assert run(measure, [[2, 1], [], [3], []]) == (3, [0, 2, 3, 1])


def test_gradients() -> None:
    def loss(params: dict[str, Any], rows: Any) -> Any:
        return rows.map(lambda row: row.map(lambda j, a: a * params["w"][j]).sum() + params["b"]).square().sum()

    value, slope = fw.value_and_grad(loss)({"w": [1.0, 2.0], "b": 1.0}, [[(1, 3.0)], []])
    assert (value, slope["w"].tolist(), slope["b"]) == (50, [0, 42], 16)
    assert fw.grad(fw.grad(lambda x: x**3))(2.0) == 12
    assert run(lambda xs: xs.map(fw.grad(lambda x: x * fw.stop_gradient(x))), [3.0, 4.0]) == [3, 4]
    assert run(lambda xs: fw.vjp(lambda xs: xs * xs, xs)[1]([10, 100]), [1.0, 2.0]) == [20, 400]
    straight_through = fw.custom_gradient(fw.rint, lambda y, dy: dy)
    assert fw.value_and_grad(lambda x: straight_through(x) ** 2)(2.7) == (9, 6)


def test_debug_prints_when_the_program_runs(capfd: pytest.CaptureFixture[str]) -> None:
    assert (run(lambda x: fw.debug("square", x * x) + 1, 3), capfd.readouterr().err) == (10, "square: 9\n")


def test_a_function_is_traced_once_for_each_combination_of_types() -> None:
    traced = []

    @fw.jit(static="power")
    def total(xs: Any, power: int = 1, *, scale: Any = None) -> Any:
        traced.append(power)
        return functools.reduce(lambda a, b: a * b, [xs] * power).sum() * (1 if scale is None else scale)

    results = total(np.ones(2)), total(np.ones(5)), total([3], 2), total([4], 2), total([2], power=3, scale=10)
    assert (results, traced) == ((2, 5, 9, 16, 80), [1, 2, 3])
    assert run(lambda rows: rows.map(lambda row: total(row, 2, scale=2)), ROWS) == [20, 0, 84]


def test_static_values_that_are_equal_but_differ_are_told_apart() -> None:
    first = fw.jit(lambda values: fw.full(1, values[0]), static="values")
    assert [repr(first((x,)).item()) for x in (0, 0.0, -0.0)] == ["0", "0.0", "-0.0"]


def test_a_method() -> None:
    class Scale:
        factor = 3

        @fw.jit(static="self")
        def apply(self, x: Any) -> Any:
            return self.factor * x

    assert Scale().apply(2) == 6


def test_plans_and_functions_print() -> None:
    @fw.jit
    def energy(rows: Any) -> Any:
        assert (repr(rows), rows.dtype, rows.ndim) == ("<traced [[int64]]>", np.int64, 2)
        return (rows / 2).square().sum(axis=1)

    plan = energy.explain(ROWS)
    assert (plan.kernels, plan.temporaries, "== kernels ==" in repr(plan)) == (1, 0, True)
    assert "energy" in repr(energy) and "([[int64]],) -> [float64]" in repr(energy)
