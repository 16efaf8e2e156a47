//! Decides how each axis of a kernel is walked.

use super::Setting;
use flatwork_lifting::flat::{AxisId, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Nest, Stage, Step};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer sum, made by one thread, would lose too many digits.
const LONGEST_INLINE: u64 = 4096;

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

/// A regular axis inside a kernel's own.
pub(crate) struct Regular {
    pub axis: AxisId,
    width: ValueId,
    /// The widths of the regular axes above it.
    above: Vec<ValueId>,
}

/// What the code has to know of the width of a regular axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    /// One thread loops over a row.
    Narrow,
    Medium,
    /// In a wide pass, a thread takes several lanes.
    Broad,
}

impl Regular {
    pub fn all_in(kernel: &Nest) -> Vec<Self> {
        fn find(nest: &Nest, mut above: Vec<ValueId>, found: &mut Vec<Regular>) {
            if let Extent::Uniform(width) = nest.extent {
                let is_new = !above.is_empty() && found.iter().all(|known| known.axis != nest.axis);
                found.extend(is_new.then(|| Regular { axis: nest.axis, width, above: above.clone() }));
                above.push(width);
            }
            children(nest).for_each(|child| find(child, above.clone(), found));
        }
        let mut found = Vec::new();
        find(kernel, Vec::new(), &mut found);
        found
    }

    /// Its class, if `size` knows its width.
    pub fn class(&self, is_stressed: bool, size: impl Fn(ValueId) -> Option<u64>) -> Option<Width> {
        let (narrow, medium, countless) = if is_stressed { (2, 4, 1 << 9) } else { (8, 47, 1 << 28) };
        let rows = self.above.iter().filter_map(|&width| size(width)).fold(1, u64::saturating_mul);
        Some(match size(self.width)? {
            width if width <= narrow => Width::Narrow,
            // Such rows, as of all pairs of points, are too many to keep a total for each, and enough to fill the device.
            width if width <= LONGEST_INLINE && rows > countless => Width::Narrow,
            width if width <= medium => Width::Medium,
            _ => Width::Broad,
        })
    }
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
            Extent::Uniform(_) => setting.widths.contains(&(axis, Width::Narrow)),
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
