//! One GPU: its memory, its compiled kernels, and one stream that does all that it is given in order.
//!
//! A device is opened once and stays open until the process ends, so nothing here depends on the order of drops at exit.
//! Addresses are plain numbers, as kernels see them. Callers answer for staying inside what they have allocated.

mod cache;
mod compiler;
mod debug;
mod driver;
mod mapped;
mod memory;
mod module;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;

pub use mapped::Mapped;
pub use memory::Memory;
pub use module::Function;

use compiler::Compiler;
use driver::Properties;
use flatwork_segmented::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use stream::Stream;

/// The most blocks in one launch.
pub const MAX_BLOCKS: usize = i32::MAX as usize;
/// The most words in a kernel's parameter: CUDA allows 32,764 bytes.
pub const MAX_PARAMS: usize = 32_764 / 8;

/// An open GPU. Any thread may call any method.
pub struct Device {
    /// The name of the model.
    pub name: String,
    /// The number of streaming multiprocessors.
    pub multiprocessors: usize,
    /// The size of its memory in bytes, used or not.
    pub memory: usize,
    stream: &'static Stream,
    pool: &'static memory::Pool,
    mapped: &'static mapped::Pool,
    modules: module::Modules,
    transfers: transfer::Transfers,
}

impl Device {
    /// Opens the device of this number, or finds it open already.
    pub fn open(ordinal: usize) -> Result<Arc<Self>> {
        static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(device) = open.get(&ordinal) {
            return Ok(device.clone());
        }
        let properties = Properties::of(ordinal)?;
        let compiler = Compiler::new(&properties)?;
        let Properties { handle, name, multiprocessors, memory, .. } = properties;
        let stream = &*Box::leak(Box::new(Stream::new(handle)?));
        let device = Self {
            name,
            multiprocessors,
            memory,
            stream,
            pool: Box::leak(Box::new(memory::Pool::new(stream, memory))),
            mapped: Box::leak(Box::new(mapped::Pool::new(stream))),
            modules: module::Modules::new(compiler),
            transfers: transfer::Transfers::new(stream)?,
        };
        Ok(open.entry(ordinal).or_insert(Arc::new(device)).clone())
    }

    /// Queues `blocks` blocks of `function`, whose parameter is made of the words `params`.
    pub fn launch(&self, function: &Function, blocks: usize, params: &[u64]) -> Result<()> {
        for (count, most, things) in [(blocks, MAX_BLOCKS, "blocks"), (params.len(), MAX_PARAMS, "parameters")] {
            if count > most {
                let message = format!("a kernel needs {count} {things}, but CUDA allows at most {most}");
                return Err(Error::new(ErrorKind::Limit, message));
            }
        }
        let launch = || self.stream.launch(function, blocks as u32, params);
        match blocks {
            0 => Ok(()),
            _ if debug::SHOWS.times => debug::time(self.stream, function, blocks, launch),
            _ => launch(),
        }
    }

    /// Waits for all that has been queued.
    pub fn synchronize(&self) -> Result<()> {
        self.stream.synchronize()
    }

    /// Lets a library such as cuBLAS queue work on the stream, with the device's context current.
    pub fn with_stream<T>(&self, queue: impl FnOnce(cudarc::driver::sys::CUstream) -> T) -> Result<T> {
        self.stream.queue(queue)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}
