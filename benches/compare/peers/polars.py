"""Polars' list columns. An eager frame has the least overhead; the streaming engine splits a column among threads."""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa

from ..job import Array, Job, PythonJob, Variant


def sum(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(pl.col("rows").list.sum(), _per_row, variant, offsets, values)


def argmax(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(pl.col("rows").list.arg_max(), _per_row, variant, offsets, values)


def filter(variant: Variant, offsets: Array, values: Array) -> Job:
    def numbers(rows: pl.Series) -> Array:
        return np.concatenate([rows.list.len().to_numpy(), _elements(rows)])

    return _job(pl.col("rows").list.filter(pl.element() > 0), numbers, variant, offsets, values)


def sort(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(pl.col("rows").list.sort(), _elements, variant, offsets, values)


def _per_row(results: pl.Series) -> Array:
    return np.asarray(results.cast(pl.Float64).fill_null(-1))


def _elements(rows: pl.Series) -> Array:
    return np.asarray(rows.to_arrow().flatten())


def _job(
    expression: pl.Expr, numbers: Callable[[pl.Series], Array], variant: Variant, offsets: Array, values: Array
) -> Job:
    frame = pl.DataFrame({"rows": pl.Series(pa.LargeListArray.from_arrays(offsets.astype(np.int64), values))})
    query = frame.lazy().select(expression)
    return PythonJob(
        (lambda: query.collect(engine="streaming"))
        if variant.asks_for("streaming")
        else (lambda: frame.select(expression)),
        lambda result: numbers(result["rows"]),
    )
