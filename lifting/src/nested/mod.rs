//! The nested IR: the program as the user wrote it, with closures and generics gone.
//!
//! It is a typed, first-order SSA graph. A *node* applies an [`Op`] to earlier nodes and may own *regions*: the body of
//! a map, the operator of a reduction, the sides of a branch. A region sees the nodes of the regions around it.
//!
//! Arrays are built by index. `xs.map(f)` is `Map(Len(xs)) { i -> f(At(xs, i)) }`, and `zip`, `slice`, `range` and
//! `gather` are maps too, so the later passes know few operations.
//!
//! The meaning is strict: when a region runs, each of its nodes runs, in order. A back end may skip what the result
//! does not need.

mod builder;
pub mod evaluate;
mod print;
pub(crate) mod prune;
pub(crate) mod replay;
pub(crate) mod structure;
mod typing;
mod verify;

pub use builder::Builder;
pub(crate) use builder::MAX_DEPTH;
pub use verify::verify;

use crate::{Fault, Site, Table, ids::ids};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, ScalarValue, Type, UnaryOp};
use smallvec::SmallVec;

ids! {
    /// Names a [`Node`].
    NodeId "%",
    /// Names a [`Region`].
    RegionId "region",
}

/// How many calls by [`Op::Recurse`] may be under way, one inside another. More is an error of the kind `Limit`.
pub const MAX_RECURSION: usize = 1_000_000;

/// The operands of a node.
pub type Args = SmallVec<[NodeId; 3]>;

/// A whole program. A node's id is greater than those of its operands and of all the nodes in its regions.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Every node, of every region.
    pub nodes: Table<NodeId, Node>,
    /// Every region. The first is [`RegionId::ROOT`].
    pub regions: Table<RegionId, Region>,
    /// The type of each input: the arguments, and any constant data.
    pub inputs: Vec<Type>,
}

impl RegionId {
    /// The body of the program.
    pub const ROOT: Self = Self(0);
}

/// One operation and its result.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// Its operands.
    pub args: Args,
    /// The regions that it owns.
    pub regions: SmallVec<[RegionId; 2]>,
    /// The type of its result.
    pub ty: Type,
    /// The region that it stands in.
    pub home: RegionId,
    /// Where the user wrote it.
    pub site: Site,
}

/// A function that may use the nodes around it.
#[derive(Clone, Debug)]
pub struct Region {
    /// The region of the node that owns it; the root is its own parent.
    pub parent: RegionId,
    /// Its [`Op::Param`] nodes.
    pub params: SmallVec<[NodeId; 2]>,
    /// Its other nodes, in order.
    pub nodes: Vec<NodeId>,
    /// What it returns: a node of its own, or one from around it.
    pub result: NodeId,
}

/// An operation, described by its `(operands)` and `{regions}`. Lengths and positions are `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// One of the program's inputs.
    Input(u32),
    /// A parameter of its region.
    Param,
    /// A scalar.
    Literal(ScalarValue),
    /// `(fields...)`.
    Tuple,
    /// `(tuple)`.
    Field(u32),
    /// `(x)`.
    Unary(UnaryOp),
    /// `(a, b)`.
    Binary(BinaryOp),
    /// `(x)`. Fails if an integer type cannot hold the value; floats round towards zero. Never to `bool`.
    Cast(ScalarType),
    /// `(x)`: a cast between integers, of a value that is known to fit.
    Narrow(ScalarType),
    /// `(float)`: its bits, as `u32` or `u64`.
    Bits,
    /// `(scalar)`: the same. A map that holds it is stored if it is read out of order, and never computed again.
    Kept,
    /// `(condition, yes, no)`, of any type.
    Select,
    /// `(value, ok, details...)`: `value`, of any type, or the fault with the scalar `details` where `ok` is false.
    Require(Fault),
    /// `(value, scalars...)`: `value`, of any type. Writes `label: scalar, scalar` on a line of stderr.
    Print(&'static str),
    /// `(index, len)`: the index, of any integer type, as a position. Fails unless it is in `0..len`.
    Bounds,
    /// `(a, b)`: the length that both are. Fails if they differ.
    SameLength,
    /// `(array)`.
    Len,
    /// `(array, position)`. The position is known to be in bounds.
    At,
    /// `(len) { position -> element }`.
    Map,
    /// `(array of arrays)`.
    Concat,
    /// `(array of scalars)`. An integer sum or product fails only if the true result does not fit.
    Reduce(Reduction),
    /// `(array, identity) { left, right -> combined }`.
    ReduceWith,
    /// `(array of numbers)`: the sum of the elements before each. Fails only if a true result does not fit.
    PrefixSum,
    /// `(array) { left, right -> combined }` is inclusive; `(array, identity) { .. }` is exclusive.
    ScanWith,
    /// `(array of (position, number), len)`: the sum at each position. The positions are known to be in bounds.
    ScatterAdd,
    /// As [`Op::ScatterAdd`], but the `Min` or the `Max` at each position.
    ScatterExtreme(Reduction),
    /// `(array of (position, scalar), base: array of scalars)`: the base with each scalar at its position; the last pair
    /// wins. The positions are known to be in bounds.
    Scatter,
    /// `(array of scalars)`: ascending and stable, with NaN last and -0.0 equal to 0.0.
    Sort,
    /// `(array of scalars)`: the position from which [`Op::Sort`] takes each element.
    Argsort,
    /// `(condition) { yes } { no }`.
    Cond,
    /// `(initial state) { state -> go on? } { state -> next state }`.
    While,
    /// `(argument) { itself, argument -> result }`: a call of a recursive function. The parameter `itself` has the type
    /// of the result, and is only ever the first operand of [`Op::Recurse`].
    Fix,
    /// `(itself, argument)`: a call of the function of any [`Op::Fix`] around it.
    Recurse,
    /// `(value, ..)`: `value`, of any type, with a note for differentiation. A finished program has none.
    Mark(Mark),
}

/// What differentiation is told about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// `(value)`: a gradient is taken with respect to it. The number tells it from other such uses of the value.
    Variable(u32),
    /// `(value)`: it counts as a constant.
    Stop,
    /// `(value, argument) { argument -> value } { value, its gradient -> the argument's gradient }`.
    Rule,
    /// `(states, first) { state -> next state }`: the array holds the states of this loop, from the first to the last.
    Trace,
    /// `(value, table, indices, rows)`: it has the shape of the table, and is zero but for these distinct rows.
    Rows,
}

impl Op {
    /// Whether its region is a user's operator.
    pub fn has_operator(self) -> bool {
        matches!(self, Self::ReduceWith | Self::ScanWith)
    }
}

impl Program {
    /// The node that the program returns.
    pub fn result(&self) -> NodeId {
        self.regions[RegionId::ROOT].result
    }

    /// The operands of `node`, if it applies `op`.
    pub(crate) fn operands_of(&self, node: NodeId, op: Op) -> Option<&[NodeId]> {
        (self.nodes[node].op == op).then(|| &self.nodes[node].args[..])
    }

    /// For `map(len(rows)) { i -> len(rows[i]) }`, the rows.
    pub(crate) fn rows_measured_by(&self, lengths: NodeId) -> Option<NodeId> {
        let rows = self.operands_of(self.operands_of(lengths, Op::Map)?[0], Op::Len)?[0];
        let body = &self.regions[self.nodes[lengths].regions[0]];
        let read = self.operands_of(self.operands_of(body.result, Op::Len)?[0], Op::At)?;
        (*read == [rows, body.params[0]]).then_some(rows)
    }
}
