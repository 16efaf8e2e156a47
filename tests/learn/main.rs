//! `flatwork::learn`, and the examples of machine learning.

#[path = "../language/check.rs"]
#[expect(dead_code, reason = "the language's tests use the rest")]
mod check;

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

use std::io::{Write, stderr};
use std::{env, path::PathBuf};

/// A file in the folder that `FLATWORK_DATA` names.
fn real_data(file: &str) -> Option<PathBuf> {
    let path = env::var_os("FLATWORK_DATA").map(|folder| PathBuf::from(folder).join(file));
    if path.is_none() {
        // Not `eprintln!`, which the test harness captures.
        let note = format!("skipped the real-data test of {file}: FLATWORK_DATA is not set\n");
        stderr().write_all(note.as_bytes()).unwrap();
    }
    path
}
