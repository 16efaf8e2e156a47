//! The precompiled primitives from which the CPU back end builds its kernels.
//!
//! A primitive works on a *tile* of at most [`MAX_TILE`] *lanes*, which is either a run of whole rows, described by a
//! [`RowTile`], or a piece of one long row. Each is written once, generic over type, operator and instruction set, and
//! an [`Isa`] hands out the instances as plain function pointers over bytes.
//!
//! Primitives on rows have two schedules, `flat` and `by_row`. Cutting a tile picks by the lengths of its rows.
//! Float sums are grouped differently by each, and by each instruction set, but never by alignment or by any cache.
//!
//! # Padding
//! For `n` lanes, every slice holds at least [`padded`]`(n)` lanes, aligned for their type; a slice with a value per
//! row holds `padded(rows)`. Input padding may hold anything, and never changes a result or causes a failure. Output
//! padding may be overwritten. A slice that is too short or misaligned causes a panic, as does asking for an operation
//! on a type that it does not take.
//!
//! # Example
//! ```
//! use flatwork_segmented::simd::{Isa, RowTile};
//! use flatwork_segmented::{Offsets, Reduction, ScalarType};
//!
//! let (isa, mut tile) = (Isa::best(), RowTile::default());
//! assert_eq!(tile.cut(isa, Offsets::U32(&[0, 2, 2, 5]), 0..3, 1024), 3);
//! let (values, mut sums): ([u32; 64], _) = (std::array::from_fn(|i| i as u32), [0u32; 64]);
//! let sum = isa.reduce_rows(Reduction::Sum, ScalarType::U32);
//! sum(&tile, bytemuck::cast_slice(&values), bytemuck::cast_slice_mut(&mut sums));
//! assert_eq!(sums[..3], [1, 0, 9]);
//! ```

#[macro_use]
pub(crate) mod isa;

mod addresses;
mod arithmetic;
mod by_row;
mod cast;
mod combine;
mod counts;
mod elementary;
mod flags;
mod flat;
mod gather;
mod gathered_sums;
mod generate;
mod map;
mod mask;
mod monoid;
mod prefetch;
mod product_sums;
mod ranks;
mod row_ends;
mod rows;
mod runs;
mod schedule;
mod tile;
pub(crate) mod vector;
mod windows;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use combine::{CombineFn, Scales};
pub use gathered_sums::{GatheredSums, Terms};
pub use isa::Isa;
pub use mask::Mask;
pub use prefetch::{prefetch, prefetch_during_exp};
pub use product_sums::ProductSums;
pub(crate) use row_ends::RowEnds;
pub use runs::{CopyFn, DotFn, Indices, Runs, copy_run};
pub use tile::RowTile;

/// The most lanes in a tile, and the most rows.
pub const MAX_TILE: usize = 4096;
/// Tiles are padded to a multiple of this many lanes.
pub const BLOCK: usize = 64;

/// `n` rounded up to whole blocks.
#[inline]
pub const fn padded(n: usize) -> usize {
    n.next_multiple_of(BLOCK)
}

/// An operand of a [`MapFn`].
#[derive(Clone, Copy, Debug)]
pub struct Lanes<'a> {
    /// The padded lanes.
    pub bytes: &'a [u8],
    /// Whether there is only one block of lanes, all equal, which stands for every block.
    pub uniform: bool,
}

/// An operation on `n` lanes. Returns the first lane that fails; all lanes before it are computed.
pub type MapFn = fn(n: usize, args: &[Lanes], out: &mut [u8]) -> Option<usize>;
/// Reads `source`, which needs no padding, at `n` indices.
pub type GatherFn = fn(n: usize, indices: &[u8], source: &[u8], out: &mut [u8]);
/// An operation on a tile of whole rows.
pub type RowsFn = fn(tile: &RowTile, x: &[u8], out: &mut [u8]);
/// An operation on each lane of `x` and the value of its row.
pub type ExpandWithFn = fn(tile: &RowTile, x: &[u8], per_row: &[u8], out: &mut [u8]);
/// A [`GatherFn`] that returns the first lane whose index is out of range.
pub type CheckedGatherFn = fn(n: usize, indices: &[u8], source: &[u8], out: &mut [u8]) -> Option<usize>;
/// A [`CheckedGatherFn`] that combines each value with a lane of `other`.
pub type GatherWithFn = fn(n: usize, indices: &[u8], source: &[u8], other: Lanes, out: &mut [u8]) -> Option<usize>;
