//! The workloads that learn. A matrix or a graph that is the same in every step is a `constant`.

#[path = "../../../examples/gnn/models.rs"]
#[expect(dead_code, reason = "the first weights are given, and the epochs are not counted")]
mod models;

use crate::{Real, array, features, job, job_from, matrix, rows};
use flatwork::graph::Graph;
use flatwork::nn::{self, Adam, Dense, Dropout, Gat, GatExp, Gcn, Sparse};
use flatwork::{compile, eval, prelude::*};
use flatwork_bench_bridge::{Job, Request, Result};
use models::{Classifier, State, TwoLayers, epoch};

/// Labels are 1 or -1.
fn logistic_loss<F: Float>(w: Arr<F>, x: Sparse<F>, y: Arr<F>) -> Exp<F> {
    let margins = y * crate::programs::spmv(x, w);
    margins.map(|margin| (-margin).softplus()).sum() + lit(0.5).cast::<F>() * w.dot(w)
}

pub fn logistic<F: Real>(request: &Request) -> Result<Job> {
    let (x, y, w) = (matrix::<F>(request)?, array::<F>(request, "labels")?, array::<F>(request, "w")?);
    let f = move |w: Arr<F>| value_and_grad(|w| logistic_loss(w, constant(&x), constant(&y)), w);
    let numbers = |(loss, gradient): &(F, PArray<F>)| listed([&PArray::from([*loss]), gradient]);
    job(request, f, move |program, out| program.run_into(&w, out), numbers)
}

pub fn bag<F: Real>(request: &Request) -> Result<Job> {
    let bags = rows(request, request.array::<u32>("columns")?)?;
    let (table, dy) = (features::<F>(request, "table")?, features::<F>(request, "dy")?);
    let f = |table: Dense<F>, bags: Graph, dy: Dense<F>| {
        let (y, back) = vjp(|table| nn::embedding_bag(table, bags), table);
        (y, back(dy))
    };
    let run = move |program: &Program<_, _>, out: &mut _| program.run_into((&table, &bags, &dy), out);
    job(request, f, run, |(y, gradient): &(PArray<Vec<F>>, PArray<Vec<F>>)| listed([&y.concat(), &gradient.concat()]))
}

pub fn gat<F: Real>(request: &Request) -> Result<Job> {
    let (g, layer) = (rows(request, request.array::<u32>("sources")?)?, gat_layer::<F>(request, "")?);
    let (x, dy) = (features::<F>(request, "x")?, features::<F>(request, "dy")?);
    let f = move |layer: GatExp<F>, x: Dense<F>, dy: Dense<F>| {
        let (y, back) = vjp(|(layer, x): (GatExp<F>, _)| layer.apply(constant(&g), x, Dropout::OFF), (layer, x));
        let (gradient, dx) = back(dy);
        (y, dx, gradient)
    };
    let first = (PArray::default(), PArray::default(), layer.clone());
    let run = move |program: &Program<_, _>, out: &mut _| program.run_into((&layer, &x, &dy), out);
    job_from(request, f, first, run, |(y, dx, d): &(PArray<Vec<F>>, PArray<Vec<F>>, Gat<F>)| {
        listed([y, dx, &d.weight, &d.receiver, &d.sender].map(PArray::concat).iter().chain([&d.bias]))
    })
}

pub fn attention<F: Real>(request: &Request) -> Result<Job> {
    let tokens =
        |name| -> Result<_> { rows(request, PView::regular(request.array::<F>(name)?, request.width(name)?)?) };
    let qkv = (tokens("q")?, tokens("k")?, tokens("v")?);
    let f = |q: Arr<_>, k: Arr<_>, v: Arr<_>| zip((q, k, v)).map(|(q, k, v)| nn::attention::<F>(q, k, v));
    let run = move |program: &Program<_, _>, out: &mut _| program.run_into((&qkv.0, &qkv.1, &qkv.2), out);
    job(request, f, run, |y: &PArray<Vec<Vec<F>>>| listed([&y.concat().concat()]))
}

pub fn gcn_epoch<F: Real>(request: &Request) -> Result<Job> {
    let layer = |name| -> Result<_> {
        Ok(Gcn { weight: weights::<F>(request, name, "weight")?, bias: weights(request, name, "bias")?.concat() })
    };
    epochs::<F, _>(request, TwoLayers { hidden: layer("hidden_")?, output: layer("output_")? })
}

pub fn gat_epoch<F: Real>(request: &Request) -> Result<Job> {
    let (hidden, output) = (gat_layer::<F>(request, "hidden_")?, gat_layer(request, "output_")?);
    epochs::<F, _>(request, TwoLayers { hidden, output })
}

/// Each call is the next epoch. No two libraries drop the same numbers, so what is checked is the loss in each of the
/// first epochs without dropout.
fn epochs<F: Real, P: Classifier<F>>(request: &Request, parameters: P) -> Result<Job> {
    let g = PView::from_offsets(request.array::<u32>("graph")?, request.array::<u32>("sources")?)?.to_array()?;
    let labelled = PView::from(request.array::<u32>("nodes")?).zip(request.array::<u32>("classes")?)?.to_array()?;
    let data = (g, matrix::<F>(request)?.to_array()?, labelled);
    let step = |rate| {
        let data = data.clone();
        move |state: Of<State<P>>, number: Exp<u64>| {
            epoch::<F, P>(state, constant(data.clone()), Dropout::new(rate, number))
        }
    };
    let first = eval(parameters, |p| (p, Adam::<F>::start(p)))?;

    let (exact, mut state, mut losses) =
        (compile(step(0.0))?.on(crate::backend(request)?.0), first.clone(), Vec::new());
    for number in 0..request.array::<u32>("checked")?[0] {
        let loss;
        (loss, state) = exact.run((state, u64::from(number)))?;
        losses.push(loss.into());
    }

    let (mut state, mut number) = (Some(first), 0);
    let run = move |program: &Program<_, (F, State<P>)>, _: &mut _| {
        number += 1;
        state = state.take().map(|state| program.run((state, number))).transpose()?.map(|(_, next)| next);
        Ok(())
    };
    job_from(request, step(P::DROPOUT), losses, run, Vec::clone)
}

fn gat_layer<F: Real>(request: &Request, layer: &str) -> Result<Gat<F>> {
    let [weight, receiver, sender, bias] =
        ["weight", "receiver", "sender", "bias"].map(|part| weights(request, layer, part));
    Ok(Gat { weight: weight?, receiver: receiver?, sender: sender?, bias: bias?.concat() })
}

fn weights<F: Real>(request: &Request, layer: &str, part: &str) -> Result<PArray<Vec<F>>> {
    Ok(features(request, &format!("{layer}{part}"))?.to_array()?)
}

fn listed<'a, F: Real>(parts: impl IntoIterator<Item = &'a PArray<F>>) -> Vec<f64> {
    parts.into_iter().flat_map(PArray::iter).map(F::into).collect()
}
