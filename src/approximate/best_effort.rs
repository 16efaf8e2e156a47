//! Best effort.

use crate::{ErrorKind, prelude::*, recording::stage};

/// Skips the elements of an iteration that have settled.
///
/// An element is *quiet* for as many rounds as have passed since its last update that was not settled. After `patience`
/// of those, it is only updated when their number plus its position is a multiple of `revisit`. So each round has its
/// share of the revisits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BestEffort {
    /// How many quiet rounds it takes to be skipped. An element with none is never skipped.
    pub patience: u32,
    /// A skipped element is still updated once in this many rounds. With 0 it never is. With 1, the default, nothing is
    /// skipped.
    pub revisit: u32,
}

impl Default for BestEffort {
    fn default() -> Self {
        Self::OFF
    }
}

impl BestEffort {
    /// Every element is updated in every round.
    pub const OFF: Self = Self { patience: 0, revisit: 1 };

    /// Whether it never skips.
    pub fn is_off(self) -> bool {
        self.revisit == 1
    }

    /// Whether to update the element at `position`, which has been quiet for so many rounds.
    ///
    #[doc = example!(
        "let policy = flatwork::approximate::BestEffort { patience: 2, revisit: 4 };",
        "assert_eq!(eval(10, |n| range(n).filter(|quiet| policy.is_due(lit(1), quiet)))?.to_vec(), [0, 1, 3, 7]);"
    )]
    #[track_caller]
    pub fn is_due(self, position: Exp<u32>, quiet: Exp<u32>) -> Exp<bool> {
        let is_awake = quiet.lt(self.patience.max(1));
        match self.revisit {
            0 => is_awake,
            1 => lit(true),
            revisit => is_awake | (quiet.wrapping_add(position) % revisit).eq(0),
        }
    }

    /// One round, for a loop of your own: the next values, and the rounds for which each has been quiet.
    ///
    /// `update` takes the positions that are due, and gives a value for each. `is_settled` takes an old value and the
    /// new one. A round costs the updates that are due, and a few cheap passes over all elements.
    ///
    #[doc = example!(
        "let policy = flatwork::approximate::BestEffort { patience: 1, revisit: 0 };",
        "let (values, quiet) = eval((&[8, 8, 0], &[0, 1, 0]), |(xs, quiet)| {",
        "    policy.round((xs, quiet), |due| xs.gather(due) / 2, |old, new| old.eq(new))",
        "})?;",
        "assert_eq!((values.to_vec(), quiet.to_vec()), (vec![4, 8, 0], vec![0, 2, 1]));"
    )]
    #[track_caller]
    pub fn round<T: Element>(
        self,
        (values, quiet): (Arr<T>, Arr<u32>),
        update: impl Fn(Arr<u32>) -> Arr<T>,
        is_settled: impl Fn(Of<T>, Of<T>) -> Exp<bool>,
    ) -> (Arr<T>, Arr<u32>) {
        let count = |(old, new, quiet): Of<(T, T, u32)>| select(is_settled(old, new), quiet + 1, 0);
        if self.is_off() {
            let new = update(values.indices());
            return (new, zip((values, new, quiet)).map(count));
        }
        let due = values.indices().zip(quiet).filter(|(i, quiet)| self.is_due(i, quiet)).unzip().0;
        let new = update(due);
        let counts = zip((values.gather(due), new, quiet.gather(due))).map(count);
        (due.zip(new).scatter(values), due.zip(counts).scatter(quiet + 1))
    }

    /// Repeats a [`round`](Self::round) until every element in it is settled or skipped. It gives the last values and
    /// the number of rounds, and it is an error if `max_rounds` are not enough.
    ///
    /// `update` takes all the values and one position.
    ///
    #[doc = example!(
        "# use flatwork::approximate::BestEffort;",
        "let roots = eval(&[1.0, 4.0, 1e6], |squares| {",
        "    let newton = |xs: Arr<f64>, i| (xs.at(i) + squares.at(i) / xs.at(i)) / 2.0;",
        "    BestEffort { patience: 1, revisit: 0 }.until_settled(squares, 100, newton, |old, new| old.eq(new)).0",
        "})?;",
        "assert_eq!(roots.to_vec(), [1.0, 2.0, 1000.0]);"
    )]
    #[track_caller]
    pub fn until_settled<T: Element>(
        self,
        init: Arr<T>,
        max_rounds: impl IntoStaged<Element = u32>,
        update: impl Fn(Arr<T>, Exp<u32>) -> Of<T>,
        is_settled: impl Fn(Of<T>, Of<T>) -> Exp<bool>,
    ) -> (Arr<T>, Exp<u32>) {
        let (max_rounds, is_moving) = (lit(max_rounds), |quiet: Arr<u32>| quiet.min().eq(0));
        let ((values, quiet), rounds) = while_loop(
            ((init, repeat(0u32, init.len())), 0u32),
            |((_, quiet), rounds)| is_moving(quiet) & rounds.lt(max_rounds),
            |((values, quiet), rounds)| {
                (self.round((values, quiet), |due| due.map(|i| update(values, i)), &is_settled), rounds + 1)
            },
        );
        let message = "some elements had not settled after {} rounds";
        let has_settled = !is_moving(quiet);
        stage(|s| {
            s.require(s.id((values, rounds)), s.id(has_settled), ErrorKind::NotConverged, message, &[s.id(rounds)])
        })
    }
}
