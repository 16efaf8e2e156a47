//! What an element type says beyond its layout: the names of its fields, and which of its tuples are options.

use flatwork_segmented::{ScalarType, Type};

/// An element type as its author wrote it.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// A number or a `bool`.
    Scalar(ScalarType),
    /// A `Vec`.
    List(Box<Outline>),
    /// An `Option`.
    Option(Box<Outline>),
    /// A struct, or a tuple, whose fields are named by their positions.
    Struct(Box<Fields>),
    /// An enum, laid out as this.
    Enum(Type),
}

/// The fields of a struct, grouped as they are stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Fields {
    /// One field, with its name.
    One(String, Outline),
    /// Those that make a tuple.
    Group(Vec<Fields>),
}

impl Outline {
    /// A struct that is stored as the tuple of its fields.
    pub fn record<Name: ToString>(fields: impl IntoIterator<Item = (Name, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, field)| Fields::One(name.to_string(), field));
        Self::Struct(Box::new(Fields::Group(fields.collect())))
    }

    /// The type as if it had no names and no options.
    fn plain(ty: &Type) -> Self {
        match ty {
            Type::Scalar(ty) => Self::Scalar(*ty),
            Type::Tuple(fields) => Self::record(fields.iter().map(Self::plain).enumerate()),
            Type::Array(element) => Self::List(Box::new(Self::plain(element))),
        }
    }

    /// Its layout.
    pub fn ty(&self) -> Type {
        match self {
            Self::Scalar(ty) => Type::Scalar(*ty),
            Self::List(element) => element.ty().array(),
            Self::Option(payload) => Type::tuple([Type::BOOL, payload.ty()]),
            Self::Struct(fields) => fields.ty(),
            Self::Enum(ty) => ty.clone(),
        }
    }

    /// For each scalar in its type, the fields that lead there, as in `.hidden.weight` or `.0.1`.
    pub fn paths(&self) -> Vec<String> {
        let under =
            |(name, field): (&str, &Self)| Vec::from_iter(field.paths().iter().map(|path| format!(".{name}{path}")));
        match self {
            Self::Scalar(_) => vec![String::new()],
            Self::List(element) => element.paths(),
            Self::Struct(fields) => fields.listed().into_iter().flat_map(under).collect(),
            Self::Option(_) | Self::Enum(_) => Self::plain(&self.ty()).paths(),
        }
    }
}

impl Fields {
    /// Each field with its name, in order.
    pub fn listed(&self) -> Vec<(&str, &Outline)> {
        match self {
            Self::One(name, field) => vec![(name, field)],
            Self::Group(group) => group.iter().flat_map(Self::listed).collect(),
        }
    }

    fn ty(&self) -> Type {
        match self {
            Self::One(_, field) => field.ty(),
            Self::Group(group) => Type::tuple(group.iter().map(Self::ty)),
        }
    }
}
