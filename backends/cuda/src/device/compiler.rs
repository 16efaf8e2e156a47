//! CUDA C to machine code for one device, through NVRTC.

use super::cache::{Cache, Key};
use super::driver::{OLDEST_CUDA, Properties, Version, unavailable};
use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys::{self, nvrtcResult::*};
use flatwork_segmented::Result;
use std::ffi::CString;

const PRELUDE: &str = include_str!("../prelude.cuh");
/// Floats follow IEEE 754, as on the CPU. Nothing is fused, so a value that two passes compute has the same bits in both.
const OPTIONS: [&str; 5] = ["--std=c++17", "--prec-div=true", "--prec-sqrt=true", "--ftz=false", "--fmad=false"];

pub struct Compiler {
    options: Vec<String>,
    /// Stands for all that a cubin depends on, apart from its source.
    settings: Key,
    cache: Option<Cache>,
}

impl Compiler {
    pub fn new(device: &Properties) -> Result<Self> {
        let version = load(device.driver)?;
        let Properties { name, capability, .. } = device;
        let architecture = capability.0 * 10 + capability.1;
        let supported = architectures().map_err(broken)?;
        if !supported.contains(&architecture) {
            let needed = if supported.iter().all(|&other| other > architecture) { "an older" } else { "a newer" };
            return Err(unavailable(format!(
                "NVRTC {version} cannot compile for {name}, of compute capability {capability}; install {needed} NVRTC"
            )));
        }
        let mut options = OPTIONS.map(String::from).to_vec();
        options.push(format!("--gpu-architecture=sm_{architecture}"));
        let settings = Key::of(&[format!("{version} {options:?}").as_bytes(), PRELUDE.as_bytes()]);
        Ok(Self { options, settings, cache: Cache::of_user() })
    }

    pub fn key(&self, source: &str) -> Key {
        Key::of(&[self.settings.bytes(), source.as_bytes()])
    }

    pub fn cubin(&self, key: Key, source: &str) -> Result<Vec<u8>> {
        if let Some(cubin) = self.cache.as_ref().and_then(|cache| cache.read(key)) {
            return Ok(cubin);
        }
        let cubin = self.compile(source).map_err(broken)?;
        if let Some(cache) = &self.cache {
            // A cache that cannot be written costs only time.
            _ = cache.write(key, &cubin);
        }
        Ok(cubin)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>, NvrtcError> {
        let text = CString::new(format!("{PRELUDE}#line 1 \"module.cu\"\n{source}")).expect("source has no NUL");
        let program = Program(result::create_program(&text, Some(c"prelude.cuh"))?);
        // SAFETY: the program and its text are alive, and the cubin has the size that NVRTC asks for.
        unsafe {
            match result::compile_program(program.0, &self.options) {
                Err(NvrtcError(NVRTC_ERROR_COMPILATION)) => {
                    let log = result::get_program_log(program.0)?;
                    let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
                    let log = log.trim_end_matches('\0');
                    panic!("a bug in flatwork: its CUDA C does not compile (FLATWORK_DEBUG=cuda prints it)\n{log}")
                }
                outcome => outcome?,
            }
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program.0, &mut size).result()?;
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program.0, cubin.as_mut_ptr().cast()).result()?;
            Ok(cubin)
        }
    }
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        _ = unsafe { result::destroy_program(self.0) };
    }
}

/// Loads NVRTC and gives its version. `cudarc` panics on a missing library or function, so this comes first.
fn load(driver: Version) -> Result<Version> {
    let package = if driver.0 == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
    let refusal = |problem: String| {
        unavailable(format!(
            "{problem}; install the toolkit of CUDA {driver} or PyPI's {package}, \
             and put the directory of libnvrtc on LD_LIBRARY_PATH"
        ))
    };
    // SAFETY: loading runs the initialisers of NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        return Err(refusal("NVRTC, which compiles kernels, was not found".into()));
    }
    let mut version = Version(0, 0);
    // SAFETY: every NVRTC has this function.
    unsafe { sys::nvrtcVersion(&mut version.0, &mut version.1) }.result().map_err(broken)?;
    if version < OLDEST_CUDA {
        return Err(refusal(format!("NVRTC is of version {version}, but flatwork needs {OLDEST_CUDA}")));
    }
    // A driver loads the machine code of any NVRTC up to its own major version.
    if version.0 > driver.0 {
        return Err(refusal(format!("NVRTC {version} is too new for the driver")));
    }
    Ok(version)
}

fn architectures() -> Result<Vec<i32>, NvrtcError> {
    let mut count = 0;
    // SAFETY: the list has the length that NVRTC asks for.
    unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
        let mut architectures = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr()).result()?;
        Ok(architectures)
    }
}

fn broken(NvrtcError(code): NvrtcError) -> flatwork_segmented::Error {
    let advice = match code {
        NVRTC_ERROR_BUILTIN_OPERATION_FAILURE => "; put the directory of libnvrtc-builtins on LD_LIBRARY_PATH",
        _ => "",
    };
    unavailable(format!("NVRTC failed with {code:?}{advice}"))
}
