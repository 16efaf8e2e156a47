"""Awkward Array."""

import awkward as ak
import numpy as np

from ..job import Array, Job, PythonJob, Variant
from ..workloads import EPSILON


def sum(variant: Variant, offsets: Array, values: Array) -> Job:
    rows = _rows(offsets, values)
    return PythonJob(lambda: _sums(rows, variant))


def argmax(variant: Variant, offsets: Array, values: Array) -> Job:
    rows = _rows(offsets, values)
    return PythonJob(lambda: ak.argmax(rows, axis=1, mask_identity=False))


def standardise(variant: Variant, offsets: Array, values: Array) -> Job:
    rows, lengths = _rows(offsets, values), np.maximum(np.diff(offsets), 1).astype(values.dtype)

    def call() -> ak.Array:
        centred = rows - _sums(rows, variant) / lengths
        return centred * (1 / np.sqrt(_sums(centred * centred, variant) / lengths + EPSILON))

    return PythonJob(call, ak.flatten)


def filter(variant: Variant, offsets: Array, values: Array) -> Job:
    rows = _rows(offsets, values)
    return PythonJob(lambda: rows[rows > 0], lambda kept: ak.concatenate([ak.num(kept), ak.flatten(kept)]))


def sort(variant: Variant, offsets: Array, values: Array) -> Job:
    rows = _rows(offsets, values)
    return PythonJob(lambda: ak.sort(rows, axis=1, stable=False), ak.flatten)


def _rows(offsets: Array, values: Array) -> ak.Array:
    layout = ak.contents.ListOffsetArray(ak.index.Index64(offsets.astype(np.int64)), ak.contents.NumpyArray(values))
    return ak.Array(layout)


def _sums(rows: ak.Array, variant: Variant) -> Array:
    sums: Array = ak.sum(ak.values_astype(rows, np.float64) if variant.asks_for("wide") else rows, axis=1).to_numpy()
    return sums
