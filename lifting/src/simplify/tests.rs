use super::simplify;
use crate::Fault;
use crate::nested::{Builder, NodeId, Op, Program, verify};
use BinaryOp::{Add, Div, Mul, Sub};
use ScalarType::{F32, I32, U32, U64};
use expect_test::{Expect, expect};
use flatwork_segmented::{BinaryOp, ErrorKind, Reduction, ScalarType, Type, UnaryOp};

fn simplified<const N: usize>(inputs: [Type; N], body: impl FnOnce(&Builder, [NodeId; N]) -> NodeId) -> Program {
    let b = Builder::default();
    let result = body(&b, inputs.map(|ty| b.input(ty)));
    let program = simplify(&b.finish(result).unwrap());
    verify(&program);
    program
}

fn check<const N: usize>(inputs: [Type; N], body: impl FnOnce(&Builder, [NodeId; N]) -> NodeId, expected: Expect) {
    expected.assert_eq(&simplified(inputs, body).to_string());
}

fn array(ty: ScalarType) -> Type {
    Type::from(ty).array()
}

fn read(b: &Builder, xs: NodeId, position: NodeId) -> NodeId {
    b.apply(Op::At, &[xs, position])
}

fn add_arrays(b: &Builder, xs: NodeId, ys: NodeId) -> NodeId {
    let joined = b.apply(Op::SameLength, &[b.len(xs), b.len(ys)]);
    b.generate(joined, |i| b.binary(Add, read(b, xs, i), read(b, ys, i)))
}

#[test]
fn dead_nodes_regions_and_inputs_go() {
    let program = simplified([Type::SIZE, F32.into()], |b, [n, _]| {
        b.generate(n, |i| b.binary(Div, n, i));
        n
    });
    assert_eq!((program.nodes.len(), program.regions.len(), program.inputs.len()), (1, 1, 2));
}

#[test]
fn constants_fold_unless_they_fail() {
    let body = |b: &Builder, []: [NodeId; 0]| {
        let five = b.binary(Add, b.literal(2), b.literal(3));
        let failures = [b.binary(Div, five, b.literal(0)), b.apply(Op::Bounds, &[five, b.literal(5u64)])];
        b.apply(Op::Tuple, &[b.apply(Op::Cast(F32), &[five]), failures[0], failures[1]])
    };
    check(
        [],
        body,
        expect![[r#"
        program() -> (f32, i32, u64) {
          %2: i32 = 5 / 0
          %4: u64 = bounds(5, 5)
          %6: (f32, i32, u64) = (5.0, %2, %4)
          %6
        }
    "#]],
    );
}

#[test]
fn only_exact_identities_apply() {
    let body = |b: &Builder, [n, x]: [NodeId; 2]| {
        let not = |n| b.apply(Op::Unary(UnaryOp::Not), &[n]);
        let gone = [not(not(b.binary(Add, b.literal(0), n))), b.binary(Mul, b.literal(1f32), x)];
        let kept = [(Add, x, b.literal(0f32)), (Mul, x, b.literal(0f32)), (Sub, x, b.literal(-0f32))];
        let kept = kept.into_iter().chain([(Sub, b.literal(0), n)]).map(|(op, x, y)| b.binary(op, x, y));
        b.apply(Op::Tuple, &gone.into_iter().chain(kept).collect::<Vec<_>>())
    };
    check(
        [I32.into(), F32.into()],
        body,
        expect![[r#"
        program(in0: i32, in1: f32) -> (i32, f32, f32, f32, f32, i32) {
          %5: f32 = in1 + 0.0
          %6: f32 = in1 * 0.0
          %7: f32 = in1 - -0.0
          %8: i32 = 0 - in0
          %9: (i32, f32, f32, f32, f32, i32) = (in0, in1, %5, %6, %7, %8)
          %9
        }
    "#]],
    );
}

#[test]
fn literal_conditions_choose_but_keep_a_failure_that_select_needs() {
    let body = |b: &Builder, [n]: [NodeId; 1]| {
        let (yes, no) = (b.literal(true), b.literal(false));
        let inverse = || b.binary(Div, b.literal(1), n);
        let sides = [b.region(&[], |_| inverse()), b.region(&[], |_| b.binary(Mul, n, n))];
        let require = Op::Require(Fault::Stated(ErrorKind::Assertion, "never"));
        let results = [
            b.apply_with(Op::Cond, &[no], &sides),
            b.apply(Op::Select, &[no, n, b.literal(7)]),
            b.apply(Op::Select, &[yes, n, inverse()]),
            b.apply(require, &[n, yes]),
            b.apply(require, &[n, no]),
        ];
        b.apply(Op::Tuple, &results)
    };
    check(
        [I32.into()],
        body,
        expect![[r#"
        program(in0: i32) -> (i32, i32, i32, i32, i32) {
          %4: i32 = in0 * in0
          %6: i32 = 1 / in0
          %7: i32 = select(true, in0, %6)
          %8: i32 = require(in0, false) else "never"
          %9: (i32, i32, i32, i32, i32) = (%4, 7, %7, in0, %8)
          %9
        }
    "#]],
    );
}

#[test]
fn a_map_that_rebuilds_each_element_is_its_array() {
    let body = |b: &Builder, [pairs]: [NodeId; 1]| {
        let rebuilt = |order: &[u32]| {
            b.generate(b.len(pairs), |i| {
                let fields: Vec<_> =
                    order.iter().map(|&index| b.apply(Op::Field(index), &[read(b, pairs, i)])).collect();
                b.apply(Op::Tuple, &fields)
            })
        };
        b.apply(Op::Tuple, &[rebuilt(&[0, 1]), rebuilt(&[1, 0]), rebuilt(&[0])])
    };
    check(
        [Type::tuple([I32.into(), I32.into()]).array()],
        body,
        expect![[r#"
        program(in0: [(i32, i32)]) -> ([(i32, i32)], [(i32, i32)], [(i32)]) {
          %1: u64 = len(in0)
          %7: [(i32, i32)] = map(%1) { %2 ->
            %3: (i32, i32) = in0[%2]
            %4: i32 = %3.1
            %5: i32 = %3.0
            %6: (i32, i32) = (%4, %5)
            %6
          }
          %12: [(i32)] = map(%1) { %8 ->
            %9: (i32, i32) = in0[%8]
            %10: i32 = %9.0
            %11: (i32) = (%10)
            %11
          }
          %13: ([(i32, i32)], [(i32, i32)], [(i32)]) = (in0, %7, %12)
          %13
        }
    "#]],
    );
}

#[test]
fn a_copy_that_checks_a_length_stays() {
    let body =
        |b: &Builder, [xs, n]: [NodeId; 2]| b.generate(b.apply(Op::SameLength, &[b.len(xs), n]), |i| read(b, xs, i));
    check(
        [array(F32), Type::SIZE],
        body,
        expect![[r#"
        program(in0: [f32], in1: u64) -> [f32] {
          %2: u64 = len(in0)
          %3: u64 = same_length(%2, in1)
          %6: [f32] = map(%3) { %4 ->
            %5: f32 = in0[%4]
            %5
          }
          %6
        }
    "#]],
    );
}

#[test]
fn lengths_are_joined_once() {
    let body = |b: &Builder, [xs, ys]: [NodeId; 2]| {
        let sums = add_arrays(b, add_arrays(b, xs, ys), b.apply(Op::PrefixSum, &[ys]));
        b.len(add_arrays(b, add_arrays(b, sums, xs), add_arrays(b, ys, xs)))
    };
    check(
        [array(F32), array(F32)],
        body,
        expect![[r#"
        program(in0: [f32], in1: [f32]) -> u64 {
          %2: u64 = len(in0)
          %3: u64 = len(in1)
          %4: u64 = same_length(%2, %3)
          %4
        }
    "#]],
    );
}

#[test]
fn a_range_of_the_length_indexes_without_checks() {
    let body = |b: &Builder, [xs, ys]: [NodeId; 2]| {
        let range = b.generate(b.len(xs), |i| b.apply(Op::Narrow(U32), &[i]));
        let twos = b.generate(b.len(xs), |_| b.literal(2u64));
        b.generate(b.len(range), |position| {
            let i = read(b, range, position);
            let checked = |array| read(b, array, b.apply(Op::Bounds, &[i, b.len(array)]));
            b.apply(Op::Tuple, &[checked(xs), checked(twos), checked(ys), b.apply(Op::Cast(U64), &[i])])
        })
    };
    check(
        [array(F32), array(F32)],
        body,
        expect![[r#"
        program(in0: [f32], in1: [f32]) -> [(f32, u64, f32, u64)] {
          %2: u64 = len(in0)
          %11: [(f32, u64, f32, u64)] = map(%2) { %4 ->
            %5: u32 = narrow(%4)
            %6: f32 = in0[%4]
            %7: u64 = len(in1)
            %8: u64 = bounds(%5, %7)
            %9: f32 = in1[%8]
            %10: (f32, u64, f32, u64) = (%6, 2, %9, %4)
            %10
          }
          %11
        }
    "#]],
    );
}

#[test]
fn an_index_into_a_repeated_value_is_still_checked() {
    let program = simplified([Type::SIZE, I32.into()], |b, [n, i]| b.at(b.repeat(n, n), i));
    assert!(program.nodes.iter().any(|(_, node)| node.op == Op::Bounds));
}

#[test]
fn nothing_moves_and_sites_stay() {
    let site = std::panic::Location::caller();
    let program = simplified([array(F32)], |b, [xs]| {
        b.generate(b.len(xs), |_| {
            b.set_site(site);
            b.apply(Op::Reduce(Reduction::Sum), &[xs])
        })
    });
    let (_, sum) = program.nodes.iter().find(|(_, node)| node.op == Op::Reduce(Reduction::Sum)).unwrap();
    assert_eq!((sum.site, sum.home), (site, program.nodes[program.result()].regions[0]));
}

#[test]
fn long_chains_need_no_stack() {
    let program = simplified([array(F32), array(F32)], |b, [xs, ys]| {
        (0..10_000).fold(xs, |xs, _| add_arrays(b, b.apply(Op::PrefixSum, &[xs]), ys))
    });
    assert_eq!(program.nodes.iter().filter(|(_, node)| node.op == Op::SameLength).count(), 1);
    assert_eq!(program.regions.len(), 10_001);
}
