//! Matching on the user's enums.

use crate::recording::{Node, stage};
use crate::{Element, Exp, IntoStaged, Of};

/// An enum that is an element, by `#[derive(Element)]`. Its handle is `Exp<Self>`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an enum with `#[derive(Element)]`")]
pub trait Variants: Element<Staged = Exp<Self>> {
    /// The same enum with staged fields: `ShapeCase` for `Shape`.
    type Case: IntoStaged<Element = Self>;

    #[doc(hidden)]
    fn case(tag: usize, fields: Node) -> Self::Case;
}

impl<T: Variants> Exp<T> {
    /// Stages `f` once per variant, so that `f` can be an ordinary, exhaustive `match`. An arm raises no error where
    /// it is not taken.
    ///
    #[doc = example!(
        "#[derive(Clone, Element)]",
        "enum Share { Whole, OneIn(u32) }",
        "let of_60 = |share: Exp<Share>| share.case(|share| match share {",
        "    ShareCase::Whole => lit(60),",
        "    ShareCase::OneIn(n) => 60 / n,",
        "});",
        "assert_eq!(eval(&[Share::OneIn(4), Share::Whole], |shares| shares.map(of_60))?.to_vec(), [15, 60]);"
    )]
    #[track_caller]
    pub fn case<U: IntoStaged>(self, f: impl Fn(T::Case) -> U) -> Of<U::Element> {
        stage(|s| s.case(s.id(self), |tag, fields| s.id(f(T::case(tag, s.node(fields))))))
    }
}
