//! Branches, options, assertions and loops.

use crate::check::{check, check_error};
use flatwork::ErrorKind::*;
use flatwork::prelude::*;

#[test]
fn branches_may_give_arrays_of_different_lengths() {
    let program = |(c, xs): (Exp<bool>, Arr<i32>)| cond(c, || (xs, 1), || (range(3), 2));
    check((true, &[7]), program, (vec![7], 1));
    check((false, &[7]), program, (vec![0, 1, 2], 2));
    check(&[(true, vec![7]), (false, vec![8])], |cases| cases.map(program), vec![(vec![7], 1), (vec![0, 1, 2], 2)]);
}

#[test]
fn select_chooses_between_values_of_any_type() {
    let longer = |(a, b): (Arr<i32>, Arr<i32>)| select(a.len().ge(b.len()), a, b);
    check(&[(vec![1], vec![2, 3]), (vec![4], vec![])], |pairs| pairs.map(longer), vec![vec![2, 3], vec![4]]);
}

#[test]
fn and_and_or_guard_their_right_side() {
    let program = |row: Arr<i32>| ((!row.is_empty()).and(|| row.at(0).gt(0)), row.is_empty().or(|| row.at(0).gt(0)));
    check(&[vec![], vec![1], vec![-1]], |rows| rows.map(program), vec![(false, true), (true, true), (false, false)]);
}

#[test]
fn no_closure_runs_on_the_payload_of_none() {
    let inverse = |x: Exp<u32>| 12 / x;
    let program = |x: Opt<u32>| {
        let matched = x.case(|x| x.map_or(lit(9), inverse));
        (
            x.map(inverse),
            x.map_or(9, inverse),
            x.and_then(|x| some(inverse(x))),
            x.filter(|x| inverse(x).gt(3)),
            matched,
        )
    };
    let expected = vec![(None, 9, None, None, 9), (Some(6), 6, Some(6), Some(2), 6), (Some(3), 3, Some(3), None, 3)];
    check(&[None, Some(2), Some(4)], |xs| xs.map(program), expected);
}

#[test]
fn options_nest_and_hold_arrays() {
    let xs = vec![Some(Some(vec![1, 2])), Some(None), None];
    check(&xs, |xs| xs, xs.clone());
    check(&xs, |xs| xs.map(|x| x.and_then(|x| x).unwrap_or(empty())), vec![vec![1, 2], vec![], vec![]]);
    check(None::<&[i32]>, |x| (x, x.is_none()), (None, true));
}

#[test]
fn unwrap_and_ensure_name_the_row() {
    let errors = check_error(&[Some(1), None], |xs| xs.map(|x| x.unwrap()), Assertion, "called `unwrap` on `None`");
    assert!(errors.iter().all(|error| error.row() == [1]));
    let nonempty = |rows: Arr<Vec<i32>>| rows.map(|row| ensure(!row.is_empty(), "found {} as a row", row));
    let errors = check_error(&[vec![1], vec![2], vec![]], nonempty, Assertion, "found {} as a row");
    assert!(errors.iter().all(|error| error.row() == [2]));
}

#[test]
fn a_loop_whose_test_fails_at_once_never_steps() {
    check(0u32, |x| while_loop(x, |x| x.gt(0), |x| x - 1 / x), 0);
}

#[test]
fn loops_nest() {
    let triangle = |n: Exp<u32>| while_loop((n, 0), |(n, _)| n.gt(0), |(n, total)| (n - 1, total + n)).1;
    check(2, |n| while_loop(n, |n| n.lt(100), triangle), 231);
}

#[test]
fn until_converged_uses_its_last_round() {
    let halve = |(xs, rounds): (Arr<u32>, Exp<u32>)| until_converged(xs, 0, rounds, |xs| xs / 2);
    check((&[4, 1], 4), halve, vec![0, 0]);
    check_error((&[4, 1], 3), halve, NotConverged, "no convergence in 3 rounds: the last change was 1");
}

#[test]
fn until_converged_measures_any_integer_change() {
    check(i32::MIN, |x| until_converged((x, 0), 5, 9, |(x, _)| (i32::MAX, select(x.gt(0), 1, 0))), (i32::MAX, 1));
    check(200u8, |x| until_converged(x, 30, 9, |x| x / 2), 25);
}

#[test]
fn an_infinity_that_stays_has_converged() {
    check(
        &[f32::INFINITY, 3.0],
        |xs| until_converged(xs, 0.0, 9, |xs| (xs - 1.0).each(Exp::relu)),
        vec![f32::INFINITY, 0.0],
    );
}

#[test]
fn until_converged_refuses_a_change_of_shape() {
    check_error(&[0, 0], |xs| until_converged(xs, 0, 9, |xs| xs.skip(1)), Shape, "the lengths differ: 2 and 1");
}

#[test]
fn fold_goes_left_to_right_in_each_row() {
    let number = |digits: Arr<i32>| digits.fold(0, |n, digit| n * 10 + digit);
    check(&[vec![1, 2, 3], vec![], vec![4]], |rows| rows.map(number), vec![123, 0, 4]);
}

#[test]
fn the_state_of_a_fold_in_a_map_may_be_ragged_and_grow() {
    let suffixes =
        |row: Arr<i32>| row.fold(empty(), |rows: Arr<Vec<i32>>, x| rows.map(|row| row.push(x)).push(array([x])));
    let expected = vec![vec![vec![1, 2, 3], vec![2, 3], vec![3]], vec![], vec![vec![4]]];
    check(&[vec![1, 2, 3], vec![], vec![4]], |rows| rows.map(suffixes), expected);
}

#[test]
fn an_error_in_a_loop_or_a_recursion_names_the_row_that_entered_it() {
    let rows = [vec![vec![3u32, 1], vec![]], vec![], vec![vec![], vec![2], vec![4, 1, 5]]];
    let drain = |row: Arr<u32>| while_loop(row, |row| !row.is_empty(), |row| row.skip(1).map(|x| 4 - x));
    let errors = check_error(&rows, |rows| rows.map(|rows| rows.map(drain)), Arithmetic, "4 - 5 overflows u32");
    assert!(errors.iter().all(|error| error.row() == [2, 2, 1]), "{errors:?}");

    let odd = |x| fix(x, |odd, x: Exp<u32>| cond(x.eq(1), || true, || odd(x - 2)));
    let errors = check_error(&[3, 1, 4, 1, 5], |xs| xs.map(odd), Arithmetic, "0 - 2 overflows u32");
    assert!(errors.iter().all(|error| error.row() == [2]), "{errors:?}");
}

#[test]
fn select_fails_on_either_side_even_if_its_condition_is_a_literal() {
    check_error(-3, |x: Exp<i32>| select(lit(true), 2, x.cast::<u64>()), Arithmetic, "cannot cast -3 to u64");
}

#[test]
fn lanes_leave_a_loop_in_any_order_with_their_own_results() {
    // Many leave at first, then a few in each round, and the last go on alone.
    let rounds = Vec::from_iter((0..3000u32).map(|i| 3000 / (1 + i * 1237 % 3000) + i % 5 * (i % 41)));
    let climb = |(i, n): Of<(usize, u32)>| {
        while_loop(
            (0, 0, false),
            |(k, _, _)| k.lt(n),
            |(k, total, flag): Of<(u32, usize, bool)>| (k + 1, total + i, !flag),
        )
    };
    let expected = rounds.iter().enumerate().map(|(i, &n)| (n, i * n as usize, n % 2 == 1));
    check(&rounds, |rounds| rounds.enumerate().map(climb), expected.collect());
}

#[test]
fn loops_nest_in_the_tests_of_loops() {
    fn at_least(x: Exp<u32>, depth: u32) -> Exp<u32> {
        if depth == 0 { x } else { while_loop(0, |y| at_least(y, depth - 1).lt(x), |y| y + 1) }
    }
    check(&[0, 3, 1], |xs| xs.map(|x| at_least(x, 4)), vec![0, 3, 1]);
}
