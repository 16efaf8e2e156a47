//! Making, reading, reshaping and mapping arrays.

use crate::check::{check, check_error, each, skewed_rows};
use flatwork::ErrorKind::*;
use flatwork::prelude::*;

#[test]
fn a_range_has_the_type_of_its_end_and_is_empty_below_zero() {
    check(3u8, range, vec![0, 1, 2]);
    check(&[2i64, -4, 0, 1], |ns| ns.map(range), vec![vec![0, 1], vec![], vec![], vec![0]]);
}

#[test]
fn range_by_is_step_by_up_to_the_ends_of_its_type() {
    macro_rules! check_ranges {
        ($($case:expr),*) => {
            let cases = vec![$($case),*];
            let expected = cases.iter().map(|&(start, end, step)| (start..end).step_by(step as usize).collect()).collect();
            check(&cases, |cases| cases.map(|(start, end, step)| range_by(start, end, step)), expected);
        };
    }
    check_ranges!((0u8, 255, 127), (250, 255, 200), (5, 5, 1), (9, 2, 3), (0, 255, 1));
    check_ranges!((-7i32, 8, 5), (-7, -1, 2), (3, -3, 1), (i32::MIN, i32::MAX, i32::MAX));
    check_ranges!((i64::MIN, i64::MAX, i64::MAX), (i64::MAX, i64::MIN, 1), (-1, 0, 1));
    check_ranges!((1u64, u64::MAX, 1 << 63));
}

#[test]
fn a_step_must_be_positive() {
    check_error(0, |step| range_by(0, 5, step), Arithmetic, "the step 0 is not positive");
    check_error(-1, |step| range_by(5, 0, step), Arithmetic, "the step -1 is not positive");
}

#[test]
fn a_negative_size_is_an_error() {
    let message = "the size -2 is negative";
    check_error(-2, |n| repeat(1.0, n), Shape, message);
    check_error(&[(0, 1)], |pairs| pairs.take(0).scatter_add(-2), Shape, message);
    check_error((&[1], &[3, -2]), |(xs, lengths)| xs.split_by_lengths(lengths), Shape, message);
}

#[test]
fn take_and_skip_stop_at_the_end_of_each_row() {
    let expected = vec![(vec![1, 2], vec![3]), (vec![4], vec![]), (vec![], vec![])];
    check(&[vec![1, 2, 3], vec![4], vec![]], |rows| rows.map(|row| (row.take(2), row.skip(2))), expected);
}

#[test]
fn slices_compose() {
    check(&[0, 1, 2, 3, 4, 5], |xs| xs.slice(1, 5).slice(1u8, xs.len() - 2).slice(0, 2), vec![2, 3]);
    check(
        &[vec![1], vec![2, 3], vec![4]],
        |rows| (rows.slice(1, 3).concat(), rows.slice(3, 3)),
        (vec![2, 3, 4], vec![]),
    );
}

#[test]
fn positions_count_within_each_row() {
    let rows = [vec![7, 8], vec![9]];
    check(&rows, |rows| rows.map(|row| row.enumerate()), vec![vec![(0, 7), (1, 8)], vec![(0, 9)]]);
    check(&rows, |rows| rows.map(|row| row.indices()), vec![vec![0, 1], vec![0]]);
}

#[test]
fn unzip_undoes_zip() {
    let expected = (vec![1, 2], vec![vec![true], vec![]], vec![(), ()]);
    check(expected.clone(), |arrays| zip(arrays).unzip(), expected);
    check_error((&[1], &[2], &[3, 4]), zip, Shape, "the lengths differ: 1 and 2");
}

#[test]
fn unconcat_undoes_concat_at_any_depth() {
    let rows = skewed_rows(50, 100);
    check(&rows, |rows| (rows.concat() + 1).unconcat(rows), each(&rows, |x| x + 1));
    let deep = vec![rows[..20].to_vec(), vec![], rows[20..].to_vec()];
    check(&deep, |deep| deep.map(|rows| rows.concat().unconcat(rows)), deep.clone());
    check(&deep, |deep| deep.concat().unconcat(deep), deep.clone());
}

#[test]
fn lengths_must_add_up() {
    let split = |(xs, lengths): (Arr<i32>, Arr<u8>)| xs.split_by_lengths(lengths);
    check_error((&[1, 2], &[200, 200]), split, Shape, "the rows hold 400 elements, but there are 2");
    check_error((&[1, 2], &[]), split, Shape, "the rows hold 0 elements, but there are 2");
}

#[test]
fn gather_picks_whole_rows() {
    let table = [vec![1, 2], vec![], vec![3]];
    check((&table, &[2, 0, 1, 0]), |(table, picks)| table.gather(picks), vec![vec![3], vec![1, 2], vec![], vec![1, 2]]);
}

#[test]
fn an_inner_map_sees_every_enclosing_level() {
    let program = |(deep, k): (Arr<Vec<Vec<usize>>>, Exp<usize>)| {
        deep.map(|rows| rows.map(|row| row.map(|x| x + 10 * row.len() + 100 * rows.len() + k)))
    };
    let deep = [vec![vec![1, 2], vec![]], vec![], vec![vec![3]]];
    check((&deep, 1000), program, vec![vec![vec![1221, 1222], vec![]], vec![], vec![vec![1113]]]);
}

#[test]
fn a_map_may_ignore_its_element() {
    check(&[1, 2], |xs| xs.map(|_| (xs, 0.5, ())), vec![(vec![1, 2], 0.5, ()); 2]);
}

#[test]
fn arithmetic_reaches_every_number_of_an_array() {
    let rows = [vec![(1, 2)], vec![(3, 4), (5, 6)]];
    check(&rows, |rows: Arr<Vec<(i32, i32)>>| 100 - rows * rows, vec![vec![(99, 96)], vec![(91, 84), (75, 64)]]);
    check_error((&[vec![1]], &[vec![1, 2]]), |(a, b)| a + b, Shape, "the lengths differ: 1 and 2");
}

#[test]
fn a_tensor_is_any_nest_of_one_number_type() {
    let tensor = (1, vec![(vec![2, 3], 4), (vec![], 5)], vec![vec![6], vec![7]]);
    check(tensor.clone(), |t| t.flatten(), (1..=7).collect());
    let expected = (0, vec![(vec![2, 6], 12), (vec![], 20)], vec![vec![30], vec![42]]);
    check(tensor, |t| t.each(|x| x * x).zip_each(t, |square, x| square - x), expected);
}

#[test]
fn an_empty_array_may_have_any_element_type() {
    check((), |()| empty::<(Option<f32>, Vec<Vec<u8>>)>(), vec![]);
}
