//! The readers and writers of `flatwork::io`, on files written here and, with `FLATWORK_DATA`, on real ones.

mod edge_lists;
mod matrix_market;
mod ratings;
mod real_data;
mod streams;
mod svmlight;
mod writers;

use flatwork::{ErrorKind, Result};
use std::{fmt::Debug, fs, path::PathBuf};

/// Reads a file named `input` that holds `contents`.
fn read<R>(reader: impl FnOnce(PathBuf) -> Result<R>, contents: impl AsRef<[u8]>) -> Result<R> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    fs::write(&path, contents).unwrap();
    reader(path)
}

/// Asserts an error of `kind` that names the file, `line` and `cause`.
#[track_caller]
fn assert_error(result: Result<impl Debug>, kind: ErrorKind, line: usize, cause: &str) {
    let error = result.expect_err(cause);
    let found = error.message().split_once(&format!("input, line {line}: "));
    assert!(found.is_some_and(|(_, found)| found.contains(cause)), "expected line {line}: {cause}\n   found {error}");
    assert_eq!(error.kind(), kind, "{error}");
}

/// Numbers that look random and are the same on every run.
fn scrambled(index: usize) -> u64 {
    let product = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ (product >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16
}
