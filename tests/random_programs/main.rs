//! Random well-typed programs on random skewed inputs, checked against the reference back end.
//!
//! Each test takes the cases with the seeds `0..n`, which grow with the seed. `FLATWORK_PROGRAMS=n` sets how many, and
//! `FLATWORK_SEED=s` runs one, or sets the first. `FLATWORK_STEP=k` tries only every `k`th, for a short run that
//! has all sizes. The first seeds that fail are listed, and one case is shrunk and printed. After a hang or a crash, the
//! seeds that were running are in `flatwork-*.seed` in the system's temporary directory. The long run is:
//!
//! ```text
//! FLATWORK_PROGRAMS=1000000 cargo test --release --test random_programs the_cpu_agrees
//! ```

mod agreement;
mod case;
mod coverage;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod data;
mod dice;
mod generator;
mod gradients;
mod search;

use case::{Floats, Inputs};
use flatwork_lifting::nested::{Op, Program, verify};
use search::for_all_cases;

#[test]
fn simplifying_keeps_the_meaning() {
    for_all_cases(Floats::Rough, Inputs::Mixed, |case| {
        let simplified = case.simplified();
        [&case.program, &simplified].into_iter().for_each(verify);
        assert!(has_no_dead_nodes(&simplified), "a dead node is left");
        let trace = flatwork_reference::trace(&simplified, &case.inputs, u64::MAX).expect("the case is small");
        let outcome = flatwork_reference::run(&simplified, &case.inputs);
        let same_result = match (trace.result, case.trace.result.clone()) {
            (Some(after), Some(before)) => agreement::to_the_bit(&Ok(after), &Ok(before)),
            (None, None) => Ok(()),
            _ => Err("whether the result needs a failure has changed".into()),
        };
        let verdict = same_result.and(agreement::with_reference(case, &outcome));
        verdict.map_err(|cause| format!("{cause}\nbefore simplifying: {}", case.program))
    });
}

fn has_no_dead_nodes(program: &Program) -> bool {
    let mut used = program.nodes.map(|node| node.op == Op::Param);
    let operands = program.nodes.iter().flat_map(|(_, node)| &node.args);
    operands.chain(program.regions.iter().map(|(_, region)| &region.result)).for_each(|&node| used[node] = true);
    used.iter().all(|(_, &used)| used)
}
