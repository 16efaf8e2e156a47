//! Nested data parallelism.
