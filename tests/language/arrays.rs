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
fn take_and_skip_count_a_negative_number_as_zero() {
    check(&[1], |xs| (xs.take(-2), xs.skip(-2)), (vec![], vec![1]));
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

#[test]
fn array_holds_any_number_of_items_of_any_type() {
    for n in 0..8 {
        check(10, |x| array((0..n).map(|i| x + i)), (10..10 + n).collect());
    }
    check(
        &[1, 2],
        |xs| array([(xs, 0), (empty(), 1), (-xs, 2)]),
        vec![(vec![1, 2], 0), (vec![], 1), (vec![-1, -2], 2)],
    );
}

#[test]
fn append_and_push_join_within_each_row() {
    let rows = skewed_rows(60, 9);
    let expected = rows.iter().map(|row| [row, &row[row.len().min(2)..], &[row.iter().sum()]].concat()).collect();
    check(&rows, |rows| rows.map(|row| row.append(row.skip(2)).push(row.sum())), expected);
}

#[test]
fn append_and_push_take_nested_elements() {
    let expected = vec![vec![1], vec![], vec![-1], vec![], vec![0, 1]];
    check(&[vec![1], vec![]], |rows| rows.append(-rows).push(range(2)), expected);
}

#[test]
fn a_long_chain_of_pushes_keeps_its_order() {
    check(&[-1], |xs| (0..100).fold(xs, |xs, i| xs.push(i)), (-1..100).collect());
}

#[test]
fn append_refuses_a_length_that_cannot_be_counted() {
    let double = flatwork::compile(|n: Exp<u64>| range(n).append(range(n)).len()).unwrap();
    assert_eq!(double.run(1 << 62).unwrap(), 1 << 63);
    assert_eq!(double.run(1 << 63).unwrap_err().kind(), Limit);
}

#[test]
fn reverse_turns_one_level() {
    let rows = [vec![1, 2, 3], vec![], vec![4]];
    let expected = (vec![vec![4], vec![], vec![1, 2, 3]], vec![vec![3, 2, 1], vec![], vec![4]]);
    check(&rows, |rows| (rows.reverse(), rows.map(Arr::reverse)), expected);
}

#[test]
fn only_the_last_chunk_may_be_short() {
    let rows = skewed_rows(60, 9);
    for width in [1, 3, usize::MAX] {
        let expected = rows.iter().map(|row| row.chunks(width).map(Vec::from).collect()).collect();
        check((&rows, width), |(rows, width)| rows.map(|row| row.chunks(width)), expected);
    }
}

#[test]
fn chunks_need_a_positive_width() {
    check_error((&[1], 0), |(xs, width)| xs.chunks(width), Shape, "the width 0 is not positive");
    check_error(&[1], |xs| xs.take(0).chunks(-2), Shape, "the width -2 is not positive");
}

#[test]
fn transpose_swaps_the_two_outer_levels() {
    let m = [vec![vec![1], vec![]], vec![vec![2, 3], vec![4]], vec![vec![], vec![5]]];
    let expected = vec![vec![vec![1], vec![2, 3], vec![]], vec![vec![], vec![4], vec![5]]];
    check(&m, |m| m.transpose(), expected);
}

#[test]
fn each_matrix_of_a_batch_has_its_own_width() {
    let batch = [vec![vec![1, 2]], vec![], vec![vec![3], vec![4]]];
    let expected = vec![(2, vec![vec![1], vec![2]]), (0, vec![]), (1, vec![vec![3, 4]])];
    check(&batch, |batch| batch.map(|m| (m.width(), m.transpose())), expected);
}

#[test]
fn rows_combine_position_by_position_in_order() {
    let m = [vec![1.0, 0.0], vec![2.0, 6.0], vec![0.0, 0.0]];
    check(&m, |m| (m.sum_rows(2), m.mean_rows(2)), (vec![3.0, 6.0], vec![1.0, 2.0]));
    check(&m, |m| m.reduce_rows(2, 0.0, |a, b| select(b.eq(0.0), a, b)), vec![2.0, 6.0]);
}

#[test]
fn no_rows_combine_to_identities() {
    let combined = |m: Arr<Vec<f32>>| (m.sum_rows(1), m.mean_rows(1), m.reduce_rows(2, 1.0, |a, b| a * b));
    check(Vec::<Vec<f32>>::new(), combined, (vec![0.0], vec![0.0], vec![1.0; 2]));
}

#[test]
fn combined_rows_must_have_the_stated_width() {
    let m = [vec![1, 2], vec![3]];
    check_error(&m, |m| m.sum_rows(2), Shape, "a row has 1 elements, but the width is 2");
    check_error(&m, |m| m.sum_rows(1), Shape, "a row has 2 elements, but the width is 1");
    check_error(&m, |m| m.sum_rows(0), Shape, "a row has 2 elements, but the width is 0");
}

#[test]
fn a_gather_checks_its_bounds_when_the_length_has_another_use() {
    let read = |xs: Arr<f32>| xs.gather(xs.map(|x| select(x.lt(3.0), xs, xs).sum().cast::<u32>()));
    check_error(&[4.0], read, OutOfBounds, "index 4 is out of bounds for length 1");
}

#[test]
fn a_key_that_fails_is_an_error_even_among_equal_elements() {
    let sorted = |k: Exp<i32>| repeat(7, 2).sort_by_key(|_| k.cast::<u8>());
    check_error(-2, sorted, Arithmetic, "cannot cast -2 to u8");
}

#[test]
fn a_bad_index_is_the_error_even_where_all_elements_are_alike() {
    let sliced = |n: Exp<u32>| repeat(range(n), 0).slice(n.min(0), n.min(0)).at(0);
    check_error(3, sliced, OutOfBounds, "index 0 is out of bounds for length 0");
    let rows = PArray::regular(vec![1, 2], 2).unwrap();
    let zipped = |rows: Arr<Vec<i32>>| rows.gather(rows.map(|row| row.sum())).concat().zip(rows);
    check_error(&rows, zipped, OutOfBounds, "index 3 is out of bounds for length 1");
}
