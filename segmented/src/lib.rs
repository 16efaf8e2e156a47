//! Segmented arrays, and the SIMD primitives on them.
//!
//! A nested array is stored as flat [`Buffer`]s of scalars, with one descriptor ([`Segments`]) per level that says
//! where the rows start. [`Column`] is that tree without a static type. This crate knows nothing of programs.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("flatwork needs a 64-bit little-endian target: it stores `usize` as `u64`");

mod buffer;
mod column;
mod error;
mod ops;
mod scalar;
mod segments;
#[macro_use]
pub mod simd;
pub mod sort;
mod typed;
mod types;

pub use buffer::{Buffer, Charge, DeviceMemory};
pub use column::{Column, Value};
pub use error::{Error, ErrorKind, Result, Site};
pub use ops::{BinaryOp, Reduction, UnaryOp};
pub use scalar::{Primitive, ScalarType, ScalarValue};
pub use segments::{Offsets, Segments};
pub use typed::{Integer, Output, PArray, PView, Stored};
pub use types::Type;
