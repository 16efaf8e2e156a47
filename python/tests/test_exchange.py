"""Data goes in and out with the right values, and with no copy where the layouts agree."""

import pickle
import tracemalloc
from collections.abc import Callable
from typing import Any

import awkward as ak
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import flatwork as fw

same = fw.jit(lambda x: x)
DTYPES = [
    bool,
    np.int8,
    np.uint8,
    np.int16,
    np.uint16,
    np.int32,
    np.uint32,
    np.int64,
    np.uint64,
    np.float16,
    np.float32,
    float,
]


def misaligned(a: Any) -> Any:
    moved = np.ndarray(a.shape, a.dtype, bytearray(a.nbytes + 1), 1)
    moved[...] = a
    return moved


LAYOUTS = [
    lambda a: a.T,
    lambda a: a[::-2],
    lambda a: a[1:, ..., :-1] if a.ndim > 1 else a[1:],
    lambda a: np.broadcast_to(a, (2, *a.shape)),
    lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    lambda a: a.astype(a.dtype.newbyteorder()),
    misaligned,
]


@pytest.mark.parametrize("layout", LAYOUTS)
@given(arrays.arrays(st.sampled_from(DTYPES), arrays.array_shapes(min_side=0, max_side=4)))
def test_any_numpy_layout_is_read_rightly(layout: Callable[[Any], Any], array: Any) -> None:
    result = same(array := layout(array))
    assert_array_equal(result, array)
    assert result.shape == array.shape and result.flags.writeable and not np.shares_memory(result, array)


def test_numpys_other_kinds_of_array() -> None:
    table = np.array([[(1, [2.5, 3])]], [("a", ">i2"), ("b", "f4", 2)])
    assert same(table).tolist() == [[{"a": 1, "b": [2.5, 3]}]]
    assert same(np.ma.array([[1, 2]], mask=[[True, False]])).tolist() == [[None, 2]]
    assert same(np.ma.array([1, 2], mask=[True, False])).to_numpy().tolist() == [None, 2]
    assert same(np.array([[1], [2, 3]], object)).tolist() == same([np.array([1]), np.array([2, 3])]).tolist()
    assert fw.jit(lambda x: x.sum())(np.array([2, 0, 255], np.uint8).view(bool)) == 2
    assert (same(np.array(2.5, np.float32)), same(np.True_), same(2**64 - 1)) == (2.5, True, 2**64 - 1)


def nestings(inner: st.SearchStrategy[st.SearchStrategy[Any]]) -> st.SearchStrategy[st.SearchStrategy[Any]]:
    lists, options = inner.map(lambda x: st.lists(x, max_size=3)), inner.map(lambda x: st.none() | x)
    return lists | options | st.builds(lambda a, b: st.fixed_dictionaries({"a": a, "b": b}), inner, inner)


NUMBERS = st.sampled_from([st.booleans(), st.integers(-9, 9), st.floats(allow_nan=False)])
ANY_LIST = st.recursive(NUMBERS, nestings, max_leaves=4).flatmap(lambda element: st.lists(element, max_size=5))


@given(ANY_LIST, st.integers(0, 2))
def test_any_nesting_survives_every_way_in_and_out(items: list[Any], skipped: int) -> None:
    array, rest = fw.Nested(items), items[skipped:]
    assert same(items).tolist() == pickle.loads(pickle.dumps(array)).tolist() == items
    assert same(array[skipped:]).tolist() == array[skipped:].tolist() == rest
    assert pa.array(array[skipped:]).to_pylist() == pl.Series(array[skipped:]).to_list() == rest
    arrow = pa.array(array)
    for source in (
        arrow[skipped:],
        pl.Series(arrow)[skipped:],
        pa.chunked_array([arrow[skipped:][:1], arrow[skipped:][1:]]),
    ):
        assert same(source).tolist() == rest


def test_tables_are_arrays_of_dicts() -> None:
    columns = {"price": [2.0, 3.0], "counts": [[1, 2], None]}
    total = fw.jit(lambda table: table.map(lambda price, counts: price * counts.map(np.sum).unwrap_or(0)))
    for table in pa.table(columns), pl.DataFrame(columns), ak.Array(columns):
        assert total(table).tolist() == [6, 0]
    assert fw.jit(lambda rows: rows.unwrap_or(7))(pa.array([[1, None], None])).tolist() == [[1, 7], []]
    with pytest.raises(TypeError, match="Utf8"):
        same(pa.array(["text"]))


@pytest.mark.parametrize("form", [sp.csr_array, sp.csr_matrix, sp.csc_array, sp.coo_array, sp.dok_array])
def test_every_sparse_format_is_its_rows(form: Any) -> None:
    dense = np.array([[0, 2, 0], [0, 0, 0], [3, 0, 4]])
    assert same(form(dense)).tolist() == [[(1, 2)], [], [(0, 3), (2, 4)]]
    assert_array_equal(same(form(dense)).to_scipy(3).toarray(), dense)


def test_offsets_need_not_start_at_zero() -> None:
    assert same(fw.Rows([2, 4, 7], [99, 99, 1, 5, 7, 3, 2, 99])).tolist() == [[1, 5], [7, 3, 2]]
    inner = fw.Rows([0, 1, 1, 3], {"x": np.arange(3), "y": np.eye(3)[:, :1]})
    assert same(fw.Rows([1, 3], inner)).tolist() == [[[], [{"x": 1, "y": [0]}, {"x": 2, "y": [0]}]]]


def test_arguments_are_read_in_place() -> None:
    """A copy of the values would be seen by NumPy's accounting, or else would miss the change."""
    values, offsets = np.ones(1_000_000), np.array([0, 10, 1_000_000], np.int32)
    matrix = sp.csr_array((values, np.zeros(len(values), np.int32), offsets))
    sources = [values, fw.Rows(offsets, values), torch.from_numpy(values), pa.ListArray.from_arrays(offsets, values)]
    calls = [
        (fw.jit(lambda x: x.sum()), x) for x in [*sources, pl.Series(values), ak.unflatten(values, np.diff(offsets))]
    ]
    calls.append((fw.jit(lambda m: m.concat().map(lambda _, a: a).sum()), matrix))
    assert [f(x) for f, x in calls] == [1_000_000] * len(calls)
    values[5] = 2
    tracemalloc.start()
    try:
        assert [f(x) for f, x in calls] == [1_000_001] * len(calls)
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 10
    finally:
        tracemalloc.stop()


def test_results_are_shared() -> None:
    rows = fw.jit(lambda m: m.map(lambda row: row.map(lambda j, a: (j, 2 * a))))(sp.eye_array(50, format="csr"))
    doubled = rows.values.unzip()[1]
    assert np.shares_memory(doubled, rows.to_scipy(copy=False).data)
    assert np.shares_memory(doubled, pa.array(rows).values.field(1).to_numpy())
    assert not doubled.flags.writeable and not rows.offsets.flags.writeable


def test_writing_to_a_result_changes_nothing_else() -> None:
    table = fw.Nested([1, 2])
    both = fw.jit(lambda x: (fw.constant(table), y := x + 1, y, x))
    for result in both(table):
        assert result.tolist() in ([1, 2], [2, 3])
        result[:] = 0
    assert [result.tolist() for result in both(table)] == [[1, 2], [2, 3], [2, 3], [1, 2]]


def test_memory_is_reused_only_once_nothing_refers_to_it() -> None:
    fill = fw.jit(lambda n, x: fw.full(n, x))
    view, address = (first := fill(100_000, 1))[5:], first.ctypes.data
    del first
    assert (fill(100_000, 2) == 2).all() and (view == 1).all()
    del view
    assert (small := fill(3, 4)).tolist() == [4, 4, 4] and small.ctypes.data != address


@pytest.mark.parametrize("rows", [1000, 400_000])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_changes_between_calls_are_seen(rows: int, dtype: Any) -> None:
    spmv = fw.jit(lambda m, x: m.map(lambda row: row.map(lambda j, a: a * x[j]).sum()))
    m, x = (
        sp.csr_array((np.ones(2 * rows), np.zeros(2 * rows, dtype), np.arange(rows + 1, dtype=dtype) * 2)),
        np.arange(1.0, 3),
    )
    m.resize(rows, 2)
    for array, place, change in (
        (m.indptr, 1, 1),
        (m.indptr, -2, -1),
        (m.indptr, -1, -1),
        (m.indices, 7, 1),
        (m.data, 0, 5),
    ):
        # The engine starts to keep facts about offsets after a few passes.
        for _ in range(7):
            assert_array_equal(spmv(m, x), m @ x)
        array[place] += change
    assert_array_equal(spmv(m, x), m @ x)
    m.indptr[rows // 2] = 0
    with pytest.raises(ValueError, match="offsets fall"):
        spmv(m, x)


def test_a_constant_is_a_copy() -> None:
    table = np.arange(3)
    look_up = fw.jit(lambda i: fw.constant(table)[i])
    assert look_up(2) == 2
    table[2] = 9
    assert look_up(2) == 2


def test_nested_is_a_sequence() -> None:
    rows = fw.Nested([[1, 2], [], [3]], [np.float32])
    assert repr(rows) == "Nested([[1.0, 2.0], [], [3.0]], type=3 * [float32])"
    assert (len(rows), rows[-1].tolist(), [len(row) for row in rows]) == (3, [3], [2, 0, 1])
    assert (rows[1:].offsets.tolist(), rows[1:].values.tolist(), np.asarray(rows[:1]).shape) == ([0, 0, 1], [3], (1, 2))
    assert len(repr(fw.Nested(np.zeros((99, 99, 99))))) < 1000
    with pytest.raises(ValueError, match="not equally long"):
        np.asarray(rows)
    with pytest.raises(IndexError):
        rows[3]
