//! The flatwork compiler. It touches no data and knows no back end.

mod differentiate;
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
pub use flatwork_segmented::Site;
pub use ids::{Id, Table};
pub use simplify::{simplify, simplify_with_constants};

/// Makes room on the stack, for a pass that recurses along chains of operations, which may be of any length.
fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 2 << 20, f)
}
