//! The flat IR: scalar SSA in which every value lives on an axis. There are no arrays in it.
//!
//! A map opens an *axis* under the axis that it stands on, with an *extent* per element of that parent. The root is
//! the axis of one element, so the axes form a tree. A value lives on the deepest axis that its operands do, and the
//! axes below read it where it is: nothing is replicated. A *fold* takes values up to the parent (a reduction) or along
//! their row (a scan).
//!
//! An element has an *index* in its row and a *position* among all the elements of its axis. Only positions need a
//! descriptor, and only [`Op::Store`] needs memory, so an axis that is merely reduced costs neither.
//!
//! ```text
//! m.map(|row| row.map(|(j, a)| a * x.at(j)).sum())
//!
//! rows = axis(m.len)                     entries = rows(m.offsets) under rows
//! j = load(m.j) on entries               a = load(m.a) on entries
//! y = sum(a * read(x, j)) on rows        result = store(y)
//! ```
//!
//! Axes, buffers and descriptors are values too, so one graph holds every dependence. Reads are total (zero outside
//! the buffer), and checks are operations of their own: an element whose branch is not taken may compute junk safely.

mod axes;
mod graph;
mod lengths;
mod moving;
mod print;
mod verify;

pub(crate) use graph::{Graph, SIZE};
pub(crate) use moving::Moved;
pub(crate) use print::Definition;
pub use verify::verify;

use crate::{Fault, Site, Table, ids::ids};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, ScalarValue, UnaryOp};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};

ids! {
    /// Names a [`Value`].
    ValueId "v",
    /// Names a [`Block`].
    BlockId "block",
}

/// Names a value that is an axis.
pub type AxisId = ValueId;

/// The axis of one element, on which the host computes.
pub const ROOT: AxisId = ValueId(0);

impl BlockId {
    /// The body of the program.
    pub const MAIN: Self = Self(0);
}

/// The operands of a value.
pub type Args = SmallVec<[ValueId; 3]>;

/// A whole program. A value's id is greater than those of its operands.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Every value, of every block. Those that no result and no check needs are never computed.
    pub values: Table<ValueId, Value>,
    /// Every block.
    pub blocks: Table<BlockId, Block>,
    /// Where each input is bound.
    pub inputs: Vec<Packed>,
    /// Where the result is found.
    pub result: Packed,
    /// Whether some map runs on the two axes of a `concat` as if they were one, or one check stands for a row of
    /// indices, or runs ahead of one that it should follow. An error would show any of those.
    pub merges_axes: bool,
    /// If some inputs are constant: the branch of the main block, always taken, that holds all that depends on the others.
    /// What comes before it is the same in every call.
    pub each_call: Option<ValueId>,
    /// Where the elements of each list, in a loop or a function, came from.
    pub origins: BTreeMap<AxisId, Origin>,
}

/// What it takes to name, for an error, the row of an element that has left its axis for a list.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The buffer with each element's position on the axis that it left.
    pub owners: ValueId,
    /// The descriptors of that axis and those above it, innermost first.
    pub descriptors: Vec<ValueId>,
    /// The outermost of those axes, unless the elements came from the root.
    pub top: Option<AxisId>,
}

/// One operation and its result.
#[derive(Clone, Debug)]
pub struct Value {
    /// What it does.
    pub op: Op,
    /// Its operands.
    pub args: Args,
    /// What it gives.
    pub kind: Kind,
    /// The axis that it lives on; for an axis, its parent.
    pub axis: AxisId,
    /// The number of axes above `axis`.
    pub depth: u32,
    /// The block that computes it.
    pub block: BlockId,
    /// How many kernels of its block must run, one after another, before it can be computed.
    pub phase: u64,
    /// Where the user wrote it.
    pub site: Site,
}

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A scalar per element of its axis.
    Scalar(ScalarType),
    /// Stored scalars.
    Buffer(ScalarType),
    /// The boundaries of rows.
    Descriptor,
    /// An axis.
    Axis,
    /// The proof that a check has run.
    Checked,
    /// Several results, for [`Op::Pick`].
    Several,
}

impl Kind {
    /// The kind of a value of the nested program's scalar type `ty`.
    pub(crate) fn of(ty: &flatwork_segmented::Type) -> Self {
        Self::Scalar(ty.scalar().expect("the type is a scalar's"))
    }
}

/// An operation, described by its `(operands)`. Extents, indices and positions are `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A part of an input, or a parameter of a block.
    Given,
    /// A scalar.
    Literal(ScalarValue),
    /// `(x)`.
    Unary(UnaryOp),
    /// `(a, b)`.
    Binary(BinaryOp),
    /// `(x)`, checked.
    Cast(ScalarType),
    /// `(x)`, wrapping.
    Narrow(ScalarType),
    /// `(x)`: the bits of a float.
    Bits,
    /// `(condition, yes, no)`.
    Select,
    /// `(ok, details...)`: fails where `ok` is false. It runs even if nothing uses it, as does `Bounds`.
    Check(Fault),
    /// `(index, len)`: fails unless the index, of any integer type, is in `0..len`.
    Bounds,
    /// `(wanted, scalars...)`: writes a line to standard error where `wanted` holds. It counts as a check.
    Print(&'static str),
    /// `(x, cause)`: `x`, once a check has passed, or a value that can fail is there.
    After,

    /// `(extent)`: an axis. `(width, checked width)` is one whose rows are equal, but wait for a check each.
    Axis,
    /// `(descriptor, position of the parent, checks...)`: the axis of a descriptor's elements.
    Rows,
    /// `(keep)`: the axis with one element where `keep` holds, and none elsewhere.
    Subset,
    /// `(enter)`: the axis on which the body of an [`Op::Iterate`] runs, once per round.
    Rounds,
    /// `(axis)`: the axis on which the operator of a fold over `axis` runs, once per pair that it combines.
    Pairs,
    /// `(axis)`: each element's index in its row. Under the root, that is also its position.
    Index,
    /// `(axis, descriptor, position of the parent)`.
    Position,
    /// `(pairs)`: of an operator on `n` scalars, `0..n` are its left operand and `n..2n` its right. `(rounds)`: a
    /// column of the state.
    Operand(u32),

    /// `(width)`: the descriptor of any number of equal rows.
    Regular,
    /// `(buffer of lengths, rows)`: a ragged descriptor.
    Describe,
    /// `(buffer of keeps, rows)`: the descriptor of a subset, in two bits a row.
    Rank,
    /// `(outer, inner, rows)`: the descriptor that cuts the inner one's elements by the outer one's rows.
    Compose,
    /// `(descriptor, row)`: the position of the row's first element.
    Start,
    /// `(descriptor, row)`.
    Length,
    /// `(descriptor, rows)`: the number of elements in the first `rows` rows. Fails if that overflows.
    Size,

    /// `(buffer, position)`, where the position is the element's own.
    Load,
    /// `(buffer, start, axis)`: each row reads a run of the buffer, from its `start`.
    ReadRun,
    /// `(buffer, position)`, at any position, of any integer type.
    Read,
    /// `(axis, x, position, size)`: a buffer with `x` for every element of the axis.
    Store,
    /// `(buffer of positions, buffer of numbers, pairs, size)`: a buffer of sums. Integers wrap.
    ScatterAdd,
    /// As [`Op::ScatterAdd`], but the `Min` or the `Max` at each position.
    ScatterExtreme(Reduction),
    /// `(buffer of positions, buffer of scalars, pairs, size, base)`: the base, with the last scalar for each position.
    Scatter,
    /// `(buffer, descriptor, rows)`: a buffer with each row sorted.
    Sort,
    /// `(buffer, descriptor, rows)`: a buffer with the indices that sort each row.
    Argsort,
    /// `(a, b, batches, m, n, k, a's start, row stride, column stride, b's start, row stride, column stride)`: a buffer
    /// of floats with, for each batch in turn and row by row, the product of an `m` by `k` matrix in the buffer `a` and
    /// a `k` by `n` one in `b`. Each of the last nine is a scalar, or a buffer with one for each batch. A batch whose
    /// matrices do not lie within their buffers gives zeros.
    MatMul,

    /// `(axis, x)`. Integers wrap.
    Fold(Fold, Reduction),
    /// `(axis, pairs, n inputs..., n results of the operator...)`. An empty row reduces to zeros.
    FoldWith(Fold),
    /// `(enter, rounds, n initial columns..., n next columns...)`: a loop per element, while its first column holds.
    Iterate,
    /// `(several)`.
    Pick(u32),

    /// `(condition)`: the results of one of two blocks.
    If(BlockId, BlockId),
    /// `(enter, state...)`. If `enter` holds, runs the first block once, for what the rounds share, and then the
    /// second, from `state` to `(again, state...)`, until `again` is false. A round may also
    /// [give](Block::gives) an array, after its state; the loop then gives all those, joined, after the last state.
    Loop(BlockId, BlockId),
    /// `(array...)`: the array of a function's results for an array of arguments. The first block runs once, for what
    /// all calls share, and the second is the function. With no arguments, neither runs.
    Fix(BlockId, BlockId),
    /// `(array...)`: the same, from inside the function. Calls that are due in the same phase are made as one.
    Recurse(BlockId),
}

/// What a fold gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// One result per row.
    Reduce,
    /// For each element, the result on its row up to and with it.
    Inclusive,
    /// For each element, the result on its row before it: arbitrary for the first.
    Exclusive,
}

/// Values that the host runs together, or not at all.
#[derive(Clone, Debug)]
pub struct Block {
    /// The block around it; the main block is its own parent.
    pub parent: BlockId,
    /// The number of blocks around it.
    pub depth: u32,
    /// Whether it is the body of a loop, a function or [a call](Program::each_call). What does not depend on its parameters goes to its parent.
    pub repeats: bool,
    /// Its [`Op::Given`] values.
    pub params: Vec<ValueId>,
    /// What runs whether or not the results need it: its checks and sorts, and the stores that fusion adds.
    pub effects: Vec<ValueId>,
    /// What it gives.
    pub results: Vec<ValueId>,
    /// The elements of the array whose parts are a function's parameters.
    pub takes: Option<Columns>,
    /// The elements of the array whose parts end the results of a function, or of a round that gives one.
    pub gives: Option<Columns>,
}

/// A value of the nested program, in root scalars, buffers and descriptors.
#[derive(Clone, Debug)]
pub enum Packed {
    /// A root scalar.
    Scalar(ValueId),
    /// A tuple.
    Tuple(Vec<Packed>),
    /// An array: its length and its elements.
    Array(ValueId, Columns),
}

/// Stored elements. A buffer or a descriptor may go on past the last of them.
#[derive(Clone, Debug)]
pub enum Columns {
    /// A buffer.
    Scalars(ValueId),
    /// One for each field.
    Tuples(Vec<Columns>),
    /// A descriptor, and the elements of its rows.
    Rows(ValueId, Box<Columns>),
}

impl Default for Packed {
    fn default() -> Self {
        Self::Tuple(Vec::new())
    }
}

impl Packed {
    /// Its scalars, buffers and descriptors, in an order that its type fixes.
    pub fn parts(&self) -> Vec<ValueId> {
        match self {
            Self::Scalar(value) => vec![*value],
            Self::Tuple(fields) => fields.iter().flat_map(Self::parts).collect(),
            Self::Array(len, columns) => [vec![*len], columns.parts()].concat(),
        }
    }

    /// The elements, if it is an array.
    pub(crate) fn into_columns(self) -> Option<Columns> {
        if let Self::Array(_, columns) = self { Some(columns) } else { None }
    }
}

impl Columns {
    /// Its buffers and descriptors, in an order that its type fixes.
    pub fn parts(&self) -> Vec<ValueId> {
        match self {
            Self::Scalars(buffer) => vec![*buffer],
            Self::Tuples(fields) => fields.iter().flat_map(Self::parts).collect(),
            Self::Rows(descriptor, elements) => [vec![*descriptor], elements.parts()].concat(),
        }
    }
}

impl Op {
    /// The blocks that it runs.
    pub fn blocks(self) -> impl Iterator<Item = BlockId> {
        match self {
            Self::If(first, second) | Self::Loop(first, second) | Self::Fix(first, second) => Some([first, second]),
            _ => None,
        }
        .into_iter()
        .flatten()
    }

    /// Whether it is the axis of an operator or of a loop's rounds. Such an axis has no positions and no children.
    pub fn is_inline_axis(self) -> bool {
        matches!(self, Self::Pairs | Self::Rounds)
    }

    /// Whether it runs values of an inline axis, which is its second operand.
    pub fn has_operator(self) -> bool {
        matches!(self, Self::FoldWith(_) | Self::Iterate)
    }

    /// Whether the host computes it by a pass over whole buffers, which makes a new one.
    pub fn traverses(self) -> bool {
        matches!(
            self,
            Self::Describe
                | Self::Rank
                | Self::Compose
                | Self::ScatterAdd
                | Self::ScatterExtreme(_)
                | Self::Scatter
                | Self::Sort
                | Self::Argsort
                | Self::MatMul
        )
    }

    /// Whether it is a fold that gives one result per row.
    pub fn reduces(self) -> bool {
        matches!(self, Self::Fold(Fold::Reduce, _) | Self::FoldWith(Fold::Reduce))
    }

    /// Whether it is a fold that gives one result per element.
    pub fn scans(self) -> bool {
        matches!(self, Self::Fold(..) | Self::FoldWith(_)) && !self.reduces()
    }
}

impl Value {
    /// The type of a scalar, or of a buffer's scalars.
    ///
    /// # Panics
    /// If it is neither.
    pub fn ty(&self) -> ScalarType {
        match self.kind {
            Kind::Scalar(ty) | Kind::Buffer(ty) => ty,
            other => panic!("{other:?} has no scalar type"),
        }
    }

    /// Its operands, and its axis.
    pub fn operands(&self) -> impl Iterator<Item = ValueId> {
        self.args.iter().copied().chain((self.axis != ROOT).then_some(self.axis))
    }

    /// The axis whose loop computes it. For a reduction or a store, that is below the axis that it lives on.
    pub fn computed_on(&self) -> AxisId {
        if self.op.reduces() || self.op == Op::Store { self.args[0] } else { self.axis }
    }

    /// The inputs of an [`Op::FoldWith`] or an [`Op::Iterate`], and the results of its operator.
    pub fn fold_operands(&self) -> (&[ValueId], &[ValueId]) {
        self.args[2..].split_at(self.args.len() / 2 - 1)
    }

    /// How an element-wise operation fails, and the values that the message names.
    pub fn fault(&self, program: &Program) -> Option<(Fault, &[ValueId])> {
        let operand = || program[self.args[0]].ty();
        match self.op {
            Op::Unary(op) if op.can_fail(operand()) => Some((Fault::Unary(op), &self.args)),
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) if program.is_at_least_one(self.args[1]) => None,
            Op::Binary(op) if op.can_fail(operand()) => Some((Fault::Binary(op), &self.args)),
            Op::Cast(ty) if operand().cast_can_fail(ty) => Some((Fault::Cast(ty), &self.args)),
            Op::Check(fault) => Some((fault, &self.args[1..])),
            Op::Bounds => Some((Fault::Index, &self.args)),
            _ => None,
        }
    }
}

impl std::ops::Index<ValueId> for Program {
    type Output = Value;

    #[inline]
    fn index(&self, id: ValueId) -> &Value {
        &self.values[id]
    }
}

impl Program {
    /// `axis` and the axes above it, innermost first, without the root.
    pub fn path(&self, axis: AxisId) -> impl Iterator<Item = AxisId> {
        std::iter::successors(Some(axis), |&axis| Some(self[axis].axis)).take_while(|&axis| axis != ROOT)
    }

    /// The origin of `axis`, if it is a list, then that of the list that it came from, and so on.
    pub fn origins_of(&self, axis: AxisId) -> impl Iterator<Item = &Origin> {
        std::iter::successors(self.origins.get(&axis), |origin| self.origins.get(&origin.top?))
    }

    /// `x` without the checks that it waits for.
    pub fn unchecked(&self, mut x: ValueId) -> ValueId {
        while self[x].op == Op::After {
            x = self[x].args[0];
        }
        x
    }

    /// Whether `x` is `max(_, 1u64)`.
    fn is_at_least_one(&self, x: ValueId) -> bool {
        self[x].op == Op::Binary(BinaryOp::Max) && self[self[x].args[1]].op == Op::Literal(1u64.into())
    }

    /// The operands of `x`, if it applies `op`.
    pub fn operands_of(&self, x: ValueId, op: BinaryOp) -> Option<[ValueId; 2]> {
        (self[x].op == Op::Binary(op)).then(|| [self[x].args[0], self[x].args[1]])
    }

    /// The axis that `value` is the position of, if there is one.
    pub fn positioned(&self, value: ValueId) -> Option<AxisId> {
        let axis = self[value].axis;
        (self[value].op == Op::Position || (self[value].op == Op::Index && self[axis].axis == ROOT)).then_some(axis)
    }

    /// The child of `ancestor` that is `axis` or lies above it, if there is one.
    pub fn child_towards(&self, ancestor: AxisId, axis: AxisId) -> Option<AxisId> {
        self.path(axis).find(|&axis| self[axis].axis == ancestor)
    }

    /// Whether `axis` is `ancestor` or lies below it.
    pub fn is_within(&self, axis: AxisId, ancestor: AxisId) -> bool {
        axis == ancestor || self.child_towards(ancestor, axis).is_some()
    }

    /// Whether `block` is `outer` or lies inside it.
    pub fn is_inside(&self, mut block: BlockId, outer: BlockId) -> bool {
        while self.blocks[block].depth > self.blocks[outer].depth {
            block = self.blocks[block].parent;
        }
        block == outer
    }

    /// The values of the operator of an [`Op::FoldWith`] or an [`Op::Iterate`], in order; none for any other operation.
    pub fn operator_of(&self, fold: ValueId) -> BTreeSet<ValueId> {
        let (mut values, value) = (BTreeSet::new(), &self[fold]);
        if value.op.has_operator() {
            let mut pending = value.fold_operands().1.to_vec();
            while let Some(id) = pending.pop() {
                if self[id].axis == value.args[1] && values.insert(id) {
                    pending.extend(&self[id].args);
                }
            }
        }
        values
    }

    /// For each value, whether the result or a check needs it.
    pub fn live(&self) -> Table<ValueId, bool> {
        let mut live = self.values.map(|_| false);
        let wanted = |block: BlockId| self.blocks[block].results.iter().chain(&self.blocks[block].effects).copied();
        let mut pending: Vec<_> = wanted(BlockId::MAIN).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut live[id], true) {
                pending.extend(self[id].operands().chain(self[id].op.blocks().flat_map(wanted)));
            }
        }
        live
    }
}
