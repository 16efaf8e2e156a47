//! Finds a buffer's bytes on the device, and uploads them if they are not there.
//!
//! | the buffer | its bytes |
//! |---|---|
//! | was made on this device | are there |
//! | is owned by the host, or by another device | are uploaded once, and kept until its allocation is written or dropped |
//! | is borrowed | are uploaded once in each call |
//!
//! A small slice of a large allocation goes alone. Once such slices have cost an eighth of the whole, the whole goes.

use super::Run;
use crate::descriptors::Facts;
use crate::device::{Device, Memory};
use flatwork_segmented::{Buffer, DeviceMemory, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// An allocation goes whole once its slices have cost one part in this many of it.
const WORTH_THE_WHOLE: usize = 8;
/// But never, for the sake of a slice, if it would fill more than one part in this many of the device.
const DEVICE_SHARE: usize = 4;
/// An upload of any size takes about as long as one of this many bytes.
const LEAST_COST: usize = 64 << 10;

/// The home of a buffer that was made on a device.
pub(super) struct Resident {
    pub memory: Memory,
    pub device: Arc<Device>,
}

impl DeviceMemory for Resident {
    fn download(&self, offset: usize, out: &mut [u8]) -> Result<()> {
        self.device.download(out, self.memory.address() + offset as u64)
    }
}

/// What one device keeps for one allocation.
#[derive(Default)]
pub(crate) struct Kept {
    /// The last upload, and the bytes of the allocation that it has.
    window: Option<(Arc<Memory>, Range<usize>)>,
    /// The cost of all uploads, in bytes.
    spent: usize,
    pub facts: Facts,
}

/// What an allocation holds in its [slot](Buffer::device_copy), by the ordinal of the device.
type Slot = Mutex<FxHashMap<usize, Arc<Mutex<Kept>>>>;

/// What a run holds of the host's buffers.
#[derive(Default)]
pub(super) struct Uploads {
    /// The addresses of each borrowed input. They mean the same bytes until the run ends.
    borrowed: Vec<(Range<usize>, Arc<Mutex<Kept>>)>,
    /// By address. Another slice or another thread may replace a window before the kernel that reads it is queued.
    in_use: FxHashMap<u64, Arc<Memory>>,
}

impl Uploads {
    pub fn admit(&mut self, input: &Buffer) {
        if input.device_copy().is_none() && !input.is_empty() && self.lender(input).is_none() {
            self.borrowed.push((addresses(input), Arc::default()));
        }
    }

    /// Lets go of the windows that nothing else keeps. All kernels that read them must have been queued.
    pub fn release(&mut self) {
        self.in_use.clear();
    }

    /// The borrowed input that `buffer` is a part of.
    fn lender(&self, buffer: &Buffer) -> Option<&(Range<usize>, Arc<Mutex<Kept>>)> {
        let wanted = addresses(buffer);
        self.borrowed.iter().find(|(lent, _)| covers(lent, &wanted))
    }
}

impl Run<'_> {
    /// Where kernels find `buffer`, for as long as it lives and the host's step lasts. It is 0 for an empty one.
    pub(crate) fn address(&mut self, buffer: &Buffer) -> Result<u64> {
        if buffer.is_empty() {
            return Ok(0);
        }
        if let Some(address) = self.home_address(buffer) {
            return Ok(address);
        }
        let (kept, offset) = self.kept(buffer).unwrap_or_default();
        let (mut kept, wanted) = (kept.lock(), offset..offset + buffer.len() * buffer.ty().width());
        let (memory, held) = match &kept.window {
            Some(window) if covers(&window.1, &wanted) => window.clone(),
            _ => self.upload(buffer, wanted, &mut kept)?,
        };
        let address = memory.address();
        self.uploads.in_use.insert(address, memory);
        Ok(address + (offset - held.start) as u64)
    }

    /// The address of a buffer that was made on this device.
    pub(super) fn home_address(&self, buffer: &Buffer) -> Option<u64> {
        let home = buffer.device_memory::<Resident>().filter(|home| Arc::ptr_eq(&home.device, &self.cuda.device))?;
        Some(home.memory.address() + buffer.offset_in_allocation() as u64)
    }

    /// What the device keeps for the allocation or the borrowed input that has `buffer`, and the bytes before it there.
    pub(crate) fn kept(&self, buffer: &Buffer) -> Option<(Arc<Mutex<Kept>>, usize)> {
        let Some(slot) = buffer.device_copy() else {
            return self
                .uploads
                .lender(buffer)
                .map(|(lent, kept)| (kept.clone(), addresses(buffer).start - lent.start));
        };
        let slot = slot.get_or_init(|| Box::new(Slot::default())).downcast_ref::<Slot>()?;
        Some((slot.lock().entry(self.cuda.ordinal).or_default().clone(), buffer.offset_in_allocation()))
    }

    /// Replaces the window by one that has the `wanted` bytes, which are those of `buffer`.
    fn upload(&self, buffer: &Buffer, wanted: Range<usize>, kept: &mut Kept) -> Result<(Arc<Memory>, Range<usize>)> {
        let whole = buffer.allocation()?;
        kept.spent = kept.spent.saturating_add(wanted.len().max(LEAST_COST));
        let goes_whole = buffer.device_copy().is_some()
            && kept.spent >= whole.len() / WORTH_THE_WHOLE
            && whole.len() <= self.device.memory / DEVICE_SHARE;
        let (bytes, held) = if goes_whole { (whole, 0..whole.len()) } else { (buffer.bytes(), wanted) };
        kept.window = None;
        let memory = self.reserve(bytes.len())?;
        self.device.upload(memory.address(), bytes)?;
        Ok(kept.window.insert((Arc::new(memory), held)).clone())
    }
}

/// Of a borrowed buffer.
fn addresses(buffer: &Buffer) -> Range<usize> {
    let Range { start, end } = buffer.bytes().as_ptr_range();
    start.addr()..end.addr()
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
