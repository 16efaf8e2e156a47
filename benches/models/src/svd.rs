//! The truncated singular value decomposition, at the loosest of some tolerances that is accurate enough.

use crate::{Real, fitting};
use flatwork::linalg::{AsMatrix, Decomposition, TruncatedSvd};
use flatwork_bench_bridge::{Job, Request, Result};

pub fn job<F: Real>(request: &Request, x: impl AsMatrix<F> + 'static) -> Result<Job> {
    let (exact, accuracy) = (request.array::<f64>("exact")?, request.array::<f64>("accuracy")?[0]);
    let values = |svd: &Decomposition<F>| Vec::<f64>::from_iter(svd.values.iter().map(F::into));
    let is_accurate =
        |svd| values(&svd).iter().zip(exact).all(|(value, exact)| (value / exact - 1.0).abs() <= accuracy);
    let mut options = TruncatedSvd { rank: exact.len(), ..Default::default() };
    for &tolerance in request.array("tolerances")? {
        options.tolerance = tolerance;
        if is_accurate(options.fit(&x)?) {
            break;
        }
    }
    fitting(move || options.fit(&x), values)
}
