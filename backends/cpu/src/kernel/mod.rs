//! The tile engine.
//!
//! A kernel is loops within loops, and the engine runs each on *tiles* of up to a few thousand lanes. Given a tile of
//! rows, a nest takes as many whole rows as fit a tile of elements and runs all its stages on them with segmented
//! primitives. A row that fits no tile goes alone, a piece at a time and a pass per stage, and there the row's own values
//! are uniform and its reductions are plain ones. The outermost axis is just such a long row.
//!
//! At every level, work that is heavy enough is cut into tasks of about equal effort. The cuts depend on the
//! data alone and partial results are combined in order, so no thread count changes a bit.

mod code;
mod cuts;
mod fold;
mod frame;
mod fusion;
mod iterate;
mod long_row;
mod lower;
mod nest;
mod operator;
mod registers;
mod row_kernel;
mod scalar_loop;
mod step;
mod target;

pub(crate) use code::Kernel;
pub(crate) use target::Target;

use crate::{Cpu, host::Datum};
use code::Extent;
use flatwork_host::Interrupt;
use flatwork_lifting::Table;
use flatwork_lifting::flat::{Program, ValueId};
use flatwork_segmented::simd::{Mask, RowTile};
use flatwork_segmented::{Error, Result, ScalarValue};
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
    /// The work of one of the outermost tasks. A nest that has less than two of those is not cut further.
    share: usize,
    interrupt: Interrupt,
    /// Only if the run is measured, since threads that count together slow each other.
    elements: Option<Counter>,
}

/// It has a cache line to itself, so that counting does not slow the threads that read its neighbours.
#[derive(Default)]
#[repr(align(64))]
struct Counter(AtomicU64);

/// The lanes that a list of steps runs on.
#[derive(Clone, Copy)]
struct Tile<'a> {
    len: usize,
    /// The position of the first lane on its axis.
    position: usize,
    span: Span<'a>,
    /// The positions from `position` on that this thread has still to store. Padding may spill into them.
    room: usize,
}

impl<'a> Tile<'a> {
    /// Lanes that have no positions.
    fn unplaced(len: usize, span: Span<'a>) -> Self {
        Self { len, position: 0, span, room: 0 }
    }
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
    /// They are the pairs of an operator, each from the row with this number.
    Picked(&'a [u32]),
}

/// An error, and the lane of the tile that met it.
struct Failure {
    lane: usize,
    error: Error,
}

impl<'a> Launch<'a> {
    /// Fills `targets`. Gives the results of the kernel's reductions, and the number of elements that it visited if
    /// it `is_measured`.
    pub fn run(
        (cpu, is_measured): (&'a Cpu, bool),
        flat: &'a Program,
        Kernel(nest): &'a Kernel,
        data: &'a Table<ValueId, Datum<'a>>,
        targets: SmallVec<[Target<'a>; 2]>,
    ) -> Result<(SmallVec<[Scalars; 2]>, u64)> {
        let mut launch = Self {
            cpu,
            flat,
            data,
            targets,
            share: 1,
            interrupt: Interrupt::current(),
            elements: is_measured.then(Counter::default),
        };
        let Extent::Uniform(len) = nest.extent else { unreachable!("the root has one row") };
        let len = data[len].size();
        launch.share = launch.cuts(len, |len| launch.work(&nest.effort, 0, len)).share();
        let reduced = launch.long_row(nest, &nest.stages[0], &Frame::new(&nest.rows), 0, len)?;
        Ok((reduced, launch.elements.map_or(0, |count| count.0.into_inner())))
    }

    /// Fails if the caller wants the run stopped. Every loop that can last for seconds calls it.
    #[inline]
    fn poll(&self) -> Result<(), Failure> {
        self.interrupt.poll().map_err(|error| Failure { lane: 0, error })
    }

    fn count(&self, elements: usize) {
        if let Some(count) = &self.elements {
            count.0.fetch_add(elements as u64, Ordering::Relaxed);
        }
    }
}
