//! A struct `Foo` is its tuple of fields, and is staged as `FooExp`.

use crate::{item::Item, record::Record, storage};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Fields, parse_quote};

pub fn expand(item: &Item, fields: &Fields) -> TokenStream {
    let record = Record(fields);
    TokenStream::from_iter([twin(item, record), element(item, record), stored(item, record), numeric(item, record)])
}

fn twin(item: &Item, record: Record) -> TokenStream {
    let (name, params, bounds) = (item.twin_name("Exp"), &item.generics, &item.generics.where_clause);
    let (fields, braced, tuple) = (record.staged_fields(), record.braced(), record.tuple());
    let definition = match record.0 {
        Fields::Named(_) => quote!(struct #name #params #bounds #fields),
        _ => quote!(struct #name #params #fields #bounds;),
    };
    let twin = item.twin(&name, definition, quote!(let Self #braced = self; ::flatwork::IntoStaged::node(#tuple)));
    let from_node = quote! {
        fn from_node(node: ::flatwork::raw::Node) -> Self {
            let #tuple = ::flatwork::Staged::from_node(node);
            Self #braced
        }
    };
    let staged = item.implement(quote!(::flatwork::Staged), &item.with_arguments(&name), from_node);
    quote!(#twin #staged)
}

fn element(item: &Item, record: Record) -> TokenStream {
    let (braced, tuple, give_up) = (record.braced(), record.tuple(), record.give_up());
    let conversions = [
        quote!(let Self #braced = self; ::flatwork::Arg::value(#tuple)),
        quote!(let #tuple = ::flatwork::Output::from_value(value); Self #braced),
        quote!(let Self #braced = self; #give_up),
    ];
    let (staged, outline) = (item.with_arguments(&item.twin_name("Exp")), record.outline());
    let members = quote! {
        type Staged = #staged;
        fn outline() -> ::flatwork::raw::Outline { #outline }
    };
    item.element(members, conversions)
}

fn stored(item: &Item, record: Record) -> TokenStream {
    let (braced, tuple, write) = (record.braced(), record.tuple(), record.write(quote!(writer.0)));
    let read = quote!(let #tuple = ::flatwork::Stored::read(&reader.0, index); Self #braced);
    storage::implement(item, &[record.ty()], quote!(let Self #braced = item; #write), read)
}

/// It applies only where all fields hold one number type: for any other struct its bound is false.
fn numeric(item: &Item, record: Record) -> TokenStream {
    let (ty, tuple) = (item.ty(), record.ty());
    let mut generics = item.generics_after(parse_quote!(__S: ::flatwork::Num));
    let all_numbers = parse_quote!(for<'any> <#tuple as ::flatwork::Arg>::Element: ::flatwork::Numeric<Scalar = __S>);
    generics.make_where_clause().predicates.push(all_numbers);
    let (params, _, bounds) = generics.split_for_impl();
    quote!(#[automatically_derived] impl #params ::flatwork::Numeric for #ty #bounds { type Scalar = __S; })
}
