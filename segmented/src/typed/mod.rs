//! Arrays with a static element type: thin skins over [`Column`](crate::Column).

mod array;
mod output;
mod reorder;
mod rows;
mod stored;
mod view;

pub use array::PArray;
pub use output::Output;
pub use stored::Stored;
pub use view::PView;

use crate::{Buffer, Error, ErrorKind, Primitive, Result};
use std::fmt;

/// A primitive that can be an index, a length or an offset.
pub trait Integer: Primitive + TryInto<usize> + TryFrom<usize> + fmt::Display {}

impl Integer for u8 {}
impl Integer for i32 {}
impl Integer for u32 {}
impl Integer for i64 {}
impl Integer for u64 {}
impl Integer for usize {}

/// `index` as a position in `0..len`.
#[inline]
fn position(index: impl Integer, len: usize) -> Option<usize> {
    index.try_into().ok().filter(|&position| position < len)
}

/// `Vec::with_capacity` for a size that the user chose: too large a one is an error, not an abort.
fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    room.try_reserve_exact(len).map_err(|_| no_memory(len))?;
    Ok(room)
}

/// `len` zeros, or an error. Many of them are on huge pages, which are much quicker to fill, above all out of order.
fn zeros<T: Primitive>(len: usize) -> Result<Vec<T>> {
    Buffer::zeroed(T::TYPE, len).map(Buffer::into_vec).map_err(|_| no_memory(len))
}

fn no_memory(len: usize) -> Error {
    Error::new(ErrorKind::Limit, format!("not enough memory for {len} elements"))
}

/// Calls a macro once for each width of tuple from 2 to 8, with a type name and an index per field.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($each:ident) => {
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
