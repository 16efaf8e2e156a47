//! MKL's inspector-executor sparse BLAS. It is loaded when asked for, so that building needs only Rust.

use crate::{
    DAMPING, Real,
    by_hand::sum,
    filling, logistic,
    rows::{Columns, Rows},
};
use flatwork_bench_bridge::{Job, Request, Result};
use libloading::Library;
use std::{borrow::Cow, ffi::c_void, ptr};

const LIBRARY: &str = "libmkl_rt.so.2";
// From mkl_spblas.h.
const ZERO_BASED: i32 = 0;
const NOT_TRANSPOSED: i32 = 10;
const ROW_MAJOR: i32 = 101;
const GENERAL: Description = Description { kind: 20, fill: 42, diagonal: 50 };
/// High enough that MKL takes any trouble that makes products faster.
const EXPECTED_CALLS: i32 = 1_000_000;

type Status = i32;
type Handle = *mut c_void;
type Create<F> =
    unsafe extern "C" fn(*mut Handle, i32, i32, i32, *const u32, *const u32, *const u32, *const F) -> Status;
type Hint = unsafe extern "C" fn(Handle, i32, Description, i32) -> Status;
type Multiply<F> = unsafe extern "C" fn(i32, F, Handle, Description, *const F, F, *mut F) -> Status;
type HintFeatures = unsafe extern "C" fn(Handle, i32, Description, i32, i32, i32) -> Status;
type MultiplyFeatures<F> =
    unsafe extern "C" fn(i32, F, Handle, Description, i32, *const F, i32, i32, F, *mut F, i32) -> Status;
type OnVector<F> = unsafe extern "C" fn(i32, *mut F, *mut F);
type OnHandle = unsafe extern "C" fn(Handle) -> Status;
type SetThreads = unsafe extern "C" fn(i32) -> i32;

#[repr(C)]
struct Description {
    kind: i32,
    fill: i32,
    diagonal: i32,
}

pub fn prepare<F: Real>(request: &Request) -> Result<Job> {
    match request.workload() {
        "spmv" => product::<F>(request, 1),
        "spmm" => product::<F>(request, request.width("x")?),
        "pagerank" => pagerank::<F>(request),
        "logistic" => logistic::<F>(request),
        _ => request.unknown(),
    }
}

fn product<F: Real>(request: &Request, features: usize) -> Result<Job> {
    let x = request.array::<F>("x")?;
    let matrix = Matrix::new(request, "columns", request.array("values")?.into(), x.len() / features, features)?;
    Ok(filling(matrix.shape.0 * features, move |y| matrix.multiply(x, F::zero(), y)))
}

/// The damping and the degrees go into the matrix beforehand, so a round is one product, added to a constant.
fn pagerank<F: Real>(request: &Request) -> Result<Job> {
    let degrees = request.array::<u32>("degrees")?;
    let weights = request.array::<u32>("sources")?.iter().map(|&u| F::of(DAMPING / f64::from(degrees[u as usize])));
    let matrix = Matrix::new(request, "sources", weights.collect(), degrees.len(), 1)?;
    let dangling: Vec<u32> = (0..).zip(degrees).filter(|(_, degree)| **degree == 0).map(|(u, _)| u).collect();
    let (rounds, n, mut spare) = (request.rounds, degrees.len() as f64, vec![F::zero(); degrees.len()]);
    Ok(filling(degrees.len(), move |out: &mut [F]| {
        let (mut rank, mut next) = if rounds % 2 == 0 { (out, &mut *spare) } else { (&mut *spare, out) };
        rank.fill(F::of(1.0 / n));
        for _ in 0..rounds {
            let lost: f64 = dangling.iter().map(|&u| rank[u as usize].into()).sum();
            next.fill(F::of((1.0 - DAMPING + DAMPING * lost) / n));
            matrix.multiply(rank, F::one(), next)?;
            (rank, next) = (next, rank);
        }
        Ok(())
    }))
}

/// The matrix is transposed beforehand. The loss comes from MKL's vector functions, a piece at a time.
fn logistic<F: Real>(request: &Request) -> Result<Job> {
    let (w, labels, values) = (request.array::<F>("w")?, request.array::<F>("labels")?, request.array::<F>("values")?);
    let matrix = Matrix::new(request, "columns", values.into(), w.len(), 1)?;
    let Columns { offsets, entries } =
        Rows::indices(request, "columns", w.len())?.transpose(w.len(), |row, i| (row, i));
    let (rows, entries): (Vec<u32>, Vec<F>) = entries.into_iter().map(|(row, i)| (row, values[i])).unzip();
    let transposed = Matrix::of(request, [offsets.into(), rows.into()], entries.into(), labels.len(), 1)?;
    let letter = F::LETTER;
    // SAFETY: the signatures are those of mkl_vml_functions.h, and the job's matrix keeps the library loaded.
    let vector = |name| unsafe { matrix.library.get::<OnVector<F>>(format!("v{letter}{name}").as_bytes()).map(|f| *f) };
    let (exp, ln_1p, mut slopes) = (vector("Exp")?, vector("Log1p")?, vec![F::zero(); labels.len()]);
    Ok(filling(1 + w.len(), move |out: &mut [F]| {
        const PIECE: usize = 1 << 15;
        matrix.multiply(w, F::zero(), &mut slopes)?;
        let (mut loss, mut small) = (logistic::penalty(w), Vec::with_capacity(PIECE));
        for (slopes, labels) in slopes.chunks_mut(PIECE).zip(labels.chunks(PIECE)) {
            // SAFETY: these functions may work in place.
            let apply = |f: OnVector<F>, xs: &mut [F]| unsafe { f(xs.len() as i32, xs.as_mut_ptr(), xs.as_mut_ptr()) };
            small.clear();
            small.extend(slopes.iter().map(|product| -product.abs()));
            apply(exp, &mut small);
            loss += sum::<F, true, _, _>(slopes, labels, |product, y| (-y * product).max(F::zero())).into();
            for ((slope, &y), &small) in slopes.iter_mut().zip(labels).zip(&small) {
                *slope = logistic::slope(y, *slope, small);
            }
            apply(ln_1p, &mut small);
            loss += sum::<F, true, _, _>(&small, &small, |term, _| term).into();
        }
        out[0] = F::of(loss);
        out[1..].copy_from_slice(w);
        transposed.multiply(&slopes, F::one(), &mut out[1..])
    }))
}

/// A matrix, after `mkl_sparse_optimize` if the variant asks for that.
struct Matrix<F: Real> {
    handle: Handle,
    shape: (usize, usize),
    /// The width of what it is multiplied by; 1 for a vector.
    features: i32,
    /// 0 stands for all of them.
    threads: i32,
    set_threads: SetThreads,
    multiply: Multiply<F>,
    multiply_features: MultiplyFeatures<F>,
    destroy: OnHandle,
    /// MKL points into these.
    _kept: ([Cow<'static, [u32]>; 2], Cow<'static, [F]>),
    library: Library,
}

impl<F: Real> Matrix<F> {
    /// Its columns are the request's array `name`.
    fn new(request: &Request, name: &str, values: Cow<'static, [F]>, width: usize, features: usize) -> Result<Self> {
        let columns = Rows::indices(request, name, width)?;
        Self::of(request, [columns.offsets().into(), columns.elements().into()], values, width, features)
    }

    /// `indices` are the offsets and the columns of a valid matrix.
    fn of(
        request: &Request,
        indices: [Cow<'static, [u32]>; 2],
        values: Cow<'static, [F]>,
        width: usize,
        features: usize,
    ) -> Result<Self> {
        let ([offsets, columns], mut handle) = (&indices, ptr::null_mut());
        let rows = offsets.len() - 1;
        assert_eq!(values.len(), columns.len());
        i32::try_from(values.len())?;
        // SAFETY: the signatures are those of mkl_spblas.h and mkl_service.h with 32-bit integers. The arrays are a
        // valid matrix, which MKL only reads, and they outlive the handle.
        unsafe {
            let library = Library::new(LIBRARY)?;
            let create: Create<F> = *library.get(format!("mkl_sparse_{}_create_csr", F::LETTER).as_bytes())?;
            let hint: Hint = *library.get(b"mkl_sparse_set_mv_hint")?;
            let hint_features: HintFeatures = *library.get(b"mkl_sparse_set_mm_hint")?;
            let optimize: OnHandle = *library.get(b"mkl_sparse_optimize")?;
            check(create(
                &mut handle,
                ZERO_BASED,
                rows.try_into()?,
                width.try_into()?,
                offsets.as_ptr(),
                offsets[1..].as_ptr(),
                columns.as_ptr(),
                values.as_ptr(),
            ))?;
            let matrix = Self {
                handle,
                shape: (rows, width),
                features: features.try_into()?,
                threads: request.asks_for("serial").into(),
                set_threads: *library.get(b"MKL_Set_Num_Threads_Local")?,
                multiply: *library.get(format!("mkl_sparse_{}_mv", F::LETTER).as_bytes())?,
                multiply_features: *library.get(format!("mkl_sparse_{}_mm", F::LETTER).as_bytes())?,
                destroy: *library.get(b"mkl_sparse_destroy")?,
                _kept: (indices, values),
                library,
            };
            if request.asks_for("optimised") {
                check(match matrix.features {
                    1 => hint(handle, NOT_TRANSPOSED, GENERAL, EXPECTED_CALLS),
                    n => hint_features(handle, NOT_TRANSPOSED, GENERAL, ROW_MAJOR, n, EXPECTED_CALLS),
                })?;
                check(matrix.on_its_threads(|| optimize(handle)))?;
            }
            Ok(matrix)
        }
    }

    /// `y = self · x + beta · y`.
    fn multiply(&self, x: &[F], beta: F, y: &mut [F]) -> Result<()> {
        let (rows, columns, features) = (self.shape.0, self.shape.1, self.features as usize);
        assert_eq!((y.len(), x.len()), (rows * features, columns * features));
        let (one, x, y) = (F::one(), x.as_ptr(), y.as_mut_ptr());
        // SAFETY: the handle is live, and the operands have its shape.
        check(self.on_its_threads(|| unsafe {
            match self.features {
                1 => (self.multiply)(NOT_TRANSPOSED, one, self.handle, GENERAL, x, beta, y),
                n => {
                    (self.multiply_features)(NOT_TRANSPOSED, one, self.handle, GENERAL, ROW_MAJOR, x, n, n, beta, y, n)
                }
            }
        }))
    }

    fn on_its_threads(&self, call: impl FnOnce() -> Status) -> Status {
        // SAFETY: it only sets a thread-local number, in a library that `self` keeps loaded.
        let set_threads = |threads| unsafe { (self.set_threads)(threads) };
        let before = set_threads(self.threads);
        let status = call();
        set_threads(before);
        status
    }
}

impl<F: Real> Drop for Matrix<F> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.destroy)(self.handle) };
    }
}

fn check(status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("MKL failed with status {status}").into()) }
}
