//! Nested data parallelism.

mod classes;

pub use classes::{Bits, Float, Int, Num, Scalar};
pub use flatwork_segmented::{Error, ErrorKind, PArray, PView, Result};
