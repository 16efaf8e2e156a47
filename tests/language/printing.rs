//! `debug`, seen from another process.

use crate::check::plain_backends;
use flatwork::{compile, prelude::*};
use std::{env, process::Command};

const PRINTER: &str = "FLATWORK_TEST_PRINTER";

#[test]
fn debug_prints_scalars_tuples_and_arrays() {
    if env::var_os(PRINTER).is_some() {
        let program = compile(|rows: Arr<Vec<i32>>| {
            let sums = debug("rows", rows).map(|row| debug("sum", (row.sum(), row.is_empty())).0);
            debug("most", sums.max())
        });
        for (name, backend) in plain_backends() {
            eprintln!("== {name}");
            assert_eq!(program.as_ref().unwrap().run_on(&*backend, &[vec![7, 8], vec![]]).unwrap(), 15);
        }
        return;
    }
    let mut this_test = Command::new(env::current_exe().unwrap());
    this_test.args(["--nocapture", "debug_prints_scalars_tuples_and_arrays"]).env(PRINTER, "");
    let output = this_test.output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{printed}");

    let expected = [
        "rows: 0, 0, 7",
        "rows: 0, 1, 8",
        "rows: 0, 2",
        "rows: 1, 0",
        "rows: 2",
        "sum: 15, false",
        "sum: 0, true",
        "most: 15",
    ];
    let sections: Vec<Vec<&str>> = printed.split("== ").skip(1).map(|section| section.lines().collect()).collect();
    assert_eq!(sections.len(), plain_backends().len());
    assert_eq!(sections[0][1..], expected);
    for section in &sections[1..] {
        let (name, lines) = (section[0], &section[1..]);
        let agree =
            expected.iter().all(|line| lines.contains(line)) && lines.iter().all(|line| expected.contains(line));
        assert!(agree, "on {name}: {lines:?}");
    }
}
