//! The operations on handles, a module per topic. Each is a typed call of one method of the untyped builder.

mod arrays;
mod control;
mod operators;
mod options;
mod reductions;
mod scalars;
mod sources;
mod tensors;

pub use arrays::{Zip, zip};
pub use control::{cond, ensure, select, until_converged, while_loop};
pub use options::{none, some};
pub use scalars::Compare;
pub use sources::{constant, empty, lit, range, range_by, repeat};
pub use tensors::Tensor;
