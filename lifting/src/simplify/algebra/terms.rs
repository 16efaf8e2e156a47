//! Formulas over loop indices, which can be nested in any order because every loop has one extent.

use crate::nested::{Args, Builder, NodeId, Op};
use crate::{Id, Table, ids::ids};
use flatwork_segmented::{BinaryOp, Reduction, ScalarValue};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

ids! {
    /// Names a formula. Equal ones have one name.
    Term "term",
    /// Names a loop's index.
    Loop "loop",
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Form {
    /// A node of the old program, from around what is unfolded.
    Outer(NodeId),
    Index(Loop),
    /// An operation that cannot fail.
    Apply(Op, SmallVec<[Term; 3]>),
    /// The array of a term at each index.
    Array(Loop, Term),
    /// The second if the first holds, and otherwise the third.
    If([Term; 3]),
    /// The state of a loop in some round. It starts as this, and keeps its shape and its integers.
    State(Term),
    /// A map of the old program that is not unfolded yet, in one of the unfolder's scopes.
    Closure(NodeId, Option<usize>),
    /// A group whose elements are all this.
    Group(Term),
    /// The length of that group.
    Count,
}

/// What a term has in it: a bit for each loop whose index it uses, and these.
pub type Contents = u32;
pub const STATE: Contents = 1 << 31;
pub const SUM: Contents = 1 << 30;
/// What has no node in the new program.
pub const ABSTRACT: Contents = 1 << 29;
const MOST_LOOPS: usize = 16;

impl Loop {
    pub fn bit(self) -> Contents {
        1 << self.index()
    }
}

#[derive(Default)]
pub struct Terms {
    forms: Table<Term, (Form, Contents)>,
    known: FxHashMap<Form, Term>,
    extents: Table<Loop, Term>,
    /// Each at one index of each loop, and then at all. It is safe to evaluate once those before it hold.
    conditions: Vec<(Term, Term)>,
}

impl Terms {
    pub fn form(&self, term: Term) -> &Form {
        &self.forms[term].0
    }

    /// Whether it has any of `contents`.
    pub fn has(&self, term: Term, contents: Contents) -> bool {
        self.forms[term].1 & contents != 0
    }

    pub fn add(&mut self, form: Form) -> Term {
        let of = |term: &Term| self.forms[*term].1;
        let contents = match &form {
            Form::Outer(_) => 0,
            Form::Index(index) => index.bit(),
            Form::Apply(op, args) => {
                args.iter().map(of).fold(SUM * u32::from(matches!(op, Op::Reduce(_))), |a, b| a | b)
            }
            Form::Array(index, element) => of(element) & !index.bit() | of(&self.extents[*index]),
            Form::If(parts) => parts.iter().map(of).fold(0, |a, b| a | b),
            Form::State(_) => STATE,
            Form::Closure(..) | Form::Group(_) | Form::Count => ABSTRACT,
        };
        *self.known.entry(form).or_insert_with_key(|form| self.forms.push((form.clone(), contents)))
    }

    pub fn apply(&mut self, op: Op, args: &[Term]) -> Term {
        match (op, args.first().map(|&first| self.form(first))) {
            (Op::Field(index), Some(Form::Apply(Op::Tuple, fields))) => fields[index as usize],
            _ => self.add(Form::Apply(op, args.into())),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Term, b: Term) -> Term {
        self.apply(Op::Binary(op), &[a, b])
    }

    pub fn literal(&mut self, value: impl Into<ScalarValue>) -> Term {
        self.apply(Op::Literal(value.into()), &[])
    }

    pub fn reduce(&mut self, reduction: Reduction, index: Loop, element: Term) -> Term {
        let array = self.add(Form::Array(index, element));
        self.apply(Op::Reduce(reduction), &[array])
    }

    /// The loop and the term of a sum.
    pub fn as_sum(&self, term: Term) -> Option<(Loop, Term)> {
        let Form::Apply(Op::Reduce(Reduction::Sum), args) = self.form(term) else { return None };
        if let &Form::Array(index, element) = self.form(args[0]) { Some((index, element)) } else { None }
    }

    /// The operands of `op`, which commutes, in both orders.
    pub fn operands(&self, term: Term, op: BinaryOp) -> impl Iterator<Item = (Term, Term)> + use<> {
        let orders = match self.form(term) {
            Form::Apply(found, args) if *found == Op::Binary(op) => Some([(args[0], args[1]), (args[1], args[0])]),
            _ => None,
        };
        orders.into_iter().flatten()
    }

    /// A new loop, on the condition that `extent` is the same at all indices.
    pub fn open(&mut self, extent: Term) -> Option<(Loop, Term)> {
        let extent = self.uniform(extent).filter(|_| self.extents.len() < MOST_LOOPS)?;
        let index = self.extents.push(extent);
        Some((index, self.add(Form::Index(index))))
    }

    pub fn extent(&self, index: Loop) -> Term {
        self.extents[index]
    }

    /// `term` where each index is 0, on the condition that it is that everywhere.
    pub fn uniform(&mut self, term: Term) -> Option<Term> {
        let zero = self.literal(0u64);
        for index in self.loops_in(term) {
            self.require_that(BinaryOp::Lt, zero, self.extents[index])?;
        }
        let first = self.replace(term, &|form| matches!(form, Form::Index(_)).then_some(zero));
        (!self.has(term, SUM) && self.require_that(BinaryOp::Eq, term, first).is_some()).then_some(first)
    }

    /// `term`, with the first state in place of any.
    pub fn initial(&mut self, term: Term) -> Term {
        self.replace(term, &|form| if let &Form::State(first) = form { Some(first) } else { None })
    }

    pub fn require_that(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<()> {
        if op == BinaryOp::Eq && a == b {
            return Some(());
        }
        let holds = self.binary(op, a, b);
        self.require(holds)
    }

    /// Makes it a condition that `holds` at all indices, if that can be tested beforehand.
    pub fn require(&mut self, holds: Term) -> Option<()> {
        let always =
            self.loops_in(holds).into_iter().rfold(holds, |all, index| self.reduce(Reduction::Min, index, all));
        self.conditions.extend(Some((holds, always)).filter(|condition| !self.conditions.contains(condition)));
        (!self.has(always, STATE | ABSTRACT)).then_some(())
    }

    pub fn conditions(&self) -> impl Iterator<Item = Term> {
        self.conditions.iter().map(|&(_, always)| always)
    }

    /// `term` at the indices of `inside` where the conditions hold, and `otherwise` at the rest.
    pub fn guarded(&mut self, term: Term, inside: Loop, otherwise: Term) -> Option<Term> {
        self.conditions.clone().into_iter().try_rfold(term, |term, (holds, _)| {
            (!self.has(holds, !inside.bit())).then(|| self.add(Form::If([holds, term, otherwise])))
        })
    }

    fn loops_in(&self, term: Term) -> Vec<Loop> {
        self.extents.iter().map(|(index, _)| index).filter(|index| self.has(term, index.bit())).collect()
    }

    /// `term`, with what `new` gives for the forms outside its arrays.
    fn replace(&mut self, term: Term, new: &dyn Fn(&Form) -> Option<Term>) -> Term {
        // Operands come first, so one sweep does it, however much they share.
        let mut needed = vec![false; term.index() + 1];
        needed[term.index()] = true;
        for id in (0..needed.len()).rev() {
            if let (true, Form::Apply(_, args)) = (needed[id], self.form(Term::new(id))) {
                args.iter().for_each(|arg| needed[arg.index()] = true);
            }
        }
        let mut replaced = FxHashMap::default();
        for old in (0..needed.len()).filter(|&id| needed[id]).map(Term::new) {
            let copy = match self.form(old).clone() {
                Form::Apply(op, args) => self.apply(op, &Vec::from_iter(args.iter().map(|arg| replaced[arg]))),
                form => new(&form).unwrap_or(old),
            };
            replaced.insert(old, copy);
        }
        replaced[&term]
    }

    /// `outer` gives the new program's node for an old one.
    pub fn emitter<'e, F: Fn(NodeId) -> NodeId>(&'e self, builder: &'e Builder, outer: F) -> Emitter<'e, F> {
        Emitter { terms: self, builder, outer, nodes: self.forms.map(|_| None) }
    }
}

/// Adds terms to the new program.
pub struct Emitter<'e, F> {
    terms: &'e Terms,
    builder: &'e Builder,
    outer: F,
    nodes: Table<Term, Option<NodeId>>,
}

impl<F: Fn(NodeId) -> NodeId> Emitter<'_, F> {
    pub fn emit(&mut self, term: Term) -> NodeId {
        let (terms, b) = (self.terms, self.builder);
        if let Some(node) = self.nodes[term].filter(|&node| b.is_visible(node)) {
            return node;
        }
        let node = match terms.form(term) {
            &Form::Outer(old) => (self.outer)(old),
            Form::Apply(op, args) => b.apply(*op, &args.iter().map(|&arg| self.emit(arg)).collect::<Args>()),
            &Form::Array(index, element) => b.generate(self.emit(terms.extents[index]), |position| {
                self.nodes[terms.known[&Form::Index(index)]] = Some(position);
                self.emit(element)
            }),
            &Form::If([holds, yes, no]) => {
                let (holds, sides) = (self.emit(holds), [yes, no].map(|side| b.region(&[], |_| self.emit(side))));
                b.apply_with(Op::Cond, &[holds], &sides)
            }
            _ => unreachable!("an identity leaves no free index, no state and nothing abstract"),
        };
        self.nodes[term] = Some(node);
        node
    }
}
