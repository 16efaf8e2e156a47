//! How an array holds the user's type: as the columns of its parts, side by side.

use crate::item::Item;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Index, parse_quote};

/// Implements `Stored`. Part `i` has the writer `writer.i` and the reader `reader.i`.
///
/// `write` appends `item` to the writers, and `read` gives the element at `index` of the readers.
pub fn implement(item: &Item, parts: &[TokenStream], write: TokenStream, read: TokenStream) -> TokenStream {
    let parts: Vec<_> = parts.iter().map(|part| quote!(<#part as ::flatwork::Stored>)).collect();
    let indices: Vec<_> = (0..parts.len()).map(Index::from).collect();
    let (count, reader_generics) = (parts.len(), item.generics_after(parse_quote!('a)));
    let (params, arguments, bounds) = item.generics.split_for_impl();
    let (reader_params, reader_arguments, _) = reader_generics.split_for_impl();
    let (writer, reader) = (quote!(__Writer #arguments), quote!(__Reader #reader_arguments));

    let defaults = parts.iter().map(|_| quote!(::core::default::Default::default()));
    let default = quote!(fn default() -> Self { Self(#(#defaults),*) });
    let default = item.implement(quote!(::core::default::Default), &writer, default);
    let stored = quote! {
        type Host = Self;
        type Writer = #writer;
        type Reader<'a> = #reader;

        fn ty() -> ::flatwork::raw::Type {
            ::flatwork::raw::join_types([#(#parts::ty()),*])
        }
        fn reserve(writer: &mut #writer, len: usize) {
            #(#parts::reserve(&mut writer.#indices, len);)*
        }
        #[inline]
        fn write(item: &Self, writer: &mut #writer) {
            #write
        }
        #[inline]
        fn write_blank(writer: &mut #writer) {
            #(#parts::write_blank(&mut writer.#indices);)*
        }
        fn finish(writer: #writer) -> ::flatwork::raw::Column<'static> {
            ::flatwork::raw::join_columns([#(#parts::finish(writer.#indices)),*])
        }
        fn reader<'a>(column: &'a ::flatwork::raw::Column<'_>) -> #reader {
            let parts = ::flatwork::raw::split_column(column, #count);
            __Reader(#(#parts::reader(&parts[#indices])),*)
        }
        #[inline]
        fn read(reader: &<Self as ::flatwork::Stored>::Reader<'_>, index: usize) -> Self {
            #read
        }
    };
    let stored = item.implement(quote!(::flatwork::Stored), &item.ty(), stored);
    // The wrappers let a public type have fields of private types, which an associated type may not name.
    quote! {
        const _: () = {
            pub struct __Writer #params (#(#parts::Writer),*) #bounds;
            pub struct __Reader #reader_params (#(#parts::Reader<'a>),*) #bounds;
            #default
            #stored
        };
    }
}
