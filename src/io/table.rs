//! Tables whose lines hold two ids and perhaps a value: an edge and its weight, or a user, an item and a rating.

use super::cursor::Cursor;
use super::ids::{self, Id};
use super::layout::{Layout, Separator};
use super::number;
use super::text::{Text, malformed, quoted};
use crate::Result;
use flatwork_segmented::Primitive;

/// Collects the rows of one block of a table.
pub trait Sink: Default + Send {
    type Value: Primitive;
    /// What an error calls the value.
    const ROLE: &str;

    fn push(&mut self, ids: [Id; 2], value: Option<Self::Value>);
}

/// Reads all rows of a table, into one sink per block.
pub fn read<S: Sink>(text: &mut Text, layout: &Layout) -> Result<Vec<S>> {
    let mut first = S::default();
    for line in &layout.first_records {
        add_row(layout, &mut first, &mut line.cursor()).map_err(|error| text.at_line(line.number, error))?;
    }
    let mut sinks = text.parse(|sink, cursor| add_row(layout, sink, cursor), |sink| sink)?;
    sinks.insert(0, first);
    Ok(sinks)
}

#[inline]
fn add_row<S: Sink>(layout: &Layout, sink: &mut S, cursor: &mut Cursor) -> Result<()> {
    let mut after = *cursor;
    match plain_row(layout, &mut after) {
        Some((ids, value)) => {
            sink.push(ids, value);
            *cursor = after;
            Ok(())
        }
        None => add_any_row(layout, sink, cursor.rest_of_line()),
    }
}

/// The usual row, of bare numbers, read in one pass.
#[inline(always)]
fn plain_row<T: Primitive>(layout: &Layout, cursor: &mut Cursor) -> Option<([Id<'static>; 2], Option<T>)> {
    let separator = layout.separator;
    let step = |cursor: &mut Cursor| {
        let found = cursor.eat(separator.0);
        cursor.skip_while(|byte| separator.pads(byte));
        found.then_some(())
    };
    let first = Id::plain(cursor)?;
    step(cursor)?;
    let ids = [first, Id::plain(cursor)?];
    let value = if layout.width > 2 { Some(step(cursor).and_then(|()| cursor.plain())?) } else { None };
    for _ in 3..layout.width {
        step(cursor).and_then(|()| cursor.plain::<f64>())?;
    }
    cursor.at_line_end().then_some((ids, value))
}

#[inline(never)]
fn add_any_row<S: Sink>(layout: &Layout, sink: &mut S, line: &[u8]) -> Result<()> {
    let Layout { separator, width, .. } = *layout;
    let fields = separator.split(line)?;
    if fields.is_empty() {
        return Ok(());
    }
    if fields.len() != width {
        let (line, found) = (quoted(line), fields.len());
        return Err(malformed(format!("expected {width} fields separated by {separator}, but {line} has {found}")));
    }
    let ids = [id(layout, 0, &fields[0])?, id(layout, 1, &fields[1])?];
    sink.push(ids, fields.get(2).map(|field| number::parse(field.trim_ascii(), S::ROLE)).transpose()?);
    Ok(())
}

fn id<'a>(layout: &Layout, column: usize, field: &'a [u8]) -> Result<Id<'a>> {
    let refuse = |cause: &str| Err(malformed(format!("the id {} {cause}", quoted(field))));
    let name = match str::from_utf8(field).map(str::trim) {
        Ok("") => return Err(malformed(format!("the id in field {} is missing", column + 1))),
        Ok(name) if !name.contains(char::is_control) => name,
        Ok(_) => return refuse("holds a control character"),
        Err(_) => return refuse("is not UTF-8; save the file as UTF-8"),
    };
    let Some(numeric) = layout.numeric else { return Ok(Id::new(name)) };
    // Unasked, a faulty number or a row that is cut at the wrong separator must not pass for a name.
    let is_separator = |byte: u8| Separator::SPACES.pads(byte) || b",;".contains(&byte);
    let cause = if numeric[column] && ids::integer(name).is_none() {
        "is not an exact integer, in a column of numbers"
    } else if name.bytes().any(is_separator)
        && name.bytes().all(|byte| is_separator(byte) || b"+-.0123456789".contains(&byte))
    {
        "is numbers and separators, but a file has one separator and no decimal commas"
    } else {
        return Ok(Id::new(name));
    };
    refuse(&format!("{cause}; to read ids as names, say whether there is a header with `read_edge_list_with`"))
}
