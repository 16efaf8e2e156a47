//! Logistic regression and the linear support vector machine: one problem, with two losses of the margin.

use super::design::{Design, Parts};
use super::trust_region::minimise;
use super::{Classifier, classifier::Link, labels::Labels, margin_problem::MarginProblem};
use super::{features::size, report::Outcome, require_option, steps::Steps};
use crate::linalg::{AsMatrix, Matrix, real};
use crate::{Backend, Cpu, Result, prelude::*};

/// The estimators have the same options, and differ in the loss alone.
macro_rules! estimator {
    ($(#[$doc:meta])* $Name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $Name {
            /// The weight of the losses against that of `½‖w‖²`. The default is 1.
            pub c: f64,
            /// Whether to fit an intercept, which is not penalised. The default is true.
            pub intercept: bool,
            /// It stops when the objective can fall by no more than this share. The default is 10⁻⁶.
            pub tolerance: f64,
            /// The most Newton steps for each class. The default is 1,000.
            pub max_iterations: usize,
            /// Whether to run out of steps is an error. The default is true.
            pub must_converge: bool,
        }

        impl Default for $Name {
            fn default() -> Self {
                Self { c: 1.0, intercept: true, tolerance: 1e-6, max_iterations: 1000, must_converge: true }
            }
        }

        impl $Name {
            /// Learns from a label for each row of `x`. [The module](super#errors) lists the errors.
            #[track_caller]
            pub fn fit<'a, F: Float, L: Scalar>(
                &self,
                x: &impl AsMatrix<F>,
                labels: impl Into<PView<'a, L>>,
            ) -> Result<Classifier<F, L>> {
                self.fit_on(&Cpu::new(), x, labels)
            }

            /// [`fit`](Self::fit) on another back end.
            #[track_caller]
            pub fn fit_on<'a, F: Float, L: Scalar>(
                &self,
                backend: &dyn Backend,
                x: &impl AsMatrix<F>,
                labels: impl Into<PView<'a, L>>,
            ) -> Result<Classifier<F, L>> {
                let options = (self.c, self.tolerance, self.max_iterations);
                one_against_the_rest::<Self, _, _, _>(backend, x, &labels.into(), options, self.intercept, self.must_converge)
            }
        }
    };
}

estimator! {
    /// Logistic regression: minimises `½‖w‖² + c Σ ln(1 + exp(-y (w · x + b)))`, where `y` is 1 or -1.
    ///
    /// Of more than two classes, each is fitted against the rest.
    ///
    #[doc = learn_example!(
        "let x = Sparse { rows: PArray::from([vec![(0, 1.0)], vec![(1, 1.0)], vec![(2, 1.0)]]), columns: 3 };",
        "let model = Logistic { c: 10.0, ..Logistic::default() }.fit(&x, &[5, 6, 7])?;",
        "assert_eq!(model.predict(&x)?.to_vec(), [5, 6, 7]);"
    )]
    Logistic
}

estimator! {
    /// A linear support vector machine: minimises `½‖w‖² + c Σ max(0, 1 - y (w · x + b))²`, where `y` is 1 or -1.
    ///
    /// Of more than two classes, each is fitted against the rest.
    ///
    #[doc = learn_example!(
        "let x = PArray::regular([-1.0f64, 1.0], 1)?;",
        "let model = Svm::default().fit(&x, &[false, true])?;",
        "assert!((model.weights().to_vec()[0][0] - 0.8).abs() < 1e-9);"
    )]
    Svm
}

trait Loss {
    const LINK: Link;

    fn of<F: Float>(margin: Exp<F>) -> Exp<F>;
}

impl Loss for Logistic {
    const LINK: Link = Link::Sigmoid;

    fn of<F: Float>(margin: Exp<F>) -> Exp<F> {
        (-margin).softplus()
    }
}

impl Loss for Svm {
    const LINK: Link = Link::None;

    fn of<F: Float>(margin: Exp<F>) -> Exp<F> {
        (real::<F>(1.0) - margin).relu().square()
    }
}

/// `c`, the tolerance and the most iterations.
type Options = (f64, f64, usize);

#[track_caller]
fn one_against_the_rest<E: Loss, F: Float, X: AsMatrix<F>, L: Scalar>(
    backend: &dyn Backend,
    x: &X,
    labels: &PView<L>,
    options @ (c, tolerance, _): Options,
    intercept: bool,
    must_converge: bool,
) -> Result<Classifier<F, L>> {
    require_option("c", c, "positive", c > 0.0)?;
    require_option("tolerance", tolerance, "at least 0", tolerance >= 0.0)?;
    let x = x.as_matrix()?;
    let steps = Steps::new(backend, size(&x));
    let Labels { classes, class_of_row } = Labels::new(&steps, labels, x.height())?;
    let design = Design::new(&steps, x)?;

    let solve = if intercept { solve::<E, F, X::Staged, true> } else { solve::<E, F, X::Staged, false> };
    let scored = u32::from(classes.len() == 2)..classes.len() as u32;
    let fits = scored.map(|class| steps.run((design.parts(), &class_of_row, class, options), solve));
    Classifier::assemble(classes, E::LINK, fits, must_converge)
}

/// A design, each row's class, the class to tell from the rest, and the options.
type Task<F, M> = (Parts<F, M>, Arr<u32>, Exp<u32>, Of<Options>);

/// The weights, the intercept and the report.
fn solve<E: Loss, F: Float, M: Matrix<F>, const INTERCEPT: bool>(
    (design, class_of_row, class, (c, tolerance, max_iterations)): Task<F, M>,
) -> (Arr<F>, Exp<F>, Of<Outcome>) {
    let signs =
        design.0.rows().zip(class_of_row).map(|(_, own)| select(own.eq(class), real::<F>(1.0), real::<F>(-1.0)));
    let problem = MarginProblem { loss: E::of, c: c.cast(), has_intercept: INTERCEPT, design, signs };
    let last = minimise(&problem, problem.origin(), tolerance, max_iterations);
    let (w, b) = problem.split(last.point.0);
    (w, b, (last.iterations, last.value, last.converged))
}
