//! Hands arrays to Python with no copy, and takes their memory back for the next call.
//!
//! An array leaves as an [`Owned`], or in the parts that [`arguments`](crate::arguments) takes, each buffer a [`Memory`].

use crate::{arguments::Loans, arrow, errors::OrRaise, types::Type};
use flatwork::raw::{Column, Spare, Value};
use flatwork_segmented::{Buffer, ScalarType, ScalarValue, Segments};
use pyo3::exceptions::PyIndexError;
use pyo3::{IntoPyObjectExt, ffi, prelude::*, types::PyTuple};
use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// The allocator is as quick with less.
const WORTH_KEEPING: usize = 128 << 10;
/// The most buffers that a program keeps, and their most bytes.
const KEPT: (usize, usize) = (8, 1 << 30);

/// The memory of a program's results that Python has let go of. Fresh pages would cost as much as many kernels do.
#[derive(Default)]
pub struct Returned(Mutex<Spare>);

impl Returned {
    /// It is locked only under the GIL, so no `fork` finds it locked.
    pub fn lock(&self) -> MutexGuard<'_, Spare> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keep(&self, buffer: Buffer<'static>) {
        let room = |buffer: &Buffer| buffer.room_for(buffer.ty()).unwrap_or(0) * buffer.ty().width();
        if room(&buffer) >= WORTH_KEEPING {
            let mut spare = self.lock();
            spare.push(buffer);
            while spare.len() > KEPT.0 || spare.iter().map(room).sum::<usize>() > KEPT.1 {
                spare.remove(0);
            }
        }
    }
}

/// Which arrays leave in parts, as memory that Python may write to.
#[derive(Clone, Copy, PartialEq)]
pub enum Unpack {
    Nothing,
    /// Those of numbers, or of regular rows of numbers.
    Dense,
    All,
}

pub fn export<'py>(
    py: Python<'py>,
    value: Value<'static>,
    unpack: Unpack,
    home: &Weak<Returned>,
) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Scalar(scalar) => number(py, scalar),
        Value::Tuple(fields) => {
            let fields = fields.into_iter().map(|field| export(py, field, unpack, home));
            PyTuple::new(py, fields.collect::<PyResult<Vec<_>>>()?)?.into_bound_py_any(py)
        }
        Value::Array(column) if unpack == Unpack::All || (unpack == Unpack::Dense && is_dense(&column)) => {
            let parts = Parts::of(&column)?;
            drop(column);
            parts.export(py, Some(home))
        }
        Value::Array(column) => Owned { column, home: home.clone() }.into_bound_py_any(py),
    }
}

/// Copies whatever lies in far more memory than it needs, as a small result may that follows a large one.
pub fn tighten(value: &mut Value<'static>) -> flatwork::Result<()> {
    fn tight(buffer: &Buffer<'static>) -> flatwork::Result<Option<Buffer<'static>>> {
        let is_loose = buffer.is_on_host() && buffer.allocation()?.len() > 4 * buffer.bytes().len();
        is_loose.then(|| copy(buffer)).transpose()
    }
    fn rebuilt(column: &Column<'static>) -> flatwork::Result<Column<'static>> {
        Ok(match column {
            Column::Scalars(buffer) => Column::Scalars(tight(buffer)?.unwrap_or_else(|| buffer.clone())),
            Column::Tuples(len, fields) => Column::Tuples(*len, fields.iter().map(rebuilt).collect::<Result<_, _>>()?),
            Column::Rows(rows) => match rows.0.buffer().map(tight).transpose()?.flatten() {
                Some(offsets) => Column::rows(Segments::from_offsets(offsets, usize::MAX)?.0, rebuilt(&rows.1)?),
                None => Column::rows(rows.0.clone(), rebuilt(&rows.1)?),
            },
        })
    }
    match value {
        Value::Scalar(_) => {}
        Value::Tuple(fields) => fields.iter_mut().try_for_each(tighten)?,
        Value::Array(column) => *column = rebuilt(column)?,
    }
    Ok(())
}

fn number(py: Python, scalar: ScalarValue) -> PyResult<Bound<PyAny>> {
    match scalar.ty() {
        ScalarType::Bool => scalar.get::<bool>().into_bound_py_any(py),
        ScalarType::F32 | ScalarType::F64 => scalar.as_float().into_bound_py_any(py),
        ScalarType::U64 => scalar.bits().into_bound_py_any(py),
        _ => (scalar.as_int() as i64).into_bound_py_any(py),
    }
}

fn is_dense(column: &Column) -> bool {
    match column {
        Column::Scalars(_) => true,
        Column::Tuples(..) => false,
        Column::Rows(rows) => rows.0.width().is_some() && is_dense(&rows.1),
    }
}

fn copy(buffer: &Buffer) -> flatwork::Result<Buffer<'static>> {
    let mut copy = Buffer::zeroed(buffer.ty(), buffer.len())?;
    // SAFETY: the bytes are those of valid scalars of the same type.
    unsafe { copy.bytes_mut() }.expect("nothing shares a new buffer").copy_from_slice(buffer.bytes());
    Ok(copy)
}

/// A column taken apart, so that a buffer which nothing else uses has one owner.
enum Parts {
    Dense(Buffer<'static>, Vec<usize>),
    Tuples(usize, Vec<Parts>),
    Regular((usize, usize), Box<Parts>),
    /// The offsets start at zero.
    Ragged(Buffer<'static>, Box<Parts>),
}

impl Parts {
    fn of(column: &Column<'static>) -> PyResult<Self> {
        column.fetch().or_raise()?;
        Ok(match column {
            Column::Scalars(buffer) => Self::Dense(buffer.clone(), vec![buffer.len()]),
            Column::Tuples(len, fields) => Self::Tuples(*len, fields.iter().map(Self::of).collect::<PyResult<_>>()?),
            Column::Rows(rows) => match (&rows.0, rows.0.width(), Self::of(&rows.1)?) {
                (segments, Some(width), Self::Dense(buffer, inner)) => {
                    Self::Dense(buffer, [&[segments.rows(), width], &inner[1..]].concat())
                }
                (segments, Some(width), elements) => Self::Regular((segments.rows(), width), Box::new(elements)),
                (segments, None, elements) => {
                    let from_zero = || Vec::from_iter((0..=segments.rows()).map(|row| segments.offsets().start(row)));
                    let offsets = segments.buffer().filter(|_| segments.covered().start == 0).cloned();
                    Self::Ragged(offsets.unwrap_or_else(|| from_zero().into()), Box::new(elements))
                }
            },
        })
    }

    /// With a `home`, Python may write to the memory.
    fn export<'py>(self, py: Python<'py>, home: Option<&Weak<Returned>>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Dense(buffer, shape) => Memory::new(buffer, shape, home).or_raise()?.into_bound_py_any(py),
            Self::Tuples(len, fields) => {
                let parts = [len.into_bound_py_any(py)].into_iter();
                let parts = parts.chain(fields.into_iter().map(|field| field.export(py, home)));
                PyTuple::new(py, parts.collect::<PyResult<Vec<_>>>()?)?.into_bound_py_any(py)
            }
            Self::Regular(shape, elements) => (shape, elements.export(py, home)?).into_bound_py_any(py),
            Self::Ragged(offsets, elements) => {
                let shape = vec![offsets.len()];
                (Self::Dense(offsets, shape).export(py, home)?, elements.export(py, home)?).into_bound_py_any(py)
            }
        }
    }
}

/// Bytes for NumPy to make an array of.
#[pyclass(frozen, module = "flatwork._native")]
pub struct Memory {
    buffer: Buffer<'static>,
    #[pyo3(get)]
    shape: Vec<usize>,
    address: usize,
    /// `None` if it is read-only.
    home: Option<Weak<Returned>>,
}

impl Memory {
    fn new(mut buffer: Buffer<'static>, shape: Vec<usize>, home: Option<&Weak<Returned>>) -> flatwork::Result<Self> {
        let mut address = buffer.bytes().as_ptr().expose_provenance();
        if home.is_some() {
            if buffer.room_for(buffer.ty()).is_none() {
                buffer = copy(&buffer)?;
            }
            // SAFETY: Rust never reads it again. If it is reused, a kernel first writes all of it.
            address = unsafe { buffer.bytes_mut() }.expect("nothing shares it").as_mut_ptr().expose_provenance();
        }
        Ok(Self { buffer, shape, address, home: home.cloned() })
    }
}

#[pymethods]
impl Memory {
    #[getter]
    fn dtype(&self) -> &'static str {
        crate::types::dtype(self.buffer.ty())
    }

    unsafe fn __getbuffer__(this: Bound<Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self { buffer, address, home, .. } = this.get();
        let (start, len) = (std::ptr::with_exposed_provenance_mut(*address), buffer.len() * buffer.ty().width());
        // SAFETY: the view holds `this`, which keeps the bytes. It can write to them only if nothing shares them.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len as isize, home.is_none().into(), flags) }
        {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(home) = self.home.as_ref().and_then(Weak::upgrade) {
            home.keep(std::mem::replace(&mut self.buffer, Buffer::empty(ScalarType::U8)));
        }
    }
}

/// An immutable array of any type, which may live on a GPU.
#[pyclass(frozen, module = "flatwork._native")]
pub struct Owned {
    pub column: Column<'static>,
    home: Weak<Returned>,
}

#[pymethods]
impl Owned {
    /// A copy of a lowered array.
    #[new]
    fn new(element: &Type, lowered: &Bound<PyAny>) -> PyResult<Self> {
        let column = Loans::new(None).column(lowered, &element.layout)?.to_owned().or_raise()?;
        Ok(Self { column, home: Weak::new() })
    }

    fn __len__(&self) -> usize {
        self.column.len()
    }

    fn slice(&self, start: usize, end: usize) -> PyResult<Self> {
        if start > end || end > self.column.len() {
            return Err(PyIndexError::new_err(format!("{start}:{end} is out of bounds")));
        }
        Ok(Self { column: self.column.try_slice(start..end).or_raise()?, home: Weak::new() })
    }

    /// The elements of its rows, or its fields.
    fn children(&self) -> Vec<Self> {
        children(&self.column).iter().map(|column| Self { column: column.clone(), home: Weak::new() }).collect()
    }

    /// Its parts, read-only.
    fn parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Parts::of(&self.column)?.export(py, None)
    }

    fn to_arrow<'py>(&self, py: Python<'py>, element: &Type) -> PyResult<arrow::Capsules<'py>> {
        arrow::export(py, &self.column, &element.outline)
    }
}

fn children<'c>(column: &'c Column<'static>) -> &'c [Column<'static>] {
    match column {
        Column::Scalars(_) => &[],
        Column::Tuples(_, fields) => fields,
        Column::Rows(rows) => std::slice::from_ref(&rows.1),
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        fn collect(column: &Column<'static>, buffers: &mut Spare) {
            match column {
                Column::Scalars(buffer) => buffers.push(buffer.clone()),
                Column::Rows(rows) => buffers.extend(rows.0.buffer().cloned()),
                Column::Tuples(..) => {}
            }
            children(column).iter().for_each(|child| collect(child, buffers));
        }
        if let Some(home) = self.home.upgrade() {
            let mut buffers = Spare::new();
            collect(&std::mem::replace(&mut self.column, Column::Tuples(0, Arc::default())), &mut buffers);
            buffers.into_iter().for_each(|buffer| home.keep(buffer));
        }
    }
}
