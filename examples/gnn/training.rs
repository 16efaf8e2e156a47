//! Trains on some nodes, chooses an epoch by others, and only then looks at the test nodes.

use super::citations::{Citations, Labelled};
use super::models::{Classifier, State, epoch};
use flatwork::nn::{self, Adam, Dropout};
use flatwork::{Backend, Result, compile, eval_on, prelude::*};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Epoch {
    /// With dropout, before the step.
    pub train_loss: f32,
    pub valid_loss: f32,
    pub valid_accuracy: f32,
    /// Of the step and the validation.
    pub time: Duration,
}

pub struct Trained<P> {
    /// From the epoch with the least validation loss.
    pub parameters: P,
    pub test_accuracy: f32,
    pub history: Vec<Epoch>,
}

pub fn train<P: Classifier<f32>>(
    backend: &dyn Backend,
    data: &Citations,
    (seed, epochs): (u64, u64),
    mut watch: impl FnMut(Epoch),
) -> Result<Trained<P>> {
    // As constants, the graph and the words stay on a device, and what follows from them alone is found once.
    let step = compile(|state: Of<State<P>>, seed: Exp<u64>, number: Exp<u64>| {
        let dropout = Dropout::new(P::DROPOUT, hash((seed, number)));
        epoch::<f32, P>(state, constant((&data.graph, &data.words, &data.train)), dropout)
    })?;
    let scoring = |labelled: &Labelled| {
        compile::<fn(Of<P>) -> _, _>(|p: Of<P>| {
            let (nodes, classes) = constant(labelled).unzip();
            let logits = P::logits(p, constant(&data.graph), constant(&data.words), Dropout::OFF).gather(nodes);
            (nn::cross_entropy(logits, classes), nn::accuracy(logits, classes))
        })
    };
    let validate = scoring(&data.valid)?;

    let mut state = eval_on(backend, seed, |seed| {
        let parameters = P::draw(data.vocabulary, data.classes, hash(seed));
        (parameters, Adam::start(parameters))
    })?;
    let (mut least_loss, mut parameters, mut history) = (f32::INFINITY, state.0.clone(), Vec::new());
    for number in 0..epochs {
        let start = Instant::now();
        let (train_loss, next) = step.run_on(backend, (state, seed, number))?;
        state = next;
        let (valid_loss, valid_accuracy) = validate.run_on(backend, state.0.clone())?;
        let now = Epoch { train_loss, valid_loss, valid_accuracy, time: start.elapsed() };
        if valid_loss < least_loss {
            (least_loss, parameters) = (valid_loss, state.0.clone());
        }
        history.push(now);
        watch(now);
    }
    let (_, test_accuracy) = scoring(&data.test)?.run_on(backend, parameters.clone())?;
    Ok(Trained { parameters, test_accuracy, history })
}
