//! Buffer planning: each buffer is freed after its last use, so that the next kernel or round can have its memory.

use super::{Plan, Statement};
use crate::flat::{BlockId, Kind, ROOT, Value, ValueId};
use rustc_hash::FxHashMap;

/// What a block gives stays, and so does what a loop's rounds share: the host lets go of those as it leaves the block.
pub(super) fn free_after_last_use(plan: &mut Plan) {
    let mut is_shared_by_rounds = plan.blocks.map(|_| false);
    plan.flat
        .blocks
        .iter()
        .filter(|(_, block)| block.repeats)
        .for_each(|(_, block)| is_shared_by_rounds[block.parent] = true);
    for (block, _) in is_shared_by_rounds.iter().filter(|(_, is_shared)| !**is_shared) {
        let last_use = last_uses(plan, block);
        let flat = &plan.flat;
        let holds_memory = |id: ValueId| matches!(flat[id].kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Several);
        let mut frees = last_use.iter().copied().filter(|&(_, id)| holds_memory(id)).peekable();

        for (index, mut statement) in std::mem::take(&mut plan.blocks[block]).into_iter().enumerate() {
            if let Statement::Recurse { function, kept, .. } = &mut statement {
                *kept = if *function == block {
                    last_use.iter().filter(|(last, _)| *last > index).map(|&(_, id)| id).collect()
                } else {
                    // The call stands in a loop or a function of the function's own, whose later rounds may need anything.
                    let is_local = |value: &Value| value.axis == ROOT && flat.is_inside(value.block, *function);
                    flat.values.iter().filter(|(_, value)| is_local(value)).map(|(id, _)| id).collect()
                };
            }
            plan.blocks[block].push(statement);
            while let Some((_, id)) = frees.next_if(|&(last, _)| last == index) {
                plan.blocks[block].push(Statement::Free(id));
            }
        }
    }
}

/// The root values of `block`, each after the number of the last statement that needs it, in that order.
fn last_uses(plan: &Plan, block: BlockId) -> Vec<(usize, ValueId)> {
    let mut last_use = FxHashMap::<ValueId, usize>::default();
    for (index, statement) in plan.blocks[block].iter().enumerate() {
        last_use.extend(statement.defines().into_iter().map(|id| (id, index)));
        plan.for_each_use(statement, &mut |id| _ = last_use.insert(id, index));
    }
    last_use.extend(plan.flat.blocks[block].results.iter().map(|&id| (id, usize::MAX)));
    let mut own: Vec<_> =
        last_use.into_iter().filter(|&(id, _)| plan.flat[id].block == block).map(|(id, last)| (last, id)).collect();
    own.sort_unstable();
    own
}
