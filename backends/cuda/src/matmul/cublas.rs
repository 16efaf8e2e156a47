//! Calls cuBLAS, which is loaded when a product first needs it.
//!
//! Its defaults give full precision with no TF32, no atomics, and on one stream the same bits in each call.

use super::steps;
use crate::Cuda;
use cudarc::cublas::result::{self, CublasError};
use cudarc::cublas::sys::cublasOperation_t::{self, CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::{self, cublasHandle_t, cublasStatus_t};
use flatwork_host::{Matrix, Product};
use flatwork_segmented::{Error, ErrorKind, Result, ScalarType};
use parking_lot::Mutex;
use std::collections::btree_map::{BTreeMap, Entry};

/// By ordinal, and never destroyed. The lock keeps apart the launches of two calls, which share a workspace.
static HANDLES: Mutex<BTreeMap<usize, Handle>> = Mutex::new(BTreeMap::new());

struct Handle(cublasHandle_t);

// SAFETY: any thread may use a handle while its context is current.
unsafe impl Send for Handle {}

/// Evenly spaced products of one shape, in terms that cuBLAS takes.
pub(super) struct Series {
    count: i32,
    /// `m`, `n` and `k`.
    sizes: [i32; 3],
    factors: [Factor; 2],
    start: usize,
}

#[derive(Clone, Copy)]
struct Factor {
    start: usize,
    step: i64,
    /// cuBLAS reads column by column, so a matrix that is stored row by row is its own transpose as it lies.
    to_transpose: cublasOperation_t,
    pitch: i32,
}

impl Series {
    /// `None` if the sums are empty, a size passes 31 bits, or a factor's lines are not contiguous and distinct.
    pub fn new(products: &[Product]) -> Option<Self> {
        let (Product { m, n, k, a, b, start }, [a_step, b_step]) = (products[0], steps(products).unwrap_or_default());
        let size = |size: usize| i32::try_from(size).ok().filter(|&size| size > 0);
        let sizes = [size(m)?, size(n)?, size(k)?];
        let factors = [Factor::new(a, m, k, a_step)?, Factor::new(b, k, n, b_step)?];
        Some(Self { count: size(products.len())?, sizes, factors, start })
    }

    /// Queues it. Its left factors, right factors and results lie in the buffers at `addresses`.
    pub fn multiply(self, cuda: &Cuda, ty: ScalarType, addresses: [u64; 3]) -> Result<()> {
        let Series { count, sizes: [m, n, k], factors: [a, b], start } = self;
        let at = |buffer: usize, start: usize| addresses[buffer] as usize + start * ty.width();
        // Its result is stored column by column, so it is asked for the transpose: that of `b` times that of `a`.
        macro_rules! call {
            ($gemm:ident, $handle:expr) => {
                result::$gemm(
                    $handle,
                    b.to_transpose,
                    a.to_transpose,
                    n,
                    m,
                    k,
                    &1.0,
                    at(1, b.start) as _,
                    b.pitch,
                    b.step,
                    at(0, a.start) as _,
                    a.pitch,
                    a.step,
                    &0.0,
                    at(2, start) as _,
                    n,
                    i64::from(m) * i64::from(n),
                    count,
                )
            };
        }
        let mut handles = HANDLES.lock();
        cuda.device.with_stream(|stream| {
            let Handle(handle) = *match handles.entry(cuda.ordinal) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(vacant) => vacant.insert(open(stream.cast())?),
            };
            // SAFETY: the context is current, and the host has checked that each matrix lies within its buffer.
            unsafe {
                if ty == ScalarType::F32 {
                    call!(sgemm_strided_batched, handle)
                } else {
                    call!(dgemm_strided_batched, handle)
                }
            }
            .map_err(failure)
        })?
    }
}

impl Factor {
    fn new(matrix: Matrix, rows: usize, columns: usize, step: usize) -> Option<Self> {
        // A stride is arbitrary where there is only one row or column.
        let pitch = |(lines, between): (usize, usize), (length, within): (usize, usize)| {
            let pitch = if lines == 1 { length } else { between };
            i32::try_from(pitch).ok().filter(|_| pitch >= length && (length == 1 || within == 1))
        };
        let (down, across) = ((rows, matrix.row_stride), (columns, matrix.column_stride));
        let by_rows = pitch(down, across).map(|pitch| (CUBLAS_OP_N, pitch));
        let (to_transpose, pitch) = by_rows.or(pitch(across, down).map(|pitch| (CUBLAS_OP_T, pitch)))?;
        Some(Self { start: matrix.start, step: step as i64, to_transpose, pitch })
    }
}

/// `cudarc` panics on a missing library, so this looks for it first.
fn open(stream: sys::cudaStream_t) -> Result<Handle> {
    // SAFETY: loading runs the initialisers of NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        let message = "cuBLAS, which multiplies matrices, was not found; install the CUDA toolkit or \
                       PyPI's nvidia-cublas, and put the directory of libcublas on LD_LIBRARY_PATH";
        return Err(Error::new(ErrorKind::Device, message));
    }
    let handle = result::create_handle().map_err(failure)?;
    // SAFETY: the handle is new, and the stream is never destroyed.
    unsafe { result::set_stream(handle, stream) }.map_err(failure)?;
    Ok(Handle(handle))
}

fn failure(CublasError(status): CublasError) -> Error {
    let (kind, advice) = match status {
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => (ErrorKind::Limit, "; the GPU's memory is full"),
        cublasStatus_t::CUBLAS_STATUS_NOT_INITIALIZED => (ErrorKind::Device, "; it may be too new for the driver"),
        _ => (ErrorKind::Device, ""),
    };
    Error::new(kind, format!("cuBLAS failed with {status:?}{advice}"))
}
