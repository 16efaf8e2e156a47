//! Buffer planning: each buffer is freed after its last use, so that the next kernel or round can have its memory.

use super::{Plan, Statement};
use crate::flat::{BlockId, Kind, Op, ROOT, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a block gives stays, and so does what a loop's rounds share: the host lets go of those as it leaves the block.
pub(super) fn free_after_last_use(plan: &mut Plan) {
    free_in(plan, BlockId::MAIN, &[], &FxHashSet::default());
}

/// Frees the block's own values, but for the `spared`, and the `dying` values of outer blocks, which nothing needs later.
fn free_in(plan: &mut Plan, block: BlockId, dying: &[ValueId], spared: &FxHashSet<ValueId>) {
    let last_use = last_uses(plan, block, dying);
    let holds_memory = |id: ValueId| matches!(plan.flat[id].kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Several);
    let frees: Vec<_> = last_use.iter().copied().filter(|&(_, id)| holds_memory(id) && !spared.contains(&id)).collect();
    let freed_after = |count: usize| {
        let from = frees.partition_point(|&(last, _)| last < count);
        frees[from..].iter().take_while(move |&&(last, _)| last == count).map(|&(_, id)| id)
    };

    let mut statements: Vec<_> = freed_after(0).map(Statement::Free).collect();
    for (mut statement, count) in std::mem::take(&mut plan.blocks[block]).into_iter().zip(1..) {
        let freed: Vec<_> = freed_after(count).collect();
        match &mut statement {
            Statement::Host(id) => free_inside(plan, *id, &freed),
            Statement::Recurse { function, kept, .. } if *function == block => {
                *kept = last_use.iter().filter(|(last, _)| *last > count).map(|&(_, id)| id).collect();
            }
            // The call stands in a loop or a function of the function's own, whose later rounds may need anything.
            Statement::Recurse { function, kept, .. } => {
                let is_local = |value: &Value| value.axis == ROOT && plan.flat.is_inside(value.block, *function);
                *kept = plan.flat.values.iter().filter(|(_, value)| is_local(value)).map(|(id, _)| id).collect();
            }
            _ => {}
        }
        statements.push(statement);
        statements.extend(freed.into_iter().map(Statement::Free));
    }
    plan.blocks[block] = statements;
}

/// Lets a branch or a loop free what it is the last to use, so that it can update such a buffer in place.
fn free_inside(plan: &mut Plan, id: ValueId, dying: &[ValueId]) {
    let dying: Vec<_> = dying.iter().copied().filter(|&dying| dying != id).collect();
    match plan.flat[id].op {
        Op::If(yes, no) => [yes, no].into_iter().for_each(|side| free_in(plan, side, &dying, &FxHashSet::default())),
        Op::Loop(once, body) | Op::Fix(once, body) => {
            let mut shared: FxHashSet<_> = plan.flat.blocks[body].results.iter().copied().collect();
            plan.blocks[body]
                .iter()
                .for_each(|statement| plan.for_each_use(statement, &mut |id| _ = shared.insert(id)));
            free_in(plan, once, &dying, &shared);
            free_in(plan, body, &[], &FxHashSet::default());
        }
        _ => {}
    }
}

/// The root values of `block` and the `dying`, each after the number of statements that run while it is needed, in order.
fn last_uses(plan: &Plan, block: BlockId, dying: &[ValueId]) -> Vec<(usize, ValueId)> {
    let mut last_use: FxHashMap<_, _> = dying.iter().map(|&id| (id, 0)).collect();
    let mut record = |id: ValueId, count: usize| {
        if plan.flat[id].block == block || last_use.contains_key(&id) {
            last_use.insert(id, count);
        }
    };
    for (statement, count) in plan.blocks[block].iter().zip(1..) {
        statement.defines().into_iter().for_each(|id| record(id, count));
        plan.for_each_use(statement, &mut |id| record(id, count));
    }
    plan.flat.blocks[block].results.iter().for_each(|&id| record(id, usize::MAX));
    let mut last_use: Vec<_> = last_use.into_iter().map(|(id, last)| (last, id)).collect();
    last_use.sort_unstable();
    last_use
}
