//! Logistic regression with no intercept, which is scored by its weights.

use crate::{Real, fitting, sparse};
use flatwork::learn::Logistic;
use flatwork_bench_bridge::{Job, Request, Result};

pub fn job<F: Real>(request: &Request) -> Result<Job> {
    let (x, labels) = (sparse::<F>(request)?, request.array::<F>("labels")?);
    let logistic = Logistic { intercept: false, tolerance: request.array("tolerance")?[0], ..Default::default() };
    fitting(move || logistic.fit(&x, labels), |model| model.weights().concat().iter().map(F::into).collect())
}
