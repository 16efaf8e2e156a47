//! The two passes of a counting sort, which finds the positions that sort integers of a small range.

use super::{Keys, word::Word};
use crate::simd::prefetch;
use std::sync::atomic::{AtomicU64, Ordering};

impl Keys<'_> {
    /// Whether they are integers, as those that are counted must be.
    pub fn are_integers(self) -> bool {
        !self.order.is_float()
    }

    /// Counts the keys of each rank, from the `least` of [`Keys::extremes`] up.
    ///
    /// # Panics
    /// If a key has no counter.
    pub fn count(self, least: i64, counts: &mut [u32]) {
        counts.fill(0);
        self.for_each_above(least, |_, above| counts[above] += 1);
    }

    /// Writes the position of each key, counted from `first`, to the next slot for its rank. Threads may share `out`.
    ///
    /// # Panics
    /// If a key has no slot in `out`.
    pub fn place(self, least: i64, first: usize, next_slots: &mut [u32], out: &[AtomicU64]) {
        self.for_each_above(least, |position, above| {
            let slot = next_slots[above] as usize;
            next_slots[above] += 1;
            out[slot].store((first + position) as u64, Ordering::Relaxed);
            // The hardware does not follow so many streams of writes.
            if let Some(next_line) = out.get(slot + 8..slot + 9) {
                prefetch(next_line);
            }
        });
    }

    /// Visits each position, with how far its key is above the one whose rank is `least`.
    #[inline(always)]
    fn for_each_above(self, least: i64, mut visit: impl FnMut(usize, usize)) {
        assert!(self.are_integers());
        with_word!(self.width, W => {
            let least = self.order.mirror(W::wrap(least));
            for (position, bits) in self.bits::<W>().iter().enumerate() {
                visit(position, bits.minus(least).cast_unsigned() as usize);
            }
        })
    }
}
