//! Arrow's PyCapsule interface, through which PyArrow, Polars and others share arrays.

use crate::{errors::OrRaise, types::describe};
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{ArrayReader, ArrayRef, make_array};
use arrow_data::{ArrayData, transform::MutableArrayData};
use flatwork::exchange::untyped;
use flatwork::raw::{Column, Outline};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{prelude::*, types::PyCapsule};

/// A schema and an array.
pub type Capsules<'py> = (Bound<'py, PyCapsule>, Bound<'py, PyCapsule>);

#[pyclass(frozen, module = "flatwork._native")]
pub struct Arrow {
    pub array: ArrayRef,
    pub outline: Outline,
}

#[pymethods]
impl Arrow {
    #[staticmethod]
    fn from_array(schema: &Bound<PyCapsule>, array: &Bound<PyCapsule>) -> PyResult<Self> {
        let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
        let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
        // SAFETY: capsules of these names hold these structs. The array is moved out, as the interface asks.
        Self::new(unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) }.map_err(invalid)?)
    }

    /// One chunk is read in place. Several are joined.
    #[staticmethod]
    fn from_stream(stream: &Bound<PyCapsule>) -> PyResult<Self> {
        let stream = stream.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds a stream, which is moved out.
        let reader = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(invalid)?;
        let data_type = reader.field().data_type().clone();
        let chunks = reader.map(|chunk| chunk.map(|chunk| chunk.to_data()).map_err(invalid));
        Self::new(match &chunks.collect::<PyResult<Vec<_>>>()?[..] {
            [] => ArrayData::new_empty(&data_type),
            [only] => only.clone(),
            chunks => {
                let len = chunks.iter().map(ArrayData::len).sum();
                let mut joined = MutableArrayData::new(chunks.iter().collect(), false, len);
                for (index, chunk) in chunks.iter().enumerate() {
                    joined.try_extend(index, 0, chunk.len()).map_err(invalid)?;
                }
                joined.freeze()
            }
        })
    }

    fn __len__(&self) -> usize {
        self.array.len()
    }

    /// The description of its elements' type.
    #[getter]
    fn element<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        describe(py, &self.outline)
    }
}

impl Arrow {
    fn new(data: ArrayData) -> PyResult<Self> {
        let array = make_array(data);
        let outline = untyped::outline_of(&array).map_err(|error| PyTypeError::new_err(error.to_string()))?;
        Ok(Self { array, outline })
    }
}

pub fn export<'py>(py: Python<'py>, column: &Column<'static>, outline: &Outline) -> PyResult<Capsules<'py>> {
    let array =
        untyped::natural_type(column, outline).and_then(|ty| untyped::export(column, outline, &ty)).or_raise()?;
    let (array, schema) = to_ffi(&array.to_data()).map_err(invalid)?;
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
}

fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
