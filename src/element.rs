//! What ties a Rust type to its handle inside a program.
//!
//! Inference rests on four rules.
//!
//! 1. Scalars get each trait from one blanket impl (`impl<T: Scalar> _ for T`), never from an impl per type. Only
//!    then does a bare `0` stage to `Exp<{integer}>` and learn its type later.
//! 2. [`Element`] and [`Staged`] name each other, so either one determines the other.
//! 3. Whatever flows into an operation is [`IntoStaged`]; whatever flows out, or into a closure, is [`Staged`].
//! 4. The type of every closure parameter follows from the receiver or from an argument that is not a closure.

use crate::outline::Outline;
use crate::recording::Node;
use crate::{Arg, Int, Num, Output, Scalar};
use flatwork_segmented::{Stored, for_each_tuple};
use std::marker::PhantomData;

/// A type that arrays hold and programs compute with: unit, a scalar, a tuple, `Option` or `Vec` of elements, or a
/// struct or enum with [`#[derive(Element)]`](macro@crate::Element).
#[diagnostic::on_unimplemented(note = "use a scalar, tuple, `Vec` or `Option`, or add `#[derive(Element)]`")]
pub trait Element: Stored<Host: Arg<Element = Self>> + Arg<Element = Self> + Output {
    /// Its handle inside a program.
    type Staged: Staged<Element = Self>;

    /// Its names and options. An enum has none to give.
    #[doc(hidden)]
    fn outline() -> Outline {
        Outline::Enum(Self::ty())
    }
}

/// A handle, a literal, or a tuple of any mixture of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used inside a flatwork program",
    note = "pass host arrays as arguments, or wrap them in `constant`"
)]
pub trait IntoStaged: Sized {
    /// The type of the value that it stands for.
    type Element: Element;

    #[doc(hidden)]
    fn node(self) -> Node;
}

/// A `Copy` handle to a value of the program that is being compiled.
pub trait Staged: Copy + IntoStaged<Element: Element<Staged = Self>> {
    #[doc(hidden)]
    fn from_node(node: Node) -> Self;
}

/// The staged form of an element type: `Of<(u32, Vec<f32>)>` is `(Exp<u32>, Arr<f32>)`.
pub type Of<T> = <T as Element>::Staged;

/// What a program returns for an element type: `HostOf<(u32, Vec<f32>)>` is `(u32, PArray<f32>)`.
pub type HostOf<T> = <T as Stored>::Host;

/// Scalars, and tuples of them in lexicographic order.
///
/// A derived type whose fields are all `Ordered` may implement it too, and then has the order that
/// `#[derive(PartialOrd)]` gives it when no discriminant is written out.
pub trait Ordered: Element {}

/// Arrays, tuples and structs, nested to any depth, of one number type.
pub trait Numeric: Element {
    /// That number type.
    type Scalar: Num;
}

/// An integer of any type, staged or literal.
#[diagnostic::on_unimplemented(
    message = "an index or a size must be an integer, not `{Self}`",
    note = "convert it with `.cast::<usize>()`"
)]
pub trait Index: IntoStaged {}

/// A staged scalar or enum.
pub struct Exp<T>(Node, PhantomData<fn() -> T>);

/// A staged `Vec<T>`.
pub struct Arr<T>(Node, PhantomData<fn() -> T>);

/// A staged `Option<T>`.
pub struct Opt<T>(Node, PhantomData<fn() -> T>);

macro_rules! handle {
    ($Handle:ident for $element:ty where T: $Bound:path) => {
        impl<T: $Bound> IntoStaged for $Handle<T> {
            type Element = $element;

            fn node(self) -> Node {
                self.0
            }
        }

        impl<T: $Bound> Staged for $Handle<T> {
            fn from_node(node: Node) -> Self {
                Self(node, PhantomData)
            }
        }

        impl<T> Clone for $Handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $Handle<T> {}
    };
}
handle!(Exp for T where T: Element<Staged = Exp<T>>);
handle!(Arr for Vec<T> where T: Element);
handle!(Opt for Option<T> where T: Element);

#[diagnostic::do_not_recommend]
impl<T: Scalar> Element for T {
    type Staged = Exp<T>;

    fn outline() -> Outline {
        Outline::Scalar(T::TYPE)
    }
}

impl<T: Element> Element for Vec<T> {
    type Staged = Arr<T>;

    fn outline() -> Outline {
        Outline::List(Box::new(T::outline()))
    }
}

impl<T: Element> Element for Option<T> {
    type Staged = Opt<T>;

    fn outline() -> Outline {
        Outline::Option(Box::new(T::outline()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> IntoStaged for T {
    type Element = T;

    fn node(self) -> Node {
        Node::literal(self.into())
    }
}

impl<T: Scalar> Ordered for T {}
#[diagnostic::do_not_recommend]
impl<T: Int> Index for T {}
#[diagnostic::do_not_recommend]
impl<T: Int> Index for Exp<T> {}

impl<T: Num> Numeric for T {
    type Scalar = T;
}

impl<T: Numeric> Numeric for Vec<T> {
    type Scalar = T::Scalar;
}

macro_rules! element_tuple {
    ($($T:ident $i:tt),*) => {
        impl<$($T: Element),*> Element for ($($T,)*) {
            type Staged = ($($T::Staged,)*);

            fn outline() -> Outline {
                Outline::record::<usize>([$(($i, $T::outline())),*])
            }
        }

        impl<$($T: IntoStaged),*> IntoStaged for ($($T,)*) {
            type Element = ($($T::Element,)*);

            fn node(self) -> Node {
                Node::tuple(&[$(self.$i.node()),*])
            }
        }

        impl<$($T: Staged),*> Staged for ($($T,)*) {
            #[allow(unused_variables, clippy::unused_unit, reason = "unit has no fields")]
            fn from_node(node: Node) -> Self {
                ($($T::from_node(node.field($i)),)*)
            }
        }

        impl<$($T: Ordered),*> Ordered for ($($T,)*) {}
    };
}
element_tuple!();
for_each_tuple!(element_tuple);

macro_rules! numeric_tuple {
    ($($T:ident $i:tt),*) => {
        impl<S: Num, $($T: Numeric<Scalar = S>),*> Numeric for ($($T,)*) {
            type Scalar = S;
        }
    };
}
for_each_tuple!(numeric_tuple);
