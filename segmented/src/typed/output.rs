//! From an untyped [`Value`] to the Rust value that it stands for.

use super::{PArray, Stored};
use crate::{Buffer, Column, Primitive, Value};

/// A host value that a program returns, or that [`PArray::get`] takes out of an array.
pub trait Output {
    /// Panics if the value has another type.
    #[doc(hidden)]
    fn from_value(value: Value<'static>) -> Self;

    /// Empties its arrays, and adds their buffers to `spare`.
    #[doc(hidden)]
    fn give_up(&mut self, _spare: &mut Vec<Buffer<'static>>) {}
}

impl<T: Primitive> Output for T {
    #[inline]
    fn from_value(value: Value<'static>) -> T {
        let Value::Scalar(scalar) = value else { panic!("the value is not a scalar") };
        scalar.get()
    }
}

impl Output for () {
    fn from_value(_: Value<'static>) {}
}

impl<T: Stored> Output for PArray<T> {
    fn from_value(value: Value<'static>) -> Self {
        let Value::Array(column) = value else { panic!("the value is not an array") };
        Self::from_column(column)
    }

    fn give_up(&mut self, spare: &mut Vec<Buffer<'static>>) {
        list_buffers(std::mem::take(self).column(), spare);
    }
}

impl<T: Stored> Output for Vec<T> {
    fn from_value(value: Value<'static>) -> Self {
        PArray::from_value(value).to_vec()
    }

    fn give_up(&mut self, _: &mut Vec<Buffer<'static>>) {
        self.clear();
    }
}

impl<T: Output> Output for Option<T> {
    fn from_value(value: Value<'static>) -> Self {
        let mut next = fields(value);
        bool::from_value(next()).then(|| T::from_value(next()))
    }

    fn give_up(&mut self, spare: &mut Vec<Buffer<'static>>) {
        self.iter_mut().for_each(|payload| payload.give_up(spare));
    }
}

macro_rules! output_tuple {
    ($($T:ident $i:tt),*) => {
        impl<$($T: Output),*> Output for ($($T,)*) {
            fn from_value(value: Value<'static>) -> Self {
                let mut next = fields(value);
                ($($T::from_value(next()),)*)
            }

            fn give_up(&mut self, spare: &mut Vec<Buffer<'static>>) {
                $(self.$i.give_up(spare);)*
            }
        }
    };
}
crate::for_each_tuple!(output_tuple);

/// Gives the fields of a tuple, one per call.
fn fields(value: Value<'static>) -> impl FnMut() -> Value<'static> {
    let Value::Tuple(fields) = value else { panic!("the value is not a tuple") };
    let mut fields = fields.into_iter();
    move || fields.next().expect("the tuple has too few fields")
}

fn list_buffers(column: &Column<'static>, buffers: &mut Vec<Buffer<'static>>) {
    match column {
        Column::Scalars(buffer) => buffers.push(buffer.clone()),
        Column::Tuples(_, fields) => fields.iter().for_each(|field| list_buffers(field, buffers)),
        Column::Rows(rows) => {
            buffers.extend(rows.0.buffer().cloned());
            list_buffers(&rows.1, buffers);
        }
    }
}
