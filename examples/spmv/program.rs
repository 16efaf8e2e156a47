use flatwork::prelude::*;

/// A sparse matrix times a vector. Each row holds (column, value) pairs.
pub fn spmv<F: Float>(m: Arr<Vec<(u32, F)>>, x: Arr<F>) -> Arr<F> {
    m.map(|row| row.map(|(j, a)| a * x.at(j)).sum())
}
