//! Where runs lie. They are all checked at once, so that the loops that read them have nothing else to do.

use super::MAX_TILE;
use super::isa::Target;
use super::prefetch::{CACHE_LINE, prefetch_at};
use super::runs::{Indices, Runs};
use super::vector::Vector;
use bytemuck::Pod;
use fearless_simd::Simd;
use std::mem::MaybeUninit;

/// The most lanes in a vector of floats.
pub(super) const MAX_LEN: usize = 16;
/// How many cache lines to have on their way at once.
const LINES_AHEAD: usize = 64;
/// A table of at most this many bytes stays in the cache.
pub(super) const SMALL_TABLE: usize = 512 << 10;

/// How many runs of this size to ask for ahead.
#[inline(always)]
pub(super) fn runs_ahead(bytes: usize) -> usize {
    (LINES_AHEAD >> (bytes.div_ceil(CACHE_LINE) + 1).ilog2()).max(1)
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
    is_scattered: bool,
}

impl<T: Pod> Room<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { starts: [const { MaybeUninit::uninit() }; _], tail: [T::zeroed(); _] }
    }

    /// Finds runs of `width`, which can be read as at least `least` scalars. It fails if one is not within the table.
    #[inline(never)]
    pub fn find<'a, S: Target>(&'a mut self, runs: Runs<'a>, width: usize, least: usize) -> Option<Addresses<'a, T>> {
        vectorized!(S, _ => match runs.indices {
            Indices::Narrow(indices) => self.find_at(runs, indices, width, least),
            Indices::Wide(indices) => self.find_at(runs, indices, width, least),
        })
    }

    #[inline(always)]
    fn find_at<'a, I: Pod + Ord + Into<u64>>(
        &'a mut self,
        Runs { table, stride, shift, .. }: Runs<'a>,
        indices: &[I],
        width: usize,
        least: usize,
    ) -> Option<Addresses<'a, T>> {
        assert!(least <= MAX_LEN);
        // An empty table need not be aligned.
        let table: &[T] = if table.is_empty() { &[] } else { bytemuck::cast_slice(table) };
        let (reach, starts) = (width.max(least), &mut self.starts[..indices.len() + LINES_AHEAD]);
        let first = indices.first().copied().unwrap_or(I::zeroed());
        let (mut lowest, mut highest) = (first, first);
        for &index in indices {
            (lowest, highest) = (lowest.min(index), highest.max(index));
        }
        let last = (highest.into() as usize).checked_mul(stride)?.checked_add(shift)?;
        if !indices.is_empty() && last > table.len().checked_sub(width)? {
            return None;
        }

        // Another language may write to a borrowed array meanwhile, so each index is bounded as it is read again.
        let start = |index: I| (index.min(highest).into() as usize).wrapping_mul(stride).wrapping_add(shift);
        if last.saturating_add(reach) <= table.len() {
            for (address, &index) in starts.iter_mut().zip(indices) {
                address.write(table.as_ptr().wrapping_add(start(index)));
            }
        } else {
            let in_tail = table.len().saturating_sub(least);
            self.tail[..table.len() - in_tail].copy_from_slice(&table[in_tail..]);
            let tail = self.tail.as_ptr().wrapping_sub(in_tail);
            for (address, &index) in starts.iter_mut().zip(indices) {
                let start = start(index);
                address.write(if start < in_tail { table.as_ptr() } else { tail }.wrapping_add(start));
            }
        }
        starts[indices.len()..].fill(MaybeUninit::new(table.as_ptr()));
        let spread = last - start(lowest);
        let is_stream = (first, indices.last()) == (lowest, Some(&highest)) && spread / 2 <= indices.len() * width;
        let is_scattered = spread * size_of::<T>() > SMALL_TABLE && !is_stream;
        // SAFETY: each has just been written.
        Some(Addresses { starts: unsafe { starts.assume_init_ref() }, reach, is_scattered })
    }
}

impl<'a, T: Pod> Addresses<'a, T> {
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
        for start in &self.starts[..if self.is_scattered { runs_ahead(len * size_of::<T>()) } else { 0 }] {
            prefetch_run(start.wrapping_add(at), len * size_of::<T>());
        }
    }

    /// Asks for `len` scalars, from `at` on, of a run that comes some way after this one.
    ///
    /// # Safety
    /// There must be such a `run`.
    #[inline(always)]
    pub unsafe fn prefetch(&self, run: usize, at: usize, len: usize) {
        if self.is_scattered {
            // SAFETY: it is at most `LINES_AHEAD` further.
            let start = unsafe { *self.starts.get_unchecked(run + runs_ahead(len * size_of::<T>())) };
            prefetch_run(start.wrapping_add(at), len * size_of::<T>());
        }
    }

    /// # Safety
    /// There must be such a `run`.
    #[inline(always)]
    pub unsafe fn run(&self, run: usize) -> Run<'a, T> {
        debug_assert!(run < self.len());
        // SAFETY: `find` has seen that `reach` scalars from each start lie in the table, or else in the tail.
        Run(unsafe { std::slice::from_raw_parts(*self.starts.get_unchecked(run), self.reach) })
    }
}

/// The scalars that can be read of one run.
#[derive(Clone, Copy)]
pub(super) struct Run<'a, T>(&'a [T]);

impl<T: Pod> Run<'_, T> {
    /// # Safety
    /// The vector must end within the reach.
    #[inline(always)]
    pub unsafe fn load<S: Simd, V: Vector<S, Element = T>>(self, simd: S, at: usize) -> V {
        // SAFETY: the caller's promise.
        V::from_slice(simd, unsafe { self.0.get_unchecked(at..at + V::LEN) })
    }
}
