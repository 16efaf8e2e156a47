//! Tables whose lines hold two ids and perhaps a value: an edge and its weight, or a user, an item and a rating.

use super::cursor::{Cursor, is_blank};
use super::ids::{self, Id};
use super::layout::{Header, Layout, Schema};
use super::number;
use super::text::{Text, malformed, quoted};
use crate::Result;
use flatwork_segmented::Primitive;

/// Collects the rows of one block of a table.
pub trait Sink: Default + Send {
    type Value: Primitive;
    const SCHEMA: Schema;

    fn push(&mut self, ids: [Id; 2], value: Option<Self::Value>);
}

/// Reads all rows of a table, into one sink per block.
pub fn read<S: Sink>(text: &mut Text, header: Option<Header>) -> Result<(Layout, Vec<S>)> {
    let (layout, mut first) = (Layout::detect(text, &S::SCHEMA, header)?, S::default());
    for line in &layout.first_records {
        add_any_row(&layout, &mut first, &line.text).map_err(|error| text.at_line(line.number, error))?;
    }
    let is_in_order = layout.id_columns == [0, 1] && matches!(layout.value_column, None | Some(2));
    let may_be_name = [0, 1].map(|column| !layout.numeric.as_ref().is_some_and(|numeric| numeric[column]));
    let add_row = |sink: &mut S, cursor: &mut Cursor| {
        let mut after = *cursor;
        if is_in_order && let Some((ids, value)) = plain_row(&layout, may_be_name, &mut after) {
            sink.push(ids, value);
            *cursor = after;
            return Ok(());
        }
        add_any_row(&layout, sink, cursor.rest_of_line())
    };
    let mut sinks = text.parse(add_row, |sink| sink)?;
    sinks.insert(0, first);
    Ok((layout, sinks))
}

/// The usual row, of bare numbers and words, read in one pass. [`add_any_row`] would read it the same.
#[inline(always)]
fn plain_row<'a, T: Primitive>(
    layout: &Layout,
    may_be_name: [bool; 2],
    cursor: &mut Cursor<'a>,
) -> Option<([Id<'a>; 2], Option<T>)> {
    let separator = layout.separator;
    let step = |cursor: &mut Cursor| {
        let found = cursor.eat(separator.0);
        cursor.skip_while(|byte| separator.pads(byte));
        found.then_some(())
    };
    let first = plain_id(cursor, may_be_name[0])?;
    step(cursor)?;
    let (ids, mut value) = ([first, plain_id(cursor, may_be_name[1])?], None);
    for column in 2..layout.width {
        step(cursor)?;
        match layout.value_column == Some(column) {
            true => value = Some(cursor.plain()?),
            false => _ = cursor.word()?,
        }
    }
    cursor.at_line_end().then_some((ids, value))
}

#[inline(always)]
fn plain_id<'a>(cursor: &mut Cursor<'a>, may_be_name: bool) -> Option<Id<'a>> {
    let mut after = *cursor;
    match Id::plain(&mut after) {
        Some(id) if !after.at_word() => {
            *cursor = after;
            Some(id)
        }
        _ if may_be_name => cursor.word().map(Id::Name),
        _ => None,
    }
}

#[inline(never)]
fn add_any_row<S: Sink>(layout: &Layout, sink: &mut S, line: &[u8]) -> Result<()> {
    let Layout { separator, width, id_columns: [first, second], value_column, .. } = *layout;
    let fields = separator.split(line)?;
    if fields.is_empty() {
        return Ok(());
    }
    if fields.len() != width {
        let (line, found) = (quoted(line), fields.len());
        return Err(malformed(format!("expected {width} fields separated by {separator}, but {line} has {found}")));
    }
    let ids = [id::<S>(layout, first, &fields[first])?, id::<S>(layout, second, &fields[second])?];
    let noun = S::SCHEMA.value[0];
    if S::SCHEMA.needs_value && value_column.is_none() {
        return Err(malformed(format!("{} has no {noun} among its {width} fields", quoted(line))));
    }
    let value = value_column.map(|column| number::parse(fields[column].trim_ascii(), noun));
    sink.push(ids, value.transpose()?);
    Ok(())
}

fn id<'a, S: Sink>(layout: &Layout, column: usize, field: &'a [u8]) -> Result<Id<'a>> {
    let refuse = |cause: &str| Err(malformed(format!("the id {} {cause}", quoted(field))));
    let name = match str::from_utf8(field).map(str::trim) {
        Ok("") => return Err(malformed(format!("the id in field {} is missing", column + 1))),
        Ok(name) if !name.contains(char::is_control) => name,
        Ok(_) => return refuse("holds a control character"),
        Err(_) => return refuse("is not UTF-8; save the file as UTF-8"),
    };
    let Some(numeric) = &layout.numeric else { return Ok(Id::new(name.as_bytes())) };
    // Unasked, a faulty number or a row that is cut at the wrong separator must not pass for a name.
    let is_separator = |byte: u8| is_blank(byte) || b",;".contains(&byte);
    let cause = if numeric[column] && ids::integer(name).is_none() {
        "is not an exact integer, in a column of numbers"
    } else if name.bytes().any(is_separator)
        && name.bytes().all(|byte| is_separator(byte) || b"+-.0123456789".contains(&byte))
    {
        "is numbers and separators, but a file has one separator and no decimal commas"
    } else {
        return Ok(Id::new(name.as_bytes()));
    };
    refuse(&format!("{cause}; to read ids as names, say whether there is a header with `{}`", S::SCHEMA.reader))
}
