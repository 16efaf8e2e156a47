//! An enum `Foo` is a tag and a tuple of fields per variant. It is staged as `Exp<Foo>`, and matched as `FooCase`.

use crate::item::{Item, inherited};
use crate::{record::Record, storage};
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{DataEnum, Ident, Index};

struct Variant<'a> {
    source: &'a syn::Variant,
    record: Record<'a>,
    /// Its position among the variants, whatever its discriminant is.
    tag: Literal,
    /// Its position among the parts of the enum, of which the tag is the first.
    part: Index,
    /// Its name and fields: after `Foo::` or `FooCase::`, a pattern or an expression.
    named: TokenStream,
    tuple: TokenStream,
}

pub fn expand(item: &Item, data: &DataEnum) -> TokenStream {
    let variants = data.variants.iter().enumerate().map(|(index, source)| {
        let record = Record(&source.fields);
        let (name, braced) = (&source.ident, record.braced());
        let (tag, part) = (Literal::usize_unsuffixed(index), Index::from(1 + index));
        Variant { source, record, tag, part, named: quote!(#name #braced), tuple: record.tuple() }
    });
    let variants: Vec<_> = variants.collect();
    TokenStream::from_iter([twin(item, &variants), element(item, &variants), stored(item, &variants)])
}

fn twin(item: &Item, variants: &[Variant]) -> TokenStream {
    let (name, params, bounds) = (item.twin_name("Case"), &item.generics, &item.generics.where_clause);
    let (ty, twin_ty) = (item.ty(), item.with_arguments(&name));
    let definitions = variants.iter().map(|Variant { source, record, .. }| {
        let (attributes, name) = (inherited(&source.attrs, &["doc", "non_exhaustive"]), &source.ident);
        let fields = record.staged_fields();
        quote!(#attributes #name #fields)
    });
    let node = match_variant(
        quote!(self),
        &name,
        variants,
        |Variant { tag, tuple, .. }| quote!(::flatwork::raw::variant_node::<#ty>(#tag, ::flatwork::IntoStaged::node(#tuple))),
    );
    let twin = item.twin(&name, quote!(enum #name #params #bounds { #(#definitions),* }), node);

    let case = match_tag(
        quote!(tag),
        variants,
        |Variant { named, tuple, .. }| quote!(let #tuple = ::flatwork::Staged::from_node(fields); #name::#named),
    );
    let case = quote! {
        type Case = #twin_ty;
        fn case(tag: usize, fields: ::flatwork::raw::Node) -> #twin_ty { #case }
    };
    let case = item.implement(quote!(::flatwork::Variants), &ty, case);
    quote!(#twin #case)
}

fn element(item: &Item, variants: &[Variant]) -> TokenStream {
    let name = item.name();
    let to_value = match_variant(
        quote!(self),
        name,
        variants,
        |Variant { tag, tuple, .. }| quote!(::flatwork::raw::variant_value::<Self>(#tag, ::flatwork::Arg::value(#tuple))),
    );
    let from_fields = match_tag(
        quote!(tag),
        variants,
        |Variant { named, tuple, .. }| quote!(let #tuple = ::flatwork::Output::from_value(fields); #name::#named),
    );
    let from_value = quote!(let (tag, fields) = ::flatwork::raw::chosen_variant(value); #from_fields);
    let give_up = match_variant(quote!(self), name, variants, |variant| variant.record.give_up());
    item.element(
        quote!(
            type Staged = ::flatwork::Exp<Self>;
        ),
        [to_value, from_value, give_up],
    )
}

fn stored(item: &Item, variants: &[Variant]) -> TokenStream {
    let name = item.name();
    let tag_ty = if u8::try_from(variants.len() - 1).is_ok() { quote!(u8) } else { quote!(u32) };
    let write_chosen = match_variant(quote!(item), name, variants, |Variant { record, tag, part, .. }| {
        let write = record.write(quote!(writer.#part));
        quote!(#write #tag)
    });
    let write_others = variants.iter().map(|Variant { record, tag, part, .. }| {
        let ty = record.ty();
        quote!(if tag != #tag { <#ty as ::flatwork::Stored>::write_blank(&mut writer.#part); })
    });
    let write = quote!(let tag = #write_chosen; writer.0.push(tag); #(#write_others)*);
    let read = match_tag(
        quote!(reader.0[index]),
        variants,
        |Variant { part, named, tuple, .. }| quote!(let #tuple = ::flatwork::Stored::read(&reader.#part, index); #name::#named),
    );
    let parts: Vec<_> = [tag_ty].into_iter().chain(variants.iter().map(|variant| variant.record.ty())).collect();
    storage::implement(item, &parts, write, read)
}

/// A `match` on a value of the enum `name`, whose arms have the variables of its fields.
///
/// `Self` would not do for the name: `Self::Reader` may be a variant or an associated type.
fn match_variant(
    value: TokenStream,
    name: &Ident,
    variants: &[Variant],
    arm: impl Fn(&Variant) -> TokenStream,
) -> TokenStream {
    let (patterns, arms) = (variants.iter().map(|variant| &variant.named), variants.iter().map(arm));
    quote!(match #value { #(#name::#patterns => { #arms })* })
}

/// A `match` on a tag.
fn match_tag(tag: TokenStream, variants: &[Variant], arm: impl Fn(&Variant) -> TokenStream) -> TokenStream {
    let (last, others) = variants.split_last().expect("an enum with no variants is refused");
    let (tags, arms, last) = (others.iter().map(|variant| &variant.tag), others.iter().map(&arm), arm(last));
    quote!(match #tag { #(#tags => { #arms })* _ => { #last } })
}
