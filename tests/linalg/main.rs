//! `flatwork::linalg`, the rewrites of matrix products, and exchange with other crates.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the language's tests use the rest")]
mod check;

mod algebra;
