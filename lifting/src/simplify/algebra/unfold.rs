//! Turns nodes into [terms](super::terms): a map is inlined where it is read, and a check becomes a condition.
//!
//! `None` means that the nodes do something else that can fail or loop, or that they are too many.

use super::terms::{ABSTRACT, Form, Loop, STATE, Term, Terms};
use crate::nested::{NodeId, Op, Program, RegionId};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, ScalarValue};
use rustc_hash::FxHashMap;

/// Keeps the pass linear.
const MOST_NODES: usize = 128;

pub struct Unfolder<'p> {
    program: &'p Program,
    /// The one map from around the consumer that is inlined.
    producer: Option<NodeId>,
    scopes: Vec<Scope>,
    visited: usize,
    pub terms: Terms,
}

/// One call of a region.
struct Scope {
    region: RegionId,
    parent: Option<usize>,
    values: FxHashMap<NodeId, Term>,
}

impl<'p> Unfolder<'p> {
    pub fn new(program: &'p Program, producer: Option<NodeId>) -> Self {
        Self { program, producer, scopes: Vec::new(), visited: 0, terms: Terms::default() }
    }

    /// A node from around the consumer.
    pub fn outer(&mut self, node: NodeId) -> Term {
        self.terms.add(if Some(node) == self.producer { Form::Closure(node, None) } else { Form::Outer(node) })
    }

    /// The result of one of the consumer's regions, where some of its nodes, its parameters among them, are `given`.
    pub fn call(&mut self, region: RegionId, given: &[(NodeId, Term)]) -> Option<Term> {
        self.call_in(None, region, given)
    }

    fn call_in(&mut self, parent: Option<usize>, region: RegionId, given: &[(NodeId, Term)]) -> Option<Term> {
        self.scopes.push(Scope { region, parent, values: given.iter().copied().collect() });
        self.value(self.program.regions[region].result, Some(self.scopes.len() - 1))
    }

    pub fn len(&mut self, array: Term) -> Option<Term> {
        match *self.terms.form(array) {
            Form::Closure(map, scope) => self.value(self.program.nodes[map].args[0], scope),
            Form::Group(_) => Some(self.terms.add(Form::Count)),
            _ => {
                let len = self.terms.apply(Op::Len, &[array]);
                Some(self.terms.initial(len))
            }
        }
    }

    pub fn element(&mut self, array: Term, position: Term) -> Option<Term> {
        match *self.terms.form(array) {
            Form::Closure(map, scope) => {
                let body = self.program.nodes[map].regions[0];
                self.call_in(scope, body, &[(self.program.regions[body].params[0], position)])
            }
            // One element stands for all only in a loop over the whole group.
            Form::Group(element) => {
                let &Form::Index(index) = self.terms.form(position) else { return None };
                (*self.terms.form(self.terms.extent(index)) == Form::Count).then_some(element)
            }
            _ => Some(self.terms.apply(Op::At, &[array, position])),
        }
    }

    /// A new loop over an array, its index, and the element there.
    pub fn elements(&mut self, array: Term) -> Option<(Loop, Term, Term)> {
        let len = self.len(array)?;
        let (index, position) = self.terms.open(len)?;
        Some((index, position, self.element(array, position)?))
    }

    fn value(&mut self, id: NodeId, scope: Option<usize>) -> Option<Term> {
        let mut around = std::iter::successors(scope, |&scope| self.scopes[scope].parent);
        let Some(scope) = around.find(|&scope| self.scopes[scope].region == self.program.nodes[id].home) else {
            return Some(self.outer(id));
        };
        if let Some(&term) = self.scopes[scope].values.get(&id) {
            return Some(term);
        }
        self.visited += 1;
        let term = (self.visited <= MOST_NODES).then(|| self.unfold(id, scope))??;
        self.scopes[scope].values.insert(id, term);
        Some(term)
    }

    fn unfold(&mut self, id: NodeId, scope: usize) -> Option<Term> {
        let (nodes, node) = (&self.program.nodes, &self.program.nodes[id]);
        let args: Vec<Term> = node.args.iter().map(|&arg| self.value(arg, Some(scope))).collect::<Option<_>>()?;
        let operand = node.args.first().and_then(|&first| nodes[first].ty.scalar());
        let is_float = node.ty.scalar().is_some_and(ScalarType::is_float);
        let cannot_fail = match node.op {
            Op::Narrow(_) | Op::Bits | Op::Select => true,
            Op::Unary(op) => !op.can_fail(operand?),
            Op::Binary(op) => !op.can_fail(operand?),
            Op::Cast(to) => !operand?.cast_can_fail(to),
            _ => false,
        };
        // No length or position may follow from the floats of a state, which change.
        let barred = if is_float { ABSTRACT } else { ABSTRACT | STATE };
        match node.op {
            Op::Map => Some(self.terms.add(Form::Closure(id, Some(scope)))),
            Op::Len => self.len(args[0]),
            Op::At => self.element(args[0], args[1]),
            Op::Tuple => Some(self.terms.apply(node.op, &args)),
            Op::Field(_) => {
                let field = self.terms.apply(node.op, &args);
                Some(if node.ty.scalar().is_some() && !is_float { self.terms.initial(field) } else { field })
            }
            Op::Require(_) => self.terms.require(args[1]).map(|()| args[0]),
            Op::SameLength => {
                let length = self.terms.uniform(args[0])?;
                self.terms.require_that(BinaryOp::Eq, args[1], length).map(|()| length)
            }
            Op::Bounds => self.position(args[0], operand?, args[1]),
            Op::Reduce(Reduction::Sum) if is_float => {
                let (index, _, element) = self.elements(args[0])?;
                Some(self.terms.reduce(Reduction::Sum, index, element))
            }
            op if cannot_fail && !args.iter().any(|&arg| self.terms.has(arg, barred)) => {
                Some(self.terms.apply(op, &args))
            }
            _ => None,
        }
    }

    /// An index of the type `ty` as a position, on the condition that it is in `0..len`.
    fn position(&mut self, index: Term, ty: ScalarType, len: Term) -> Option<Term> {
        if ty.cast_can_fail(ScalarType::U64) {
            let zero = self.terms.literal(ScalarValue::from_int(ty, 0));
            self.terms.require_that(BinaryOp::Le, zero, index)?;
        }
        let position =
            if ty == ScalarType::U64 { index } else { self.terms.apply(Op::Narrow(ScalarType::U64), &[index]) };
        self.terms.require_that(BinaryOp::Lt, position, len).map(|()| position)
    }
}
