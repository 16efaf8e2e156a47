//! Steps down a gradient, for parameters of any structure. They follow PyTorch's formulas.

use super::real;
use crate::prelude::*;

/// `parameters - rate * gradient`.
///
#[doc = example!("assert_eq!(eval(((1.0, 2.0), (4.0, -4.0)), |(p, g)| flatwork::nn::sgd(p, g, 0.25))?, (0.0, 3.0));")]
#[track_caller]
pub fn sgd<F: Float, P: Tensor<F>>(parameters: P, gradient: P, rate: impl IntoStaged<Element = F>) -> P {
    let rate = lit(rate);
    parameters.zip_each(gradient, |p, g| p - rate * g)
}

/// The next parameters and velocity. The first velocity is zero.
///
#[doc = example!(
    "assert_eq!(eval((9.0, 4.0), |at| flatwork::nn::sgd_with_momentum(at, lit(1.0), 2.0, 0.5))?, (3.0, 3.0));"
)]
#[track_caller]
pub fn sgd_with_momentum<F: Float, P: Tensor<F>>(
    (parameters, velocity): (P, P),
    gradient: P,
    rate: impl IntoStaged<Element = F>,
    momentum: f64,
) -> (P, P) {
    let velocity = velocity.zip_each(gradient, |v, g| real::<F>(momentum) * v + g);
    (sgd(parameters, velocity, rate), velocity)
}

/// What [`Adam`] keeps between steps: running means of the gradient and of its square, and the number of steps.
pub type Moments<P> = (P, P, u64);

/// Kingma and Ba's optimiser.
///
#[doc = example!(
    "use flatwork::nn::Adam;",
    "let (p, _) = eval((5.0f32, 1000.0), |(p, g)| Adam::new(0.5).step((p, Adam::start(p)), g))?;",
    "assert!((p - 4.5).abs() < 1e-5);"
)]
#[derive(Clone, Copy)]
pub struct Adam<F: Float> {
    /// The size of a step. It is staged, so it can follow a schedule.
    pub rate: Exp<F>,
    /// How much of each running mean a step keeps.
    pub betas: (f64, f64),
    /// Is added to the divisor.
    pub epsilon: f64,
    /// This much of each parameter is added to its gradient.
    pub weight_decay: f64,
}

impl<F: Float> Adam<F> {
    /// With the betas 0.9 and 0.999, the epsilon 10⁻⁸, and no weight decay.
    #[track_caller]
    pub fn new(rate: impl IntoStaged<Element = F>) -> Self {
        Self { rate: lit(rate), betas: (0.9, 0.999), epsilon: 1e-8, weight_decay: 0.0 }
    }

    /// The [`Moments`] before the first step.
    #[track_caller]
    pub fn start<P: Tensor<F>>(parameters: P) -> (P, P, Exp<u64>) {
        let zeros = parameters.each(|_| real::<F>(0.0));
        (zeros, zeros, lit(0))
    }

    /// The next parameters and [`Moments`].
    #[track_caller]
    pub fn step<P: Tensor<F>>(self, state: (P, (P, P, Exp<u64>)), gradient: P) -> (P, (P, P, Exp<u64>)) {
        let ((parameters, (mean, square, steps)), (beta1, beta2)) = (state, self.betas);
        let gradient = gradient.zip_each(parameters, |g, p| g + real::<F>(self.weight_decay) * p);
        let blend = |old: Exp<F>, new: Exp<F>, beta: f64| real::<F>(beta) * old + real::<F>(1.0 - beta) * new;
        let mean = mean.zip_each(gradient, |old, g| blend(old, g, beta1));
        let square = square.zip_each(gradient, |old, g| blend(old, g * g, beta2));

        let steps = steps + 1;
        let unbias = |beta: f64| (1.0 / (1.0 - lit(beta).powf(steps.cast::<f64>()))).cast::<F>();
        let direction = mean.zip_each(square, |m, v| m / ((v * unbias(beta2)).sqrt() + real::<F>(self.epsilon)));
        (sgd(parameters, direction, self.rate * unbias(beta1)), (mean, square, steps))
    }
}
