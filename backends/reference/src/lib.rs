//! The reference back end: the meaning of a flatwork program.
//!
//! It interprets the nested IR as written, one element at a time, and shares no kernel with the other back ends, which
//! are tested against it. Float sums are taken in `f64` and integer ones exactly. It is slow, and holds at most 4 GiB.

mod combine;
mod datum;
mod interpreter;
mod memory;

use flatwork_lifting::nested::Program;
use flatwork_segmented::{Error, Result, Value};
use interpreter::{Interpreter, OnFailure};

/// Runs every node of `program` in order, and stops at the first failure.
///
/// # Panics
/// If `inputs` do not have the program's input types.
pub fn run(program: &Program, inputs: &[Value]) -> Result<Value<'static>> {
    let trace = Interpreter::new(program, inputs, OnFailure::Stop, u64::MAX).run()?;
    Ok(trace.result.expect("a run that stops at failures makes no poison"))
}

/// Runs `program` past its failures, to learn what a back end that skips unneeded work may do.
///
/// A failed value becomes *poison*, and so does what is computed from it. Poison spreads no further than it must: it
/// stays in its field of a tuple and its element of an array, and a `select` of anything but scalars takes on only that
/// of its condition and its chosen side. A poisoned length poisons the whole array.
///
/// Nothing is printed. It is an error, of the kind `Limit`, to recurse too deeply, to need more memory than the
/// reference has, or to process more than `max_elements`.
///
/// # Panics
/// If `inputs` do not have the program's input types.
pub fn trace(program: &Program, inputs: &[Value], max_elements: u64) -> Result<Trace> {
    Interpreter::new(program, inputs, OnFailure::Poison, max_elements).run()
}

/// All that happened in a [`trace`].
#[derive(Clone, Debug)]
pub struct Trace {
    /// The result, if there is no poison in it.
    pub result: Option<Value<'static>>,
    /// Every failure, in order. [`run`] reports the first.
    pub failures: Vec<Error>,
    /// The work: the elements that were made, combined or returned, the rounds of loops, and recursive calls.
    pub elements: u64,
    /// The elements, at every depth, of the arrays handed to each round of a loop and to and from each call. The
    /// reference shares them; a back end may have to store them.
    pub carried: u64,
}

impl Trace {
    /// Whether the result needs a value that failed, so that every back end must fail.
    pub fn needs_failure(&self) -> bool {
        self.result.is_none()
    }
}
