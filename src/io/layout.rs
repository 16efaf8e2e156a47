//! How a table is laid out: its separator, its number of fields, and where its title and header end.
//!
//! All of it is decided from a sample of the first records, and then required of every later one.

use super::cursor::is_blank;
use super::number::{is_numeric, starts_numeric};
use super::text::{Line, Text, malformed, quoted};
use crate::Result;
use std::{borrow::Cow, fmt};

const SAMPLE_RECORDS: usize = 200;
/// Two ids and a value. Later columns are not read.
const COLUMNS_READ: usize = 3;

/// The caller's word on whether a table starts with a header, which cannot be told from a table of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// The first line that has the table's number of fields is a header. Lines of text above it are a title.
    Present,
    /// Every line is data.
    Absent,
}

pub type Fields<'a> = Vec<Cow<'a, [u8]>>;

/// What separates fields. A space stands for any run of white space.
#[derive(Clone, Copy, PartialEq)]
pub struct Separator(pub u8);

impl Separator {
    pub const SPACES: Self = Self(b' ');
    const COMMA: Self = Self(b',');
    const BY_PRECEDENCE: [Self; 4] = [Self(b'\t'), Self(b';'), Self::COMMA, Self::SPACES];

    /// Whether `byte` is white space that may surround a field.
    #[inline]
    pub fn pads(self, byte: u8) -> bool {
        is_blank(byte) && (byte != self.0 || self == Self::SPACES)
    }

    fn ends_field(self, byte: u8) -> bool {
        byte == self.0 || self == Self::SPACES && is_blank(byte)
    }

    /// The fields of a line, without padding, quotes, a comment, or the empty fields that a spreadsheet leaves last.
    pub fn split(self, line: &[u8]) -> Result<Fields<'_>> {
        let skip_padding = |from| (from..line.len()).find(|&at| !self.pads(line[at])).unwrap_or(line.len());
        let (mut fields, mut start) = (Fields::with_capacity(COLUMNS_READ), skip_padding(0));
        while start < line.len() && !starts_comment(line, start) {
            let stops = |at: usize| at == line.len() || self.ends_field(line[at]) || starts_comment(line, at);
            let end;
            if line[start] == b'"' {
                let (field, length) = unquote(&line[start..])?;
                end = start + length;
                if !stops(end) && !stops(skip_padding(end)) {
                    return Err(malformed(format!("unexpected {} after a closing quote", quoted(&line[end..]))));
                }
                fields.push(field.into());
            } else {
                end = (start..).find(|&at| stops(at)).expect("a field stops at the end of the line");
                let field = line[start..end].trim_ascii_end();
                if fields.len() == 1 && matches!(field, [b'#' | b'%', ..]) {
                    let cause = "would be a comment at the start of a line; put such ids in double quotes";
                    return Err(malformed(format!("{} {cause}", quoted(field))));
                }
                fields.push(field.into());
            }
            start = skip_padding(end);
            if line.get(start) == Some(&self.0) {
                start = skip_padding(start + 1);
            }
        }
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        Ok(fields)
    }

    /// The first separator that gives the line several fields, and how many.
    fn of(line: &[u8]) -> Option<(Self, usize)> {
        let width = |separator: Self| separator.split(line).map_or(0, |fields| fields.len());
        Self::BY_PRECEDENCE.into_iter().map(|separator| (separator, width(separator))).find(|shape| shape.1 > 1)
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            b'\t' => "tabs",
            b';' => "semicolons",
            b',' => "commas",
            _ => "spaces",
        })
    }
}

/// Whether a comment starts at `at`: a `#` that stands alone, or that follows a digit and a space. `Flat #2` is a name.
fn starts_comment(line: &[u8], at: usize) -> bool {
    line[at] == b'#'
        && line[..at].last().is_some_and(|&before| is_blank(before))
        && (line.get(at + 1).is_none_or(|&after| is_blank(after))
            || line[..at].trim_ascii_end().last().is_some_and(u8::is_ascii_digit))
}

/// The contents and the length of the quoted field that starts `text`. Two quotes within it stand for one.
fn unquote(text: &[u8]) -> Result<(Vec<u8>, usize)> {
    let (mut field, mut rest) = (Vec::new(), &text[1..]);
    loop {
        match rest {
            [b'"', b'"', ..] => rest = &rest[1..],
            [b'"', after @ ..] => return Ok((field, text.len() - after.len())),
            [] => return Err(malformed(format!("the quote that starts {} is not closed on its line", quoted(text)))),
            _ => {}
        }
        field.push(rest[0]);
        rest = &rest[1..];
    }
}

pub struct Layout {
    pub separator: Separator,
    /// The number of fields on each line, at least 2.
    pub width: usize,
    /// Which columns hold numbers. `None` if the caller spoke of the header, so that nothing rests on them.
    pub numeric: Option<[bool; COLUMNS_READ]>,
    /// The lines of the title and the header.
    pub skipped: Vec<String>,
    /// The records of the sample that are data.
    pub first_records: Vec<Line>,
}

impl Layout {
    pub fn detect(text: &mut Text, header: Option<Header>) -> Result<Self> {
        let mut sample = Vec::new();
        while sample.len() < SAMPLE_RECORDS
            && let Some(line) = text.next_record()?
        {
            if !line.text.iter().all(|&byte| is_blank(byte) || b",;\"".contains(&byte)) {
                sample.push(line);
            }
        }
        // The commonest shape is the table's. A tie goes to the later line, as titles come first.
        let shapes: Vec<_> = sample.iter().filter_map(|line| Separator::of(&line.text)).collect();
        let commonest = shapes.iter().max_by_key(|&shape| shapes.iter().filter(|&other| other == shape).count());
        let (separator, width) = commonest.copied().unwrap_or((Separator::SPACES, 2));
        let mut layout = Self { separator, width, numeric: None, skipped: Vec::new(), first_records: Vec::new() };

        let rows: Vec<_> = sample.iter().map(|line| layout.fields(line)).collect();
        let titles = |is_header: &dyn Fn(&Fields) -> bool| {
            let is_title =
                |(line, row): &(&Line, &Option<Fields>)| row.as_ref().map_or(is_prose(&line.text), is_header);
            sample.iter().zip(&rows).take_while(is_title).count()
        };
        let first_full = rows.iter().position(Option::is_some);
        let leading = match (header, first_full) {
            // With no line that could be data, the first one is reported as it is parsed.
            (Some(Header::Absent), _) | (_, None) => 0,
            (Some(Header::Present), Some(first)) => titles(&|_| false) + usize::from(titles(&|_| false) == first),
            (None, Some(first)) => {
                let numeric = numeric_columns(rows.iter().flatten());
                let Some(column) = numeric.iter().position(|&numeric| numeric) else {
                    let cause = format!(
                        "no column holds numbers, so {} may be a header or data; say which with `Header::Present` or \
                         `Header::Absent`, as `read_edge_list_with` takes them",
                        quoted(&sample[first].text)
                    );
                    return Err(text.at_line(sample[first].number, malformed(cause)));
                };
                layout.numeric = Some(numeric);
                // `3,5` or `12x` is a faulty number, to be reported, and not the name of a column.
                titles(&|row| !row[column].is_empty() && !starts_numeric(&row[column]))
            }
        };
        layout.first_records = sample.split_off(leading);
        if let Some(line) = sample.last().or(layout.first_records.first()) {
            layout.check_columns(sample.last()).map_err(|error| text.at_line(line.number, error))?;
        }
        layout.skipped = sample.iter().map(|line| String::from_utf8_lossy(&line.text).trim_end().to_owned()).collect();
        Ok(layout)
    }

    /// The fields of a line that has as many as the table.
    fn fields<'a>(&self, line: &'a Line) -> Option<Fields<'a>> {
        self.separator.split(&line.text).ok().filter(|fields| fields.len() == self.width)
    }

    /// Refuses the layouts in which a column is likely to be taken for another.
    fn check_columns(&self, header: Option<&Line>) -> Result<()> {
        let names = header.and_then(|line| self.separator.split(&line.text).ok()).unwrap_or_default();
        let lacks_a_name = self.separator != Separator::SPACES && names.len() > 1 && names.len() + 1 == self.width;
        if lacks_a_name || names.len() == self.width && names[0].is_empty() {
            Err(malformed("a column has no name in the header; if the first one numbers the rows, remove it"))
        } else if self.separator == Separator::COMMA && self.width > COLUMNS_READ && names.len() != self.width {
            let cause = "may hold a decimal comma; if they do not, add a header that names every column";
            Err(malformed(format!("{} fields separated by commas {cause}", self.width)))
        } else {
            Ok(())
        }
    }
}

/// The columns in which at least half of the rows have a number.
fn numeric_columns<'a>(rows: impl Iterator<Item = &'a Fields<'a>> + Clone) -> [bool; COLUMNS_READ] {
    std::array::from_fn(|column| {
        let numbers = rows.clone().filter(|row| row.get(column).is_some_and(|field| is_numeric(field)));
        2 * numbers.count() >= rows.clone().count()
    })
}

/// Whether a line is more than numbers and separators.
fn is_prose(line: &[u8]) -> bool {
    let in_numbers = |&byte: &u8| byte.is_ascii_digit() || is_blank(byte) || b"+-.eE,;\"".contains(&byte);
    let before_comment = &line[..(0..line.len()).find(|&at| starts_comment(line, at)).unwrap_or(line.len())];
    !before_comment.iter().any(u8::is_ascii_digit) || !before_comment.iter().all(in_numbers)
}
