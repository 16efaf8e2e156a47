//! What flattening needs to know of a nested program before it walks it.

use crate::Table;
use crate::nested::{NodeId, Op, Program, RegionId};
use flatwork_segmented::BinaryOp;

/// A body of more operations than this is not worth computing twice.
const CHEAP_OPERATIONS: usize = 8;

pub(super) struct Scopes {
    depth: Table<RegionId, u32>,
    /// Bit `d` is set if the node depends on a parameter of the region around it at depth `d`.
    varies_with: Table<NodeId, u128>,
    pub bodies: Table<RegionId, Body>,
}

/// What a region does, with the regions inside it.
#[derive(Clone, Default)]
pub(super) struct Body {
    /// It computes, rather than only arranging what is there already.
    pub computes: bool,
    pub can_fail: bool,
    pub has_loops: bool,
    operations: usize,
    pub reads: usize,
}

impl Body {
    pub fn is_cheap(&self) -> bool {
        !self.has_loops && self.operations <= CHEAP_OPERATIONS
    }
}

impl Scopes {
    pub fn of(program: &Program) -> Self {
        let mut depth = program.regions.map(|_| 0);
        for (id, region) in program.regions.iter().skip(1) {
            depth[id] = depth[region.parent] + 1;
        }
        let (mut varies_with, mut bodies) =
            (Table::<NodeId, u128>::default(), program.regions.map(|_| Body::default()));
        for (_, node) in program.nodes.iter() {
            let own = 1u128 << depth[node.home];
            let results = node.regions.iter().map(|&region| program.regions[region].result);
            let used = node.args.iter().copied().chain(results).fold(0, |bits, arg| bits | varies_with[arg]);
            varies_with.push(if node.op == Op::Param { own } else { used & (own | (own - 1)) });

            let operand = node.args.first().and_then(|&arg| program.nodes[arg].ty.scalar());
            let mut body = Body::of(node.op, operand);
            for &region in &node.regions {
                body.has_loops |= node.op == Op::Map && bodies[region].computes;
                body.include(&bodies[region]);
            }
            bodies[node.home].include(&body);
        }
        Self { depth, varies_with, bodies }
    }

    pub fn depth(&self, region: RegionId) -> u32 {
        self.depth[region]
    }

    /// The depth of the innermost region whose parameters `node` depends on.
    pub fn level(&self, node: NodeId) -> u32 {
        self.varies_with[node].checked_ilog2().unwrap_or(0)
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
            (Op::Bits, _) => false,
            _ => !arranges,
        };
        let is_scalar = matches!(
            op,
            Op::Unary(_)
                | Op::Binary(_)
                | Op::Cast(_)
                | Op::Bits
                | Op::Print(_)
                | Op::Require(_)
                | Op::Bounds
                | Op::SameLength
        );
        let has_loops = !(arranges || is_scalar);
        Self { computes: !arranges, can_fail, has_loops, operations: is_scalar.into(), reads: (op == Op::At).into() }
    }

    fn include(&mut self, other: &Self) {
        self.computes |= other.computes;
        self.can_fail |= other.can_fail;
        self.has_loops |= other.has_loops;
        self.operations += other.operations;
        self.reads += other.reads;
    }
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
