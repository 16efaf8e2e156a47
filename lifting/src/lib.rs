//! The flatwork compiler. It touches no data and knows no back end.

mod fault;
pub mod flat;
mod flatten;
mod fuse;
mod ids;
mod library;
pub mod nested;
pub mod plan;
mod simplify;

pub use fault::Fault;
pub use flatten::Layout;
pub use ids::{Id, Table};
pub use simplify::simplify;

/// The line of the user's code that staged an operation.
pub type Site = &'static std::panic::Location<'static>;
