//! The context of a device and its one stream.

use super::Function;
use super::driver::Outcome;
use cudarc::driver::{result, sys};
use flatwork_segmented::Result;
use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::*};

pub struct Stream {
    context: sys::CUcontext,
    handle: sys::CUstream,
    queued: AtomicU64,
    /// How many of those that were queued are known to be done.
    finished: AtomicU64,
}

// SAFETY: the driver's handles may be used from any thread, and at the same time.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

/// A point in the order of a stream.
#[derive(Clone, Copy)]
pub struct Moment(u64);

impl Stream {
    /// Uses the primary context, which other libraries in the process share.
    pub fn new(device: sys::CUdevice) -> Result<Self> {
        // SAFETY: the device is the driver's own, and its context is never released.
        let context = unsafe { result::primary_ctx::retain(device) }.or_fail("open the device")?;
        let mut stream = Self { context, handle: null_mut(), queued: 0.into(), finished: 0.into() };
        stream.bind()?;
        stream.handle = result::stream::create(result::stream::StreamKind::NonBlocking).or_fail("create a stream")?;
        Ok(stream)
    }

    /// Makes the context current. Other code on this thread may have changed it since the last call.
    pub fn bind(&self) -> Result<()> {
        if result::ctx::get_current() == Ok(Some(self.context)) {
            return Ok(());
        }
        // SAFETY: the context is never released.
        unsafe { sys::cuCtxSetCurrent(self.context) }.or_fail("select the device")
    }

    /// All work joins the stream through here.
    pub fn queue<T>(&self, work: impl FnOnce(sys::CUstream) -> T) -> Result<T> {
        self.bind()?;
        let outcome = work(self.handle);
        self.queued.fetch_add(1, Release);
        Ok(outcome)
    }

    pub fn launch(&self, function: &Function, blocks: u32, params: &[u64]) -> Result<()> {
        // The `CU_LAUNCH_PARAM_*` keys. Unlike a list of pointers, they tell the driver how many bytes it may read.
        let [end, buffer_pointer, buffer_size] = [0, 1, 2].map(ptr::without_provenance_mut::<c_void>);
        let mut size = size_of_val(params);
        let mut extra = [buffer_pointer, params.as_ptr().cast_mut().cast(), buffer_size, (&raw mut size).cast(), end];
        let (kernel, threads) = (function.handle(), function.threads as u32);
        // SAFETY: the function keeps its module loaded, and the driver copies the parameters before it returns.
        self.queue(|stream| unsafe {
            sys::cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, null_mut(), extra.as_mut_ptr())
        })?
        .or_fail("launch a kernel")
    }

    pub fn synchronize(&self) -> Result<()> {
        let Moment(queued) = self.now();
        self.bind()?;
        // SAFETY: the stream is never destroyed.
        unsafe { sys::cuStreamSynchronize(self.handle) }.or_fail("finish its work")?;
        self.finished.fetch_max(queued, Release);
        Ok(())
    }

    /// The point after all that has been queued.
    pub fn now(&self) -> Moment {
        Moment(self.queued.load(Acquire))
    }

    /// Whether a wait has shown that the device is past `moment`.
    pub fn has_passed(&self, moment: Moment) -> bool {
        self.finished.load(Acquire) >= moment.0
    }

    /// Host memory that the device can reach, which is never freed. In a 64-bit process both use the same address.
    pub fn pin(&self, bytes: usize) -> Result<*mut c_void> {
        self.bind()?;
        // SAFETY: the context is current, and the caller gets only a raw pointer.
        unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }.or_fail("pin host memory")
    }
}
