//! The properties of the CPU back end.

use crate::agreement;
use crate::case::{Case, Floats, Inputs, columns};
use crate::search::{for_all_cases, is_long_run};
use flatwork_cpu::{Cpu, Executable};
use flatwork_segmented::simd::Isa;
use flatwork_segmented::{Buffer, Column, Result, Value};
use std::sync::LazyLock;

/// Each with its number of threads.
static CPUS: LazyLock<[(usize, Cpu); 4]> = LazyLock::new(|| [1, 2, 7, 64].map(|n| (n, Cpu::with_threads(n))));

#[test]
fn the_cpu_agrees_with_the_reference() {
    let tries_one_setting = is_long_run();
    for_all_cases(Floats::Exact, Inputs::Mixed, |case| {
        let (mut runner, mut settings) = (Runner::new(case), Vec::new());
        for isa in Isa::available() {
            settings.extend([None, Some(runner.stress())].map(|stress| (isa, stress, runner.rng.usize(..3))));
        }
        runner.rng.shuffle(&mut settings);
        for &(isa, stress, cpu) in if tries_one_setting { &settings[..1] } else { &settings } {
            let (threads, cpu) = &CPUS[cpu];
            let outcome = runner.run(cpu, isa, stress);
            agreement::with_reference(case, &outcome).map_err(|cause| setting(cause, *threads, isa, stress))?;
            runner.recycle(outcome);
        }
        Ok(())
    });
}

#[test]
fn constant_inputs_change_no_result() {
    for_all_cases(Floats::Exact, Inputs::Mixed, |case| {
        let mut runner = Runner::new(case);
        let constants = runner.rng.usize(..=case.inputs.len()).max(1).min(case.inputs.len());
        runner.executable = Executable::new(case.simplified()).with_constants(constants);
        for run in ["first", "second"] {
            let stress = runner.stress();
            let outcome = runner.run(&CPUS[1].1, Isa::best(), Some(stress));
            agreement::with_reference(case, &outcome)
                .map_err(|cause| format!("{cause}\nin the {run} run, with {constants} constants"))?;
            runner.recycle(outcome);
        }
        Ok(())
    });
}

/// As the cost model says, the arrays that a loop or a function still carries once it is simplified count as work.
#[test]
fn the_cpu_does_the_work_of_the_nested_program() {
    const FACTOR: u64 = 16;
    for_all_cases(Floats::Exact, Inputs::Large, |case| {
        let program = case.simplified();
        let lean = flatwork_reference::trace(&program, &case.inputs, u64::MAX).expect("the case is small");
        // The program as generated has dead work too, but simplifying must not add any.
        let (counted, nodes) = (lean.elements.min(case.trace.elements), program.nodes.len() as u64);
        let Ok((result, cost)) = Executable::new(program).measure(&CPUS[0].1, &case.inputs) else { return Ok(()) };
        let returned: u64 = columns(&result).iter().map(|column| column.len() as u64).sum();
        let (carried, processed) = (lean.carried, cost.elements);
        match processed <= FACTOR * (counted + carried + returned + nodes) {
            true => Ok(()),
            false => {
                Err(format!("{processed} elements, for {counted} counted, {carried} carried, {returned} returned"))
            }
        }
    });
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    for_all_cases(Floats::Rough, Inputs::Mixed, |case| {
        let mut runner = Runner::new(case);
        let isa = runner.rng.choice(Isa::available()).expect("there is a baseline");
        for stress in [None, Some(runner.stress())] {
            let on_one_thread = runner.run(&CPUS[0].1, isa, stress);
            for (threads, cpu) in &CPUS[1..] {
                let outcome = runner.run(cpu, isa, stress);
                agreement::to_the_bit(&outcome, &on_one_thread)
                    .map_err(|cause| setting(cause, *threads, isa, stress))?;
                runner.recycle(outcome);
            }
        }
        Ok(())
    });
}

/// A tile and a grain for [`Cpu::stressed`].
type Stress = (usize, usize);

fn setting(cause: String, threads: usize, isa: Isa, stress: Option<Stress>) -> String {
    format!("{cause}\non {threads} threads with {}, stressed by (tile, grain) = {stress:?}", isa.name())
}

/// Runs one case many times, each on the buffers that the runs before it gave up.
struct Runner<'c> {
    case: &'c Case,
    executable: Executable,
    spare: Vec<Buffer<'static>>,
    rng: fastrand::Rng,
}

impl<'c> Runner<'c> {
    fn new(case: &'c Case) -> Self {
        let rng = fastrand::Rng::with_seed(case.recipe.seed);
        Self { case, executable: Executable::new(case.simplified()), spare: Vec::new(), rng }
    }

    /// Mostly tiny, but not so tiny that a large case is slow.
    fn stress(&mut self) -> Stress {
        let least = (self.case.trace.elements as usize / 4000).clamp(1, 64);
        let mut up_to = |most: usize| (self.rng.usize(1..=most) >> self.rng.u8(..4)).max(least);
        (up_to(64), up_to(128))
    }

    fn run(&mut self, cpu: &Cpu, isa: Isa, stress: Option<Stress>) -> Result<Value<'static>> {
        let cpu = stress.into_iter().fold(cpu.clone().isa(isa), |cpu, (tile, grain)| cpu.stressed(tile, grain));
        self.executable.run(&cpu, &self.case.inputs, &mut self.spare)
    }

    /// Gives up the buffers of a result. Some may be shared with the inputs, and must then be left alone.
    fn recycle(&mut self, outcome: Result<Value<'static>>) {
        self.spare.extend(outcome.iter().flat_map(columns).filter_map(|column| match column {
            Column::Scalars(buffer) => Some(buffer.clone()),
            Column::Tuples(..) => None,
            Column::Rows(rows) => rows.0.buffer().cloned(),
        }));
    }
}
