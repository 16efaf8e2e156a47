//! Linear algebra on dense and sparse data, written once in the language. `docs/linalg.md` is the overview.
//!
//! Inside a program, [`Vector`] and [`Matrix`] hide the representation. Rust resolves them while the program is
//! recorded, so they cost nothing when it runs. On the host, [`AsMatrix`] lends any matrix to a program with no copy.
//!
//! ```
//! use flatwork::linalg::{AsMatrix, Matrix, Sparse};
//! use flatwork::{compile, prelude::*};
//!
//! /// The gradient of least squares, for any matrix.
//! fn slope<F: Float, X: AsMatrix<F>>(x: &X, w: &[F], y: &[F]) -> flatwork::Result<PArray<F>> {
//!     let slope = compile(|x: X::Staged, w: Arr<F>, y: Arr<F>| x.transpose_times(x.times(w) - y))?;
//!     slope.run((&x.as_matrix()?, w, y))
//! }
//!
//! let dense = PArray::regular([2.0, 0.0, 0.0, 3.0], 2)?;
//! let sparse = Sparse { rows: PArray::from([vec![(0, 2.0)], vec![(1, 3.0)]]), columns: 2 };
//! assert_eq!(slope(&dense, &[1.0, 1.0], &[0.0, 1.0])?.to_vec(), [4.0, 6.0]);
//! assert_eq!(slope(&sparse, &[1.0, 1.0], &[0.0, 1.0])?.to_vec(), [4.0, 6.0]);
//! # Ok::<(), flatwork::Error>(())
//! ```

/// A documentation example that can also use this module.
macro_rules! linalg_example {
    ($($line:expr),*) => { example!("# use flatwork::linalg::*;", $($line),*) };
}

mod conjugate_gradients;
mod dense;
mod matrix;
mod sparse;
mod svd;
mod tuner;
mod vector;
pub(crate) mod view;

pub use conjugate_gradients::{Cg, CgExp, conjugate_gradients};
pub use dense::{Dense, DenseExp};
pub use matrix::{Matrix, RowOf};
pub(crate) use sparse::is_merged;
pub use sparse::{Sparse, SparseExp};
pub use svd::{Decomposition, TruncatedSvd, truncated_svd};
pub use tuner::{Storage, Times, Trial, Tuned, Workload, tune, tune_on};
pub use vector::Vector;
pub use view::{AsMatrix, DenseView, MatrixView, SparseView};

use crate::recording::stage;
use crate::{ErrorKind, prelude::*};
use flatwork_segmented::ScalarType;

/// A literal of either float type.
pub(crate) fn real<F: Float>(x: f64) -> Exp<F> {
    lit(x).cast()
}

/// The distance from 1 to the next number of `F`.
pub(crate) fn epsilon<F: Float>() -> f64 {
    if F::TYPE == ScalarType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// `value`, or a `Shape` error where `ok` is false. The two sizes take the places of the `{}`s in the message.
#[track_caller]
fn require_shape<X: Staged>(ok: Exp<bool>, message: &'static str, sizes: [Exp<usize>; 2], value: X) -> X {
    stage(|s| s.require(s.id(value), s.id(ok), ErrorKind::Shape, message, &sizes.map(|size| s.id(size))))
}

/// `value`, or a `Shape` error if the two sizes differ.
#[track_caller]
fn require_equal<X: Staged>(sizes: [Exp<usize>; 2], message: &'static str, value: X) -> X {
    require_shape(sizes[0].eq(sizes[1]), message, sizes, value)
}
