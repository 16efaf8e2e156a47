//! Each operation gives the same numbers in every representation.

use crate::check::{check, check_close, check_error};
use flatwork::ErrorKind::{NotConverged, OutOfBounds, Shape};
use flatwork::linalg::*;
use flatwork::{compile, prelude::*};

/// `[[1, 0, 2], [0, 0, 0], [0, -3, 4], [5, 0, 0]]`.
pub fn dense() -> Dense<f64> {
    Dense::new([1.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, -3.0, 4.0, 5.0, 0.0, 0.0], 3).unwrap()
}

/// The same, out of order, and with its 4 in two parts of opposite sign.
pub fn sparse() -> Sparse<f64> {
    let rows = [vec![(2, 2.0), (0, 1.0)], vec![], vec![(2, 6.0), (1, -3.0), (2, -2.0)], vec![(0, 5.0)]];
    Sparse { rows: rows.into(), columns: 3 }
}

/// Checks a function of a matrix on both of those.
macro_rules! check_both {
    ($check:ident, |$a:ident| $body:expr, $($expected:expr),*) => {
        $check(&dense(), |$a| $body, $($expected),*);
        $check(&sparse(), |$a| $body, $($expected),*);
    };
}

#[test]
fn a_matrix_times_either_vector() {
    check_both!(check, |a| a.times(array([1.0, 0.0, 10.0])), vec![21.0, 0.0, 40.0, 5.0]);
    check_both!(check, |a| a.times(array([(2u32, 7.0), (0, 1.0), (2, 3.0)])), vec![21.0, 0.0, 40.0, 5.0]);
    check_both!(check, |a| a.times(empty::<(u32, f64)>()), vec![0.0; 4]);
    check_both!(check, |a| a.transpose_times(array([1.0, 2.0, 3.0, 4.0])), vec![21.0, -9.0, 14.0]);
}

#[test]
fn sparse_vectors_with_huge_indices_meet_without_a_table() {
    let (u, v) = ([(u32::MAX, 2.0), (7, 1.0), (9, 1.0)], [(7u32, 10.0), (u32::MAX, 100.0), (7, 20.0)]);
    check((&u, &v), |(u, v)| (u.dot(v), v.dot(u)), (230.0, 230.0));
    let (_, cost) = compile(|u: Arr<(u32, f64)>, v: Arr<(u32, f64)>| u.dot(v)).unwrap().measure((&u, &v)).unwrap();
    assert!(cost.peak_bytes < 10_000);
}

#[test]
fn transposes_sums_and_products() {
    let transposed = vec![vec![1.0, 0.0, 0.0, 5.0], vec![0.0, 0.0, -3.0, 0.0], vec![2.0, 0.0, 4.0, 0.0]];
    let gram = vec![vec![26.0, 0.0, 2.0], vec![0.0, 9.0, -12.0], vec![2.0, -12.0, 20.0]];
    check_both!(check, |a| a.transpose().to_dense().rows, transposed.clone());
    check_both!(check, |a| a.transpose().matmul(a).to_dense().rows, gram.clone());
    check_both!(check, |a| a.transpose_times_dense(a.to_dense().rows), gram.clone());
    check_both!(check, |a| a.transpose().times_dense(a.to_dense().rows), gram.clone());
    let doubled = vec![vec![(0, 2.0), (2, 4.0)], vec![], vec![(1, -6.0), (2, 8.0)], vec![(0, 10.0)]];
    check_both!(check, |a| a.plus(a).to_sparse().rows, doubled.clone());
    check(&[1.0, 2.0], |u| DenseExp::outer(u, u + 2.0, lit(2)).rows, vec![vec![3.0, 4.0], vec![6.0, 8.0]]);
}

#[test]
fn norms_add_duplicates_first() {
    check_both!(check_close, |a| (a.frobenius_norm(), a.norm_1(), a.norm_infinity()), &[55f64.sqrt(), 6.0, 7.0], 1e-15);
    check(&sparse(), |a| a.rows.map(|row| (row.squared_norm(), row.norm_max())).at(2), (25.0, 4.0));
}

#[test]
fn a_matrix_with_no_rows_keeps_its_columns() {
    fn shapes<M: Matrix<f64>>(a: M) -> (Arr<f64>, Exp<usize>, Arr<Vec<f64>>) {
        (a.transpose_times(empty()), a.transpose().transpose().columns(), a.transpose().matmul(a).to_dense().rows)
    }
    let expected = (vec![0.0; 2], 2, vec![vec![0.0; 2]; 2]);
    check(&Dense { rows: PArray::default(), columns: 2 }, shapes, expected.clone());
    check(&Sparse { rows: PArray::default(), columns: 2 }, shapes, expected);
}

#[test]
fn shapes_that_do_not_fit_are_errors_at_the_users_line() {
    check_both!(check_error, |a| a.times(repeat(1.0, 4)), Shape, "the vector has 4 numbers, and needs 3");
    check_both!(check_error, |a| a.transpose_times(repeat(1.0, 3)), Shape, "the vector has 3 numbers, and needs 4");
    let past = "the sparse vector spans 4 numbers, and may have 3";
    check_both!(check_error, |a| a.times(array([(3u32, 1.0)])), Shape, past);
    check_both!(check_error, |a| a.matmul(a), Shape, "a matrix of 3 columns is multiplied by one of 4 rows");
    check_both!(check_error, |a| a.plus(a.transpose()), Shape, "a matrix of 4 columns is added to one of 3");
    let narrow = Sparse { columns: 2, ..sparse() };
    check_error(&narrow, |a| a.times(repeat(1.0, 2)), OutOfBounds, "index 2 is out of bounds for length 2");
}

#[test]
fn host_matrices_are_lent_with_their_shape() {
    let ragged = PArray::from([vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0]]);
    assert_eq!(ragged.as_matrix().unwrap_err().message(), "the rows are not equally long: 2 and 1");
    let equal = ragged.slice(..2);
    let view = equal.as_matrix().unwrap();
    assert_eq!((view.height(), view.columns), (2, 2));
    check(&view.slice(1..), |a| a.times(array([10.0, 1.0])), vec![34.0]);
}

#[test]
fn conjugate_gradients_solve_or_say_that_they_did_not() {
    fn solve<M: Matrix<f64>>(a: M, b: [f64; 3], rounds: u32) -> Arr<f64> {
        conjugate_gradients(|v| a.transpose_times(a.times(v)), array(b), 1e-13, rounds)
    }
    check_both!(check_close, |a| solve(a, [32.0, -18.0, 38.0], 9), &[1.0, 2.0, 3.0], 1e-9);
    check_close(&sparse(), |a| solve(a, [32e-200, -18e-200, 38e-200], 9), &[1e-200, 2e-200, 3e-200], 1e-9);
    check_both!(check, |a| solve(a, [0.0; 3], 9), vec![0.0; 3]);
    let failed =
        |residual| format!("conjugate gradients did not converge: the relative residual is {residual} after 0 rounds");
    check_error(&sparse(), |a| solve(a, [2.0, 0.0, 0.0], 0), NotConverged, &failed("1.0"));
    check_error(&sparse(), |a| solve(a, [f64::NAN, 0.0, 0.0], 9), NotConverged, &failed("NaN"));
}
