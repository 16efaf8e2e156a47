//! Recursion with `fix`.

use crate::check::{check, check_error};
use flatwork::ErrorKind::*;
use flatwork::{Backend, Cpu, Reference, compile, prelude::*};

fn height(children: Arr<Vec<u32>>, root: Exp<u32>) -> Exp<u32> {
    fix(root, |height, node| children.at(node).map(height).max_or(0) + 1)
}

#[test]
fn recursion_through_a_map_ends_at_empty_rows() {
    let children = [vec![1, 2, 3], vec![], vec![4], vec![], vec![5, 6], vec![], vec![]];
    check(&children, |children| children.indices().map(|root| height(children, root)), vec![4, 1, 3, 1, 2, 1, 1]);
}

#[test]
fn two_calls_may_be_independent() {
    let fibonacci = |n| fix(n, |f, n: Exp<u32>| cond(n.lt(2), || n, || f(n - 1) + f(n - 2)));
    check(&[10, 0, 1, 7], |ns| ns.map(fibonacci), vec![55, 0, 1, 13]);
}

#[test]
fn one_call_may_use_the_result_of_another() {
    let ackermann = |arguments: Of<(u32, u32)>| {
        fix(arguments, |a, (m, n)| cond(m.eq(0), || n + 1, || a((m - 1, cond(n.eq(0), || 1, || a((m, n - 1)))))))
    };
    check(&[(2, 3), (0, 0), (3, 1), (1, 4)], |arguments| arguments.map(ackermann), vec![9, 1, 13, 6]);
}

#[test]
fn a_recursion_inside_a_map_sees_its_own_row() {
    let total = |row: Arr<i32>| fix(0usize, |from, i| cond(i.eq(row.len()), || 0, || row.at(i) + from(i + 1)));
    check(&[vec![1, 2, 3], vec![], vec![10]], |rows| rows.map(total), vec![6, 0, 10]);
}

#[test]
fn a_recursion_may_return_nested_arrays() {
    let subsets = |xs: Arr<i32>| {
        fix(xs, |subsets, xs| -> Arr<Vec<i32>> {
            let with_and_without = || subsets(xs.skip(1)).flat_map(|rest| array([rest, rest.push(xs.at(0))]));
            cond(xs.is_empty(), || array([xs]), with_and_without)
        })
    };
    check(&[1, 2], subsets, vec![vec![], vec![1], vec![2], vec![2, 1]]);
}

#[test]
fn a_loop_may_recurse() {
    // Catalan's numbers.
    let trees = |n| fix(n, |c, n: Exp<u32>| range(n).fold(n.eq(0).cast::<u32>(), |sum, i| sum + c(i) * c(n - 1 - i)));
    check(6, |n| range(n).map(trees), vec![1, 1, 2, 5, 14, 42]);
}

#[test]
fn an_inner_recursion_may_call_an_outer_one() {
    // One more than the sum of the results for all smaller numbers: a power of two.
    let power = |n: Exp<u32>| {
        fix(n, |outer, n| -> Exp<u32> { fix(n, |inner, i| cond(i.eq(0), || 1, || outer(i - 1) + inner(i - 1))) })
    };
    check(&[5, 0, 3], |ns| ns.map(power), vec![32, 1, 8]);
}

#[test]
fn an_error_deep_in_a_recursion_is_reported() {
    let countdown = |n: Exp<u32>| fix(n, |next, n| -> Exp<u32> { next(n - 2) + 1 });
    check_error(41, countdown, Arithmetic, "1 - 2 overflows u32");
}

#[test]
fn recursion_goes_a_hundred_thousand_deep() {
    const DEPTH: u32 = 100_000;
    let path: PArray<Vec<u32>> = (1..=DEPTH).map(|next| if next < DEPTH { vec![next] } else { vec![] }).collect();
    for backend in [&Reference as &dyn Backend, &Cpu::new()] {
        assert_eq!(compile(height).unwrap().run_on(backend, (&path, 0)).unwrap(), DEPTH);
    }
}

#[test]
fn the_memory_of_a_call_that_has_returned_is_free_again() {
    let scramble = |xs: Arr<u32>, key: Exp<u32>| {
        fix(xs, |again, xs| -> Arr<u32> {
            let half = xs.len() / 2;
            cond(half.lt(200), || xs.map(|x| x ^ key), || again(xs.take(half)).append(again(xs.skip(half))))
        })
    };
    let program = compile(|rounds: Exp<u32>| range(rounds).fold(range(1000u32), scramble)).unwrap();
    let peak = |rounds| program.measure(rounds).unwrap().1.peak_bytes;
    assert_eq!(peak(50), peak(5));
}

#[test]
fn joining_the_rows_of_two_calls_obeys_the_budget() {
    let program = compile(|all: Arr<Vec<()>>| {
        fix((true, all), |again, (is_first, rows)| -> Exp<usize> {
            cond(is_first, || again((lit(false), all)) + again((lit(false), all.skip(1))), || rows.len())
        })
    });
    let (program, rows) = (program.unwrap(), |n| PArray::regular(vec![(); n], 1).unwrap());
    assert_eq!(program.run(rows(1000)).unwrap(), 1999);
    let error = program.run(rows(1 << 50)).unwrap_err();
    assert_eq!((error.kind(), error.location().map(|line| line.file())), (Limit, Some(file!())), "{error}");
}

#[test]
fn endless_recursion_meets_a_limit() {
    let endless = compile(|n: Exp<u64>| fix(n, |again, n| -> Exp<u64> { again(n) + 1 })).unwrap();
    for backend in [&Reference as &dyn Backend, &Cpu::new()] {
        let error = endless.run_on(backend, 0).unwrap_err();
        assert_eq!((error.kind(), error.location().map(|line| line.file())), (Limit, Some(file!())), "{error}");
    }
}
