//! The truncated singular value decomposition.

#[path = "../../examples/svd/input.rs"]
mod input;

use flatwork::linalg::*;
use flatwork::{ErrorKind, compile, prelude::*};

/// The values are `expected`, to a relative `error` of the greatest, and the vectors are orthonormal and belong to them.
#[track_caller]
fn check<F: Float + Into<f64>, X: AsMatrix<F>>(a: &X, expected: &[f64], error: f64) {
    let svd = truncated_svd(a, expected.len()).unwrap();
    let values: Vec<f64> = svd.values.iter().map(Into::into).collect();
    let allowed = error * expected[0];
    assert!(values.iter().zip(expected).all(|(a, e)| (a - e).abs() <= allowed), "{values:?} is not {expected:?}");
    let errors = compile(|a: X::Staged, values: Arr<F>, left: Arr<Vec<F>>, right: Arr<Vec<F>>| {
        let residual = |images: Arr<Vec<F>>, vectors: Arr<Vec<F>>| (images - vectors.map(|row| row * values)).concat();
        let residuals = residual(a.times_dense(right), left).append(residual(a.transpose_times_dense(left), right));
        let identity = values.indices().map(|i| values.indices().map(|j| i.eq(j).cast::<F>()));
        let skew = |vectors: Arr<Vec<F>>| (vectors.transpose().matmul(vectors) - identity).concat().norm_max();
        (residuals.norm_max(), skew(left).max(skew(right)))
    });
    let (residual, skew) = errors.unwrap().run((&a.as_matrix().unwrap(), &svd.values, &svd.left, &svd.right)).unwrap();
    assert!(residual.into() <= allowed && skew.into() <= error, "the residual is {residual:?}, and the skew {skew:?}");
}

/// These singular values, in a matrix with `extra` empty columns.
fn diagonal<F: Float>(values: &[F], extra: usize) -> Sparse<F> {
    let rows = PArray::from_fn(values.len(), |i| vec![((values.len() - 1 - i) as u32, values[i])]);
    Sparse { rows, columns: values.len() + extra }
}

fn transposed<F: Float>(a: &Sparse<F>) -> Sparse<F> {
    flatwork::eval(a, Matrix::transpose).unwrap()
}

#[test]
fn a_grid_has_the_known_values_and_each_as_often_as_it_should() {
    const SIDE: u32 = 14;
    let row = |node: usize| {
        let (x, y) = (node as u32 % SIDE, node as u32 / SIDE);
        let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
        let neighbors = around.into_iter().filter(|&(x, y)| x < SIDE && y < SIDE).map(|(x, y)| (y * SIDE + x, -1.0));
        neighbors.chain([(node as u32, 4.0)]).collect()
    };
    let laplacian = Sparse { rows: PArray::from_fn((SIDE * SIDE) as usize, row), columns: (SIDE * SIDE) as usize };
    let wave = |k: f64| 2.0 + 2.0 * (k * std::f64::consts::PI / f64::from(SIDE + 1)).cos();
    let expected = [(1.0, 1.0), (1.0, 2.0), (2.0, 1.0), (2.0, 2.0)].map(|(i, j)| wave(i) + wave(j));
    check(&laplacian, &expected, 2e-6);
    check(&flatwork::eval(&laplacian, Matrix::to_dense).unwrap(), &expected, 2e-6);
}

#[test]
fn a_value_that_is_repeated_is_found_each_time() {
    let values = Vec::from_iter([5.0; 4].into_iter().chain((0..200).map(|i| 4.0 / f64::from(1 + i))));
    check(&diagonal(&values, 0), &[5.0, 5.0, 5.0, 5.0, 4.0], 2e-6);
    check(&diagonal(&[1.0; 50], 0), &[1.0; 3], 1e-12);
    check(&diagonal(&[[2.0; 25], [1.0; 25]].concat(), 0), &[2.0; 22], 1e-12);
}

#[test]
fn any_shape_and_any_rank() {
    for (values, rank) in [(&[3.0][..], 1), (&[3.0, 2.0, 1.0], 3), (&[3.0, 0.0, 0.0], 2), (&[0.0; 30], 2)] {
        for extra in [0, 40] {
            check(&diagonal(values, extra), &values[..rank], 1e-12);
            check(&transposed(&diagonal(values, extra)), &values[..rank], 1e-12);
        }
    }
    check(&Dense::new(vec![1.0; 40 * 90], 90).unwrap(), &[60.0, 0.0, 0.0], 1e-12);
}

/// Reflections on both sides hide the diagonal, so that rounding meets the zeros and the repeats.
#[test]
fn hidden_values_of_every_spread() {
    const SIDE: usize = 70;
    let spectra: [fn(i32) -> f64; 5] = [
        |i| 0.5f64.powi(i),
        |i| f64::from(i < 30),
        |i| f64::from((3 - i / 4).max(0)),
        |i| 1.0 - 1e-3 * f64::from(i),
        |i| if i == 0 { 1e6 } else { 0.99f64.powi(i) },
    ];
    for spectrum in spectra {
        let values = Vec::from_iter((0..SIDE as i32).map(spectrum));
        let hidden = flatwork::eval(diagonal(&values, 9), |a| {
            let reflect = |a: DenseExp<f64>| {
                let normal = range(a.columns).map(|j| random_normal::<f64>(7, j));
                let rows = a.rows.map(|row| row - 2.0 * row.dot(normal) / normal.dot(normal) * normal);
                DenseExp { rows, ..a }.transpose()
            };
            reflect(reflect(a.to_dense()))
        });
        for rank in [2, 14, 33] {
            check(hidden.as_ref().unwrap(), &values[..rank], 2e-6);
        }
    }
}

#[test]
fn no_value_is_squared() {
    for scale in [1e-30, 1e30] {
        let values = Vec::from_iter((0..60).map(|i| scale * 0.1f32.powi(i.min(5))));
        let found = truncated_svd(&diagonal(&values, 0), 4).unwrap().values;
        assert!(found.iter().zip(&values).all(|(a, e)| (a / e - 1.0).abs() < 1e-3), "{found:?}");
    }
    check(&diagonal(&[3e200, 2e200, 1e200], 1), &[3e200, 2e200], 1e-12);
    check(&diagonal(&[3e-200, 2e-200, 1e-200], 1), &[3e-200, 2e-200], 1e-12);
}

#[test]
fn what_cannot_be_done_is_an_error() {
    let kind = |options: TruncatedSvd, values: &[f64]| options.fit(&diagonal(values, 0)).unwrap_err().kind();
    let (options, close) = (TruncatedSvd { rank: 2, ..Default::default() }, Vec::from_iter((0..500).map(f64::from)));
    assert_eq!(kind(TruncatedSvd { max_iterations: 30, ..options }, &close), ErrorKind::NotConverged);
    assert_eq!(kind(TruncatedSvd { rank: 0, ..options }, &close), ErrorKind::Assertion);
    assert_eq!(kind(TruncatedSvd { tolerance: f64::NAN, ..options }, &close), ErrorKind::Assertion);
    let misshapen = Dense { columns: 2, ..Dense::new([1.0; 6], 3).unwrap() };
    assert!(truncated_svd(&misshapen, 1).unwrap_err().to_string().contains(file!()));
    assert_eq!(kind(options, &[1.0]), ErrorKind::Assertion);
    assert_eq!(kind(options, &[1.0, f64::NAN]), ErrorKind::Arithmetic);
    assert_eq!(kind(options, &[1.0, f64::INFINITY]), ErrorKind::Arithmetic);
}

/// The expected values come from SciPy.
#[test]
fn real_matrices() {
    let cases = [
        ("matrices/memplus.mtx.gz", [1.49484553, 1.49479683, 1.49474919]),
        ("matrices/bcsstk13.mtx", [3.11481197e12, 3.08818588e12, 2.28490601e12]),
        ("matrices/cryg2500.mtx", [9831.0589, 8758.1714, 7987.0044]),
        ("ratings/ratings.csv", [534.41990, 231.23661, 191.15088]),
    ];
    for (file, expected) in cases {
        if let Some(path) = crate::data::find(file) {
            check(&input::read(&path).unwrap(), &expected, 2e-6);
        }
    }
}
