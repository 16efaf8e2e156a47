//! The recommenders, which are scored by their predictions for the ratings that were held out.

use crate::{Real, fitting};
use flatwork::PView;
use flatwork::learn::{self, Biases, Recommender, Svd, SvdPlusPlus};
use flatwork_bench_bridge::{Job, Request, Result};

pub fn job<F: Real>(request: &Request) -> Result<Job> {
    let train = learn::triples(request.array("users")?, request.array("items")?, request.array::<F>("ratings")?)?;
    let asked = PView::from(request.array::<u32>("asked_users")?).zip(request.array::<u32>("asked_items")?)?;
    let predictions = move |model: &Recommender<F>| {
        model.predict(&asked).expect("any pair has a prediction").iter().map(F::into).collect()
    };
    let seed = request.array::<u64>("seed")?[0];
    match request.workload() {
        "biases" => fitting(move || Biases::default().fit(&train), predictions),
        "funk-svd" => fitting(move || Svd { seed, ..Default::default() }.fit(&train), predictions),
        _ => fitting(move || SvdPlusPlus { seed, ..Default::default() }.fit(&train), predictions),
    }
}
