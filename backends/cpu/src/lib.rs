//! The CPU back end of flatwork: a tile engine on SIMD and threads.
//!
//! The shared host walks a plan's statements. Each `kernel` is a list of precompiled SIMD primitives, applied to tiles that
//! stay in the first-level cache, so there is no code generator and nothing to install.

mod host;
mod kernel;
mod workers;

pub use flatwork_host::{Cost, Executable};

use flatwork_segmented::Buffer;
use flatwork_segmented::simd::{Isa, MAX_TILE};
use std::sync::LazyLock;
use workers::{Parts, Workers};

/// Runs programs on this machine's cores and vector units.
///
/// A result has the same bits at any number of threads. Another instruction set may round sums differently.
#[derive(Clone, Debug)]
pub struct Cpu {
    workers: Workers,
    isa: Isa,
    budget: usize,
    max_tile: usize,
    /// The least work that is worth a task of its own: elements, or in a kernel the lanes of a plain primitive.
    grain: usize,
    poisons: bool,
    is_wary: bool,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Cpu {
    /// Uses the caller's rayon pool, or else the global one, and the best instruction set that the processor has.
    pub fn new() -> Self {
        static MEMORY: LazyLock<usize> = LazyLock::new(host::machine_memory);
        let workers = Workers::Current;
        Self {
            workers,
            isa: Isa::best(),
            budget: *MEMORY,
            max_tile: MAX_TILE,
            grain: 1 << 15,
            poisons: false,
            is_wary: false,
        }
    }

    /// Uses `n` threads of its own; 0 means one per core.
    pub fn with_threads(n: usize) -> Self {
        Self { workers: Workers::own(n), ..Self::new() }
    }

    /// Uses this instruction set.
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// Refuses to hold more than `bytes` of results and temporaries at once. The default is the machine's memory.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { budget: bytes, ..self }
    }

    /// For tests: tiles and tasks so small that small inputs meet every path, and junk in every new buffer.
    #[doc(hidden)]
    pub fn stressed(self, tile: usize, grain: usize) -> Self {
        Self { max_tile: tile.clamp(1, MAX_TILE), grain: grain.max(1), poisons: true, ..self }
    }

    /// For a front end whose threads may write to borrowed buffers: each tile of integers is copied from those.
    /// A gather checks its indices and then reads them again, so they must not change in between.
    #[doc(hidden)]
    pub fn wary(self) -> Self {
        Self { is_wary: true, ..self }
    }

    /// For a front end: the results of `task` on `0..tasks`, which its threads share.
    #[doc(hidden)]
    pub fn share<T: Send>(&self, tasks: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
        self.workers.map(tasks, task).into_vec()
    }

    /// Whether `buffer` has integers that must be [copied](Self::wary) before they are trusted.
    #[inline]
    fn may_see_change(&self, buffer: &Buffer) -> bool {
        self.is_wary && buffer.ty().is_int() && !buffer.is_owned()
    }

    /// Cuts a plain pass over `len` scalars into tasks.
    fn parts(&self, len: usize) -> Parts {
        Parts { count: (len / (2 * self.grain)).clamp(1, 256), len }
    }
}
