//! Finds the driver and a device, and turns the driver's codes into errors.

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{DriverError, result};
use flatwork_segmented::{Error, ErrorKind, Result};
use std::fmt;

/// The first CUDA that allows large parameters.
pub const OLDEST_CUDA: Version = Version(12, 1);
/// The first architecture with `__match_any_sync`.
const OLDEST_CAPABILITY: Version = Version(7, 0);

/// A version of CUDA, or a compute capability.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i32, pub i32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What is known of a device before it is opened.
pub struct Properties {
    pub handle: sys::CUdevice,
    pub name: String,
    pub multiprocessors: usize,
    pub memory: usize,
    pub capability: Version,
    /// The newest CUDA that the driver supports.
    pub driver: Version,
}

impl Properties {
    pub fn of(ordinal: usize) -> Result<Self> {
        let driver = load()?;
        let count = match result::init().and_then(|()| result::device::get_count()) {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => 0,
            count => count.or_fail("start (check that `nvidia-smi` works)")?,
        };
        if ordinal >= count as usize {
            return Err(unavailable(format!(
                "there is no CUDA device {ordinal}: the driver finds {count}, numbered from 0; \
                 check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or run on the CPU"
            )));
        }
        let properties = Self::query(ordinal as i32, driver).or_fail("describe the device")?;
        let Self { name, capability, .. } = &properties;
        if *capability < OLDEST_CAPABILITY {
            return Err(unavailable(format!(
                "{name} has compute capability {capability}, but flatwork needs {OLDEST_CAPABILITY}; \
                 use a newer GPU, or run on the CPU"
            )));
        }
        Ok(properties)
    }

    fn query(ordinal: i32, driver: Version) -> Result<Self, DriverError> {
        let handle = result::device::get(ordinal)?;
        // SAFETY: the handle is the driver's own.
        let attribute = |attribute| unsafe { result::device::get_attribute(handle, attribute) };
        Ok(Self {
            handle,
            name: result::device::get_name(handle)?,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            // SAFETY: as above.
            memory: unsafe { result::device::total_mem(handle) }?,
            capability: Version(
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            driver,
        })
    }
}

/// Loads the driver and gives its version. `cudarc` panics on a missing library or function, so this comes first.
fn load() -> Result<Version> {
    // SAFETY: loading runs the initialisers of NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("no NVIDIA driver was found (libcuda); install one, or run on the CPU"));
    }
    let mut code = 0;
    // SAFETY: every driver has this function, and it may be called before `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut code) }.result().or_fail("start (check that `nvidia-smi` works)")?;
    let version = Version(code / 1000, code % 1000 / 10);
    if version < OLDEST_CUDA {
        return Err(unavailable(format!(
            "the NVIDIA driver supports CUDA {version}, but flatwork needs {OLDEST_CUDA}; update the driver"
        )));
    }
    Ok(version)
}

pub fn unavailable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

/// The outcome of a call to the driver.
pub trait Outcome<T> {
    /// `action` completes "CUDA could not".
    fn or_fail(self, action: &str) -> Result<T>;
}

impl<T> Outcome<T> for Result<T, DriverError> {
    fn or_fail(self, action: &str) -> Result<T> {
        self.map_err(|error| failure(error, action))
    }
}

impl Outcome<()> for CUresult {
    fn or_fail(self, action: &str) -> Result<()> {
        self.result().or_fail(action)
    }
}

#[cold]
fn failure(error: DriverError, action: &str) -> Error {
    match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::new(
            ErrorKind::Limit,
            format!(
                "CUDA could not {action}: out of memory; drop arrays that are no longer needed, \
                 stop other programs on the GPU, work in smaller batches, or run on the CPU"
            ),
        ),
        code => {
            let cause = error.error_string().unwrap_or(c"no description").to_string_lossy();
            unavailable(format!("CUDA could not {action}: {cause} ({code:?})"))
        }
    }
}
