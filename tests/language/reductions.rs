//! Reductions and scans, and what is built from them.

use crate::check::{check, check_close, check_error, each, skewed_rows};
use flatwork::{ErrorKind::OutOfBounds, prelude::*};

#[test]
fn tests_of_elements_agree_with_iterators() {
    let rows = skewed_rows(200, 10);
    let on_host = |row: &Vec<u32>| {
        let large: Vec<_> = row.iter().copied().filter(|&x| x > 6).collect();
        (!large.is_empty(), large.len() == row.len(), large.len(), large.first().copied())
    };
    let large = |x: Exp<u32>| x.gt(6);
    let program =
        |rows: Arr<Vec<u32>>| rows.map(|row| (row.any(large), row.all(large), row.count(large), row.find(large)));
    check(&rows, program, rows.iter().map(on_host).collect());
}

#[test]
fn scans_restart_in_each_row() {
    let rows = skewed_rows(200, 1000);
    let before = |f: fn(&[u32]) -> u32| rows.iter().map(|row| (0..row.len()).map(|i| f(&row[..i])).collect()).collect();
    check(&rows, |rows| rows.map(|row| row.prefix_sum()), before(|xs| xs.iter().sum()));
    check(&rows, |rows| rows.map(|row| row.scan(0, |a, b| a ^ b)), before(|xs| xs.iter().fold(0, |a, b| a ^ b)));
}

#[test]
fn an_operator_may_use_values_from_around_it() {
    let program = |rows: Arr<(u32, Vec<u32>)>| rows.map(|(m, row)| row.reduce(0, |a, b| (a + b) % m));
    check(&[(5, vec![4, 3, 4]), (0, vec![]), (7, vec![6, 6])], program, vec![1, 0, 5]);
}

#[test]
fn an_operator_may_combine_arrays() {
    check(&[vec![1, 2], vec![10, 20], vec![100, 200]], |rows| rows.reduce(repeat(0, 2), |a, b| a + b), vec![111, 222]);
}

#[test]
fn tuples_have_lexicographic_extremes() {
    let rows = each(&skewed_rows(200, 12), |x| (x as i32 % 3 - 1, x % 2 == 0));
    let on_host = |row: &Vec<(i32, bool)>| {
        let (min, max) = (row.iter().copied().min(), row.iter().copied().max());
        let position = |wanted| row.iter().position(|&x| Some(x) == wanted);
        (min.unwrap_or((i32::MAX, true)), max.unwrap_or((9, true)), position(min), position(max))
    };
    let expected = rows.iter().map(on_host).collect();
    check(&rows, |rows| rows.map(|row| (row.min(), row.max_or((9, true)), row.argmin(), row.argmax())), expected);
}

#[test]
fn nan_in_a_tuple_is_the_extreme_of_its_field() {
    let pairs = [(1.0, 0), (f32::NAN, 5), (f32::NAN, 7), (2.0, 9), (f32::NAN, 7)];
    check(
        &pairs,
        |xs| (xs.min(), xs.max(), xs.argmin(), xs.argmax()),
        ((f32::NAN, 5), (f32::NAN, 7), Some(1), Some(2)),
    );
}

#[test]
fn a_tuple_that_equals_the_identity_still_has_a_position() {
    check(&[(0u8, false); 2], |xs| xs.argmax(), Some(0));
    check(&[(u8::MAX, true); 2], |xs| xs.argmin(), Some(0));
}

#[test]
fn searches_return_elements_of_any_type() {
    let deep = [vec![vec![1], vec![2, 3], vec![4, 5], vec![6]], vec![]];
    let program = |rows: Arr<Vec<i32>>| {
        (rows.min_by_key(|row| row.len()), rows.max_by_key(|row| row.len()), rows.find(|row| row.sum().gt(5)))
    };
    check(
        &deep,
        |deep| deep.map(program),
        vec![(Some(vec![1]), Some(vec![2, 3]), Some(vec![4, 5])), (None, None, None)],
    );
}

#[test]
fn norm_neither_overflows_nor_underflows() {
    let norms = [5e-300, 5.0, 5e300];
    let rows = [vec![3e-300, 4e-300], vec![3.0, -4.0], vec![3e300, 4e300]];
    check_close(&rows, |rows: Arr<Vec<f64>>| rows.map(Arr::norm), &norms, 1e-15);
    check_close(&[[3e-30f32, 4e-30].to_vec(), vec![3e30, 4e30]], |rows| rows.map(Arr::norm), &[5e-30, 5e30], 1e-6);
    let special = [vec![], vec![0.0], vec![1.0, f64::NEG_INFINITY], vec![f64::NAN]];
    check(&special, |rows| rows.map(Arr::norm), vec![0.0, 0.0, f64::INFINITY, f64::NAN]);
}

#[test]
fn logsumexp_and_log_softmax_take_large_and_infinite_scores() {
    const INF: f64 = f64::INFINITY;
    let rows = [vec![9000.0, 9000.0], vec![-INF, -INF], vec![], vec![1.0, INF]];
    check_close(&rows, |rows| rows.map(Arr::logsumexp), &[9000.0 + 2f64.ln(), -INF, -INF, INF], 1e-15);
    check_close(&rows[..3], |rows| rows.map(Arr::log_softmax), &[-2f64.ln(), -2f64.ln(), -INF, -INF], 1e-15);
}

#[test]
fn scatter_add_makes_a_histogram_per_row() {
    let rows = skewed_rows(100, 4);
    let histogram = |row: &Vec<u32>| (0..4).map(|bin| row.iter().filter(|&&x| x == bin).count()).collect();
    check(&rows, |rows| rows.map(|row| row.map(|x| (x, 1)).scatter_add(4)), rows.iter().map(histogram).collect());
}

#[test]
fn scatter_add_checks_its_indices() {
    check_error(
        &[(0, 1.0), (-1, 1.0)],
        |pairs| pairs.scatter_add(2),
        OutOfBounds,
        "index -1 is out of bounds for length 2",
    );
}

#[test]
fn an_operator_meets_rows_of_every_length_in_order() {
    let rows = Vec::from_iter((0..140).chain([5000]).map(|len| Vec::from_iter((0..len).map(|i| (2 * i + 3, len + i)))));
    let compose =
        |(a, b): Of<(u32, u32)>, (c, d): Of<(u32, u32)>| (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d));
    let step = |(a, b): &mut (u32, u32), &(c, d): &(u32, u32)| {
        (*a, *b) = (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d));
        Some((*a, *b))
    };
    let scans = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().scan((1, 0), step))));
    let totals = scans.iter().map(|scan| scan.last().copied().unwrap_or((1, 0))).collect();
    check(&rows, |rows| rows.map(|row| row.reduce((1, 0), compose)), totals);
    check(&rows, |rows| rows.map(|row| row.scan_inclusive(compose)), scans);
}

#[test]
fn an_operator_may_give_one_value_twice() {
    let latest = |xs: Arr<u8>| xs.zip(xs).scan_inclusive(|(a, _), (b, _)| (a ^ b, a ^ b));
    check(&[1, 2, 4, 8, 16], latest, vec![(1, 1), (3, 3), (7, 7), (15, 15), (31, 31)]);
}

#[test]
fn a_running_sum_fails_where_a_loop_would() {
    let running = |rows: Arr<Vec<u8>>| rows.map(|row| row.scan_inclusive(|a, b| a + b));
    check(&[vec![200, 55], vec![1]], running, vec![vec![200, 255], vec![1]]);
    check_error(
        &[vec![200], vec![100, 100, 60, 250]],
        running,
        flatwork::ErrorKind::Arithmetic,
        "200 + 60 overflows u8",
    );
}
