//! The predictions of any linear model.

use super::features::not_finite;
use crate::linalg::{AsMatrix, Matrix, Vector};
use crate::{Backend, Error, ErrorKind, HostOf, Result, eval_on, prelude::*};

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

    /// `finish` of a row of scores for each row of `x`. It is an error if a score is not finite.
    #[track_caller]
    pub fn apply<X: AsMatrix<F>, R: Staged>(
        &self,
        backend: &dyn Backend,
        x: &X,
        finish: impl Fn(Arr<Vec<F>>) -> R,
    ) -> Result<HostOf<R::Element>> {
        let (x, columns) = (x.as_matrix()?, self.columns());
        if !X::Staged::IS_SPARSE && x.columns != columns && x.height() > 0 {
            let message = format!("the model has {columns} columns, but the rows have {}", x.columns);
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let has_unseen_columns = x.columns > columns;
        let (result, finite) = eval_on(backend, (&x, &self.weights, &self.intercepts), |(x, weights, intercepts)| {
            let seen = |row: <X::Staged as Matrix<F>>::Row| row.entries().filter(|(j, _)| j.cast().lt(columns));
            let dot = |row, w| if has_unseen_columns { seen(row).dot_dense(w) } else { row.dot(w) };
            let scores = x.rows().map(|row| weights.map(|w| dot(row, w)) + intercepts);
            (finish(scores), scores.all(|scores| scores.all(Exp::is_finite)))
        })?;
        if finite { Ok(result) } else { Err(not_finite(backend, &x)) }
    }
}
