"""Trains the graph attention network of Veličković and others on a citation graph, such as Cora.

    python gat.py FOLDER

The folder holds one `.svm` file of words and classes, one `.edges` file of links, and one `.split` file that says
`train`, `valid`, `test` or `none` for each paper. The layers are written in flatwork; the rest is ordinary PyTorch.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import normalize
from torch import nn
from torch.nn.functional import cross_entropy, dropout, elu

import flatwork as fw

DROPOUT = 0.6


def dropped(x: Any, seed: Any, key: Any) -> Any:
    """With no seed, nothing is dropped."""
    return x if seed is None else x * fw.where(fw.random(seed, key, np.float32) < DROPOUT, 0, 1 / (1 - DROPOUT))


def attend(graph: fw.Array, h: fw.Array, receiving: fw.Array, sending: fw.Array, seed: Any) -> fw.Array:
    """`h` is nodes × heads × features, and the scores are nodes × heads."""
    features = h.shape[2]

    def node(u: fw.Scalar, neighbours: fw.Array) -> fw.Array:
        def head(k: fw.Scalar, own: fw.Scalar) -> fw.Array:
            scores = neighbours.map(lambda v: own + sending[v, k])
            weights = fw.maximum(scores, 0.2 * scores).softmax()
            return neighbours.map(lambda v, w: dropped(w, seed, (u, k, v)) * h[v, k], weights).sum_rows(features)

        return receiving[u].enumerate().map(head)

    return graph.enumerate().map(node)


def project(words: fw.Array, weight: fw.Array, seed: Any) -> fw.Array:
    """Sparse rows times a dense matrix."""
    return words.enumerate().map(
        lambda u, row: row.map(lambda j, a: dropped(a, seed, (u, j)) * weight[j]).sum_rows(weight.width())
    )


def draw_seed(module: nn.Module) -> int | None:
    return int(torch.randint(2**62, ())) if module.training else None


class Attention(nn.Module):
    def __init__(self, graph: fw.Nested, heads: int, features: int) -> None:
        super().__init__()
        # As a constant, the graph is transposed for the backward pass only once.
        self.attend = fw.jit(lambda *args: attend(fw.constant(graph), *args))
        self.receiver, self.sender = glorot(heads, features), glorot(heads, features)
        self.bias = nn.Parameter(torch.zeros(heads * features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = x.unflatten(1, self.sender.shape)
        heard = self.attend(h, (h * self.receiver).sum(2), (h * self.sender).sum(2), draw_seed(self))
        return heard.flatten(1) + self.bias


class Network(nn.Module):
    def __init__(self, graph: fw.Nested, words: scipy.sparse.csr_matrix, classes: int) -> None:
        super().__init__()
        self.project = fw.jit(lambda *args: project(fw.constant(words), *args))
        self.first, self.second = glorot(words.shape[1], 64), glorot(64, classes)
        self.hidden, self.output = Attention(graph, 8, 8), Attention(graph, 1, classes)

    def forward(self) -> torch.Tensor:
        h = elu(self.hidden(self.project(self.first, draw_seed(self))))
        return self.output(dropout(h, DROPOUT, self.training) @ self.second)


def glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


@fw.jit
def with_loops(links: fw.Array, papers: fw.Scalar) -> fw.Array:
    graph = fw.graph.undirected(fw.graph.from_edges(links, papers))
    return graph.enumerate().map(lambda u, neighbours: fw.concatenate([neighbours, [u.astype(np.uint32)]]))


def train(folder: Path, epochs: int = 500, seed: int = 0) -> float:
    """The accuracy on the test papers, at the epoch with the least loss on the validation papers."""
    (svm,), (edges,), (split,) = (folder.glob(f"*.{extension}") for extension in ("svm", "edges", "split"))
    words, labels = load_svmlight_file(svm, dtype=np.float32)
    classes, part = torch.from_numpy(labels).long(), np.loadtxt(split, dtype=str)
    training, validation, test = (np.flatnonzero(part == name) for name in ("train", "valid", "test"))

    torch.manual_seed(seed)
    network = Network(with_loops(np.loadtxt(edges, int), len(classes)), normalize(words, "l1"), int(classes.max()) + 1)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.005, weight_decay=5e-4)
    least_loss, accuracy = np.inf, 0.0
    for _ in range(epochs):
        optimiser.zero_grad()
        cross_entropy(network.train()()[training], classes[training]).backward()
        optimiser.step()
        with torch.no_grad():
            logits = network.eval()()
        if (loss := float(cross_entropy(logits[validation], classes[validation]))) < least_loss:
            least_loss, accuracy = loss, float((logits[test].argmax(1) == classes[test]).double().mean())
    return accuracy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    print(f"test accuracy: {train(**vars(parser.parse_args())):.1%}")
