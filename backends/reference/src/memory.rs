//! Counts the bytes of live arrays, so that a program that needs too many is refused before the system ends it.

use flatwork_segmented::{Error, ErrorKind, Result};
use std::{cell::Cell, rc::Rc};

const CAPACITY: usize = 4 << 30;

/// The bytes in use by one run.
#[derive(Clone, Default)]
pub(crate) struct Memory(Rc<Cell<usize>>);

/// Bytes that count as used until it is dropped.
pub(crate) struct Lease {
    memory: Memory,
    bytes: usize,
}

impl Memory {
    /// Room for `len` items, each of which takes `item_bytes` with all that it points to.
    pub fn reserve<T>(&self, len: usize, item_bytes: usize) -> Result<(Vec<T>, Lease)> {
        let (bytes, mut items) = (len.saturating_mul(item_bytes), Vec::new());
        if bytes > CAPACITY - self.0.get() || items.try_reserve_exact(len).is_err() {
            let message = format!("not enough memory for {len} elements: the reference back end holds at most 4 GiB");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.0.update(|used| used + bytes);
        Ok((items, Lease { memory: self.clone(), bytes }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.memory.0.update(|used| used - self.bytes);
    }
}
