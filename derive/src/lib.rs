//! `#[derive(Element)]`. Use it through `flatwork`, which the generated code names.
//!
//! A struct is its tuple of fields, and an enum is a tag and one such tuple per variant. The generated code only takes
//! values apart into those tuples and puts them together again; the implementations for tuples do the rest.

mod enums;
mod item;
mod record;
mod refusals;
mod storage;
mod structs;

use item::Item;
use proc_macro2::TokenStream;
use syn::{Data, DeriveInput, Error, Result, parse_macro_input};

/// Makes a struct or an enum an element type, which arrays store as columns and programs compute with.
///
/// The type must be `Clone`, and each field an element type or a `PArray`.
///
/// - A struct `Foo` is staged as `FooExp`: the same struct, with staged fields.
/// - An enum `Foo` is staged as `Exp<Foo>`. `FooCase` is the same enum with staged fields: it makes one, and
///   `Exp::case` gives it to `match` on.
#[proc_macro_derive(Element)]
pub fn derive_element(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let item = Item::new(input, refusals::field_types(input)?);
    let implementations = match &input.data {
        Data::Struct(data) => structs::expand(&item, &data.fields),
        Data::Enum(data) => enums::expand(&item, data),
        Data::Union(_) => unreachable!("unions are refused"),
    };
    Ok(TokenStream::from_iter([item.requirements(), implementations]))
}
