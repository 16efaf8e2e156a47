//! What flattening needs to know of a nested program before it walks it.

use crate::Table;
use crate::nested::{Node, NodeId, Op, Program, RegionId, structure::Structure};
use flatwork_segmented::BinaryOp;

/// A body of more operations than this is not worth computing twice.
const CHEAP_OPERATIONS: usize = 8;

pub(super) struct Scopes<'p> {
    pub structure: Structure<'p>,
    pub bodies: Table<RegionId, Body>,
    /// Whether an array is read at many computed positions, for which its elements must be stored.
    pub is_looked_up: Table<NodeId, bool>,
}

/// What a region does, with the regions inside it.
#[derive(Clone, Default)]
pub(super) struct Body {
    /// It computes, rather than only arranging what is there already.
    pub computes: bool,
    pub can_fail: bool,
    pub has_loops: bool,
    /// It has loops that are not maps, or a scalar that is to be kept.
    is_dear: bool,
    operations: usize,
    pub reads: usize,
}

impl Body {
    pub fn is_cheap(&self) -> bool {
        !self.has_loops && self.is_short()
    }

    pub fn is_short(&self) -> bool {
        self.operations <= CHEAP_OPERATIONS
    }

    /// Whether any one scalar of its result can be computed alone, anywhere.
    pub fn is_formula(&self) -> bool {
        !self.can_fail && !self.is_dear
    }
}

impl<'p> Scopes<'p> {
    pub fn of(program: &'p Program) -> Self {
        let mut bodies = program.regions.map(|_| Body::default());
        for (_, node) in program.nodes.iter() {
            let operand = node.args.first().and_then(|&arg| program.nodes[arg].ty.scalar());
            let mut body = Body::of(if divides_safely(program, node) { Op::Select } else { node.op }, operand);
            for &region in &node.regions {
                body.has_loops |= node.op == Op::Map && bodies[region].computes;
                body.include(&bodies[region]);
            }
            bodies[node.home].include(&body);
        }
        let (structure, mut is_looked_up) = (Structure::of(program), program.nodes.map(|_| false));
        for (_, read) in program.nodes.iter().filter(|(_, node)| node.op == Op::At) {
            let (array, position) = (read.args[0], read.args[1]);
            is_looked_up[array] |= program.nodes[position].op != Op::Param
                && structure.level(position) > structure.depth(program.nodes[array].home);
        }
        Self { structure, bodies, is_looked_up }
    }
}

impl Body {
    fn of(op: Op, operand: Option<flatwork_segmented::ScalarType>) -> Self {
        use BinaryOp::*;
        let arranges = match op {
            Op::Binary(op) => {
                matches!(op, WrappingAdd | WrappingSub | WrappingMul | Min | Max | Eq | Ne | Lt | Le | And | Or)
                    && operand.is_some_and(|ty| !ty.is_float())
            }
            Op::Param
            | Op::Tuple
            | Op::Field(_)
            | Op::At
            | Op::Len
            | Op::Narrow(_)
            | Op::Select
            | Op::Map
            | Op::Cond => true,
            _ => false,
        };
        let can_fail = match (op, operand) {
            (Op::Unary(op), Some(ty)) => op.can_fail(ty),
            (Op::Binary(op), Some(ty)) => op.can_fail(ty),
            (Op::Cast(to), Some(from)) => from.cast_can_fail(to),
            (Op::Bits | Op::Kept, _) => false,
            _ => !arranges,
        };
        let is_scalar = matches!(
            op,
            Op::Unary(_)
                | Op::Binary(_)
                | Op::Cast(_)
                | Op::Bits
                | Op::Kept
                | Op::Print(_)
                | Op::Require(_)
                | Op::Bounds
                | Op::SameLength
        );
        let has_loops = !(arranges || is_scalar);
        let (operations, reads) = (is_scalar.into(), (op == Op::At).into());
        Self { computes: !arranges, can_fail, has_loops, is_dear: has_loops || op == Op::Kept, operations, reads }
    }

    fn include(&mut self, other: &Self) {
        self.computes |= other.computes;
        self.can_fail |= other.can_fail;
        self.has_loops |= other.has_loops;
        self.is_dear |= other.is_dear;
        self.operations += other.operations;
        self.reads += other.reads;
    }
}

/// Whether `node` divides a position by `max(_, 1)`. That cannot fail, and only arranges, as a select does.
pub(super) fn divides_safely(program: &Program, node: &Node) -> bool {
    let is_one = |id: NodeId| program.nodes[id].op == Op::Literal(1u64.into());
    matches!(node.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem))
        && program.operands_of(node.args[1], Op::Binary(BinaryOp::Max)).is_some_and(|sides| is_one(sides[1]))
}

/// The nodes from outside `region` that it uses.
pub(super) fn captures(program: &Program, region: RegionId) -> Vec<NodeId> {
    let nodes = program.regions[region].nodes.iter().map(|&node| &program.nodes[node]);
    let used = nodes.flat_map(|node| {
        node.args.iter().copied().chain(node.regions.iter().flat_map(|&inner| captures(program, inner)))
    });
    let mut outer: Vec<_> =
        used.chain([program.regions[region].result]).filter(|&node| program.nodes[node].home != region).collect();
    outer.sort_unstable();
    outer.dedup();
    outer
}
