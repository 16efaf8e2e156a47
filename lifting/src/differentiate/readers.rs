//! Positions that no formula inverts. The *readers* are listed: the indices of the loops that the position depends on.
//!
//! The other loops stay loops. So a row of features is never stored for each of its readers: the readers are grouped by
//! one sort, and the row is computed again from the scalars that each has left and the rows that those name.

use super::Sweep;
use super::formula::{Form, FormulaId, Var, Vars};
use super::term::{Binder, Scope, Term, loops};
use crate::nested::{Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::ScalarType;
use rustc_hash::{FxHashMap, FxHashSet};

/// For each index of `scope`, the `readers` are put in `len` groups by their `key`.
struct Sort {
    scope: Scope,
    readers: Scope,
    key: FormulaId,
    len: FormulaId,
}

impl Sweep<'_> {
    /// The array of what the term adds to each of `len` floats.
    pub(super) fn scatter(&mut self, mut term: Term, scope: &[Binder], index: FormulaId, len: FormulaId) -> FormulaId {
        let (b, readers) = (self.b, self.take_readers(&mut term, index, None));
        // The function's own checks may run later than this, and a scatter trusts its positions.
        let position = self.f.apply(Op::Bounds, &[self.f.bare(index), len]);
        let value = self.f.sum(&term.binders, term.value);
        let pair = self.f.apply(Op::Tuple, &[position, value]);
        let pairs = self.list(&readers, pair);
        self.f.compute(scope, &[pairs, len], |operands| b.apply(Op::ScatterAdd, operands))
    }

    /// Makes the term loop over the readers of the element `own`, of `len`.
    pub(super) fn group(
        &mut self,
        term: &mut Term,
        scope: &[Binder],
        index: FormulaId,
        len: FormulaId,
        own: FormulaId,
    ) {
        let bare = self.f.bare(index);
        let is_unsigned = matches!(self.f[bare].ty.scalar(), Some(ScalarType::U32 | ScalarType::U64));
        let key = self.steadiest(if is_unsigned { bare } else { index });
        let (b, readers) = (self.b, self.take_readers(term, key, Some(scope)));
        let (vars, own_sort) = (loops(&readers), Sort { scope: scope.to_vec(), readers, key, len });
        let (is_shared, Sort { scope, readers, key, len }) = match self.shared(&own_sort) {
            Some(shared) => (true, shared),
            None => (false, own_sort),
        };
        let mut kept: Vec<_> = vars.iter().map(|&var| self.f.var(var)).collect();
        let mut fields = kept.clone();
        if !is_shared && term.binders.iter().all(|binder| binder.var().is_some()) {
            let reached = self.f.reaches(&[&scope[..], &readers].concat(), &term.binders);
            for scalar in self.scalars_of_readers(term, index, &vars) {
                kept.push(scalar);
                fields.push(self.f.when(reached, scalar));
            }
        }
        let record = self.f.apply(Op::Tuple, &fields);
        let pair = self.f.apply(Op::Tuple, &[key, record]);
        let pairs = self.list(&readers, pair);
        let groups = self.f.compute(&scope, &[pairs, len], |operands| b.group_within(operands[0], operands[1]));

        let group = self.f.at(groups, own);
        let (reader, place) = self.over(&[], group);
        let record = self.f.at(group, place);
        let mut done: FxHashMap<_, _> =
            kept.into_iter().zip(0..).map(|(old, k)| (old, self.f.field(record, k))).collect();
        done.insert(index, own);
        self.f.replace_in(term, &vars, &mut done);
        term.binders.splice(0..0, reader);
    }

    /// The same sort, once for all of the last loop of its scope, as the heads of a layer share their graph.
    fn shared(&mut self, sort: &Sort) -> Option<Sort> {
        let [ref outer @ .., Binder::Loop(var, count)] = sort.scope[..] else { return None };
        let (key, len) = (self.without(sort.key, var)?, self.without(sort.len, var)?);
        let readers = sort.readers.iter().map(|&binder| match binder {
            Binder::Loop(own, len) => Some(Binder::Loop(own, self.without(len, var)?)),
            Binder::Guard(condition) => Some(Binder::Guard(self.without(condition, var)?)),
        });
        let (readers, mut scope) = (readers.collect::<Option<Scope>>()?, outer.to_vec());
        // Inside another loop, a sort that no one needs could cost more than all the rest.
        let is_free = loops(outer).is_empty() && self.is_safe(len, outer);
        if !is_free || !self.are_safe(&[outer, &readers].concat(), outer.len(), key) {
            scope.push(Binder::Guard(self.f.is_positive(count)));
        }
        Some(Sort { scope, readers, key, len })
    }

    /// The largest scalars in the term's value that vary with the readers `vars` and with none of its own loops.
    fn scalars_of_readers(&self, term: &Term, index: FormulaId, vars: &[Var]) -> Vec<FormulaId> {
        let (inner, mut found) = (loops(&term.binders), Vec::new());
        let (mut seen, mut pending) = (FxHashSet::default(), vec![term.value]);
        while let Some(id) = pending.pop() {
            let formula = &self.f[id];
            if id == index || !self.f.mentions(id, vars) || !seen.insert(id) {
                continue;
            }
            match formula.form {
                _ if matches!(self.f[self.f.bare(id)].form, Form::Var(_)) => {}
                Form::Apply(Op::Len) => {}
                _ if formula.ty.scalar().is_some() && !self.f.mentions(id, &inner) => found.push(id),
                // A side may fail where it is not taken.
                Form::Branch | Form::When => pending.push(formula.args[0]),
                _ => pending.extend(&formula.args),
            }
        }
        found
    }

    /// Takes from the term the binders that it takes to compute `index`, and gives them. If the `scope` around them is
    /// given, there may be readers too that the function never reaches, since a loop that stays behind is empty.
    pub(super) fn take_readers(&mut self, term: &mut Term, index: FormulaId, scope: Option<&[Binder]>) -> Scope {
        let mut needed: Vars = self.f[index].vars.clone();
        let mut readers: Scope = term.binders.drain(..term.after_loops(&needed)).collect();
        for place in (0..readers.len()).rev() {
            match readers[place] {
                Binder::Loop(var, len) if needed.contains(&var) => {
                    // A length that a zip has checked may depend on a loop that nothing else needs.
                    let others = loops(&readers[..place]).into_iter().filter(|other| !needed.contains(other));
                    let len = others.fold(len, |len, other| self.without(len, other).unwrap_or(len));
                    readers[place] = Binder::Loop(var, len);
                }
                Binder::Loop(_, len) => {
                    term.binders.insert(0, readers.remove(place));
                    if scope.is_some_and(|scope| self.are_safe(&[scope, &readers].concat(), scope.len() + place, index))
                    {
                        continue;
                    }
                    readers.insert(place, Binder::Guard(self.f.is_positive(len)));
                }
                Binder::Guard(_) => {}
            }
            needed.extend(self.f[readers[place].formula()].vars.iter().copied());
        }
        readers
    }

    /// Whether the binders from `first` on, and then `index`, can be computed wherever those before them hold.
    fn are_safe(&mut self, binders: &[Binder], first: usize, index: FormulaId) -> bool {
        (first..binders.len()).all(|place| self.is_safe(binders[place].formula(), &binders[..place]))
            && self.is_safe(index, binders)
    }

    /// The array of `element` at each index of `binders`.
    pub(super) fn list(&mut self, binders: &[Binder], element: FormulaId) -> FormulaId {
        if binders.is_empty() {
            let (var, one) = (self.f.fresh(), self.f.literal(1u64));
            return self.f.generate(var, one, element);
        }
        binders.iter().rev().enumerate().fold(element, |inner, (depth, &binder)| {
            let rows = match binder {
                Binder::Loop(var, len) => self.f.generate(var, len, inner),
                Binder::Guard(condition) => {
                    let (var, count) = (self.f.fresh(), self.f.apply(Op::Cast(ScalarType::U64), &[condition]));
                    self.f.generate(var, count, inner)
                }
            };
            if depth == 0 { rows } else { self.f.apply(Op::Concat, &[rows]) }
        })
    }
}

impl Builder {
    /// As [`Builder::group`], for unsigned keys, but one that is too great is left out. So the sort needs the keys alone,
    /// and is constant if they are.
    fn group_within(&self, pairs: NodeId, len: NodeId) -> NodeId {
        let (keys, zero) = (self.column(pairs, 0), self.literal(0u64));
        let order = self.argsort(keys);
        // Stored, so that each group is read in order.
        let arranged = |xs| self.map(order, |i| self.each(self.read(xs, i), &mut |x| self.keep(x)));
        // Only this step, of one pair for each distinct key, needs `len`.
        let sizes = self.map(self.runs(arranged(keys), |key| key), |run| {
            self.tuple(&[self.binary(Min, self.narrow(self.read(run, zero), ScalarType::U64), len), self.len(run)])
        });
        let counts = self.apply(Op::Scatter, &[sizes, self.repeat(zero, self.successor(len))]);
        let (starts, sorted) = (self.prefix_sum(counts), arranged(self.column(pairs, 1)));
        self.generate(len, |row| self.window(sorted, self.read(starts, row), self.read(counts, row)))
    }
}
