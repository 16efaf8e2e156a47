//! Gradients, on every back end: at the edges by their values, elsewhere against finite differences, and their costs.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the tests of the language use the rest")]
mod check;
mod costs;
mod differences;
mod layers;
mod meaning;
mod operations;
mod stability;
