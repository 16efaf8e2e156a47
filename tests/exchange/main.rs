//! Arrays to and from other crates: the values, the errors, and that memory is shared.

mod arrow;
mod matrices;

use flatwork::raw::Column;

/// Where the last buffer of scalars in a column starts.
fn address(column: &Column) -> *const u8 {
    match column {
        Column::Scalars(buffer) => buffer.bytes().as_ptr(),
        Column::Tuples(_, fields) => address(fields.last().unwrap()),
        Column::Rows(rows) => address(&rows.1),
    }
}
