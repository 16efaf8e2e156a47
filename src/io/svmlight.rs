//! The svmlight format: one row per line, as `label qid:7 index:value index:value # comment`.

use super::cursor::Cursor;
use super::rows::{Rows, concatenate};
use super::text::{Text, malformed, quoted};
use super::{Matrix, number};
use crate::{Error, ErrorKind, Num, PArray, Result};
use flatwork_segmented::Primitive;
use std::path::Path;

/// Labelled rows of sparse features.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset<T: Num> {
    /// A feature's index, as written, is its column, so a training file and a test file cannot disagree about the base.
    /// There is one column more than the greatest index.
    pub features: Matrix<T>,
    /// One label for each row.
    pub labels: PArray<T>,
    /// The `qid:` of each row, if the file has them.
    pub query_ids: Option<PArray<u64>>,
}

/// Reads an svmlight (LIBSVM) file. Indices may be unsorted, and duplicates add.
///
/// # Errors
/// As [the module](super) lists them. Multilabel files are refused, and an index may be at most 2³² − 1.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.svm");
/// std::fs::write(&path, "+1 1:0.5 3:2\n-1 2:1 # a comment\n")?;
/// let train = flatwork::io::read_svmlight::<f64>(&path)?;
/// assert_eq!(train.labels.to_vec(), [1.0, -1.0]);
/// assert_eq!(train.features.rows.to_vec(), [vec![(1, 0.5), (3, 2.0)], vec![(2, 1.0)]]);
/// assert_eq!(train.features.columns, 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_svmlight<T: Num>(path: impl AsRef<Path>) -> Result<Dataset<T>> {
    read(&mut Text::open(path.as_ref())?)
}

fn read<T: Num>(text: &mut Text) -> Result<Dataset<T>> {
    let blocks = text.parse(Block::<T>::add_row, |block| block)?;
    let query_ids = || blocks.iter().flat_map(|block| &block.query_ids);
    let has_queries = query_ids().next().is_some_and(Option::is_some);
    if let Some(row) = query_ids().position(|id| id.is_some() != has_queries) {
        return Err(text.at_record(row, malformed("either every line has a `qid:`, or none has")));
    }
    let assemble = || {
        let rows = Rows {
            lengths: join(&blocks, |block| &block.rows.lengths)?,
            columns: join(&blocks, |block| &block.rows.columns)?,
            values: join(&blocks, |block| &block.rows.values)?,
        };
        Ok(Dataset {
            features: Matrix::new(rows, blocks.iter().map(|block| block.columns).max().unwrap_or(0))?,
            labels: join(&blocks, |block| &block.labels)?.into(),
            query_ids: has_queries.then(|| query_ids().flatten().copied().collect()),
        })
    };
    assemble().map_err(|error| text.in_file(error))
}

fn join<T, P: Primitive>(blocks: &[Block<T>], part: fn(&Block<T>) -> &[P]) -> Result<Vec<P>> {
    concatenate(blocks.iter().map(part).collect())
}

#[derive(Default)]
struct Block<T> {
    rows: Rows<T>,
    columns: usize,
    labels: Vec<T>,
    query_ids: Vec<Option<u64>>,
}

impl<T: Num> Block<T> {
    fn add_row(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.labels.push(label(cursor)?);
        let (start, mut query_id) = (self.rows.columns.len(), None);
        while cursor.at_field() {
            let mut field = *cursor;
            let (index, value) = match cursor.plain::<u32>() {
                Some(index) if cursor.eat(b':') => (index, cursor.number("value")?),
                _ => {
                    let (name, value) = split_pair(field.field())?;
                    *cursor = field;
                    if name.eq_ignore_ascii_case(b"qid") {
                        match query_id.replace(number::parse(value, "qid")?) {
                            None => continue,
                            Some(_) => return Err(malformed("the line has more than one `qid:`")),
                        }
                    }
                    (index(name)?, number::parse(value, "value")?)
                }
            };
            self.rows.columns.push(index);
            self.rows.values.push(value);
        }
        let overflow = |index| malformed(format!("the sum of the values at index {index} does not fit {}", T::TYPE));
        self.rows.close_row(start).map_err(overflow)?;
        self.columns = self.columns.max(self.rows.columns.last().map_or(0, |&last| last as usize + 1));
        self.query_ids.push(query_id);
        Ok(())
    }
}

fn label<T: Num>(cursor: &mut Cursor) -> Result<T> {
    let mut start = *cursor;
    cursor.number("label").map_err(|error| {
        let field = start.field();
        let mut labels = field.split(|&byte| byte == b',').filter(|label| !label.is_empty());
        let cause = if field.contains(&b',') && labels.all(number::is_numeric) {
            "is several labels, or has a decimal comma"
        } else if split_pair(field).is_ok_and(|(index, _)| number::is_numeric(index)) {
            "has no label before it"
        } else {
            return error;
        };
        malformed(format!("{} {cause}; multilabel files are not supported", quoted(field)))
    })
}

fn split_pair(field: &[u8]) -> Result<(&[u8], &[u8])> {
    match memchr::memchr(b':', field) {
        Some(colon) => Ok((&field[..colon], &field[colon + 1..])),
        None => Err(malformed(format!("expected `index:value`, found {}", quoted(field)))),
    }
}

fn index(field: &[u8]) -> Result<u32> {
    match number::integer(field) {
        Some(index) if index > u32::MAX.into() => {
            Err(Error::new(ErrorKind::Limit, format!("the index {index} is past the limit of {}", u32::MAX)))
        }
        _ => number::parse(field, "index"),
    }
}
