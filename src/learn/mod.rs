//! Machine learning on dense and sparse data, written in the language. `docs/learn.md` is the overview.
//!
//! An *estimator* is a struct of options. Its `fit` gives a *model*, which can `predict`, and which [`save`] and
//! [`load`] keep in a file. The features are any [`AsMatrix`](crate::linalg::AsMatrix) of `f32` or `f64`.
//!
//! ```
//! use flatwork::learn::{self, Classifier, Logistic};
//! use flatwork::PArray;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("parity.model");
//! let x = PArray::regular([0.0, 1.0, 1.0, 0.0, 0.1, 0.9, 0.8, 0.0], 2)?;
//! learn::save(&path, &Logistic::default().fit(&x, &[true, false, true, false])?)?;
//!
//! let model: Classifier<f64, bool> = learn::load(&path)?;
//! assert_eq!(model.predict(&PArray::regular([0.2, 0.7], 2)?)?.to_vec(), [true]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Errors
//!
//! | [`ErrorKind`] | when |
//! |---|---|
//! | `Assertion` | an option out of its range; no rows; one class only; a feature, label or target that is not finite |
//! | `Shape` | more or fewer labels than rows; dense rows of another width than the model's |
//! | `Arithmetic` | features so large that their squares overflow |
//! | `NotConverged` | a fit that ran out of iterations, unless `must_converge` is false; one that overflowed |

macro_rules! learn_example {
    ($($line:expr),*) => { example!("# use flatwork::{learn::*, linalg::Sparse};", $($line),*) };
}

mod bayes;
mod classifier;
mod descent;
mod design;
mod encoding;
mod features;
mod files;
mod kmeans;
mod labels;
mod least_squares;
mod margin_problem;
mod margins;
mod recommender;
mod report;
mod ridge;
mod scores;
mod trust_region;

pub use bayes::{Gda, NaiveBayes};
pub use classifier::Classifier;
pub use descent::{Descent, Minibatches};
pub use files::{Model, from_bytes, load, save, to_bytes};
pub use kmeans::{Clusters, KMeans};
pub use margins::{Logistic, Svm};
pub use recommender::{Biases, Recommender, Side, Svd, SvdPlusPlus, triples};
pub use report::Report;
pub use ridge::{Regressor, Ridge};

use crate::{Error, ErrorKind, Result, steps};

/// A mistake in the options, the data or the parts of a model.
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Assertion, message)
}

/// An error unless the option is finite and `is_in_range`, which `range` puts in words.
fn require_option(name: &str, value: f64, range: &str, is_in_range: bool) -> Result<()> {
    if value.is_finite() && is_in_range {
        return Ok(());
    }
    Err(invalid(format!("`{name}` must be finite and {range}, not {value}")))
}
