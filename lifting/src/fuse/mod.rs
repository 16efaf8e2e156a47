//! Fusion: puts the values of a flat program into as few loops as their dependences allow.
//!
//! A *sink* is what only a finished loop gives: a store, or a reduction to the root. The sinks of one block that are due
//! in the same phase and lie under the same outermost axis make one *kernel* (horizontal fusion), and the kernel
//! computes all that they need (vertical fusion). What two kernels need is computed twice, unless [`sharing`] finds it
//! cheaper to keep. Inside a kernel, [`nests`] orders the values into loops within loops.

mod nests;
mod sharing;

use crate::Table;
use crate::flat::{AxisId, BlockId, Graph, Kind, Op, Program, ROOT, ValueId};
use crate::plan::Statement;
use std::collections::BTreeMap;

/// Names a kernel. Within a block, kernels run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct KernelKey {
    block: BlockId,
    phase: u64,
    axis: AxisId,
}

impl KernelKey {
    /// The first kernel that can compute `id`, which is a sink or lives below the root.
    fn earliest(flat: &Program, id: ValueId) -> Self {
        let value = &flat[id];
        let axis = flat.path(value.computed_on()).last().expect("the host does not compute it");
        Self { block: value.block, phase: value.phase + u64::from(value.axis != ROOT), axis }
    }
}

fn is_sink(flat: &Program, id: ValueId) -> bool {
    flat[id].axis == ROOT && flat[id].computed_on() != ROOT
}

/// The statements of each block. The stores that kernels share are added to the program.
pub(crate) fn fuse(graph: &mut Graph) -> Table<BlockId, Vec<Statement>> {
    let sharing = sharing::decide(graph);
    let (flat, live) = (&graph.program, graph.live());

    let mut kernels = BTreeMap::<KernelKey, Vec<ValueId>>::new();
    let mut calls = BTreeMap::<_, Vec<ValueId>>::new();
    let mut steps = Vec::new();
    for (id, value) in flat.values.iter().filter(|(id, _)| live[*id]) {
        if is_sink(flat, id) {
            kernels.entry(KernelKey::earliest(flat, id)).or_default().push(id);
        } else if value.axis != ROOT {
            if value.kind == Kind::Checked && !flat[value.axis].op.is_inline_axis() {
                kernels.entry(sharing.home(id)).or_default().push(id);
            }
        } else if let Op::Recurse(function) = value.op {
            calls.entry((value.block, value.phase, function)).or_default().push(id);
        } else if value.kind != Kind::Axis && value.op != Op::Given {
            steps.push((value.block, (value.phase, Some(id)), Statement::Host(id)));
        }
    }
    for ((block, phase, function), calls) in calls {
        steps.push((block, (phase, Some(calls[0])), Statement::Recurse { function, calls, kept: Vec::new() }));
    }
    for (key, wanted) in kernels {
        steps.push((key.block, (key.phase, None), Statement::Kernel(nests::kernel(flat, &sharing, key, &wanted))));
    }

    steps.sort_by_key(|(_, order, _)| *order);
    let mut blocks = flat.blocks.map(|_| Vec::new());
    for (block, _, statement) in steps {
        blocks[block].push(statement);
    }
    blocks
}
