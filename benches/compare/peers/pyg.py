"""PyTorch Geometric, which takes rows either as offsets or as an index per element."""

import torch
from torch import Tensor
from torch_geometric import utils

from ..job import Array, Job, Variant
from .pytorch import job, precision, row_of_each_element, tensor


def _softmax_by_offsets(scores: Tensor, wide: torch.dtype, offsets: Tensor) -> Tensor:
    return utils.softmax(scores.to(wide), ptr=offsets)


def _softmax_by_index(scores: Tensor, wide: torch.dtype, offsets: Tensor, index: Tensor) -> Tensor:
    return utils.softmax(scores.to(wide), index, num_nodes=offsets.shape[0] - 1)


def softmax(variant: Variant, offsets: Array, values: Array) -> Job:
    scores, bounds = tensor(variant, values), tensor(variant, offsets).long()
    if variant.asks_for("offsets"):
        return job(variant, _softmax_by_offsets, scores, precision(variant), bounds)
    return job(variant, _softmax_by_index, scores, precision(variant), bounds, row_of_each_element(bounds))
