//! From "each reader adds at this position" to "each element is given this".
//!
//! | the position | the gradient of the element at `i` |
//! |---|---|
//! | a loop's index, or that with an offset | the term at the one index that gives `i` |
//! | the same for all the loops | their sum, if it is `i` |
//! | a place in a reshaped array | the term at the row `i / width` and the column `i % width` |
//! | that of an element that is repeated | the sum over its repeats |
//! | a place in a chunk | that of the chunks, end to end |
//! | any other, of a float | read from a scatter-add |
//! | any other, of a row | the sum over the [`readers`](super::readers) of `i` |

use super::formula::{Form, FormulaId, Var};
use super::term::{Binder, Position, Reach, Scope, Step, Term, by_field, loops};
use super::{Sweep, holds_floats};
use crate::nested::{NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::Type;

impl Sweep<'_> {
    /// The gradient of `node` as one value of its type, to be emitted or tabulated. What is no float is the node's own.
    pub(super) fn whole(&mut self, node: NodeId, scope: &[Binder], terms: Vec<Term>) -> FormulaId {
        let value = self.value(node);
        self.assemble(value, scope, terms)
    }

    pub(super) fn assemble(&mut self, like: FormulaId, scope: &[Binder], terms: Vec<Term>) -> FormulaId {
        match self.f[like].ty.clone() {
            ty if !holds_floats(&ty) => like,
            Type::Scalar(_) => self.total(scope, &terms).unwrap_or_else(|| self.f.number_like(like, 0.0)),
            Type::Tuple(fields) => {
                let field = |(terms, index)| {
                    let like = self.f.field(like, index);
                    self.assemble(like, scope, terms)
                };
                let fields: Vec<_> = by_field(terms, fields.len()).into_iter().zip(0..).map(field).collect();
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
                under(self.take_apart(&inside, element), Step::at(index, Reach::All)).collect()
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
        let (Position { index, reach }, own) = (term.pop_position(), self.f.var(own));
        term.binders = term.beyond(scope);
        let (free, is_last) = (loops(&term.binders), term.path.iter().all(|step| matches!(step, Step::Field(_))));
        let inverse = self.invert(index, own, &term.binders);
        let extent = inverse
            .filter(|_| reach != Reach::All)
            .map(|(place, _)| self.steadiest_length(term.binders[place].formula()));
        match (inverse, extent) {
            (Some((place, inverse)), None) => self.solve(&mut term, place, inverse),
            (Some((place, inverse)), Some(extent)) if !self.f.mentions(extent, &free) => {
                let within = self.f.binary(Lt, inverse, extent);
                // An offset, or a length, may be one that only a reader can compute.
                let needed = match inverse == own {
                    true if self.is_safe(extent, scope) => 0,
                    true => place,
                    false => term.binders.len(),
                };
                let reached = self.f.reaches(scope, &term.binders[..needed]);
                self.solve(&mut term, place, inverse);
                term.binders.insert(0, Binder::Guard(self.f.when(reached, within)));
            }
            _ if !self.f.mentions(index, &free) => {
                let (reached, is_read) = (self.f.reaches(scope, &term.binders), self.f.binary(Eq, own, index));
                term.binders.insert(0, Binder::Guard(self.f.when(reached, is_read)));
            }
            _ if reach == Reach::Grid && self.by_rows(&mut term, scope, index, own).is_some() => {}
            _ if reach == Reach::Repeated && self.by_repeats(&mut term, scope, index, own).is_some() => {}
            _ if is_last => {
                let chunked = (reach == Reach::Chunk).then(|| self.by_chunks(term.clone(), scope, index, len));
                let sums = chunked.flatten().unwrap_or_else(|| self.scatter(term.clone(), scope, index, len));
                (term.binders, term.value) = (Scope::new(), self.f.at(sums, own));
            }
            _ => self.group(&mut term, scope, index, len, own),
        }
        term.binders.splice(0..0, inside.iter().copied());
        term
    }

    /// Takes the loop at `place` out of the term, for its one index `value`.
    fn solve(&mut self, term: &mut Term, place: usize, value: FormulaId) {
        let var = term.binders.remove(place).var().expect("it is a loop");
        self.f.substitute_in(term, var, value);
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

    /// Takes out of the term the loops of a row and a column, for the one pair whose `index` is `own`.
    fn by_rows(&mut self, term: &mut Term, scope: &[Binder], index: FormulaId, own: FormulaId) -> Option<()> {
        let [start, column] = self.f.operands(index, WrappingAdd)?;
        let [row, stride] = self.f.operands(start, WrappingMul)?;
        let [row, column] = [self.loop_of(row, term)?, self.loop_of(column, term)?];
        (row != column && self.is_steady(stride, term, scope)).then_some(())?;
        for (var, op) in [(row, Div), (column, Rem)] {
            let value = self.f.binary(op, own, stride);
            self.solve(term, term.place_of(var)?, value);
        }
        Some(())
    }

    /// Narrows a loop of the term to the indices whose `index` is `own`.
    fn by_repeats(&mut self, term: &mut Term, scope: &[Binder], index: FormulaId, own: FormulaId) -> Option<()> {
        let [repeated, stride] = self.f.operands(index, Div)?;
        let ([times, _], var) = (self.f.operands(stride, Max)?, self.loop_of(repeated, term)?);
        self.is_steady(stride, term, scope).then_some(())?;
        let (place, repeat) = (term.place_of(var)?, self.f.fresh());
        term.binders[place] = Binder::Loop(repeat, times);
        let (start, repeat) = (self.f.binary(WrappingMul, own, stride), self.f.var(repeat));
        let position = self.f.binary(WrappingAdd, start, repeat);
        self.f.substitute_in(term, var, position);
        Some(())
    }

    /// The loop of the term whose index `index` is.
    fn loop_of(&self, index: FormulaId, term: &Term) -> Option<Var> {
        let Form::Var(var) = self.f[self.f.bare(index)].form else { return None };
        term.place_of(var).map(|_| var)
    }

    /// Whether `stride` is the same for all the loops of the term, and can be computed before them.
    fn is_steady(&mut self, stride: FormulaId, term: &Term, scope: &[Binder]) -> bool {
        !self.f.mentions(stride, &loops(&term.binders)) && self.is_safe(stride, scope)
    }

    /// The array of what the term adds to each of `len` floats, which it reaches chunk by chunk.
    fn by_chunks(&mut self, mut term: Term, scope: &[Binder], index: FormulaId, len: FormulaId) -> Option<FormulaId> {
        let [start, column] = self.f.operands(index, WrappingAdd)?;
        let [row, stride] = self.f.operands(start, WrappingMul)?;
        self.is_steady(stride, &term, scope).then_some(())?;
        let (vars, one) = ([self.f.fresh(), self.f.fresh()], self.f.literal(1u64));
        let (stride, own_row) = (self.f.binary(Max, stride, one), self.f.var(vars[0]));
        let (last, start) = (self.f.binary(WrappingSub, len, one), self.f.binary(WrappingMul, own_row, stride));
        let (last_row, left) = (self.f.binary(Div, last, stride), self.f.binary(WrappingSub, len, start));
        let (rows, has_rows) = (self.f.binary(WrappingAdd, last_row, one), self.f.is_positive(len));
        let (rows, columns) = (self.f.masked(has_rows, rows), self.f.binary(Min, stride, left));
        let inside = [scope, &[Binder::Loop(vars[0], rows), Binder::Loop(vars[1], columns)]].concat();
        term.path = vec![Step::at(column, Reach::All), Step::at(row, Reach::Unknown)];
        let term = self.transpose(term, &inside[..inside.len() - 1]);
        let term = self.transpose(term, &inside);
        let sum = self.total(&inside, &[term])?;
        let sums = self.list(&inside[scope.len()..], sum);
        Some(self.f.tabulate(scope, sums))
    }
}
