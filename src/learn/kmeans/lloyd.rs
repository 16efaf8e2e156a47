//! Lloyd's algorithm: give each row to its nearest centre, move each centre to the mean of its rows, and repeat.
//!
//! Two savings leave the result as it is. A row's *margin* is how much farther its second centre is than its first. The
//! centres' shifts eat it up, and the row is not looked at until they have (Hamerly's bound). And a cluster's sum
//! changes only by the rows that enter or leave it.

use super::distances::{Table, TableExp, distance, nearest, residuals};
use super::{KMeans, clusters::inertia, points::Points};
use crate::approximate::BestEffort;
use crate::learn::Report;
use crate::linalg::{Matrix, real};
use crate::{Result, compile, prelude::*};

type Labels = Arr<u32>;

/// The label of a row that is in no cluster yet.
const NONE: u32 = u32::MAX;
/// Sums start afresh once a cluster has seen this many times as many moves as it has rows, before rounding adds up.
const MAX_TURNOVER: f64 = 16.0;

pub struct Lloyd<'a, F: Float, M: Matrix<F>> {
    points: &'a Points<'a, F, M>,
    pub centres: PArray<Vec<F>>,
    pub labels: PArray<u32>,
    margins: PArray<F>,
    /// The labels that `tallies` are of.
    tallied: PArray<u32>,
    tallies: PArray<Tally>,
    /// When empty clusters were last given rows.
    inertia_at_refill: f64,
}

/// The rows of one cluster.
#[derive(Clone, Element)]
struct Tally {
    sum: Vec<f64>,
    count: f64,
    moves: f64,
}

impl<'a, F: Float, M: Matrix<F>> Lloyd<'a, F, M> {
    pub fn new(points: &'a Points<'a, F, M>, centres: PArray<Vec<F>>) -> Result<Self> {
        let margins = points.steps.run(points.x.height(), |n| repeat(real::<F>(0.0), n))?;
        let (labels, tallies) = blank(points, centres.len())?;
        Ok(Self {
            points,
            centres,
            tallied: labels.clone(),
            labels,
            margins,
            tallies,
            inertia_at_refill: f64::INFINITY,
        })
    }

    /// Iterates until the centres stand still, and leaves each row with its nearest.
    pub fn run(&mut self, options: &KMeans, watch: &mut dyn FnMut(usize)) -> Result<Report> {
        let mut effort = Effort::new(options.best_effort, self.labels.len())?;
        let (steps, mut iterations, mut converged) = (&self.points.steps, 0, false);
        while !converged && iterations < options.max_iterations {
            let mut due = self.doubtful()?;
            if let Some(Effort { narrow, quiet }) = &effort {
                due = narrow.run_on(steps.backend, (due, quiet))?;
            }
            self.assign(due)?;
            if let Some(Effort { quiet, .. }) = &mut effort {
                *quiet = steps.run((&self.tallied, &self.labels, &*quiet), |state| {
                    zip(state).map(|(old, new, quiet)| select(old.eq(new), quiet + 1, 0))
                })?;
            }
            if self.tally()? > 0 {
                self.refill()?;
            }
            converged = self.move_centres()? <= options.tolerance * self.points.variance;
            iterations += 1;
            watch(iterations);
        }
        self.assign(self.doubtful()?)?;
        let objective = steps.run((&self.points.x, &self.centres, &self.labels), inertia)?;
        Ok(Report { iterations, objective, converged })
    }

    /// The rows that may have another nearest centre by now.
    fn doubtful(&self) -> Result<PArray<usize>> {
        self.points.steps.run(&self.margins, |margins| {
            margins.enumerate().filter(|(_, margin)| !margin.gt(real::<F>(0.0))).unzip().0
        })
    }

    fn assign(&mut self, due: PArray<usize>) -> Result<()> {
        let Points { steps, x, origin, norms, .. } = self.points;
        if due.is_empty() {
            return Ok(());
        }
        let table: Table<F> = steps.run((&self.centres, origin), TableExp::new)?;
        let old = self.labels.zip(&std::mem::take(&mut self.margins))?;
        let new = steps.run(((x, due), norms, table, old), |(rows, norms, table, old)| {
            table.scatter_scores(rows, old, |i, scores| {
                let (label, norm) = (nearest(scores), norms.at(i));
                let others =
                    scores.indices().zip(scores).map(|(j, s)| select(j.eq(label), real::<F>(f64::INFINITY), s));
                (label, distance(norm, others.min()) - distance(norm, scores.min()))
            })
        })?;
        (self.labels, self.margins) = new.unzip();
        Ok(())
    }

    /// Brings the tallies up to date with the labels, and gives the number of empty clusters.
    fn tally(&mut self) -> Result<usize> {
        let Points { steps, x, origin, is_far_from_zero, .. } = self.points;
        let step = if *is_far_from_zero { tally::<F, M, true> } else { tally::<F, M, false> };
        let (tallies, is_worn, empty) = steps.run((x, origin, &self.tallied, &self.labels, &self.tallies), step)?;
        (self.tallied, self.tallies) = (self.labels.clone(), tallies);
        if is_worn {
            (self.tallied, self.tallies) = blank(self.points, self.centres.len())?;
            return self.tally();
        }
        Ok(empty)
    }

    /// Gives each empty cluster one of the rows that are farthest from their centres.
    fn refill(&mut self) -> Result<()> {
        let Points { steps, x, .. } = self.points;
        let state = (&self.centres, &self.labels, &self.margins, &self.tallies);
        let (inertia, labels, margins) = steps.run((x, state), |(x, (centres, labels, margins, tallies))| {
            let empty = tallies.indices().filter(|cluster| tallies.at(cluster).count.eq(0.0));
            let residuals = residuals(x, centres, labels);
            let farthest = residuals.top_k(empty.len()).filter(|(_, residual)| residual.gt(real::<F>(0.0))).unzip().0;
            let labels = farthest.zip(empty.take(farthest.len())).scatter(labels);
            (residuals.sum().cast::<f64>(), labels, farthest.map(|i| (i, real::<F>(0.0))).scatter(margins))
        })?;
        // With fewer distinct rows than clusters, rounding would otherwise send centres to and fro for ever.
        if inertia < self.inertia_at_refill {
            (self.inertia_at_refill, self.labels, self.margins) = (inertia, labels, margins);
            self.tally()?;
        }
        Ok(())
    }

    /// Moves each centre that has rows to their mean, and gives the sum of the squared shifts.
    fn move_centres(&mut self) -> Result<f64> {
        let state = (&self.centres, &self.tallies, &self.labels, &self.margins);
        let (centres, margins, shift) = self.points.steps.run(state, |(old, tallies, labels, margins)| {
            let new = old.zip(tallies).map(|(old, TallyExp { sum, count, .. })| {
                old.zip(sum).map(|(old, sum)| select(count.eq(0.0), old, (sum / count).cast::<F>()))
            });
            let shifts = old.zip(new).map(|(old, new)| (new - old).map(Exp::square).sum().sqrt());
            let margins = margins - shifts.gather(labels) - shifts.max();
            (new, margins, shifts.dot(shifts).cast::<f64>())
        })?;
        (self.centres, self.margins) = (centres, margins);
        Ok(shift)
    }
}

/// The labels and the tallies where no row is in a cluster.
fn blank<F: Float, M: Matrix<F>>(points: &Points<F, M>, clusters: usize) -> Result<(PArray<u32>, PArray<Tally>)> {
    points.steps.run((points.x.height(), points.x.columns, clusters), |(rows, columns, clusters)| {
        (repeat(NONE, rows), repeat(TallyExp { sum: repeat(0.0, columns), count: lit(0.0), moves: lit(0.0) }, clusters))
    })
}

/// The tallies once rows have moved from `old` labels to `new`, whether any is worn, and how many are empty.
///
/// Dense rows that are `CENTRED` before they are added lose fewer digits, and take longer.
fn tally<F: Float, M: Matrix<F>, const CENTRED: bool>(
    (x, origin, old, new, tallies): (M, Arr<F>, Labels, Labels, Arr<Tally>),
) -> (Arr<Tally>, Exp<bool>, Exp<usize>) {
    let moved = old.zip(new).enumerate().filter(|(_, (old, new))| old.ne(new));
    let arrivals = moved.map(|(i, (_, new))| (new, (i, real::<F>(1.0))));
    let departures = moved.filter(|(_, (old, _))| old.ne(NONE)).map(|(i, (old, _))| (old, (i, real::<F>(-1.0))));
    let moves = arrivals.append(departures).group(tallies.len());
    let wide = |xs: Arr<F>| xs.map(Exp::cast::<f64>);
    let tallies = tallies.zip(moves).map(|(tally, moves)| {
        let (rows, signs) = moves.unzip();
        let (rows, gain) = (M::from_rows(x.rows().gather(rows), x.columns()), wide(signs).sum());
        let change = match CENTRED {
            true => wide(rows.map_entries(|j, a| a - origin.at(j)).transpose_times(signs)) + gain * wide(origin),
            false => wide(rows.transpose_times(signs)),
        };
        TallyExp { sum: tally.sum + change, count: tally.count + gain, moves: tally.moves + moves.len().cast::<f64>() }
    });
    let is_worn = tallies.any(|tally| tally.moves.gt(MAX_TURNOVER * tally.count));
    (tallies, is_worn, tallies.count(|tally| tally.count.eq(0.0)))
}

/// What best effort keeps track of.
struct Effort {
    /// Keeps the rows that the policy does not skip.
    narrow: Program<(Vec<usize>, Vec<u32>), Vec<usize>>,
    quiet: PArray<u32>,
}

impl Effort {
    fn new(policy: BestEffort, rows: usize) -> Result<Option<Self>> {
        let start = || {
            let narrow =
                compile(|due: Arr<usize>, quiet: Arr<u32>| due.filter(|i| policy.is_due(i.cast(), quiet.at(i))))?;
            Ok(Self { narrow, quiet: vec![0; rows].into() })
        };
        (!policy.is_off()).then(start).transpose()
    }
}
