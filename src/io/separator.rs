//! Cutting a line of a table into fields.

use super::cursor::is_blank;
use super::text::{malformed, quoted};
use crate::Result;
use std::{borrow::Cow, fmt};

pub type Fields<'a> = Vec<Cow<'a, [u8]>>;

/// What separates fields. A space stands for any run of white space.
#[derive(Clone, Copy, PartialEq)]
pub struct Separator(pub u8);

impl Separator {
    pub const SPACES: Self = Self(b' ');
    pub const COMMA: Self = Self(b',');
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
        let (mut fields, mut start) = (Fields::new(), skip_padding(0));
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
    pub fn of(line: &[u8]) -> Option<(Self, usize)> {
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
pub fn starts_comment(line: &[u8], at: usize) -> bool {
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
