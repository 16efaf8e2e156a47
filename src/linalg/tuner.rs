//! Choosing between dense and sparse by trying both.

use super::{AsMatrix, DenseExp, Matrix, MatrixView, SparseExp, Vector, view::with_width};
use crate::{Cpu, ErrorKind, HostOf, Result, compile, eval_on, prelude::*};
use std::time::{Duration, Instant};
use std::{fmt, sync::Arc};

/// The dense form of a sparse matrix is not tried if it has more numbers than this for each entry and row.
const MOST_GROWTH: usize = 128;
/// Candidates take turns for at least so many rounds, and then until they have run for so long.
const LEAST_ROUNDS: usize = 5;
const LEAST_TIME: Duration = Duration::from_millis(30);
/// After two rounds, a candidate that is so many times as slow as another leaves.
const HOPELESS: u32 = 2;

/// A function of a matrix and a vector that works in every representation.
///
#[doc = linalg_example!(
    "/// `‖A v‖`.",
    "struct Stretch;",
    "",
    "impl<F: Float> Workload<F> for Stretch {",
    "    type Output = F;",
    "",
    "    fn stage(&self, a: impl Matrix<F>, v: impl Vector<F>) -> Exp<F> {",
    "        a.times(v).norm()",
    "    }",
    "}",
    "",
    "let a = Dense::new([3.0, 0.0, 4.0, 0.0], 2)?;",
    "assert_eq!(tune(&Stretch, &a, &[1.0, 1.0])?.run(&[2.0, 7.0])?, 10.0);"
)]
pub trait Workload<F: Float> {
    /// The element type of its result.
    type Output: Element;

    /// Records it, as the closure of [`compile`] does.
    fn stage(&self, matrix: impl Matrix<F>, vector: impl Vector<F>) -> Of<Self::Output>;
}

/// The workload [`Matrix::times`].
#[derive(Clone, Copy, Debug)]
pub struct Times;

impl<F: Float> Workload<F> for Times {
    type Output = Vec<F>;

    fn stage(&self, matrix: impl Matrix<F>, vector: impl Vector<F>) -> Arr<F> {
        matrix.times(vector)
    }
}

/// How a matrix or a vector is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Every number.
    Dense,
    /// (index, value) pairs.
    Sparse,
}

/// One candidate, and how it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    /// How it stores the matrix.
    pub matrix: Storage,
    /// How it stores the vector.
    pub vector: Storage,
    /// Its fastest run.
    pub time: Duration,
}

type Run<'a, F, R> = Arc<dyn Fn(&[F]) -> Result<HostOf<R>> + Send + Sync + 'a>;
type Candidate<'a, F, R> = (Trial, Run<'a, F, R>);

/// A workload with its matrix, in the representation that was fastest.
#[derive(Clone)]
pub struct Tuned<'a, F, R: Element> {
    trials: Vec<Trial>,
    run: Run<'a, F, R>,
}

impl<F: Float, R: Element> Tuned<'_, F, R> {
    /// Runs the workload on the matrix and on `vector`.
    pub fn run(&self, vector: &[F]) -> Result<HostOf<R>> {
        (self.run)(vector)
    }

    /// The candidates, fastest first. So the first is the one that runs.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }
}

impl<F, R: Element> fmt::Debug for Tuned<'_, F, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Tuned").field(&self.trials).finish()
    }
}

/// Times `workload` with the matrix dense and sparse, and with a typical `vector` dense and sparse, and keeps the fastest.
/// The vector has a number for each column.
///
/// It holds both forms of the matrix while it runs, and takes at least 30 ms. A form that does not fit in memory is left
/// out, and so is a dense form with over 128 numbers for each entry and row. The choice rests on a clock, so results may
/// round differently after each call. Only a stored zero makes a NaN of an infinity.
///
#[doc = linalg_example!(
    "let a = Dense::new([1.0, 0.0, 0.0, 2.0], 2)?;",
    "let tuned = tune(&Times, &a, &[0.0, 1.0])?;",
    "assert_eq!((tuned.trials().len(), tuned.run(&[3.0, 4.0])?.to_vec()), (4, vec![3.0, 8.0]));"
)]
pub fn tune<'a, F: Float, W: Workload<F>>(
    workload: &W,
    matrix: &'a impl AsMatrix<F>,
    vector: &[F],
) -> Result<Tuned<'a, F, W::Output>> {
    tune_on(&Cpu::new(), workload, matrix, vector)
}

/// [`tune`] with other threads, or another memory budget.
pub fn tune_on<'a, F: Float, W: Workload<F>, X: AsMatrix<F>>(
    cpu: &Cpu,
    workload: &W,
    matrix: &'a X,
    vector: &[F],
) -> Result<Tuned<'a, F, W::Output>> {
    let given = matrix.as_matrix()?;
    let (height, columns) = (given.height(), given.columns);
    let other = if !X::Staged::IS_SPARSE {
        eval_on(cpu, &given, Matrix::to_sparse)
            .and_then(|a| candidates::<F, SparseExp<F>, W>(cpu, workload, MatrixView::new(&a.rows, columns)))
    } else if height.saturating_mul(columns) / MOST_GROWTH <= given.stored() + height {
        eval_on(cpu, &given, Matrix::to_dense).and_then(|a| {
            candidates::<F, DenseExp<F>, W>(cpu, workload, MatrixView { columns, ..with_width((&a.rows).into())? })
        })
    } else {
        Ok(Vec::new())
    };
    let mut all = candidates(cpu, workload, given)?;
    all.extend(other.or_else(|error| if error.kind() == ErrorKind::Limit { Ok(Vec::new()) } else { Err(error) })?);

    let start = Instant::now();
    for round in (0..).take_while(|&round| round < LEAST_ROUNDS || start.elapsed() < LEAST_TIME) {
        let best = all.iter().map(|(trial, _)| trial.time).min().unwrap_or_default();
        for (trial, run) in all.iter_mut().filter(|(trial, _)| round < 2 || trial.time <= best * HOPELESS) {
            let start = Instant::now();
            run(vector)?;
            trial.time = trial.time.min(start.elapsed());
        }
    }
    all.sort_by_key(|(trial, _)| trial.time);
    Ok(Tuned { trials: all.iter().map(|(trial, _)| *trial).collect(), run: all.swap_remove(0).1 })
}

/// The workload on `matrix`, with a dense vector and with one that it first makes sparse.
fn candidates<'a, F: Float, M: Matrix<F>, W: Workload<F>>(
    cpu: &Cpu,
    workload: &W,
    matrix: MatrixView<'a, F, M>,
) -> Result<Vec<Candidate<'a, F, W::Output>>> {
    let candidate = |vector| {
        let program = compile(|a: M, v: Arr<F>| match vector {
            Storage::Dense => workload.stage(a, v.of_len(a.columns())),
            Storage::Sparse => workload.stage(a, v.of_len(a.columns()).to_sparse()),
        })?;
        let (program, view) = (program.on(cpu.clone()), matrix.clone());
        let run: Run<'a, F, W::Output> = Arc::new(move |v| program.run((&view, v)));
        let matrix = if M::IS_SPARSE { Storage::Sparse } else { Storage::Dense };
        Ok((Trial { matrix, vector, time: Duration::MAX }, run))
    };
    [Storage::Dense, Storage::Sparse].into_iter().map(candidate).collect()
}
