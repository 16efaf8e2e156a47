//! The operations on handles, a module per topic. Each is a typed call of one method of the untyped builder.

mod arrays;
mod control;
mod filters;
mod gradients;
mod operators;
mod options;
mod pairs;
mod random;
mod reductions;
mod rows;
mod scalars;
mod sorting;
mod sources;
mod tensors;
mod variants;

pub use arrays::{Zip, zip};
pub use control::{cond, debug, ensure, fix, select, until_converged, while_loop};
pub use gradients::{custom_gradient, grad, stop_gradient, value_and_grad, vjp};
pub use options::{none, some};
pub use random::{hash, random, random_normal};
pub use scalars::Compare;
pub use sources::{array, constant, empty, lit, range, range_by, repeat};
pub use tensors::Tensor;
pub use variants::Variants;
