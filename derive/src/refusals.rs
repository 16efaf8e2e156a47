//! The types that cannot be stored as columns, and what to write in their place.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Data, DeriveInput, Error, Field, Ident, Result, Type};

const UNION: &str = "a union cannot be a flatwork element: use an enum, which records the variant that it holds";
const NO_VARIANTS: &str = "an enum with no variants cannot be a flatwork element: add a variant";
const BORROWS: &str =
    "a flatwork element cannot borrow: own the data, in a `Vec` or in a `PArray`, which is cheap to clone";
const RECURSIVE: &str =
    "a flatwork element cannot contain itself: keep the nodes in one array, and link them by `u32` positions";

/// The types of all its fields, unless it is refused.
pub fn field_types(input: &DeriveInput) -> Result<Vec<&Type>> {
    let fields: Vec<&Field> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) if data.variants.is_empty() => return Err(Error::new_spanned(&input.ident, NO_VARIANTS)),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(data) => return Err(Error::new_spanned(data.union_token, UNION)),
    };
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    for ty in &types {
        if let Some(message) = objection(ty.to_token_stream(), &input.ident) {
            return Err(Error::new_spanned(ty, message));
        }
    }
    input.generics.lifetimes().next().map_or(Ok(types), |lifetime| Err(Error::new_spanned(lifetime, BORROWS)))
}

/// What is wrong with a field of the type named `owner`, as far as its spelling tells.
fn objection(ty: TokenStream, owner: &Ident) -> Option<&'static str> {
    // `other::Foo` is not the `Foo` that is being defined.
    let mut is_qualified = false;
    ty.into_iter().find_map(|token| {
        let ends_path_prefix =
            matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':' && mark.spacing() == Spacing::Alone);
        let is_qualified = std::mem::replace(&mut is_qualified, ends_path_prefix);
        match token {
            TokenTree::Group(group) => objection(group.stream(), owner),
            TokenTree::Punct(mark) if matches!(mark.as_char(), '&' | '\'') => Some(BORROWS),
            TokenTree::Ident(name) if !is_qualified && (name == *owner || name == "Self") => Some(RECURSIVE),
            _ => None,
        }
    })
}
