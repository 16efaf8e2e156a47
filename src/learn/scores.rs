//! The predictions of any linear model.

use super::features::{not_finite, require_columns, size};
use super::steps::Steps;
use crate::linalg::{AsMatrix, Matrix, Vector};
use crate::{Backend, Error, ErrorKind, Result, prelude::*};

/// Some functions `weights · row + intercept`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Affine<F: Float> {
    /// Regular, with a row for each function. There is at least one.
    pub weights: PArray<Vec<F>>,
    pub intercepts: PArray<F>,
}

impl<F: Float> Affine<F> {
    /// From the weights of all the functions, end to end. It is an error unless they can be shared out evenly.
    pub fn new(weights: PArray<F>, intercepts: PArray<F>) -> Result<Self> {
        let (numbers, functions) = (weights.len(), intercepts.len());
        let weights = match numbers.checked_rem(functions) {
            Some(0) if numbers == 0 => PArray::from_lengths(vec![0u32; functions], weights)?,
            Some(0) => PArray::regular(weights, numbers / functions)?,
            _ => return Err(Error::new(ErrorKind::Shape, format!("{numbers} weights for {functions} intercepts"))),
        };
        Ok(Self { weights, intercepts })
    }

    pub fn columns(&self) -> usize {
        self.weights.concat().len() / self.weights.len()
    }

    /// Their values on each row of `x`. It is an error if one is not finite.
    #[track_caller]
    pub fn scores<X: AsMatrix<F>>(&self, backend: &dyn Backend, x: &X) -> Result<PArray<Vec<F>>> {
        let (x, columns) = (x.as_matrix()?, self.columns());
        require_columns(&x, columns)?;
        let score = if x.columns > columns { score::<F, X::Staged, true> } else { score::<F, X::Staged, false> };
        let steps = Steps::new(backend, size(&x).saturating_mul(self.weights.len()));
        let (scores, finite) = steps.run((&x, &self.weights, &self.intercepts), score)?;
        if finite { Ok(scores) } else { Err(not_finite(backend, &x)) }
    }
}

/// The scores, and whether they are all finite.
fn score<F: Float, M: Matrix<F>, const HAS_UNSEEN_COLUMNS: bool>(
    (x, weights, intercepts): (M, Arr<Vec<F>>, Arr<F>),
) -> (Arr<Vec<F>>, Exp<bool>) {
    let dot = |row: M::Row, w: Arr<F>| match HAS_UNSEEN_COLUMNS {
        true => row.entries().filter(|(j, _)| j.cast().lt(w.len())).dot_dense(w),
        false => row.dot(w),
    };
    let scores = x.rows().map(|row| weights.map(|w| dot(row, w)) + intercepts);
    (scores, scores.all(|scores| scores.all(Exp::is_finite)))
}
