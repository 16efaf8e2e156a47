//! The memory that the clones and slices of an owned buffer share.

use super::device::Remote;
use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

pub(super) struct Allocation {
    pub home: Home,
    pub device_copy: OnceLock<Box<dyn Any + Send + Sync>>,
    pub charge: Option<Charge>,
}

pub(super) enum Home {
    Host(Heap),
    Device(Box<Remote>),
}

/// Memory of the global allocator, laid out as a `Vec` of scalars would have it.
pub(super) struct Heap {
    pub start: NonNull<u8>,
    pub layout: Layout,
    /// How many of its bytes have been written: a `Vec`'s spare capacity has not.
    pub initialized: usize,
}

// SAFETY: it is plain bytes, freed once by its last owner.
unsafe impl Send for Heap {}
// SAFETY: the bytes are written only through `&mut` access to the one owner.
unsafe impl Sync for Heap {}

impl Allocation {
    #[inline]
    pub fn new(home: Home) -> Arc<Self> {
        Arc::new(Self { home, device_copy: OnceLock::new(), charge: None })
    }

    #[inline]
    pub fn heap(&self) -> Option<&Heap> {
        if let Home::Host(heap) = &self.home { Some(heap) } else { None }
    }
}

impl Heap {
    /// Zeros, if the memory can be had.
    pub fn zeroed(size: usize, align: usize) -> Option<Self> {
        let layout = Layout::from_size_align(size, align).ok().filter(|_| size > 0)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        ask_for_huge_pages(start.as_ptr(), size);
        Some(Self { start, layout, initialized: size })
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: `start` came from the global allocator with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
        }
    }
}

/// Bytes that count towards a running total until this is dropped.
pub struct Charge {
    bytes: usize,
    total: Arc<AtomicUsize>,
}

impl Charge {
    /// Adds `bytes` to `total`.
    pub fn new(total: &Arc<AtomicUsize>, bytes: usize) -> Self {
        total.fetch_add(bytes, Ordering::Relaxed);
        Self { bytes, total: total.clone() }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Large buffers fault in and stream much faster on huge pages, which Linux often gives only on request.
fn ask_for_huge_pages(start: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if size >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let (start, size) = (start.wrapping_add(skipped), (size - skipped) / HUGE_PAGE * HUGE_PAGE);
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: the range is within one allocation, and the advice does not change its contents.
        unsafe {
            libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE);
        }
        #[cfg(not(all(target_os = "linux", not(miri))))]
        let _ = (start, size);
    }
}
