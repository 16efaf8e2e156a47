use flatwork::prelude::*;

/// Turns each row of scores into weights that add up to 1. Taking away the maximum keeps `exp` from overflowing.
pub fn softmax<F: Float>(rows: Arr<Vec<F>>) -> Arr<Vec<F>> {
    rows.map(|row| {
        let e = (row - row.max()).map(Exp::exp);
        e / e.sum()
    })
}
