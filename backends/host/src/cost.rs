//! What a run costs, and the limit on its memory.

use flatwork_segmented::{Charge, Error, ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What one run did, in counts that do not depend on the machine's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The kernels that were launched, in all rounds of all loops.
    pub kernels: usize,
    /// The elements that they visited, on all axes and in all passes.
    pub elements: u64,
    /// The most memory that results and temporaries held at one time. Inputs and tiles are not counted.
    pub peak_bytes: usize,
}

/// The memory that one run holds, against the most that it may.
pub struct Budget {
    limit: usize,
    /// The bytes in use. Each buffer carries its charge, so the count is right however the last slice of it goes.
    held: Arc<AtomicUsize>,
    peak: usize,
}

impl Budget {
    /// Nothing in use, of `limit` bytes.
    #[inline]
    pub fn new(limit: usize) -> Self {
        Self { limit, held: Arc::default(), peak: 0 }
    }

    /// The most bytes that have been in use at one time.
    #[inline]
    pub fn peak(&self) -> usize {
        self.peak
    }

    /// The bytes that can still be charged.
    #[inline]
    pub fn left(&self) -> usize {
        self.limit - self.held.load(Ordering::Relaxed)
    }

    /// Counts `bytes` as in use until the charge is dropped.
    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Result<Charge> {
        let (held, limit) = (self.held.load(Ordering::Relaxed), self.limit);
        let total = held.checked_add(bytes).filter(|&total| total <= limit).ok_or_else(|| {
            let message =
                format!("{bytes} more bytes are needed, with {held} in use, but the memory budget is {limit}");
            Error::new(ErrorKind::Limit, message)
        })?;
        self.peak = self.peak.max(total);
        Ok(Charge::new(&self.held, bytes))
    }
}
