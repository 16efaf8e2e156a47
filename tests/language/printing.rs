//! `debug`, seen from another process.

use flatwork::{Backend, Cpu, Reference, compile, prelude::*};
use std::{env, process::Command};

const PRINTER: &str = "FLATWORK_TEST_PRINTER";

#[test]
fn debug_prints_scalars_tuples_and_arrays() {
    if env::var_os(PRINTER).is_some() {
        let program = compile(|rows: Arr<Vec<i32>>| {
            let sums = debug("rows", rows).map(|row| debug("sum", (row.sum(), row.is_empty())).0);
            debug("most", sums.max())
        });
        for backend in [&Reference as &dyn Backend, &Cpu::new()] {
            assert_eq!(program.as_ref().unwrap().run_on(backend, &[vec![7, 8], vec![]]).unwrap(), 15);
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
    let lines: Vec<&str> = printed.lines().collect();
    let (reference, cpu) = lines.split_at(expected.len());
    assert_eq!(reference, expected);
    assert!(
        expected.iter().all(|line| cpu.contains(line)) && cpu.iter().all(|line| expected.contains(line)),
        "{cpu:?}"
    );
}
