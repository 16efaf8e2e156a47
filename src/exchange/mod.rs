//! Arrays to and from Arrow, `ndarray` and `sprs`, each behind the cargo feature of its name.
//!
//! Nothing is copied where the layouts agree. `docs/exchange.md` says where they do.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "sprs")]
mod sprs;

#[cfg(feature = "arrow")]
#[doc(hidden)]
pub use arrow::untyped;
#[cfg(feature = "arrow")]
pub use arrow::{from_arrow, to_arrow, to_arrow_as};
#[cfg(feature = "ndarray")]
pub use ndarray::{Nest, Rank, from_ndarray, into_ndarray, view_as_ndarray};
#[cfg(feature = "sprs")]
pub use sprs::{from_sprs, into_sprs};

#[cfg(all(doctest, feature = "arrow", feature = "ndarray", feature = "sprs"))]
#[doc = include_str!("../../docs/exchange.md")]
struct Exchange;
