//! The C interface through which `compare/bridge.py` drives contenders written in Rust.
//!
//! A library exports `job_prepare`, which turns a [`Request`] into a [`Job`] over NumPy's own arrays; the other
//! functions come from here. The clock runs on this side, so no time includes Python's.

use bytemuck::Pod;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{hint::black_box, slice, time::Instant};

/// Errors cross the bridge only as text on stderr.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What to prepare. Only Python makes one, and it keeps the arrays alive and unchanged until the job is released.
#[repr(C)]
pub struct Request {
    workload: *const c_char,
    /// Words that name the contender and its variant, as in `rayon parallel lanes`.
    variant: *const c_char,
    arrays: *const Array,
    array_count: usize,
    /// The size of the result, as the peers store it.
    pub result_bytes: usize,
    /// How many times an iterative workload goes over its input; otherwise 1.
    pub rounds: usize,
    /// Whether the numbers are `f64` rather than `f32`.
    pub double: bool,
}

#[repr(C)]
struct Array {
    name: *const c_char,
    start: *const u8,
    bytes: usize,
    width: usize,
}

impl Array {
    fn bytes(&self) -> &'static [u8] {
        // SAFETY: it is contiguous, and outlives the job that is its only user.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl Request {
    /// The name of the workload.
    pub fn workload(&self) -> &str {
        self.text(self.workload)
    }

    /// Whether `word` is part of the variant's name.
    pub fn asks_for(&self, word: &str) -> bool {
        self.text(self.variant).split(' ').any(|given| given == word)
    }

    /// The bytes of every input.
    pub fn arrays(&self) -> impl Iterator<Item = &'static [u8]> {
        self.inputs().iter().map(Array::bytes)
    }

    /// The input called `name`.
    pub fn array<T: Pod>(&self, name: &str) -> Result<&'static [T]> {
        Ok(bytemuck::cast_slice(self.named(name)?.bytes()))
    }

    /// The last dimension of the input called `name`.
    pub fn width(&self, name: &str) -> Result<usize> {
        Ok(self.named(name)?.width)
    }

    /// The error for a workload that a contender does not have.
    pub fn unknown<T>(&self) -> Result<T> {
        Err(format!("{} has no {}", self.text(self.variant), self.workload()).into())
    }

    fn inputs(&self) -> &[Array] {
        // SAFETY: Python passes this many arrays.
        unsafe { slice::from_raw_parts(self.arrays, self.array_count) }
    }

    fn named(&self, name: &str) -> Result<&Array> {
        let found = self.inputs().iter().find(|array| self.text(array.name) == name);
        Ok(found.ok_or(format!("no array is called {name}"))?)
    }

    fn text(&self, text: *const c_char) -> &str {
        // SAFETY: every string of a request ends in a zero and lives as long as the request.
        unsafe { CStr::from_ptr(text) }.to_str().expect("Python encodes names as UTF-8")
    }
}

/// One contender, ready to run one workload on one input again and again.
pub struct Job(Box<dyn Repeatable>);

impl Job {
    /// Each call of `run` overwrites `output`. `numbers` lists an output for checking, and is never timed.
    pub fn new<O: 'static>(
        output: O,
        run: impl FnMut(&mut O) -> Result<()> + 'static,
        numbers: fn(&O) -> Vec<f64>,
    ) -> Self {
        Self(Box::new(Closure { output, run, numbers }))
    }

    /// What `job_prepare` returns: null after an error.
    pub fn export(prepare: impl FnOnce() -> Result<Self>) -> Option<Box<Self>> {
        reporting(prepare).map(Box::new)
    }
}

/// `None` after an error or a panic, which is printed. A job that has failed is only ever released.
fn reporting<T>(f: impl FnOnce() -> Result<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(f)).ok()?.inspect_err(|error| eprintln!("{error}")).ok()
}

trait Repeatable {
    fn repeat(&mut self, calls: usize) -> Result<()>;
    fn numbers(&self) -> Vec<f64>;
}

struct Closure<O, Run> {
    output: O,
    run: Run,
    numbers: fn(&O) -> Vec<f64>,
}

impl<O, Run: FnMut(&mut O) -> Result<()>> Repeatable for Closure<O, Run> {
    fn repeat(&mut self, calls: usize) -> Result<()> {
        (0..calls).try_for_each(|_| black_box(&mut self.run)(black_box(&mut self.output)))
    }

    fn numbers(&self) -> Vec<f64> {
        (self.numbers)(&self.output)
    }
}

/// The seconds that `calls` calls take together, or NaN after an error.
#[unsafe(no_mangle)]
pub extern "C" fn job_time(job: &mut Job, calls: usize) -> f64 {
    let start = Instant::now();
    reporting(|| job.0.repeat(calls)).map_or(f64::NAN, |()| start.elapsed().as_secs_f64())
}

/// Shows the result of the last call to `receive`, and says whether it could.
#[unsafe(no_mangle)]
pub extern "C" fn job_result(job: &Job, receive: extern "C" fn(*const f64, usize)) -> bool {
    reporting(|| Ok(job.0.numbers())).map(|numbers| receive(numbers.as_ptr(), numbers.len())).is_some()
}

/// Frees a job.
#[unsafe(no_mangle)]
pub extern "C" fn job_release(job: Box<Job>) {
    drop(job);
}
