//! How each Rust type is taken apart into columns, and put together again.

use super::{Output, PArray, zeros};
use crate::{Column, Offsets, Primitive, Segments, Type, Value};
use std::ops::Range;

/// A type that arrays hold: unit, a scalar, a tuple, `Option` or `Vec` of such types, or a derived type.
#[diagnostic::on_unimplemented(
    message = "flatwork arrays cannot hold `{Self}`",
    note = "use a scalar, tuple, `Vec` or `Option`, or add `#[derive(Element)]`"
)]
pub trait Stored: Clone + Send + Sync + 'static {
    /// One of it outside an array: the same type, with [`PArray`] in place of each outermost `Vec`.
    type Host: Output;

    /// The same type at run time.
    fn ty() -> Type;

    /// A column that is being built: one `Vec` per buffer.
    #[doc(hidden)]
    type Writer: Default;

    /// A finished column: one slice per buffer.
    #[doc(hidden)]
    type Reader<'a>;

    /// Makes room for `len` elements in a writer that has none, if there is memory for them: `len` may be a mere hint.
    #[doc(hidden)]
    fn reserve(writer: &mut Self::Writer, len: usize);

    #[doc(hidden)]
    fn write(item: &Self, writer: &mut Self::Writer);

    /// Writes what stands in the place of an absent value: zeros and empty arrays.
    #[doc(hidden)]
    fn write_blank(writer: &mut Self::Writer);

    #[doc(hidden)]
    fn finish(writer: Self::Writer) -> Column<'static>;

    /// Panics if the column has another type.
    #[doc(hidden)]
    fn reader<'a>(column: &'a Column) -> Self::Reader<'a>;

    #[doc(hidden)]
    fn read(reader: &Self::Reader<'_>, index: usize) -> Self;

    #[doc(hidden)]
    #[inline]
    fn write_run(items: &[Self], writer: &mut Self::Writer) {
        Self::write_each(items.iter(), writer);
    }

    /// Writes items that need not lie side by side, a buffer at a time.
    #[doc(hidden)]
    #[inline]
    fn write_each<'a>(items: impl Iterator<Item = &'a Self> + Clone, writer: &mut Self::Writer) {
        items.for_each(|item| Self::write(item, writer));
    }

    #[doc(hidden)]
    #[inline]
    fn read_run(reader: &Self::Reader<'_>, run: Range<usize>) -> Vec<Self> {
        run.map(|index| Self::read(reader, index)).collect()
    }

    /// The column of `items`, which borrows them if they are already laid out as one.
    #[doc(hidden)]
    fn borrow_column(items: &[Self]) -> Column<'_> {
        copy_column(items)
    }

    /// The column of `items`, which takes their memory if they are already laid out as one.
    #[doc(hidden)]
    fn into_column(items: Vec<Self>) -> Column<'static> {
        copy_column(&items)
    }
}

fn copy_column<T: Stored>(items: &[T]) -> Column<'static> {
    let mut writer = T::Writer::default();
    T::reserve(&mut writer, items.len());
    T::write_run(items, &mut writer);
    T::finish(writer)
}

#[cold]
fn mistyped<T: Stored>() -> ! {
    panic!("the column does not hold {}", T::ty())
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Stored for T {
    type Host = T;
    type Writer = Vec<T>;
    type Reader<'a> = &'a [T];

    fn ty() -> Type {
        T::TYPE.into()
    }

    #[inline]
    fn reserve(writer: &mut Vec<T>, len: usize) {
        if writer.capacity() == 0 {
            *writer = zeros(len).unwrap_or_default();
            writer.clear();
        }
    }

    #[inline]
    fn write(item: &T, writer: &mut Vec<T>) {
        writer.push(*item);
    }

    fn write_blank(writer: &mut Vec<T>) {
        writer.push(T::default());
    }

    fn finish(mut writer: Vec<T>) -> Column<'static> {
        writer.shrink_to_fit();
        Self::into_column(writer)
    }

    fn reader<'a>(column: &'a Column) -> &'a [T] {
        let Column::Scalars(buffer) = column else { mistyped::<T>() };
        buffer.as_slice()
    }

    #[inline]
    fn read(reader: &&[T], index: usize) -> T {
        reader[index]
    }

    #[inline]
    fn write_run(items: &[T], writer: &mut Vec<T>) {
        writer.extend_from_slice(items);
    }

    #[inline]
    fn write_each<'a>(items: impl Iterator<Item = &'a T> + Clone, writer: &mut Vec<T>) {
        writer.extend(items.copied());
    }

    #[inline]
    fn read_run(reader: &&[T], run: Range<usize>) -> Vec<T> {
        reader[run].to_vec()
    }

    fn borrow_column(items: &[T]) -> Column<'_> {
        Column::Scalars(items.into())
    }

    fn into_column(items: Vec<T>) -> Column<'static> {
        Column::Scalars(items.into())
    }
}

impl Stored for () {
    type Host = ();
    type Writer = Vec<()>;
    type Reader<'a> = ();

    fn ty() -> Type {
        Type::tuple([])
    }

    fn reserve(_: &mut Vec<()>, _: usize) {}

    fn write((): &(), writer: &mut Vec<()>) {
        writer.push(());
    }

    fn write_blank(writer: &mut Vec<()>) {
        writer.push(());
    }

    fn finish(writer: Vec<()>) -> Column<'static> {
        Column::Tuples(writer.len(), [].into())
    }

    fn reader(_: &Column) {}

    fn read((): &(), _: usize) {}

    fn write_run(items: &[()], writer: &mut Vec<()>) {
        writer.extend_from_slice(items);
    }

    fn read_run((): &(), run: Range<usize>) -> Vec<()> {
        vec![(); run.len()]
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Host = PArray<T>;
    /// The lengths of the rows, and their elements.
    type Writer = (Vec<usize>, T::Writer);
    type Reader<'a> = (Offsets<'a>, T::Reader<'a>);

    fn ty() -> Type {
        T::ty().array()
    }

    fn reserve((lengths, _): &mut Self::Writer, len: usize) {
        usize::reserve(lengths, len);
    }

    #[inline]
    fn write(row: &Self, (lengths, elements): &mut Self::Writer) {
        lengths.push(row.len());
        T::write_run(row, elements);
    }

    fn write_blank((lengths, _): &mut Self::Writer) {
        lengths.push(0);
    }

    fn finish((lengths, elements): Self::Writer) -> Column<'static> {
        let segments = Segments::from_lengths(lengths.iter().copied()).expect("the elements fit in a `Vec`");
        Column::rows(segments, T::finish(elements))
    }

    fn reader<'a>(column: &'a Column) -> Self::Reader<'a> {
        let Column::Rows(rows) = column else { mistyped::<Self>() };
        (rows.0.offsets(), T::reader(&rows.1))
    }

    #[inline]
    fn read((offsets, elements): &Self::Reader<'_>, index: usize) -> Self {
        T::read_run(elements, offsets.span(index..index + 1))
    }

    fn write_run(rows: &[Self], writer: &mut Self::Writer) {
        T::reserve(&mut writer.1, rows.iter().map(Vec::len).fold(0, usize::saturating_add));
        rows.iter().for_each(|row| Self::write(row, writer));
    }
}

/// As a field of a derived type it is stored as a `Vec` is, and read back with no copy.
impl<T: Stored> Stored for PArray<T> {
    type Host = Self;
    type Writer = <Vec<T> as Stored>::Writer;
    type Reader<'a> = &'a Column<'a>;

    fn ty() -> Type {
        Vec::<T>::ty()
    }

    fn reserve(writer: &mut Self::Writer, len: usize) {
        <Vec<T> as Stored>::reserve(writer, len);
    }

    fn write(row: &Self, writer: &mut Self::Writer) {
        Stored::write(&row.to_vec(), writer);
    }

    fn write_blank(writer: &mut Self::Writer) {
        Vec::<T>::write_blank(writer);
    }

    fn finish(writer: Self::Writer) -> Column<'static> {
        Vec::<T>::finish(writer)
    }

    fn reader<'a>(column: &'a Column) -> &'a Column<'a> {
        column
    }

    fn read(column: &&Column, index: usize) -> Self {
        let Value::Array(row) = column.get(index) else { mistyped::<Self>() };
        Self::from_column(row.to_owned().expect("there is memory for a copy of a borrowed row"))
    }
}

impl<T: Stored> Stored for Option<T> {
    type Host = Option<T::Host>;
    type Writer = <(bool, T) as Stored>::Writer;
    type Reader<'a> = <(bool, T) as Stored>::Reader<'a>;

    fn ty() -> Type {
        <(bool, T)>::ty()
    }

    fn reserve(writer: &mut Self::Writer, len: usize) {
        <(bool, T)>::reserve(writer, len);
    }

    #[inline]
    fn write(item: &Self, writer: &mut Self::Writer) {
        let Some(payload) = item else { return Self::write_blank(writer) };
        writer.0.push(true);
        T::write(payload, &mut writer.1);
    }

    fn write_blank(writer: &mut Self::Writer) {
        <(bool, T)>::write_blank(writer);
    }

    fn finish(writer: Self::Writer) -> Column<'static> {
        <(bool, T)>::finish(writer)
    }

    fn reader<'a>(column: &'a Column) -> Self::Reader<'a> {
        <(bool, T)>::reader(column)
    }

    #[inline]
    fn read((present, payloads): &Self::Reader<'_>, index: usize) -> Self {
        present[index].then(|| T::read(payloads, index))
    }
}

macro_rules! stored_tuple {
    ($($T:ident $i:tt),*) => {
        impl<$($T: Stored),*> Stored for ($($T,)*) {
            type Host = ($($T::Host,)*);
            type Writer = ($($T::Writer,)*);
            type Reader<'a> = ($($T::Reader<'a>,)*);

            fn ty() -> Type {
                Type::tuple([$($T::ty()),*])
            }

            fn reserve(writer: &mut Self::Writer, len: usize) {
                $($T::reserve(&mut writer.$i, len);)*
            }

            #[inline]
            fn write(item: &Self, writer: &mut Self::Writer) {
                $($T::write(&item.$i, &mut writer.$i);)*
            }

            #[inline]
            fn write_each<'a>(items: impl Iterator<Item = &'a Self> + Clone, writer: &mut Self::Writer) {
                $($T::write_each(items.clone().map(|item| &item.$i), &mut writer.$i);)*
            }

            fn write_blank(writer: &mut Self::Writer) {
                $($T::write_blank(&mut writer.$i);)*
            }

            fn finish(writer: Self::Writer) -> Column<'static> {
                let fields = [$($T::finish(writer.$i)),*];
                Column::Tuples(fields[0].len(), fields.into())
            }

            fn reader<'a>(column: &'a Column) -> Self::Reader<'a> {
                let Column::Tuples(_, fields) = column else { mistyped::<Self>() };
                ($($T::reader(&fields[$i]),)*)
            }

            #[inline]
            fn read(reader: &Self::Reader<'_>, index: usize) -> Self {
                ($($T::read(&reader.$i, index),)*)
            }
        }
    };
}
crate::for_each_tuple!(stored_tuple);
