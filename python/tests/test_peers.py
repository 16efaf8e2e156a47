"""The same results as SciPy, Awkward, Polars and PyTorch, from their own arrays, on rows of any shape."""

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
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

import flatwork as fw

LENGTHS = st.lists(st.sampled_from([0, 0, 1, 2, 3, 7, 16, 65, 5000]), max_size=30)
COLUMNS = 11


@st.composite
def matrices(draw: st.DrawFn) -> sp.csr_array:
    """Their numbers are whole, so that sums are exact. Columns are unsorted, and repeat."""
    offsets, random = np.cumsum([0, *draw(LENGTHS)]), np.random.default_rng(draw(st.integers(0, 99)))
    index, number = draw(st.sampled_from([np.int32, np.int64])), draw(st.sampled_from([np.float32, np.float64]))
    values, columns = random.integers(-4, 5, offsets[-1]).astype(number), random.integers(COLUMNS, size=offsets[-1])
    return sp.csr_array((values, columns.astype(index), offsets.astype(index)), (len(offsets) - 1, COLUMNS))


@st.composite
def graphs(draw: st.DrawFn) -> sp.csr_array:
    nodes, density = draw(st.integers(1, 60)), draw(st.sampled_from([0, 0.02, 0.2]))
    return sp.random_array((nodes, nodes), density=density, format="csr", rng=draw(st.integers(0, 99)))


@fw.jit
def products(m: Any, x: Any) -> Any:
    spmv = m.map(lambda row: row.map(lambda j, a: a * x[j, 0]).sum())
    return spmv, m @ x, m.concat().scatter_add(x.len())


@given(matrices())
def test_scipy(m: sp.csr_array) -> None:
    x = np.arange(3 * COLUMNS, dtype=m.dtype).reshape(COLUMNS, 3)
    for ours, theirs in zip(products(m, x), (m @ x[:, 0], m @ x, m.sum(axis=0)), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@fw.jit
def statistics(rows: Any) -> Any:
    return rows.sum(axis=1), rows.argmax(axis=1), rows.sort(), rows.map(lambda row: row[row > 0]), rows[:, 1:3]


@given(matrices())
def test_awkward(m: sp.csr_array) -> None:
    rows = ak.unflatten(m.data, np.diff(m.indptr))[::-1]
    theirs = ak.sum(rows, axis=1), ak.argmax(rows, axis=1), ak.sort(rows), rows[rows > 0], rows[:, 1:3]
    assert [ak.from_arrow(pa.array(ours)).tolist() for ours in statistics(rows)] == [x.tolist() for x in theirs]


@given(matrices())
def test_polars(m: sp.csr_array) -> None:
    rows = pl.Series(pa.LargeListArray.from_arrays(m.indptr, m.data))[1:]
    theirs = (
        rows.list.sum(),
        rows.list.arg_max(),
        rows.list.sort(),
        rows.list.filter(pl.element() > 0),
        rows.list.slice(1, 2),
    )
    assert [pl.Series(ours).to_list() for ours in statistics(rows)] == [x.to_list() for x in theirs]


@fw.jit
def bags(ids: Any, scores: Any, table: Any) -> Any:
    return ids.map(
        lambda ids, scores: ids.map(lambda j, w: w * table[j], scores.softmax()).sum_rows(table.width()), scores
    )


@given(matrices().filter(lambda m: m.nnz))
def test_pytorch(m: sp.csr_array) -> None:
    offsets, ids = torch.tensor(m.indptr).long(), torch.tensor(m.indices).long()
    scores = torch.tensor(m.data, dtype=torch.float64, requires_grad=True)
    table = torch.linspace(-1, 1, 4 * COLUMNS, dtype=torch.float64).reshape(COLUMNS, 4).requires_grad_()
    weights = torch.cat([row.softmax(0) for row in scores.split(offsets.diff().tolist())])
    theirs = torch.nn.functional.embedding_bag(ids, table, offsets[:-1], mode="sum", per_sample_weights=weights)
    ours = bags(fw.Rows(offsets, ids), fw.Rows(offsets, scores), table)
    found, expected = ((y, *torch.autograd.grad(y.sin().sum(), (scores, table))) for y in (ours, theirs))
    torch.testing.assert_close(found, expected)


def test_graphs_with_nothing_in_them() -> None:
    assert (fw.graph.components([]).tolist(), fw.graph.from_edges([], 2).tolist()) == ([], [[], []])
    assert fw.graph.pagerank([[], []]).tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="expected rows"):
        fw.graph.components([0, 1])


@given(graphs())
def test_graph_algorithms(g: sp.csr_array) -> None:
    nodes, links = g.shape[0], (g != 0).toarray().astype(int)
    hops = csgraph.shortest_path(g, unweighted=True, indices=0)
    assert fw.graph.bfs(g, 0).tolist() == [None if np.isinf(hop) else hop for hop in hops]
    labels = csgraph.connected_components(g, directed=False)[1]
    assert_array_equal(fw.graph.components(g), np.unique(labels, return_index=True)[1][labels])
    assert_allclose(fw.graph.minimum_spanning_forest(g).unzip()[2], np.sort(csgraph.minimum_spanning_tree(g).data))

    both = (links | links.T) * (1 - np.eye(nodes, dtype=int))
    assert_array_equal(fw.graph.undirected(g).to_scipy(nodes).toarray(), both)
    assert fw.graph.triangles(fw.graph.undirected(g)) == np.trace(both @ both @ both) // 6
    assert_array_equal(
        fw.graph.transpose(fw.graph.from_edges(np.argwhere(links), nodes)).to_scipy(nodes).toarray(), links.T
    )
    assert sorted(fw.graph.edges(g).tolist()) == list(map(tuple, np.argwhere(links)))

    degrees = links.sum(axis=1, keepdims=True)
    moves = np.where(degrees, links / degrees.clip(1), 1 / nodes)
    rank = np.linalg.solve(np.eye(nodes) - 0.85 * moves.T, np.full(nodes, 0.15 / nodes))
    assert_allclose(fw.graph.pagerank(g), rank, atol=1e-8)
    assert_allclose(fw.graph.pagerank_step(g.T, degrees[:, 0], 0.85, rank), rank)
