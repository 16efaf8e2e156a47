//! Machine learning on dense and sparse data, written in the language. `docs/learn.md` is the overview.
//!
//! An *estimator* is a struct of options. Its `fit` gives a *model*, which can `predict`, and which [`save`] and
//! [`load`] keep in a file.

mod encoding;
mod files;
mod report;

pub use files::{Model, from_bytes, load, save, to_bytes};
pub use report::Report;

use crate::{Error, ErrorKind};

/// A mistake in the options, the data or the parts of a model.
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Assertion, message)
}
