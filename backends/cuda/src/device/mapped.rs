//! Words of host memory that kernels can write: the cheapest way to read a few results after a wait.

use super::stream::Moment;
use super::{Device, Stream};
use flatwork_segmented::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Pinning is slow, so it is done this many words at a time.
const SLAB: usize = 8192;
/// A cache line.
const SMALLEST_CLASS: usize = 8;
/// With this many dropped pieces still in use by the device, waiting is better than pinning more.
const MOST_IN_FLIGHT: usize = 1024;

type Words = &'static [AtomicU64];

/// Pinned words, zero at first. What a kernel writes to them is there once the host has waited for it.
pub struct Mapped {
    words: Words,
    pool: &'static Pool,
}

impl Mapped {
    /// The device's address of the first word.
    pub fn address(&self) -> u64 {
        self.words.as_ptr().expose_provenance() as u64
    }

    /// Reads a word, without waiting.
    pub fn get(&self, index: usize) -> u64 {
        self.words[index].load(Relaxed)
    }

    /// Writes a word at once, so even kernels that were queued earlier may see it.
    pub fn set(&self, index: usize, word: u64) {
        self.words[index].store(word, Relaxed);
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let mut classes = self.pool.classes.lock();
        classes.entry(self.words.len()).or_default().dropped.push_back((self.pool.stream.now(), self.words));
    }
}

impl Device {
    /// At least `words` mapped words.
    pub fn mapped(&self, words: usize) -> Result<Mapped> {
        let words = self.mapped.take(words.next_power_of_two().max(SMALLEST_CLASS))?;
        words.iter().for_each(|word| word.store(0, Relaxed));
        Ok(Mapped { words, pool: self.mapped })
    }
}

pub struct Pool {
    stream: &'static Stream,
    classes: Mutex<FxHashMap<usize, Class>>,
}

#[derive(Default)]
struct Class {
    fresh: Words,
    /// Oldest first. The host's writes do not wait their turn in the stream, so each piece rests until the device has
    /// passed the moment of its drop.
    dropped: VecDeque<(Moment, Words)>,
}

impl Pool {
    pub fn new(stream: &'static Stream) -> Self {
        Self { stream, classes: Mutex::default() }
    }

    fn take(&self, len: usize) -> Result<Words> {
        let mut classes = self.classes.lock();
        let class = classes.entry(len).or_default();
        if class.dropped.len() >= MOST_IN_FLIGHT && !self.stream.has_passed(class.dropped[0].0) {
            self.stream.synchronize()?;
        }
        if let Some((_, words)) = class.dropped.pop_front_if(|(moment, _)| self.stream.has_passed(*moment)) {
            return Ok(words);
        }
        if class.fresh.is_empty() {
            class.fresh = self.slab(len.max(SLAB))?;
        }
        Ok(class.fresh.split_off(..len).expect("a slab is a whole number of pieces"))
    }

    fn slab(&self, len: usize) -> Result<Words> {
        let first = self.stream.pin(len.saturating_mul(size_of::<u64>()))?.cast::<AtomicU64>();
        // SAFETY: the memory is aligned to a page, is long enough, is never freed, and is initialised here.
        unsafe {
            first.write_bytes(0, len);
            Ok(slice::from_raw_parts(first, len))
        }
    }
}
