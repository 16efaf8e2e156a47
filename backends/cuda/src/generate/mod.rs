//! Turns a planned kernel into CUDA C.
//!
//! A kernel is loops within loops, and any of them may be where the work is. So each becomes a *pass* of its own over all
//! the elements of its axis, whichever rows they are in, and the `templates` share that out evenly. What is done per row
//! after a reduction is done in the reducing pass, by the thread that has the total. A later pass computes again what it
//! needs, or, if that is dear, reads it from a *temporary* that an earlier pass has kept.
//!
//! ```text
//! rows.map(|row| row / row.sum())
//!
//! pass 1, reducing:  element: load(x)                finish: keep the sum, per row
//! pass 2:            element: store(load(x) / kept sum of its row)
//! ```
//!
//! [`axes`] decides how each axis is walked, [`passes`] cuts the kernel into passes, and [`source`] prints them, last to first,
//! so that each knows what the later ones want kept.

mod axes;
mod folds;
mod function;
mod passes;
mod scalars;
mod source;

pub(crate) use axes::{Axis, Regular, Walk, Width};
pub(crate) use passes::{Loop, Moment};
pub(crate) use source::module;

use flatwork_lifting::flat::{AxisId, Program, ValueId};
use flatwork_lifting::plan::Kernel;
use flatwork_segmented::{Result, ScalarType};
use rustc_hash::{FxHashMap, FxHashSet};

/// The size of the `Launch` with which the parameter of every pass begins. Its last word is the phase.
pub(crate) const LAUNCH_WORDS: usize = 25;

/// What the code of a kernel depends on, besides the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub flat: &'a Program,
    /// The root scalars that the host never sees.
    pub resident: &'a FxHashSet<ValueId>,
    /// The class of each [`Regular`] axis.
    pub widths: &'a [(AxisId, Width)],
    pub is_stressed: bool,
}

/// How to run one kernel.
pub(crate) struct Schedule {
    pub axes: FxHashMap<AxisId, Axis>,
    /// The outermost is first.
    pub loops: Vec<Loop>,
    /// The words that it takes to record any failure.
    pub slots: usize,
    pub tasks: Vec<Task>,
}

pub(crate) enum Task {
    Launch(Pass),
    /// Makes the descriptor of an axis from its kept extents.
    Describe(AxisId),
}

/// One CUDA kernel.
pub(crate) struct Pass {
    pub axis: AxisId,
    pub template: Template,
    /// The body of its struct. Equal passes of any programs have equal text.
    pub source: String,
    /// What follows the `Launch` in its parameter.
    pub params: Vec<Param>,
    /// The temporaries that it is the last to read.
    pub frees: Vec<Temporary>,
    /// The elements that a block takes at a time.
    pub tile: usize,
    /// The lanes that a thread takes.
    pub lanes: usize,
    /// At least the size of a fold that is carried.
    pub carry_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Template {
    Each,
    Expand,
    Reduce,
    Scan,
    Wide,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Param {
    /// The bits of a root scalar.
    Scalar(ValueId),
    /// A root scalar, as a `Divisor`.
    Divisor(ValueId),
    Buffer(ValueId),
    Descriptor(ValueId),
    /// Where a store goes.
    Store(ValueId),
    /// The descriptor by which an axis is walked.
    Rows(AxisId),
    Temporary(Temporary),
    /// A table of the loops with these numbers.
    Loops(Vec<usize>),
}

/// Scalars that one pass writes and later ones read: one for each element of `axis`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Temporary {
    pub kept: Kept,
    pub axis: AxisId,
    pub ty: ScalarType,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kept {
    /// A column of a value. On the root, it is a result of the kernel.
    Value(ValueId, usize),
    /// The position of each element's row.
    Row,
    /// The lengths of the rows of this axis.
    Extent(AxisId),
}

impl Param {
    pub fn words(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Store(_) | Self::Temporary(_) => 1,
            Self::Divisor(_) | Self::Buffer(_) => 2,
            Self::Descriptor(_) | Self::Rows(_) => 4,
            Self::Loops(loops) => 8 * loops.len(),
        }
    }
}

impl Pass {
    /// Passes that agree in this can share a compiled kernel.
    pub fn identity(&self) -> (Template, &str) {
        (self.template, &self.source)
    }
}

impl Schedule {
    pub fn new(setting: Setting, kernel: &Kernel) -> Result<Self> {
        let axes = axes::decide(setting, &kernel.nest);
        let outline = passes::outline(setting, &axes, &kernel.nest)?;
        let tasks = source::print(setting, &axes, &outline, &kernel.nest.results)?;
        Ok(Self { axes, loops: outline.loops, slots: outline.slots, tasks })
    }

    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.tasks.iter().filter_map(|task| if let Task::Launch(pass) = task { Some(pass) } else { None })
    }
}

/// The types of the columns of a value: several for a user's fold or a loop, and otherwise one.
pub(crate) fn column_types(flat: &Program, id: ValueId) -> Vec<ScalarType> {
    match flat[id].op.has_operator() {
        true => flat[id].fold_operands().0.iter().map(|&input| flat[input].ty()).collect(),
        false => vec![flat[id].ty()],
    }
}
