//! The Matrix Market format: a banner, a line of sizes, and then one entry per line.

use super::cursor::Cursor;
use super::rows::{Banded, Entry, Rows, concatenate, zeros};
use super::text::{Text, malformed, quoted};
use super::{Matrix, number};
use crate::{Error, ErrorKind, Num, Result};
use rayon::prelude::*;
use std::path::Path;

const MAX_SIDE: usize = u32::MAX as usize;
const MAX_ENTRIES: usize = 1 << 40;
/// Even an empty row takes memory, so a file may claim this many rows, or else `MAX_ROWS_PER_ENTRY` for each entry.
const MAX_ROWS_WITHOUT_ENTRIES: usize = 1 << 27;
const MAX_ROWS_PER_ENTRY: usize = 16;

/// Reads a Matrix Market file: `coordinate` or `array`, of any symmetry, and of any field but `complex`.
///
/// Indices in the result count from 0. A `pattern` entry is 1, a `vector` is one column, and written zeros are kept.
///
/// # Errors
/// As [the module](super) lists them. The limits are 2³² − 1 rows or columns, 2⁴⁰ entries, and, past 2²⁷ rows, 16 rows
/// for each entry.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -0.5\n")?;
/// let a = flatwork::io::read_matrix_market::<f32>(&path)?;
/// assert_eq!(a.rows.to_vec(), [vec![(0, 4.0), (1, -0.5)], vec![(0, -0.5)]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_matrix_market<T: Num>(path: impl AsRef<Path>) -> Result<Matrix<T>> {
    read(&mut Text::open(path.as_ref())?)
}

fn read<T: Num>(text: &mut Text) -> Result<Matrix<T>> {
    let banner = Banner::find(text)?;
    let line = text.next_record()?.ok_or_else(|| text.at_last_line(malformed("the file ends before its sizes")))?;
    let sizes = Sizes::parse(banner, line.cursor()).map_err(|error| text.at_last_line(error))?;
    let rows = match banner.format {
        Format::Coordinate => read_coordinates(text, banner, sizes)?,
        Format::Array => read_array(text, banner, sizes)?,
    };
    Matrix::new(rows, sizes.columns)
}

#[derive(Clone, Copy)]
struct Banner {
    object: Object,
    format: Format,
    field: Field,
    symmetry: Symmetry,
}

#[derive(Clone, Copy, PartialEq)]
enum Object {
    Matrix,
    Vector,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Real,
    Integer,
    Pattern,
    Complex,
}

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

impl Banner {
    /// Reads past any comments to the banner.
    fn find(text: &mut Text) -> Result<Self> {
        let mut first = None;
        while let Some(line) = text.next_line()? {
            let mut cursor = line.cursor();
            let is_record = cursor.at_record();
            cursor.skip_while(|byte| byte == b'%');
            if !is_record && cursor.field().eq_ignore_ascii_case(b"MatrixMarket") {
                return Self::parse(cursor).map_err(|error| text.at_last_line(error));
            }
            first.get_or_insert(line);
            if is_record {
                break;
            }
        }
        let (line, found) = first.map_or((1, "only blank lines".to_owned()), |line| (line.number, quoted(&line.text)));
        Err(text
            .at_line(line, malformed(format!("expected a banner that starts with `%%MatrixMarket`, found {found}"))))
    }

    fn parse(mut cursor: Cursor) -> Result<Self> {
        use {Field::*, Symmetry::*};
        let fields = [
            ("real", Real),
            ("double", Real),
            ("integer", Integer),
            ("unsigned-integer", Integer),
            ("pattern", Pattern),
            ("complex", Complex),
        ];
        let symmetries =
            [("general", General), ("symmetric", Symmetric), ("skew-symmetric", Skew), ("hermitian", Symmetric)];
        let banner = Self {
            object: keyword(&mut cursor, "object", &[("matrix", Object::Matrix), ("vector", Object::Vector)])?,
            format: keyword(&mut cursor, "format", &[("coordinate", Format::Coordinate), ("array", Format::Array)])?,
            field: keyword(&mut cursor, "field", &fields)?,
            symmetry: keyword(&mut cursor, "symmetry", &symmetries)?,
        };
        cursor.end("banner")?;
        match banner {
            Self { field: Complex, .. } => Err(malformed("complex matrices are not supported")),
            Self { format: Format::Array, field: Pattern, .. } => Err(malformed("an array cannot be a pattern")),
            Self { object: Object::Vector, symmetry: Symmetric | Skew, .. } => {
                Err(malformed("the symmetry of a vector must be general"))
            }
            _ => Ok(banner),
        }
    }

    /// The value that ends an entry's line.
    #[inline(always)]
    fn value<T: Num>(self, cursor: &mut Cursor) -> Result<T> {
        let value = match self.field {
            Field::Pattern => number::from_int(1).expect("every number type holds 1"),
            _ => cursor.next_number("value")?,
        };
        if self.field == Field::Integer && !number::is_whole(value) {
            return Err(malformed(format!("the value {value:?} is not an integer, as the banner says it is")));
        }
        cursor.end("entry")?;
        Ok(value)
    }

    /// What an entry off the diagonal implies on the other side of it.
    #[inline]
    fn mirror<T: Num>(self, value: T) -> Result<T> {
        if self.symmetry == Symmetry::Skew { number::negate(value) } else { Ok(value) }
    }
}

fn keyword<K: Copy>(cursor: &mut Cursor, role: &str, choices: &[(&str, K)]) -> Result<K> {
    let word = if cursor.at_field() { cursor.field() } else { b"" };
    let found = choices.iter().find(|choice| word.eq_ignore_ascii_case(choice.0.as_bytes()));
    found.map(|choice| choice.1).ok_or_else(|| {
        let word = if word.is_empty() { "missing".to_owned() } else { quoted(word) };
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        malformed(format!("the banner's {role} is {word}; expected one of {}", names.join(", ")))
    })
}

/// What a file claims. No memory is taken on its word: the entries are counted first.
#[derive(Clone, Copy)]
struct Sizes {
    rows: usize,
    columns: usize,
    entries: usize,
}

impl Sizes {
    fn parse(banner: Banner, mut cursor: Cursor) -> Result<Self> {
        let rows = size(&mut cursor, "number of rows", MAX_SIDE)?;
        let columns = match banner.object {
            Object::Matrix => size(&mut cursor, "number of columns", MAX_SIDE)?,
            Object::Vector => 1,
        };
        if banner.symmetry != Symmetry::General && rows != columns {
            return Err(malformed(format!("a matrix with a symmetry must be square, not {rows} × {columns}")));
        }
        let entries = match (banner.format, banner.symmetry) {
            (Format::Coordinate, _) => size(&mut cursor, "number of entries", MAX_ENTRIES)?,
            (Format::Array, Symmetry::General) => rows * columns,
            (Format::Array, Symmetry::Symmetric) => rows * (rows + 1) / 2,
            (Format::Array, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
        };
        cursor.end("sizes")?;
        check_sizes(rows, columns, entries).map(|()| Self { rows, columns, entries })
    }

    /// Checks the claim against the file, once that is parsed.
    fn confirm(self, text: &Text) -> Result<()> {
        let (claimed, found) = (self.entries, text.records());
        if found < claimed {
            Err(text.at_last_line(malformed(format!("the file ends after {found} of its {claimed} entries"))))
        } else if found > claimed {
            Err(text.at_record(claimed, malformed(format!("the sizes say {claimed} entries, but there are {found}"))))
        } else {
            Ok(())
        }
    }
}

/// An error if a file of these sizes is past the limits.
pub(super) fn check_sizes(rows: usize, columns: usize, entries: usize) -> Result<()> {
    let within = |role: &str, size, limit| if size > limit { Err(past_limit(role, size, limit)) } else { Ok(()) };
    within("number of rows", rows, MAX_SIDE)?;
    within("number of columns", columns, MAX_SIDE)?;
    within("number of entries", entries, MAX_ENTRIES)?;
    let most_rows = MAX_ROWS_WITHOUT_ENTRIES.max(entries * MAX_ROWS_PER_ENTRY);
    within(&format!("number of rows for {entries} entries"), rows, most_rows)
}

fn size(cursor: &mut Cursor, role: &str, limit: usize) -> Result<usize> {
    let field = if cursor.at_field() { cursor.field() } else { b"" };
    match number::integer(field) {
        Some(size) if size > limit as i128 => Err(past_limit(role, size, limit)),
        _ => number::parse(field, role),
    }
}

fn past_limit(role: &str, size: impl std::fmt::Display, limit: usize) -> Error {
    Error::new(ErrorKind::Limit, format!("the {role}, {size}, is past the limit of {limit}"))
}

/// The next index, counted from 0.
#[inline(always)]
fn index(cursor: &mut Cursor, role: &str, size: usize) -> Result<u32> {
    match cursor.next_number::<usize>(role)? {
        index if (1..=size).contains(&index) => Ok(index as u32 - 1),
        index => Err(malformed(format!("the {role} {index} is not between 1 and {size}"))),
    }
}

fn read_coordinates<T: Num>(text: &mut Text, banner: Banner, sizes: Sizes) -> Result<Rows<T>> {
    let entry = |entries: &mut Vec<Entry<T>>, cursor: &mut Cursor| {
        let row = index(cursor, "row", sizes.rows)?;
        let column = if banner.object == Object::Matrix { index(cursor, "column", sizes.columns)? } else { 0 };
        let value = banner.value(cursor)?;
        entries.push(Entry { row, column, value });
        if banner.symmetry != Symmetry::General && row != column {
            entries.push(Entry { row: column, column: row, value: banner.mirror(value)? });
        }
        Ok(())
    };
    let blocks = text.parse(entry, |entries| Banded::new(sizes.rows, entries.iter().copied()))?;
    sizes.confirm(text)?;
    let mut rows = Rows::sort(sizes.rows, blocks, zeros).map_err(|error| text.in_file(error))?;
    rows.merge_duplicates(number::add).map_err(|(row, column)| {
        let place = format!("row {}, column {}", row + 1, column + 1);
        text.in_file(malformed(format!("the sum of the entries at {place} does not fit {}", T::TYPE)))
    })?;
    Ok(rows)
}

/// An array is written column by column; with a symmetry, each column starts at the diagonal, or below it if skew.
fn read_array<T: Num>(text: &mut Text, banner: Banner, sizes: Sizes) -> Result<Rows<T>> {
    let entry = |values: &mut Vec<T>, cursor: &mut Cursor| {
        let value = banner.value(cursor)?;
        values.push(value);
        banner.mirror(value).map(drop)
    };
    let blocks = text.parse(entry, |values| values)?;
    sizes.confirm(text)?;
    transpose(banner, sizes, blocks).map_err(|error| text.in_file(error))
}

fn transpose<T: Num>(banner: Banner, Sizes { rows, columns, .. }: Sizes, blocks: Vec<Vec<T>>) -> Result<Rows<T>> {
    let written = concatenate(blocks.iter().map(Vec::as_slice).collect())?;
    drop(blocks);
    let triangle = |row: usize, column: usize, side: usize| written[column * (2 * side - column - 1) / 2 + row];
    let below_diagonal = |row, column| match banner.symmetry {
        Symmetry::Skew if row == column => T::default(),
        Symmetry::Skew => triangle(row - 1, column, rows - 1),
        _ => triangle(row, column, rows),
    };
    let mut dense =
        Rows { lengths: vec![columns; rows], columns: zeros(rows * columns)?, values: zeros(rows * columns)? };
    let outputs = dense.columns.par_chunks_mut(columns.max(1)).zip(dense.values.par_chunks_mut(columns.max(1)));
    outputs.enumerate().try_for_each(|(row, (indices, values))| {
        for (column, (index, value)) in indices.iter_mut().zip(values).enumerate() {
            *index = column as u32;
            *value = match banner.symmetry {
                Symmetry::General => written[column * rows + row],
                _ if row >= column => below_diagonal(row, column),
                _ => banner.mirror(below_diagonal(column, row))?,
            };
        }
        Ok(())
    })?;
    Ok(dense)
}
