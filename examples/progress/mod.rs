//! The progress bar of the examples that take a while.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts to `len` of `what` on a terminal, and vanishes when it is dropped.
pub fn bar(len: usize, what: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:30}} {{pos}}/{{len}} {what}, {{eta}} left {{msg}}"));
    let style = style.expect("the template is valid");
    ProgressBar::new(len as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
