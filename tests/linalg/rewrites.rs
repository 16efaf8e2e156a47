//! The compiler's identities of linear algebra: what they save, and that they change no result and no error.

use crate::check::outcomes;
use flatwork::linalg::*;
use flatwork::{Arg, Cost, HostOf, OfArg, compile, prelude::*};
use std::fmt::Debug;

type Rows = Arr<Vec<f64>>;
type Whole = DenseExp<f64>;
/// Ways to write one function.
type Spellings<A, R> = [fn(A) -> R; 4];

/// Small whole numbers, so that no order of summing rounds.
fn matrix(height: usize, columns: usize) -> Dense<f64> {
    Dense::new(PArray::from_fn(height * columns, |i| (i * i % 7) as f64 - 2.0), columns).unwrap()
}

fn vector(len: usize) -> PArray<f64> {
    matrix(1, len).rows.concat()
}

/// Every back end gives the reference's result, or its error with the row and the line. Tells which it was.
#[track_caller]
fn succeeds<A: Arg + Clone, R: IntoStaged>(input: A, program: impl Fn(OfArg<A>) -> R) -> bool
where
    HostOf<R::Element>: Debug,
{
    let outcomes = outcomes(input, program);
    for (backend, outcome) in &outcomes {
        match (outcome, &outcomes[0].1) {
            // A check that is the same for all elements of a map is made once, and names none of them.
            (Err(error), Err(expected)) => assert!(
                (error.message(), error.location()) == (expected.message(), expected.location())
                    && expected.row().starts_with(error.row()),
                "on {backend}: {error} is not {expected}"
            ),
            (_, expected) => assert_eq!(format!("{outcome:?}"), format!("{expected:?}"), "on {backend}"),
        }
    }
    outcomes[0].1.is_ok()
}

/// The cost of a second run.
fn cost<A: Arg + Clone, R: IntoStaged>(input: A, program: impl Fn(OfArg<A>) -> R) -> Cost {
    let program = compile::<fn(OfArg<A>) -> R, _>(program).unwrap();
    program.run(input.clone()).unwrap();
    program.measure(input).unwrap().1
}

const PRODUCTS_TIMES_VECTORS: Spellings<(Whole, Whole, Arr<f64>), Arr<f64>> = [
    |(a, b, x)| a.matmul(b).times(x),
    |(a, b, x)| a.rows.matmul(b.rows).map(|row| x.dot(row)),
    |(a, b, x)| a.rows.map(|row| b.rows.transpose().map(|column| column.dot(row))).map(|row| row.dot(x)),
    |(a, b, x)| {
        let entry = |i, j| range(a.columns).map(|k| a.rows.at(i).at(k) * b.rows.at(k).at(j)).sum();
        let product = range(a.height()).map(|i| range(b.columns).map(|j| entry(i, j)));
        product.map(|row| range(b.columns).map(|j| row.at(j) * x.at(j)).sum())
    },
];

#[test]
fn a_product_times_a_vector_makes_no_product() {
    let (a, b, x) = (matrix(300, 20), matrix(20, 400), vector(400));
    for program in PRODUCTS_TIMES_VECTORS {
        let Cost { elements, peak_bytes, .. } = cost((&a, &b, &x), program);
        assert!(elements < 8 * 20 * (300 + 400) && peak_bytes < 8 * 2000, "{elements} elements, {peak_bytes} bytes");
    }
}

#[test]
fn a_product_times_a_vector_keeps_its_results_and_errors() {
    let none = |columns| Dense { rows: PArray::default(), columns };
    let short_row = Dense { rows: [vec![1.0, 2.0], vec![3.0]].into(), columns: 2 };
    for program in PRODUCTS_TIMES_VECTORS {
        assert!(succeeds((&matrix(3, 2), &matrix(2, 4), &vector(4)), program));
        assert!(succeeds((&none(2), &matrix(2, 4), &vector(4)), program));
        assert!(!succeeds((&matrix(3, 2), &matrix(2, 4), &vector(3)), program));
        assert!(!succeeds((&matrix(3, 3), &matrix(2, 4), &vector(4)), program));
        assert!(!succeeds((&short_row, &matrix(2, 4), &vector(4)), program));
        assert!(!succeeds((&matrix(3, 2), &short_row, &vector(2)), program));
    }
}

#[test]
fn a_product_that_serves_many_vectors_is_still_made_once() {
    let (a, x) = (matrix(2000, 4), vector(4));
    let gram = |a: DenseExp<f64>| a.transpose().matmul(a);
    let power = |gram: DenseExp<f64>, x: Arr<f64>, rounds: u32| range(rounds).fold(x, |x, _| gram.times(x));
    let rounds = |rounds| cost((&a, &x), |(a, x)| power(gram(a), x, rounds)).elements;
    assert!(rounds(11) - rounds(1) < 1000);
    assert!(cost(&x, |x| gram(constant(&a)).times(x)).elements < 100);
}

fn sparse(height: usize, columns: usize) -> Sparse<f64> {
    flatwork::eval(matrix(height, columns), Matrix::to_sparse).unwrap()
}

#[test]
fn a_transpose_times_a_vector_makes_no_transpose() {
    let (a, y) = (sparse(300, 200), vector(300));
    let rewritten = cost((&a, &y), |(a, y)| a.transpose().times(y));
    let by_hand = cost((&a, &y), |(a, y)| a.transpose_times(y));
    assert!(rewritten.elements <= by_hand.elements + 1000, "{rewritten:?} is more than {by_hand:?}");
    assert!(rewritten.peak_bytes <= by_hand.peak_bytes + 4096, "{rewritten:?} is more than {by_hand:?}");
    assert!(succeeds((&sparse(9, 5), &vector(9)), |(a, y)| a.transpose().times(y).map(|x| x + 1.0).reverse()));
    assert!(!succeeds((&Sparse { columns: 4, ..sparse(9, 5) }, &vector(9)), |(a, y)| a.transpose().times(y)));
    let dense = cost((&matrix(300, 200), &y), |(a, y)| a.transpose().times(y));
    assert!(dense.peak_bytes < 8 * 2000, "{dense:?}");
}

#[test]
fn sums_of_groups_keep_their_results_and_errors() {
    type Entries = Arr<(i32, (i32, f64))>;
    let weighted =
        |(pairs, y): (Entries, Arr<f64>)| pairs.group(3).map(|column| column.map(|(i, a)| a * y.at(i)).sum());
    let y = &[1.0, 10.0];
    assert!(succeeds((&[(2, (0, 1.0)), (0, (1, 2.0)), (2, (1, 3.0))], y), weighted));
    assert!(succeeds((&[], y), weighted));
    for wrong in [(2, (2, 3.0)), (2, (-1, 3.0)), (3, (1, 3.0))] {
        assert!(!succeeds((&[(2, (0, 1.0)), (0, (1, 2.0)), wrong], y), weighted));
    }
    // Only a sum of each element alone needs no groups.
    let pairs = &[(2, 1.0), (0, 2.0), (2, 3.0), (2, 7.0)];
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(Arr::sum)));
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(|xs| xs.take(2).sum())));
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(|xs| xs.dot(xs.reverse()))));
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(|xs| xs.map(|x| x * xs.sum()).sum())));
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(|xs| xs.map(|x| x * xs.len().cast::<f64>()).sum())));
    assert!(succeeds(pairs, |pairs| pairs.group(3).map(|xs| xs.enumerate().map(|(i, x)| x * i.cast::<f64>()).sum())));
    assert!(succeeds(pairs, |pairs| pairs.group(3).take(2).map(Arr::sum)));
}

fn outer((u, v): (Arr<f64>, Arr<f64>)) -> Rows {
    u.map(|a| a * v)
}

const SUMS_OF_OUTER_PRODUCTS: Spellings<(Rows, Rows, Whole), Rows> = [
    |(us, vs, first)| us.zip(vs).fold(first.rows, |sum, pair| sum + outer(pair)),
    |(us, vs, first)| us.zip(vs).map(outer).fold(first.rows, |sum, product| product + sum),
    |(us, vs, first)| us.zip(vs).fold(first, |sum, (u, v)| sum.plus(DenseExp::outer(u, v, first.columns))).rows,
    |(us, vs, first)| first.rows + us.zip(vs).map(outer).reduce(first.rows.each(|_| 0.0), |a, b| a + b),
];

#[test]
fn a_sum_of_outer_products_is_one_product() {
    let (us, vs, first) = (matrix(500, 30).rows, matrix(500, 40).rows, matrix(30, 40));
    for program in SUMS_OF_OUTER_PRODUCTS {
        let Cost { kernels, peak_bytes, .. } = cost((&us, &vs, &first), program);
        assert!(kernels < 20 && peak_bytes < 8 * 500 * 80, "{kernels} kernels, {peak_bytes} bytes");
        assert!(compile(program).unwrap().explain((&us, &vs, &first)).unwrap().to_string().contains("matmul"));
    }
}

#[test]
fn a_sum_of_outer_products_keeps_its_results_and_errors() {
    let (us, vs, none) = (matrix(5, 2).rows, matrix(5, 3).rows, PArray::<Vec<f64>>::default());
    for program in SUMS_OF_OUTER_PRODUCTS {
        assert!(succeeds((&us, &vs, &matrix(2, 3)), program));
        assert!(succeeds((&none, &none, &matrix(2, 3)), program));
        assert!(!succeeds((&us, &vs.slice(1..), &matrix(2, 3)), program));
    }
    // Which pair a `reduce` finds to differ is open.
    let short_row = PArray::from([vec![1.0; 3], vec![1.0; 2]]);
    for program in &SUMS_OF_OUTER_PRODUCTS[..3] {
        assert!(!succeeds((&us, &vs, &matrix(3, 3)), program));
        assert!(!succeeds((&us.slice(..2), &short_row, &matrix(2, 3)), program));
    }
    // A round that reads the sum so far is no term of a product.
    let decaying = |(us, vs, first): (Rows, Rows, Rows)| us.zip(vs).fold(first, |sum, pair| 0.5 * sum + outer(pair));
    let feeding = |(us, first): (Rows, Rows)| us.fold(first, |sum, u| sum + outer((u, sum.at(0))));
    assert!(succeeds((&us, &vs, &matrix(2, 3).rows), decaying) && succeeds((&us, &matrix(2, 3).rows), feeding));
}
