//! `flatwork::learn`, and the examples of machine learning.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the language's tests use the rest")]
mod check;
#[path = "../data/mod.rs"]
mod data;

mod approximation;
mod bayes;
mod descent;
mod examples;
mod files;
mod kmeans;
mod linear;
mod recommenders;
mod refusals;
mod tables;

use data::find as real_data;
