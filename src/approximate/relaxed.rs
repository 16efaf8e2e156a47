//! Relaxed dependencies.

use crate::prelude::*;

/// Lets the steps of a sequential loop read stale values, so that they can run together.
///
/// The steps are taken in blocks. Those of one block all read the state as it was before the block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relaxed {
    /// The share of the steps that make one block, from 0 to 1; any other is an error. At 0, the default, each step
    /// sees all those before it, and at 1 it sees none.
    pub share: f64,
}

impl Default for Relaxed {
    fn default() -> Self {
        Self::OFF
    }
}

impl Relaxed {
    /// No step reads a stale value.
    pub const OFF: Self = Self { share: 0.0 };

    /// A [`fold`](Arr::fold) whose step has two parts: `propose` finds an item's update from a state that may be stale,
    /// and `apply` puts the updates of a block into the state.
    ///
    #[doc = example!(
        "# use flatwork::approximate::Relaxed;",
        "// Stochastic gradient descent towards the mean.",
        "let descend = |relaxed: Relaxed| {",
        "    eval(&[4.0, 8.0], |xs| relaxed.fold(xs, 0.0, |w, x| 0.5 * (x - w), |w, steps| w + steps.sum()))",
        "};",
        "assert_eq!((descend(Relaxed::OFF)?, descend(Relaxed { share: 1.0 })?), (5.0, 6.0));"
    )]
    #[track_caller]
    pub fn fold<T: Element, S: Element, U: IntoStaged>(
        self,
        items: Arr<T>,
        init: impl IntoStaged<Element = S>,
        propose: impl Fn(Of<S>, Of<T>) -> U,
        apply: impl Fn(Of<S>, Arr<U::Element>) -> Of<S>,
    ) -> Of<S> {
        let share = ensure(lit((0.0..=1.0).contains(&self.share)), "`share` must be from 0 to 1", lit(self.share));
        let block = (share * items.len().cast::<f64>()).round().cast::<usize>().max(1);
        items.chunks(block).fold(init, |state, block| apply(state, block.map(|item| propose(state, item))))
    }

    /// Replaces each element in turn by `update(values, position)`. Off, that is a sweep of Gauss and Seidel's method,
    /// and with a share of 1, of Jacobi's.
    ///
    /// Outside any map, a block of scalars or tuples costs its own updates. Otherwise each block stores all the values.
    ///
    #[doc = example!(
        "# use flatwork::approximate::Relaxed;",
        "let add_last = |xs: Arr<i32>, i: Exp<u32>| xs.at(i) + xs.get(i.cast::<i64>() - 1).unwrap_or(0);",
        "let sweep = |relaxed: Relaxed| eval(&[1, 1, 1, 1], |xs| relaxed.sweep(xs, add_last));",
        "assert_eq!(sweep(Relaxed::OFF)?.to_vec(), [1, 2, 3, 4]);",
        "assert_eq!(sweep(Relaxed { share: 0.5 })?.to_vec(), [1, 2, 3, 2]);"
    )]
    #[track_caller]
    pub fn sweep<T: Element>(self, values: Arr<T>, update: impl Fn(Arr<T>, Exp<u32>) -> Of<T>) -> Arr<T> {
        self.fold(values.indices(), values, |values, i| (i, update(values, i)), |values, new| new.scatter(values))
    }
}
