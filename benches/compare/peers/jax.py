"""JAX's segment operations, compiled together by XLA."""

import jax
import numpy as np

from ..job import Array, Job, PythonJob, Variant

jax.config.update("jax_enable_x64", True)


def softmax(variant: Variant, offsets: Array, values: Array) -> Job:
    count, precision = len(offsets) - 1, variant.sum_type

    def program(scores: jax.Array, row: jax.Array) -> jax.Array:
        promises = {"num_segments": count, "indices_are_sorted": True, "mode": "promise_in_bounds"}

        def spread(per_row: jax.Array) -> jax.Array:
            return per_row.at[row].get(indices_are_sorted=True, mode="promise_in_bounds", wrap_negative_indices=False)

        weights = jax.numpy.exp(scores - spread(jax.ops.segment_max(scores, row, **promises)))
        return weights / spread(jax.ops.segment_sum(weights.astype(precision), row, **promises).astype(scores.dtype))

    arguments = jax.device_put((values, np.repeat(np.arange(count, dtype=np.int32), np.diff(offsets))))
    compiled = jax.jit(program).lower(*arguments).compile()
    return PythonJob(lambda: compiled(*arguments).block_until_ready())
