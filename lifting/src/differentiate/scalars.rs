//! The derivatives of arithmetic.

use super::Sweep;
use super::formula::{FormulaId, Formulas};
use super::term::{Binder, Term};
use crate::nested::{Node, NodeId, Op};
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::UnaryOp::{self, *};
use std::cell::RefCell;

impl Sweep<'_> {
    pub(super) fn arithmetic(&mut self, id: NodeId, node: &Node, scope: &[Binder], gradient: FormulaId) {
        let (args, result) = (self.values(&node.args), self.value(id));
        let calculus = Calculus { like: result, formulas: RefCell::new(&mut self.f) };
        let shares = match node.op {
            Op::Unary(op) => [calculus.of_unary(op, args[0], result, gradient), None],
            Op::Binary(op) => calculus.of_binary(op, args[0], args[1], result, gradient).map(Some),
            _ => [self.b.ty(node.args[0]).scalar().map(|from| calculus.apply(Op::Cast(from), &[gradient])), None],
        };
        for (&arg, share) in node.args.iter().zip(shares) {
            share.into_iter().for_each(|share| self.send(arg, Term::new(scope, share)));
        }
    }
}

/// Writes formulas as nested expressions, with numbers of the type of `like`.
struct Calculus<'a, 'b> {
    formulas: RefCell<&'a mut Formulas<'b>>,
    like: FormulaId,
}

impl Calculus<'_, '_> {
    /// The gradient of `x`, where `y = op(x)` has the gradient `d`; `None` if it is zero wherever there is one.
    fn of_unary(&self, op: UnaryOp, x: FormulaId, y: FormulaId, d: FormulaId) -> Option<FormulaId> {
        let (zero, one) = (self.number(0.0), self.number(1.0));
        let times = |slope| self.binary(Mul, d, slope);
        Some(match op {
            Neg => self.unary(Neg, d),
            Abs => {
                let unless_positive = self.select(self.binary(Lt, x, zero), self.unary(Neg, d), zero);
                self.select(self.binary(Lt, zero, x), d, unless_positive)
            }
            Sqrt => self.binary(Div, d, self.binary(Add, y, y)),
            Exp => times(y),
            ExpM1 => times(self.unary(Exp, x)),
            Ln => self.binary(Div, d, x),
            Ln1p => self.binary(Div, d, self.binary(Add, one, x)),
            Tanh => times(self.binary(Sub, one, self.binary(Mul, y, y))),
            Erf => {
                let bell = self.unary(Exp, self.unary(Neg, self.binary(Mul, x, x)));
                times(self.binary(Mul, self.number(std::f64::consts::FRAC_2_SQRT_PI), bell))
            }
            Sin => times(self.unary(Cos, x)),
            Cos => self.unary(Neg, times(self.unary(Sin, x))),
            Floor | Ceil | Round | Not => return None,
        })
    }

    /// The gradients of `a` and `b`, where `y = a op b` has the gradient `d`.
    fn of_binary(&self, op: BinaryOp, a: FormulaId, b: FormulaId, y: FormulaId, d: FormulaId) -> [FormulaId; 2] {
        let (zero, one) = (self.number(0.0), self.number(1.0));
        let times = |slope| self.binary(Mul, d, slope);
        match op {
            Add => [d, d],
            Sub => [d, self.unary(Neg, d)],
            Mul => [times(b), times(a)],
            Div => {
                let of_a = self.binary(Div, d, b);
                [of_a, self.unary(Neg, self.binary(Mul, of_a, y))]
            }
            Rem => [d, times(self.unary(Round, self.binary(Div, self.binary(Sub, y, a), b)))],
            Min | Max => {
                // A tie goes to `a`, and so does its NaN.
                let a_wins = self.binary(Or, self.binary(Eq, y, a), self.binary(Ne, a, a));
                [self.select(a_wins, d, zero), self.select(a_wins, zero, d)]
            }
            Pow => {
                // `0^b` is flat in `b`, and `a^0` in `a`, but the plain formulas give 0 × ∞ there.
                let is_zero = |x| self.binary(Eq, x, zero);
                let lower = self.select(self.binary(And, is_zero(a), is_zero(b)), one, self.binary(Sub, b, one));
                let log = self.unary(Ln, self.select(is_zero(a), one, a));
                [times(self.binary(Mul, b, self.binary(Pow, a, lower))), times(self.binary(Mul, y, log))]
            }
            _ => unreachable!("{op:?} gives no float"),
        }
    }

    fn apply(&self, op: Op, args: &[FormulaId]) -> FormulaId {
        self.formulas.borrow_mut().apply(op, args)
    }

    fn number(&self, value: f64) -> FormulaId {
        self.formulas.borrow_mut().number_like(self.like, value)
    }

    fn unary(&self, op: UnaryOp, x: FormulaId) -> FormulaId {
        self.apply(Op::Unary(op), &[x])
    }

    fn binary(&self, op: BinaryOp, a: FormulaId, b: FormulaId) -> FormulaId {
        self.apply(Op::Binary(op), &[a, b])
    }

    fn select(&self, condition: FormulaId, yes: FormulaId, no: FormulaId) -> FormulaId {
        self.apply(Op::Select, &[condition, yes, no])
    }
}
