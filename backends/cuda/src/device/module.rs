//! Compiled code on the device, and the kernels in it.

use super::cache::Key;
use super::driver::Outcome;
use super::{Compiler, Device, Stream, debug};
use cudarc::driver::sys::{self, CUfunction_attribute::*};
use cudarc::driver::{DriverError, result};
use flatwork_segmented::Result;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::ffi::CString;
use std::sync::Arc;

/// When this many modules are loaded, those that no program holds are unloaded.
const MOST_LOADED: usize = 512;

/// The kernels of one source.
pub struct Module {
    handle: sys::CUmodule,
    stream: &'static Stream,
    multiprocessors: usize,
}

/// A kernel, which keeps its module loaded.
#[derive(Clone)]
pub struct Function {
    /// The threads in each of its blocks.
    pub threads: usize,
    /// How many of its blocks the whole device can run at once.
    pub resident_blocks: usize,
    pub(super) name: Arc<str>,
    pub(super) registers: usize,
    /// For each thread: spilled registers, and arrays that could not be kept in them.
    pub(super) local_bytes: usize,
    handle: sys::CUfunction,
    _module: Arc<Module>,
}

// SAFETY: the driver's handles may be used from any thread, and at the same time.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}
// SAFETY: as above.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Module {
    /// The kernel of this name.
    pub fn function(self: &Arc<Self>, name: &str) -> Result<Function> {
        self.stream.bind()?;
        self.find(name).or_fail(&format!("load the kernel {name}"))
    }

    fn find(self: &Arc<Self>, name: &str) -> Result<Function, DriverError> {
        let symbol = CString::new(name).expect("a kernel's name is an identifier");
        // SAFETY: the module is loaded, and the function is its own.
        unsafe {
            let handle = result::module::get_function(self.handle, symbol)?;
            let attribute = |attribute| result::function::get_function_attribute(handle, attribute);
            let threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
            let resident = result::occupancy::max_active_block_per_multiprocessor(handle, threads, 0)?;
            Ok(Function {
                threads: threads as usize,
                resident_blocks: resident as usize * self.multiprocessors,
                name: name.into(),
                registers: attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)? as usize,
                local_bytes: attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
                handle,
                _module: self.clone(),
            })
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.stream.synchronize().is_ok() {
            // SAFETY: no function holds the module, and its launches are done.
            _ = unsafe { sys::cuModuleUnload(self.handle) };
        }
    }
}

impl Function {
    pub(super) fn handle(&self) -> sys::CUfunction {
        self.handle
    }
}

/// Locked while its module compiles, so that only the threads that want the same one wait.
type Slot = Arc<Mutex<Option<Arc<Module>>>>;

pub struct Modules {
    compiler: Compiler,
    loaded: Mutex<FxHashMap<Key, Slot>>,
    /// By the address and length of a static source.
    fixed: RwLock<FxHashMap<(usize, usize), Vec<Function>>>,
}

impl Modules {
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, loaded: Mutex::default(), fixed: RwLock::default() }
    }

    fn slot(&self, key: Key) -> Slot {
        let is_held = |module: &Arc<Module>| Arc::strong_count(module) > 1;
        let mut loaded = self.loaded.lock();
        if loaded.len() >= MOST_LOADED && !loaded.contains_key(&key) {
            loaded.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().as_ref().is_some_and(is_held));
        }
        loaded.entry(key).or_default().clone()
    }
}

impl Device {
    /// The prelude and then `source`, compiled and loaded, or found in a cache.
    ///
    /// # Panics
    /// If the source does not compile, which is a bug in flatwork.
    pub fn module(&self, source: &str) -> Result<Arc<Module>> {
        let key = self.modules.compiler.key(source);
        let slot = self.modules.slot(key);
        let mut slot = slot.lock();
        if let Some(module) = &*slot {
            return Ok(module.clone());
        }
        if debug::SHOWS.cuda {
            eprintln!("// Module {key}\n{source}");
        }
        let cubin = self.modules.compiler.cubin(key, source)?;
        self.stream.bind()?;
        // SAFETY: the image is whole, as NVRTC made it, and the driver copies it.
        let handle = unsafe { result::module::load_data(cubin.as_ptr().cast()) }.or_fail("load compiled kernels")?;
        let module = Module { handle, stream: self.stream, multiprocessors: self.multiprocessors };
        Ok(slot.insert(Arc::new(module)).clone())
    }

    /// A kernel of a fixed source. After the first time, this does not read the source.
    pub fn function(&self, source: &'static str, name: &str) -> Result<Function> {
        let (fixed, place) = (&self.modules.fixed, (source.as_ptr().addr(), source.len()));
        if let Some(known) = fixed.read().get(&place).into_iter().flatten().find(|known| *known.name == *name) {
            return Ok(known.clone());
        }
        let function = self.module(source)?.function(name)?;
        fixed.write().entry(place).or_default().push(function.clone());
        Ok(function)
    }
}
