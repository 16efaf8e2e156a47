//! Software prefetch. A tile is read in a burst and then worked on, which the hardware does not foresee.

use std::cell::Cell;

pub(super) const CACHE_LINE: usize = 64;

thread_local! {
    static DEFERRED: Cell<Option<[*const u8; 2]>> = const { Cell::new(None) };
}

/// Has this thread's next `Exp` prefetch from two addresses as it goes, from each as many bytes as it reads itself.
///
/// Memory would be idle during so slow a primitive. The usual addresses are the next tile's input and this one's output.
#[inline]
pub fn prefetch_during_exp(addresses: [*const u8; 2]) {
    DEFERRED.set(Some(addresses));
}

/// The distances from `lanes` to the addresses of [`prefetch_during_exp`], or zeros.
#[inline]
pub(super) fn take_deferred(lanes: &[u8]) -> [usize; 2] {
    DEFERRED
        .take()
        .map_or([0; 2], |addresses| addresses.map(|address| address.addr().wrapping_sub(lanes.as_ptr().addr())))
}

/// Starts to bring `lanes` into the cache, and does not wait for them.
#[inline]
pub fn prefetch<T>(lanes: &[T]) {
    prefetch_past(lanes, 0);
}

/// How many bytes ahead a loop that does little but read must ask, for memory to keep up.
const FAR: usize = 8192;
/// The same for a gather, which is slower, and whose source would be crowded out of the cache.
pub(super) const NEAR: usize = 2048;

/// How far ahead a loop asks for the lanes that it will read.
#[derive(Clone, Copy)]
pub(super) struct Ahead(usize);

impl Ahead {
    /// For a loop that does little but read. `stream` starts with the tile, and goes on as far as the array does.
    ///
    /// A short one is in some cache or is scratch memory, and asking for what follows it would only crowd out the tile.
    #[inline(always)]
    pub fn far(stream: &[u8]) -> Self {
        Self(if stream.len() > 256 << 10 { FAR } else { 0 })
    }

    /// For a gather. The processor keeps up with one by itself, unless the stream is in main memory.
    #[inline(always)]
    pub fn near(stream: &[u8]) -> Self {
        Self(if stream.len() > 4 << 20 { NEAR } else { 0 })
    }

    #[inline(always)]
    pub fn is_wanted(self) -> bool {
        self.0 > 0
    }

    #[inline(always)]
    pub fn of<T>(self, lanes: &[T]) {
        prefetch_past(lanes, self.0);
    }
}

/// Asks for as much memory as `lanes`, `distance` bytes further on.
#[inline(always)]
pub(super) fn prefetch_past<T>(lanes: &[T], distance: usize) {
    for line in 0..size_of_val(lanes).div_ceil(CACHE_LINE) {
        prefetch_at(lanes.as_ptr().cast::<u8>().wrapping_add(distance.wrapping_add(line * CACHE_LINE)));
    }
}

/// Asks for the cache line that has `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see, and faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
