//! What the other back ends cannot check for the reference: its sums, its limits, and how far poison spreads.

use flatwork_lifting::nested::{Builder, MAX_RECURSION, NodeId, Op, Program};
use flatwork_reference::{run, trace};
use flatwork_segmented::{BinaryOp, Column, ErrorKind, Primitive, Reduction, Result, Type, Value};

fn program(input: Type, body: impl FnOnce(&Builder, NodeId) -> NodeId) -> Program {
    let b = Builder::default();
    let result = body(&b, b.input(input));
    b.finish(result).unwrap()
}

/// `op` on `xs`, as text.
fn apply<T: Primitive>(op: Op, xs: &[T]) -> Result<String> {
    let program = program(Type::from(T::TYPE).array(), |b, xs| b.apply(op, &[xs]));
    run(&program, &[Value::Array(Column::Scalars(xs.into()))]).map(|result| format!("{result:?}"))
}

#[test]
fn integer_totals_fail_only_if_the_true_result_does_not_fit() {
    let (sum, product) = (Op::Reduce(Reduction::Sum), Op::Reduce(Reduction::Product));
    assert_eq!(apply(sum, &[i32::MAX, 1, -2]).unwrap(), "Scalar(2147483646_i32)");
    assert_eq!(apply(sum, &[i32::MAX, 1]).unwrap_err().message(), "the sum overflows i32");
    assert_eq!(apply(product, &[u64::MAX, u64::MAX, u64::MAX, 0]).unwrap(), "Scalar(0_u64)");
    assert_eq!(apply(product, &[i64::MIN, i64::MIN, i64::MIN, -1]).unwrap_err().message(), "the product overflows i64");
    assert_eq!(apply(Op::PrefixSum, &[255u8, 255]).unwrap(), "Array(Scalars([0_u8, 255_u8]))");
    assert_eq!(apply(Op::PrefixSum, &[255u8, 1, 0]).unwrap_err().message(), "the sum overflows u8");
}

#[test]
fn argmax_finds_the_first_nan_or_else_the_first_maximum() {
    let argmax = |xs: &[f32]| apply(Op::Reduce(Reduction::ArgMax), xs).unwrap();
    assert_eq!(argmax(&[1.0, 3.0, 3.0]), "Scalar(1_u64)");
    assert_eq!(argmax(&[1.0, 3.0, f32::NAN, f32::NAN, 4.0]), "Scalar(2_u64)");
}

#[test]
fn twenty_million_ones_sum_exactly() {
    let ones = |b: &Builder, n| b.apply(Op::Reduce(Reduction::Sum), &[b.generate(n, |_| b.literal(1f32))]);
    let sum = run(&program(Type::SIZE, ones), &[Value::Scalar(20_000_000u64.into())]).unwrap();
    assert_eq!(format!("{sum:?}"), "Scalar(20000000.0_f32)");
}

#[test]
fn too_large_an_array_is_a_limit() {
    let square = program(Type::SIZE, |b, n| {
        let row = b.generate(n, |i| i);
        b.generate(n, |_| row)
    });
    for n in [u64::MAX, 1 << 40, 1 << 18] {
        assert_eq!(run(&square, &[Value::Scalar(n.into())]).unwrap_err().kind(), ErrorKind::Limit);
    }
    assert_eq!(trace(&square, &[Value::Scalar(10u64.into())], 100).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn poison_stays_in_its_element_and_field() {
    // The table of `(j, i - j)` for `i` and `j` in `0..2`, of which `pick` takes a part.
    let traced = |pick: &dyn Fn(&Builder, NodeId) -> NodeId| {
        let program = program(Type::SIZE, |b, n| {
            let entry = |i, j| b.apply(Op::Tuple, &[j, b.apply(Op::Binary(BinaryOp::Sub), &[i, j])]);
            pick(b, b.generate(n, |i| b.generate(n, |j| entry(i, j))))
        });
        let inputs = [Value::Scalar(2u64.into())];
        let (trace, error) = (trace(&program, &inputs, 100).unwrap(), run(&program, &inputs).unwrap_err());
        assert_eq!((error.message(), error.row()), ("0 - 1 overflows u64", &[0, 1][..]));
        assert_eq!(trace.failures.iter().map(ToString::to_string).collect::<Vec<_>>(), [error.to_string()]);
        trace.needs_failure()
    };
    let at = |b: &Builder, array, position: u64| b.apply(Op::At, &[array, b.literal(position)]);
    let field = |b: &Builder, table, index| b.apply(Op::Field(index), &[at(b, at(b, table, 0), 1)]);
    let first_of = |b: &Builder, yes, no| b.apply(Op::Select, &[b.literal(true), yes, no]);
    assert!(traced(&|_, table| table));
    assert!(traced(&|b, table| field(b, table, 1)));
    assert!(traced(&|b, table| first_of(b, field(b, table, 0), field(b, table, 1))));
    assert!(!traced(&|b, table| field(b, table, 0)));
    assert!(!traced(&|b, table| b.apply(Op::Len, &[b.apply(Op::Concat, &[table])])));
    assert!(!traced(&|b, table| first_of(b, at(b, table, 1), at(b, table, 0))));
}

#[test]
fn sorts_are_stable_with_nan_last() {
    let xs = [f32::NAN, 0.0, 2.0, -0.0, -f32::NAN, -1.0];
    assert_eq!(apply(Op::Argsort, &xs).unwrap(), "Array(Scalars([5_u64, 1_u64, 3_u64, 2_u64, 0_u64, 4_u64]))");
    assert_eq!(apply(Op::Sort, &xs[1..4]).unwrap(), "Array(Scalars([0.0_f32, -0.0_f32, 2.0_f32]))");
}

/// `f(n) = if n == 0 { 0 } else { [f(n - 1)].sum() + n }`, which uses `n` after the call.
fn triangle(n: usize) -> Result<String> {
    let program = program(Type::SIZE, |b, n| {
        let body = b.region(&[Type::SIZE, Type::SIZE], |params| {
            let (itself, n) = (params[0], params[1]);
            let smaller = |_| b.apply(Op::Recurse, &[itself, b.binary(BinaryOp::Sub, n, b.literal(1u64))]);
            let total = || b.binary(BinaryOp::Add, b.sum(b.generate(b.literal(1u64), smaller)), n);
            b.cond(b.eq(n, b.literal(0u64)), || n, total)
        });
        b.apply_with(Op::Fix, &[n], &[body])
    });
    run(&program, &[Value::Scalar(n.into())]).map(|result| format!("{result:?}"))
}

#[test]
fn recursion_goes_as_deep_as_the_limit_and_no_further() {
    assert_eq!(triangle(MAX_RECURSION).unwrap(), "Scalar(500000500000_u64)");
    let error = triangle(MAX_RECURSION + 1).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "recursion goes more than 1000000 calls deep"));
}
