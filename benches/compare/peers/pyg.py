"""PyTorch Geometric, which takes rows either as offsets or as an index per element."""

import numpy as np
import torch
from torch_geometric import utils

from ..job import Array, Job, PythonJob, Variant


def softmax(variant: Variant, offsets: Array, values: Array) -> Job:
    scores, count = torch.from_numpy(values), len(offsets) - 1
    precision = torch.float64 if variant.asks_for("wide") else scores.dtype
    if variant.asks_for("index"):
        rows = {"index": torch.from_numpy(np.repeat(np.arange(count), np.diff(offsets))), "num_nodes": count}
    else:
        rows = {"ptr": torch.from_numpy(offsets.astype(np.int64))}
    return PythonJob(lambda: utils.softmax(scores.to(precision), **rows), lambda result: result.numpy())
