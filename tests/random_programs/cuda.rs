//! The properties of the CUDA back end. They are tried only if `FLATWORK_CUDA` is set.

use crate::agreement;
use crate::case::{Case, Floats, Inputs};
use crate::search::{Verdict, for_all_cases};
use flatwork::{Cpu, Cuda};
use flatwork_host::Executable;
use flatwork_segmented::{Result, Value};

#[test]
fn cuda_agrees_with_the_reference() {
    for_all_runs(Floats::Exact, |_| true, |case, _, run| agreement::with_reference(case, &run()));
}

/// The second call finds its inputs on the device, and the pool full of what the first one left.
#[test]
fn cuda_gives_the_same_bits_on_every_call() {
    for_all_runs(
        Floats::Rough,
        |_| true,
        |_, _, run| {
            let first = run();
            (0..2).try_for_each(|_| agreement::to_the_bit(&run(), &first))
        },
    );
}

/// The generated operators fail alike however they are grouped, so the line and the row must be the same too.
#[test]
fn cuda_gives_the_same_error_as_the_cpu() {
    let may_fail = |case: &Case| !case.trace.failures.is_empty();
    for_all_runs(Floats::Exact, may_fail, |case, executable, run| {
        match (run(), executable.run(&Cpu::new(), &case.inputs, &mut Vec::new())) {
            (Ok(_), Ok(_)) => Ok(()),
            (got, expected) => agreement::to_the_bit(&got, &expected),
        }
    });
}

/// Checks `property` on the GPU, plain and then stressed. Its last argument runs the case there.
fn for_all_runs(
    floats: Floats,
    is_wanted: impl Fn(&Case) -> bool + Sync,
    property: impl Fn(&Case, &Executable, &dyn Fn() -> Result<Value<'static>>) -> Verdict + Sync,
) {
    if std::env::var_os("FLATWORK_CUDA").is_none() {
        return;
    }
    let cuda = Cuda::new(0).unwrap();
    let settings = [("plain", cuda.clone()), ("stressed", cuda.stressed())];
    for_all_cases(floats, Inputs::Mixed, |case| {
        if !is_wanted(case) {
            return Ok(());
        }
        let executable = Executable::new(case.simplified());
        settings.iter().try_for_each(|(name, cuda)| {
            let run = || executable.run(cuda, &case.inputs, &mut Vec::new());
            property(case, &executable, &run).map_err(|cause| format!("{cause}\non CUDA, {name}"))
        })
    });
}
