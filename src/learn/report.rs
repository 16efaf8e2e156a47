//! How a fit ended.

use crate::{Error, ErrorKind, Result};

/// How a fit ended. One that has a closed form takes no iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// The steps that it took. If it solved several problems, the most that any of them took.
    pub iterations: usize,
    /// The value of what it minimised.
    pub objective: f64,
    /// Whether it reached its tolerance. This is only ever false if `must_converge` was.
    pub converged: bool,
}

impl Report {
    pub(super) fn closed_form(objective: f64) -> Self {
        Self { iterations: 0, objective, converged: true }
    }

    /// Of two problems together.
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            iterations: self.iterations.max(other.iterations),
            objective: self.objective + other.objective,
            converged: self.converged && other.converged,
        }
    }

    /// Itself, or the error of a fit that overflowed, or that had to converge and did not.
    pub(super) fn accept(self, must_converge: bool) -> Result<Self> {
        if !self.objective.is_finite() {
            let message = format!(
                "the fit broke down, with the objective at {}: scale the data, or regularise more",
                self.objective
            );
            return Err(Error::new(ErrorKind::NotConverged, message));
        }
        if self.converged || !must_converge {
            return Ok(self);
        }
        let Self { iterations, objective, .. } = self;
        let message = format!(
            "the fit had not converged at iteration {iterations}, with the objective at {objective}: raise \
             `max_iterations` or `tolerance`, scale the features, or unset `must_converge`"
        );
        Err(Error::new(ErrorKind::NotConverged, message))
    }
}

/// A [`Report`] as a program gives it, and as a file holds it.
pub(super) type Outcome = (usize, f64, bool);

impl From<Report> for Outcome {
    fn from(Report { iterations, objective, converged }: Report) -> Self {
        (iterations, objective, converged)
    }
}

impl From<Outcome> for Report {
    fn from((iterations, objective, converged): Outcome) -> Self {
        Self { iterations, objective, converged }
    }
}
