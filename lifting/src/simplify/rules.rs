//! The rewrite rules. Each looks at a bounded part of the graph, and gives a node that means the same or `None`.

use super::{Rewriter, algebra};
use crate::nested::{NodeId, Op, RegionId, evaluate};
use flatwork_segmented::{BinaryOp, ScalarValue, UnaryOp};
use smallvec::{SmallVec, smallvec};

/// A node about to be added. Its operands and regions are already simplified.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub op: Op,
    pub args: &'a [NodeId],
    pub regions: &'a [RegionId],
}

type Rule = fn(&mut Rewriter, Candidate) -> Option<NodeId>;

/// The first rule that applies wins.
pub(super) const RULES: &[Rule] = &[
    fold_constants,
    neutral_operand,
    double_negation,
    needless_cast,
    known_condition,
    field_of_tuple,
    tuple_of_fields,
    known_length,
    copying_map,
    element_of_trivial_map,
    lengths_already_joined,
    position_in_bounds,
];

type Identity = fn(&algebra::Survey, NodeId) -> Option<algebra::Rewrite>;

/// The rules that pay only where a matrix has one use, and so need a look at the whole program.
pub(super) const IDENTITIES: &[Identity] =
    &[algebra::product_times_vector, algebra::sums_of_groups, algebra::sum_of_outer_products];

/// `2 + 3` is `5`. What would fail stays, to fail if it is ever run.
fn fold_constants(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let value = match (node.op, node.args) {
        (Op::Unary(op), &[x]) => evaluate::unary(op, r.literal(x)?),
        (Op::Binary(op), &[a, b]) => evaluate::binary(op, r.literal(a)?, r.literal(b)?),
        (Op::Cast(to) | Op::Narrow(to), &[x]) => evaluate::cast(r.literal(x)?, to),
        (Op::Bits, &[x]) => Some(evaluate::bits(r.literal(x)?)),
        (Op::Bounds, &[index, len]) => evaluate::bounds(r.literal(index)?, r.literal(len)?),
        _ => None,
    };
    Some(r.builder.literal(value?))
}

/// `x * 1` and the like are `x`. A float `x + 0.0` is not, for `x = -0.0`.
fn neutral_operand(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    use BinaryOp::*;
    let (Op::Binary(op), &[a, b]) = (node.op, node.args) else { return None };
    let ty = r.literal(a).or(r.literal(b))?.ty();
    let (neutral, commutes) = match op {
        Mul | WrappingMul => (1, true),
        Div => (1, false),
        Add | WrappingAdd | Or | Xor if !ty.is_float() => (0, true),
        Sub | WrappingSub | Shl | Shr => (0, false),
        And => (!0, true),
        _ => return None,
    };
    let is_neutral = |operand| r.literal(operand) == Some(ScalarValue::from_int(ty, neutral));
    is_neutral(b).then_some(a).or((commutes && is_neutral(a)).then_some(b))
}

/// `!!x` is `x`.
fn double_negation(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Unary(UnaryOp::Not), &[x]) = (node.op, node.args) else { return None };
    operand_of(r, x, |op| op == node.op)
}

/// A cast to the type that a value has, or had before it was narrowed, is that value.
fn needless_cast(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Cast(to) | Op::Narrow(to), &[x]) = (node.op, node.args) else { return None };
    [x, before_narrowing(r, x)].into_iter().find(|&source| r.builder.ty(source).scalar() == Some(to))
}

/// `select(true, a, b)` and `require(a, true)` are `a`. A scalar `select` needs both sides, so `b` must not fail.
fn known_condition(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    match (node.op, node.args) {
        (Op::Select, &[condition, yes, no]) => {
            let (chosen, other) = if r.literal(condition)?.get() { (yes, no) } else { (no, yes) };
            (r.builder.ty(other).scalar().is_none() || !r.may_fail(other)).then_some(chosen)
        }
        (Op::Require(_), &[value, ok, ..]) => r.literal(ok)?.get::<bool>().then_some(value),
        _ => None,
    }
}

/// `(a, b).0` is `a`.
fn field_of_tuple(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Field(index), &[tuple]) = (node.op, node.args) else { return None };
    r.builder.inspect(|program| {
        let tuple = &program.nodes[tuple];
        (tuple.op == Op::Tuple).then(|| tuple.args[index as usize])
    })
}

/// `(t.0, t.1)` is `t`, if those are all its fields.
fn tuple_of_fields(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Tuple, &[first, ..]) = (node.op, node.args) else { return None };
    let source = |field, index| operand_of(r, field, |op| op == Op::Field(index));
    let tuple = source(first, 0)?;
    let in_order = node.args.iter().zip(0..).all(|(&field, index)| source(field, index) == Some(tuple));
    (in_order && r.builder.ty(tuple).fields()?.len() == node.args.len()).then_some(tuple)
}

/// `len(map(n) { .. })` is `n`, and likewise for scans, sorts and scatters.
fn known_length(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Len, [array]) = (node.op, node.args) else { return None };
    r.lengths.get(array).copied()
}

/// `map(len(xs)) { i -> xs[i] }` is `xs`.
fn copying_map(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Map, &[len], &[body]) = (node.op, node.args, node.regions) else { return None };
    let (position, element) = position_and_element(r, body);
    let (Op::At, args) = r.definition(element) else { return None };
    let array = args[0];
    (args[1] == position && !stands_in(r, array, body) && r.apply(Op::Len, &[array]) == len).then_some(array)
}

/// `range(n)[i]` is `i`, and `repeat(x, n)[i]` is `x` unless that would drop a failing check of `i`.
fn element_of_trivial_map(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::At, &[array, index]) = (node.op, node.args) else { return None };
    let body = r.builder.inspect(|program| {
        let array = &program.nodes[array];
        (array.op == Op::Map).then(|| array.regions[0])
    })?;
    let (position, element) = position_and_element(r, body);
    if !stands_in(r, element, body) {
        (!r.may_fail(index)).then_some(element)
    } else if element == position {
        Some(index)
    } else {
        (before_narrowing(r, element) == position).then(|| r.apply(r.definition(element).0, &[index]))
    }
}

/// `same_length(a, a)` is `a`, and `same_length(same_length(a, b), b)` is `same_length(a, b)`.
fn lengths_already_joined(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::SameLength, &[a, b]) = (node.op, node.args) else { return None };
    implies(r, a, b).then_some(a).or_else(|| implies(r, b, a).then_some(b))
}

/// In `map(n) { i -> .. }`, `bounds(i, n)` is `i`.
fn position_in_bounds(r: &mut Rewriter, node: Candidate) -> Option<NodeId> {
    let (Op::Bounds, &[index, len]) = (node.op, node.args) else { return None };
    let position = before_narrowing(r, index);
    implies(r, *r.lengths.get(&position)?, len).then_some(position)
}

/// Whether computing the length `checked` proves that `other` is the same, and does not fail.
fn implies(r: &Rewriter, checked: NodeId, other: NodeId) -> bool {
    let known = joined_lengths(r, checked);
    known.contains(&other) || joined_by(r, other).is_some_and(|parts| parts.iter().all(|part| known.contains(part)))
}

/// `length` and the nearest of the lengths that were joined to make it.
fn joined_lengths(r: &Rewriter, length: NodeId) -> SmallVec<[NodeId; 8]> {
    /// Keeps the pass linear. Past it a check is repeated, which is harmless.
    const REACH: usize = 32;
    let mut found: SmallVec<[NodeId; 8]> = smallvec![length];
    for next in 0..REACH {
        let Some(&length) = found.get(next) else { break };
        found.extend(joined_by(r, length).into_iter().flatten());
    }
    found
}

fn joined_by(r: &Rewriter, length: NodeId) -> Option<[NodeId; 2]> {
    let (op, args) = r.definition(length);
    (op == Op::SameLength).then(|| [args[0], args[1]])
}

/// The first operand of `node`, if its operation is `wanted`.
fn operand_of(r: &Rewriter, node: NodeId, wanted: impl FnOnce(Op) -> bool) -> Option<NodeId> {
    r.builder.inspect(|program| wanted(program.nodes[node].op).then(|| program.nodes[node].args[0]))
}

fn before_narrowing(r: &Rewriter, node: NodeId) -> NodeId {
    operand_of(r, node, |op| matches!(op, Op::Narrow(_))).unwrap_or(node)
}

fn position_and_element(r: &Rewriter, body: RegionId) -> (NodeId, NodeId) {
    r.builder.inspect(|program| (program.regions[body].params[0], program.regions[body].result))
}

fn stands_in(r: &Rewriter, node: NodeId, region: RegionId) -> bool {
    r.builder.inspect(|program| program.nodes[node].home == region)
}
