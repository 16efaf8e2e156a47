//! The model that every recommender gives.

use super::view;
use crate::learn::features::{is_finite, require_finite_parts};
use crate::learn::{Model, Report, invalid, steps::Steps};
use crate::linalg::real;
use crate::{Arg, Backend, Cpu, HostOf, Result, prelude::*};

/// Predicts a rating as `mean + user's bias + item's bias + user's factors · item's factors`, kept within the range of
/// the ratings that it learnt from.
///
/// A user or an item that it has not seen has no bias and no factors. So a new user gets the mean plus the item's bias.
#[derive(Clone, Debug, PartialEq)]
pub struct Recommender<F: Float> {
    pub(super) mean: F,
    pub(super) range: (F, F),
    pub(super) users: Side<F>,
    pub(super) items: Side<F>,
    pub(super) report: Report,
}

/// What a [`Recommender`] has learnt of its users, or of its items.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Side<F: Float> {
    /// Those that it has seen, in ascending order.
    pub ids: PArray<u32>,
    /// One for each id.
    pub biases: PArray<F>,
    /// A row for each id. In SVD++, a user's include what follows from the items that they rated.
    pub factors: PArray<Vec<F>>,
}

impl<F: Float> Side<F> {
    /// From the factors end to end. It is an error unless the parts agree.
    pub(super) fn new(ids: PArray<u32>, biases: PArray<F>, factors: PArray<F>, width: usize) -> Result<Self> {
        let agree = biases.len() == ids.len() && Some(factors.len()) == ids.len().checked_mul(width);
        if !agree || ids.is_empty() || !ids.as_slice().is_sorted_by(|a, b| a < b) {
            return Err(invalid("the ids must ascend, and each must have a bias and a row of factors"));
        }
        let factors = match width {
            0 => PArray::from_lengths(vec![0u32; ids.len()], factors)?,
            _ => PArray::regular(factors, width)?,
        };
        Ok(Self { ids, biases, factors })
    }
}

/// The mean, the range, the users and the items.
type Parameters<F> = (F, (F, F), Side<F>, Side<F>);

/// The prediction, before it is kept within range.
fn score<F: Float>((mean, _, users, items): Of<Parameters<F>>, user: Exp<u32>, item: Exp<u32>) -> Exp<F> {
    let (user, item, zero) = (users.ids.binary_search(user), items.ids.binary_search(item), real::<F>(0.0));
    let biases = user.map_or(zero, |user| users.biases.at(user)) + item.map_or(zero, |item| items.biases.at(item));
    let affinity = users.factors.at(user.unwrap_or(0)).dot(items.factors.at(item.unwrap_or(0)));
    mean + biases + select(user.is_some() & item.is_some(), affinity, zero)
}

fn predict<F: Float>(model @ (_, (least, most), ..): Of<Parameters<F>>, user: Exp<u32>, item: Exp<u32>) -> Exp<F> {
    score(model, user, item).clamp(least, most)
}

impl<F: Float> Recommender<F> {
    /// Of the ratings that it learnt from.
    pub fn mean(&self) -> F {
        self.mean
    }

    /// What it has learnt of the users.
    pub fn users(&self) -> &Side<F> {
        &self.users
    }

    /// What it has learnt of the items.
    pub fn items(&self) -> &Side<F> {
        &self.items
    }

    /// How the fit ended. The objective is that of ratings that are scaled to a deviation of 1.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The rating of each (user, item) pair.
    ///
    #[doc = learn_example!(
        "let ratings = [(1, 10, 5.0), (1, 20, 1.0)];",
        "let model = Biases { bias_penalty: 1.0, ..Biases::default() }.fit(&ratings)?;",
        "assert_eq!(model.predict(&[(1, 10), (2, 20), (2, 30)])?.to_vec(), [4.0, 2.0, 3.0]);",
        "assert_eq!(model.rmse(&ratings)?, 1.0);"
    )]
    #[track_caller]
    pub fn predict(&self, pairs: impl Arg<Element = Vec<(u32, u32)>>) -> Result<PArray<F>> {
        self.predict_on(&Cpu::new(), pairs)
    }

    /// [`predict`](Self::predict) on another back end.
    #[track_caller]
    pub fn predict_on(&self, backend: &dyn Backend, pairs: impl Arg<Element = Vec<(u32, u32)>>) -> Result<PArray<F>> {
        let pairs = view(pairs);
        Steps::new(backend, pairs.len())
            .run((self.parameters(), &pairs), |(model, pairs)| pairs.map(|(user, item)| predict(model, user, item)))
    }

    /// The root of the mean squared error of its predictions for these (user, item, rating) triples. It is an error if
    /// there are none, or if a rating is not finite.
    #[track_caller]
    pub fn rmse(&self, ratings: impl Arg<Element = Vec<(u32, u32, F)>>) -> Result<f64> {
        self.rmse_on(&Cpu::new(), ratings)
    }

    /// [`rmse`](Self::rmse) on another back end.
    #[track_caller]
    pub fn rmse_on(&self, backend: &dyn Backend, ratings: impl Arg<Element = Vec<(u32, u32, F)>>) -> Result<f64> {
        let ratings = view(ratings);
        if ratings.is_empty() {
            return Err(invalid("there are no ratings to compare with"));
        }
        let rmse = Steps::new(backend, ratings.len()).run((self.parameters(), &ratings), |(model, ratings)| {
            ratings
                .map(|(user, item, rating)| (rating - predict(model, user, item)).cast::<f64>().square())
                .mean()
                .sqrt()
        })?;
        if rmse.is_finite() { Ok(rmse) } else { require_finite(&ratings).map(|()| rmse) }
    }

    /// At most `count` (item, rating) pairs for one user, the best first, from the items that are not in `except`.
    /// Items whose ratings are cut off at the top of the range keep the order that they had before.
    ///
    #[doc = learn_example!(
        "let model = Biases::default().fit(&[(1, 10, 5.0), (1, 20, 1.0), (2, 30, 4.0)])?;",
        "assert_eq!(model.recommend(2, 5, &[30])?.unzip().0.to_vec(), [10, 20]);"
    )]
    #[track_caller]
    pub fn recommend(&self, user: u32, count: usize, except: &[u32]) -> Result<PArray<(u32, F)>> {
        self.recommend_on(&Cpu::new(), user, count, except)
    }

    /// [`recommend`](Self::recommend) on another back end.
    #[track_caller]
    pub fn recommend_on(
        &self,
        backend: &dyn Backend,
        user: u32,
        count: usize,
        except: &[u32],
    ) -> Result<PArray<(u32, F)>> {
        let steps = Steps::new(backend, self.items.ids.len() + except.len());
        steps.run((self.parameters(), user, count, except), |(model, user, count, except)| {
            let candidates = model.3.ids.filter(|item| except.sort().binary_search(item).is_none());
            let best = candidates.top_k_by_key(count, |item| score(model, user, item));
            best.map(|item| (item, predict(model, user, item)))
        })
    }

    fn parameters(&self) -> (F, (F, F), &Side<F>, &Side<F>) {
        (self.mean, self.range, &self.users, &self.items)
    }
}

/// An error that names the first rating that is not finite.
pub(super) fn require_finite<F: Float>(ratings: &PView<(u32, u32, F)>) -> Result<()> {
    let faulty = ratings.iter().enumerate().find(|&(_, (.., rating))| !is_finite(rating));
    faulty.map_or(Ok(()), |(row, (.., rating))| {
        Err(invalid(format!("ratings must be finite, but one is {rating:?}")).inside(row))
    })
}

/// The ids, the biases, and the factors end to end.
type SideParts<F> = (Vec<u32>, Vec<F>, Vec<F>);

impl<F: Float> Model for Recommender<F> {
    const KIND: &str = "recommender";
    /// The mean, the range, the number of factors, the users, the items and the report.
    type Parts = (F, (F, F), usize, SideParts<F>, SideParts<F>, (usize, f64, bool));

    fn to_parts(&self) -> HostOf<Self::Parts> {
        let parts = |Side { ids, biases, factors }: &Side<F>| (ids.clone(), biases.clone(), factors.concat());
        let width = self.users.factors.concat().len() / self.users.ids.len();
        (self.mean, self.range, width, parts(&self.users), parts(&self.items), self.report.into())
    }

    fn from_parts((mean, range, width, users, items, report): HostOf<Self::Parts>) -> Result<Self> {
        require_finite_parts([mean, range.0, range.1])?;
        if range.0 > range.1 {
            return Err(invalid("its least rating is above its greatest"));
        }
        let side = |(ids, biases, factors): HostOf<SideParts<F>>| {
            require_finite_parts(biases.iter().chain(factors.iter()))?;
            Side::new(ids, biases, factors, width)
        };
        Ok(Self { mean, range, users: side(users)?, items: side(items)?, report: report.into() })
    }
}
