//! Private copies of the offsets that Python passes.
//!
//! The engine trusts a descriptor, and learns where its rows end from one call to the next. Python may change offsets at
//! any time. So programs run on a validated copy, which later calls reuse for as long as the original still equals it.

use crate::backend::Backend;
use crate::errors::OrRaise;
use flatwork_segmented::{Buffer, Segments};
use pyo3::prelude::*;
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use twox_hash::XxHash3_128;

/// The most copies that are kept, and their most bytes. The latest is kept whatever its size.
const KEPT: (usize, usize) = (32, 256 << 20);
/// Offsets of more bytes are compared by a hash of each such piece. To read the copy too would take twice as long.
const PIECE: usize = 256 << 10;

/// Latest first. It is locked only under the GIL, so no `fork` finds it locked.
static COPIES: Mutex<VecDeque<Arc<Snapshot>>> = Mutex::new(VecDeque::new());

struct Snapshot {
    /// The address of the original. It only says which copy is worth comparing.
    address: usize,
    offsets: Buffer<'static>,
    segments: Segments<'static>,
    seed: u64,
    hashes: Vec<u128>,
}

/// The rows that `offsets` describe now.
pub fn validated(py: Python, offsets: &Buffer, backend: Option<&Backend>) -> PyResult<Segments<'static>> {
    let known = copies().iter().find(|copy| copy.is_of(offsets)).cloned();
    let current = || match known {
        Some(known) if known.equals(offsets, backend) => Ok(known),
        _ => Snapshot::new(offsets, backend).map(Arc::new),
    };
    let snapshot = if offsets.bytes().len() <= PIECE { current() } else { py.detach(current) }.or_raise()?;
    let (segments, mut copies) = (snapshot.segments.clone(), copies());
    copies.retain(|copy| !copy.is_of(offsets));
    copies.push_front(snapshot);
    let mut bytes = 0;
    let fitting = copies.iter().take(KEPT.0).take_while(|copy| {
        bytes += copy.offsets.bytes().len();
        bytes <= KEPT.1
    });
    let kept = fitting.count().max(1);
    copies.truncate(kept);
    Ok(segments)
}

fn copies() -> MutexGuard<'static, VecDeque<Arc<Snapshot>>> {
    COPIES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Snapshot {
    fn new(original: &Buffer, backend: Option<&Backend>) -> flatwork::Result<Self> {
        let (address, offsets) = (original.bytes().as_ptr().addr(), original.clone().into_owned()?);
        let segments = Segments::from_offsets(offsets.clone(), usize::MAX)?.0;
        let seed = RandomState::new().hash_one(address);
        Ok(Self { address, segments, seed, hashes: hashes(offsets.bytes(), seed, backend), offsets })
    }

    fn is_of(&self, original: &Buffer) -> bool {
        (self.address, self.offsets.ty(), self.offsets.len())
            == (original.bytes().as_ptr().addr(), original.ty(), original.len())
    }

    fn equals(&self, original: &Buffer, backend: Option<&Backend>) -> bool {
        if self.hashes.is_empty() {
            return original.bytes() == self.offsets.bytes();
        }
        hashes(original.bytes(), self.seed, backend) == self.hashes
    }
}

/// There are none of bytes that fit one piece.
fn hashes(bytes: &[u8], seed: u64, backend: Option<&Backend>) -> Vec<u128> {
    let hash = |piece: usize| {
        XxHash3_128::oneshot_with_seed(seed, &bytes[piece * PIECE..bytes.len().min((piece + 1) * PIECE)])
    };
    match (bytes.len().div_ceil(PIECE), backend) {
        (0 | 1, _) => Vec::new(),
        (pieces, Some(backend)) => backend.threads.share(pieces, hash),
        (pieces, None) => (0..pieces).map(hash).collect(),
    }
}
