//! Random choices that can be played back. Editing the record and playing it again is how a case shrinks.

use std::{cell::RefCell, ops::Range};

/// A source of choices. Callers put the simplest outcome at zero.
pub struct Dice(RefCell<State>);

struct State {
    /// With none, every roll past the end of the record is zero.
    rng: Option<fastrand::Rng>,
    record: Record,
    next: usize,
}

/// The rolls that were made.
#[derive(Clone, Default)]
pub struct Record {
    pub rolls: Vec<usize>,
    /// Runs of rolls that made one thing, and so may be cut out together.
    pub spans: Vec<Range<usize>>,
}

impl Dice {
    pub fn seeded(seed: u64) -> Self {
        Self(RefCell::new(State { rng: Some(fastrand::Rng::with_seed(seed)), record: Record::default(), next: 0 }))
    }

    pub fn replaying(rolls: Vec<usize>) -> Self {
        Self(RefCell::new(State { rng: None, record: Record { rolls, spans: Vec::new() }, next: 0 }))
    }

    pub fn into_record(self) -> Record {
        let State { mut record, next, .. } = self.0.into_inner();
        record.rolls.truncate(next);
        record
    }

    /// Marks the rolls of `make` as belonging together.
    pub fn span<R>(&self, make: impl FnOnce() -> R) -> R {
        let start = self.0.borrow().next;
        let made = make();
        let State { record, next, .. } = &mut *self.0.borrow_mut();
        record.spans.push(start..*next);
        made
    }

    /// A number in `0..n`.
    pub fn below(&self, n: usize) -> usize {
        let State { rng, record, next } = &mut *self.0.borrow_mut();
        if *next == record.rolls.len() {
            record.rolls.push(rng.as_mut().map_or(0, |rng| rng.usize(..n)));
        }
        *next += 1;
        record.rolls[*next - 1] % n
    }

    /// True `percent` times in a hundred.
    pub fn chance(&self, percent: usize) -> bool {
        self.below(100) >= 100 - percent
    }

    pub fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of the `options`, each as likely as its weight, unless the weights are all zero.
    pub fn weighted<T>(&self, mut options: impl Iterator<Item = (usize, T)> + Clone) -> Option<T> {
        let total: usize = options.clone().map(|(weight, _)| weight).sum();
        let (roll, mut passed) = (self.below(total.max(1)), 0);
        options.find_map(|(weight, option)| {
            passed += weight;
            (roll < passed).then_some(option)
        })
    }
}
