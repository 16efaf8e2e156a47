//! Matrices, and rows of features inside ragged rows. The numbers are small and whole, so every sum is exact.

use crate::check::{check, check_error, skewed_rows};
use crate::programs::{Dense, Sparse};
use flatwork::prelude::*;
use flatwork::{Cpu, ErrorKind, compile};

type Rows = Vec<Vec<f32>>;
/// The weight and the feature of each edge of a row.
type Terms<'a> = &'a mut dyn Iterator<Item = (f32, f32)>;

const WIDTHS: [usize; 6] = [0, 1, 7, 16, 100, 128];

fn matrix(rows: usize, columns: usize) -> Rows {
    (0..rows).map(|i| (0..columns).map(|j| ((i * 7 + j * j + columns) % 5 + 1) as f32).collect()).collect()
}

/// The same rows with a regular descriptor, if they have elements, and with a ragged one.
fn layouts(rows: &Rows) -> Vec<PArray<Vec<f32>>> {
    let regular = rows.first().filter(|row| !row.is_empty()).map(|row| PArray::regular(rows.concat(), row.len()));
    regular.map(Result::unwrap).into_iter().chain([PArray::from(rows.clone())]).collect()
}

fn transposed(rows: &Rows) -> Rows {
    (0..rows.first().map_or(0, Vec::len)).map(|j| rows.iter().map(|row| row[j]).collect()).collect()
}

fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    terms.fold(0.0, |sum, term| sum + term)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum(a.iter().zip(b).map(|(x, y)| x * y))
}

fn product(a: &Rows, b: &Rows) -> Rows {
    let columns = transposed(b);
    a.iter().map(|row| columns.iter().map(|column| dot(row, column)).collect()).collect()
}

fn weighted(rows: usize, nodes: u32) -> Vec<Vec<(u32, f32)>> {
    skewed_rows(rows, nodes).iter().map(|row| row.iter().map(|&v| (v, (v % 3 + 1) as f32)).collect()).collect()
}

#[test]
fn a_product_is_the_same_however_it_is_written() {
    for (m, k, n) in [(1, 1, 1), (3, 2, 5), (40, 33, 19), (2, 300, 3)] {
        let (a, b) = (matrix(m, k), matrix(k, n));
        let expected = product(&a, &b);
        for (a, b) in layouts(&a).iter().zip(&layouts(&b)) {
            check((a, b), |(a, b)| a.matmul(b), expected.clone());
            check((a, b), |(a, b)| a.map(|row| b.transpose().map(|column| row.dot(column))), expected.clone());
            check((a, b), |(a, b)| a.map(|row| row.zip(b).map(|(x, other)| x * other).sum_rows(n)), expected.clone());
            let by_index = |(a, b): (Dense, Dense)| {
                range(m).map(|i| range(n).map(|j| range(k).map(|p| b.at(p).at(j) * a.at(i).at(p)).sum()))
            };
            check((a, b), by_index, expected.clone());
        }
        for (a, b) in layouts(&transposed(&a)).iter().zip(&layouts(&transposed(&b))) {
            check((a, b), |(a, b)| a.transpose().matmul(b.transpose()), expected.clone());
        }
    }
}

#[test]
fn a_product_with_no_terms_has_no_columns() {
    check((matrix(2, 0), matrix(0, 3)), |(a, b)| a.matmul(b), vec![vec![], vec![]]);
    check((matrix(0, 2), matrix(2, 3)), |(a, b)| a.matmul(b), vec![]);
}

#[test]
fn a_product_of_unequal_rows_is_an_error() {
    let message = "a row of the left matrix has 3 elements, but the right one has 2 rows";
    for a in layouts(&matrix(2, 3)) {
        check_error((&a, matrix(2, 2)), |(a, b)| a.matmul(b), ErrorKind::Shape, message);
    }
    let (uneven, message) = (vec![vec![1.0], vec![1.0, 2.0]], "the rows are not equally long: 1 and 2");
    check_error((matrix(2, 2), uneven), |(a, b)| a.matmul(b), ErrorKind::Shape, message);
}

#[test]
fn an_index_past_a_row_of_a_product_is_named() {
    let x = &layouts(&matrix(3, 3))[0];
    let too_far = |x: Dense| x.map(|a| x.map(|b| range(4).map(|k| a.at(k) * b.at(k)).sum()));
    let errors = check_error(x, too_far, ErrorKind::OutOfBounds, "index 3 is out of bounds for length 3");
    assert!(errors.iter().all(|error| error.row() == [0, 0, 3]), "{errors:?}");
}

#[test]
fn products_are_batched_over_ragged_sequences() {
    let sequences: Vec<Rows> = [3, 0, 1, 20, 7].map(|tokens| matrix(tokens, 6)).into();
    let expected: Vec<_> = sequences.iter().map(|x| product(&product(x, &transposed(x)), x)).collect();
    for tokens in layouts(&sequences.concat()) {
        let batch = PArray::from_lengths(vec![3u32, 0, 1, 20, 7], tokens).unwrap();
        check(&batch, |batch| batch.map(|x| x.map(|q| x.map(|k| q.dot(k))).matmul(x)), expected.clone());
    }
    let (heads, x) = (vec![matrix(6, 2), matrix(6, 9)], matrix(11, 6));
    check((&heads, &x), |(heads, x)| heads.map(|w| x.matmul(w)), heads.iter().map(|w| product(&x, w)).collect());
}

#[test]
fn a_product_has_the_same_bits_on_any_number_of_threads() {
    let rough =
        |rows, columns| PArray::regular(PArray::from_fn(rows * columns, |i| (i as f32).sin()), columns).unwrap();
    let program = compile(|a: Dense, b: Dense| a.transpose().matmul(b)).unwrap();
    for (k, m, n) in [(30_000, 24, 20), (70, 500, 600)] {
        let (a, b) = (rough(k, m), rough(k, n));
        let on = |threads| program.run_on(&Cpu::with_threads(threads), (&a, &b)).unwrap();
        let (alone, expected) = (on(1), product(&transposed(&a.to_vec())[..3].to_vec(), &b.to_vec()));
        assert!(alone == on(3));
        assert!(alone.concat().iter().zip(expected.concat()).all(|(x, y)| (x - y).abs() < 1e-2));
    }
}

#[test]
fn rows_combine_at_any_width_in_either_order() {
    let m = weighted(30, 9);
    for width in WIDTHS {
        let x = matrix(9, width);
        let combine = |f: fn(Terms) -> f32| -> Rows {
            let column = |row: &Vec<(u32, f32)>, j: usize| f(&mut row.iter().map(|&(v, a)| (a, x[v as usize][j])));
            m.iter().map(|row| (0..width).map(|j| column(row, j)).collect()).collect()
        };
        let (sums, greatest) =
            (combine(|terms| sum(terms.map(|(a, x)| a * x))), combine(|terms| terms.fold(0.0, |y, (_, x)| x.max(y))));
        for x in &layouts(&x) {
            check((&m, x), |(m, x)| m.map(|row| row.map(|(v, a)| a * x.at(v)).sum_rows(x.width())), sums.clone());
            let features_first =
                |(m, x): (Sparse, Dense)| m.map(|row| range(width).map(|j| row.map(|(v, a)| x.at(v).at(j) * a).sum()));
            check((&m, x), features_first, sums.clone());
            let pooled = |(m, x): (Sparse, Dense)| {
                m.map(|row| x.gather(row.unzip().0).reduce_rows(width, f32::NEG_INFINITY, Exp::max).map(Exp::relu))
            };
            check((&m, x), pooled, greatest.clone());
        }
    }
}

#[test]
fn gathered_rows_have_dot_products_at_any_width() {
    let m = weighted(9, 9);
    for width in WIDTHS {
        let x = matrix(9, width);
        let scores =
            |(row, own): (&Vec<(u32, f32)>, &Vec<f32>)| row.iter().map(|&(v, _)| dot(own, &x[v as usize])).collect();
        let expected: Rows = m.iter().zip(&x).map(scores).collect();
        for x in &layouts(&x) {
            check((&m, x), |(m, x)| m.zip(x).map(|(row, own)| row.map(|(v, _)| own.dot(x.at(v)))), expected.clone());
        }
    }
}

#[test]
fn each_head_has_its_own_weights() {
    let (g, heads, width) = (skewed_rows(20, 6), 3, 5);
    let x = matrix(6 * heads, width);
    let expected = |row: &Vec<u32>| -> Rows {
        let term = |v: u32, h: usize, j: usize| (v as usize + h) as f32 * x[v as usize * heads + h][j];
        (0..heads).map(|h| (0..width).map(|j| sum(row.iter().map(|&v| term(v, h, j)))).collect()).collect()
    };
    let layer = |(g, x): (Arr<Vec<u32>>, Arr<Vec<Vec<f32>>>)| {
        g.map(|vs| {
            let messages = vs.map(|v| x.at(v).enumerate().map(|(h, row)| (v.cast::<f32>() + h.cast::<f32>()) * row));
            range(heads).map(|h| messages.map(|message| message.at(h)).sum_rows(width))
        })
    };
    for x in layouts(&x) {
        check((&g, &PArray::regular(x, heads).unwrap()), layer, g.iter().map(expected).collect());
    }
}

#[test]
fn heads_side_by_side_have_their_own_dots_and_weights() {
    let g = skewed_rows(9, 9);
    for (heads, outputs) in [(8, 8), (1, 7), (3, 5), (16, 1), (32, 2), (20, 4), (2, 16), (3, 40), (0, 4), (4, 0)] {
        let (width, x) = (heads * outputs, matrix(9, heads * outputs));
        let score = |u: usize, v: u32, head: usize| {
            let [own, other] = [u, v as usize].map(|node| &x[node][head * outputs..][..outputs]);
            dot(own, other)
        };
        let heard = |u: usize, j: usize| sum(g[u].iter().map(|&v| score(u, v, j / outputs) * x[v as usize][j]));
        let expected: Rows = (0..9).map(|u| (0..width).map(|j| heard(u, j)).collect()).collect();
        let layer = |(g, x): (Arr<Vec<u32>>, Dense)| {
            g.zip(x).map(|(vs, own)| {
                let scores = |row: Arr<f32>| {
                    own.reshape(heads, outputs).zip(row.reshape(heads, outputs)).map(|(own, row)| own.dot(row))
                };
                x.gather(vs).map(|row| row * scores(row).repeat_each(outputs)).sum_rows(width)
            })
        };
        let repeated = |row: &Vec<f32>| row.iter().flat_map(|&x| vec![x; outputs]).collect::<Vec<_>>();
        for x in &layouts(&x) {
            check((&g, x), layer, expected.clone());
            check(x, |x| x.map(|row| row.repeat_each(outputs)), x.to_vec().iter().map(repeated).collect());
        }
    }
}

#[test]
fn a_row_that_does_not_fill_its_shape_is_an_error() {
    let message = "2 rows of 2 elements are not the 3 that there are";
    check_error(matrix(2, 3), |x| x.map(|row| row.reshape(2, 2)), ErrorKind::Shape, message);
    check_error(&[1, 2], |xs| xs.reshape(-1, 2), ErrorKind::Shape, "the size -1 is negative");
    let message = "2 times 9223372036854775808 elements are too many for one array";
    check_error(&[1, 2], |xs| xs.repeat_each(1u64 << 63).len(), ErrorKind::Limit, message);
}

#[test]
fn each_column_has_its_own_softmax() {
    let (low, rows) = (f32::NEG_INFINITY, |rows: &[[f32; 3]]| rows.iter().map(|row| row.to_vec()).collect::<Rows>());
    let scores = vec![rows(&[[-2e4, low, 1.0], [-2e4, low, low]]), vec![], rows(&[[5.0, 6.0, 7.0]])];
    let expected = vec![rows(&[[0.5, 0.0, 1.0], [0.5, 0.0, 0.0]]), vec![], rows(&[[1.0; 3]])];
    check(&scores, |scores| scores.map(|rows| rows.softmax_rows(3)), expected);
}

#[test]
fn a_bad_edge_or_width_is_an_error() {
    let m = vec![vec![(0u32, 1.0f32)], vec![], vec![(1, 1.0), (5, 1.0)]];
    let layer = |(m, x, width): (Sparse, Dense, Exp<usize>)| m.map(|row| row.map(|(v, a)| a * x.at(v)).sum_rows(width));
    let by_index = |(m, x): (Sparse, Dense)| m.map(|row| range(4).map(|j| row.map(|(v, a)| a * x.at(v).at(j)).sum()));
    for (short, long) in layouts(&matrix(2, 3)).iter().zip(&layouts(&matrix(6, 3))) {
        let errors =
            check_error((&m, short, 3), layer, ErrorKind::OutOfBounds, "index 5 is out of bounds for length 2");
        assert!(errors.iter().all(|error| error.row() == [2, 1]), "{errors:?}");
        check_error((&m, long, 4), layer, ErrorKind::Shape, "a row has 3 elements, but the width is 4");
        let errors = check_error((&m, long), by_index, ErrorKind::OutOfBounds, "index 3 is out of bounds for length 3");
        assert!(errors.iter().all(|error| error.row() == [0, 3, 0]), "{errors:?}");
    }
}

#[test]
fn the_columns_of_one_tall_matrix_are_summed() {
    for x in layouts(&matrix(700, 37)) {
        let expected = transposed(&x.to_vec()).iter().map(|column| sum(column.iter().map(|x| 2.0 * x))).collect();
        check(&x, |x| (2.0 * x).sum_rows(x.width()), expected);
    }
}
