//! The fields of a struct or of one variant, seen as a tuple.
//!
//! One field is its own tuple, and more than a tuple can hold are a tuple of tuples.

use crate::item::inherited;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Field, Fields, Index, ext::IdentExt, spanned::Spanned};

/// The most fields in a tuple that is an element.
const WIDEST_TUPLE: usize = 8;

#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a Fields);

impl Record<'_> {
    /// The type of its tuple.
    pub fn ty(self) -> TokenStream {
        nest(&self.0.iter().map(|field| field.ty.to_token_stream()).collect::<Vec<_>>())
    }

    /// Its tuple of variables, one per field: a pattern or an expression.
    pub fn tuple(self) -> TokenStream {
        nest(&self.variables())
    }

    /// What follows the name of a struct or variant to bind the same variables, or to build it from them.
    pub fn braced(self) -> TokenStream {
        let (members, variables) = (self.0.members(), self.variables());
        quote!({ #(#members: #variables),* })
    }

    /// The definition of its fields in the twin.
    pub fn staged_fields(self) -> TokenStream {
        let fields = self.0.iter().map(|Field { attrs, vis, ident, colon_token, ty, .. }| {
            let (docs, staged) = (inherited(attrs, &["doc"]), quote_spanned!(ty.span()=> ::flatwork::OfArg<#ty>));
            quote!(#docs #vis #ident #colon_token #staged)
        });
        match self.0 {
            Fields::Named(_) => quote!({ #(#fields),* }),
            Fields::Unnamed(_) => quote!((#(#fields),*)),
            Fields::Unit => quote!(),
        }
    }

    /// Appends the variables, which are references, to `writer`, which is the writer of its tuple.
    pub fn write(self, writer: TokenStream) -> TokenStream {
        // A tuple with no fields still counts its rows.
        let values = if self.0.is_empty() { vec![quote!(&())] } else { self.variables() };
        let writers = places(writer, &values);
        quote!(#(::flatwork::Stored::write(#values, &mut #writers);)*)
    }

    /// Hands the buffers of the variables, which are mutable references, to `spare`.
    pub fn give_up(self) -> TokenStream {
        let variables = self.variables();
        quote!(#(::flatwork::Output::give_up(#variables, spare);)*)
    }

    /// The body of `Element::outline`.
    pub fn outline(self) -> TokenStream {
        let fields = self.0.iter().enumerate().map(|(index, Field { ident, ty, .. })| {
            let name = ident.as_ref().map_or_else(|| index.to_string(), |ident| ident.unraw().to_string());
            let outline = quote!(<<#ty as ::flatwork::Arg>::Element as ::flatwork::Element>::outline());
            quote!(::flatwork::raw::Fields::One(#name.into(), #outline))
        });
        let group = |fields| quote!(::flatwork::raw::Fields::Group(::std::vec![#fields]));
        let fields = nest_with(&fields.collect::<Vec<_>>(), &group);
        quote!(::flatwork::raw::Outline::Struct(#fields.into()))
    }

    fn variables(self) -> Vec<TokenStream> {
        (0..self.0.len()).map(|index| format_ident!("field_{index}").into_token_stream()).collect()
    }
}

fn nest(items: &[TokenStream]) -> TokenStream {
    nest_with(items, &|fields| quote!((#fields)))
}

/// As [`nest`], where `group` makes a tuple of its fields, which have commas between them.
fn nest_with(items: &[TokenStream], group: &dyn Fn(TokenStream) -> TokenStream) -> TokenStream {
    if let [only] = items {
        return only.clone();
    }
    let groups = groups(items).map(|items| nest_with(items, group));
    group(quote!(#(#groups),*))
}

/// Where each of `items` is in `tuple`, which has the shape that [`nest`] gives them.
fn places(tuple: TokenStream, items: &[TokenStream]) -> Vec<TokenStream> {
    if items.len() == 1 {
        return vec![tuple];
    }
    let indices = (0..).map(Index::from);
    groups(items).zip(indices).flat_map(|(group, index)| places(quote!(#tuple.#index), group)).collect()
}

fn groups(items: &[TokenStream]) -> impl Iterator<Item = &[TokenStream]> {
    items.chunks(items.len().div_ceil(WIDEST_TUPLE).max(1))
}
