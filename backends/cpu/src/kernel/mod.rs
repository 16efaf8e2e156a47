//! The tile engine.
//!
//! A kernel is loops within loops, and the engine runs each on *tiles* of up to a few thousand lanes. Given a tile of
//! rows, a nest takes as many whole rows as fit a tile of elements and runs all its stages on them with segmented
//! primitives. A row that fits no tile goes alone, a piece at a time and a pass per stage, and there the row's own values
//! are uniform and its reductions are plain ones. The outermost axis is just such a long row.
//!
//! At every level, work that is heavy enough is cut into tasks of about equal rows + elements. The cuts depend on the
//! data alone and partial results are combined in order, so no thread count changes a bit.

mod code;
mod cuts;
mod fold;
mod frame;
mod iterate;
mod lower;
mod nest;
mod operator;
mod registers;
mod step;

pub(crate) use code::Kernel;
pub(crate) use frame::Target;

use crate::{Cpu, host::Datum};
use code::Extent;
use flatwork_lifting::Table;
use flatwork_lifting::flat::{Program, ValueId};
use flatwork_segmented::simd::{Mask, RowTile};
use flatwork_segmented::{Buffer, Error, Result, ScalarValue};
use frame::Frame;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering};

/// The scalars of one element.
type Scalars = SmallVec<[ScalarValue; 2]>;

/// One run of a kernel: what all its threads share.
pub(crate) struct Launch<'a> {
    cpu: &'a Cpu,
    flat: &'a Program,
    data: &'a Table<ValueId, Datum<'a>>,
    targets: SmallVec<[Target<'a>; 2]>,
    elements: AtomicU64,
}

/// The lanes that a list of steps runs on.
#[derive(Clone, Copy)]
struct Tile<'a> {
    len: usize,
    /// The position of the first lane on its axis.
    position: usize,
    span: Span<'a>,
}

/// How the lanes of a tile belong to rows.
#[derive(Clone, Copy)]
enum Span<'a> {
    /// They are the elements of whole rows.
    Rows(&'a RowTile),
    /// They are elements of one row, from this index on.
    Piece(usize),
    /// They are the elements of rows that have one or none.
    Subset(&'a Mask),
    /// They are the pairs of an operator or the states of a loop, each from the row with this number.
    Picked(&'a [u32]),
}

/// An error, and the lane of the tile that met it.
struct Failure {
    lane: usize,
    error: Error,
}

impl<'a> Launch<'a> {
    /// Fills `buffers`. Gives the results of the kernel's reductions, and the number of elements that it visited.
    pub fn run(
        cpu: &'a Cpu,
        flat: &'a Program,
        Kernel(nest): &'a Kernel,
        data: &'a Table<ValueId, Datum<'a>>,
        buffers: &'a mut [Buffer],
    ) -> Result<(SmallVec<[Scalars; 2]>, u64)> {
        let targets = buffers.iter_mut().map(Target::of_buffer).collect();
        let launch = Self { cpu, flat, data, targets, elements: AtomicU64::new(0) };
        let Extent::Uniform(len) = nest.extent else { unreachable!("the root has one row") };
        let reduced = launch.long_row(nest, &nest.stages[0], &Frame::new(&nest.rows), 0, data[len].size())?;
        Ok((reduced, launch.elements.into_inner()))
    }

    fn count(&self, elements: usize) {
        self.elements.fetch_add(elements as u64, Ordering::Relaxed);
    }
}
