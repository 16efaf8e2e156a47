//! Decides, for what several kernels need, between computing it again and keeping it.

use super::{KernelKey, is_sink};
use crate::Table;
use crate::flat::{Graph, Kind, Op, Program, ROOT, Value, ValueId};
use flatwork_segmented::{BinaryOp, UnaryOp};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// About what writing a value to memory and reading it back costs, in cheap vector operations.
const ROUND_TRIP: u32 = 6;
/// The same, for a value that is stored in any case.
const RELOAD: u32 = 2;

/// The values that one kernel computes for all.
#[derive(Default)]
pub(super) struct Sharing {
    homes: FxHashMap<ValueId, KernelKey>,
    buffers: FxHashMap<ValueId, ValueId>,
}

impl Sharing {
    /// The kernel that runs a check, or computes a value that is kept.
    pub fn home(&self, id: ValueId) -> KernelKey {
        self.homes[&id]
    }

    /// Whether a kernel other than `user` computes `id`.
    pub fn is_elsewhere(&self, id: ValueId, user: KernelKey) -> bool {
        self.homes.get(&id).is_some_and(|&home| home != user)
    }

    /// Where a value is kept. A check needs no buffer: that it has run is enough.
    pub fn buffer(&self, id: ValueId) -> Option<ValueId> {
        self.buffers.get(&id).copied()
    }
}

/// Walks from consumers to producers, handing each value the set of kernels that need it.
pub(super) fn decide(graph: &mut Graph) -> Sharing {
    let (live, costs) = (graph.live(), costs(graph));
    let mut users = graph.values.map(|_| SmallVec::<[KernelKey; 2]>::new());
    let mut stores = graph.values.map(|_| None);
    let mut sharing = Sharing::default();
    for (id, _) in live.iter().rev().filter(|(_, live)| **live) {
        let Value { kind, axis, block, op, .. } = graph[id];
        let mut kernels = std::mem::take(&mut users[id]);
        if is_sink(graph, id) {
            kernels.push(KernelKey::earliest(graph, id));
            if op == Op::Store && graph[graph[id].args[1]].block == block {
                stores[graph[id].args[1]] = Some(id);
            }
        } else if axis != ROOT && !graph[axis].op.is_inline_axis() {
            let is_repeated = |user: &KernelKey| repeats_within(graph, user, block);
            let is_reused = kernels.len() > 1 || kernels.iter().any(is_repeated);
            let is_dear = costs[id] >= if stores[id].is_some() { RELOAD } else { ROUND_TRIP };
            // An axis may be too large to store, unless the first user stores it anyway.
            let comes_first = |store: ValueId| {
                let first = KernelKey::earliest(graph, store);
                graph[store].args[0] == axis && kernels.iter().all(|user| user.block == block && first <= *user)
            };
            let fits = || graph.is_described(axis) || graph.has_positions(axis) && stores[id].is_some_and(comes_first);
            let home = if kind == Kind::Checked {
                let first_user =
                    kernels.iter().copied().min().filter(|_| kernels.iter().all(|user| user.block == block));
                Some(first_user.unwrap_or(KernelKey::earliest(graph, id)))
            } else if is_reused && is_dear && matches!(kind, Kind::Scalar(_)) && fits() {
                graph.block = block;
                let buffer = graph.store(id, axis);
                graph.program.blocks[block].effects.push(buffer);
                sharing.buffers.insert(id, buffer);
                Some(KernelKey::earliest(graph, buffer))
            } else {
                None
            };
            if let Some(home) = home {
                sharing.homes.insert(id, home);
                kernels = [home].into_iter().collect();
            }
        }
        for operand in graph[id].operands().filter(|&operand| graph[operand].axis != ROOT) {
            let new: SmallVec<[_; 2]> =
                kernels.iter().copied().filter(|kernel| !users[operand].contains(kernel)).collect();
            users[operand].extend(new);
        }
    }
    sharing
}

/// Whether a loop inside `outer` runs the kernel in each round.
fn repeats_within(flat: &Program, kernel: &KernelKey, outer: crate::flat::BlockId) -> bool {
    let blocks = std::iter::successors(Some(kernel.block), |&block| Some(flat.blocks[block].parent));
    blocks.take_while(|&block| block != outer).any(|block| flat.blocks[block].repeats)
}

/// What it costs to compute each value from memory and from the axes above it.
fn costs(flat: &Program) -> Table<ValueId, u32> {
    let mut costs = Table::<ValueId, u32>::default();
    for (_, value) in flat.values.iter() {
        let own = match value.op {
            Op::Load | Op::Index | Op::Position | Op::After | Op::Check(_) | Op::Bounds => 0,
            Op::Unary(UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not) => 1,
            Op::Binary(BinaryOp::Div) | Op::ReadRun => 2,
            Op::Unary(_) | Op::Binary(BinaryOp::Rem | BinaryOp::Pow) | Op::Read => 4,
            Op::Fold(..) | Op::FoldWith(_) | Op::Iterate => ROUND_TRIP,
            _ => 1,
        };
        let operands =
            value.args.iter().filter(|&&arg| flat[arg].axis == value.axis && flat[arg].kind != Kind::Checked);
        costs.push(operands.fold(own, |cost, &arg| u32::saturating_add(cost, costs[arg])));
    }
    costs
}
