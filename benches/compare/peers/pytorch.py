"""PyTorch, on the device that the variant names."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.nn import functional

from ..job import Array, Job, PythonJob, TooLargeError, Variant
from ..workloads import EPSILON

MOST_PADDED_PAIRS = {"cpu": 1 << 30, "cuda": 1 << 36}
"""Beyond this, padded attention takes seconds or gigabytes, and is far behind the loop."""


def tensor(variant: Variant, array: Array) -> Tensor:
    """PyTorch indexes only with signed integers."""
    return torch.from_numpy(array.view(np.int32) if array.dtype == np.uint32 else array).to(variant.device)


def precision(variant: Variant) -> torch.dtype:
    return getattr(torch, variant.sum_type.name)


def job(variant: Variant, function: Callable[..., Any], *arguments: object) -> PythonJob[Any]:
    """Calls `function` and waits for the device. It gives a tensor, or several that are checked one after another."""
    return waiting_job(variant, compiled(variant, function), *arguments)


def compiled(variant: Variant, function: Callable[..., Any]) -> Callable[..., Any]:
    return _compiled(function) if variant.asks_for("compiled") else function


def waiting_job(variant: Variant, function: Callable[..., Any], *arguments: object) -> PythonJob[Any]:
    """As `job`, for a function that has itself compiled what can be."""
    wait = torch.cuda.current_stream().synchronize if variant.device == "cuda" else lambda: None

    def call() -> object:
        result = function(*arguments)
        wait()
        return result

    if variant.asks_for("compiled"):
        call()  # so that the first timed call tells how long one takes
    return PythonJob(call, _numbers)


@cache
def _compiled(function: Callable[..., Any]) -> Any:  # noqa: ANN401
    return torch.compile(function, dynamic=True, fullgraph=True)


def _numbers(result: Tensor | tuple[Tensor, ...]) -> Array:
    if isinstance(result, tuple):
        return np.concatenate([_numbers(part) for part in result])
    return np.ravel(result.numpy(force=True))


def row_of_each_element(offsets: Tensor) -> Tensor:
    return torch.repeat_interleave(offsets.diff())


def _sums_by_offsets(terms: Tensor, offsets: Tensor, index: Tensor | None) -> Tensor:
    return torch.segment_reduce(terms, "sum", offsets=offsets, unsafe=True)


def _sums_by_index(terms: Tensor, offsets: Tensor, index: Tensor | None) -> Tensor:
    return terms.new_zeros(offsets.shape[0] - 1).index_add_(0, index, terms)


def sum(variant: Variant, offsets: Array, values: Array) -> Job:
    bounds, wide = tensor(variant, offsets), precision(variant)
    sums, index = (
        (_sums_by_index, row_of_each_element(bounds)) if variant.asks_for("index") else (_sums_by_offsets, None)
    )
    return job(variant, lambda terms: sums(terms.to(wide), bounds, index), tensor(variant, values))


def spmm(variant: Variant, offsets: Array, columns: Array, values: Array, x: Array) -> Job:
    bounds, indices, weights, features = (tensor(variant, array) for array in (offsets, columns, values, x))
    if variant.asks_for("bags"):
        options = {"mode": "sum", "per_sample_weights": weights, "include_last_offset": True}
        return job(variant, partial(functional.embedding_bag, **options), indices, features, bounds)
    return job(variant, torch.mm, csr(bounds, indices, weights, len(x)), features)


def csr(offsets: Tensor, columns: Tensor, values: Tensor, width: int) -> Tensor:
    return torch.sparse_csr_tensor(offsets, columns, values, (len(offsets) - 1, width), check_invariants=False)


def _standardise(
    sums: Callable[..., Tensor], wide: torch.dtype, values: Tensor, offsets: Tensor, index: Tensor, counts: Tensor
) -> Tensor:
    mean = sums(values.to(wide), offsets, index).to(values.dtype) / counts
    centred = values - mean.index_select(0, index)
    variance = sums(centred.square().to(wide), offsets, index).to(values.dtype) / counts
    return centred.mul_((variance + EPSILON).rsqrt_().index_select(0, index))


def standardise(variant: Variant, offsets: Array, values: Array) -> Job:
    bounds, numbers = tensor(variant, offsets), tensor(variant, values)
    sums = _sums_by_offsets if variant.asks_for("offsets") else _sums_by_index
    rows = bounds, row_of_each_element(bounds), bounds.diff().to(numbers.dtype)
    return job(variant, _standardise, sums, precision(variant), numbers, *rows)


def filter(variant: Variant, offsets: Array, values: Array) -> Job:
    """The new offsets come from a scan of the mask, or from a search among the positions that are kept."""
    numbers, bounds = tensor(variant, values), tensor(variant, offsets).long()
    kept_before = bounds.new_zeros(len(values) + 1, dtype=torch.int32)
    kept_through = kept_before[1:]

    def scan() -> tuple[Tensor, Tensor]:
        mask = numbers > 0
        torch.cumsum(mask, 0, dtype=torch.int32, out=kept_through)
        return kept_before.index_select(0, bounds), numbers[mask]

    def search() -> tuple[Tensor, Tensor]:
        positions = (numbers > 0).nonzero().view(-1)
        return torch.searchsorted(positions, bounds, out_int32=True), numbers.index_select(0, positions)

    filtering = job(variant, scan if variant.asks_for("scan") else search)
    filtering.numbers = lambda result: _numbers((result[0].diff(), result[1]))
    return filtering


def logistic(variant: Variant, offsets: Array, columns: Array, values: Array, labels: Array, w: Array) -> Job:
    """The gradient is written out, since autograd would transpose the matrix in every call."""
    bounds, indices, numbers, y = (tensor(variant, array) for array in (offsets, columns, values, labels))
    parts = values, columns.view(np.int32), offsets.view(np.int32)
    by_column = scipy.sparse.csr_array(parts, (len(labels), len(w))).tocsc()
    starts, rows, entries = (tensor(variant, a) for a in (by_column.indptr, by_column.indices, by_column.data))
    matrix, transposed = csr(bounds, indices, numbers, len(w)), csr(starts, rows, entries, len(labels))
    row_of, minus_y, is_sparse = row_of_each_element(bounds), -y, variant.asks_for("sparse")

    def loss_and_gradient(w: Tensor) -> tuple[Tensor, Tensor]:
        products = matrix.mv(w) if is_sparse else _sums_by_index(numbers * w.index_select(0, indices), bounds, row_of)
        errors = products.mul_(minus_y)
        loss = functional.softplus(errors, threshold=40).sum().add_(w.dot(w), alpha=0.5)
        slopes = errors.sigmoid_().mul_(minus_y)
        if is_sparse:
            return loss, torch.addmv(w, transposed, slopes)
        return loss, w.index_add(0, indices, numbers * slopes.index_select(0, row_of))

    return job(variant, loss_and_gradient, tensor(variant, w))


def bag(variant: Variant, offsets: Array, columns: Array, table: Array, dy: Array) -> Job:
    bounds, indices, weights, seed = (tensor(variant, array) for array in (offsets, columns, table, dy))
    ones = weights.new_ones(len(columns))

    def by_bags() -> Tensor:
        return functional.embedding_bag(indices, weights, bounds, mode="mean", include_last_offset=True)

    def by_matrix() -> Tensor:
        return torch.mm(csr(bounds, indices, ones, len(table)), weights) / bounds.diff().clamp_(min=1)[:, None]

    def forward_and_backward(forward: Callable[[], Tensor]) -> tuple[Tensor, ...]:
        y = forward()
        return y, *torch.autograd.grad(y, weights, seed)

    weights.requires_grad_()
    return job(variant, forward_and_backward, by_bags if variant.asks_for("bags") else by_matrix)


def attention(variant: Variant, offsets: Array, q: Array, k: Array, v: Array) -> Job:
    """Each variant is given the sequences that are not empty, in its own layout, and may answer in it."""
    lengths = [length for length in np.diff(offsets).tolist() if length]
    tokens = [tensor(variant, array) for array in (q, k, v)]
    attend = functional.scaled_dot_product_attention
    if variant.asks_for("loop"):
        sequences = list(zip(*(part[None, None].split(lengths, dim=2) for part in tokens), strict=True))
        return job(variant, lambda: tuple(attend(*sequence) for sequence in sequences))

    # On the CPU, nested tensors are padded inside the call.
    pads = variant.asks_for("padded") or variant.device == "cpu"
    if pads and len(lengths) * max(lengths) ** 2 > MOST_PADDED_PAIRS[variant.device]:
        raise TooLargeError
    if variant.asks_for("padded"):
        padded = [torch.nn.utils.rnn.pad_sequence(part.split(lengths), batch_first=True)[:, None] for part in tokens]
        is_token = tensor(variant, np.arange(max(lengths)) < np.array(lengths)[:, None])
        padding = job(variant, attend, *padded, is_token[:, None, None])
        padding.numbers = lambda result: _numbers(result[:, 0][is_token])
        return padding

    if variant.asks_for("jagged"):
        bounds, extremes = tensor(variant, np.cumsum([0, *lengths])), (min(lengths), max(lengths))
        nested = [torch.nested.nested_tensor_from_jagged(part[:, None], bounds, None, 1, *extremes) for part in tokens]
        nested = [part.transpose(1, 2) for part in nested]
    else:
        nested = [torch.nested.nested_tensor(list(part[None].split(lengths, dim=1))) for part in tokens]
    nesting = job(variant, attend, *nested)
    nesting.numbers = lambda result: _numbers(result.transpose(1, 2).unbind())
    return nesting
