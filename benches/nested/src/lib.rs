//! flatwork's side of the benchmark, built as users build it: with no flags.

mod learning;
mod programs;
#[path = "../../../examples/skewed/mod.rs"]
mod skewed;

use bytemuck::Pod;
use flatwork::{Backend, Cpu, Cuda, HostOf, Isa, StagedFn, Stored, compile, prelude::*};
use flatwork_bench_bridge::{Job, Request, Result};
use skewed::Shape;
use std::ffi::{CStr, c_char};
use std::sync::Arc;

/// `f32` or `f64`.
trait Real: Float + Pod + Into<f64> {}

impl<F: Float + Pod + Into<f64>> Real for F {}

fn prepare<F: Real>(request: &Request) -> Result<Job> {
    let flat = |out: &PArray<F>| out.iter().map(F::into).collect();
    let nested = |out: &PArray<Vec<F>>| out.concat().iter().map(F::into).collect();
    let positions = |out: &PArray<Option<usize>>| out.iter().map(|i| i.map_or(-1.0, |i| i as f64)).collect();
    match request.workload() {
        "sum" => on_rows(request, programs::sum::<F>, flat),
        "argmax" => on_rows(request, programs::argmax::<F>, positions),
        "softmax" => on_rows(request, programs::softmax::<F>, nested),
        "standardise" => on_rows(request, programs::standardise::<F>, nested),
        "spmv" => {
            let (m, x) = (matrix(request)?, array::<F>(request, "x")?);
            job(request, programs::spmv::<F>, move |program, out| program.run_into((&m, &x), out), flat)
        }
        "spmm" => {
            let (m, x) = (matrix(request)?, features::<F>(request, "x")?);
            job(request, programs::spmm::<F>, move |program, out| program.run_into((&m, &x), out), nested)
        }
        "pagerank" => {
            let sources = rows(request, request.array::<u32>("sources")?)?;
            let (degrees, rounds) = (array::<u32>(request, "degrees")?, request.rounds);
            let f = programs::pagerank::<F>;
            job(request, f, move |program, out| program.run_into(((&sources, &degrees), rounds), out), flat)
        }
        "filter" => on_rows(request, programs::filter::<F>, |out| {
            out.iter().map(|row| row.len() as f64).chain(out.concat().iter().map(F::into)).collect()
        }),
        "sort" => on_rows(request, programs::sort::<F>, nested),
        "triangles" => {
            let (graph, counts) = (rows(request, request.array::<u32>("neighbours")?)?, |out: &PArray<usize>| {
                out.iter().map(|n| n as f64).collect()
            });
            job(request, programs::triangles, move |program, out| program.run_into(&graph, out), counts)
        }
        "quicksort" => {
            let values = array::<F>(request, "values")?;
            job(request, programs::quicksort::<F>, move |program, out| program.run_into(&values, out), flat)
        }
        "logistic" => learning::logistic::<F>(request),
        "bag" => learning::bag::<F>(request),
        "gat" => learning::gat::<F>(request),
        "attention" => learning::attention::<F>(request),
        "gcn_epoch" => learning::gcn_epoch::<F>(request),
        "gat_epoch" => learning::gat_epoch::<F>(request),
        _ => request.unknown(),
    }
}

fn rows<T: Element>(request: &Request, elements: impl Into<PView<'static, T>>) -> Result<PView<'static, Vec<T>>> {
    argument(request, PView::from_offsets(request.array::<u32>("offsets")?, elements)?)
}

fn matrix<F: Real>(request: &Request) -> Result<PView<'static, Vec<(u32, F)>>> {
    rows(request, PView::from(request.array::<u32>("columns")?).zip(request.array::<F>("values")?)?)
}

fn features<F: Real>(request: &Request, name: &str) -> Result<PView<'static, Vec<F>>> {
    argument(request, PView::regular(request.array::<F>(name)?, request.width(name)?)?)
}

fn array<T: Scalar + Pod>(request: &Request, name: &str) -> Result<PView<'static, T>> {
    argument(request, request.array::<T>(name)?.into())
}

/// For the GPU it is a copy, since only an array that owns its buffers stays on the device between calls.
fn argument<T: Element>(request: &Request, borrowed: PView<'static, T>) -> Result<PView<'static, T>> {
    Ok(if request.asks_for("cuda") { PView::from(&borrowed.to_array()?) } else { borrowed })
}

/// A job for a program whose one argument is the rows of values.
fn on_rows<F: Real, T: Element>(
    request: &Request,
    f: fn(Arr<Vec<F>>) -> Arr<T>,
    numbers: fn(&PArray<T>) -> Vec<f64>,
) -> Result<Job> {
    let rows = rows(request, request.array::<F>("values")?)?;
    job(request, f, move |program, out| program.run_into(&rows, out), numbers)
}

/// A job whose calls reuse their output.
fn job<Signature, Fun: StagedFn<Signature, Result: Stored<Host: Default>> + Clone + 'static>(
    request: &Request,
    f: Fun,
    run: impl Fn(&Program<Fun::Params, Fun::Result>, &mut HostOf<Fun::Result>) -> flatwork::Result<()> + 'static,
    numbers: fn(&HostOf<Fun::Result>) -> Vec<f64>,
) -> Result<Job> {
    job_from(request, f, Default::default(), run, numbers)
}

/// With the word `cold` in the variant, every call compiles.
fn job_from<Signature, Fun: StagedFn<Signature> + Clone + 'static, Output: 'static>(
    request: &Request,
    f: Fun,
    first: Output,
    mut run: impl FnMut(&Program<Fun::Params, Fun::Result>, &mut Output) -> flatwork::Result<()> + 'static,
    numbers: fn(&Output) -> Vec<f64>,
) -> Result<Job> {
    let (backend, gpu) = backend(request)?;
    let (mut program, is_cold) = (compile(f.clone())?.on(backend.clone()), request.asks_for("cold"));
    let call = move |out: &mut Output| {
        if is_cold {
            program = compile(f.clone())?.on(backend.clone());
        }
        run(&program, out)?;
        Ok(gpu.as_ref().map_or(Ok(()), Cuda::synchronize)?)
    };
    Ok(Job::new(first, call, numbers))
}

/// The variant names an instruction set or `cuda`. A GPU is also given as itself.
fn backend(request: &Request) -> Result<(Arc<dyn Backend>, Option<Cuda>)> {
    if request.asks_for("cuda") {
        let gpu = Cuda::new(0)?;
        return Ok((Arc::new(gpu.clone()), Some(gpu)));
    }
    let isa = Isa::available().into_iter().find(|isa| request.asks_for(isa.name())).unwrap_or_else(Isa::best);
    Ok((Arc::new(Cpu::new().isa(isa)), None))
}

/// The entry point of the bridge.
#[unsafe(no_mangle)]
pub extern "C" fn job_prepare(request: &Request) -> Option<Box<Job>> {
    Job::export(|| if request.double { prepare::<f64>(request) } else { prepare::<f32>(request) })
}

/// Whether this processor has an instruction set.
///
/// # Safety
/// `name` must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn has_isa(name: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    Isa::named(&unsafe { CStr::from_ptr(name) }.to_string_lossy()).is_some()
}

/// Shows the row lengths of a shape to `receive`, unless there is no such shape.
///
/// # Safety
/// `shape` must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn row_lengths(
    shape: *const c_char,
    elements: usize,
    seed: u64,
    receive: extern "C" fn(*const usize, usize),
) {
    // SAFETY: the caller's promise.
    let shape = unsafe { CStr::from_ptr(shape) }.to_string_lossy();
    if let Ok(shape) = <Shape as clap::ValueEnum>::from_str(&shape, false) {
        let lengths = shape.row_lengths(elements, &mut fastrand::Rng::with_seed(seed));
        receive(lengths.as_ptr(), lengths.len());
    }
}
