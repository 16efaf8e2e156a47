//! k-means.

mod clusters;
mod distances;
mod lloyd;
mod points;
mod seeding;

pub use clusters::Clusters;

use super::{invalid, require_option};
use crate::approximate::BestEffort;
use crate::linalg::{AsMatrix, Matrix};
use crate::{Backend, Cpu, Error, ErrorKind, Result, prelude::*};
use lloyd::Lloyd;
use points::Points;

/// k-means: finds centres with a small *inertia*, the sum over the rows of the squared distance to the nearest centre.
///
/// A cluster that loses all its rows is given the row that is farthest from its own centre. Where there are fewer
/// distinct rows than clusters, some stay empty.
///
#[doc = learn_example!(
    "let x = PArray::regular([0.0, 0.0, 0.0, 1.0, 9.0, 9.0, 9.0, 10.0], 2)?;",
    "let (model, labels) = KMeans { clusters: 2, ..KMeans::default() }.fit_predict(&x)?;",
    "let nearest = model.centres().gather(labels.as_slice())?;",
    "assert_eq!(nearest.to_vec(), [[0.0, 0.5], [0.0, 0.5], [9.0, 9.5], [9.0, 9.5]]);",
    "assert_eq!(model.report().objective, 1.0);"
)]
#[derive(Clone, Debug, PartialEq)]
pub struct KMeans {
    /// From 1 to the number of rows. The default is 8.
    pub clusters: usize,
    /// A row for each cluster to start from. By default they are drawn from the data, by greedy k-means++.
    pub start: Option<PArray<Vec<f64>>>,
    /// How many starts to draw, of which the best fit is kept. The default is 1, and `start` makes it so.
    pub restarts: usize,
    /// Of the draws. The default is 0.
    pub seed: u64,
    /// Skips rows that have stayed in their cluster. It is off by default. With no revisits, a fit ends sooner and
    /// has more inertia. The labels at the end are still those of the nearest centres.
    pub best_effort: BestEffort,
    /// It stops when the squared shifts of the centres add up to no more than this, times the mean variance of a
    /// column. The default is 10⁻⁴.
    pub tolerance: f64,
    /// The most rounds from each start. The default is 1,000.
    pub max_iterations: usize,
    /// Whether it is an error if the best fit ran out of rounds. The default is true.
    pub must_converge: bool,
}

impl Default for KMeans {
    fn default() -> Self {
        Self {
            clusters: 8,
            start: None,
            restarts: 1,
            seed: 0,
            best_effort: BestEffort::OFF,
            tolerance: 1e-4,
            max_iterations: 1000,
            must_converge: true,
        }
    }
}

impl KMeans {
    /// Clusters the rows of `x`. [The module](super#errors) lists the errors.
    #[track_caller]
    pub fn fit<F: Float>(&self, x: &impl AsMatrix<F>) -> Result<Clusters<F>> {
        self.fit_on(&Cpu::new(), x)
    }

    /// [`fit`](Self::fit) on another back end.
    #[track_caller]
    pub fn fit_on<F: Float>(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<Clusters<F>> {
        Ok(self.fit_watched(backend, x, |_| ())?.0)
    }

    /// [`fit`](Self::fit), with the cluster of each row.
    #[track_caller]
    pub fn fit_predict<F: Float>(&self, x: &impl AsMatrix<F>) -> Result<(Clusters<F>, PArray<u32>)> {
        self.fit_watched(&Cpu::new(), x, |_| ())
    }

    /// [`fit_predict`](Self::fit_predict) on any back end. After each round, `watch` is told how many there have been
    /// since the last start.
    #[track_caller]
    pub fn fit_watched<F: Float>(
        &self,
        backend: &dyn Backend,
        x: &impl AsMatrix<F>,
        mut watch: impl FnMut(usize),
    ) -> Result<(Clusters<F>, PArray<u32>)> {
        let x = x.as_matrix()?;
        self.check(x.height(), x.columns)?;
        let points = Points::new(backend, x, self.clusters)?;
        let mut attempt = |restart| -> Result<_> {
            let mut lloyd = Lloyd::new(&points, self.first_centres(&points, restart)?)?;
            let report = lloyd.run(self, &mut watch)?;
            Ok((Clusters { centres: lloyd.centres, report }, lloyd.labels))
        };
        let mut best = attempt(0)?;
        for restart in 1..if self.start.is_some() { 1 } else { self.restarts } {
            best =
                std::cmp::min_by(best, attempt(restart)?, |a, b| a.0.report.objective.total_cmp(&b.0.report.objective));
        }
        best.0.report.accept(self.must_converge)?;
        Ok(best)
    }

    fn check(&self, rows: usize, columns: usize) -> Result<()> {
        require_option("tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        require_option("restarts", self.restarts as f64, "at least 1", self.restarts >= 1)?;
        if rows == 0 || columns == 0 {
            return Err(invalid(format!("there is nothing to cluster in {rows} rows of {columns} columns")));
        }
        if !(1..=rows).contains(&self.clusters) {
            return Err(invalid(format!("`clusters` must be from 1 to the {rows} rows, not {}", self.clusters)));
        }
        Ok(())
    }

    fn first_centres<F: Float, M: Matrix<F>>(&self, points: &Points<F, M>, restart: usize) -> Result<PArray<Vec<F>>> {
        let Some(start) = &self.start else { return seeding::seed(points, self.clusters, (self.seed, restart)) };
        let (start, wanted) = (start.as_matrix()?, (self.clusters, points.x.columns));
        if (start.height(), start.columns) != wanted {
            let message =
                format!("`start` is {} × {}, and must be {} × {}", start.height(), start.columns, wanted.0, wanted.1);
            return Err(Error::new(ErrorKind::Shape, message));
        }
        points.steps.run(&start.rows, |start| {
            let start = start.map(|centre| centre.map(Exp::cast::<F>));
            ensure(start.all(|centre| centre.dot(centre).is_finite()), "`start` and its squares must be finite", start)
        })
    }
}
