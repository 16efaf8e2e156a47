//! What the code that `#[derive(Element)]` generates is made of. None of it is stable.
//!
//! A derived type has *parts*: a struct has one, its tuple of fields; an enum has a tag, and a tuple per variant.

use crate::{Arg, Output, Stored, arg::blank};
use flatwork_segmented::{Buffer, ScalarValue};
use std::slice;

pub use crate::outline::{Fields, Outline};
pub use crate::recording::Node;
pub use flatwork_segmented::{Column, Type, Value};

/// Buffers that a run may reuse.
pub type Spare = Vec<Buffer<'static>>;

/// What a derived type may have as a field: an element, with `PArray` in place of any outermost `Vec`.
///
/// Of two types that contain each other, the compiler says only that this requirement overflows: hence its name.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a flatwork element",
    label = "flatwork cannot store this",
    note = "use a scalar, tuple, `Vec`, `PArray` or `Option`, or add `#[derive(Element)]` to the field's type"
)]
pub trait NonRecursiveField: Stored + Arg + Output {}

#[diagnostic::do_not_recommend]
impl<T: Stored + Arg + Output> NonRecursiveField for T {}

/// Compiles only for the type of a field.
pub fn require_field<T: NonRecursiveField>() {}

/// Compiles only for a type that is `Clone`, as every element must be.
pub fn require_clone<T: Clone>() {}

/// The tuple of several parts, or the only part itself.
pub fn join_types<const N: usize>(parts: [Type; N]) -> Type {
    if let [only] = &parts[..] { only.clone() } else { Type::tuple(parts) }
}

/// As [`join_types`], for columns of one length.
pub fn join_columns<const N: usize>(parts: [Column<'static>; N]) -> Column<'static> {
    if let [only] = &parts[..] { only.clone() } else { Column::Tuples(parts[0].len(), parts.into()) }
}

/// Undoes [`join_columns`] of `count` parts.
pub fn split_column<'c, 'a>(column: &'c Column<'a>, count: usize) -> &'c [Column<'a>] {
    match column {
        Column::Tuples(_, parts) if count > 1 => parts,
        only => slice::from_ref(only),
    }
}

/// Stages a variant of the enum `T`.
pub fn variant_node<T: Stored>(tag: usize, fields: Node) -> Node {
    Node::variant(&T::ty(), tag, fields)
}

/// A variant of the enum `T`, on the host.
pub fn variant_value<T: Stored>(tag: usize, fields: Value) -> Value {
    let mut parts = blank(&T::ty());
    let (number, variants) = tag_and_variants(&mut parts);
    *number = ScalarValue::from_int(number.ty(), tag as i128);
    variants[tag] = fields;
    parts
}

/// Undoes [`variant_value`].
pub fn chosen_variant(mut value: Value) -> (usize, Value) {
    let (number, variants) = tag_and_variants(&mut value);
    let tag = number.bits() as usize;
    (tag, variants[tag].clone())
}

fn tag_and_variants<'v, 'a>(value: &'v mut Value<'a>) -> (&'v mut ScalarValue, &'v mut [Value<'a>]) {
    let Value::Tuple(parts) = value else { panic!("the value is not an enum") };
    let [Value::Scalar(tag), variants @ ..] = &mut parts[..] else { panic!("the value has no tag") };
    (tag, variants)
}
