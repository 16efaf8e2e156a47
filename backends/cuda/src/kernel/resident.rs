//! Keeps root scalars on the device where only kernels use them, so that the host need not wait between those.
//!
//! A kernel's reduction is *resident* if all that the host would do with it is arithmetic that cannot fail, for later
//! kernels. Those then do the arithmetic themselves.

use flatwork_lifting::flat::{Op, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Nest, Plan, Statement, Step};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// The plan without the statements of the resident scalars, and those scalars.
pub(super) fn take_from_host(plan: Arc<Plan>) -> (Arc<Plan>, FxHashSet<ValueId>) {
    let (flat, statements) = (&plan.flat, || plan.blocks.iter().flat_map(|(_, statements)| statements));
    // A call overwrites the scalars that the plan does not use after it, and a kernel would use them later than that.
    if statements().any(|statement| matches!(statement, Statement::Recurse { .. })) {
        return (plan, FxHashSet::default());
    }
    let mut on_host: Vec<_> = flat.blocks.iter().flat_map(|(_, block)| block.results.iter().copied()).collect();
    for statement in statements() {
        match statement {
            Statement::Host(id) if !is_plain(flat, *id) => on_host.extend(&flat[*id].args),
            Statement::Kernel(kernel) => {
                on_host.extend(kernel.stores.iter().map(|&store| flat[store].args[3]));
                extents(flat, &kernel.nest, &mut on_host);
            }
            _ => {}
        }
    }
    let mut is_on_host = flat.values.map(|_| false);
    while let Some(id) = on_host.pop() {
        if !std::mem::replace(&mut is_on_host[id], true) && is_plain(flat, id) {
            on_host.extend(&flat[id].args);
        }
    }

    let mut resident = FxHashSet::default();
    for (id, value) in flat.values.iter().filter(|(id, value)| value.axis == ROOT && !is_on_host[*id]) {
        if matches!(value.op, Op::Fold(..)) || is_plain(flat, id) && value.args.iter().any(|arg| resident.contains(arg))
        {
            resident.insert(id);
        }
    }
    if resident.is_empty() {
        return (plan, resident);
    }
    let stays = |statement: &&Statement| !matches!(statement, Statement::Host(id) if resident.contains(id));
    let blocks = plan.blocks.map(|statements| statements.iter().filter(stays).cloned().collect());
    (Arc::new(Plan { blocks, ..Plan::clone(&plan) }), resident)
}

/// Whether `id` is arithmetic on the root that cannot fail.
fn is_plain(flat: &Program, id: ValueId) -> bool {
    let value = &flat[id];
    let is_arithmetic = matches!(
        value.op,
        Op::Unary(_) | Op::Binary(_) | Op::Cast(_) | Op::Narrow(_) | Op::Bits | Op::Select | Op::After
    );
    is_arithmetic && value.axis == ROOT && value.fault(flat).is_none()
}

fn extents(flat: &Program, nest: &Nest, found: &mut Vec<ValueId>) {
    if let Extent::Uniform(extent) | Extent::Computed(extent) = nest.extent {
        // A wide pass may look past the checks that an extent waits for.
        found.extend(std::iter::successors(Some(extent), |&id| (flat[id].op == Op::After).then(|| flat[id].args[0])));
    }
    for step in nest.stages.iter().flat_map(|stage| &stage.steps) {
        if let Step::Nest(inner) = step {
            extents(flat, inner, found);
        }
    }
}
