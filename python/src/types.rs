//! Types, to and from their description in Python.
//!
//! A description is the name of a dtype, `("list", element)`, `("option", payload)` or `("struct", ((name, field), ..))`.

use flatwork::raw::Outline;
use flatwork_segmented::ScalarType;
use pyo3::exceptions::PyTypeError;
use pyo3::{IntoPyObjectExt, prelude::*, types::PyTuple};

/// In the order of [`ScalarType::ALL`].
const DTYPES: [&str; 8] = ["bool", "uint8", "int32", "uint32", "int64", "uint64", "float32", "float64"];

#[pyclass(frozen, module = "flatwork._native")]
pub struct Type {
    pub outline: Outline,
    pub layout: flatwork::raw::Type,
}

#[pymethods]
impl Type {
    #[new]
    fn new(description: &Bound<PyAny>) -> PyResult<Self> {
        let outline = outline(description)?;
        Ok(Self { layout: outline.ty(), outline })
    }
}

pub fn dtype(ty: ScalarType) -> &'static str {
    DTYPES[ty as usize]
}

fn outline(description: &Bound<PyAny>) -> PyResult<Outline> {
    let unknown = || PyTypeError::new_err(format!("{description} describes no type"));
    if let Ok(name) = description.extract::<&str>() {
        return ScalarType::ALL.into_iter().find(|&ty| dtype(ty) == name).map(Outline::Scalar).ok_or_else(unknown);
    }
    let (kind, inner): (String, Bound<PyAny>) = description.extract()?;
    Ok(match &*kind {
        "list" => Outline::List(Box::new(outline(&inner)?)),
        "option" => Outline::Option(Box::new(outline(&inner)?)),
        "struct" => {
            let fields: Vec<(String, Bound<PyAny>)> = inner.extract()?;
            let fields = fields.into_iter().map(|(name, field)| Ok((name, outline(&field)?)));
            Outline::record(fields.collect::<PyResult<Vec<_>>>()?)
        }
        _ => return Err(unknown()),
    })
}

pub fn describe<'py>(py: Python<'py>, outline: &Outline) -> PyResult<Bound<'py, PyAny>> {
    match outline {
        Outline::Scalar(ty) => dtype(*ty).into_bound_py_any(py),
        Outline::List(element) => ("list", describe(py, element)?).into_bound_py_any(py),
        Outline::Option(payload) => ("option", describe(py, payload)?).into_bound_py_any(py),
        Outline::Struct(fields) => {
            let fields = fields.listed().into_iter().map(|(name, field)| Ok((name, describe(py, field)?)));
            ("struct", PyTuple::new(py, fields.collect::<PyResult<Vec<_>>>()?)?).into_bound_py_any(py)
        }
        Outline::Enum(ty) => Err(PyTypeError::new_err(format!("the enum {ty} has no description"))),
    }
}
