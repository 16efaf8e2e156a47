//! The optimisers against their papers' recurrences.

use crate::check::check_close;
use flatwork::nn::{self, Adam};
use flatwork::prelude::*;

const GRADIENTS: [f64; 4] = [3.0, -0.5, 0.0, 8.0];

#[test]
fn adam_follows_its_recurrence() {
    let (mut p, mut m, mut v) = (2.0, 0.0, 0.0);
    for (t, g) in (1..).zip(GRADIENTS) {
        let g = g + 0.1 * p;
        (m, v) = (0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g * g);
        p -= 0.5 * m / (1.0 - 0.8f64.powi(t)) / ((v / (1.0 - 0.9f64.powi(t))).sqrt() + 0.01);
    }
    let train = |(p, gradients): (Arr<f64>, Arr<f64>)| {
        let adam = Adam { betas: (0.8, 0.9), epsilon: 0.01, weight_decay: 0.1, ..Adam::new(0.5) };
        gradients.fold((p, Adam::start(p)), |state, g| adam.step(state, array([g]))).0
    };
    check_close((&[2.0], &GRADIENTS), train, &[p], 1e-12);
}

#[test]
fn momentum_follows_its_recurrence() {
    let (p, v) = GRADIENTS.iter().fold((2.0, 0.0), |(p, v), g| (p - 0.1 * (0.9 * v + g), 0.9 * v + g));
    let train = |gradients: Arr<f64>| gradients.fold((2.0, 0.0), |state, g| nn::sgd_with_momentum(state, g, 0.1, 0.9));
    check_close(&GRADIENTS, train, &[p, v], 1e-12);
}
