//! Looks for a case that breaks a property, and makes it small.

use crate::case::{Case, Floats};
use crate::dice::{Dice, Record};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

const DEFAULT_CASES: u64 = 1000;
const SHRINKING_ATTEMPTS: usize = 6000;

/// Whether a property holds, or else why not.
pub type Verdict = Result<(), String>;

/// Panics, with a small example, unless `property` holds for every case.
pub fn for_all_cases(floats: Floats, property: impl Fn(&Case) -> Verdict) {
    let check = |case: &Case| caught(|| property(case)).flatten();
    for seed in seeds() {
        let case = caught(|| Case::from_seed(seed, floats));
        let case = case.unwrap_or_else(|cause| panic!("FLATWORK_SEED={seed} gives no case: {cause}"));
        if let Err(first_cause) = check(&case) {
            let case = quietly(|| shrink(case, |smaller| check(smaller).is_err()));
            let cause = check(&case).err().unwrap_or(format!("it does not fail every time; at first: {first_cause}"));
            let program = caught(|| case.simplified()).unwrap_or_else(|_| case.program.clone());
            panic!("FLATWORK_SEED={seed} fails. After shrinking:\n{program}{case}{cause}");
        }
    }
}

fn seeds() -> Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("the setting is a number"));
    setting("FLATWORK_SEED").map_or(0..setting("FLATWORK_PROGRAMS").unwrap_or(DEFAULT_CASES), |seed| seed..seed + 1)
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
fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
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
                if rolls == case.records[edited].rolls || attempts.next().is_none() {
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
    let fails = |case: &Case| case.simplified().nodes.iter().any(|(_, node)| node.op == Op::PrefixSum);
    let is_large = |case: &Case| case.simplified().nodes.len() > 100;
    let case = (900..).map(|seed| Case::from_seed(seed, Floats::Exact)).find(|case| is_large(case) && fails(case));
    let small = shrink(case.unwrap(), fails);
    assert!(fails(&small) && small.simplified().nodes.len() < 25, "{}", small.simplified());
}
