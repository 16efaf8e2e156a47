"""PyTorch Geometric, which takes rows either as offsets or as an index per element."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch_geometric import nn, utils

from ..job import Array, Job, PythonJob, Variant
from .pytorch import compiled, csr, job, precision, row_of_each_element, tensor, waiting_job


def _softmax_by_offsets(scores: Tensor, wide: torch.dtype, offsets: Tensor) -> Tensor:
    return utils.softmax(scores.to(wide), ptr=offsets)


def _softmax_by_index(scores: Tensor, wide: torch.dtype, offsets: Tensor, index: Tensor) -> Tensor:
    return utils.softmax(scores.to(wide), index, num_nodes=offsets.shape[0] - 1)


def softmax(variant: Variant, offsets: Array, values: Array) -> Job:
    scores, bounds = tensor(variant, values), tensor(variant, offsets).long()
    if variant.asks_for("offsets"):
        return job(variant, _softmax_by_offsets, scores, precision(variant), bounds)
    return job(variant, _softmax_by_index, scores, precision(variant), bounds, row_of_each_element(bounds))


def _graph(variant: Variant, offsets: Array, sources: Array) -> Tensor:
    bounds, senders = tensor(variant, offsets).long(), tensor(variant, sources).long()
    if variant.asks_for("adjacency"):
        ones = torch.ones(len(sources), dtype=precision(variant), device=variant.device)
        return csr(bounds, senders, ones, len(offsets) - 1)
    return torch.stack([senders, row_of_each_element(bounds)])


def _parameter(variant: Variant, array: Array) -> Parameter:
    return Parameter(tensor(variant, array.copy()))


def _gcn_layer(variant: Variant, weight: Array, bias: Array) -> nn.GCNConv:
    layer = nn.GCNConv(*weight.shape, cached=True, add_self_loops=False)
    layer.lin.weight, layer.bias = _parameter(variant, weight.T), _parameter(variant, bias)
    return layer


def _gat_layer(variant: Variant, weight: Array, receiver: Array, sender: Array, bias: Array) -> nn.GATConv:
    heads, outputs = sender.shape
    layer = nn.GATConv(len(weight), outputs, heads, add_self_loops=False)
    parts = (_parameter(variant, part) for part in (weight.T, receiver[None], sender[None], bias))
    layer.lin.weight, layer.att_dst, layer.att_src, layer.bias = parts
    return layer


def _apply(layer: nn.GATConv, x: Tensor, graph: Tensor) -> Tensor:
    return layer(x, graph)


def gat(variant: Variant, offsets: Array, sources: Array, x: Array, dy: Array, **weights: Array) -> PythonJob[Any]:
    layer, graph, forward = _gat_layer(variant, **weights), _graph(variant, offsets, sources), compiled(variant, _apply)
    features, seed = tensor(variant, x).requires_grad_(), tensor(variant, dy)
    inputs = features, layer.lin.weight, layer.att_dst, layer.att_src, layer.bias

    def forward_and_backward() -> tuple[Tensor, ...]:
        y = forward(layer, features, graph)
        dx, weight, *others = torch.autograd.grad(y, inputs, seed)
        return y, dx, weight.T, *others

    return waiting_job(variant, forward_and_backward)


class _Training:
    """Two layers. The first one's projection is done here, so that it can take sparse features in either form."""

    def __init__(
        self,
        variant: Variant,
        layer: Callable[..., Any],
        activation: Callable[[Tensor], Tensor],
        rate: float,
        arrays: dict[str, Array],
        dropout: float,
    ) -> None:
        self.activation, self.dropout, self.takes_bags = activation, dropout, variant.asks_for("bags")
        self.hidden, self.output = (
            layer(variant, **{name.removeprefix(own): part for name, part in arrays.items() if name.startswith(own)})
            for own in ("hidden_", "output_")
        )
        self.hidden.dropout = self.output.dropout = dropout
        self.hidden.lin, self.table = torch.nn.Identity(), _parameter(variant, arrays["hidden_weight"])
        self.graph = _graph(variant, arrays["graph"], arrays["sources"])
        self.offsets, self.columns, self.values = (tensor(variant, arrays[x]) for x in ("offsets", "columns", "values"))
        self.nodes, self.classes = (tensor(variant, arrays[name]).long() for name in ("nodes", "classes"))
        parameters = [self.table, *self.hidden.parameters(), *self.output.parameters()]
        self.adam = torch.optim.Adam(parameters, rate, weight_decay=5e-4, fused=True)

    def epoch(self) -> Tensor:
        self.adam.zero_grad()
        h = self.activation(self.hidden(self._project(functional.dropout(self.values, self.dropout)), self.graph))
        logits = self.output(functional.dropout(h, self.dropout), self.graph)
        loss = functional.cross_entropy(logits.index_select(0, self.nodes), self.classes)
        loss.backward()
        self.adam.step()
        return loss.detach()

    def _project(self, values: Tensor) -> Tensor:
        if self.takes_bags:
            options = {"mode": "sum", "per_sample_weights": values, "include_last_offset": True}
            return functional.embedding_bag(self.columns, self.table, self.offsets, **options)
        return torch.mm(csr(self.offsets, self.columns, values, len(self.table)), self.table)


def _epochs(variant: Variant, start: Callable[[float], _Training], dropout: float, checked: Array) -> PythonJob[Any]:
    def losses_without_dropout(_: object) -> list[float]:
        training = start(0)
        return [training.epoch().item() for _ in range(checked[0])]

    epochs = job(variant, start(dropout).epoch)
    epochs.numbers = losses_without_dropout
    return epochs


def gcn_epoch(variant: Variant, checked: Array, **arrays: Array) -> PythonJob[Any]:
    return _epochs(variant, partial(_Training, variant, _gcn_layer, functional.relu, 0.01, arrays), 0.5, checked)


def gat_epoch(variant: Variant, checked: Array, **arrays: Array) -> PythonJob[Any]:
    return _epochs(variant, partial(_Training, variant, _gat_layer, functional.elu, 0.005, arrays), 0.6, checked)
