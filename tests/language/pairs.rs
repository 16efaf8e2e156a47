//! Grouping and scattering.

use crate::check::{check, check_error, each, skewed_rows};
use flatwork::ErrorKind::*;
use flatwork::prelude::*;
use std::collections::BTreeMap;

/// Rows of pairs whose indices are below 7.
fn rows_of_pairs() -> Vec<Vec<(u32, u32)>> {
    each(&skewed_rows(100, 1000), |x| (x % 7, x))
}

/// For each row of pairs, seven copies of `base` after `update` with each pair in turn.
fn updated<T: Clone>(base: T, update: impl Fn(&mut T, u32)) -> Vec<Vec<T>> {
    let apply = |pairs: Vec<(u32, u32)>| {
        let mut slots = vec![base.clone(); 7];
        pairs.into_iter().for_each(|(i, x)| update(&mut slots[i as usize], x));
        slots
    };
    rows_of_pairs().into_iter().map(apply).collect()
}

#[test]
fn each_row_is_grouped_on_its_own() {
    check(rows_of_pairs(), |rows| rows.map(|pairs| pairs.group(7)), updated(vec![], Vec::push));
}

#[test]
fn group_by_moves_whole_rows() {
    let expected = vec![vec![vec![], vec![2, 3]], vec![vec![1]], vec![]];
    check(&[vec![1], vec![], vec![2, 3]], |rows| rows.group_by(3, |row| row.len() % 2), expected);
}

#[test]
fn each_row_scatters_into_its_own_copy_of_a_shared_base() {
    let scatter = |(rows, base): (Arr<Vec<(u32, u32)>>, Arr<u32>)| (rows.map(|pairs| pairs.scatter(base)), base);
    check((rows_of_pairs(), &[5; 7]), scatter, (updated(5, |slot, x| *slot = x), vec![5; 7]));
}

#[test]
fn scatter_moves_options_and_rows_whole() {
    let pairs = [(0, None), (2, Some(1.5)), (2, Some(2.5))];
    check((&pairs, &[Some(9.0), None, None]), |(pairs, base)| pairs.scatter(base), vec![None, None, Some(2.5)]);
    let (pairs, base) = ([(0, vec![1]), (2, vec![]), (0, vec![2, 3])], [vec![], vec![8], vec![9]]);
    check((&pairs, &base), |(pairs, base)| pairs.scatter(base), vec![vec![2, 3], vec![8], vec![]]);
}

#[test]
fn scatter_leaves_a_base_that_is_used_later() {
    let both = |xs: Arr<i32>| {
        let base = xs + 1;
        (array([(0, 9)]).scatter(base), array([(1, 8)]).scatter(base), base)
    };
    check(&[1, 2], both, (vec![9, 3], vec![2, 8], vec![2, 3]));
}

#[test]
fn scatter_reads_its_values_before_it_writes() {
    let rotate = |xs: Arr<u32>| xs.enumerate().map(|(i, x)| ((i + 1) % xs.len(), x)).scatter(xs);
    check(100, |n| range(3).fold(range(n), |xs, _| rotate(xs)), (0..100).map(|i| (i + 97) % 100).collect());
}

#[test]
fn scatter_with_takes_in_the_base_once() {
    let add = |rows: Arr<Vec<(u32, u32)>>| rows.map(|pairs| pairs.scatter_with(repeat(5, 7), |a, b| a + b));
    check(rows_of_pairs(), add, updated(5, |slot, x| *slot += x));
}

#[test]
fn scatter_with_starts_from_the_base_and_keeps_order() {
    let (pairs, base) = ([(1, vec![1]), (0, vec![2]), (1, vec![3, 4])], [vec![], vec![8], vec![9]]);
    let expected = vec![vec![2], vec![8, 1, 3, 4], vec![9]];
    check((&pairs, &base), |(pairs, base)| pairs.scatter_with(base, Arr::append), expected);
}

#[test]
fn scatter_with_needs_no_identity() {
    let (pairs, base) = ([(1, vec![1, 2]), (1, vec![3, 4])], [vec![], vec![10, 20]]);
    check((&pairs, &base), |(pairs, base)| pairs.scatter_with(base, |a, b| a + b), vec![vec![], vec![14, 26]]);
}

#[test]
fn an_index_outside_the_result_is_an_error() {
    for (index, n) in [(3, 3), (-1, 3), (0, 0)] {
        let (pairs, message) = ([(index, 1)], format!("index {index} is out of bounds for length {n}"));
        check_error((&pairs, n), |(pairs, n)| pairs.group(n), OutOfBounds, &message);
        check_error((&pairs, n), |(pairs, n)| pairs.group_by(n, |(i, _)| i), OutOfBounds, &message);
        check_error((&pairs, n), |(pairs, n)| pairs.scatter(repeat(0, n)), OutOfBounds, &message);
        check_error((&pairs, n), |(pairs, n)| pairs.scatter_with(repeat(0, n), |a, _| a), OutOfBounds, &message);
        check_error((&pairs, n), |(pairs, n)| pairs.scatter_reduce(n, 0, |a, b| a + b), OutOfBounds, &message);
    }
}

#[test]
fn sum_by_key_takes_huge_and_negative_indices() {
    let rows = each(&rows_of_pairs(), |(i, x)| ((i64::from(i) - 3) << 60, x));
    let sums = |pairs: &Vec<(i64, u32)>| {
        let mut sums = BTreeMap::new();
        pairs.iter().for_each(|&(i, x)| *sums.entry(i).or_default() += x);
        Vec::from_iter(sums)
    };
    check(&rows, |rows| rows.map(Arr::sum_by_key), rows.iter().map(sums).collect());
}

#[test]
fn sum_by_key_adds_values_of_equal_shape() {
    let pairs = [(7, (1, vec![1, 2])), (3, (2, vec![5])), (7, (4, vec![10, 20]))];
    check(&pairs, |pairs| pairs.sum_by_key(), vec![(3, (2, vec![5])), (7, (5, vec![11, 22]))]);
    let message = "the rows are not equally long: 1 and 2";
    check_error(&[(0, vec![1, 2]), (0, vec![3])], |pairs| pairs.sum_by_key(), Shape, message);
}

#[test]
fn extremes_by_position_keep_nan_and_give_the_identity_for_none() {
    let pairs = [(0, -2.0), (1, 1.0), (1, f32::NAN), (0, -3.0), (1, 2.0), (3, f32::NEG_INFINITY)];
    let both = |pairs: Arr<(u32, f32)>| {
        (pairs.scatter_reduce(4, f32::NEG_INFINITY, |a, b| a.max(b)), pairs.scatter_reduce(4, 9.0, |a, b| b.min(a)))
    };
    let lowest = f32::NEG_INFINITY;
    check(&pairs, both, (vec![-2.0, f32::NAN, lowest, lowest], vec![-3.0, f32::NAN, 9.0, lowest]));
}

#[test]
fn extremes_by_position_order_every_integer_type() {
    fn check_type<T: Int + Ord + std::fmt::Debug>(least: T, middle: T, greatest: T) {
        let rows = [vec![(0, middle), (1, middle), (0, least), (1, greatest)], vec![(1, middle)]];
        let both = |pairs: Arr<(u32, T)>| {
            pairs.scatter_reduce(2, greatest, |a, b| a.min(b)).zip(pairs.scatter_reduce(2, least, |a, b| a.max(b)))
        };
        let expected = vec![vec![(least, middle), (middle, greatest)], vec![(greatest, least), (middle, middle)]];
        check(&rows, |rows| rows.map(both), expected);
    }
    check_type(0, 200, u8::MAX);
    check_type(i32::MIN, -1, i32::MAX);
    check_type(0, 1 << 31, u32::MAX);
    check_type(i64::MIN, -1, i64::MAX);
    check_type(0, 1 << 63, u64::MAX);
}
