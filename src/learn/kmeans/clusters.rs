//! The model that k-means gives.

use super::distances::{Table, TableExp, distance, nearest, norms, residuals};
use super::points::work;
use crate::learn::features::{not_finite, require_columns, require_finite_parts};
use crate::learn::{Model, Report, invalid, steps::Steps};
use crate::linalg::{AsMatrix, Matrix, MatrixView, Vector, real};
use crate::{Backend, Cpu, HostOf, Result, prelude::*};
use std::cell::OnceCell;

/// The centres of some clusters.
///
/// It takes dense rows of the width that it was fitted to, and any sparse ones, of which it ignores the columns that it
/// has not seen. A feature that is not finite is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters<F: Float> {
    /// Regular, with at least one row and one column.
    pub(super) centres: PArray<Vec<F>>,
    pub(super) report: Report,
}

impl<F: Float> Clusters<F> {
    /// A row for each cluster.
    pub fn centres(&self) -> &PArray<Vec<F>> {
        &self.centres
    }

    /// How the fit ended. The objective is the [inertia](Self::inertia) of the training rows.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The nearest centre of each row; of several, the first.
    ///
    #[doc = learn_example!(
        "let start = Some(PArray::regular([0.0, 9.0], 1)?);",
        "let model = KMeans { clusters: 2, start, ..KMeans::default() }.fit(&PArray::regular([1.0, 3.0, 8.0], 1)?)?;",
        "let x = PArray::regular([6.0, 1.0], 1)?;",
        "assert_eq!(model.predict(&x)?.to_vec(), [1, 0]);",
        "assert_eq!(model.distances(&x)?.to_vec(), [[4.0, 2.0], [1.0, 7.0]]);",
        "assert_eq!(model.inertia(&x)?, 5.0);"
    )]
    #[track_caller]
    pub fn predict(&self, x: &impl AsMatrix<F>) -> Result<PArray<u32>> {
        self.predict_on(&Cpu::new(), x)
    }

    /// [`predict`](Self::predict) on another back end.
    #[track_caller]
    pub fn predict_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<u32>> {
        self.query(backend, x, |query| query.labels())
    }

    /// The Euclidean distance from each row to each centre.
    #[track_caller]
    pub fn distances(&self, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        self.distances_on(&Cpu::new(), x)
    }

    /// [`distances`](Self::distances) on another back end.
    #[track_caller]
    pub fn distances_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<Vec<F>>> {
        self.query(backend, x, |Query { steps, x, table, norms }| {
            steps.run((x, table, norms), |(x, table, norms)| {
                table.scores(x).zip(norms).map(|(scores, norm)| scores.map(|score| distance(norm, score)))
            })
        })
    }

    /// The sum over the rows of the squared distance to the nearest centre.
    #[track_caller]
    pub fn inertia(&self, x: &impl AsMatrix<F>) -> Result<f64> {
        self.inertia_on(&Cpu::new(), x)
    }

    /// [`inertia`](Self::inertia) on another back end.
    #[track_caller]
    pub fn inertia_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<f64> {
        self.query(backend, x, |query| query.steps.run((&query.x, &self.centres, query.labels()?), inertia))
    }

    fn columns(&self) -> usize {
        self.centres.concat().len() / self.centres.len()
    }

    /// Checks `x`, fits it to the model's columns, and hands it to `answer`.
    #[track_caller]
    fn query<X: AsMatrix<F>, R>(
        &self,
        backend: &dyn Backend,
        x: &X,
        answer: impl FnOnce(&Query<F, X::Staged>) -> Result<R>,
    ) -> Result<R> {
        let (given, columns, seen) = (x.as_matrix()?, self.columns(), OnceCell::new());
        require_columns(&given, columns)?;
        let mut x = MatrixView::<F, X::Staged>::new(given.rows.clone(), columns);
        let steps = Steps::new(backend, work(&x, self.centres.len()));
        if given.columns > columns {
            let rows = steps.run(&x, |x| x.rows().map(|row| row.truncated(x.columns())))?;
            x.rows = seen.get_or_init(|| rows).into();
        }
        let origin = steps.run(&self.centres, |centres| centres.mean_rows(centres.width()))?;
        let (norms, is_finite) = steps.run((&x, &origin), |(x, origin)| {
            let norms = norms(x, origin);
            (norms, (real::<F>(8.0) * norms.max_or(real::<F>(0.0))).is_finite())
        })?;
        if !is_finite {
            return Err(not_finite(backend, &x));
        }
        answer(&Query { table: steps.run((&self.centres, origin), TableExp::new)?, steps, x, norms })
    }
}

pub(super) fn inertia<F: Float>((x, centres, labels): (impl Matrix<F>, Arr<Vec<F>>, Arr<u32>)) -> Exp<f64> {
    residuals(x, centres, labels).sum().cast()
}

/// Rows that have been checked, beside the centres.
struct Query<'a, F: Float, M: Matrix<F>> {
    steps: Steps<'a>,
    x: MatrixView<'a, F, M>,
    table: Table<F>,
    norms: PArray<F>,
}

impl<F: Float, M: Matrix<F>> Query<'_, F, M> {
    fn labels(&self) -> Result<PArray<u32>> {
        self.steps.run((&self.x, &self.table), |(x, table)| {
            table.scatter_scores((x, range(x.height())), repeat(0u32, x.height()), |_, scores| nearest(scores))
        })
    }
}

impl<F: Float> Model for Clusters<F> {
    const KIND: &str = "clusters";
    /// The centres end to end, the number of columns, and the report.
    type Parts = (Vec<F>, usize, (usize, f64, bool));

    fn to_parts(&self) -> HostOf<Self::Parts> {
        (self.centres.concat(), self.columns(), self.report.into())
    }

    fn from_parts((numbers, columns, report): HostOf<Self::Parts>) -> Result<Self> {
        if numbers.is_empty() || columns == 0 {
            return Err(invalid("there must be centres"));
        }
        require_finite_parts(numbers.iter())?;
        Ok(Self { centres: PArray::regular(numbers, columns)?, report: report.into() })
    }
}
