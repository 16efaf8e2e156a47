"""Graph algorithms. Call them on data, or inside a traced function as part of a larger program.

A graph is an array of rows, where row `u` holds the targets of the edges that leave `u`. A SciPy sparse matrix is one
too: each stored entry is an edge, whatever its value. Nodes are numbered from 0, and are `uint32` in results.
"""

from typing import Any

import numpy as np

from ._arrays import as_array
from ._control import ensure
from ._jit import jit
from ._math import as_float, as_number
from ._sources import empty
from ._trace import node_of, traced, type_of
from ._types import FLOAT32, FLOAT64, INDEX, INT64, UINT32, ArrayOf, Number, Record, definite, tuple_of

__all__ = [
    "bfs",
    "components",
    "edges",
    "from_edges",
    "minimum_spanning_forest",
    "pagerank",
    "pagerank_step",
    "transpose",
    "triangles",
    "undirected",
]

GRAPH = UINT32.array.array
EDGES = tuple_of(UINT32, UINT32).array


def _node(number: Any) -> Any:
    """Floats are let through if they are whole, since lists with no numbers in them, and text files, give floats."""
    node = number.astype(np.uint32)
    return ensure(node == number, "a node is not a whole number", node) if as_number(number.type).is_float else node


def _rows(xs: Any) -> Any:
    """An empty list passes for an array of numbers."""
    is_flat = isinstance(as_array(xs).type.element, Number)
    return ensure(xs.len() == 0, "expected rows, found numbers", empty([np.uint32])) if is_flat else xs


def _graph(g: Any) -> Any:
    g = _rows(g)
    return g if g.type is GRAPH else g.map(lambda row: row.map(lambda v: _node(v[0] if isinstance(v, tuple) else v)))


def _ends(edge: Any) -> tuple[Any, Any]:
    return _node(edge[0]), _node(edge[1])


@jit
def from_edges(edges: Any, nodes: Any) -> Any:
    """The graph of (source, target) pairs, which may be the rows of an array. Each row keeps their order."""
    return traced(GRAPH, "from_edges", node_of(_rows(edges).map(_ends), EDGES), node_of(nodes, INDEX))


@jit
def edges(g: Any) -> Any:
    """The (source, target) pairs, in order."""
    return traced(EDGES, "edges", node_of(_graph(g), GRAPH))


@jit
def transpose(g: Any) -> Any:
    """Every edge turned round. The rows are sorted."""
    return traced(GRAPH, "reversed", node_of(_graph(g), GRAPH))


@jit
def undirected(g: Any) -> Any:
    """Both directions of every edge, once each, without self-loops. The rows are sorted."""
    return traced(GRAPH, "undirected", node_of(_graph(g), GRAPH))


@jit
def pagerank(g: Any, damping: Any = 0.85, tolerance: Any = 1e-10) -> Any:
    """The share of its time that a random surfer spends at each node, in the precision of `damping`."""
    ty = definite(as_float(type_of(damping)))
    return traced(ty.array, f"pagerank {ty}", node_of(_graph(g), GRAPH), node_of(damping, ty), node_of(tolerance, ty))


@jit
def pagerank_step(sources: Any, degrees: Any, damping: Any, rank: Any) -> Any:
    """One round. `sources` is the `transpose` of the graph, and `degrees` counts the edges that leave each node."""
    ty = FLOAT32 if rank.dtype == np.float32 else FLOAT64
    operands = node_of(_graph(sources), GRAPH), node_of(degrees, UINT32.array), node_of(damping, ty)
    return traced(ty.array, f"pagerank_step {ty}", *operands, node_of(rank, ty.array))


@jit
def bfs(g: Any, source: Any) -> Any:
    """The hops from `source` to each node, or `None` where there is no path."""
    return traced(UINT32.option.array, "bfs", node_of(_graph(g), GRAPH), node_of(source, UINT32))


@jit
def components(g: Any) -> Any:
    """The smallest node of each node's component. The direction of an edge does not count."""
    return traced(UINT32.array, "components", node_of(_graph(g), GRAPH))


@jit
def triangles(g: Any) -> Any:
    """The number of triangles in a graph that has both directions of every edge, as `undirected` gives."""
    return traced(INDEX, "triangles", node_of(_graph(g), GRAPH))


@jit
def minimum_spanning_forest(edges: Any, nodes: Any = None) -> Any:
    """The lightest (end, end, weight) edges that connect all that `edges` do, lightest first.

    With no number of `nodes`, `edges` is a sparse matrix of weights.
    """
    if nodes is None:
        if not (isinstance(row := edges.type.element, ArrayOf) and isinstance(row.element, Record)):
            raise TypeError("a list of edges needs the number of `nodes`")
        edges, nodes = edges.enumerate().flat_map(lambda u, row: row.map(lambda v, w: (u, v, w))), edges.len()
    edges = _rows(edges).map(lambda edge: (*_ends(edge), edge[2]))
    weight = as_number(definite(edges.type.element.fields[2]))
    ty = tuple_of(UINT32, UINT32, weight if weight.is_float else INT64)
    return traced(ty.array, f"forest {ty.fields[2]}", node_of(edges, ty.array), node_of(nodes, INDEX))
