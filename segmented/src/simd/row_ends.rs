//! A descriptor's cache of the bits at which its rows end, which spares the flat schedule a store for each row.

use crate::Offsets;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Building the bits costs about what a few passes without them waste.
const PASSES_BEFORE_BUILDING: usize = 4;
/// Enough for a whole vector of words to be read from any bit.
const SPARE_WORDS: usize = 10;

/// Shared by the clones and slices of a ragged descriptor. It takes a bit for each element.
pub(crate) struct RowEnds {
    /// The rows of the whole descriptor, and its first offset.
    rows: usize,
    first: usize,
    /// The elements of the whole descriptor that have been cut without the bits.
    missed: AtomicUsize,
    bits: OnceLock<Vec<u64>>,
}

impl RowEnds {
    pub(crate) fn new(rows: usize, first: usize) -> Self {
        Self { rows, first, missed: AtomicUsize::new(0), bits: OnceLock::new() }
    }

    /// The bits, if they are built, and the one at which `row` of `offsets` starts. `elements` is how many are wanted.
    ///
    /// Only use of the whole descriptor counts towards building them, so a small slice never pays for the whole.
    #[inline]
    pub(super) fn get(&self, offsets: Offsets, row: usize, elements: usize) -> Option<(&[u64], usize)> {
        if self.bits.get().is_none() && offsets.rows() == self.rows {
            let (missed, due) = (self.missed.fetch_add(elements, Ordering::Relaxed), offsets.total());
            // Only the call that crosses the line builds; other threads go on without waiting for it.
            if (missed..missed + elements).contains(&due.saturating_mul(PASSES_BEFORE_BUILDING)) {
                self.build(offsets);
            }
        }
        Some((self.bits.get()?, first(offsets) - self.first + offsets.start(row)))
    }

    #[cold]
    fn build(&self, offsets: Offsets) {
        let (mut bits, words) = (Vec::new(), offsets.total() / 64 + SPARE_WORDS);
        if bits.try_reserve_exact(words).is_ok() {
            bits.resize(words, 0);
            match offsets {
                Offsets::Regular { .. } => unreachable!("only a ragged descriptor has a cache"),
                Offsets::U32(offsets) => mark(offsets, &mut bits),
                Offsets::U64(offsets) => mark(offsets, &mut bits),
            }
            self.bits.get_or_init(|| bits);
        }
    }
}

fn mark<T: Copy + Into<u64>>(offsets: &[T], bits: &mut [u64]) {
    let first = offsets[0].into();
    let (mut index, mut word) = (0, 0);
    for &end in &offsets[offsets.partition_point(|&end| end.into() == first)..] {
        // The word stays in a register, so that a row does not wait for the store of the row before.
        let last = (end.into() - first - 1) as usize;
        word = std::hint::select_unpredictable(last / 64 == index, word, 0) | 1 << (last % 64);
        index = last / 64;
        bits[index] = word;
    }
}

fn first(offsets: Offsets) -> usize {
    match offsets {
        Offsets::Regular { .. } => 0,
        Offsets::U32(offsets) => offsets[0] as usize,
        Offsets::U64(offsets) => offsets[0] as usize,
    }
}

impl fmt::Debug for RowEnds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.bits.get().is_some() { "built" } else { "not built" })
    }
}
