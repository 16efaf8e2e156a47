"""PyTorch, on the device that the variant names."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..job import Array, Job, PythonJob, Variant
from ..workloads import EPSILON


def tensor(variant: Variant, array: Array) -> Tensor:
    """PyTorch indexes only with signed integers."""
    return torch.from_numpy(array.view(np.int32) if array.dtype == np.uint32 else array).to(variant.device)


def precision(variant: Variant) -> torch.dtype:
    return getattr(torch, variant.sum_type.name)


def job(variant: Variant, function: Callable[..., Any], *arguments: object) -> PythonJob[object]:
    """Calls `function` and waits for the device. It gives a tensor, or several that are checked one after another."""
    if variant.asks_for("compiled"):
        function = _compiled(function)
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
        return job(variant, partial(torch.nn.functional.embedding_bag, **options), indices, features, bounds)
    matrix = torch.sparse_csr_tensor(bounds, indices, weights, (len(offsets) - 1, len(x)), check_invariants=False)
    return job(variant, torch.mm, matrix, features)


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
