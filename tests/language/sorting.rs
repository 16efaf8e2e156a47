//! Sorting, and what is done with sorted arrays.

use crate::check::{check, each, skewed_rows};
use flatwork::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeSet;

const NAN: f64 = f64::NAN;

fn sorted_by_key<T: Clone, K: Ord>(rows: &[Vec<T>], key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut rows = rows.to_vec();
    rows.iter_mut().for_each(|row| row.sort_by_key(&key));
    rows
}

fn enumerated<T: Copy>(rows: &[Vec<T>]) -> Vec<Vec<(usize, T)>> {
    rows.iter().map(|row| row.iter().copied().enumerate().collect()).collect()
}

#[test]
fn each_row_sorts_on_its_own() {
    let rows = each(&skewed_rows(200, 50), |x| i64::from(x) - 25);
    check(&rows, |rows| rows.map(Arr::sort), sorted_by_key(&rows, |&x| x));
    let positions = each(&sorted_by_key(&enumerated(&rows), |&(_, x)| x), |(i, _)| i);
    check(&rows, |rows| rows.map(Arr::argsort), positions);
}

#[test]
fn tuples_sort_by_their_first_difference() {
    let rows = each(&skewed_rows(100, 500), |x| (x % 2 == 0, (-((x % 5) as i32), ()), x % 7));
    check(&rows, |rows| rows.map(Arr::sort), sorted_by_key(&rows, |&x| x));
    check(&[(NAN, 1), (2.0, 0), (NAN, 0)], |xs| xs.sort(), vec![(2.0, 0), (NAN, 0), (NAN, 1)]);
}

#[test]
fn a_key_with_no_fields_changes_nothing() {
    check(&[3, 1], |xs| (xs.sort_by_key(|_| ()), xs.runs(|_| ())), (vec![3, 1], vec![vec![3, 1]]));
}

#[test]
fn rows_sort_by_a_key_of_their_own() {
    let rows = skewed_rows(100, 50);
    let expected = sorted_by_key(std::slice::from_ref(&rows), |row| (row.len() % 3, row.iter().sum::<u32>())).concat();
    check(&rows, |rows| rows.sort_by_key(|row| (row.len() % 3, row.sum())), expected);
}

#[test]
fn top_k_gives_the_largest_first_and_the_earliest_of_equals() {
    let rows = skewed_rows(100, 9);
    let mut expected = sorted_by_key(&enumerated(&rows), |&(_, x)| Reverse(x));
    expected.iter_mut().for_each(|row| row.truncate(5));
    check(&rows, |rows| rows.map(|row| row.top_k(5)), expected);
    check(&[1.0, NAN, 2.0, NAN], |xs| xs.top_k(3), vec![(1, NAN), (3, NAN), (2, 2.0)]);
    check(&[1, 2], |xs| (xs.top_k(0), xs.top_k(-1)), (vec![], vec![]));
}

#[test]
fn top_k_by_key_takes_rows_and_tuple_keys() {
    let rows = [vec![9], vec![1, 2], vec![0, 4], vec![2, 1]];
    let best = |rows: Arr<Vec<i32>>| rows.top_k_by_key(3, |row| (row.len(), row.sum()));
    check(&rows, best, vec![vec![0, 4], vec![1, 2], vec![2, 1]]);
}

#[test]
fn unique_is_the_set_of_each_row() {
    let rows = each(&skewed_rows(100, 30), |x| (x % 2, x % 5));
    let sets = rows.iter().map(|row| BTreeSet::from_iter(row).into_iter().copied().collect()).collect();
    check(&rows, |rows| rows.map(Arr::unique), sets);
    check(&[NAN, -0.0, NAN, 0.0], |xs| xs.unique(), vec![-0.0, NAN]);
}

#[test]
fn runs_end_at_each_change_and_with_their_row() {
    let rows = skewed_rows(100, 4);
    let expected = rows.iter().map(|row| row.chunk_by(|a, b| a / 2 == b / 2).map(Vec::from).collect()).collect();
    check(&rows, |rows| rows.map(|row| row.runs(|x| x / 2)), expected);
    check(&[NAN, NAN, 1.0], |xs| xs.runs(|x| x), vec![vec![NAN, NAN], vec![1.0]]);
}

#[test]
fn a_search_finds_the_first_of_equals_at_every_length() {
    let rows: Vec<Vec<u32>> = (0..20).map(|len| (0..len).map(|i| i / 3 * 2 + 1).collect()).collect();
    let search = |row: &[u32], x| (row.partition_point(|&y| y < x), row.iter().position(|&y| y == x));
    let expected = rows.iter().map(|row| (0..15).map(|x| search(row, x)).collect()).collect();
    check(&rows, |rows| rows.map(|row| range(15).map(|x| (row.search_sorted(x), row.binary_search(x)))), expected);
}

#[test]
fn a_search_follows_the_order_of_the_sort() {
    let positions = |xs: Arr<(f64, i32)>| xs.map(|x| xs.sort().binary_search(x).unwrap());
    check(&[(NAN, 1), (1.0, 2), (NAN, 0), (1.0, -2), (f64::INFINITY, 0)], positions, vec![4, 1, 3, 0, 2]);
    check(&[1.0, 2.0], |xs| (xs.search_sorted(NAN), xs.binary_search(NAN)), (2, None));
}

#[test]
fn the_top_of_a_long_row_has_its_ties_and_its_nan() {
    let mut row = Vec::from_iter((0..500).map(|i| (i * 37 % 100) as f32));
    check(&row, |row| row.top_k(7), [27, 127, 227, 327, 427, 54, 154].map(|i| (i, row[i])).to_vec());
    row[499] = f32::NAN;
    row[3] = f32::NAN;
    check(&row, |row| row.top_k(3), vec![(3, f32::NAN), (499, f32::NAN), (27, 99.0)]);
}
