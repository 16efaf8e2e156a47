//! The peers that are called from Rust, and the memory floor. `benches/run` builds this for the machine's own
//! instruction set.

mod attention;
mod bag;
mod by_hand;
mod dense;
mod floor;
mod gat;
mod gcn;
mod logistic;
mod mkl;
mod reordering;
mod rows;
mod sparse;
mod triangles;

use flatwork_bench_bridge::{Job, Request, Result};
use std::cmp::Ordering;

const DAMPING: f64 = 0.85;

/// `f32` or `f64`.
trait Real:
    Default + num_traits::Float + num_traits::NumAssign + sprs::MulAcc + bytemuck::Pod + Into<f64> + Send + Sync
{
    /// The letter by which BLAS knows the type.
    const LETTER: char;
    fn of(x: f64) -> Self;
    fn total_cmp(&self, other: &Self) -> Ordering;
}

impl Real for f32 {
    const LETTER: char = 's';
    fn of(x: f64) -> Self {
        x as f32
    }
    fn total_cmp(&self, other: &Self) -> Ordering {
        f32::total_cmp(self, other)
    }
}

impl Real for f64 {
    const LETTER: char = 'd';
    fn of(x: f64) -> Self {
        x
    }
    fn total_cmp(&self, other: &Self) -> Ordering {
        f64::total_cmp(self, other)
    }
}

/// A job that fills `len` numbers.
fn filling<F: Real>(len: usize, mut run: impl FnMut(&mut [F]) -> Result<()> + 'static) -> Job {
    Job::new(vec![F::nan(); len], move |out| run(out), |out| out.iter().map(|&x| x.into()).collect())
}

fn prepare<F: Real>(request: &Request) -> Result<Job> {
    // The caller is one of the pool, as with OpenMP. From outside, each call would wait to be picked up, and Linux would
    // often wake two workers on one CPU.
    if rayon::current_thread_index().is_none() {
        rayon::ThreadPoolBuilder::new().use_current_thread().build_global()?;
    }
    if request.asks_for("floor") {
        Ok(floor::prepare(request))
    } else if request.asks_for("MKL") {
        mkl::prepare::<F>(request)
    } else if request.asks_for("sprs") {
        sparse::prepare::<F>(request)
    } else if request.asks_for("lanes") {
        by_hand::prepare::<F, true>(request)
    } else {
        by_hand::prepare::<F, false>(request)
    }
}

/// The entry point of the bridge.
#[unsafe(no_mangle)]
pub extern "C" fn job_prepare(request: &Request) -> Option<Box<Job>> {
    Job::export(|| if request.double { prepare::<f64>(request) } else { prepare::<f32>(request) })
}
