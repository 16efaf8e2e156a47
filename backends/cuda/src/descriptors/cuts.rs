//! Cuts a descriptor's merge path into tiles, and remembers the cuts for as long as the descriptor's memory lives.

use crate::Run;
use flatwork_host::{Descriptor, too_many_elements};
use flatwork_segmented::{Buffer, Result, ScalarType};
use rustc_hash::FxHashMap;

/// An allocation's cuts are forgotten when they pass this many bytes, and [`MOST_REPEATS`] times the newest.
const MOST_BYTES: usize = 64 << 20;
const MOST_REPEATS: usize = 8;
/// The least memory that any cuts take.
const LEAST_BYTES: usize = 256;

/// The cuts of the slices of one allocation.
#[derive(Default)]
pub(crate) struct KnownCuts {
    cuts: FxHashMap<Key, Buffer<'static>>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The descriptor's bytes within its allocation.
    offset: usize,
    len: usize,
    rows: usize,
    tile: usize,
}

impl KnownCuts {
    fn add(&mut self, key: Key, cuts: Buffer<'static>) {
        let bytes = LEAST_BYTES.max(8 * cuts.len());
        if self.bytes > MOST_BYTES.max(MOST_REPEATS * bytes) {
            *self = Self::default();
        }
        self.bytes += bytes;
        self.cuts.insert(key, cuts);
    }
}

impl Run<'_> {
    /// The prelude's `Cut`s of the first `rows` rows, in two `u64`s each. Like the CPU's tiles, they are outside the budget.
    pub fn cuts(&mut self, descriptor: &Descriptor, rows: usize, tile: usize) -> Result<Buffer<'static>> {
        let buffer = match descriptor {
            Descriptor::Regular(_) => None,
            Descriptor::Ragged(segments) => segments.buffer(),
            Descriptor::Subset(ranks) => Some(&ranks.words),
        };
        let Some((kept, offset, len)) =
            buffer.and_then(|buffer| self.kept(buffer).map(|(kept, offset)| (kept, offset, buffer.len())))
        else {
            return self.find_cuts(descriptor, rows, tile);
        };
        let key = Key { offset, len, rows, tile };
        if let Some(cuts) = kept.lock().cuts.cuts.get(&key) {
            return Ok(cuts.clone());
        }
        self.find_cuts(descriptor, rows, tile).inspect(|cuts| kept.lock().cuts.add(key, cuts.clone()))
    }

    fn find_cuts(&mut self, descriptor: &Descriptor, rows: usize, tile: usize) -> Result<Buffer<'static>> {
        let steps = descriptor.size(rows)?.checked_add(rows).ok_or_else(too_many_elements)?;
        let tiles = steps.div_ceil(tile);
        let cuts = self.allocate_uncounted(ScalarType::U64, tiles.saturating_add(1).saturating_mul(2))?;
        let (descriptor, address) = (self.rows(descriptor)?, self.address(&cuts)?);
        let sizes = [rows, steps, tile, tiles].map(|size| size as u64);
        self.launch_over("find_cuts", tiles + 1, &[&descriptor, &sizes, &[address]])?;
        Ok(cuts)
    }
}
