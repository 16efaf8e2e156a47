//! Decides how each axis of a kernel is walked.

use super::{Setting, Width};
use flatwork_lifting::flat::{AxisId, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Nest, Stage, Step};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// For a wide axis, one for each element of its `rows`.
    pub extent: Extent,
    pub walk: Walk,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    /// By a loop in the thread that has the row, which is short.
    Inline,
    /// By passes over all its elements.
    Flat,
    /// With features across the threads: all axes from below `rows` down to its parent are regular, and its extent is the
    /// same along them.
    Wide { rows: AxisId },
}

/// Calls `f` with `nest` and all nests in it, inner ones first.
fn for_each_nest<'a>(nest: &'a Nest, f: &mut impl FnMut(&'a Nest)) {
    children(nest).for_each(|child| for_each_nest(child, f));
    f(nest);
}

fn steps(nest: &Nest) -> impl Iterator<Item = &Step> {
    nest.stages.iter().flat_map(|stage| &stage.steps)
}

fn children(nest: &Nest) -> impl Iterator<Item = &Nest> {
    steps(nest).filter_map(|step| if let Step::Nest(child) = step { Some(child) } else { None })
}

/// The widths of the regular axes inside a kernel's own.
pub(crate) fn inner_widths(kernel: &Nest) -> Vec<ValueId> {
    let mut widths = Vec::new();
    for child in children(kernel) {
        for_each_nest(child, &mut |nest| match nest.extent {
            Extent::Uniform(width) if !widths.contains(&width) => widths.push(width),
            _ => {}
        });
    }
    widths
}

pub(super) fn decide(setting: Setting, kernel: &Nest) -> FxHashMap<AxisId, Axis> {
    let flat = setting.flat;
    let mut nests = FxHashMap::<AxisId, Vec<&Nest>>::default();
    for_each_nest(kernel, &mut |nest| nests.entry(nest.axis).or_default().push(nest));
    let reloaded = nests.values().flatten().flat_map(|nest| steps(nest));
    let reloaded: FxHashSet<_> =
        reloaded.filter_map(|step| if let Step::Reload { value, .. } = *step { Some(value) } else { None }).collect();
    let mut inside_out: Vec<_> = nests.keys().copied().collect();
    inside_out.sort_unstable_by(|a, b| b.cmp(a));

    let mut axes = FxHashMap::<AxisId, Axis>::default();
    for axis in inside_out {
        let (own, extent) = (&nests[&axis], nests[&axis][0].extent);
        let is_leaf = own.iter().flat_map(|nest| children(nest)).all(|child| axes[&child.axis].walk == Walk::Inline);
        let is_short = match extent {
            Extent::Uniform(_) => setting.is(extent, Width::Narrow),
            Extent::Described(descriptor) => flat[descriptor].op == Op::Rank,
            Extent::Computed(_) => false,
            Extent::Subset(_) => true,
        };
        let is_regular = |axis: AxisId| matches!(nests[&axis][0].extent, Extent::Uniform(_));
        let special = match () {
            () if axis == kernel.axis || !is_leaf => None,
            () if is_short => Some(Axis { extent, walk: Walk::Inline }),
            () => wide(flat, own, &reloaded, is_regular),
        };
        axes.insert(axis, special.unwrap_or(Axis { extent, walk: Walk::Flat }));
    }
    axes
}

/// The axis of `nests`, if it is best walked wide.
fn wide(
    flat: &Program,
    nests: &[&Nest],
    reloaded: &FxHashSet<ValueId>,
    is_regular: impl Fn(AxisId) -> bool,
) -> Option<Axis> {
    let Nest { axis, extent, .. } = *nests[0];
    let (parent, stages) = (flat[axis].axis, || nests.iter().flat_map(|nest| &nest.stages));
    let has = |wanted: &dyn Fn(Op) -> bool| stages().any(|stage| has_operation(flat, stage, wanted));
    if has(&|op| op.scans() || op == Op::Position) {
        return None;
    }
    let (rows, extent) = match extent {
        // A run is contiguous along this axis, and not across the lanes.
        Extent::Uniform(_) if has(&|op| op == Op::Read) && !has(&|op| op == Op::ReadRun) => (flat[parent].axis, extent),
        Extent::Computed(mut length) => {
            // The kernel does not have the operands of what it reloads.
            let is_computed_as = |id: ValueId, op| flat[id].op == op && !reloaded.contains(&id);
            while is_computed_as(length, Op::After) && flat[length].axis != ROOT {
                length = flat[length].args[0];
            }
            let rows = flat[length].axis;
            let is_own = is_computed_as(length, Op::Length) && flat.positioned(flat[length].args[1]) == Some(rows);
            (rows, if is_own { Extent::Described(flat[length].args[0]) } else { Extent::Computed(length) })
        }
        _ => return None,
    };
    let has_lanes = rows != parent && flat.path(parent).take_while(|&above| above != rows).all(is_regular);
    let extent = match extent {
        Extent::Computed(length) if rows == ROOT => Extent::Uniform(length),
        _ => extent,
    };
    has_lanes.then_some(Axis { extent, walk: Walk::Wide { rows } })
}

fn has_operation(flat: &Program, stage: &Stage, wanted: &dyn Fn(Op) -> bool) -> bool {
    stage.steps.iter().any(|step| matches!(*step, Step::Compute(id) if wanted(flat[id].op)))
}
