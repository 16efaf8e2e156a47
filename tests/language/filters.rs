//! Keeping some of the elements.

use crate::check::{check, check_error, skewed_rows};
use flatwork::ErrorKind::*;
use flatwork::{compile, prelude::*};

#[test]
fn filter_and_partition_work_within_each_row() {
    let rows = skewed_rows(200, 50);
    let sides: Vec<(Vec<u32>, Vec<u32>)> = rows.iter().map(|row| row.iter().partition(|&x| x % 3 == 0)).collect();
    check(&rows, |rows| rows.map(|row| row.partition(|x| (x % 3).eq(0))), sides.clone());
    let kept = sides.into_iter().map(|(kept, _)| kept).collect();
    check(&rows, |rows| rows.map(|row| row.filter(|x| (x % 3).eq(0))), kept);
}

#[test]
fn a_long_filter_keeps_bytes_and_bools() {
    let pairs = Vec::from_iter((0..6000u32).map(|i| ((i * 37 % 100) as u8, i % 3 == 0)));
    let kept = pairs.iter().copied().filter(|&(byte, _)| byte < 40).collect();
    check(&pairs, |pairs| pairs.filter(|(byte, _)| byte.lt(40)), kept);
}

#[test]
fn a_filter_may_keep_all_or_none() {
    check(&[1, 2], |xs| (xs.filter(|_| lit(true)), xs.filter(|x| x.gt(2))), (vec![1, 2], vec![]));
}

#[test]
fn a_filter_keeps_whole_rows_and_tuples() {
    let rows = [(1, vec![5, 6]), (2, vec![]), (3, vec![7])];
    check(&rows, |rows| rows.filter(|(_, row)| !row.is_empty()), vec![(1, vec![5, 6]), (3, vec![7])]);
    check(&rows, |rows| rows.filter_map(|(k, row)| k.gt(1).then(|| row.push(k))), vec![vec![2], vec![7, 3]]);
}

#[test]
fn what_is_filtered_out_raises_no_error() {
    check(&[4, 0, 2], |xs| xs.filter(|x| x.ne(0)).map(|x| 8 / x), vec![2, 4]);
    check(&[4, 0, 2], |xs| xs.filter_map(|x| x.ne(0).then(|| 8 / x)), vec![2, 4]);
}

#[test]
fn an_error_after_a_filter_names_a_position_in_its_result() {
    let divide = |xs: Arr<i32>| xs.filter(|x| x.ge(0)).map(|x| 8 / x);
    let errors = check_error(&[-1, -1, 4, 0], divide, Arithmetic, "8 / 0 divides by zero");
    assert!(errors.iter().all(|error| error.row() == [1]), "{errors:?}");
}

#[test]
fn a_filtered_array_can_be_read_anywhere() {
    let ends = |xs: Arr<i32>| {
        let kept = xs.filter(|x| x.gt(0));
        (kept.len(), kept.at(0), kept.reverse().zip(kept))
    };
    check(&[-1, 4, 0, 2], ends, (2, 4, vec![(2, 4), (4, 2)]));
}

#[test]
fn a_filter_that_feeds_a_reduction_is_never_stored() {
    let sums = compile(|rows: Arr<Vec<u32>>| rows.map(|row| row.filter(|x| x.gt(9)).sum())).unwrap();
    let plan = sums.explain(skewed_rows(20, 50)).unwrap();
    assert_eq!((plan.kernels, plan.temporaries), (1, 0), "{plan}");
}
