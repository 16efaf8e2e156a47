//! Remembers what has been worked out about a descriptor, for as long as the descriptor's memory lives.

use crate::Run;
use flatwork_host::Descriptor;
use flatwork_segmented::{Buffer, Result};
use rustc_hash::FxHashMap;

/// An allocation's facts are forgotten when they pass this many bytes, and [`MOST_REPEATS`] times the newest.
const MOST_BYTES: usize = 64 << 20;
const MOST_REPEATS: usize = 8;
/// The least memory that any fact takes.
const LEAST_BYTES: usize = 256;

/// Something that follows from a descriptor alone.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// Its cuts into tiles of this size.
    Cuts(usize),
    /// Its rows that are longer than this.
    LongRows(usize),
    /// Its long rows, in pieces of `size`.
    Pieces { short_length: usize, size: usize },
}

/// The facts about the slices of one allocation.
#[derive(Default)]
pub(crate) struct Facts {
    known: FxHashMap<Key, Buffer<'static>>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The descriptor's bytes within its allocation.
    offset: usize,
    len: usize,
    rows: usize,
    fact: Fact,
}

impl Facts {
    fn add(&mut self, key: Key, words: Buffer<'static>) {
        let bytes = LEAST_BYTES.max(8 * words.len());
        if self.bytes > MOST_BYTES.max(MOST_REPEATS * bytes) {
            *self = Self::default();
        }
        self.bytes += bytes;
        self.known.insert(key, words);
    }
}

impl Run<'_> {
    /// The words of a `fact` about the first `rows` rows. They come from `find` unless they are known.
    pub(crate) fn remember(
        &mut self,
        descriptor: &Descriptor,
        rows: usize,
        fact: Fact,
        find: impl FnOnce(&mut Self) -> Result<Buffer<'static>>,
    ) -> Result<Buffer<'static>> {
        let buffer = match descriptor {
            Descriptor::Regular(_) => None,
            Descriptor::Ragged(segments) => segments.buffer(),
            Descriptor::Subset(ranks) => Some(&ranks.words),
        };
        let Some((kept, offset, len)) =
            buffer.and_then(|buffer| self.kept(buffer).map(|(kept, offset)| (kept, offset, buffer.len())))
        else {
            return find(self);
        };
        let key = Key { offset, len, rows, fact };
        if let Some(words) = kept.lock().facts.known.get(&key) {
            return Ok(words.clone());
        }
        find(self).inspect(|words| kept.lock().facts.add(key, words.clone()))
    }
}
