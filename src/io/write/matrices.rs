//! Matrix Market and svmlight files. `Debug` gives the shortest digits that read back as the same number.

use super::{check_count, check_indices, unwritable, write_rows};
use crate::io::{Dataset, Matrix, matrix_market::check_sizes};
use crate::{Num, PArray, Result};
use std::{io::Write, path::Path};

/// Writes a Matrix Market file, as `coordinate` and `general`. A name that ends in `.gz`, `.bz2` or `.zst` is compressed.
///
/// # Errors
/// `OutOfBounds` for an entry past the columns, `Limit` for sizes that [the reader](crate::io::read_matrix_market) would
/// refuse, and `Io`. Any earlier file then stays as it was.
///
/// ```
/// use flatwork::io::{Matrix, read_matrix_market, write_matrix_market};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.mtx.gz");
/// let a = Matrix { rows: vec![vec![(1, 0.1f32)], vec![]].into(), columns: 3 };
/// write_matrix_market(&path, &a)?;
/// assert_eq!(read_matrix_market(&path)?, a);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_matrix_market<T: Num>(path: impl AsRef<Path>, matrix: &Matrix<T>) -> Result<()> {
    let (path, rows, width) = (path.as_ref(), matrix.rows.len(), matrix.columns);
    let check = || check_sizes(rows, width, matrix.rows.concat().len()).and_then(|()| checked_parts(matrix));
    let (offsets, columns, values) = check().map_err(|error| unwritable(path, error))?;
    let (columns, values) = (columns.as_slice(), values.as_slice());
    let field = if T::TYPE.is_float() { "real" } else { "integer" };
    let head = format!("%%MatrixMarket matrix coordinate {field} general\n{rows} {width} {}\n", values.len());
    write_rows(path, &head, &offsets, |text, row, mut entries| {
        entries.try_for_each(|entry| writeln!(text, "{} {} {:?}", row + 1, columns[entry] + 1, values[entry]))
    })
}

/// Writes an svmlight (LIBSVM) file, with each column as its index. A name that ends in `.gz`, `.bz2` or `.zst` is
/// compressed.
///
/// The format has no place for the number of columns: [`Matrix::with_columns`] brings back empty ones at the end.
///
/// # Errors
/// `Shape` unless there is a label, and any query id, for each row; `OutOfBounds` for an entry past the columns; and
/// `Io`. Any earlier file then stays as it was.
///
/// ```
/// use flatwork::io::{Dataset, Matrix, write_svmlight};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.svm");
/// let features = Matrix { rows: vec![vec![(1, 0.5), (3, 2.0)], vec![]].into(), columns: 4 };
/// write_svmlight(&path, &Dataset { features, labels: [1.0, -1.0].into(), query_ids: None })?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1.0 1:0.5 3:2.0\n-1.0\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_svmlight<T: Num>(path: impl AsRef<Path>, data: &Dataset<T>) -> Result<()> {
    let (path, rows) = (path.as_ref(), data.features.rows.len());
    let check = || {
        check_count(data.labels.fetch()?.len(), "labels", rows)?;
        data.query_ids.iter().try_for_each(|ids| check_count(ids.fetch()?.len(), "query ids", rows))?;
        checked_parts(&data.features)
    };
    let (offsets, columns, values) = check().map_err(|error| unwritable(path, error))?;
    let (labels, columns, values) = (data.labels.as_slice(), columns.as_slice(), values.as_slice());
    // The readers refuse an empty file.
    write_rows(path, if rows == 0 { "\n" } else { "" }, &offsets, |text, row, mut entries| {
        write!(text, "{:?}", labels[row])?;
        data.query_ids.iter().try_for_each(|ids| write!(text, " qid:{}", ids.as_slice()[row]))?;
        entries.try_for_each(|entry| write!(text, " {}:{:?}", columns[entry], values[entry]))?;
        writeln!(text)
    })
}

/// The offsets, the columns and the values; an error for an entry past the columns.
fn checked_parts<T: Num>(matrix: &Matrix<T>) -> Result<(Vec<usize>, PArray<u32>, PArray<T>)> {
    let (offsets, (columns, values)) = (matrix.rows.fetch()?.offsets()?.into_vec(), matrix.rows.concat().unzip());
    check_indices(&offsets, columns.as_slice(), matrix.columns, "column")?;
    Ok((offsets, columns, values))
}
