//! From labels of any type to the numbers of their classes.

use super::features::{is_finite, require_one_per_row};
use super::{invalid, steps::Steps};
use crate::{Result, prelude::*};

pub(super) struct Labels<L> {
    /// The different labels, in rising order.
    pub classes: PArray<L>,
    /// For each row, the position of its label among those.
    pub class_of_row: PArray<u32>,
}

impl<L: Scalar> Labels<L> {
    /// It is an error unless there is a finite label for each of `rows`, and at least two differ.
    #[track_caller]
    pub fn new(steps: &Steps, labels: &PView<L>, rows: usize) -> Result<Self> {
        require_one_per_row(rows, labels.len(), "labels")?;
        let (classes, class_of_row) = steps.run(labels, |labels| {
            let classes = labels.unique();
            (classes, labels.map(|label| classes.search_sorted(label).cast::<u32>()))
        })?;
        let found = classes.fetch()?.as_slice();
        if let Some(label) = found.iter().find(|&&label| !is_finite(label)) {
            return Err(invalid(format!("labels must be finite, but one is {label:?}")));
        }
        if let [only] = found {
            return Err(invalid(format!("a classifier needs at least two classes, but every label is {only:?}")));
        }
        Ok(Self { classes, class_of_row })
    }
}
