use crate::{assert_error, read, scrambled};
use flatwork::ErrorKind::{self, Limit, Parse};
use flatwork::io::{Matrix, read_matrix_market};
use flatwork::{Num, Result};
use std::collections::BTreeMap;

/// Reads `%%MatrixMarket {rest}`.
fn matrix<T: Num>(rest: &str) -> Result<Matrix<T>> {
    read(read_matrix_market, format!("%%MatrixMarket {rest}"))
}

fn dense(rest: &str) -> Vec<Vec<i32>> {
    matrix(rest).unwrap().to_dense().unwrap().to_vec()
}

/// The one value of a file, which is on line 3.
fn value<T: Num>(text: &str) -> Result<T> {
    Ok(matrix(&format!("matrix coordinate real general\n1 1 1\n1 1 {text}\n% padding\n"))?.rows.to_vec()[0][0].1)
}

#[test]
fn rows_are_sorted_with_duplicates_added_and_zeros_kept() {
    let a = matrix("matrix coordinate real general\n3 5 5\n3 4 1.5\n1 2 0\n3 1 -2\n3 4 0.25\n1 1 7").unwrap();
    assert_eq!(a.rows.to_vec(), [vec![(0, 7.0), (1, 0.0)], vec![], vec![(0, -2.0), (3, 1.75)]]);
    assert_eq!(a.columns, 5);
}

#[test]
fn symmetry_is_expanded_and_the_diagonal_kept_once() {
    assert_eq!(dense("matrix coordinate integer symmetric\n2 2 2\n1 1 4\n2 1 3"), [[4, 3], [3, 0]]);
    assert_eq!(dense("matrix coordinate real hermitian\n2 2 1\n1 2 3"), [[0, 3], [3, 0]]);
    assert_eq!(dense("matrix coordinate real skew-symmetric\n2 2 2\n1 1 4\n2 1 3"), [[4, -3], [3, 0]]);
    assert_eq!(dense("matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2"), [[0, 1], [1, 1]]);
}

#[test]
fn arrays_are_written_by_column() {
    assert_eq!(dense("matrix array real general\n2 3\n1\n2\n3\n4\n5\n6"), [[1, 3, 5], [2, 4, 6]]);
    assert_eq!(dense("matrix array real symmetric\n3 3\n1\n2\n3\n4\n5\n6"), [[1, 2, 3], [2, 4, 5], [3, 5, 6]]);
    assert_eq!(
        dense("matrix array real skew-symmetric\n4 4\n1\n2\n3\n4\n5\n6"),
        [[0, -1, -2, -3], [1, 0, -4, -5], [2, 4, 0, -6], [3, 5, 6, 0]]
    );
}

#[test]
fn a_vector_is_one_column() {
    assert_eq!(dense("vector array real general\n2\n5\n6"), [[5], [6]]);
    assert_eq!(dense("vector coordinate real general\n3 1\n2 9"), [[0], [9], [0]]);
}

#[test]
fn a_matrix_may_have_no_rows_or_columns() {
    assert_eq!(dense("matrix coordinate real general\n0 0 0").len(), 0);
    assert_eq!(dense("matrix array real general\n2 0"), [[0; 0]; 2]);
    assert_eq!(dense("matrix array real skew-symmetric\n1 1"), [[0]]);
}

#[test]
fn loose_writing_changes_nothing() {
    let loose = "\n% first\n  %matrixmarket  MATRIX\tCoordinate Real GENERAL \n\n%\n 2  2 2 % sizes\n\n\t1 1\t+4.0 \n\
                 % between\n02 +2 5e0 # last\n\n";
    assert_eq!(read(read_matrix_market, loose).unwrap().rows.to_vec(), [[(0, 4)], [(1, 5)]]);
}

#[test]
fn numbers_are_exact_in_every_notation() {
    for (text, expected) in [("12.", 12.0), (".5", 0.5), ("-2.5E+2", -250.0), ("1.5D-1", 0.15), ("1e-999", 0.0)] {
        assert_eq!(value::<f64>(text).unwrap(), expected);
    }
    assert_eq!(value::<f64>("-Inf").unwrap(), f64::NEG_INFINITY);
    assert!(value::<f32>("nan").unwrap().is_nan());
    // Just above the midpoint of two f32s, and exactly on it as an f64.
    assert_eq!(value::<f32>("1.00000005960464477539062500001").unwrap(), 1.0 + f32::EPSILON);
    assert_eq!(value::<i64>("9007199254740993.000").unwrap(), (1 << 53) + 1);
    assert_eq!(value::<i64>("-9223372036854775808").unwrap(), i64::MIN);
    assert_eq!(value::<u8>("2.55e2").unwrap(), 255);
    for length in 1..=20 {
        let digits = &"18446744073709551615"[..length];
        assert_eq!(value::<u64>(digits).unwrap(), digits.parse::<u64>().unwrap());
    }
}

#[test]
fn a_number_fills_its_field_and_fits_its_type() {
    for text in ["3,5", "3.5.1", "1e", "0x10", "1_000", "5%", "1.#INF", "-", "2é"] {
        assert_error(value::<f64>(text), Parse, 3, &format!("`{text}` is not a number"));
        assert_error(value::<i32>(text), Parse, 3, &format!("`{text}` is not a number"));
    }
    assert_error(value::<f32>("1e39"), Parse, 3, "`1e39` does not fit f32");
    assert_error(value::<f64>("-1e309"), Parse, 3, "does not fit f64");
    assert_error(value::<u8>("256"), Parse, 3, "`256` does not fit u8");
    assert_error(value::<u64>("18446744073709551616"), Parse, 3, "does not fit u64");
    assert_error(value::<i32>("nan"), Parse, 3, "does not fit i32");
    assert_error(value::<i32>("2.5"), Parse, 3, "`2.5` is not an integer");
    assert_error(value::<u32>("-1"), Parse, 3, "`-1` is negative");
    assert_error(matrix::<u32>("matrix coordinate real skew-symmetric\n2 2 1\n2 1 3"), Parse, 3, "negative of 3");
}

#[test]
fn a_sum_of_duplicates_must_fit() {
    let twice = |value| format!("matrix coordinate real general\n2 3 2\n2 3 {value}\n2 3 {value}");
    for (error, ty) in [(matrix::<u8>(&twice("128")).err(), "u8"), (matrix::<f32>(&twice("3e38")).err(), "f32")] {
        let expected = format!("input: the sum of the entries at row 2, column 3 does not fit {ty}");
        assert!(error.unwrap().message().ends_with(&expected));
    }
}

#[test]
fn faults_name_their_line() {
    for (rest, line, cause) in [
        ("matrix coordinate complex general\n1 1 0", 1, "complex matrices are not supported"),
        ("tensor coordinate real general\n1 1 0", 1, "object is `tensor`"),
        ("matrix coordinate real\n1 1 0", 1, "symmetry is missing"),
        ("matrix array pattern general\n1 1", 1, "cannot be a pattern"),
        ("vector array real symmetric\n1\n1", 1, "must be general"),
        ("matrix coordinate real general\n% nothing", 2, "ends before its sizes"),
        ("matrix coordinate real general\n2 2", 2, "number of entries is missing"),
        ("matrix coordinate real general\n2 -2 0", 2, "number of columns `-2` is negative"),
        ("matrix array real general\n1 1 1\n1", 2, "unexpected `1` after the sizes"),
        ("matrix coordinate real symmetric\n2 3 0", 2, "must be square"),
        ("matrix coordinate real general\n2 2 1\n0 1 5", 3, "row 0 is not between 1 and 2"),
        ("matrix coordinate real general\n2 2 1\n\n1 3 5", 4, "column 3 is not between 1 and 2"),
        ("matrix coordinate real general\n2 2 2\n1 1\n2 2 5", 3, "value is missing"),
        ("matrix coordinate real general\n2 2 1\n1 1 5 0", 3, "unexpected `0` after the entry"),
        ("matrix coordinate pattern general\n2 2 1\n1 1 5", 3, "unexpected `5` after the entry"),
        ("matrix coordinate integer general\n2 2 1\n1 1 0.5", 3, "0.5 is not an integer"),
        ("matrix coordinate real general\n2 2 1\n1,1,5", 3, "row `1,1,5` is not a number"),
        ("matrix coordinate real general\n2 2 3\n1 1 5\n2 2 5\n", 4, "ends after 2 of its 3 entries"),
        ("matrix array real general\n1 2\n1\n%\n2\n\n3\n4", 7, "say 2 entries, but there are 4"),
    ] {
        assert_error(matrix::<f64>(rest), Parse, line, cause);
    }
    let titled = "My matrix\n%%MatrixMarket matrix coordinate real general\n1 1 0";
    assert_error(read(read_matrix_market::<f64>, titled), Parse, 1, "found `My matrix`");
    assert_error(read(read_matrix_market::<f64>, "\n"), Parse, 1, "found only blank lines");
}

#[test]
fn claimed_sizes_take_no_memory() {
    for (rest, kind, cause) in [
        ("coordinate real general\n4294967296 1 0", Limit, "rows, 4294967296, is past the limit of 4294967295"),
        ("coordinate real general\n1 99999999999999999999999 0", Limit, "number of columns"),
        ("coordinate real general\n1 1 1099511627777", Limit, "number of entries"),
        ("coordinate real general\n4000000000 1 3", Limit, "rows for 3 entries"),
        ("array real general\n4294967295 4294967295", Limit, "number of entries"),
        ("coordinate real general\n4000000000 1 1000000000000", Parse, "ends after 0 of"),
        ("array real general\n1000000 1000000", Parse, "ends after 0 of"),
    ] {
        assert_error(matrix::<f64>(&format!("matrix {rest}")), kind, 2, cause);
    }
}

#[test]
fn duplicates_add_in_the_order_of_a_long_file() {
    let (side, count) = (700, 60_000);
    let mut expected = vec![BTreeMap::<u32, f32>::new(); side];
    let mut text = format!("matrix coordinate real general\n{side} {side} {count}\n");
    for entry in 0..count {
        let (row, column) = (scrambled(entry) as usize % side, scrambled(count + entry) as u32 % 30);
        let value = 1.0 / (1 + entry % 1000) as f32;
        *expected[row].entry(column).or_default() += value;
        text += &format!("{} {} {value}\n", row + 1, column + 1);
    }
    assert_eq!(matrix(&text).unwrap().rows.to_vec(), expected.into_iter().map(Vec::from_iter).collect::<Vec<_>>());
}

#[test]
fn with_columns_drops_entries_or_only_widens() {
    let a = Matrix { rows: vec![vec![(0, 1), (2, 2)], vec![(3, 3)], vec![(1, 4)]].into(), columns: 4 };
    assert_eq!(a.clone().with_columns(2).to_dense().unwrap().to_vec(), [[1, 0], [0, 0], [0, 4]]);
    assert_eq!(a.clone().with_columns(9), Matrix { rows: a.rows, columns: 9 });
}

#[test]
fn to_dense_refuses_what_it_cannot_hold() {
    let kind = |row: Vec<(u32, u8)>, columns| Matrix { rows: vec![row].into(), columns }.to_dense().unwrap_err().kind();
    assert_eq!(kind(vec![(2, 1)], 2), ErrorKind::OutOfBounds);
    assert_eq!(kind(vec![(0, 200), (0, 200)], 1), ErrorKind::Arithmetic);
    assert_eq!(kind(vec![], 1 << 60), Limit);
}
