//! Device memory, and the pool that spares most calls to the driver's slow allocator.

use super::driver::Outcome;
use super::{Device, Stream};
use cudarc::driver::{result, sys};
use flatwork_segmented::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{fmt, mem};

/// The driver aligns to this many bytes, so smaller sizes would save nothing.
const ALIGNMENT: usize = 256;
/// The pool keeps at most one part in this many of the device's memory idle.
const IDLE_SHARE: usize = 4;

/// Bytes on the device, aligned to 256. It may be dropped while queued work still uses it, since the work of its next
/// owner comes later in the stream.
pub struct Memory {
    address: u64,
    /// Its size, if it goes back to the pool.
    class: Option<usize>,
    pool: &'static Pool,
}

impl Memory {
    /// The device's address of the first byte.
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        match self.class {
            Some(class) if class <= self.pool.most_idle => self.pool.keep(self.address, class),
            _ => self.pool.free([self.address]),
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Memory({:#x})", self.address)
    }
}

impl Device {
    /// At least `bytes` bytes, of any contents.
    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        let class = size_class(bytes);
        match self.pool.take(class).map_or_else(|| self.pool.reserve(class), Ok) {
            Ok(address) => Ok(Memory { address, class: Some(class), pool: self.pool }),
            Err(_) => self.allocate_exact(bytes),
        }
    }

    /// Fresh bytes with no slack after them, so that a sanitizer sees any overrun. Dropping them waits for the device.
    pub fn allocate_exact(&self, bytes: usize) -> Result<Memory> {
        Ok(Memory { address: self.pool.reserve(bytes)?, class: None, pool: self.pool })
    }
}

/// There are eight classes from one power of two to the next, so at most a ninth of a large one is slack.
fn size_class(bytes: usize) -> usize {
    let bytes = bytes.max(1);
    let step = ALIGNMENT.max((1 << bytes.ilog2()) / 8);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

pub struct Pool {
    stream: &'static Stream,
    most_idle: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    by_class: FxHashMap<usize, Vec<u64>>,
    bytes: usize,
}

impl Pool {
    pub fn new(stream: &'static Stream, device_memory: usize) -> Self {
        Self { stream, most_idle: device_memory / IDLE_SHARE, idle: Mutex::default() }
    }

    fn take(&self, class: usize) -> Option<u64> {
        let mut idle = self.idle.lock();
        let address = idle.by_class.get_mut(&class)?.pop()?;
        idle.bytes -= class;
        Some(address)
    }

    /// A full pool starts afresh, since most of what fills it is of sizes that are no longer asked for.
    fn keep(&self, address: u64, class: usize) {
        let mut idle = self.idle.lock();
        if idle.bytes + class > self.most_idle {
            self.empty(&mut idle);
        }
        idle.by_class.entry(class).or_default().push(address);
        idle.bytes += class;
    }

    fn empty(&self, idle: &mut Idle) {
        self.free(mem::take(idle).by_class.into_values().flatten());
    }

    /// Asks the driver, and if it refuses, asks again with nothing idle.
    fn reserve(&self, bytes: usize) -> Result<u64> {
        self.stream.bind()?;
        // SAFETY: the context is current, and the size is not zero.
        let ask = || unsafe { result::malloc_sync(bytes.max(1)) };
        ask().or_else(|_| {
            let mut idle = self.idle.lock();
            self.empty(&mut idle);
            ask().or_fail(&format!("allocate {bytes} bytes on the device"))
        })
    }

    /// Errors are ignored: they mean that the device has failed, which its next use reports, or that the process is ending.
    fn free(&self, addresses: impl IntoIterator<Item = u64>) {
        _ = self.stream.synchronize();
        for address in addresses {
            // SAFETY: the address has no owner, and the work that used it is done.
            _ = unsafe { sys::cuMemFree_v2(address) };
        }
    }
}
