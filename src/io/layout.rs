//! How a table is laid out: its separator, where its title and header end, and which column is which.
//!
//! All of it is decided from a sample of the first records, and then required of every later one.

use super::cursor::is_blank;
use super::number::{self, is_numeric, starts_numeric};
use super::separator::{Fields, Separator, starts_comment};
use super::text::{Line, Text, malformed, quoted};
use crate::Result;

const SAMPLE_RECORDS: usize = 200;

/// The caller's word on whether a table starts with a header, which cannot be told from a table of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// The first line that has the table's number of fields is a header. Lines of text above it are a title.
    Present,
    /// Every line is data.
    Absent,
}

/// One kind of table, with what its columns are called in a header, in lower case.
pub struct Schema {
    pub ids: [&'static [&'static str]; 2],
    /// Messages use the first name.
    pub value: &'static [&'static str],
    /// Columns that hold numbers, but never the value.
    pub bystanders: &'static [&'static str],
    /// Whether every line has a value. Then one named id is enough to tell which column is which.
    pub needs_value: bool,
    /// The reader that takes a [`Header`], for messages.
    pub reader: &'static str,
}

pub struct Layout {
    pub separator: Separator,
    /// The number of fields on each line, at least 2.
    pub width: usize,
    pub id_columns: [usize; 2],
    pub value_column: Option<usize>,
    /// Whether each column holds numbers. `None` if the caller spoke of the header, so that nothing rests on it.
    pub numeric: Option<Vec<bool>>,
    /// The lines of the title and the header.
    pub skipped: Vec<String>,
    /// The records of the sample that are data.
    pub first_records: Vec<Line>,
}

impl Layout {
    pub fn detect(text: &mut Text, schema: &Schema, header: Option<Header>) -> Result<Self> {
        let mut lines = sample(text)?;
        let (separator, width) = commonest_shape(&lines);
        let split = |line| separator.split(line).ok();
        let rows: Vec<_> = lines.iter().map(|line| split(&line.text).filter(|row| row.len() == width)).collect();

        let numeric = header.is_none().then(|| numeric_columns(&rows, width));
        let leading = match (rows.iter().position(Option::is_some), &numeric) {
            (Some(first), Some(numeric)) if !numeric.contains(&true) => {
                let cause = format!(
                    "no column holds numbers, so {} may be a header or data; say which with `Header::Present` or \
                     `Header::Absent`, as `{}` takes them",
                    quoted(&lines[first].text),
                    schema.reader
                );
                return Err(text.at_line(lines[first].number, malformed(cause)));
            }
            (Some(_), Some(numeric)) => count_leading(&lines, &rows, numeric),
            (Some(first), None) if header == Some(Header::Present) => {
                lines[..first].iter().position(|line| !is_prose(&line.text)).unwrap_or(first + 1)
            }
            // With no line that could be data, the first one is reported as it is parsed.
            _ => 0,
        };

        let names = rows[..leading].iter().flatten().next_back();
        if let Some(line) = lines.get(leading.saturating_sub(1)) {
            let above = split(&line.text).filter(|_| leading > 0).unwrap_or_default();
            let has_points = rows.iter().flatten().any(|row| row.get(2).is_some_and(|field| field.contains(&b'.')));
            check_header(separator, width, names.unwrap_or(&above), has_points)
                .map_err(|error| text.at_line(line.number, error))?;
        }
        let (id_columns, value_column) = match names {
            Some(names) => schema.columns(names, &rows[leading..]),
            None => ([0, 1], (width > 2).then_some(2)),
        };
        let first_records = lines.split_off(leading);
        let skipped = lines.iter().map(|line| String::from_utf8_lossy(&line.text).trim_end().to_owned()).collect();
        Ok(Self { separator, width, id_columns, value_column, numeric, skipped, first_records })
    }
}

impl Schema {
    /// The columns of the ids and the value: by name where the header has the usual ones, and otherwise by position.
    fn columns(&self, names: &Fields, rows: &[Option<Fields>]) -> ([usize; 2], Option<usize>) {
        let is_among = |usual: &[&str], column: usize| {
            let name = &names[column];
            usual.iter().any(|usual| name.eq_ignore_ascii_case(usual.as_bytes()) || is_id_of(name, usual))
        };
        let find = |usual: &[&str]| (0..names.len()).find(|&column| is_among(usual, column));
        let unnamed_beside = |taken: &[usize]| {
            let is_known = |column: usize| is_among(self.bystanders, column) || is_among(self.value, column);
            (0..names.len()).find(|&column| !taken.contains(&column) && !is_known(column))
        };
        let ids = match self.ids.map(find) {
            [Some(first), Some(second)] => Some([first, second]),
            [Some(first), None] if self.needs_value => unnamed_beside(&[first]).map(|second| [first, second]),
            [None, Some(second)] if self.needs_value => unnamed_beside(&[second]).map(|first| [first, second]),
            _ => None,
        };
        let ids = ids.unwrap_or([0, 1]);
        let has_digits = |column: usize| rows.iter().flatten().any(|row| row[column].iter().any(u8::is_ascii_digit));
        (ids, find(self.value).or(unnamed_beside(&ids).filter(|&column| has_digits(column))))
    }
}

/// Whether `name` is like `userId`, `user_id` or `User-ID`, for a `noun` like `user`.
fn is_id_of(name: &[u8], noun: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let between = name.strip_prefix(noun.as_bytes()).and_then(|rest| rest.strip_suffix(b"id"));
    matches!(between, Some([] | [b'_' | b'-' | b' ']))
}

/// The first records, less those that are only separators.
fn sample(text: &mut Text) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    while lines.len() < SAMPLE_RECORDS
        && let Some(line) = text.next_record()?
    {
        if !line.text.iter().all(|&byte| is_blank(byte) || b",;\"".contains(&byte)) {
            lines.push(line);
        }
    }
    Ok(lines)
}

/// The separator and number of fields of most lines. A tie goes to the later line, as titles come first.
fn commonest_shape(lines: &[Line]) -> (Separator, usize) {
    let shapes: Vec<_> = lines.iter().filter_map(|line| Separator::of(&line.text)).collect();
    let commonest = shapes.iter().max_by_key(|&shape| shapes.iter().filter(|&other| other == shape).count());
    commonest.copied().unwrap_or((Separator::SPACES, 2))
}

/// Whether at least half of the rows have a number, for each column.
fn numeric_columns(rows: &[Option<Fields>], width: usize) -> Vec<bool> {
    let (rows, mut numbers) = (rows.iter().flatten(), vec![0; width]);
    for (column, field) in rows.clone().flat_map(|row| row.iter().enumerate()) {
        // An id such as `3rd` is a name, but a value such as `3,5` is a faulty number, to be reported as one.
        numbers[column] += usize::from(if column < 2 { is_numeric(field) } else { starts_numeric(field) });
    }
    let rows = rows.count();
    numbers.into_iter().map(|numbers| 2 * numbers >= rows).collect()
}

/// How many lines are a title or a header. `rows` has the fields of those lines that have as many as the table.
///
/// A row with one bad cell must be reported, and not skipped. So a header has words in *all* columns of numbers, and
/// if there is only one such column, whatever follows the header is data.
fn count_leading(lines: &[Line], rows: &[Option<Fields>], numeric: &[bool]) -> usize {
    let is_word = |field: &[u8]| !starts_numeric(field) && number::parse::<f64>(field, "field").is_err();
    let has_one_column = numeric.iter().filter(|&&numeric| numeric).count() == 1;
    let mut leading = 0;
    for (position, (line, row)) in lines.iter().zip(rows).enumerate() {
        match row {
            Some(row) if row.iter().zip(numeric).all(|(field, &numeric)| !numeric || is_word(field)) => {
                leading = position + 1;
                if has_one_column {
                    break;
                }
            }
            // As `Votes 2024` is, this is a title only if a header follows.
            Some(row) if is_word(&row[0]) && numeric[0] => {}
            None if is_prose(&line.text) => leading += usize::from(leading == position),
            _ => break,
        }
    }
    leading
}

/// Whether a line is more than a row of numbers with too few or too many fields.
fn is_prose(line: &[u8]) -> bool {
    let in_numbers = |&byte: &u8| byte.is_ascii_digit() || is_blank(byte) || b"+-.eE,;\"".contains(&byte);
    let before_comment = &line[..(0..line.len()).find(|&at| starts_comment(line, at)).unwrap_or(line.len())];
    !before_comment.iter().any(u8::is_ascii_digit) || !before_comment.iter().all(in_numbers)
}

/// Refuses the layouts in which a column is likely to be taken for another. A third column that `has_points` rules out
/// decimal commas.
fn check_header(separator: Separator, width: usize, names: &Fields, has_points: bool) -> Result<()> {
    let lacks_a_name = separator != Separator::SPACES && names.len() > 1 && names.len() + 1 == width;
    if lacks_a_name || names.len() == width && names[0].is_empty() {
        Err(malformed("this line has no field for one of the columns below it; if that numbers the rows, remove it"))
    } else if separator == Separator::COMMA && width > 3 && names.len() != width && !has_points {
        let cause = "may hold a decimal comma; if they do not, add a header that names every column";
        Err(malformed(format!("{width} fields separated by commas {cause}")))
    } else {
        Ok(())
    }
}
