//! Reads beside an element's own index.

use crate::check::{check, check_error, skewed_rows};
use flatwork::{ErrorKind::*, prelude::*};

#[test]
fn a_stencil_stays_in_its_row() {
    let rows = skewed_rows(60, 1000);
    let around = |row: Arr<u32>| {
        row.indices().map(|i| {
            let before = cond(i.lt(2), || 0, || row.at(i - 2));
            (before, cond((i + 1).lt(row.len().cast::<u32>()), || row.at(i + 1), || 0))
        })
    };
    let at = |row: &[u32], i: usize| row.get(i).copied().unwrap_or(0);
    let expected =
        rows.iter().map(|row| (0..row.len()).map(|i| (at(row, i.wrapping_sub(2)), at(row, i + 1))).collect());
    check(&rows, |rows| rows.map(around), expected.collect::<Vec<Vec<_>>>());
}

#[test]
fn every_comparison_of_an_index_guards_its_own_elements() {
    type Guard = (fn(Exp<i32>) -> Exp<bool>, fn(i32) -> bool);
    let guards: [Guard; 8] = [
        (|i| i.eq(0), |i| i == 0),
        (|i| i.ne(0), |i| i != 0),
        (|i| i.eq(1), |i| i == 1),
        (|i| i.lt(0), |i| i < 0),
        (|i| i.lt(2), |i| i < 2),
        (|i| i.le(2), |i| i <= 2),
        (|i| i.gt(2), |i| i > 2),
        (|i| !i.ge(2), |i| i < 2),
    ];
    for (staged, plain) in guards {
        for n in 0..5 {
            // The first reads what the whole row shares, and the second two places back.
            let shared = |(ns, table): (Arr<i32>, Arr<i32>)| {
                ns.map(|n| range(n).map(|i| cond(staged(i), || table.at(n), || -1)))
            };
            let back = |(ns, table): (Arr<i32>, Arr<i32>)| {
                ns.map(|n| range(n).map(|i| cond(staged(i), || table.at(i - 2), || -1)))
            };
            for (program, index) in
                [(&shared as &dyn Fn(_) -> _, (|n, _| n) as fn(i32, i32) -> i32), (&back, |_, i| i - 2)]
            {
                match (0..n).filter(|&i| plain(i)).map(|i| index(n, i)).find(|&index| index != 0) {
                    Some(bad) => {
                        let message = format!("index {bad} is out of bounds for length 1");
                        check_error((&[0, n], &[7]), program, OutOfBounds, &message);
                    }
                    None => {
                        let row = (0..n).map(|i| if plain(i) { 7 } else { -1 }).collect();
                        check((&[0, n], &[7]), program, vec![vec![], row]);
                    }
                }
            }
        }
    }
}

#[test]
fn a_read_past_a_shorter_row_names_its_element() {
    let shifted = |(xs, ys): (Arr<u32>, Arr<u32>)| xs.indices().map(|i| cond(i.eq(0), || 0, || ys.at(i - 1)));
    let rows = [(vec![1, 2, 3], vec![4, 5]), (vec![1, 2, 3, 4], vec![6]), (vec![1], vec![])];
    for error in check_error(&rows, |rows| rows.map(shifted), OutOfBounds, "index 1 is out of bounds for length 1") {
        assert_eq!(error.row(), [1, 2]);
    }
    check(&[rows[0].clone(), rows[2].clone()], |rows| rows.map(shifted), vec![vec![0, 4, 5], vec![0]]);
}

#[test]
fn an_index_that_the_guard_leaves_too_small_still_overflows() {
    let back = |xs: Arr<u32>| xs.indices().map(|i| cond(i.ge(1), || i - 2, || 0));
    check_error(&[5, 6, 7], back, Arithmetic, "1 - 2 overflows u32");
}
