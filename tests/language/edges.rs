//! The meaning of the language at its edges. Most of these are faults that other array libraries have had.

use crate::check::{check, check_error, outcomes, plain_backends};
use flatwork::ErrorKind::*;
use flatwork::{compile, prelude::*};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

fn row_sums<T: Num>(rows: Arr<Vec<T>>) -> Arr<T> {
    rows.map(|row| row.sum())
}

#[test]
fn empty_rows_first_last_and_in_runs_each_get_a_result() {
    check(&[vec![], vec![1, 2], vec![], vec![], vec![3], vec![]], row_sums, vec![0, 3, 0, 0, 3, 0]);
    check(vec![Vec::<i32>::new(); 3], row_sums, vec![0; 3]);
}

#[test]
fn no_rows_give_no_results() {
    check(Vec::<Vec<f32>>::new(), |rows| (row_sums(rows), rows.map(|row| row.softmax())), (vec![], vec![]));
}

#[test]
fn regular_and_ragged_rows_mean_the_same() {
    let ragged = PArray::from([vec![1, 2], vec![3, 4], vec![5, 6]]);
    for rows in [PArray::regular(ragged.concat(), 2).unwrap(), ragged] {
        check(&rows, |rows| rows.map(|row| row.sum() - row), vec![vec![2, 1], vec![4, 3], vec![6, 5]]);
    }
}

#[test]
fn an_empty_row_reduces_to_the_identity() {
    fn all_four<T: Num>(rows: Arr<Vec<T>>) -> Arr<(T, T, T, T)> {
        rows.map(|row| (row.sum(), row.product(), row.max(), row.min()))
    }
    check(&[vec![]], all_four, vec![(0.0, 1.0, -INF, INF)]);
    check(&[vec![]], all_four, vec![(0, 1, i32::MIN, i32::MAX)]);
    check(&[vec![]], all_four, vec![(0, 1, 0, u64::MAX)]);
}

#[test]
fn the_max_of_negative_numbers_is_negative() {
    check(&[-3, -1], |xs| xs.max(), -1);
    check(&[vec![-3.0, -1.0]], |rows| rows.map(|row| row.max()), vec![-1.0]);
}

#[test]
fn the_mean_of_an_empty_row_is_nan_or_the_default() {
    let means = |rows: Arr<Vec<f32>>| rows.map(|row| (row.mean(), row.mean_or(7.0)));
    check(&[vec![], vec![1.0, 2.0]], means, vec![(NAN, 7.0), (1.5, 1.5)]);
}

#[test]
fn argmax_is_the_first_maximum_within_its_row() {
    let rows = [vec![1, 9], vec![], vec![4, 7, 7], vec![i32::MIN]];
    check(&rows, |rows| rows.map(|row| row.argmax()), vec![Some(1), None, Some(1), Some(0)]);
}

#[test]
fn nan_is_both_extremes() {
    let extremes = |xs: Arr<f32>| (xs.max(), xs.min(), xs.argmax(), xs.argmin());
    check(&[1.0, NAN, INF, NAN, -INF], extremes, (NAN, NAN, Some(1), Some(1)));
    check((1.0, NAN), |(a, b)| (a.max(b), b.max(a), a.min(b), b.min(a)), (NAN, NAN, NAN, NAN));
}

#[test]
fn sort_puts_nan_last() {
    check(
        &[NAN, INF, -NAN, 1.0, -INF],
        |xs| (xs.sort(), xs.argsort()),
        (vec![-INF, 1.0, INF, NAN, NAN], vec![4, 3, 1, 0, 2]),
    );
}

#[test]
fn sort_filter_partition_and_group_by_are_stable() {
    check(&[0.0, -0.0, 0.0, -1.0], |xs| xs.sort(), vec![-1.0, 0.0, -0.0, 0.0]);
    let xs: Vec<u32> = (0..1000).map(|i| i * 389 % 1009).collect();
    let (even, odd): (Vec<u32>, Vec<u32>) = xs.iter().partition(|&x| x % 2 == 0);
    check(&xs, |xs| xs.sort_by_key(|x| x % 2), [&even[..], &odd].concat());
    check(&xs, |xs| xs.filter(|x| (x % 2).eq(0)), even.clone());
    check(&xs, |xs| xs.partition(|x| (x % 2).eq(0)), (even.clone(), odd.clone()));
    check(&xs, |xs| xs.group_by(2, |x| x % 2), vec![even, odd]);
}

#[test]
fn softmax_survives_large_and_infinite_scores() {
    let rows = [vec![-20000.0, -20000.0], vec![-INF, -INF], vec![-INF, 20000.0]];
    check(&rows, |rows| rows.map(|row| row.softmax()), vec![vec![0.5, 0.5], vec![0.0, 0.0], vec![0.0, 1.0]]);
}

#[test]
fn twenty_million_ones_add_up_exactly() {
    let (sum, ones) = (compile(Arr::<f32>::sum).unwrap(), vec![1.0; 20_000_000]);
    for (name, backend) in plain_backends() {
        assert_eq!(sum.run_on(&*backend, &ones).unwrap(), 20_000_000.0, "on {name}");
    }
}

#[test]
fn rows_never_leak_into_each_other() {
    check(&[vec![1e20f32], vec![1.0, 2.0]], row_sums, vec![1e20, 3.0]);
    check(&[vec![NAN], vec![INF], vec![1.0]], row_sums, vec![NAN, INF, 1.0]);
    let running = |rows: Arr<Vec<f32>>| rows.map(|row| row.prefix_sum());
    check(&[vec![NAN, 1.0], vec![1.0, 2.0]], running, vec![vec![0.0, NAN], vec![0.0, 1.0]]);
}

#[test]
fn reduce_scan_and_scatter_reduce_keep_index_order() {
    // Composing the maps x -> a x + b does not commute.
    fn compose((a, b): Of<(u32, u32)>, (c, d): Of<(u32, u32)>) -> Of<(u32, u32)> {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    }
    let steps: Vec<(u32, u32)> = (0..1000).map(|i| (2 * i + 3, i)).collect();
    let mut prefixes = vec![(1u32, 0u32)];
    for &(c, d) in &steps {
        let (a, b) = prefixes[prefixes.len() - 1];
        prefixes.push((a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)));
    }
    check(&steps, |steps| steps.reduce((1, 0), compose), prefixes[1000]);
    check(&steps, |steps| steps.scan((1, 0), compose), prefixes[..1000].to_vec());
    check(&steps, |steps| steps.scan_inclusive(compose), prefixes[1..].to_vec());
    let rows = [&steps[..700], &[], &steps[..3]].map(Vec::from);
    check(&rows, |rows| rows.map(|row| row.reduce((1, 0), compose)), vec![prefixes[700], prefixes[0], prefixes[3]]);
    let pairs: Vec<_> = steps.iter().flat_map(|&step| [(2, step), (0, step)]).collect();
    check(&pairs, |pairs| pairs.scatter_reduce(3, (1, 0), compose), vec![prefixes[1000], prefixes[0], prefixes[1000]]);
}

#[test]
fn random_is_a_pure_function() {
    let repeats = |rows: Arr<Vec<i32>>| rows.map(|row| row.map(|i| random::<f64>(1, i).eq(random(1, 5))));
    check(&[vec![5, 6], vec![7, 5]], repeats, vec![vec![true, false], vec![false, true]]);
}

#[test]
fn offsets_need_not_start_at_zero() {
    let rows = PArray::from_offsets([2, 4, 7], [99, 99, 1, 5, 7, 3, 2]).unwrap();
    check(&rows, |rows| rows, vec![vec![1, 5], vec![7, 3, 2]]);
    check(&rows, |rows| (rows.concat(), row_sums(rows)), (vec![1, 5, 7, 3, 2], vec![6, 12]));
}

#[test]
fn more_than_2_to_the_32_elements_work() {
    const BIG: usize = 5 << 30;
    let rows = PArray::from([vec![(); 2], vec![(); BIG], vec![(); 3]]);
    check(&rows, |rows| rows.map(|row| row.len()), vec![2, BIG, 3]);
    check(&rows, |rows| (rows.at(1).get(BIG - 1), rows.at(1).get(BIG)), (Some(()), None));
    check(&rows, |rows| rows.at(1).skip(BIG - 2), vec![(); 2]);
    let message = "the indices of 5368709120 elements overflow u32";
    check_error(&rows, |rows| rows.at(1).indices().at(0), Arithmetic, message);
}

#[test]
fn a_generated_array_may_have_more_than_2_to_the_32_elements() {
    // The reference back end would store it.
    let read = compile(|n: Exp<u64>| range(n).map(|i| i / 2).skip(n - 2)).unwrap();
    assert_eq!(read.run(5 << 32).unwrap().to_vec(), [(5 << 31) - 1; 2]);
}

#[test]
fn rows_zip_only_if_each_pair_is_equally_long() {
    let (a, b) = ([vec![1], vec![2, 3]], [vec![10, 20], vec![30]]);
    let errors = check_error((&a, &b), |(a, b)| a.zip(b).map(|(a, b)| a.zip(b)), Shape, "the lengths differ: 1 and 2");
    assert!(errors.iter().all(|error| error.row() == [0]));
}

#[test]
fn reads_stay_within_their_row() {
    let rows = [vec![1, 2], vec![3, 4], vec![5]];
    check_error(&rows, |rows| rows.at(1).at(2), OutOfBounds, "index 2 is out of bounds for length 2");
    check_error(&rows, |rows| rows.at(1).at(-1), OutOfBounds, "index -1 is out of bounds for length 2");
    check(
        &rows,
        |rows| rows.map(|row| (row.get(1), row.get(-1))),
        vec![(Some(2), None), (Some(4), None), (None, None)],
    );
    for (start, end) in [(1, 3), (-1, 1), (2, 1), (0, -1)] {
        let message = format!("slice {start}..{end} is out of bounds for length 2");
        check_error((&rows, start, end), |(rows, start, end)| rows.at(1).slice(start, end), OutOfBounds, &message);
    }
}

#[test]
fn integer_arithmetic_is_checked() {
    check_error(&[1, i32::MAX], |xs| xs + 1, Arithmetic, "2147483647 + 1 overflows i32");
    check_error(0u32, |x| x - 1, Arithmetic, "0 - 1 overflows u32");
    check_error(&[1, 0], |xs: Arr<i32>| 7 / xs, Arithmetic, "7 / 0 divides by zero");
    check_error(i64::MIN, |x| x / -1, Arithmetic, "-9223372036854775808 / -1 overflows i64");
    check(i32::MAX, |x| (x.wrapping_add(1), x.wrapping_mul(2)), (i32::MIN, -2));
}

#[test]
fn a_cast_to_an_integer_is_checked() {
    check_error(-1, |x| x.cast::<u32>(), Arithmetic, "cannot cast -1 to u32");
    check_error(&[256.0], |xs| xs.map(|x| x.cast::<u8>()), Arithmetic, "cannot cast 256.0 to u8");
    check_error(NAN, |x| x.cast::<i64>(), Arithmetic, "cannot cast NaN to i64");
    check(&[255.9, -0.9], |xs| xs.map(|x| x.cast::<u8>()), vec![255, 0]);
}

#[test]
fn totals_fail_only_if_a_true_result_does_not_fit() {
    check(&[i64::MAX, i64::MAX, -i64::MAX], |xs| xs.sum(), i64::MAX);
    check(&[i64::MAX, i64::MAX, i64::MAX, 0], |xs| xs.product(), 0);
    check(&[200u8, 55, 255], |xs| xs.prefix_sum(), vec![0, 200, 255]);
    check_error(&[vec![1], vec![i32::MAX, 1]], row_sums, Arithmetic, "the sum overflows i32");
    check_error(&[16u8, 16], |xs| xs.product(), Arithmetic, "the product overflows u8");
    check_error(&[200u8, 56, 0], |xs| xs.prefix_sum(), Arithmetic, "the sum overflows u8");
}

#[test]
fn a_branch_that_is_not_taken_raises_no_error() {
    check(0u32, |x| cond(x.eq(0), || 7, || 1 / x), 7);
    check((&[1, 2], 0u32), |(xs, d)| xs.map(|x| cond(x.lt(5), || x, || x + 1 / d)), vec![1, 2]);
}

#[test]
fn a_map_over_nothing_raises_no_error() {
    check((Vec::<u32>::new(), 0u32), |(xs, d)| xs.map(|x| x + 1 / d), vec![]);
    check(&[vec![], vec![4, 6]], |rows| rows.map(|row| row.map(|x| x - row.at(0))), vec![vec![], vec![0, 2]]);
}

#[test]
fn select_evaluates_both_sides() {
    check_error(&[0u32], |xs| xs.map(|x| select(x.eq(0), 7, 1 / x)), Arithmetic, "1 / 0 divides by zero");
}

#[test]
fn of_several_failures_the_lowest_element_is_reported() {
    let indices: Vec<u32> = (0..3000).map(|i| if i >= 1234 { i } else { 0 }).collect();
    let message = "index 1234 is out of bounds for length 1";
    let errors = check_error((&[0.5], &indices), |(xs, indices)| xs.gather(indices), OutOfBounds, message);
    assert!(errors.iter().all(|error| error.row() == [1234]));
}

#[test]
fn unequal_rows_have_no_width_and_no_transpose() {
    let (rows, message) = ([vec![1, 2], vec![3], vec![4, 5, 6]], "the rows are not equally long: 1 and 3");
    check_error(&rows, |rows| rows.width(), Shape, message);
    check_error(&rows, |rows| rows.transpose(), Shape, message);
}

#[test]
fn no_rows_have_the_width_zero() {
    check(PArray::regular(Vec::<i32>::new(), 3).unwrap(), |rows| rows.width(), 0);
    check(vec![Vec::<i32>::new(); 3], |rows| rows.transpose().transpose(), vec![]);
}

#[test]
fn scatter_into_a_base_with_no_later_use_costs_its_pairs() {
    fn assert_rounds_ignore_the_length<T: Element>(
        blank: impl Fn() -> Of<T>,
        round: impl Fn(Arr<T>, Exp<u32>) -> Arr<T>,
    ) {
        let program = compile(|n: Exp<u32>, rounds: Exp<u32>| range(rounds).fold(repeat(blank(), n), &round)).unwrap();
        let elements = |n, rounds| program.measure((n, rounds)).unwrap().1.elements;
        assert_eq!(elements(1000, 60) - elements(1000, 10), elements(10_000, 60) - elements(10_000, 10));
    }
    assert_rounds_ignore_the_length::<u32>(|| lit(0), |base, i| array([(i, i)]).scatter(base));
    assert_rounds_ignore_the_length::<Option<u32>>(none, |base, i| array([(i, some(i))]).scatter(base));
    assert_rounds_ignore_the_length::<u32>(|| lit(0), |base, i| repeat((i, i), 2).scatter_with(base, |a, b| a + b));
}

#[test]
fn loop_state_may_change_length() {
    let doubled = |xs: Arr<i32>| while_loop(xs, |xs| xs.len().lt(5), |xs| xs.flat_map(|x| repeat(x, 2)));
    check(&[1, 2], doubled, vec![1, 1, 1, 1, 2, 2, 2, 2]);
}

#[test]
fn until_converged_fails_on_nan_and_when_out_of_rounds() {
    let nan = |xs: Arr<f32>| until_converged(xs, 0.1, 9, |xs| xs.map(|x| (x - 2.0).sqrt()));
    check_error(&[3.0], nan, NotConverged, "the iteration met NaN in round 2");
    let endless = |xs: Arr<f32>| until_converged(xs, 0.1, 9, |xs| xs + 1.0);
    check_error(&[3.0], endless, NotConverged, "no convergence in 9 rounds: the last change was 1.0");
}

#[test]
fn duplicate_indices_add() {
    let (row, x) = ([(1, 2.0), (1, 3.0)], [1.0, 10.0]);
    check((&row, &x), |(row, x)| (row.map(|(j, a)| a * x.at(j)).sum(), row.scatter_add(2)), (50.0, vec![0.0, 5.0]));
}

#[test]
fn of_duplicate_indices_in_a_scatter_the_last_wins() {
    check(3000, |n| range(n).map(|i| (i % 2, i)).scatter(repeat(-1, 3)), vec![2998, 2999, -1]);
}

#[test]
fn a_value_used_twice_is_compiled_once() {
    check(1u64, |y| (0..40).fold(y, |y, _| y + y), 1 << 40);
    check(&[1u64, 2], |y| (0..40).fold(y, |y, _| y + y), vec![1 << 40, 1 << 41]);
}

#[test]
fn a_result_too_large_for_memory_is_an_error() {
    let mut results = outcomes(1u64 << 50, |n| range(n).map(|i| i.cast::<f64>()));
    results.extend(outcomes(u64::MAX, |n| repeat(1.0, n)));
    results.extend(outcomes(1u64 << 62, |n| range(8).flat_map(|_| repeat(1.0, n))));
    for (backend, result) in results {
        assert_eq!(result.map(|xs| xs.len()).map_err(|error| error.kind()), Err(Limit), "on {backend}");
    }
}
