//! Public data sets, in the folder that `FLATWORK_DATA` names.

use std::io::{Write, stderr};
use std::{env, path::PathBuf};

/// Without that variable, it says that the test is skipped.
pub fn find(file: &str) -> Option<PathBuf> {
    let path = env::var_os("FLATWORK_DATA").map(|folder| PathBuf::from(folder).join(file));
    if path.is_none() {
        // Not `eprintln!`, which the test harness captures.
        let note = format!("skipped the real-data test of {file}: FLATWORK_DATA is not set\n");
        stderr().write_all(note.as_bytes()).unwrap();
    }
    path
}
