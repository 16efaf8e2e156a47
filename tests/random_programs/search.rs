//! Looks for a case that breaks a property, and makes it small.

use crate::case::{Case, Floats, Inputs};
use crate::dice::{Dice, Record};
use std::io::{Seek, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const DEFAULT_CASES: u64 = 1000;
const LONG_RUN: u64 = 10_000;
const MOST_FAILURES: usize = 20;
const SHRINKING_ATTEMPTS: usize = 6000;
const SHRINKING_TIME: Duration = Duration::from_secs(10);

/// Whether a property holds, or else why not.
pub type Verdict = Result<(), String>;

/// Panics, with the first seeds that fail and a small example, unless `property` holds for every case.
pub fn for_all_cases(floats: Floats, inputs: Inputs, property: impl Fn(&Case) -> Verdict + Sync) {
    let check = |case: &Case| caught(|| property(case)).flatten();
    let make = |seed| caught(|| Case::from_seed(seed, floats, inputs)).map_err(|cause| format!("no case: {cause}"));
    // Large cases are slow, so only some of the seeds get one.
    let step = setting("FLATWORK_STEP").unwrap_or(1) * if inputs == Inputs::Large { 4 } else { 1 };
    let seeds = seeds().step_by(step as usize);
    let failures = failing_seeds(seeds, |seed| check(&make(seed)?));
    let Some((seed, first_cause)) = failures.first() else { return };
    let line =
        |(seed, cause): &(u64, String)| format!("FLATWORK_SEED={seed}: {:.200}\n", cause.lines().next().unwrap());
    let list: String = failures.iter().map(line).collect();
    let Ok(case) = make(*seed) else { panic!("{list}") };
    let deadline = Instant::now() + SHRINKING_TIME;
    let case = quietly(|| shrink(case, || Instant::now() < deadline, |smaller| check(smaller).is_err()));
    let cause = check(&case).err().unwrap_or(format!("it does not fail every time; at first: {first_cause}"));
    let program = caught(|| case.simplified()).unwrap_or_else(|_| case.program.clone());
    panic!("{list}The first, after shrinking:\n{program}{case}{cause}");
}

/// Whether there are so many cases that each should be quick rather than thorough.
pub fn is_long_run() -> bool {
    seeds().end - seeds().start > LONG_RUN
}

/// Whether there are at least as many cases as by default.
pub fn is_full_run() -> bool {
    (seeds().end - seeds().start) / setting("FLATWORK_STEP").unwrap_or(1) >= DEFAULT_CASES
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().expect("the setting is a number"))
}

fn seeds() -> Range<u64> {
    let (first, count) = (setting("FLATWORK_SEED"), setting("FLATWORK_PROGRAMS"));
    first.unwrap_or(0)..first.unwrap_or(0) + count.unwrap_or(if first.is_some() { 1 } else { DEFAULT_CASES })
}

/// Tries the seeds on every core. Each worker keeps its seed in a file, which a hang or a crash leaves behind.
fn failing_seeds(
    seeds: impl Iterator<Item = u64> + Send,
    try_seed: impl Fn(u64) -> Verdict + Sync,
) -> Vec<(u64, String)> {
    let (seeds, failures) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let test = format!("{}-{}", thread::current().name().unwrap_or_default().replace(':', "_"), std::process::id());
    let next_seed = || seeds.lock().unwrap().next().filter(|_| failures.lock().unwrap().len() < MOST_FAILURES);
    let work = |worker: usize| {
        let path = env::temp_dir().join(format!("flatwork-{test}-{worker}.seed"));
        let mut file = fs::File::create(&path).unwrap();
        while let Some(seed) = next_seed() {
            file.rewind().and_then(|()| file.write_all(format!("{seed}\n").as_bytes())).unwrap();
            if let Err(cause) = try_seed(seed) {
                failures.lock().unwrap().push((seed, cause));
            }
        }
        fs::remove_file(path).unwrap();
    };
    thread::scope(|scope| {
        for worker in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(move || work(worker));
        }
    });
    let mut failures = failures.into_inner().unwrap();
    failures.sort();
    failures
}

/// The result of `f`, or the message of its panic.
fn caught<R>(f: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        format!("panic: {}", message.unwrap_or_default())
    })
}

/// Runs `f` without printing the panics that it catches.
fn quietly<R>(f: impl FnOnce() -> R) -> R {
    static HOOK: Mutex<()> = Mutex::new(());
    let _turn = HOOK.lock().unwrap_or_else(PoisonError::into_inner);
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let result = f();
    panic::set_hook(hook);
    result
}

/// Edits the rolls that made `case`, and keeps each edit that gives a smaller case that still `fails`.
fn shrink(mut case: Case, has_time: impl Fn() -> bool, fails: impl Fn(&Case) -> bool) -> Case {
    let size = |case: &Case| {
        let nodes = caught(|| case.simplified().nodes.len()).unwrap_or(case.program.nodes.len());
        (nodes, case.to_string().len(), case.records[0].rolls.len())
    };
    let (mut least, mut attempts, mut improved) = (size(&case), 0..SHRINKING_ATTEMPTS, true);
    while std::mem::take(&mut improved) {
        // The inputs go first, because small ones make every later attempt quick.
        for edited in [1, 0] {
            let mut edit = 0;
            while let Some(rolls) = nth_edit(&case.records[edited], edit) {
                edit += 1;
                if rolls == case.records[edited].rolls || attempts.next().is_none() || !has_time() {
                    continue;
                }
                let mut dice = case.records.each_ref().map(|record| Dice::replaying(record.rolls.clone()));
                dice[edited] = Dice::replaying(rolls);
                let candidate = caught(|| case.recipe.make(dice)).ok().flatten();
                if let Some(smaller) = candidate.filter(|candidate| size(candidate) < least && fails(candidate)) {
                    (least, case, improved, edit) = (size(&smaller), smaller, true, edit - 1);
                }
            }
        }
    }
    case
}

/// The edits are, in order: cut a span, zero a span, and then zero, halve or lower one roll.
fn nth_edit(record: &Record, edit: usize) -> Option<Vec<usize>> {
    let (mut rolls, spans) = (record.rolls.clone(), record.spans.iter().rev());
    match edit.checked_sub(2 * spans.len()) {
        None => {
            let span = spans.clone().cycle().nth(edit)?.clone();
            if edit < spans.len() { drop(rolls.drain(span)) } else { rolls[span].fill(0) }
        }
        Some(edit) => {
            let roll = rolls.get_mut(edit / 3)?;
            *roll = [0, *roll / 2, roll.saturating_sub(1)][edit % 3];
        }
    }
    Some(rolls)
}

#[test]
fn a_failing_case_shrinks() {
    use flatwork_lifting::nested::Op;
    use flatwork_segmented::Reduction;
    let fails = |case: &Case| case.simplified().nodes.iter().any(|(_, node)| node.op == Op::Reduce(Reduction::Product));
    let is_large = |case: &Case| case.simplified().nodes.len() > 100;
    let cases = (900..).map(|seed| Case::from_seed(seed, Floats::Exact, Inputs::Mixed));
    let shrunk: Vec<_> =
        cases.filter(|case| is_large(case) && fails(case)).take(5).map(|case| shrink(case, || true, fails)).collect();
    // Shrinking is greedy, so any one case may get stuck.
    let sizes: Vec<_> = shrunk.iter().map(|small| small.simplified().nodes.len()).collect();
    assert!(shrunk.iter().all(fails) && sizes.iter().filter(|&&size| size < 25).count() >= 3, "{sizes:?}");
}
