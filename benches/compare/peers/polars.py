"""Polars' list columns. An eager frame has the least overhead; the streaming engine splits a column among threads."""

import numpy as np
import polars as pl
import pyarrow as pa

from ..job import Array, Job, PythonJob, Variant


def sum(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(pl.col("rows").list.sum(), variant, offsets, values)


def argmax(variant: Variant, offsets: Array, values: Array) -> Job:
    return _job(pl.col("rows").list.arg_max(), variant, offsets, values)


def _job(expression: pl.Expr, variant: Variant, offsets: Array, values: Array) -> Job:
    frame = pl.DataFrame({"rows": pl.Series(pa.LargeListArray.from_arrays(offsets.astype(np.int64), values))})
    query = frame.lazy().select(expression)
    return PythonJob(
        (lambda: query.collect(engine="streaming"))
        if variant.asks_for("streaming")
        else (lambda: frame.select(expression)),
        lambda result: result["rows"].cast(pl.Float64).fill_null(-1).to_numpy(),
    )
