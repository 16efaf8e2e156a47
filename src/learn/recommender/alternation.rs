//! Fits biases and factors by turns: the users' with the items' held still, and then the other way round.
//!
//! Either half is a small least-squares problem for each user or item alone. A round solves it for the bias, and takes
//! one step of steepest descent for the factors, of exactly the best length. So there is no learning rate, and the
//! objective never rises.
//!
//! In SVD++, a user's factors are their own plus a *prior*, which follows from the items that they have rated.

use crate::linalg::real;
use crate::prelude::*;

/// For each user, (item, rating) pairs; or for each item, (user, rating) pairs.
type Rated<F> = Arr<Vec<(u32, F)>>;

/// What is learnt of all users, or of all items.
#[derive(Clone, Element)]
pub struct Traits<F: Float> {
    pub biases: PArray<F>,
    pub factors: PArray<Vec<F>>,
}

impl<F: Float> TraitsExp<F> {
    /// No bias, and factors that are normal with this deviation.
    pub fn draw((count, width, deviation, seed): Of<(usize, usize, f64, u64)>) -> Self {
        let draw = |row, column| deviation.cast::<F>() * random_normal::<F>(seed, (row, column));
        Self { biases: repeat(real::<F>(0.0), count), factors: range(count).map(|i| range(width).map(|k| draw(i, k))) }
    }

    /// What is left of each rating of one user or item, given those on the other side.
    fn errors(self, rated: Arr<(u32, F)>, factors: Arr<F>) -> Arr<F> {
        rated.map(|(other, rating)| rating - self.biases.at(other) - factors.dot(self.factors.at(other)))
    }

    /// The factors of these users or items, each times its weight, added up.
    fn pull(self, others: Arr<u32>, weights: Arr<F>) -> Arr<F> {
        others.zip(weights).map(|(other, weight)| weight * self.factors.at(other)).sum_rows(self.factors.width())
    }

    /// The sum of the squares of what a change of factors does to these ratings.
    fn curvature(self, others: Arr<u32>, change: Arr<F>) -> Exp<F> {
        others.map(|other| change.dot(self.factors.at(other)).square()).sum()
    }
}

/// One side's ratings, traits and priors; the other side's traits; and the weights of the squares of the biases, and of
/// the factors less their priors.
type HalfRound<F> = (Rated<F>, TraitsExp<F>, Arr<Vec<F>>, TraitsExp<F>, (Exp<f64>, Exp<f64>));

/// Better traits for one side. With them come their penalty, and the sum of the squared errors.
pub fn improve<F: Float>((rated, own, priors, others, penalties): HalfRound<F>) -> (TraitsExp<F>, Exp<f64>, Exp<f64>) {
    let (bias_penalty, penalty) = (penalties.0.cast::<F>(), penalties.1.cast::<F>());
    let improved = zip((rated, own.factors, priors)).map(|(rated, factors, prior)| {
        let (ids, errors) = (rated.unzip().0, others.errors(rated, factors));
        let bias = errors.sum() / (bias_penalty + rated.len().cast::<F>());
        let errors = errors - bias;
        let downhill = others.pull(ids, errors) - penalty * (factors - prior);
        let slope = downhill.dot(downhill);
        let length = best_length(slope, others.curvature(ids, downhill) + penalty * slope);
        let cost = |factors: Arr<F>| bias_penalty * bias.square() + penalty * squares(factors - prior);
        let better = factors + length * downhill;
        (bias, better, cost(better), squares(errors) + cost(factors) - length * slope)
    });
    let (biases, factors, costs, objectives) = improved.unzip();
    (TraitsExp { biases, factors }, total(costs), total(objectives) - total(costs))
}

/// The part of SVD++ that follows from what was rated, whatever the ratings.
#[derive(Clone, Element)]
pub struct Implicit<F: Float> {
    /// A row for each item.
    pub factors: PArray<Vec<F>>,
    /// For each user, the sum of those of their items, over the root of their number.
    pub priors: PArray<Vec<F>>,
}

/// The ratings by user and by item, the users, the items, the implicit part, and the weight of its squares.
type ImplicitRound<F> = ((Rated<F>, Rated<F>), TraitsExp<F>, TraitsExp<F>, ImplicitExp<F>, Exp<f64>);

/// One step for the implicit factors, which moves the users' priors and their factors alike. It gives their penalty
/// too.
pub fn improve_implicit<F: Float>(
    ((by_user, by_item), users, items, implicit, penalty): ImplicitRound<F>,
) -> (TraitsExp<F>, ImplicitExp<F>, Exp<f64>) {
    let (penalty, width) = (penalty.cast::<F>(), items.factors.width());
    let add_up = |rated: Arr<(u32, F)>, rows: Arr<Vec<F>>| rows.gather(rated.unzip().0).sum_rows(width);
    let root = |rated: Arr<(u32, F)>| rated.len().cast::<F>().sqrt();

    let pulls = zip((by_user, users.biases, users.factors))
        .map(|(rated, bias, factors)| items.pull(rated.unzip().0, (items.errors(rated, factors) - bias) / root(rated)));
    let downhill = by_item.zip(implicit.factors).map(|(rated, factors)| add_up(rated, pulls) - penalty * factors);
    let changes = by_user.map(|rated| add_up(rated, downhill) / root(rated));
    let slope = downhill.map(squares).sum();
    let curvature = by_user.zip(changes).map(|(rated, change)| items.curvature(rated.unzip().0, change)).sum();
    let length = best_length(slope, curvature + penalty * slope);

    let implicit =
        ImplicitExp { factors: implicit.factors + length * downhill, priors: implicit.priors + length * changes };
    let users = TraitsExp { factors: users.factors + length * changes, ..users };
    (users, implicit, penalty.cast::<f64>() * total(implicit.factors.map(squares)))
}

/// The step along the gradient to the bottom of a parabola, or none if the bottom is here.
fn best_length<F: Float>(slope: Exp<F>, curvature: Exp<F>) -> Exp<F> {
    select(curvature.gt(real::<F>(0.0)), slope / curvature, real::<F>(0.0))
}

fn squares<F: Float>(xs: Arr<F>) -> Exp<F> {
    xs.map(Exp::square).sum()
}

pub fn total<F: Float>(xs: Arr<F>) -> Exp<f64> {
    xs.map(Exp::cast::<f64>).sum()
}
