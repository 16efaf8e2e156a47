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
    let site = crate::Site::from(std::panic::Location::caller());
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

fn count(program: &Program, op: Op) -> usize {
    program.nodes.iter().filter(|(_, node)| node.op == op).count()
}

#[test]
fn only_operators_that_a_kernel_cannot_run_are_expanded() {
    type Operator = fn(&Builder, NodeId, NodeId, NodeId) -> NodeId;
    let stays = |operator: Operator| {
        let program = simplified([array(I32)], |b, [xs]| b.scan_inclusive(xs, |x, y| operator(b, xs, x, y)));
        assert_eq!(count(&program, Op::ScanWith) + count(&program, Op::Fix), 1);
        count(&program, Op::ScanWith) == 1
    };
    assert!(stays(|b, xs, x, y| b.cond(b.lt(x, y), || b.at(xs, x), || y)));
    assert!(stays(|b, xs, x, y| b.select(b.lt(x, b.sum(xs)), x, y)));
    assert!(!stays(|b, xs, x, y| b.cond(b.lt(x, y), || b.sum(xs), || y)));
    assert!(!stays(|b, _, x, y| b.sum(b.repeat(x, y))));
    let rows = simplified([array(I32).array(), array(I32)], |b, [rows, zeros]| b.reduce(rows, zeros, |x, _| x));
    assert_eq!((count(&rows, Op::ReduceWith), count(&rows, Op::While)), (0, 1));
}

#[test]
fn a_loop_carries_only_what_changes_and_is_needed() {
    let body = |b: &Builder, [table, start]: [NodeId; 2]| {
        let step = |state| {
            let [table, i, unused] = [0, 1, 2].map(|index| b.field(state, index));
            b.tuple(&[table, read(b, table, i), b.binary(Add, unused, i)])
        };
        b.field(b.while_loop(b.tuple(&[table, start, start]), |state| b.lt(b.field(state, 1), start), step), 1)
    };
    check(
        [array(U64), Type::SIZE],
        body,
        expect![[r#"
        program(in0: [u64], in1: u64) -> u64 {
          %2: (u64) = (in1)
          %10: (u64) = while(%2) { %3 ->
            %4: u64 = %3.0
            %5: bool = %4 < in1
            %5
          } { %6 ->
            %7: u64 = %6.0
            %8: u64 = in0[%7]
            %9: (u64) = (%8)
            %9
          }
          %11: u64 = %10.0
          %11
        }
    "#]],
    );
}

#[test]
fn a_function_captures_what_every_call_hands_down() {
    let body = |b: &Builder, [table, start]: [NodeId; 2]| {
        let argument = b.tuple(&[table, start]);
        let body = b.region(&[Type::SIZE, b.ty(argument)], |params| {
            let [table, i] = [0, 1].map(|index| b.field(params[1], index));
            b.cond(b.lt(i, start), || i, || b.apply(Op::Recurse, &[params[0], b.tuple(&[table, read(b, table, i)])]))
        });
        b.apply_with(Op::Fix, &[argument], &[body])
    };
    check(
        [array(U64), Type::SIZE],
        body,
        expect![[r#"
        program(in0: [u64], in1: u64) -> u64 {
          %2: (u64) = (in1)
          %11: u64 = fix(%2) { %3, %4 ->
            %5: u64 = %4.0
            %6: bool = %5 < in1
            %10: u64 = cond(%6) { %5 } {
              %7: u64 = in0[%5]
              %8: (u64) = (%7)
              %9: u64 = recurse(%3, %8)
              %9
            }
            %10
          }
          %11
        }
    "#]],
    );
}

#[test]
fn a_map_is_inlined_only_where_no_element_is_computed_twice() {
    let maps_left = |reader: fn(&Builder, NodeId, NodeId) -> NodeId| {
        let squares = |b: &Builder, n| b.generate(n, |i| b.binary(Mul, i, i));
        count(&simplified([Type::SIZE; 2], |b, [n, k]| reader(b, squares(b, n), k)), Op::Map)
    };
    assert_eq!(maps_left(|b, xs, k| b.at(xs, k)), 0);
    assert_eq!(maps_left(|b, xs, k| b.take(b.skip(xs, k), k)), 1);
    assert_eq!(maps_left(|b, xs, k| b.tuple(&[b.at(xs, k), b.sum(xs)])), 1);
    assert_eq!(maps_left(|b, xs, k| b.generate(k, |i| b.at(xs, i))), 2);
    assert_eq!(maps_left(|b, xs, k| b.generate(k, |i| b.skip(xs, i))), 3);
}

#[test]
fn long_chains_of_inlined_maps_stay_small_and_shallow() {
    let chain = |link: fn(&Builder, NodeId, NodeId) -> NodeId| {
        simplified([array(U64), Type::SIZE], |b, [xs, k]| (0..10_000).fold(xs, |xs, _| link(b, xs, k)))
    };
    let skipping = chain(|b, xs, k| b.skip(b.map(xs, |x| b.binary(Mul, x, k)), k));
    assert_eq!(count(&skipping, Op::Binary(Mul)), 10_000);
    let branching = chain(|b, xs, k| b.generate(k, |i| b.cond(b.lt(i, k), || b.at(xs, k), || i)));
    assert!((10_000..20_000).contains(&count(&branching, Op::Cond)));
}
