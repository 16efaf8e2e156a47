//! From "each reader adds at this position" to "each element is given this".
//!
//! | the position | the gradient of the element at `i` |
//! |---|---|
//! | a loop's index, or that with an offset | the term at the one index that gives `i` |
//! | the same for all the loops | their sum, if it is `i` |
//! | any other, of a float | read from a scatter-add |
//! | any other, of a row | the sum over the readers of `i`, which are grouped by one sort |
//!
//! Only the loops that the position depends on are scattered or grouped. So a row of features is never stored for each
//! of its readers: it is computed again, from the scalars that each reader leaves and the rows that they name.

use super::formula::{Form, FormulaId, Var, Vars};
use super::term::{Binder, Position, Scope, Step, Term, loops};
use super::{Sweep, holds_floats};
use crate::nested::{NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, Type};
use rustc_hash::{FxHashMap, FxHashSet};

impl Sweep<'_> {
    /// The gradient of `node` as one value of its type, to be emitted or tabulated. What is no float is the node's own.
    pub(super) fn whole(&mut self, node: NodeId, scope: &[Binder], terms: Vec<Term>) -> FormulaId {
        let value = self.value(node);
        self.assemble(value, scope, terms)
    }

    fn assemble(&mut self, like: FormulaId, scope: &[Binder], terms: Vec<Term>) -> FormulaId {
        match self.f[like].ty.clone() {
            ty if !holds_floats(&ty) => like,
            Type::Scalar(_) => self.total(scope, &terms).unwrap_or_else(|| self.f.number_like(like, 0.0)),
            Type::Tuple(fields) => {
                let mut by_field = vec![Vec::new(); fields.len()];
                for mut term in terms {
                    let Some(Step::Field(field)) = term.path.pop() else { unreachable!("the term is that of a tuple") };
                    by_field[field as usize].push(term);
                }
                let field = |(terms, index)| {
                    let like = self.f.field(like, index);
                    self.assemble(like, scope, terms)
                };
                let fields: Vec<_> = by_field.into_iter().zip(0..).map(field).collect();
                self.f.apply(Op::Tuple, &fields)
            }
            Type::Array(_) => {
                let (var, len) = (self.f.fresh(), self.f.len(like));
                let (inside, index) = ([scope, &[Binder::Loop(var, len)]].concat(), self.f.var(var));
                let terms = terms.into_iter().map(|term| self.transpose(term, &inside)).collect();
                let like = self.f.at(like, index);
                let element = self.assemble(like, &inside, terms);
                self.f.generate(var, len, element)
            }
        }
    }

    /// The sum of the terms of a float, if it has any.
    pub(super) fn total(&mut self, scope: &[Binder], terms: &[Term]) -> Option<FormulaId> {
        let sums: Vec<_> = terms.iter().map(|term| self.f.sum(&term.beyond(scope), term.value)).collect();
        sums.into_iter().reduce(|total, sum| self.f.binary(Add, total, sum))
    }

    /// Hands `node` a gradient that is one value of its type and shape.
    pub(super) fn send_whole(&mut self, node: NodeId, scope: &[Binder], gradient: FormulaId) {
        for term in self.take_apart(scope, gradient) {
            self.send(node, term);
        }
    }

    /// A term for each float in the type of `gradient`.
    pub(super) fn take_apart(&mut self, scope: &[Binder], gradient: FormulaId) -> Vec<Term> {
        let under = |terms: Vec<Term>, step| terms.into_iter().map(move |term| term.under(step));
        match self.f[gradient].ty.clone() {
            ty if !holds_floats(&ty) => Vec::new(),
            Type::Scalar(_) => vec![Term::new(scope, gradient)],
            Type::Tuple(fields) => {
                let field = |index| {
                    let part = self.f.field(gradient, index);
                    under(self.take_apart(scope, part), Step::Field(index))
                };
                (0..fields.len() as u32).flat_map(field).collect()
            }
            Type::Array(_) => {
                let (inside, index) = self.over(scope, gradient);
                let element = self.f.at(gradient, index);
                under(self.take_apart(&inside, element), Step::Index(Position { index, covers: true })).collect()
            }
        }
    }

    /// `scope` with a new loop over `array`, and that loop's index.
    pub(super) fn over(&mut self, scope: &[Binder], array: FormulaId) -> (Scope, FormulaId) {
        let var = self.f.fresh();
        ([scope, &[Binder::Loop(var, self.f.len(array))]].concat(), self.f.var(var))
    }

    /// Turns the term of an array into one of its element. `inside` is the array's scope and then a loop over it.
    pub(super) fn transpose(&mut self, mut term: Term, inside: &[Binder]) -> Term {
        let [ref scope @ .., Binder::Loop(own, len)] = *inside else { unreachable!("the last binder is a loop") };
        let (Position { index, covers }, own) = (term.pop_position(), self.f.var(own));
        term.binders = term.beyond(scope);
        let free = loops(&term.binders);
        let inverse = self.invert(index, own, &term.binders);
        match inverse {
            Some((place, inverse)) if covers => {
                let var = term.binders.remove(place).var().expect("it is a loop");
                self.f.substitute_in(&mut term, var, inverse);
            }
            Some((place, inverse)) if !self.f.mentions(term.binders[place].formula(), &free) => {
                // An offset may be one that only a reader can compute.
                let needed = if inverse == own { place } else { term.binders.len() };
                let reached = self.f.reaches(scope, &term.binders[..needed]);
                let Binder::Loop(var, extent) = term.binders.remove(place) else { unreachable!("it is a loop") };
                self.f.substitute_in(&mut term, var, inverse);
                let within = self.f.binary(Lt, inverse, extent);
                term.binders.insert(0, Binder::Guard(self.f.when(reached, within)));
            }
            _ if !self.f.mentions(index, &free) => {
                let (reached, is_read) = (self.f.reaches(scope, &term.binders), self.f.binary(Eq, own, index));
                term.binders.insert(0, Binder::Guard(self.f.when(reached, is_read)));
            }
            _ if term.path.iter().all(|step| matches!(step, Step::Field(_))) => {
                let sums = self.scatter(&mut term, scope, index, len);
                term.value = self.f.at(sums, own);
            }
            _ => self.group(&mut term, scope, index, len, own),
        }
        term.binders.splice(0..0, inside.iter().copied());
        term
    }

    /// If `index` follows one of the loops of `binders` step by step: that loop's place, and its index where `index` is
    /// `own`, in wrapping arithmetic.
    pub(super) fn invert(
        &mut self,
        index: FormulaId,
        own: FormulaId,
        binders: &[Binder],
    ) -> Option<(usize, FormulaId)> {
        let (index, free) = (self.f.bare(index), loops(binders));
        let (op, a, b) = match (self.f[index].form, &self.f[index].args[..]) {
            (Form::Var(var), _) => return Some((binders.iter().position(|binder| binder.var() == Some(var))?, own)),
            (Form::Apply(Op::Binary(op)), &[a, b]) if self.f[index].ty == Type::SIZE => (op, a, b),
            _ => return None,
        };
        let (operand, wanted) = match (op, self.f.mentions(a, &free), self.f.mentions(b, &free)) {
            (Add | WrappingAdd, true, false) => (a, self.f.binary(WrappingSub, own, b)),
            (Add | WrappingAdd, false, true) => (b, self.f.binary(WrappingSub, own, a)),
            (Sub | WrappingSub, true, false) => (a, self.f.binary(WrappingAdd, own, b)),
            (Sub | WrappingSub, false, true) => (b, self.f.binary(WrappingSub, a, own)),
            _ => return None,
        };
        crate::with_stack(|| self.invert(operand, wanted, binders))
    }

    /// The array of what the term adds to each of `len` floats. It leaves the term no binders.
    fn scatter(&mut self, term: &mut Term, scope: &[Binder], index: FormulaId, len: FormulaId) -> FormulaId {
        let (b, readers) = (self.b, self.take_readers(term, index));
        let (position, value) = (self.checked(index, len), self.f.sum(&std::mem::take(&mut term.binders), term.value));
        let pair = self.f.apply(Op::Tuple, &[position, value]);
        let pairs = self.list(&readers, pair);
        self.f.compute(scope, &[pairs, len], |operands| b.apply(Op::ScatterAdd, operands))
    }

    /// Makes the term loop over the readers of the element `own`, of `len`.
    fn group(&mut self, term: &mut Term, scope: &[Binder], index: FormulaId, len: FormulaId, own: FormulaId) {
        let (b, readers) = (self.b, self.take_readers(term, index));
        let vars = loops(&readers);
        let mut kept: Vec<_> = vars.iter().map(|&var| self.f.var(var)).collect();
        let mut fields = kept.clone();
        if term.binders.iter().all(|binder| binder.var().is_some()) {
            let reached = self.f.reaches(&[scope, &readers].concat(), &term.binders);
            for scalar in self.scalars_of_readers(term, index, &vars) {
                kept.push(scalar);
                fields.push(self.f.when(reached, scalar));
            }
        }
        // Narrow keys sort faster.
        let key = Some(self.f.bare(index)).filter(|&key| self.f[key].ty == ScalarType::U32.into()).unwrap_or(index);
        let record = self.f.apply(Op::Tuple, &fields);
        let pair = self.f.apply(Op::Tuple, &[key, record]);
        let pairs = self.list(&readers, pair);
        let groups = self.f.compute(scope, &[pairs, len], |operands| b.group(operands[0], operands[1]));

        let group = self.f.at(groups, own);
        let (reader, place) = self.over(&[], group);
        let record = self.f.at(group, place);
        let mut done: FxHashMap<_, _> =
            kept.into_iter().zip(0..).map(|(old, k)| (old, self.f.field(record, k))).collect();
        done.insert(index, own);
        self.f.replace_in(term, &vars, &mut done);
        term.binders.splice(0..0, reader);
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

    /// Takes from the term the binders that it takes to compute `index`, and gives them.
    fn take_readers(&mut self, term: &mut Term, index: FormulaId) -> Scope {
        let mut needed: Vars = self.f[index].vars.clone();
        let last = term.binders.iter().rposition(|binder| binder.var().is_some_and(|var| needed.contains(&var)));
        let last = last.expect("the index depends on a loop");
        let guards = term.binders[last + 1..].iter().take_while(|binder| binder.var().is_none()).count();
        let mut readers: Scope = term.binders.drain(..=last + guards).collect();
        for binder in readers.iter_mut().rev() {
            if let Binder::Loop(var, len) = *binder
                && !needed.contains(&var)
            {
                term.binders.insert(0, std::mem::replace(binder, Binder::Guard(self.f.is_positive(len))));
            }
            needed.extend(self.f[binder.formula()].vars.iter().copied());
        }
        readers
    }

    /// The array of `element` at each index of `binders`.
    fn list(&mut self, binders: &[Binder], element: FormulaId) -> FormulaId {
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

    /// `index`, checked again. The function's own checks may run later than the gradient, and a scatter trusts it.
    fn checked(&mut self, index: FormulaId, len: FormulaId) -> FormulaId {
        let bare = self.f.bare(index);
        self.f.apply(Op::Bounds, &[bare, len])
    }
}
