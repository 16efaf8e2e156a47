//! From a table of ratings to a [`Recommender`].

use super::alternation::{Implicit, Traits, TraitsExp, improve, improve_implicit, total};
use super::model::{Recommender, Side, require_finite};
use crate::learn::{Report, invalid, require_option, steps::Steps};
use crate::linalg::real;
use crate::{Backend, Error, ErrorKind, Result, prelude::*};

/// Of the items' first factors. Were they zero, no step would lead away.
const FIRST_DEVIATION: f64 = 0.03;

/// Whether the factors have stopped growing and shrinking, by the sum of their squares in the last three rounds.
///
/// They start near a saddle, where the objective hardly moves. On a large table a pattern may take many rounds to grow out
/// of that, while the rest of the draw shrinks. Once less is left than one number of the draw, none is growing.
fn have_settled(sizes: [f64; 3]) -> bool {
    sizes[2] < FIRST_DEVIATION.powi(2) || sizes.windows(2).all(|pair| (pair[1] / pair[0] - 1.0).abs() <= 0.05)
}

/// The options of any of the three estimators.
pub struct Training {
    pub factors: usize,
    pub bias_penalty: f64,
    pub penalty: f64,
    pub implicit_penalty: Option<f64>,
    pub seed: u64,
    pub tolerance: f64,
    pub max_iterations: usize,
    pub must_converge: bool,
}

/// Ratings with a mean of 0 and a deviation of 1, by users and items that are numbered from 0.
#[derive(Clone, Element)]
struct Table<F: Float> {
    by_user: PArray<Vec<(u32, F)>>,
    by_item: PArray<Vec<(u32, F)>>,
    users: PArray<u32>,
    items: PArray<u32>,
    mean: F,
    deviation: F,
    range: (F, F),
}

fn tabulate<F: Float>(entries: Arr<(u32, u32, F)>) -> (TableExp<F>, Exp<bool>) {
    let (user_ids, item_ids, ratings) = entries.unzip();
    let number = |ids: Arr<u32>| (ids.unique(), ids.map(|id| ids.unique().search_sorted(id).cast::<u32>()));
    let ((users, user_numbers), (items, item_numbers)) = (number(user_ids), number(item_ids));
    let (mean, range) = (ratings.mean(), (ratings.min(), ratings.max()));
    let deviation = (ratings - mean).map(Exp::square).mean().sqrt();
    let deviation = select(deviation.eq(real::<F>(0.0)), real::<F>(1.0), deviation);
    let ratings = (ratings - mean) / deviation;
    let by_user = user_numbers.zip(item_numbers.zip(ratings)).group(users.len());
    let by_item = item_numbers.zip(user_numbers.zip(ratings)).group(items.len());
    (TableExp { by_user, by_item, users, items, mean, deviation, range }, deviation.is_finite())
}

impl Training {
    #[track_caller]
    pub fn fit<F: Float>(
        &self,
        backend: &dyn Backend,
        ratings: &PView<(u32, u32, F)>,
        watch: &mut dyn FnMut(Report),
    ) -> Result<Recommender<F>> {
        self.check(ratings.len())?;
        let steps = Steps::new(backend, ratings.len().saturating_mul(self.factors.max(1)));
        let (table, is_finite) = steps.run(ratings, tabulate)?;
        if !is_finite {
            require_finite(ratings)?;
            return Err(Error::new(ErrorKind::Arithmetic, format!("the ratings are too large for {}", F::TYPE)));
        }
        let (users, items, report) = self.alternate(&steps, &table, watch)?;
        let side = |ids, traits| -> Result<_> {
            let (biases, factors) =
                steps.run((traits, table.deviation), |(traits, deviation): (TraitsExp<F>, _)| {
                    (deviation * traits.biases, (deviation.sqrt() * traits.factors).concat())
                })?;
            Side::new(ids, biases, factors, self.factors)
        };
        let (users, items) = (side(table.users.clone(), users)?, side(table.items.clone(), items)?);
        Ok(Recommender {
            mean: table.mean,
            range: table.range,
            users,
            items,
            report: report.accept(self.must_converge)?,
        })
    }

    fn check(&self, ratings: usize) -> Result<()> {
        let Self { bias_penalty, penalty, implicit_penalty, tolerance, .. } = *self;
        let implicit = implicit_penalty.map(|penalty| ("implicit_penalty", penalty));
        let options = [("bias_penalty", bias_penalty), ("penalty", penalty), ("tolerance", tolerance)];
        for (name, value) in options.into_iter().chain(implicit) {
            require_option(name, value, "at least 0", value >= 0.0)?;
        }
        require_option("max_iterations", self.max_iterations as f64, "at least 1", self.max_iterations >= 1)?;
        if ratings == 0 { Err(invalid("there are no ratings to learn from")) } else { Ok(()) }
    }

    fn alternate<F: Float>(
        &self,
        steps: &Steps,
        Table { by_user, by_item, .. }: &Table<F>,
        watch: &mut dyn FnMut(Report),
    ) -> Result<(Traits<F>, Traits<F>, Report)> {
        let draw = |count, deviation| steps.run((count, self.factors, deviation, self.seed), TraitsExp::<F>::draw);
        let (mut users, mut items) = (draw(by_user.len(), 0.0)?, draw(by_item.len(), FIRST_DEVIATION)?);
        let zeros = draw(by_item.len(), 0.0)?.factors;
        let mut implicit = Implicit { factors: zeros.clone(), priors: users.factors.clone() };
        let (penalties, least_progress) =
            ((self.bias_penalty, self.penalty), self.tolerance * by_user.concat().len() as f64);
        let mut report = Report { iterations: 0, objective: f64::INFINITY, converged: false };
        let mut sizes = [f64::INFINITY; 3];
        while !report.converged && report.iterations < self.max_iterations {
            let (user_cost, item_cost, errors, mut implicit_cost);
            (users, user_cost, _) = steps.run((by_user, users, &implicit.priors, &items, penalties), improve)?;
            implicit_cost = 0.0;
            if let Some(penalty) = self.implicit_penalty {
                let state = ((by_user, by_item), users, &items, implicit, penalty);
                (users, implicit, implicit_cost) = steps.run(state, improve_implicit)?;
            }
            (items, item_cost, errors) = steps.run((by_item, items, &zeros, &users, penalties), improve)?;

            let objective = errors + user_cost + item_cost + implicit_cost;
            if !objective.is_finite() {
                return Err(Error::new(
                    ErrorKind::NotConverged,
                    format!("the fit overflowed {}: check the penalties", F::TYPE),
                ));
            }
            sizes = [sizes[1], sizes[2], steps.run(items.factors.concat(), |all| total(all.map(Exp::square)))?];
            let converged = report.objective - objective <= least_progress && have_settled(sizes);
            report = Report { iterations: report.iterations + 1, objective, converged };
            watch(report);
        }
        Ok((users, items, report))
    }
}
