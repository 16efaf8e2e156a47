//! A kernel as the engine runs it: lists of primitives over numbered registers.

use super::scalar_loop::ScalarLoop;
use flatwork_lifting::flat::{Fold, ValueId};
use flatwork_segmented::simd::{
    CheckedGatherFn, CombineFn, DotFn, ExpandWithFn, GatherFn, GatherWithFn, GatheredSums, MapFn, ProductSums, RowsFn,
};
use flatwork_segmented::{Reduction, ScalarType};
use smallvec::SmallVec;

/// A tile of one value, in the frame of one level of a nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reg(pub u32);

pub(super) type Regs = SmallVec<[Reg; 3]>;

/// The registers of a frame. Those that are never live together share their memory.
#[derive(Default)]
pub(super) struct Registers {
    pub types: Vec<ScalarType>,
    /// The piece of scratch memory that each register uses.
    pub homes: Vec<u32>,
    pub home_count: usize,
}

pub(crate) struct Kernel(pub(super) Nest);

pub(super) struct Nest {
    pub extent: Extent,
    /// The most elements in a tile.
    pub tile: usize,
    /// The frame of the rows that are being worked on.
    pub rows: Registers,
    /// The frame of their elements.
    pub elements: Registers,
    /// From the parent's register to the rows'.
    pub imports: Vec<(Reg, Reg)>,
    /// From the rows' register to the parent's.
    pub exports: Vec<(Reg, Reg)>,
    pub stages: Vec<Stage>,
    pub effort: Effort,
    /// If it takes exponentials, a buffer that it loads and a target that it stores, to be fetched meanwhile.
    pub streams: Option<(ValueId, usize)>,
    /// Whether nothing in it depends on where rows begin, so that they can all run as one.
    pub ignores_rows: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Uniform(ValueId),
    Described(ValueId),
    /// In a register of the parent.
    Computed(Reg),
    /// One element where a register of the parent is true.
    Subset(Reg),
}

/// What an element costs, by which work is cut. The unit is one lane of a plain primitive, such as an addition.
#[derive(Clone)]
pub(super) struct Effort {
    pub own: usize,
    /// The nests inside.
    pub inner: Vec<(Extent, Effort)>,
}

pub(super) struct Stage {
    pub steps: Vec<Step>,
    pub reductions: Vec<Folding>,
    /// For the rows, once the reductions are done.
    pub then: Vec<Step>,
}

pub(super) struct Step {
    pub instruction: Instruction,
    /// An earlier stage ran it. If the rows fit one tile, its result is still there.
    pub is_repeat: bool,
}

/// A value from above the frame's axis.
#[derive(Clone, Copy)]
pub(super) enum Outer {
    Root(ValueId),
    Row(Reg),
}

pub(super) enum Instruction {
    /// An element-wise primitive. A check has no `out`. If it fails, `details` go into the error of `value`.
    Map {
        f: MapFn,
        args: Regs,
        out: Option<Reg>,
        value: ValueId,
        details: Regs,
    },
    Expand {
        from: Outer,
        out: Reg,
    },
    Index {
        out: Reg,
    },
    Position {
        out: Reg,
    },
    /// The start or the length of a row: of each element's own, or of the one in a register.
    Boundary {
        descriptor: ValueId,
        row: Option<Reg>,
        is_length: bool,
        out: Reg,
    },
    Load {
        buffer: ValueId,
        out: Reg,
    },
    ReadRun {
        buffer: ValueId,
        start: Outer,
        out: Reg,
    },
    Gather {
        f: GatherFn,
        buffer: ValueId,
        indices: Reg,
        out: Reg,
    },
    Store {
        x: Reg,
        target: usize,
    },
    Print {
        label: &'static str,
        wanted: Reg,
        scalars: Regs,
    },
    Iterate(Box<Iteration>),
    Scan(Box<Folding>),
    Nest(Box<Nest>),
    Fused(Box<Fusion>),
    RowKernel(Box<RowKernel>),
}

/// A nest on rows of features, as primitives on runs. Where those do not apply, or fail, the instructions run instead.
pub(super) struct RowKernel {
    pub shortcut: RowShortcut,
    pub outs: Vec<Reg>,
    pub instructions: Vec<Instruction>,
}

/// Where there are several, there is one for each result.
pub(super) enum RowShortcut {
    Dots(Dots),
    Combinations(Vec<Combination>),
    Repeat(Repeat),
    Members(Members),
}

/// For each lane, the dot products of pairs of runs.
pub(super) struct Dots {
    pub f: DotFn,
    pub factors: Vec<[Factor; 2]>,
    pub width: Reg,
    pub extent: Extent,
    /// Whether the runs of a row's lanes follow each other, as those of the heads of one edge do.
    pub is_grouped: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub buffer: ValueId,
    pub start: Start,
}

/// Where the run of each lane starts.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// At the lane's own position, times the width.
    Own,
    Lane(Reg),
    /// At the lane's index times the root value `stride`, past a start for the whole row, if there is one.
    InRow {
        row: Option<Outer>,
        stride: ValueId,
    },
}

/// For each lane, how many of the `keys` a binary search finds in the `set`.
pub(super) struct Members {
    pub keys: Slice,
    pub set: Slice,
}

/// Some `u32`s for each lane.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub buffer: ValueId,
    pub start: Reg,
    pub len: Reg,
}

/// Each row reads a run, each scalar of which it takes a number of times that is a root value.
pub(super) struct Repeat {
    pub buffer: ValueId,
    pub start: Outer,
    pub times: ValueId,
    /// Holds the runs before they are repeated.
    pub once: Reg,
}

/// For each lane, which is a feature of a row, the reduction of a term over the row's edges.
pub(super) struct Combination {
    pub f: CombineFn,
    pub op: Reduction,
    pub ty: ScalarType,
    /// Its parent is the frame of the rows, and it computes what does not depend on the feature.
    pub edges: Nest,
    /// The register of the rows with their positions, if the edges follow a descriptor.
    pub positions: Option<Reg>,
    pub term: Term,
}

pub(super) enum Term {
    /// A run, times a scale. Each of `lengths` must be more than any feature's index.
    Scaled {
        run: Run,
        scale: Scale,
        lengths: Vec<Reg>,
    },
    Formula(Formula),
}

#[derive(Clone, Copy)]
pub(super) enum Scale {
    None,
    /// A register of the edges.
    Edge(Reg),
    /// Another run. If there is a root value, each scalar of the run stands for that many features.
    Run(Run, Option<ValueId>),
}

/// The features that each edge reads.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub buffer: ValueId,
    /// The numbers of the rows of a regular descriptor, if there is one, and otherwise the starts.
    pub indices: Reg,
    pub rows: Option<ValueId>,
}

/// Steps on a tile of edges times features, in a frame of their own.
pub(super) struct Formula {
    pub registers: Registers,
    /// What fills some registers first.
    pub leaves: Vec<(Leaf, Reg)>,
    pub steps: Vec<Step>,
    pub result: Reg,
}

#[derive(Clone, Copy)]
pub(super) enum Leaf {
    Run(Run),
    /// A register of the edges.
    Edge(Reg),
    /// A register of the features of the rows.
    Feature(Reg),
}

/// One primitive that does the work of several instructions. Where it does not apply, or fails, they run instead.
pub(super) struct Fusion {
    pub shortcut: Shortcut,
    pub out: Destination,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone)]
pub(super) enum Shortcut {
    Map {
        f: MapFn,
        args: Regs,
    },
    /// An operation on `x` and a register of the rows.
    MapWithRow {
        f: ExpandWithFn,
        x: Reg,
        row: Reg,
    },
    Gather {
        f: CheckedGatherFn,
        from: Source,
    },
    GatherWith {
        f: GatherWithFn,
        from: Source,
        other: Reg,
    },
    /// The kept lanes of a register of the rows.
    Compress {
        row: Reg,
    },
    /// A product that is only summed. It gives the sums instead of the lanes.
    ProductSums {
        f: ProductSums,
        factors: [Reg; 2],
    },
    /// The same for the cast of a `bool` to `u64`.
    Counts {
        x: Reg,
    },
    /// The same for a gather, perhaps with factors.
    GatheredSums {
        f: GatheredSums,
        from: Source,
        factors: Option<Reg>,
    },
}

impl Fusion {
    /// The register in which its shortcut leaves the sum of each row, if it is of that kind.
    pub fn sums(&self) -> Option<Reg> {
        match (&self.shortcut, self.out) {
            (
                Shortcut::ProductSums { .. } | Shortcut::Counts { .. } | Shortcut::GatheredSums { .. },
                Destination::Register(out),
            ) => Some(out),
            _ => None,
        }
    }
}

/// The places that a gather reads.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub buffer: ValueId,
    pub indices: Reg,
    /// The root value that the indices must be less than.
    pub bound: Option<ValueId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Destination {
    Register(Reg),
    Target(usize),
}

/// A reduction, whose `outs` are registers of the rows, or a scan, whose `outs` are registers of the elements.
pub(super) struct Folding {
    pub fold: Fold,
    pub inputs: Regs,
    pub outs: Regs,
    pub combiner: Combiner,
}

pub(super) enum Combiner {
    Builtin {
        op: Reduction,
        rows: RowsFn,
    },
    /// The operator, and the registers of the elements in which the columns are combined.
    Custom(Operator, Regs),
}

/// A loop per lane, while the first column of its state holds.
pub(super) struct Iteration {
    pub inputs: Regs,
    /// The columns that are used after the loop, each with its register.
    pub outs: Vec<(usize, Reg)>,
    pub body: Operator,
    pub alone: Option<ScalarLoop>,
}

/// A user's operator or the body of a loop, which runs on a tile of pairs or of states in a frame of its own.
pub(super) struct Operator {
    pub registers: Registers,
    /// The left operand's columns and then the right's, or the state's.
    pub operands: Regs,
    pub steps: Vec<Step>,
    /// Each is a register of its own, which a step computes.
    pub results: Regs,
}
