//! What flatwork's back ends share: the host that walks a plan.
//!
//! The host binds the inputs, computes the root's scalars, takes branches, repeats loops, makes calls and gathers the result.
//! Whatever passes over a whole buffer it leaves to a back end's [`Machine`].

mod binding;
mod columns;
mod constants;
mod control;
mod cost;
mod datum;
mod executable;
mod interrupt;
mod machine;
mod products;
mod walk;

pub use cost::{Budget, Cost};
pub use datum::{Data, Datum, Descriptor, Ranks, lengths_differ, offset_type, too_many_elements};
pub use executable::Executable;
pub use interrupt::{Interrupt, interruptible};
pub use machine::{Backend, Machine};
pub use products::{Matrix, Product};
