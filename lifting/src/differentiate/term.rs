//! Scopes, and the terms that a gradient is the sum of.

use super::formula::{FormulaId, Formulas, Var, Vars};
use flatwork_segmented::Reduction;
use rustc_hash::FxHashMap;

/// A loop or a branch. Its formula can be computed wherever the binders before it hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binder {
    /// For each index below a length.
    Loop(Var, FormulaId),
    /// Where a condition holds.
    Guard(FormulaId),
}

/// Binders, outermost first.
pub(super) type Scope = Vec<Binder>;

impl Binder {
    pub fn var(self) -> Option<Var> {
        if let Self::Loop(var, _) = self { Some(var) } else { None }
    }

    pub fn formula(self) -> FormulaId {
        let (Self::Loop(_, formula) | Self::Guard(formula)) = self;
        formula
    }

    fn is_among(self, scope: &[Binder]) -> bool {
        scope.iter().any(|&other| other == self || other.var().is_some_and(|var| Some(var) == self.var()))
    }
}

pub(super) fn loops(scope: &[Binder]) -> Vars {
    scope.iter().filter_map(|binder| binder.var()).collect()
}

/// A step from a value to a part of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Field(u32),
    Index(Position),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    pub index: FormulaId,
    pub reach: Reach,
}

/// What is known of the elements that a position takes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reach {
    Unknown,
    /// It is the index of a loop that is at least as long as the array.
    All,
    /// It is `row * stride + column`, where the column is such an index for that chunk of the array.
    Chunk,
    /// It is such a place in a chunk, where the row too is such an index, and the chunks are all `stride` long.
    Grid,
    /// It is `index / max(times, 1)`, for a loop of at least `times` indices for each element.
    Repeated,
}

impl Step {
    pub fn at(index: FormulaId, reach: Reach) -> Self {
        Self::Index(Position { index, reach })
    }
}

/// For all indices of the binders, `value` is added to the float that `path` leads to.
#[derive(Clone, Debug)]
pub(super) struct Term {
    /// They include the loops of the node's scope, but for those of `views`.
    pub binders: Scope,
    /// The first step is last.
    pub path: Vec<Step>,
    pub value: FormulaId,
    /// The views that it has entered at one position, with no loop over them.
    pub views: Vec<(Var, Position)>,
}

impl Term {
    /// The term that adds `value` to a float, once for each index of its scope.
    pub fn new(scope: &[Binder], value: FormulaId) -> Self {
        Self { binders: scope.to_vec(), path: Vec::new(), value, views: Vec::new() }
    }

    /// The term for the value that `step` leads from.
    pub fn under(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }

    /// The binders that are not those of `scope`.
    pub fn beyond(&self, scope: &[Binder]) -> Scope {
        self.binders.iter().copied().filter(|binder| !binder.is_among(scope)).collect()
    }

    /// Makes `scope`, which has no new loops, the first of the binders.
    pub fn enter(&mut self, scope: &[Binder]) {
        self.binders = [scope, &self.beyond(scope)].concat();
    }

    /// The place of a loop among the binders.
    pub fn place_of(&self, var: Var) -> Option<usize> {
        self.binders.iter().position(|binder| binder.var() == Some(var))
    }

    /// The place of the first loop that comes after all those of `vars`.
    pub fn after_loops(&self, vars: &[Var]) -> usize {
        let last = self.binders.iter().rposition(|binder| binder.var().is_some_and(|var| vars.contains(&var)));
        let next = last.map_or(0, |last| last + 1);
        next + self.binders[next..].iter().take_while(|binder| binder.var().is_none()).count()
    }

    /// Takes the first step, which is into a tuple.
    pub fn pop_field(&mut self) -> usize {
        let Some(Step::Field(field)) = self.path.pop() else { unreachable!("the term is that of a tuple") };
        field as usize
    }

    /// Takes the first step, which is into an array.
    pub fn pop_position(&mut self) -> Position {
        let Some(Step::Index(position)) = self.path.pop() else { unreachable!("the term is that of an array") };
        position
    }
}

/// The terms of each of a tuple's `fields`.
pub(super) fn by_field(terms: Vec<Term>, fields: usize) -> Vec<Vec<Term>> {
    let mut sorted = vec![Vec::new(); fields];
    terms.into_iter().for_each(|mut term| sorted[term.pop_field()].push(term));
    sorted
}

impl Formulas<'_> {
    /// [`Self::replace`], all over a term.
    pub fn replace_in(&mut self, term: &mut Term, vars: &[Var], done: &mut FxHashMap<FormulaId, FormulaId>) {
        let binders = term.binders.iter_mut().map(|(Binder::Loop(_, formula) | Binder::Guard(formula))| formula);
        let indices = term.path.iter_mut().filter_map(|step| match step {
            Step::Index(position) => Some(&mut position.index),
            Step::Field(_) => None,
        });
        for formula in binders.chain(indices).chain([&mut term.value]) {
            *formula = self.replace(*formula, vars, done);
        }
    }

    pub fn substitute_in(&mut self, term: &mut Term, var: Var, new: FormulaId) {
        let old = self.var(var);
        self.replace_in(term, &[var], &mut [(old, new)].into_iter().collect());
    }

    /// The sum of `value` over all indices of `binders`.
    pub fn sum(&mut self, binders: &[Binder], value: FormulaId) -> FormulaId {
        binders.iter().rfold(value, |value, &binder| match binder {
            Binder::Loop(var, len) => self.reduce(Reduction::Sum, var, len, value),
            Binder::Guard(condition) => self.when(condition, value),
        })
    }

    /// Whether the `binders` that follow `scope` have any index at all.
    pub fn reaches(&mut self, scope: &[Binder], binders: &[Binder]) -> FormulaId {
        let mut has_loop = false;
        let reached = binders.iter().rfold(self.literal(true), |reached, &binder| match binder {
            Binder::Loop(var, len) if self.mentions(reached, &[var]) => {
                has_loop = true;
                self.reduce(Reduction::Max, var, len, reached)
            }
            Binder::Loop(_, len) => {
                let runs = self.is_positive(len);
                self.when(runs, reached)
            }
            Binder::Guard(condition) => self.when(condition, reached),
        });
        if has_loop { self.tabulate(scope, reached) } else { reached }
    }
}
