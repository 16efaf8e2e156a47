//! Buffer planning: each buffer is freed after its last use, so that the next kernel or round can have its memory.

use super::{Plan, Statement};
use crate::Id;
use crate::flat::{BlockId, Kind, ValueId};
use rustc_hash::FxHashMap;

/// What a block gives stays, and so does what a loop's rounds share: the host lets go of those as it leaves the block.
pub(super) fn free_after_last_use(plan: &mut Plan) {
    for block in (0..plan.blocks.len()).map(BlockId::new) {
        let (flat, statements) = (&plan.flat, &plan.blocks[block]);
        let is_shared_by_rounds = flat.blocks.iter().any(|(_, inner)| inner.repeats && inner.parent == block);
        if is_shared_by_rounds {
            continue;
        }
        let mut last_use = FxHashMap::<ValueId, usize>::default();
        for (index, statement) in statements.iter().enumerate() {
            last_use.extend(statement.defines().into_iter().map(|id| (id, index)));
            plan.for_each_use(statement, &mut |id| _ = last_use.insert(id, index));
        }
        let holds_memory = |id: ValueId| matches!(flat[id].kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Several);
        let is_input = |id: ValueId| block == BlockId::MAIN && flat[id].op == crate::flat::Op::Given;
        let mut frees: Vec<_> = last_use.into_iter().map(|(id, index)| (index, id)).collect();
        frees.retain(|&(_, id)| {
            holds_memory(id) && !is_input(id) && flat[id].block == block && !flat.blocks[block].results.contains(&id)
        });
        frees.sort_unstable();

        let mut frees = frees.into_iter().peekable();
        for (index, statement) in std::mem::take(&mut plan.blocks[block]).into_iter().enumerate() {
            plan.blocks[block].push(statement);
            while let Some((_, id)) = frees.next_if(|&(last, _)| last == index) {
                plan.blocks[block].push(Statement::Free(id));
            }
        }
    }
}
