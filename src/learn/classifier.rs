//! The model that every classifier fits.

use super::{Model, Report, features::require_finite_parts, invalid, report::Outcome, scores::Affine, steps::Steps};
use crate::linalg::AsMatrix;
use crate::{Backend, Cpu, HostOf, Result, prelude::*};

/// Gives each class a score that is linear in the features, and predicts the class with the highest.
///
/// `F` is the type of the features, and `L` that of the labels. Rows may be dense or sparse, whichever they were in the
/// fit. A sparse row's columns past the model's are ignored; dense rows of another width are an error, and so is a
/// feature that counts and is not finite.
///
#[doc = learn_example!(
    "let x = PArray::regular([-2.0, -1.0, 1.0, 2.0], 1)?;",
    "let model = Logistic::default().fit(&x, &[7, 7, 9, 9])?;",
    "let unseen = PArray::regular([-0.5, 0.0, 3.0], 1)?;",
    "assert_eq!(model.classes().to_vec(), [7, 9]);",
    "assert_eq!(model.predict(&unseen.slice(2..))?.to_vec(), [9]);",
    "assert!(model.probabilities(&unseen)?.to_vec()[0][0] > 0.6);"
)]
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier<F: Float, L: Scalar> {
    pub(super) classes: PArray<L>,
    pub(super) functions: Affine<F>,
    pub(super) link: Link,
    pub(super) report: Report,
}

/// How scores become probabilities. A file holds the number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    /// They do not.
    None = 0,
    /// Each score is the log-odds of its class against the rest.
    Sigmoid = 1,
    /// The scores are log-probabilities, up to a constant.
    Softmax = 2,
}

impl<F: Float, L: Scalar> Classifier<F, L> {
    /// From the weights, the intercept and the outcome of one fit for each score.
    pub(super) fn assemble(
        classes: PArray<L>,
        link: Link,
        fits: impl Iterator<Item = Result<(PArray<F>, F, Outcome)>>,
        must_converge: bool,
    ) -> Result<Self> {
        let (mut weights, mut intercepts, mut report) = (Vec::new(), Vec::new(), Report::closed_form(0.0));
        for fit in fits {
            let (w, b, outcome) = fit?;
            weights.extend_from_slice(w.fetch()?.as_slice());
            intercepts.push(b);
            report = report.and(outcome.into()).accept(must_converge)?;
        }
        Ok(Self { classes, functions: Affine::new(weights.into(), intercepts.into())?, link, report })
    }

    /// The different labels, in rising order.
    pub fn classes(&self) -> &PArray<L> {
        &self.classes
    }

    /// A regular row for each class. [`Logistic`](super::Logistic) and [`Svm`](super::Svm) fit two classes with one
    /// row, whose score is positive for the second.
    pub fn weights(&self) -> &PArray<Vec<F>> {
        &self.functions.weights
    }

    /// One for each row of [`weights`](Self::weights).
    pub fn intercepts(&self) -> &PArray<F> {
        &self.functions.intercepts
    }

    /// How the fit ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The label of each row. Of classes with equal scores, the first wins.
    #[track_caller]
    pub fn predict(&self, x: &impl AsMatrix<F>) -> Result<PArray<L>> {
        self.predict_on(&Cpu::new(), x)
    }

    /// [`predict`](Self::predict) on another back end.
    #[track_caller]
    pub fn predict_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<L>> {
        let (steps, scores) = self.scores_of_each_class(backend, x)?;
        steps.run((scores, &self.classes), |(scores, classes)| scores.map(|row| classes.at(row.argmax().unwrap())))
    }

    /// The decision values of each row: `weights · row + intercept` for each row of [`weights`](Self::weights).
    #[track_caller]
    pub fn scores(&self, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        self.scores_on(&Cpu::new(), x)
    }

    /// [`scores`](Self::scores) on another back end.
    #[track_caller]
    pub fn scores_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        self.functions.scores(backend, x)
    }

    /// For each row, the probability of each class. It is an error for an [`Svm`](super::Svm), which has none.
    #[track_caller]
    pub fn probabilities(&self, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        self.probabilities_on(&Cpu::new(), x)
    }

    /// [`probabilities`](Self::probabilities) on another back end.
    #[track_caller]
    pub fn probabilities_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        let normalise: fn(Arr<Vec<F>>) -> _ = match self.link {
            Link::None => return Err(invalid("a support vector machine has scores, but no probabilities")),
            Link::Sigmoid => |scores| scores.map(|row| row.map(|score| -(-score).softplus()).softmax()),
            Link::Softmax => |scores| scores.map(Arr::softmax),
        };
        let (steps, scores) = self.scores_of_each_class(backend, x)?;
        steps.run(scores, normalise)
    }

    /// Where two classes share one score, the first has its negative. Also gives what to go on with.
    #[track_caller]
    fn scores_of_each_class<'a>(
        &self,
        backend: &'a dyn Backend,
        x: &impl AsMatrix<F>,
    ) -> Result<(Steps<'a>, PArray<Vec<F>>)> {
        let mut scores = self.scores_on(backend, x)?;
        let steps = Steps::new(backend, scores.concat().len());
        if self.intercepts().len() == 1 {
            scores = steps.run(scores.concat(), |scores| scores.map(|score| array([-score, score])))?;
        }
        Ok((steps, scores))
    }
}

impl<F: Float, L: Scalar> Model for Classifier<F, L> {
    const KIND: &str = "classifier";
    /// The classes, the rows of weights end to end, the intercepts, the link and the report.
    type Parts = (Vec<L>, Vec<F>, Vec<F>, u8, (usize, f64, bool));

    fn to_parts(&self) -> HostOf<Self::Parts> {
        (self.classes.clone(), self.weights().concat(), self.intercepts().clone(), self.link as u8, self.report.into())
    }

    fn from_parts((classes, weights, intercepts, link, report): HostOf<Self::Parts>) -> Result<Self> {
        let (k, functions) = (classes.len(), intercepts.len());
        if k < 2 || (functions != k && (k, functions) != (2, 1)) {
            return Err(invalid(format!("{functions} intercepts for {k} classes")));
        }
        require_finite_parts(weights.iter().chain(intercepts.iter()))?;
        let link = [Link::None, Link::Sigmoid, Link::Softmax].into_iter().find(|&known| known as u8 == link);
        let link = link.ok_or_else(|| invalid("its link is unknown"))?;
        Ok(Self { classes, functions: Affine::new(weights, intercepts)?, link, report: report.into() })
    }
}
