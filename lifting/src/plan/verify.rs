//! The invariants of a plan.

use super::{Plan, Statement};
use crate::Table;
use crate::flat::{self, BlockId, Op, ValueId};

/// Checks that the host has each value that it reads: made earlier, and not yet freed.
pub(super) fn verify(plan: &Plan) {
    flat::verify(&plan.flat);
    walk(plan, BlockId::MAIN, &mut plan.flat.values.map(|value| value.op == Op::Given));
}

fn walk(plan: &Plan, block: BlockId, has: &mut Table<ValueId, bool>) {
    for statement in &plan.blocks[block] {
        plan.for_each_use(statement, &mut |id| {
            let is_inner = !plan.flat.is_inside(block, plan.flat[id].block);
            assert!(has[id] || is_inner, "{block} reads {id} when it does not have it:\n{plan}");
        });
        match *statement {
            Statement::Host(id) if let Op::If(yes, no) = plan.flat[id].op => {
                walk(plan, yes, &mut has.clone());
                walk(plan, no, has);
            }
            Statement::Host(id) => plan.flat[id].op.blocks().for_each(|inner| walk(plan, inner, has)),
            _ => {}
        }
        statement.defines().into_iter().for_each(|id| has[id] = true);
        if let Statement::Free(id) = *statement {
            has[id] = false;
        }
    }
    assert!(plan.flat.blocks[block].results.iter().all(|&id| has[id]), "{block} lacks a result:\n{plan}");
}
