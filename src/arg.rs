//! The host values that programs take.

use crate::{Element, Of, PArray, PView, Scalar};
use flatwork_segmented::{Column, ScalarValue, Stored, Type, Value, for_each_tuple};

/// A host value that [`Program::run`](crate::Program::run) accepts.
///
/// A [`PArray`], a [`PView`], and a `Vec` or slice of scalars are read in place. A `Vec` or slice of anything else is
/// copied into columns on each call.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a flatwork program",
    note = "pass a scalar, an array, a slice, an `Option` or a derived type, or a tuple of them"
)]
pub trait Arg {
    /// The type that the program sees.
    type Element: Element;

    #[doc(hidden)]
    fn value<'a>(self) -> Value<'a>
    where
        Self: 'a;
}

/// The staged form of a host type, which may hold a [`PArray`].
pub type OfArg<A> = Of<<A as Arg>::Element>;

macro_rules! arg {
    ([$($generics:tt)*] $Host:ty => $Element:ty, |$host:pat_param| $value:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Arg for $Host {
            type Element = $Element;

            #[inline]
            fn value<'a>(self) -> Value<'a>
            where
                Self: 'a,
            {
                let $host = self;
                $value
            }
        }
    };
}
arg!([] () => (), |()| Value::Tuple(Vec::new()));
arg!([T: Scalar] T => T, |scalar| Value::Scalar(scalar.into()));
arg!([T: Element] PArray<T> => Vec<T>, |array| Value::Array(array.into_column()));
arg!([T: Element] &PArray<T> => Vec<T>, |array| Value::Array(array.column().clone()));
arg!([T: Element] &PView<'_, T> => Vec<T>, |view| Value::Array(view.column().clone()));
arg!([T: Element] Vec<T> => Vec<T>, |items| Value::Array(T::into_column(items)));
arg!([T: Element] &Vec<T> => Vec<T>, |items| Value::Array(T::borrow_column(items)));
arg!([T: Element] &[T] => Vec<T>, |items| Value::Array(T::borrow_column(items)));
arg!([T: Element, const N: usize] &[T; N] => Vec<T>, |items| Value::Array(T::borrow_column(items)));
arg!([A: Arg] Option<A> => Option<A::Element>, |option| match option {
    Some(payload) => (true, payload).value(),
    None => blank(&Self::Element::ty()),
});

macro_rules! arg_tuple {
    ($($T:ident $i:tt),*) => {
        arg!([$($T: Arg),*] ($($T,)*) => ($($T::Element,)*), |fields| Value::Tuple(vec![$(fields.$i.value()),*]));
    };
}
for_each_tuple!(arg_tuple);

/// Zero, `false`, an empty array, or a tuple of those.
pub(crate) fn blank(ty: &Type) -> Value<'static> {
    match ty {
        Type::Scalar(ty) => Value::Scalar(ScalarValue::from_bits(*ty, 0)),
        Type::Tuple(fields) => Value::Tuple(fields.iter().map(blank).collect()),
        Type::Array(element) => Value::Array(Column::empty(element)),
    }
}
