//! The user's type, and what is generated alike for a struct and for an enum.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, DeriveInput, GenericParam, Generics, Ident, Type, parse_quote};

pub struct Item<'a> {
    input: &'a DeriveInput,
    field_types: Vec<&'a Type>,
    /// The user's, with what the generated code assumes: see [`Item::requirements`].
    pub generics: Generics,
}

impl<'a> Item<'a> {
    pub fn new(input: &'a DeriveInput, field_types: Vec<&'a Type>) -> Self {
        let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
        let mut generics = of_elements(&input.generics);
        let bounds = &mut generics.make_where_clause().predicates;
        bounds.push(parse_quote!(for<'any> #name #arguments: ::core::clone::Clone));
        for ty in &field_types {
            bounds.push(parse_quote!(for<'any> #ty: ::flatwork::raw::NonRecursiveField));
        }
        Self { input, field_types, generics }
    }

    /// Checks that it is `Clone`, and that it can store each field.
    ///
    /// All other generated code assumes so, in bounds that `for<'any>` keeps the compiler from checking. A mistake is
    /// then one error, at the user's field, and not one for each place where the field is used.
    pub fn requirements(&self) -> TokenStream {
        let (generics, ty, fields) = (of_elements(&self.input.generics), self.ty(), &self.field_types);
        let (params, _, bounds) = generics.split_for_impl();
        quote! {
            const _: () = {
                #[allow(clippy::multiple_bound_locations)]
                fn _requirements #params () #bounds {
                    ::flatwork::raw::require_clone::<#ty>();
                    #(::flatwork::raw::require_field::<#fields>();)*
                }
            };
        }
    }

    pub fn name(&self) -> &Ident {
        &self.input.ident
    }

    /// The user's type, with its arguments.
    pub fn ty(&self) -> TokenStream {
        self.with_arguments(self.name())
    }

    /// A type that has the same parameters as the user's.
    pub fn with_arguments(&self, name: &Ident) -> TokenStream {
        let (_, arguments, _) = self.generics.split_for_impl();
        quote!(#name #arguments)
    }

    /// Its generics, after one more parameter.
    pub fn generics_after(&self, param: GenericParam) -> Generics {
        let mut generics = self.generics.clone();
        generics.params.insert(0, param);
        generics
    }

    /// `impl #interface for #ty { #body }`, for all the parameters of the user's type.
    pub fn implement(&self, interface: TokenStream, ty: &TokenStream, body: TokenStream) -> TokenStream {
        let (params, _, bounds) = self.generics.split_for_impl();
        quote!(#[automatically_derived] impl #params #interface for #ty #bounds { #body })
    }

    /// The name of its twin: the same type with staged fields.
    pub fn twin_name(&self, suffix: &str) -> Ident {
        format_ident!("{}{suffix}", self.name(), span = self.name().span())
    }

    /// Defines the twin, which is `Copy` and stands for the user's type as the `Node` that `node` makes of `self`.
    pub fn twin(&self, name: &Ident, definition: TokenStream, node: TokenStream) -> TokenStream {
        let (attributes, visibility) = (inherited(&self.input.attrs, &["non_exhaustive"]), &self.input.vis);
        let summary = format!("[`{}`] with staged fields, as a program sees it.", self.name());
        let (ty, twin) = (self.ty(), self.with_arguments(name));
        let stages = quote! {
            type Element = #ty;
            fn node(self) -> ::flatwork::raw::Node { #node }
        };
        let impls = [
            self.implement(
                quote!(::core::clone::Clone),
                &twin,
                quote!(
                    fn clone(&self) -> Self {
                        *self
                    }
                ),
            ),
            self.implement(quote!(::core::marker::Copy), &twin, quote!()),
            self.implement(quote!(::flatwork::IntoStaged), &twin, stages),
        ];
        quote!(#[doc = #summary] #[allow(clippy::type_complexity)] #attributes #visibility #definition #(#impls)*)
    }

    /// Makes it an element that passes in and out of programs.
    ///
    /// `members` are those of `Element`. `to_value` makes a `Value` of `self`, `from_value` undoes that, and `give_up`
    /// hands its buffers to `spare`.
    pub fn element(&self, members: TokenStream, [to_value, from_value, give_up]: [TokenStream; 3]) -> TokenStream {
        let ty = self.ty();
        let arg = |value| {
            quote! {
                type Element = #ty;
                fn value<'a>(self) -> ::flatwork::raw::Value<'a> where Self: 'a { #value }
            }
        };
        let borrowed = quote!(::flatwork::Arg::value(<#ty as ::core::clone::Clone>::clone(self)));
        let output = quote! {
            fn from_value(value: ::flatwork::raw::Value<'static>) -> Self { #from_value }
            fn give_up(&mut self, spare: &mut ::flatwork::raw::Spare) { #give_up }
        };
        // Otherwise the message about a wrong argument lists the library's own derived types.
        let unlisted = quote!(#[diagnostic::do_not_recommend]);
        TokenStream::from_iter([
            self.implement(quote!(::flatwork::Element), &ty, members),
            unlisted.clone(),
            self.implement(quote!(::flatwork::Arg), &ty, arg(to_value)),
            unlisted,
            self.implement(quote!(::flatwork::Arg), &quote!(&#ty), arg(borrowed)),
            self.implement(quote!(::flatwork::Output), &ty, output),
        ])
    }
}

/// `generics`, with every type parameter bound to be an element.
fn of_elements(generics: &Generics) -> Generics {
    let mut bound = generics.clone();
    for param in generics.type_params().map(|param| &param.ident) {
        bound.make_where_clause().predicates.push(parse_quote!(#param: ::flatwork::Element));
    }
    bound
}

/// The attributes with one of these names, for the twin to have too.
pub fn inherited(attributes: &[Attribute], names: &[&str]) -> TokenStream {
    let kept = attributes.iter().filter(|attribute| names.iter().any(|name| attribute.path().is_ident(name)));
    quote!(#(#kept)*)
}
