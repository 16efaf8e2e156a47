//! The CUDA back end of flatwork.
//!
//! The shared host walks a plan's statements, and a `run` queues each on the `device`: a fused kernel, or a fixed one for
//! `descriptors`, a `sort`, a `scatter` or a `matmul`. The host waits only when it needs a value.

mod descriptors;
mod device;
mod generate;
mod kernel;
mod matmul;
mod run;
mod scatter;
mod sort;

use device::Device;
use flatwork_segmented::Result;
use parking_lot::Mutex;
use run::Run;
use std::sync::Arc;

/// Runs programs on an NVIDIA GPU. It needs the driver and NVRTC at run time, and nothing to build.
///
/// Arrays manage themselves. A `PArray` is uploaded when a kernel first needs it, and the GPU keeps the copy for as long
/// as the array lives; a borrowed slice or `PView` is uploaded in each call. A result stays on the GPU until the host reads it.
#[derive(Clone, Debug)]
pub struct Cuda {
    device: Arc<Device>,
    ordinal: usize,
    budget: usize,
    is_stressed: bool,
    scratch: Arc<Mutex<Vec<kernel::Scratch>>>,
}

/// The bytes that this process has copied between the host and one GPU. Scalar arguments and results are not copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// To the GPU.
    pub uploaded: u64,
    /// From the GPU.
    pub downloaded: u64,
}

impl Cuda {
    /// Uses the GPU of this number. It is an error, which says what to do, if there is no driver, no NVRTC or no such GPU.
    pub fn new(ordinal: usize) -> Result<Self> {
        Ok(Self {
            device: Device::open(ordinal)?,
            ordinal,
            budget: usize::MAX,
            is_stressed: false,
            scratch: Arc::default(),
        })
    }

    /// Refuses to hold more than `bytes` of results and temporaries at once. The default is all that the GPU can give.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { budget: bytes, ..self }
    }

    /// What has been copied to and from this GPU so far, by all threads.
    pub fn traffic(&self) -> Traffic {
        Traffic { uploaded: self.device.uploaded(), downloaded: self.device.downloaded() }
    }

    /// Waits until the GPU has computed all results. A call may return sooner, and reading a result waits by itself, so
    /// only a timing needs this.
    pub fn synchronize(&self) -> Result<()> {
        self.device.synchronize()
    }

    /// For tests: tiles and grids so small that small inputs meet every path, and junk in every new buffer.
    #[doc(hidden)]
    pub fn stressed(self) -> Self {
        Self { is_stressed: true, ..self }
    }
}
