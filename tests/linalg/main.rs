//! `flatwork::linalg`, and the compiler's rewrites of matrix products.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the language's tests use the rest")]
mod check;

#[path = "../data/mod.rs"]
mod data;

mod algebra;
mod plans;
mod rewrites;
mod svd;
mod tuner;
