"""The workloads that learn. Several results are checked one after another, in the order that each class gives."""

from dataclasses import replace

import numpy as np
import scipy.sparse
import scipy.special

from .inputs import CORA, FILES, MEDIUM, REAL, TRAINING_SETS, Case, Input
from .job import Array, Problem, Variant
from .workloads import Expected, Segments, Workload

FEATURES, HEADS = 64, 8
CHECKED_EPOCHS = 30


def _matrix(data: Input, values: Array) -> scipy.sparse.csr_array:
    parts = values.astype(np.float64), data.columns.view(np.int32), data.offsets.view(np.int32)
    return scipy.sparse.csr_array(parts, (data.rows, data.width))


def _sums(matrix: scipy.sparse.csr_array, x: Array) -> Expected:
    sums, squares = np.ravel(matrix @ x), matrix.copy()
    squares.data **= 2
    return Expected(sums, abs(sums) + np.sqrt(np.ravel(squares @ np.square(x, dtype=np.float64))))


def _tensor(numbers: Array) -> Expected:
    """Each error counts against the number itself, and a tenth of the whole tensor's root mean square."""
    return Expected(np.ravel(numbers), np.ravel(abs(numbers)) + 0.1 * np.sqrt(np.mean(np.square(numbers))) + 1e-3)


def _joined(*parts: Expected) -> Expected:
    return Expected(np.concatenate([part.numbers for part in parts]), np.concatenate([part.scale for part in parts]))


def _in_f64(arrays: dict[str, Array]) -> tuple[Variant, dict[str, Array]]:
    wide = {name: array.astype(np.float64) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    return Variant("edges bags", np.dtype(np.float64), "cpu"), wide


class Logistic(Workload):
    """Σ ln(1 + exp(-label · row · w)) + ½‖w‖², and its gradient. The matrix may be prepared, as it never changes."""

    name, peers, gpu_peers, is_numeric = "logistic", ("rayon", "MKL", "Numba"), ("PyTorch",), False

    def takes(self, case: Case) -> bool:
        return case.size != REAL or FILES[case.name] in TRAINING_SETS

    def arrays(self, data: Input) -> dict[str, Array]:
        labels = np.copysign(1, data.coarse(0, 1, data.rows))
        matrix = {"offsets": data.offsets, "columns": data.columns, "values": data.values}
        return matrix | {"labels": labels, "w": data.x / 32}

    def result_bytes(self, data: Input) -> int:
        return (1 + data.width) * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        matrix, arrays = _matrix(data, data.values), _in_f64(self.arrays(data))[1]
        labels, w = arrays["labels"], arrays["w"]
        margins = labels * (matrix @ w)
        loss = np.array([np.logaddexp(0, -margins).sum() + w @ w / 2])
        sums = _sums(matrix.T, -labels * scipy.special.expit(-margins))
        return _joined(Expected(loss, loss), Expected(sums.numbers + w, sums.scale + abs(w) + 1))


class Bag(Workload):
    """The mean of each bag's rows of a table, and the table's dense gradient. Nothing is prepared from the bags."""

    name, peers, gpu_peers, is_numeric = "bag", ("rayon", "PyTorch"), ("PyTorch",), False

    def takes(self, case: Case) -> bool:
        return case.size != "3e7" and (case.size != REAL or FILES[case.name] in TRAINING_SETS)

    def arrays(self, data: Input) -> dict[str, Array]:
        dy = data.coarse(0, 1, data.rows, FEATURES)
        return {"offsets": data.offsets, "columns": data.columns, "table": data.features(FEATURES), "dy": dy}

    def result_bytes(self, data: Input) -> int:
        return (data.rows + data.width) * FEATURES * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        bags, arrays = Segments(data.offsets), self.arrays(data)
        means = _matrix(data, 1 / bags.spread(bags.lengths))
        return _joined(_sums(means, arrays["table"]), _sums(means.T, arrays["dy"]))


class Gat(Workload):
    """A layer's output, then the gradients of its input, weight, receiver, sender and bias, as PyG finds in `f64`.

    The inputs are coarse, so every score is exact and falls on the same side of the leaky ReLU's corner for all.
    """

    name, peers, gpu_peers, is_numeric = "gat", ("rayon", "PyG"), ("PyG",), False

    def takes(self, case: Case) -> bool:
        return case.is_graph and case.size != "3e7"

    def arrays(self, data: Input) -> dict[str, Array]:
        offsets, sources = data.arriving
        x, dy = data.coarse(0, 1, 2, data.rows, FEATURES)
        receiver, sender = data.coarse(1, 0.5, 2, HEADS, FEATURES // HEADS)
        layer = {"weight": data.coarse(2, 0.25, FEATURES, FEATURES), "receiver": receiver, "sender": sender}
        return {"offsets": offsets, "sources": sources, "x": x, "dy": dy, **layer, "bias": data.coarse(3, 1, FEATURES)}

    def result_bytes(self, data: Input) -> int:
        return (2 * data.rows + FEATURES + 3) * FEATURES * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        from .peers import pyg  # takes seconds, which most runs can spare

        variant, arrays = _in_f64(self.arrays(data))
        return _joined(*(_tensor(part.numpy(force=True)) for part in pyg.gat(variant, **arrays).call()))


class Attention(Workload):
    """Every token attends to every token of its sequence. An element is a token, so the work is in their pairs."""

    name, peers, gpu_peers, is_numeric = "attention", ("rayon", "PyTorch"), ("PyTorch",), False
    rare_sizes = (MEDIUM,)

    def takes(self, case: Case) -> bool:
        return case.size == "1e4" or (case.size == MEDIUM and case.name != "giant") or case.name == CORA

    def arrays(self, data: Input) -> dict[str, Array]:
        q, k, v = data.coarse(0, 2, 3, data.elements, FEATURES)
        return {"offsets": data.offsets, "q": q, "k": k, "v": v}

    def result_bytes(self, data: Input) -> int:
        return data.elements * FEATURES * data.dtype.itemsize

    def expected(self, data: Input) -> Expected:
        offsets, *qkv = _in_f64(self.arrays(data))[1].values()
        sequences = zip(*(np.split(tokens, offsets[1:-1]) for tokens in qkv), strict=True)
        mixed = [scipy.special.softmax(q @ k.T / np.sqrt(FEATURES), axis=1) @ v for q, k, v in sequences if len(q)]
        return _tensor(np.concatenate(mixed))


class Epoch(Workload):
    """A training step of the `gnn` example on Cora, with sparse features, dropout and Adam.

    No two libraries drop the same numbers. What is checked is the loss in each of the first epochs without dropout.
    """

    gpu_peers, is_numeric = ("PyG",), False

    def __init__(self, layer: str, heads: int, features: int) -> None:
        self.name, self.layer, self.heads, self.features = f"{layer}-epoch", layer, heads, features
        self.peers = ("rayon", "PyG") if layer == "gcn" else ("PyG",)

    def takes(self, case: Case) -> bool:
        return case.name == CORA

    def arrays(self, data: Input) -> dict[str, Array]:
        (graph, nodes, classes), rows = data.citations, Segments(data.offsets)
        values = (data.values / rows.spread(rows.reduce(np.add, abs(data.values)))).astype(data.dtype)
        arrays = {"offsets": data.offsets, "columns": data.columns, "values": values}
        indices = {"graph": graph.indptr, "sources": graph.indices, "nodes": nodes, "classes": classes}
        arrays |= {
            name: np.array(array, np.uint32) for name, array in (indices | {"checked": [CHECKED_EPOCHS]}).items()
        }
        random, inputs = np.random.default_rng(data.seed), data.width
        for name, heads, outputs in (("hidden", self.heads, self.features), ("output", 1, int(classes.max()) + 1)):
            shapes = {"weight": (inputs, heads * outputs)}
            shapes |= dict.fromkeys(("receiver", "sender") if self.layer == "gat" else (), (heads, outputs))
            for part, shape in shapes.items():
                arrays[f"{name}_{part}"] = (random.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(data.dtype)
            arrays[f"{name}_bias"], inputs = np.zeros(heads * outputs, data.dtype), heads * outputs
        return arrays

    def result_bytes(self, data: Input) -> int:
        """The parameters and Adam's two means."""
        return 3 * sum(array.nbytes for name, array in self.arrays(data).items() if "_" in name)

    def expected(self, data: Input) -> Expected:
        from .peers import pyg

        variant, arrays = _in_f64(self.arrays(data))
        losses = np.asarray(getattr(pyg, f"{self.layer}_epoch")(variant, **arrays).numbers(None))
        return Expected(losses, losses)

    def problem(self, data: Input) -> Problem:
        return replace(super().problem(data), workload=f"{self.layer}_epoch")
