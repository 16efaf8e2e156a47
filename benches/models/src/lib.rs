//! flatwork's side of the fitting benchmark. Each call is a whole public `fit`, with any compiling that it does.

mod kmeans;
mod logistic;
mod ratings;
mod svd;

use bytemuck::Pod;
use flatwork::linalg::{DenseView, SparseView};
use flatwork::prelude::*;
use flatwork_bench_bridge::{Job, Request, Result};

/// `f32` or `f64`.
trait Real: Float + Pod + Into<f64> {}

impl<F: Float + Pod + Into<f64>> Real for F {}

fn prepare<F: Real>(request: &Request) -> Result<Job> {
    match request.workload() {
        "kmeans" | "kmeans++" => match dense::<F>(request) {
            Ok(x) => kmeans::job(request, x),
            Err(_) => kmeans::job(request, sparse::<F>(request)?),
        },
        "logistic" | "logistic-tight" => logistic::job::<F>(request),
        "biases" | "funk-svd" | "svd++" => ratings::job::<F>(request),
        "truncated-svd" => match dense::<F>(request) {
            Ok(x) => svd::job(request, x),
            Err(_) => svd::job(request, sparse::<F>(request)?),
        },
        _ => request.unknown(),
    }
}

fn dense<F: Real>(request: &Request) -> Result<DenseView<'static, F>> {
    let columns = request.width("dense")?;
    Ok(DenseView::new(PView::regular(request.array::<F>("dense")?, columns)?, columns))
}

fn sparse<F: Real>(request: &Request) -> Result<SparseView<'static, F>> {
    let entries = PView::from(request.array::<u32>("columns")?).zip(request.array::<F>("values")?)?;
    let rows = PView::from_offsets(request.array::<u32>("offsets")?, entries)?;
    Ok(SparseView::new(rows, request.array::<usize>("shape")?[1]))
}

/// A job that times `fit`. `numbers` lists what the last model is scored by, and is never timed.
fn fitting<M: 'static>(
    fit: impl Fn() -> flatwork::Result<M> + 'static,
    numbers: impl Fn(&M) -> Vec<f64> + 'static,
) -> Result<Job> {
    Ok(Job::new(
        (None, numbers),
        move |(model, _)| {
            *model = Some(fit()?);
            Ok(())
        },
        |(model, numbers)| model.as_ref().map(numbers).unwrap_or_default(),
    ))
}

/// See [`flatwork_bench_bridge`].
#[unsafe(no_mangle)]
pub extern "C" fn job_prepare(request: &Request) -> Option<Box<Job>> {
    Job::export(|| if request.double { prepare::<f64>(request) } else { prepare::<f32>(request) })
}
