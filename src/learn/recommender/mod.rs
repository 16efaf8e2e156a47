//! Recommenders that learn from (user, item, rating) triples.

mod alternation;
mod model;
mod training;

pub use model::{Recommender, Side};

use super::Report;
use crate::{Arg, Backend, Cpu, Result, prelude::*};
use flatwork_segmented::{Column, Value};
use training::Training;

/// A bias for each user and each item. It minimises the squared errors plus `bias_penalty` times the squared biases.
///
/// Like [`Svd`] and [`SvdPlusPlus`], it works on ratings that are scaled to a deviation of 1, so that its options mean
/// the same on any scale. An id is any `u32`, and a pair that is rated twice counts twice.
///
#[doc = learn_example!(
    "let ratings = [(1, 10, 5.0), (1, 20, 2.0), (2, 10, 4.0), (2, 20, 1.0)];",
    "let model = Biases::default().fit(&ratings)?;",
    "assert!(model.mean() == 3.0 && model.items().biases.as_slice()[0] > 0.0);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Biases {
    /// Like so many more ratings at the mean, for each user and item. The default is 3.
    pub bias_penalty: f64,
    /// It stops when a round lowers the objective by no more than this for each rating, and any factors have stopped
    /// growing or shrinking. The default is 10⁻⁴.
    pub tolerance: f64,
    /// The most rounds. The default is 1,000.
    pub max_iterations: usize,
    /// Whether to run out of rounds is an error. The default is true.
    pub must_converge: bool,
}

/// [`Biases`], and factors for each user and each item whose product adds to a rating: Funk's SVD. The objective gains
/// `penalty` times the squared factors.
///
#[doc = learn_example!(
    "// Two tastes, which biases cannot tell apart.",
    "let ratings = [(1, 10, 5.0), (1, 20, 1.0), (2, 10, 1.0), (2, 20, 5.0)];",
    "assert!(Svd { factors: 2, penalty: 0.01, ..Svd::default() }.fit(&ratings)?.rmse(&ratings)? < 0.1);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Svd {
    /// How many each user and each item has. The default is 32.
    pub factors: usize,
    /// The default is 12. Few ratings with little noise need less.
    pub penalty: f64,
    /// As in [`Biases`].
    pub bias_penalty: f64,
    /// Of the first factors. The default is 0.
    pub seed: u64,
    /// As in [`Biases`].
    pub tolerance: f64,
    /// As in [`Biases`].
    pub max_iterations: usize,
    /// As in [`Biases`].
    pub must_converge: bool,
}

/// [`Svd`], and a second row of factors for each item, which tells of the users who rate it at all: Koren's SVD++.
///
/// A user's factors gain the sum of those rows over the items that they rated, divided by the root of their number. The
/// objective gains `implicit_penalty` times the squares of the rows.
///
#[doc = learn_example!(
    "let ratings = [(1, 10, 5.0), (1, 20, 1.0), (2, 10, 1.0), (2, 30, 5.0)];",
    "let model = SvdPlusPlus { penalty: 0.1, ..SvdPlusPlus::default() }.fit(&ratings)?;",
    "assert!(model.report().converged && model.rmse(&ratings)? < 0.5);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SvdPlusPlus {
    /// As in [`Svd`].
    pub factors: usize,
    /// As in [`Svd`].
    pub penalty: f64,
    /// The default is 32.
    pub implicit_penalty: f64,
    /// As in [`Biases`].
    pub bias_penalty: f64,
    /// As in [`Svd`].
    pub seed: u64,
    /// As in [`Biases`].
    pub tolerance: f64,
    /// As in [`Biases`].
    pub max_iterations: usize,
    /// As in [`Biases`].
    pub must_converge: bool,
}

impl Default for Biases {
    fn default() -> Self {
        Self { bias_penalty: 3.0, tolerance: 1e-4, max_iterations: 1000, must_converge: true }
    }
}

impl Default for Svd {
    fn default() -> Self {
        let Biases { bias_penalty, tolerance, max_iterations, must_converge } = Biases::default();
        Self { factors: 32, penalty: 12.0, bias_penalty, seed: 0, tolerance, max_iterations, must_converge }
    }
}

impl Default for SvdPlusPlus {
    fn default() -> Self {
        let Svd { factors, penalty, bias_penalty, seed, tolerance, max_iterations, must_converge } = Svd::default();
        Self { factors, penalty, implicit_penalty: 32.0, bias_penalty, seed, tolerance, max_iterations, must_converge }
    }
}

/// Gives an estimator its methods. It has the options that are listed first, and the rest are fixed.
macro_rules! recommender {
    ($Estimator:ty, [$($own:ident),*], [$($fixed:ident: $value:expr),*]) => {
        impl $Estimator {
            /// Learns from (user, item, rating) triples. It is an error if there are none, or if a rating is not
            /// finite.
            #[track_caller]
            pub fn fit<F: Float>(&self, ratings: impl Arg<Element = Vec<(u32, u32, F)>>) -> Result<Recommender<F>> {
                self.fit_on(&Cpu::new(), ratings)
            }

            /// [`fit`](Self::fit) on another back end.
            #[track_caller]
            pub fn fit_on<F: Float>(
                &self,
                backend: &dyn Backend,
                ratings: impl Arg<Element = Vec<(u32, u32, F)>>,
            ) -> Result<Recommender<F>> {
                self.fit_watched(backend, ratings, |_| ())
            }

            /// [`fit_on`](Self::fit_on), which tells `watch` how far it has come after each round.
            #[track_caller]
            pub fn fit_watched<F: Float>(
                &self,
                backend: &dyn Backend,
                ratings: impl Arg<Element = Vec<(u32, u32, F)>>,
                mut watch: impl FnMut(Report),
            ) -> Result<Recommender<F>> {
                let Self { bias_penalty, tolerance, max_iterations, must_converge, $($own),* } = *self;
                let training = Training {
                    bias_penalty, tolerance, max_iterations, must_converge, $($own: $own.into(),)* $($fixed: $value),*
                };
                training.fit(backend, &view(ratings), &mut watch)
            }
        }
    };
}
recommender!(Biases, [], [factors: 0, penalty: 0.0, seed: 0, implicit_penalty: None]);
recommender!(Svd, [factors, penalty, seed], [implicit_penalty: None]);
recommender!(SvdPlusPlus, [factors, penalty, seed, implicit_penalty], []);

/// Three slices as (user, item, rating) triples, with no copy. It is an error if their lengths differ.
///
#[doc = learn_example!("assert_eq!(triples(&[1, 2], &[10, 10], &[5.0, 3.0])?.to_vec(), [(1, 10, 5.0), (2, 10, 3.0)]);")]
pub fn triples<'a, F: Float>(users: &'a [u32], items: &'a [u32], ratings: &'a [F]) -> Result<PView<'a, (u32, u32, F)>> {
    let len = PView::from(users).zip(items)?.zip(ratings)?.len();
    let [users, items] = [users, items].map(|ids| PView::from(ids).column().clone());
    Ok(PView::from_column(Column::Tuples(len, [users, items, PView::from(ratings).column().clone()].into())))
}

/// Any host array, so that it can be looked at, and passed more than once.
fn view<'a, T: Element>(array: impl Arg<Element = Vec<T>> + 'a) -> PView<'a, T> {
    let Value::Array(column) = array.value() else { unreachable!("the argument is an array") };
    PView::from_column(column)
}
