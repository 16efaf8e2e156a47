//! Two ways for an iterative program to trade accuracy for time. `docs/approximation.md` has what each gains and loses.
//!
//! Each is a policy on the host, whose methods record loops and updates. Both are off by default. What they skip, and
//! what is stale, follows from the data alone, so a result has the same bits on every run and at any thread count.

mod best_effort;
mod relaxed;

pub use best_effort::BestEffort;
pub use relaxed::Relaxed;
