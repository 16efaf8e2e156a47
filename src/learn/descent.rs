//! Gradient descent on any loss.

use super::{Report, require_option};
use crate::linalg::real;
use crate::{Arg, Backend, Cpu, Error, ErrorKind, HostOf, OfArg, Result, eval_on, nn::sgd, prelude::*};

/// Gradient descent, on any differentiable loss of any parameters: a number, arrays, or tuples and structs of them.
///
/// A loss or a gradient that stops being finite is a `NotConverged` error, whatever `must_converge` says.
///
#[doc = learn_example!(
    "let points = PArray::from([(0.0f64, 1.0), (1.0, 3.0), (2.0, 5.0)]);",
    "let error = |(a, b): Of<(f64, f64)>, points: Arr<(f64, f64)>| points.map(|(x, y)| (a * x + b - y).square()).mean();",
    "let ((a, _), report) = Descent::default().minimize((0.0, 0.0), &points, error)?;",
    "assert!((a - 2.0).abs() < 1e-3 && report.objective < 1e-7);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Descent {
    /// A step is this times the gradient. The default is 0.1.
    pub rate: f64,
    /// In iteration `t`, counted from 0, the rate is divided by `1 + decay * t`. The default is 0.
    pub decay: f64,
    /// It stops when no number of the gradient on all the data is larger than this. The default is 10⁻⁴.
    pub tolerance: f64,
    /// The most passes over the data. The default is 10,000.
    pub max_iterations: usize,
    /// Whether to run out of passes is an error. The default is true.
    pub must_converge: bool,
}

impl Default for Descent {
    fn default() -> Self {
        Self { rate: 0.1, decay: 0.0, tolerance: 1e-4, max_iterations: 10_000, must_converge: true }
    }
}

/// [`Descent`] with a step for each few examples, in a new random order for each pass.
///
/// The loss should be a mean over its examples. Unless they can all be fitted exactly, the steps stay noisy: give the rate
/// a `decay`, or set the passes with `max_iterations` and unset `must_converge`.
///
#[doc = learn_example!(
    "let descent = Descent { decay: 1.0, tolerance: 0.01, ..Descent::default() };",
    "let spread = |centre: Exp<f64>, xs: Arr<f64>| (xs - centre).map(Exp::square).mean();",
    "let xs = PArray::from_fn(101, |i| i as f64 / 100.0);",
    "let (centre, _) = Minibatches { descent, size: 8, seed: 0 }.minimize(0.0, &xs, spread)?;",
    "assert!((centre - 0.5).abs() < 0.005);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Minibatches {
    /// The rate, and when to stop.
    pub descent: Descent,
    /// The examples of a step. The last step of a pass may have fewer. The default is 32.
    pub size: usize,
    /// Fixes the orders. The default is 0.
    pub seed: u64,
}

impl Default for Minibatches {
    fn default() -> Self {
        Self { descent: Descent::default(), size: 32, seed: 0 }
    }
}

impl Descent {
    /// The parameters that descend from `start` on `loss(parameters, data)`, and how that ended.
    #[track_caller]
    pub fn minimize<F: Float, P: Arg<Element: Numeric<Scalar = F>>, D: Arg>(
        &self,
        start: P,
        data: D,
        loss: impl Fn(OfArg<P>, OfArg<D>) -> Exp<F>,
    ) -> Result<(HostOf<P::Element>, Report)> {
        self.minimize_on(&Cpu::new(), start, data, loss)
    }

    /// [`minimize`](Self::minimize) on another back end.
    #[track_caller]
    pub fn minimize_on<F: Float, P: Arg<Element: Numeric<Scalar = F>>, D: Arg>(
        &self,
        backend: &dyn Backend,
        start: P,
        data: D,
        loss: impl Fn(OfArg<P>, OfArg<D>) -> Exp<F>,
    ) -> Result<(HostOf<P::Element>, Report)> {
        self.run(backend, (start, data), loss, |(p, gradient), _, _, rate| sgd(p, gradient, rate))
    }

    /// `pass` takes the parameters with their gradient, the data, the iteration and the rate to the next parameters.
    #[track_caller]
    fn run<F: Float, P: Arg<Element: Numeric<Scalar = F>>, D: Arg>(
        &self,
        backend: &dyn Backend,
        args: (P, D),
        loss: impl Fn(OfArg<P>, OfArg<D>) -> Exp<F>,
        pass: impl Fn((OfArg<P>, OfArg<P>), OfArg<D>, Exp<usize>, Exp<F>) -> OfArg<P>,
    ) -> Result<(HostOf<P::Element>, Report)> {
        require_option("rate", self.rate, "positive", self.rate > 0.0)?;
        require_option("decay", self.decay, "at least 0", self.decay >= 0.0)?;
        require_option("tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        let (parameters, iterations, objective, slope) = eval_on(backend, args, |(start, data)| {
            let survey = |p, iterations: Exp<usize>| {
                let (value, gradient) = value_and_grad(|p| loss(p, data), p);
                let slope = gradient.flatten().map(Exp::abs).max_or(real::<F>(0.0));
                ((p, gradient), iterations, value.cast::<f64>(), slope.cast::<f64>())
            };
            let ((p, _), iterations, value, slope) = while_loop(
                survey(start, lit(0)),
                |(_, t, value, slope)| {
                    slope.gt(self.tolerance) & (value + slope).is_finite() & t.lt(self.max_iterations)
                },
                |(here, t, _, _)| {
                    let rate = self.rate / (1.0 + self.decay * t.cast::<f64>());
                    survey(pass(here, data, t, rate.cast()), t + 1)
                },
            );
            (p, iterations, value, slope)
        })?;
        if !(objective + slope).is_finite() {
            let message = format!(
                "at iteration {iterations} the loss is {objective} and its slope {slope}: lower `rate`, or check the data"
            );
            return Err(Error::new(ErrorKind::NotConverged, message));
        }
        let report = Report { iterations, objective, converged: slope <= self.tolerance };
        Ok((parameters, report.accept(self.must_converge)?))
    }
}

impl Minibatches {
    /// The parameters that descend from `start` on `loss(parameters, some examples)`, and how that ended.
    #[track_caller]
    pub fn minimize<F: Float, P: Arg<Element: Numeric<Scalar = F>>, T: Element>(
        &self,
        start: P,
        examples: impl Arg<Element = Vec<T>>,
        loss: impl Fn(OfArg<P>, Arr<T>) -> Exp<F>,
    ) -> Result<(HostOf<P::Element>, Report)> {
        self.minimize_on(&Cpu::new(), start, examples, loss)
    }

    /// [`minimize`](Self::minimize) on another back end.
    #[track_caller]
    pub fn minimize_on<F: Float, P: Arg<Element: Numeric<Scalar = F>>, T: Element>(
        &self,
        backend: &dyn Backend,
        start: P,
        examples: impl Arg<Element = Vec<T>>,
        loss: impl Fn(OfArg<P>, Arr<T>) -> Exp<F>,
    ) -> Result<(HostOf<P::Element>, Report)> {
        require_option("size", self.size as f64, "positive", self.size > 0)?;
        self.descent.run(backend, (start, examples), &loss, |(p, _), examples, iteration, rate| {
            let batches = examples.indices().shuffle(hash((self.seed, iteration))).chunks(self.size);
            batches.fold(p, |p, batch| sgd(p, grad(|p| loss(p, examples.gather(batch)), p), rate))
        })
    }
}
