"""Generated and real inputs, as compressed rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from .bridge import row_lengths
from .job import Array

SHAPES = ("short", "power-law", "giant", "uniform")
MEDIUM = "1e5"
SIZES = ("1e4", MEDIUM, "1e6", "3e7")
REAL = "real"
TINY, HUGE = "10", "3e8"
"""Sizes that show the cost of a call, and the share of a GPU's bandwidth. No geometric mean includes them."""
RARE_SIZES = (MEDIUM, HUGE)
"""Only for the workloads that ask for them."""
GRAPHS = ("graphs/wiki-Vote.txt", "graphs/email-Enron.txt.gz", "graphs/soc-Slashdot0902.txt.gz", "cora/cora.edges")
MATRICES = ("matrices/memplus.mtx.gz", "matrices/bcsstk13.mtx", "matrices/cryg2500.mtx")
TRAINING_SETS = (
    "classification/reuters.trn.bz2",
    "classification/adult.trn.bz2",
    "classification/agaricus.txt.train",
    "classification/heart_scale",
    "cora/cora.svm",
)
CORA, CORA_LINKS, CORA_SPLIT = "cora.svm", "cora/cora.edges", "cora/cora.split"
FILES = {Path(file).name.removesuffix(".gz").removesuffix(".bz2"): file for file in GRAPHS + MATRICES + TRAINING_SETS}


@dataclass(frozen=True)
class Case:
    """Names an input: a shape and a size, or a file and `REAL`."""

    name: str
    size: str

    @property
    def is_skewed(self) -> bool:
        return self.name != "uniform"

    @property
    def is_graph(self) -> bool:
        return self.size != REAL or FILES[self.name] in GRAPHS


class Input:
    """A matrix, and perhaps a graph. What is not given is drawn from a seed when it is first used."""

    def __init__(self, offsets: Array, width: int, dtype: np.dtype[Any], seed: int) -> None:
        self.offsets, self.width, self.dtype, self.seed = offsets.astype(np.uint32), width, dtype, seed
        self.rows, self.elements = len(offsets) - 1, int(offsets[-1])

    @cached_property
    def values(self) -> Array:
        return self._stream(0).uniform(-4, 4, self.elements).astype(self.dtype)

    @cached_property
    def columns(self) -> Array:
        return self._stream(1).integers(self.width, size=self.elements, dtype=np.uint32)

    @cached_property
    def x(self) -> Array:
        return self._stream(2).uniform(-4, 4, self.width).astype(self.dtype)

    def features(self, count: int) -> Array:
        """That many for each column."""
        return self._stream(4).uniform(-4, 4, (self.width, count)).astype(self.dtype)

    def coarse(self, stream: int, bound: float, *shape: int) -> Array:
        """Odd sixteenths of `bound`, of either sign. Short sums of their products are exact."""
        return ((2 * self._stream(5 + stream).integers(16, size=shape) - 15) * (bound / 16)).astype(self.dtype)

    @cached_property
    def citations(self) -> tuple[scipy.sparse.csr_array, Array, Array]:
        """The undirected graph with a loop at each node, the nodes to learn from, and their classes."""
        return _with_loops(self.undirected), np.arange(self.rows), np.arange(self.rows) % 2

    @cached_property
    def arriving(self) -> tuple[Array, Array]:
        """Offsets and sources of the edges that arrive at each node. Generated rows are read as just that."""
        return self.offsets, self._stream(3).integers(self.rows, size=self.elements, dtype=np.uint32)

    @cached_property
    def undirected(self) -> scipy.sparse.csr_array:
        """The graph as a symmetric matrix of `bool`, with sorted rows and nothing on its diagonal."""
        offsets, sources = self.arriving
        parts = np.ones(len(sources), bool), sources.astype(np.int64), offsets.astype(np.int64)
        edges = scipy.sparse.csr_array(parts, (self.rows, self.rows))
        edges.sum_duplicates()
        upper = scipy.sparse.triu(edges + edges.T, 1, format="csr")
        return (upper + upper.T).sorted_indices()

    def _stream(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, number])


def generate(shape: str, elements: int, most_columns: int, dtype: np.dtype[Any], seed: int) -> Input:
    lengths = row_lengths(shape, elements, seed)
    return Input(np.cumulative_sum(lengths, include_initial=True), min(len(lengths), most_columns), dtype, seed)


def read(folder: Path, name: str, dtype: np.dtype[Any], seed: int) -> Input:
    """A graph's row holds the edges that leave a node, with random values."""
    file = FILES[name]
    reader = _read_graph if file in GRAPHS else scipy.io.mmread if file in MATRICES else _read_training_set
    matrix = scipy.sparse.csr_array(reader(folder / file))
    data = Input(matrix.indptr, matrix.shape[1], dtype, seed)
    data.columns = matrix.indices.astype(np.uint32)
    if file in GRAPHS:
        transposed = matrix.tocsc()
        data.arriving = transposed.indptr.astype(np.uint32), transposed.indices.astype(np.uint32)
    else:
        data.values = matrix.data.astype(dtype)
    if name == CORA:
        links = scipy.sparse.csr_array(_read_graph(folder / CORA_LINKS))
        nodes = np.flatnonzero(np.loadtxt(folder / CORA_SPLIT, dtype=str) == "train")
        data.citations = _with_loops(links + links.T), nodes, np.loadtxt(folder / file, usecols=0)[nodes]
    return data


def _with_loops(graph: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array(graph + scipy.sparse.eye_array(graph.shape[0]))


def _read_graph(path: Path) -> object:
    # wiki-Vote's header has no `#`.
    ids, edges = np.unique(np.loadtxt(path, dtype=np.int64, comments=("#", "From")), return_inverse=True)
    return scipy.sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(ids), len(ids)))


def _read_training_set(path: Path) -> object:
    from sklearn.datasets import load_svmlight_file  # takes a second, which most runs can spare

    return load_svmlight_file(path, zero_based=True)[0]
