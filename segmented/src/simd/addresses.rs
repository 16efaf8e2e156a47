//! Where runs lie. They are all checked at once, so that the loops that read them have nothing else to do.

use super::MAX_TILE;
use super::prefetch::{CACHE_LINE, prefetch_at};
use super::runs::Runs;
use super::vector::Vector;
use bytemuck::Pod;
use fearless_simd::Simd;
use std::mem::MaybeUninit;

/// The most lanes in a vector of floats.
pub(super) const MAX_LEN: usize = 16;
/// How many cache lines to have on their way at once.
const LINES_AHEAD: usize = 64;
/// A table of at most this many bytes stays in the cache.
pub(super) const SMALL_TABLE: usize = 128 << 10;

/// How many runs of this size to ask for ahead.
#[inline(always)]
pub(super) fn runs_ahead(bytes: usize) -> usize {
    LINES_AHEAD.div_ceil(bytes.div_ceil(CACHE_LINE) + 1)
}

/// Asks for `bytes` from `first` on.
#[inline(always)]
pub(super) fn prefetch_run<T>(first: *const T, bytes: usize) {
    let mut at = 0;
    while at < bytes {
        prefetch_at(first.cast::<u8>().wrapping_add(at));
        at += CACHE_LINE;
    }
    prefetch_at(first.cast::<u8>().wrapping_add(bytes).wrapping_sub(1));
}

/// Room for the [`Addresses`] of a tile of runs.
pub(super) struct Room<T> {
    starts: [MaybeUninit<*const T>; MAX_TILE + LINES_AHEAD],
    /// The end of the table, and zeros: a whole vector can be loaded from a narrow run there.
    tail: [T; 2 * MAX_LEN],
}

/// The starts of some runs, from each of which `reach` scalars can be read.
#[derive(Clone, Copy)]
pub(super) struct Addresses<'a, T> {
    /// After the last come [`LINES_AHEAD`] more, which are only for prefetching.
    starts: &'a [*const T],
    reach: usize,
    /// Whether the processor would not have the runs at hand by itself.
    pub is_scattered: bool,
}

impl<T: Pod> Room<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { starts: [const { MaybeUninit::uninit() }; _], tail: [T::zeroed(); _] }
    }

    /// Finds runs of `width`, which can be read as at least `least` scalars. It fails if one is not within the table.
    #[inline(always)]
    pub fn find<'a>(&'a mut self, runs: Runs<'a>, width: usize, least: usize) -> Option<Addresses<'a, T>> {
        assert!(least <= MAX_LEN);
        let Runs { table, indices, stride, shift } = runs;
        // An empty table need not be aligned.
        let table: &[T] = if table.is_empty() { &[] } else { bytemuck::cast_slice(table) };
        let (reach, starts) = (width.max(least), &mut self.starts[..indices.len() + LINES_AHEAD]);
        let in_tail = if width < least { table.len().saturating_sub(least) } else { table.len() };
        self.tail[..table.len() - in_tail].copy_from_slice(&table[in_tail..]);

        let (mut last, tail) = (0, self.tail.as_ptr().wrapping_sub(in_tail));
        for (address, index) in starts.iter_mut().zip(indices) {
            let start = index.wrapping_mul(stride).wrapping_add(shift);
            last = last.max(start);
            address.write(if start < in_tail { table.as_ptr() } else { tail }.wrapping_add(start));
        }
        if !indices.is_empty() && last > table.len().checked_sub(width)? {
            return None;
        }
        starts[indices.len()..].fill(MaybeUninit::new(table.as_ptr()));
        let mut jumps = 0;
        for (index, next) in indices.iter().zip(indices.iter().skip(1)) {
            jumps += usize::from(next.wrapping_sub(*index).wrapping_mul(stride) > width);
        }
        let is_scattered = size_of_val(table) > SMALL_TABLE && 8 * jumps > indices.len();
        // SAFETY: each has just been written.
        Some(Addresses { starts: unsafe { starts.assume_init_ref() }, reach, is_scattered })
    }
}

impl<T: Pod> Addresses<'_, T> {
    /// The number of runs.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.starts.len() - LINES_AHEAD
    }

    /// The scalars that can be read of each run.
    #[inline(always)]
    pub fn reach(&self) -> usize {
        self.reach
    }

    /// Asks for `len` scalars, from `at` on, of the runs before the first that [`Self::prefetch`] will ask for.
    #[inline(always)]
    pub fn prefetch_first(&self, at: usize, len: usize) {
        for start in &self.starts[..runs_ahead(len * size_of::<T>())] {
            prefetch_run(start.wrapping_add(at), len * size_of::<T>());
        }
    }

    /// Asks for `len` scalars, from `at` on, of a run that comes some way after this one.
    ///
    /// # Safety
    /// There must be such a `run`.
    #[inline(always)]
    pub unsafe fn prefetch(&self, run: usize, at: usize, len: usize) {
        // SAFETY: it is at most `LINES_AHEAD` further.
        let start = unsafe { *self.starts.get_unchecked(run + runs_ahead(len * size_of::<T>())) };
        prefetch_run(start.wrapping_add(at), len * size_of::<T>());
    }

    /// A vector of a run.
    ///
    /// # Safety
    /// There must be such a `run`, and the vector must end within the reach.
    #[inline(always)]
    pub unsafe fn load<S: Simd, V: Vector<S, Element = T>>(&self, simd: S, run: usize, at: usize) -> V {
        debug_assert!(run < self.len() && at + V::LEN <= self.reach);
        // SAFETY: `find` has seen that `reach` scalars from each start lie in the table, or else in the tail.
        V::from_slice(simd, unsafe { std::slice::from_raw_parts(self.starts.get_unchecked(run).add(at), V::LEN) })
    }
}
