//! Copies to, from and within the device, each in its turn in the stream.

use super::driver::Outcome;
use super::{Device, Stream};
use cudarc::driver::sys;
use flatwork_segmented::Result;
use parking_lot::Mutex;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const STAGE_BYTES: usize = 1 << 20;
const LARGEST_STAGED: usize = STAGE_BYTES / 16;

pub struct Transfers {
    stage: Mutex<Stage>,
    uploaded: AtomicU64,
    downloaded: AtomicU64,
}

/// Pinned copies of small uploads, which let the caller go on without a wait.
struct Stage {
    bytes: &'static mut [u8],
    /// The device may still have to read the bytes before this one.
    used: usize,
}

impl Transfers {
    pub fn new(stream: &Stream) -> Result<Self> {
        let first = stream.pin(STAGE_BYTES)?.cast::<u8>();
        // SAFETY: the memory is long enough, is never freed, has no other owner, and is initialised here.
        let bytes = unsafe {
            first.write_bytes(0, STAGE_BYTES);
            slice::from_raw_parts_mut(first, STAGE_BYTES)
        };
        Ok(Self { stage: Mutex::new(Stage { bytes, used: 0 }), uploaded: 0.into(), downloaded: 0.into() })
    }
}

impl Device {
    /// Copies `bytes` to the device. Only a large upload waits.
    pub fn upload(&self, to: u64, bytes: &[u8]) -> Result<()> {
        self.transfers.uploaded.fetch_add(bytes.len() as u64, Relaxed);
        let send = |bytes: &[u8]| {
            // SAFETY: both callers keep the bytes as they are until the stream has been waited for.
            self.transfer(bytes.len(), |stream| unsafe {
                sys::cuMemcpyHtoDAsync_v2(to, bytes.as_ptr().cast(), bytes.len(), stream)
            })
        };
        if bytes.len() > LARGEST_STAGED {
            // CUDA does not promise to have read them on return, and does not if someone has pinned them.
            return send(bytes).and_then(|()| self.synchronize());
        }
        let mut stage = self.transfers.stage.lock();
        if stage.used + bytes.len() > STAGE_BYTES {
            self.synchronize()?;
            stage.used = 0;
        }
        let range = stage.used..stage.used + bytes.len();
        stage.used = range.end.next_multiple_of(64);
        let staged = &mut stage.bytes[range];
        staged.copy_from_slice(bytes);
        send(staged)
    }

    /// Fills `bytes` from the device, after waiting for all that has been queued.
    pub fn download(&self, bytes: &mut [u8], from: u64) -> Result<()> {
        self.transfers.downloaded.fetch_add(bytes.len() as u64, Relaxed);
        // SAFETY: the bytes stay borrowed until the stream has been waited for.
        self.transfer(bytes.len(), |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), from, bytes.len(), stream)
        })?;
        self.synchronize()
    }

    /// Queues a copy between two ranges on the device that do not overlap.
    pub fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: only the device's memory is touched.
        self.transfer(bytes, |stream| unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream) })
    }

    /// Queues the setting of `bytes` bytes to `byte`.
    pub fn fill(&self, to: u64, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: only the device's memory is touched.
        self.transfer(bytes, |stream| unsafe { sys::cuMemsetD8Async(to, byte, bytes, stream) })
    }

    /// The bytes that all threads have uploaded so far.
    pub fn uploaded(&self) -> u64 {
        self.transfers.uploaded.load(Relaxed)
    }

    /// The bytes that all threads have downloaded so far.
    pub fn downloaded(&self) -> u64 {
        self.transfers.downloaded.load(Relaxed)
    }

    fn transfer(&self, bytes: usize, call: impl FnOnce(sys::CUstream) -> sys::CUresult) -> Result<()> {
        if bytes == 0 { Ok(()) } else { self.stream.queue(call)?.or_fail("copy memory") }
    }
}
