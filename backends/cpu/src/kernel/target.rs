//! Memory that threads write side by side.

use flatwork_segmented::Buffer;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Memory of which several threads each write their own lanes.
pub(crate) struct Target<'a> {
    start: *mut u8,
    len: usize,
    width: usize,
    /// Whether it is words, with a bit for each lane.
    pub is_bits: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it is written atomically, or through `lanes`, whose callers keep to disjoint ranges.
unsafe impl Sync for Target<'_> {}

impl<'a> Target<'a> {
    pub fn new(bytes: &'a mut [u8], width: usize) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len() / width, width, is_bits: false, borrow: PhantomData }
    }

    /// A buffer that was just allocated.
    pub fn of_buffer(buffer: &'a mut Buffer) -> Self {
        let width = buffer.ty().width();
        // SAFETY: the lanes of a `bool` register, but for its padding, are 0 or 1.
        Self::new(unsafe { buffer.bytes_mut() }.expect("nothing shares a new buffer"), width)
    }

    pub fn in_bits(self, is_bits: bool) -> Self {
        assert!(!is_bits || self.width == 8 && self.start.cast::<AtomicU64>().is_aligned());
        Self { is_bits, ..self }
    }

    /// Sets the bits of `lanes` to those of `words`, whose other bits are zero.
    pub fn set_bits(&self, lanes: Range<usize>, words: &[u64]) {
        assert!(self.is_bits);
        // SAFETY: they are aligned words, and those in bits are never lent out.
        let all = unsafe { std::slice::from_raw_parts(self.start.cast::<AtomicU64>(), self.len) };
        let (out, shift) = (&all[lanes.start / 64..lanes.end.div_ceil(64)], lanes.start % 64);
        let mut earlier = 0;
        for (index, (out_word, &word)) in out.iter().zip(words.iter().chain([&0])).enumerate() {
            let bits = word << shift | std::mem::replace(&mut earlier, word) >> 1 >> (63 - shift);
            if index > 0 && index + 1 < out.len() {
                out_word.store(bits, Relaxed);
                continue;
            }
            // The words at the ends are shared with other tasks.
            let from_start = if index == 0 { u64::MAX << shift } else { u64::MAX };
            let to_end = if index + 1 == out.len() { u64::MAX >> (lanes.end.wrapping_neg() % 64) } else { u64::MAX };
            out_word.update(Relaxed, Relaxed, |others| others & !(from_start & to_end) | bits);
        }
    }

    /// Where a lane is, or would be.
    pub fn address(&self, lane: usize) -> *const u8 {
        self.start.wrapping_add(lane.wrapping_mul(self.width))
    }

    /// The bytes of `count` lanes, from the lane `first`.
    ///
    /// # Safety
    /// Nothing else may use those lanes while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "threads share the target, and not its lanes")]
    pub unsafe fn lanes(&self, first: usize, count: usize) -> &mut [u8] {
        assert!(!self.is_bits && first <= self.len && count <= self.len - first);
        // SAFETY: the range is within the borrowed memory, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first * self.width), count * self.width) }
    }
}
