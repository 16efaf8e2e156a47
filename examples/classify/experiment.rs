//! The choice of a classifier, and its score.

use flatwork::learn::{Classifier, Gda, Logistic, NaiveBayes, Svm};
use flatwork::{Backend, Result, eval_on, io::Dataset};

#[derive(Clone, Copy, clap::Args)]
pub struct Experiment {
    /// The kind of classifier
    #[arg(long, default_value = "logistic")]
    pub model: Kind,
    /// For logistic and svm: the weight of the losses against that of the penalty
    #[arg(short, default_value_t = 1.0)]
    pub c: f64,
    /// For logistic and svm: fits an intercept too
    #[arg(long)]
    pub intercept: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// Logistic regression
    Logistic,
    /// A linear support vector machine, with the squared hinge
    Svm,
    /// Multinomial naive Bayes
    Bayes,
    /// Gaussian discriminant analysis
    Gda,
}

impl Experiment {
    pub fn fit(&self, backend: &dyn Backend, train: &Dataset<f64>) -> Result<Classifier<f64, f64>> {
        let (Self { model, c, intercept }, x, y) = (*self, &train.features, &train.labels);
        match model {
            Kind::Logistic => Logistic { c, intercept, ..Logistic::default() }.fit_on(backend, x, y),
            Kind::Svm => Svm { c, intercept, ..Svm::default() }.fit_on(backend, x, y),
            Kind::Bayes => NaiveBayes::default().fit_on(backend, x, y),
            Kind::Gda => Gda::default().fit_on(backend, x, y),
        }
    }
}

/// How many rows get their own label.
pub fn correct(backend: &dyn Backend, model: &Classifier<f64, f64>, test: &Dataset<f64>) -> Result<usize> {
    let pairs = model.predict_on(backend, &test.features)?.zip(&test.labels)?;
    eval_on(backend, pairs, |pairs| pairs.count(|(predicted, label)| predicted.eq(label)))
}
