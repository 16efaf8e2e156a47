//! The language as users see it. Every program here runs on every back end.

mod arrays;
mod check;
mod control;
mod edges;
mod host;
mod programs;
mod reductions;
mod running;
mod scalars;
mod staging;
mod types;
