//! A matrix from either kind of file.

use flatwork::io::{Matrix, read_matrix_market, read_ratings};
use std::path::Path;

/// A Matrix Market file if `.mtx` is in its name, and otherwise a rating table as users × items.
pub fn read(path: &Path) -> flatwork::Result<Matrix<f64>> {
    match path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().contains(".mtx") {
        true => read_matrix_market(path),
        false => read_ratings(path)?.to_matrix(),
    }
}
