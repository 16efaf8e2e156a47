//! Orthonormal vectors on one side of the matrix. All the work on long vectors is in the programs here.

use super::jacobi::Square;
use crate::linalg::{Matrix, MatrixView, real};
use crate::{Backend, Error, ErrorKind, Result, compile, prelude::*};

/// The part of `w` that is orthogonal to the orthonormal `basis`, as its length and its direction. The length is zero if
/// nothing but rounding is left.
fn orthogonal_part<F: Float>(w: Arr<F>, basis: Arr<Vec<F>>) -> (Exp<f64>, Arr<F>) {
    let project = |w: Arr<F>| w - basis.zip(basis.map(|q| q.dot(w))).map(|(q, along)| along * q).sum_rows(w.len());
    // Where a pass takes away most of a vector, its own rounding matters. Twice is enough.
    let shrinks = |after: Exp<F>, before: Exp<F>| after.le(real::<F>(0.5) * before);
    let once = project(w);
    let length = once.norm();
    let again = || {
        let twice = project(once);
        (select(shrinks(twice.norm(), length), real::<F>(0.0), twice.norm()), twice / twice.norm())
    };
    let (length, direction) = cond(shrinks(length, w.norm()), again, || (length, once / length));
    (length.cast(), direction)
}

type Step<F, M> = Program<(<M as IntoStaged>::Element, Vec<F>, f64, Vec<Vec<F>>), (f64, Vec<F>)>;
type Draw<F> = Program<(u64, usize, Vec<Vec<F>>), (f64, Vec<F>)>;
type Combine<F> = Program<(Vec<Vec<f64>>, Vec<Vec<F>>), Vec<Vec<F>>>;

pub struct Basis<'a, F: Float, M: Matrix<F>> {
    backend: &'a dyn Backend,
    matrix: &'a MatrixView<'a, F, M>,
    /// The length of a vector, at least 1.
    dimension: usize,
    /// The vectors, end to end.
    numbers: Vec<F>,
    draws: u64,
    step: Step<F, M>,
    draw: Draw<F>,
    combine: Combine<F>,
}

impl<'a, F: Float, M: Matrix<F>> Basis<'a, F, M> {
    /// No vectors, with room for `capacity`. `product` takes a vector from the other side to this one.
    pub fn new(
        backend: &'a dyn Backend,
        matrix: &'a MatrixView<'a, F, M>,
        (capacity, dimension): (usize, usize),
        product: fn(M, Arr<F>) -> Arr<F>,
    ) -> Result<Self> {
        let mut numbers = Vec::new();
        let refuse =
            |_| Error::new(ErrorKind::Limit, format!("not enough memory for {capacity} vectors of {dimension}"));
        numbers.try_reserve_exact(capacity.saturating_mul(dimension)).map_err(refuse)?;
        let step = compile(|a: M, x: Arr<F>, known: Exp<f64>, basis: Arr<Vec<F>>| {
            let image = product(a, x);
            let rest = cond(basis.is_empty(), || image, || image - known.cast::<F>() * basis.at(basis.len() - 1));
            orthogonal_part(rest, basis)
        })?;
        let draw = compile(|seed: Exp<u64>, dimension: Exp<usize>, basis: Arr<Vec<F>>| {
            orthogonal_part(range(dimension).map(|i| random::<F>(seed, i) - real::<F>(0.5)), basis)
        })?;
        let combine = compile(|weights: Arr<Vec<f64>>, basis: Arr<Vec<F>>| {
            weights.map(|row| row.map(|weight| weight.cast::<F>())).matmul(basis)
        })?;
        Ok(Self { backend, matrix, dimension, numbers, draws: 0, step, draw, combine })
    }

    pub fn len(&self) -> usize {
        self.numbers.len() / self.dimension
    }

    /// Whether it spans its whole side.
    pub fn is_complete(&self) -> bool {
        self.len() == self.dimension
    }

    pub fn last(&self) -> &[F] {
        &self.numbers[self.numbers.len() - self.dimension..]
    }

    fn vectors(&self, count: usize) -> Result<PView<'_, Vec<F>>> {
        PView::regular(&self.numbers[..count * self.dimension], self.dimension)
    }

    /// Adds the new direction in the product with `x`, and gives the product's length along it. `known` is its length
    /// along the last vector. Where there is no new direction, it adds a random one.
    pub fn extend(&mut self, x: &[F], known: f64) -> Result<f64> {
        let (length, direction) =
            self.step.run_on(self.backend, (self.matrix, x, known, &self.vectors(self.len())?))?;
        if !length.is_finite() {
            return Err(Error::new(
                ErrorKind::Arithmetic,
                "the matrix holds a NaN or an infinity, or its norm overflows",
            ));
        }
        // A direction made of subnormal numbers has lost its precision.
        if length < Self::LEAST_LENGTH {
            return self.extend_at_random().map(|()| 0.0);
        }
        self.numbers.extend_from_slice(direction.fetch()?.as_slice());
        Ok(length)
    }

    const LEAST_LENGTH: f64 = if size_of::<F>() == 4 { f32::MIN_POSITIVE as f64 } else { f64::MIN_POSITIVE };

    /// Adds a random direction. It must not be complete.
    pub fn extend_at_random(&mut self) -> Result<()> {
        loop {
            self.draws += 1;
            let args = (self.draws, self.dimension, &self.vectors(self.len())?);
            let (length, direction) = self.draw.run_on(self.backend, args)?;
            if length > 0.0 {
                self.numbers.extend_from_slice(direction.fetch()?.as_slice());
                return Ok(());
            }
        }
    }

    /// The sums of its first vectors, with each of the first `count` rows of `weights`.
    pub fn combined(&self, weights: &Square, count: usize) -> Result<PArray<Vec<F>>> {
        let used = weights[0].len();
        let weights = PArray::regular(Vec::from_iter((0..count).flat_map(|row| &weights[row]).copied()), used)?;
        self.combine.run_on(self.backend, (weights, &self.vectors(used)?))
    }

    /// Puts the [`combined`](Self::combined) vectors in place of those that they are made of.
    pub fn rotate(&mut self, weights: &Square, count: usize) -> Result<()> {
        let (combined, used) = (self.combined(weights, count)?.concat(), weights[0].len());
        self.numbers[..combined.len()].copy_from_slice(combined.fetch()?.as_slice());
        self.numbers.drain(combined.len()..used * self.dimension);
        Ok(())
    }

    pub fn truncate(&mut self, count: usize) {
        self.numbers.truncate(count * self.dimension);
    }
}
