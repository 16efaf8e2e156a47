//! A position in a block of text, and the fields that white space separates there.

use super::number;
use super::text::{malformed, quoted};
use crate::Result;
use flatwork_segmented::Primitive;

/// White space within a line.
#[inline]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\x0b' | b'\x0c')
}

#[inline]
fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], b'!');
    while byte <= b'~' {
        table[byte as usize] = !matches!(byte, b'"' | b'#' | b'%' | b',' | b';');
        byte += 1;
    }
    table
};

/// The text that is still to be read. Only [`Cursor::next_line`] crosses the end of a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self(text)
    }

    #[inline]
    pub fn rest(self) -> &'a [u8] {
        self.0
    }

    /// The next byte, with the end of the text as one more end of a line.
    #[inline]
    pub fn peek(self) -> u8 {
        self.0.first().copied().unwrap_or(b'\n')
    }

    #[inline]
    fn advance(&mut self, bytes: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(bytes);
        taken
    }

    /// Steps over `byte` if it is next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    #[inline]
    pub fn skip_while(&mut self, skipped: impl Fn(u8) -> bool) {
        while skipped(self.peek()) {
            self.advance(1);
        }
    }

    #[inline]
    pub fn at_line_end(&mut self) -> bool {
        self.skip_while(is_blank);
        is_line_end(self.peek())
    }

    /// Whether another field comes before the end of the line or a `#` comment.
    #[inline]
    pub fn at_field(&mut self) -> bool {
        !self.at_line_end() && (self.peek() != b'#' || self.at_spreadsheet_error())
    }

    /// A formula that failed leaves a bad cell, which must not hide its line as a comment would.
    #[cold]
    fn at_spreadsheet_error(self) -> bool {
        let errors = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
        errors.iter().any(|error| self.0.starts_with(error.as_bytes()))
    }

    /// Whether anything comes before the end of the line or a comment of either kind.
    #[inline]
    pub fn at_record(&mut self) -> bool {
        self.at_field() && self.peek() != b'%'
    }

    /// From the next visible character to the end of the line.
    pub fn rest_of_line(&mut self) -> &'a [u8] {
        self.skip_while(is_blank);
        self.advance(memchr::memchr2(b'\n', b'\r', self.0).unwrap_or(self.0.len()))
    }

    #[inline]
    pub fn next_line(&mut self) {
        if !self.eat(b'\n') {
            self.rest_of_line();
            self.eat(b'\r');
            self.eat(b'\n');
        }
    }

    /// The text up to the next white space, which may be empty.
    pub fn field(&mut self) -> &'a [u8] {
        // A comment may touch a digit, but `1.#INF`, as Microsoft's C prints infinity, is not 1.
        let is_comment = |at: usize| self.0[at] == b'#' && self.0[..at].last().is_some_and(u8::is_ascii_digit);
        let end = (0..self.0.len()).find(|&at| is_blank(self.0[at]) || is_line_end(self.0[at]) || is_comment(at));
        self.advance(end.unwrap_or(self.0.len()))
    }

    #[inline]
    pub fn at_word(self) -> bool {
        IN_WORD[usize::from(self.peek())]
    }

    /// Steps over visible ASCII that cannot be a quote, a comment or a separator.
    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().take_while(|&&byte| IN_WORD[usize::from(byte)]).count();
        (length > 0).then(|| self.advance(length))
    }

    /// Steps over a plainly written number, whatever follows it.
    #[inline(always)]
    pub fn plain<T: Primitive>(&mut self) -> Option<T> {
        let (value, length) = number::plain_prefix(self.0)?;
        self.advance(length);
        Some(value)
    }

    /// The number that starts here and fills its field. `role` names it in an error.
    #[inline(always)]
    pub fn number<T: Primitive>(&mut self, role: &str) -> Result<T> {
        let mut after = *self;
        match after.plain() {
            Some(value) if is_blank(after.peek()) || is_line_end(after.peek()) => {
                *self = after;
                Ok(value)
            }
            _ => number::parse(self.field(), role),
        }
    }

    /// The number in the next field.
    #[inline(always)]
    pub fn next_number<T: Primitive>(&mut self, role: &str) -> Result<T> {
        self.skip_while(is_blank);
        self.number(role)
    }

    /// Checks that nothing but a comment follows what `role` names.
    #[inline]
    pub fn end(&mut self, role: &str) -> Result<()> {
        match self.at_record() {
            true => Err(malformed(format!("unexpected {} after the {role}", quoted(self.rest_of_line())))),
            false => Ok(()),
        }
    }
}
