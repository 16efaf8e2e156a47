//! Leaves out the values that are only waited for.
//!
//! A value that waits for a row of checks names a reduction over that row, and a gradient names each number of the
//! function. That has fixed the order of the steps, and nothing reads them.

use flatwork_lifting::flat::{Kind, Op, Program, ValueId};
use flatwork_lifting::plan::{Extent, Nest, Step};
use rustc_hash::FxHashSet;

pub(super) fn without_unread(flat: &Program, kernel: &Nest) -> Nest {
    let mut kernel = kernel.clone();
    Readers { flat, read: kernel.results.iter().copied().collect() }.prune(&mut kernel);
    kernel
}

/// Walks the steps, last first.
struct Readers<'a> {
    flat: &'a Program,
    read: FxHashSet<ValueId>,
}

impl Readers<'_> {
    /// Whether anything is left of the nest. It keeps a stage in any case.
    fn prune(&mut self, nest: &mut Nest) -> bool {
        nest.results.retain(|result| self.read.contains(result));
        for stage in nest.stages.iter_mut().rev() {
            retain_from_end(&mut stage.then, |id| self.keeps(*id));
            retain_from_end(&mut stage.sinks, |id| self.keeps(*id));
            retain_from_end(&mut stage.steps, |step| match step {
                Step::Compute(id) => self.keeps(*id),
                Step::Reload { value, .. } => self.read.contains(value),
                Step::Nest(inner) => self.prune(inner),
            });
        }
        let (Extent::Uniform(extent) | Extent::Described(extent) | Extent::Computed(extent) | Extent::Subset(extent)) =
            nest.extent;
        let is_left = nest.stages.iter().any(|stage| stage.steps.len() + stage.sinks.len() + stage.then.len() > 0);
        self.read.extend(is_left.then_some(extent));
        is_left
    }

    fn keeps(&mut self, id: ValueId) -> bool {
        let (flat, value) = (self.flat, &self.flat[id]);
        let acts = value.op == Op::Store || value.op.has_operator() || value.kind == Kind::Checked;
        let keeps = acts || value.fault(flat).is_some() || self.read.contains(&id);
        for id in keeps.then(|| flat.operator_of(id).into_iter().chain([id])).into_iter().flatten() {
            self.read.extend(flat[id].args.iter().take(if flat[id].op == Op::After { 1 } else { usize::MAX }));
        }
        keeps
    }
}

fn retain_from_end<T>(items: &mut Vec<T>, keep: impl FnMut(&mut T) -> bool) {
    items.reverse();
    items.retain_mut(keep);
    items.reverse();
}
