//! k-means, from the centres that are given, or else from its own.

use crate::{Real, fitting};
use flatwork::{PArray, learn::KMeans, linalg::AsMatrix};
use flatwork_bench_bridge::{Job, Request, Result};

pub fn job<F: Real>(request: &Request, x: impl AsMatrix<F> + 'static) -> Result<Job> {
    let &[clusters, restarts, seed] = request.array::<usize>("options")? else { return request.unknown() };
    let start = match request.array::<f64>("start") {
        Ok(start) => Some(PArray::regular(start.to_vec(), request.width("start")?)?),
        Err(_) => None,
    };
    let kmeans = KMeans { clusters, start, restarts, seed: seed as u64, ..Default::default() };
    fitting(move || kmeans.fit(&x), |model| model.centres().concat().iter().map(F::into).collect())
}
