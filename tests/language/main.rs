//! The language as users see it. Every program here runs on every back end.

mod arrays;
mod check;
mod classics;
mod control;
mod edges;
mod features;
mod filters;
mod graphs;
mod host;
mod learning;
mod neighbors;
mod pairs;
mod printing;
mod programs;
mod random;
mod recursion;
mod reductions;
mod running;
mod scalars;
mod sketch;
mod sorting;
mod staging;
mod types;
