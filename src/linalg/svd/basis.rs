//! Orthonormal vectors, and the products that extend them. All the work on long vectors is in the programs here.

use super::small::Small;
use crate::linalg::{Matrix, MatrixView, real};
use crate::{Error, ErrorKind, Result, prelude::*, steps::Steps};

/// A vector as its length and its direction.
pub type Polar<F> = (f64, PArray<F>);

/// A vector of subnormal numbers has lost its direction, and counts as zero.
fn polar<F: Float>(w: Arr<F>, length: Exp<F>) -> (Exp<f64>, Arr<F>) {
    let least = if size_of::<F>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let (vanishes, zero) = (length.lt(real::<F>(least)), real::<F>(0.0));
    (select(vanishes, zero, length).cast(), select(vanishes, zero, real::<F>(1.0) / length) * w)
}

/// The part of `w` that is orthogonal to the orthonormal `basis`, or zero if nothing but rounding is left.
fn orthogonal_part<F: Float>((w, basis): (Arr<F>, Arr<Vec<F>>)) -> (Exp<f64>, Arr<F>) {
    // Where a pass takes away more than it leaves, its own rounding matters. Twice is enough.
    let project = |w: Arr<F>| {
        let shares = basis.map(|q| q.dot(w));
        let rest = w - basis.zip(shares).map(|(q, share)| share * q).sum_rows(w.len());
        let length = rest.norm();
        (rest, length, length.lt(shares.norm()))
    };
    let (once, length, is_rough) = project(w);
    let again = || {
        let (twice, length, is_rough) = project(once);
        polar(twice, select(is_rough, real::<F>(0.0), length))
    };
    cond(is_rough, again, || polar(once, length))
}

/// Multiplication by a matrix, or by its transpose.
pub struct Product<'a, F: Float, M: Matrix<F>> {
    pub steps: &'a Steps<'a>,
    pub matrix: MatrixView<'a, F, M>,
    pub is_transposed: bool,
}

/// A matrix, `x`, and a multiple of a vector to take from their product.
type Operands<F, M> = (M, Arr<F>, Exp<f64>, Arr<F>);

fn rest<F: Float, M: Matrix<F>, const IS_TRANSPOSED: bool>((a, x, known, along): Operands<F, M>) -> Arr<F> {
    let product = if IS_TRANSPOSED { a.transpose_times(x) } else { a.times(x) };
    product - known.cast::<F>() * along
}

impl<F: Float, M: Matrix<F>> Product<'_, F, M> {
    /// The length of a product.
    pub fn dimension(&self) -> usize {
        if self.is_transposed { self.matrix.columns } else { self.matrix.height() }
    }

    /// The product with `x`, less `known` times `along`.
    pub fn of(&self, x: &[F], known: f64, along: &[F]) -> Result<PArray<F>> {
        let program = if self.is_transposed { rest::<F, M, true> } else { rest::<F, M, false> };
        self.steps.run((&self.matrix, x, known, along), program)
    }

    /// The same, as its length and its direction.
    pub fn polar(&self, x: &[F], known: f64, along: &[F]) -> Result<Polar<F>> {
        finite(self.steps.run(self.of(x, known, along)?, |w| polar(w, w.norm()))?)
    }
}

fn finite<F: Float>((length, direction): Polar<F>) -> Result<Polar<F>> {
    if !length.is_finite() {
        return Err(Error::new(ErrorKind::Arithmetic, "the matrix holds a NaN or an infinity, or its norm overflows"));
    }
    direction.fetch()?;
    Ok((length, direction))
}

pub struct Basis<'a, F> {
    steps: &'a Steps<'a>,
    /// The length of a vector, at least 1.
    dimension: usize,
    /// The vectors, end to end.
    numbers: Vec<F>,
    draws: u64,
}

impl<'a, F: Float> Basis<'a, F> {
    /// No vectors, with room for `capacity`.
    pub fn new(steps: &'a Steps<'a>, capacity: usize, dimension: usize) -> Result<Self> {
        let mut numbers = Vec::new();
        let refuse =
            |_| Error::new(ErrorKind::Limit, format!("not enough memory for {capacity} vectors of {dimension}"));
        numbers.try_reserve_exact(capacity.saturating_mul(dimension)).map_err(refuse)?;
        Ok(Self { steps, dimension, numbers, draws: 0 })
    }

    pub fn len(&self) -> usize {
        self.numbers.len() / self.dimension
    }

    /// Whether it spans its whole space.
    pub fn is_complete(&self) -> bool {
        self.len() == self.dimension
    }

    pub fn vector(&self, index: usize) -> &[F] {
        &self.numbers[index * self.dimension..][..self.dimension]
    }

    fn first(&self, count: usize) -> Result<PView<'_, Vec<F>>> {
        PView::regular(&self.numbers[..count * self.dimension], self.dimension)
    }

    /// Adds the new direction in `w`, and gives the length of `w` along it. If there is none, it adds a random one. It
    /// must not be complete.
    pub fn extend(&mut self, w: PArray<F>) -> Result<f64> {
        let (length, direction) = finite(self.steps.run((w, &self.first(self.len())?), orthogonal_part)?)?;
        if length == 0.0 {
            return self.extend_at_random().map(|()| 0.0);
        }
        self.numbers.extend_from_slice(direction.as_slice());
        Ok(length)
    }

    pub fn extend_at_random(&mut self) -> Result<()> {
        self.draws += 1;
        let draw = |(seed, len): (Exp<u64>, Exp<usize>)| range(len).map(|i| random::<F>(seed, i) - real::<F>(0.5));
        self.extend(self.steps.run((self.draws, self.dimension), draw)?).map(drop)
    }

    /// The sums of its first vectors, with each of the first `count` rows of `weights`, end to end.
    pub fn combined(&self, weights: &Small, count: usize) -> Result<PArray<F>> {
        let rows =
            PArray::regular(Vec::from_iter((0..count).flat_map(|row| &weights[row]).copied()), weights.columns())?;
        let sums = self.steps.run((rows, &self.first(weights.columns())?), |(rows, vectors)| {
            rows.map(|row| row.map(|weight| weight.cast::<F>())).matmul(vectors)
        })?;
        Ok(sums.fetch()?.concat())
    }

    /// Puts the [`combined`](Self::combined) vectors in place of those that they are made of.
    pub fn rotate(&mut self, weights: &Small, count: usize) -> Result<()> {
        let combined = self.combined(weights, count)?;
        self.numbers[..combined.len()].copy_from_slice(combined.as_slice());
        self.numbers.drain(combined.len()..weights.columns() * self.dimension);
        Ok(())
    }

    pub fn truncate(&mut self, count: usize) {
        self.numbers.truncate(count * self.dimension);
    }

    /// The matrix whose columns are its first vectors.
    pub fn columns(&self, count: usize) -> Result<PArray<Vec<F>>> {
        self.steps.run(&self.first(count)?, |vectors| vectors.transpose())
    }
}
