//! A plan: the kernels of a flat program, in order, and when each buffer is free again. Back ends run plans.

mod buffers;
mod print;
mod verify;

use crate::flat::{self, Args, AxisId, BlockId, Kind, Op, ROOT, ValueId};
use crate::flatten::{Layout, flatten};
use crate::{Table, fuse::fuse, nested};
use std::collections::{BTreeMap, BTreeSet};

/// How to run a program on inputs of one layout.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The values that the statements name.
    pub flat: flat::Program,
    /// The statements of each block.
    pub blocks: Table<BlockId, Vec<Statement>>,
}

/// One step of the host.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Computes a value of the root: a scalar, a descriptor, a scattered sum, a branch or a loop.
    Host(ValueId),
    /// Runs a kernel.
    Kernel(Kernel),
    /// Calls the function that the statement stands in, once, on the arguments of several calls.
    Recurse {
        /// The function's block.
        function: BlockId,
        /// The calls.
        calls: Vec<ValueId>,
        /// The values of the function that the caller still needs afterwards.
        kept: Vec<ValueId>,
    },
    /// Lets go of a buffer or a descriptor that nothing later reads.
    Free(ValueId),
}

/// One traversal of an axis directly below the root.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The loop, which has one stage.
    pub nest: Nest,
    /// The buffers that it fills.
    pub stores: Vec<ValueId>,
}

/// Passes over the elements of an axis, for each element of its parent (a *row*).
#[derive(Clone, Debug)]
pub struct Nest {
    /// The axis.
    pub axis: AxisId,
    /// How long its rows are.
    pub extent: Extent,
    /// The passes. A row must finish one before it starts the next; rows do not wait for each other.
    pub stages: Vec<Stage>,
    /// The values, one per row, that are used after the nest.
    pub results: Vec<ValueId>,
}

/// Where a nest finds the lengths of its rows.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// In a root scalar, the same for all.
    Uniform(ValueId),
    /// In a descriptor, at the position of each row.
    Described(ValueId),
    /// In a value that the kernel computes. The elements then have no positions.
    Computed(ValueId),
    /// In a `bool` that the kernel computes: one element or none, and no positions.
    Subset(ValueId),
}

/// One pass. It is complete in itself, so it may repeat steps of an earlier stage; a back end may skip those.
#[derive(Clone, Debug)]
pub struct Stage {
    /// What is computed for each element.
    pub steps: Vec<Step>,
    /// The stores and reductions that take the elements.
    pub sinks: Vec<ValueId>,
    /// What is then computed for each row, for the later stages.
    pub then: Vec<ValueId>,
}

/// What a stage does for each element.
#[derive(Clone, Debug)]
pub enum Step {
    /// Computes a value.
    Compute(ValueId),
    /// Loads a value that an earlier kernel has kept.
    Reload {
        /// The value.
        value: ValueId,
        /// Where it is kept.
        buffer: ValueId,
    },
    /// Loops over a child axis.
    Nest(Nest),
}

impl Plan {
    /// Plans a simplified program for inputs of one layout.
    ///
    /// With `merge_axes`, a map over a `concat` runs in the loops that make its elements. That is faster, but an error
    /// in it names the row and the index within it, not the index in the whole.
    pub fn new(program: &nested::Program, layout: &Layout, merge_axes: bool) -> Self {
        let mut graph = flatten(program, layout, merge_axes);
        if cfg!(debug_assertions) {
            flat::verify(&graph);
        }
        let blocks = fuse(&mut graph);
        let mut plan = Self { flat: graph.program, blocks };
        buffers::free_after_last_use(&mut plan);
        if cfg!(debug_assertions) {
            verify::verify(&plan);
        }
        plan
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.iter().flat_map(|(_, statements)| statements)
    }

    /// The number of traversals that it names. One in a loop counts once.
    pub fn kernels(&self) -> usize {
        let traverses = |statement: &&Statement| match **statement {
            Statement::Host(id) => self.flat[id].op.traverses(),
            Statement::Kernel(_) => true,
            Statement::Recurse { .. } | Statement::Free(_) => false,
        };
        self.statements().filter(traverses).count()
    }

    /// The number of buffers and descriptors that it makes and does not return.
    pub fn temporaries(&self) -> usize {
        let returned = &self.flat.blocks[BlockId::MAIN].results;
        let made = self.statements().flat_map(|statement| statement.defines());
        made.filter(|id| (self.flat[*id].op == Op::Store || self.flat[*id].op.traverses()) && !returned.contains(id))
            .count()
    }

    /// The stores of `bool`s that nothing reads but one [`Op::Rank`] of them all.
    pub fn only_ranked(&self) -> BTreeSet<ValueId> {
        let ranks = self.statements().filter_map(|statement| match *statement {
            Statement::Host(id) if self.flat[id].op == Op::Rank => Some(&self.flat[id].args),
            _ => None,
        });
        let is_whole = |args: &&Args| self.flat[args[0]].op == Op::Store && self.flat[args[0]].args[3] == args[1];
        let mut uses: BTreeMap<_, _> = ranks.filter(is_whole).map(|args| (args[0], 0)).collect();
        let mut count = |id| _ = uses.entry(id).and_modify(|uses| *uses += 1);
        self.blocks[BlockId::MAIN].iter().for_each(|statement| self.for_each_use(statement, &mut count));
        self.flat.blocks[BlockId::MAIN].results.iter().copied().for_each(count);
        uses.into_iter().filter_map(|(id, uses)| (uses == 1).then_some(id)).collect()
    }

    /// Calls `f` with each root value that `statement` reads, and that a branch or a loop reads or gives inside.
    fn for_each_use(&self, statement: &Statement, f: &mut dyn FnMut(ValueId)) {
        match statement {
            Statement::Host(id) => {
                self.flat[*id].args.iter().copied().for_each(&mut *f);
                for block in self.flat[*id].op.blocks() {
                    self.blocks[block].iter().for_each(|inner| self.for_each_use(inner, f));
                    self.flat.blocks[block].results.iter().copied().for_each(&mut *f);
                }
            }
            Statement::Kernel(kernel) => {
                for origin in self.flat.origins_of(kernel.nest.axis) {
                    origin.descriptors.iter().copied().chain([origin.owners]).for_each(&mut *f);
                }
                kernel.nest.for_each_use(&self.flat, &mut |id| {
                    if self.flat[id].axis == ROOT && self.flat[id].kind != Kind::Axis {
                        f(id);
                    }
                });
            }
            Statement::Recurse { calls, .. } => {
                calls.iter().flat_map(|&call| &self.flat[call].args).copied().for_each(f)
            }
            Statement::Free(_) => {}
        }
    }
}

impl Statement {
    /// The root values that it gives.
    pub fn defines(&self) -> Vec<ValueId> {
        match self {
            Self::Host(id) => vec![*id],
            Self::Kernel(kernel) => [&kernel.stores[..], &kernel.nest.results].concat(),
            Self::Recurse { calls, .. } => calls.clone(),
            Self::Free(_) => Vec::new(),
        }
    }
}

impl Nest {
    fn for_each_use(&self, flat: &flat::Program, f: &mut dyn FnMut(ValueId)) {
        let (Extent::Uniform(extent) | Extent::Described(extent) | Extent::Computed(extent) | Extent::Subset(extent)) =
            self.extent;
        f(extent);
        for stage in &self.stages {
            stage.steps.iter().for_each(|step| step.for_each_use(flat, f));
            stage.sinks.iter().chain(&stage.then).for_each(|&id| Step::Compute(id).for_each_use(flat, f));
        }
    }
}

impl Step {
    /// Calls `f` with each value that the step reads, in a nest or an operator too.
    pub(crate) fn for_each_use(&self, flat: &flat::Program, f: &mut dyn FnMut(ValueId)) {
        match *self {
            Self::Compute(id) => {
                [id].into_iter().chain(flat.operator_of(id)).flat_map(|id| &flat[id].args).copied().for_each(f)
            }
            Self::Reload { buffer, .. } => f(buffer),
            Self::Nest(ref nest) => nest.for_each_use(flat, f),
        }
    }
}
