//! Cuts the loops of a kernel into passes, and numbers what can fail in the order in which the loops would run it.

use super::{Axis, Setting, Walk, column_types};
use flatwork_lifting::flat::{AxisId, Kind, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Nest, Stage, Step};
use flatwork_segmented::{BinaryOp, Error, ErrorKind, Result, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most columns that one pass reduces, unless one operator has more.
const MOST_COLUMNS: usize = 8;
/// About what it costs to read a temporary, in cheap operations.
const KEPT_COST: u32 = 4;

/// One stage of a nest.
pub(crate) struct Loop {
    pub axis: AxisId,
    /// The number of the loop around it, and which of that one's moments it is.
    pub parent: Option<(usize, usize)>,
    pub moments: Vec<Moment>,
}

/// Something in a loop's body that has a place in the order of failures.
#[derive(Clone, Copy)]
pub(crate) enum Moment {
    Loop(usize),
    /// An operation that can fail, print or loop, and the first of the words for its failure.
    Operation(ValueId, usize),
}

#[derive(Default)]
pub(super) struct Outline {
    pub loops: Vec<Loop>,
    pub slots: usize,
    pub parts: Vec<Part>,
    /// The loop that answers for each operation, and its moment there.
    pub moments: FxHashMap<ValueId, (usize, usize)>,
    /// What each value costs to compute from memory.
    pub costs: FxHashMap<ValueId, u32>,
    /// Where earlier kernels have kept values.
    pub reloads: FxHashMap<ValueId, ValueId>,
}

pub(super) enum Part {
    /// `body` runs for each element, and then the `folds` take it. They are reductions, or one scan. `finish` runs for each
    /// of their results.
    Pass {
        body: Body,
        folds: Vec<ValueId>,
        finish: Body,
    },
    Describe(AxisId),
}

/// Straight-line work for one element of a loop, or of the root if there is none.
#[derive(Default)]
pub(super) struct Body {
    pub within: Option<usize>,
    pub actions: Vec<Action>,
}

pub(super) enum Action {
    /// The first mention of a value. This is where it is checked, and kept if that is wanted.
    Compute(ValueId),
    Store(ValueId),
    /// Keeps the element's row, if that is wanted.
    Row,
    /// Keeps the extent of an axis, whose loop lies in the moment with this number.
    Extent(AxisId, usize),
    /// An inline loop, and its reductions.
    Loop(Body, Vec<ValueId>),
}

struct Cutter<'a> {
    flat: &'a Program,
    axes: &'a FxHashMap<AxisId, Axis>,
    outline: Outline,
    seen: FxHashSet<ValueId>,
}

/// The work of a loop since its last pass.
struct Pending {
    within: usize,
    actions: Vec<Action>,
    /// The part whose `finish` is on the loop's axis, and can take that work.
    host: Option<usize>,
}

pub(super) fn outline(setting: Setting, axes: &FxHashMap<AxisId, Axis>, kernel: &Nest) -> Result<Outline> {
    let mut cutter = Cutter { flat: setting.flat, axes, outline: Outline::default(), seen: FxHashSet::default() };
    let within = cutter.open(kernel.axis, None);
    cutter.stage(within, &kernel.stages[0]);

    let mut outline = cutter.outline;
    if outline.loops.iter().any(|each| each.moments.len() > usize::from(u16::MAX)) {
        return Err(Error::new(ErrorKind::Limit, "on CUDA, one loop can hold 65535 operations that can fail"));
    }
    outline.slots = outline.loops.len();
    for each in &mut outline.loops {
        for moment in &mut each.moments {
            if let Moment::Operation(id, slot) = moment
                && let Some((_, operands)) = setting.flat[*id].fault(setting.flat)
            {
                *slot = outline.slots;
                outline.slots += 1 + 4 * (operands.len() + setting.flat.path(each.axis).count());
            }
        }
    }
    Ok(outline)
}

impl Cutter<'_> {
    fn open(&mut self, axis: AxisId, parent: Option<usize>) -> usize {
        let loops = &mut self.outline.loops;
        let number = loops.len();
        let parent = parent.map(|parent| {
            loops[parent].moments.push(Moment::Loop(number));
            (parent, loops[parent].moments.len() - 1)
        });
        loops.push(Loop { axis, parent, moments: Vec::new() });
        number
    }

    /// Notes that `within` computes `id`, and tells whether it is the first to.
    fn mention(&mut self, within: usize, id: ValueId) -> bool {
        if !self.seen.insert(id) {
            return false;
        }
        let (flat, value) = (self.flat, &self.flat[id]);
        if value.fault(flat).is_some() || matches!(value.op, Op::Print(_) | Op::Iterate) {
            let moments = &mut self.outline.loops[within].moments;
            self.outline.moments.insert(id, (within, moments.len()));
            moments.push(Moment::Operation(id, 0));
        }
        flat.operator_of(id).into_iter().for_each(|inner| _ = self.mention(within, inner));

        let (own, operands) = match value.op {
            Op::Fold(..) | Op::FoldWith(_) | Op::Iterate => (KEPT_COST, &[][..]),
            Op::Index | Op::Position | Op::Load => (1, &[][..]),
            _ if value.kind == Kind::Checked => (0, &[][..]),
            Op::After | Op::Pick(_) | Op::Narrow(_) => (0, &value.args[..1]),
            Op::Unary(UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not) => (1, &value.args[..]),
            Op::Unary(_) | Op::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Pow) => (8, &value.args[..]),
            Op::Start | Op::Length | Op::Read | Op::ReadRun => (2, &value.args[..]),
            _ => (1, &value.args[..]),
        };
        let costs = operands.iter().filter_map(|operand| self.outline.costs.get(operand));
        let cost = costs.fold(own, |cost, &operand| cost.saturating_add(operand));
        self.outline.costs.insert(id, cost);
        true
    }

    fn has_news(&self, stage: &Stage) -> bool {
        let is_new = |id: &ValueId| !self.seen.contains(id);
        stage.sinks.iter().any(is_new)
            || stage.steps.iter().any(|step| match step {
                Step::Compute(id) | Step::Reload { value: id, .. } => is_new(id),
                Step::Nest(nest) => {
                    nest.stages.iter().any(|stage| self.has_news(stage) || stage.then.iter().any(is_new))
                }
            })
    }

    fn reload(&mut self, value: ValueId, buffer: ValueId) {
        self.seen.insert(value);
        self.outline.costs.insert(value, 1);
        self.outline.reloads.insert(value, buffer);
    }

    fn compute(&mut self, within: usize, ids: &[ValueId], actions: &mut Vec<Action>) {
        actions.extend(ids.iter().copied().filter(|&id| self.mention(within, id)).map(Action::Compute));
    }

    /// Adds the new stores of `stage` to `actions`, and gives its reductions: the new ones, or `all`.
    fn sinks(&mut self, within: usize, stage: &Stage, all: bool, actions: &mut Vec<Action>) -> Vec<ValueId> {
        let mut reductions = Vec::new();
        for &id in &stage.sinks {
            match (self.mention(within, id), self.flat[id].op == Op::Store) {
                (true, true) => actions.push(Action::Store(id)),
                (is_new, false) if is_new || all => reductions.push(id),
                _ => {}
            }
        }
        reductions
    }

    /// Makes the passes of a loop that is not inline. Gives the last, if it reduces.
    fn stage(&mut self, within: usize, stage: &Stage) -> Option<usize> {
        let axis = self.outline.loops[within].axis;
        let mut pending = Pending { within, actions: Vec::new(), host: None };
        pending.actions.extend(self.seen.insert(axis).then_some(Action::Row));
        for step in &stage.steps {
            match *step {
                Step::Reload { value, buffer } => self.reload(value, buffer),
                Step::Compute(id) if self.flat[id].op.scans() => {
                    if self.mention(within, id) {
                        self.flush(&mut pending);
                        pending.host = Some(self.add_pass(within, Vec::new(), vec![id], Some(within)));
                    }
                }
                Step::Compute(id) => self.compute(within, &[id], &mut pending.actions),
                Step::Nest(ref nest) if self.axes[&nest.axis].walk == Walk::Inline => {
                    self.inline(within, nest, &mut pending.actions);
                }
                Step::Nest(ref nest) => self.nest(nest, &mut pending),
            }
        }

        let mut groups = Vec::<Vec<ValueId>>::new();
        for id in self.sinks(within, stage, false, &mut pending.actions) {
            let columns = |ids: &[ValueId]| ids.iter().map(|&id| column_types(self.flat, id).len()).sum::<usize>();
            match groups.last_mut().filter(|group| columns(group) + columns(&[id]) <= MOST_COLUMNS) {
                Some(group) => group.push(id),
                None => groups.push(vec![id]),
            }
        }
        if groups.is_empty() {
            self.flush(&mut pending);
        }
        let parent = self.outline.loops[within].parent.map(|(parent, _)| parent);
        let add = |last: Option<_>, folds| {
            let actions = std::mem::take(&mut pending.actions);
            last.max(Some(self.add_pass(within, actions, folds, parent)))
        };
        groups.into_iter().fold(None, add)
    }

    fn add_pass(&mut self, within: usize, actions: Vec<Action>, folds: Vec<ValueId>, finish: Option<usize>) -> usize {
        let (body, finish) = (Body { within: Some(within), actions }, Body { within: finish, actions: Vec::new() });
        self.outline.parts.push(Part::Pass { body, folds, finish });
        self.outline.parts.len() - 1
    }

    fn flush(&mut self, pending: &mut Pending) {
        let actions = std::mem::take(&mut pending.actions);
        match pending.host.take().map(|host| &mut self.outline.parts[host]) {
            Some(Part::Pass { finish, .. }) => finish.actions.extend(actions),
            _ => _ = self.add_pass(pending.within, actions, Vec::new(), None),
        }
    }

    fn nest(&mut self, nest: &Nest, pending: &mut Pending) {
        for stage in &nest.stages {
            if self.has_news(stage) {
                let within = self.open(nest.axis, Some(pending.within));
                self.describe(within, pending);
                pending.host = self.stage(within, stage);
            }
            self.compute(pending.within, &stage.then, &mut pending.actions);
        }
    }

    /// Ends the work before the loop `inner`, and makes the descriptor of its axis if there is none.
    fn describe(&mut self, inner: usize, pending: &mut Pending) {
        let axis = self.outline.loops[inner].axis;
        let Axis { extent, walk } = self.axes[&axis];
        if self.seen.contains(&axis) || matches!(extent, Extent::Uniform(_) | Extent::Described(_)) {
            return self.flush(pending);
        }
        let rows = if let Walk::Wide { rows } = walk { rows } else { self.flat[axis].axis };
        let loops = &self.outline.loops;
        let mut around = std::iter::successors(loops[inner].parent, |&(outer, _)| loops[outer].parent);
        let (outer, moment) = around.find(|&(outer, _)| loops[outer].axis == rows).expect("the rows are not the root");
        debug_assert_ne!(rows, ROOT);
        if outer == pending.within {
            pending.actions.push(Action::Extent(axis, moment));
            self.flush(pending);
        } else {
            self.flush(pending);
            self.add_pass(outer, vec![Action::Extent(axis, moment)], Vec::new(), None);
        }
        self.outline.parts.push(Part::Describe(axis));
    }

    /// Nothing on an inline or a wide axis is kept, so its loops and scans are run again wherever the plan names them.
    fn inline(&mut self, parent: usize, nest: &Nest, actions: &mut Vec<Action>) {
        let keeps_results = self.axes[&self.outline.loops[parent].axis].walk == Walk::Flat;
        for stage in &nest.stages {
            if !keeps_results || self.has_news(stage) {
                let (within, mut inner) = (self.open(nest.axis, Some(parent)), Vec::new());
                for step in &stage.steps {
                    match *step {
                        Step::Reload { value, buffer } => self.reload(value, buffer),
                        Step::Compute(id) if self.mention(within, id) || self.flat[id].op.scans() => {
                            inner.push(Action::Compute(id));
                        }
                        Step::Compute(_) => {}
                        Step::Nest(ref nest) => self.inline(within, nest, &mut inner),
                    }
                }
                let reductions = self.sinks(within, stage, !keeps_results, &mut inner);
                actions.push(Action::Loop(Body { within: Some(within), actions: inner }, reductions));
            }
            self.compute(parent, &stage.then, actions);
        }
    }
}
