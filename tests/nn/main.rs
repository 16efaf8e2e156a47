//! `flatwork::nn`, and the example that trains with it.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the language's tests use the rest")]
mod check;
#[path = "../gradients/differences.rs"]
#[expect(dead_code, reason = "the tests of gradients use the rest")]
mod differences;

mod costs;
mod example;
mod files;
mod layers;
mod minibatches;
mod optimisers;
