//! Reads arguments in place. Python has *lowered* each to plain parts, which are checked here against its type.
//!
//! | type | lowered |
//! |---|---|
//! | scalar; tuple | a number; a tuple |
//! | any array | an [`Owned`] or an [`Arrow`] |
//! | array of scalars, or of regular rows of them | an aligned, contiguous buffer of as many dimensions |
//! | array of tuples | `(length, *columns)` |
//! | array of arrays | `(offsets, elements)` or `((rows, width), elements)` |
//!
//! Another thread may write to a buffer while a program reads it. Offsets and `bool`s, on whose values the engine
//! relies, are therefore copies. Other numbers are valid whatever their bits, and [`Backend::engine`] sees to indices.

use crate::{arrow::Arrow, backend::Backend, errors::OrRaise, offsets, results::Owned, types::dtype};
use arrow_array::ArrayRef;
use flatwork::raw::{Column, Type, Value};
use flatwork_segmented::{Buffer, Primitive, ScalarType, ScalarValue, Segments};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::{prelude::*, types::PyTuple};
use std::{cell::RefCell, slice, sync::Arc};

/// Keeps alive the memory that values borrow.
pub struct Loans<'b> {
    /// Its threads help to check long offsets.
    backend: Option<&'b Backend>,
    buffers: RefCell<Vec<PyUntypedBuffer>>,
    arrays: RefCell<Vec<ArrayRef>>,
}

impl<'b> Loans<'b> {
    pub fn new(backend: Option<&'b Backend>) -> Self {
        Self { backend, buffers: RefCell::default(), arrays: RefCell::default() }
    }

    pub fn values(&self, lowered: &Bound<PyAny>, types: &[Type]) -> PyResult<Vec<Value<'_>>> {
        let fields = lowered.cast::<PyTuple>()?;
        require(fields.len() == types.len(), || Type::tuple(types.iter().cloned()))?;
        fields.iter_borrowed().zip(types).map(|(field, ty)| self.value(&field, ty)).collect()
    }

    pub fn value(&self, lowered: &Bound<PyAny>, ty: &Type) -> PyResult<Value<'_>> {
        Ok(match ty {
            Type::Scalar(ty) => Value::Scalar(scalar(lowered, *ty)?),
            Type::Tuple(fields) => Value::Tuple(self.values(lowered, fields)?),
            Type::Array(element) => Value::Array(self.column(lowered, element)?),
        })
    }

    pub fn column(&self, lowered: &Bound<PyAny>, element: &Type) -> PyResult<Column<'_>> {
        let column = if let Ok(parts) = lowered.cast_exact::<PyTuple>() {
            return self.assemble(parts, element);
        } else if let Ok(owned) = lowered.cast_exact::<Owned>() {
            owned.get().column.clone()
        } else if let Ok(arrow) = lowered.cast_exact::<Arrow>() {
            let Arrow { array, outline } = arrow.get();
            self.arrays.borrow_mut().push(array.clone());
            // SAFETY: the clone keeps the array alive, and where it is, for as long as `self`.
            flatwork::exchange::untyped::import(unsafe { &*Arc::as_ptr(array) }, outline).or_raise()?
        } else {
            self.dense(lowered)?
        };
        require(holds(&column, element), || element.clone().array())?;
        Ok(column)
    }

    fn assemble(&self, parts: &Bound<PyTuple>, element: &Type) -> PyResult<Column<'_>> {
        let first = parts.get_borrowed_item(0)?;
        match element {
            Type::Tuple(fields) if parts.len() == fields.len() + 1 => {
                let len = first.extract()?;
                let field = |(part, ty): (Borrowed<PyAny>, _)| match self.column(&part, ty)? {
                    column if column.len() == len => Ok(column),
                    column => Err(PyValueError::new_err(format!("the lengths differ: {len} and {}", column.len()))),
                };
                Ok(Column::Tuples(
                    len,
                    parts.iter_borrowed().skip(1).zip(&**fields).map(field).collect::<PyResult<_>>()?,
                ))
            }
            Type::Array(inner) => {
                let elements = self.column(&*parts.get_borrowed_item(1)?, inner)?;
                let segments = if first.is_exact_instance_of::<PyTuple>() {
                    first.extract().and_then(|(rows, width)| Segments::regular(rows, width).or_raise())?
                } else if let Column::Scalars(offsets) = self.dense(&first)? {
                    offsets::validated(parts.py(), &offsets, self.backend)?
                } else {
                    return Err(PyValueError::new_err("offsets must have one dimension"));
                };
                match (segments.covered(), elements.len()) {
                    (covered, len) if covered == (0..len) => Ok(Column::rows(segments, elements)),
                    (covered, len) if covered.end <= len => {
                        Ok(Column::rows(segments, elements.try_slice(covered).or_raise()?))
                    }
                    (covered, len) => Err(PyValueError::new_err(format!(
                        "the last offset, {}, passes the end of the {len} values",
                        covered.end
                    ))),
                }
            }
            _ => Err(mismatch(element.clone().array())),
        }
    }

    /// A buffer, as regular rows.
    fn dense(&self, lowered: &Bound<PyAny>) -> PyResult<Column<'_>> {
        let view = PyUntypedBuffer::get(lowered)?;
        let scalars = match ElementType::from_format(view.format()) {
            ElementType::Bool => {
                Vec::from_iter(self.scalars::<u8>(&view)?.bytes().iter().map(|&byte| byte != 0)).into()
            }
            ElementType::UnsignedInteger { bytes: 1 } => self.scalars::<u8>(&view)?,
            ElementType::SignedInteger { bytes: 4 } => self.scalars::<i32>(&view)?,
            ElementType::UnsignedInteger { bytes: 4 } => self.scalars::<u32>(&view)?,
            ElementType::SignedInteger { bytes: 8 } => self.scalars::<i64>(&view)?,
            ElementType::UnsignedInteger { bytes: 8 } => self.scalars::<u64>(&view)?,
            ElementType::Float { bytes: 4 } => self.scalars::<f32>(&view)?,
            ElementType::Float { bytes: 8 } => self.scalars::<f64>(&view)?,
            _ => return Err(PyTypeError::new_err(format!("no array has the format {:?}", view.format()))),
        };
        let mut column = Column::Scalars(scalars);
        for axis in (1..view.dimensions()).rev() {
            let (rows, width) = (view.shape()[..axis].iter().product(), view.shape()[axis]);
            column = Column::rows(Segments::regular(rows, width).or_raise()?, column);
        }
        self.buffers.borrow_mut().push(view);
        Ok(column)
    }

    /// The caller adds `view` to the loans. `T` is never `bool`.
    fn scalars<T: Primitive>(&self, view: &PyUntypedBuffer) -> PyResult<Buffer<'_>> {
        let (start, len) = (view.buf_ptr().cast::<T>(), view.len_bytes() / size_of::<T>());
        if len == 0 {
            return Ok(Buffer::empty(T::TYPE));
        }
        if !(start.is_aligned() && view.is_c_contiguous()) {
            return Err(PyValueError::new_err("a buffer is not aligned and contiguous"));
        }
        // SAFETY: these are the bytes of the view, which its exporter keeps until `self` releases it.
        Ok(unsafe { slice::from_raw_parts(start, len) }.into())
    }
}

pub fn scalar(number: &Bound<PyAny>, ty: ScalarType) -> PyResult<ScalarValue> {
    let Some((min, max)) = ty.int_range() else { return Ok(ScalarValue::from_float(ty, number.extract()?)) };
    if ty == ScalarType::Bool {
        return Ok(number.is_truthy()?.into());
    }
    let whole = number.extract::<i64>().map(i128::from).or_else(|_| number.extract::<u64>().map(i128::from));
    match whole {
        Ok(whole) if (min..=max).contains(&whole) => Ok(ScalarValue::from_int(ty, whole)),
        _ => Err(PyOverflowError::new_err(format!("{number} does not fit {}", dtype(ty)))),
    }
}

fn holds(column: &Column, element: &Type) -> bool {
    match (column, element) {
        (Column::Scalars(buffer), Type::Scalar(ty)) => buffer.ty() == *ty,
        (Column::Tuples(_, columns), Type::Tuple(fields)) => {
            columns.len() == fields.len() && columns.iter().zip(&**fields).all(|(column, field)| holds(column, field))
        }
        (Column::Rows(rows), Type::Array(inner)) => holds(&rows.1, inner),
        _ => false,
    }
}

fn require(fits: bool, expected: impl FnOnce() -> Type) -> PyResult<()> {
    if fits { Ok(()) } else { Err(mismatch(expected())) }
}

fn mismatch(expected: Type) -> PyErr {
    PyTypeError::new_err(format!("an argument is not of the type {expected}"))
}
