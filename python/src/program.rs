//! A traced function, compiled.

use crate::backend::{Backend, wait_for};
use crate::results::{Returned, Unpack, export, tighten};
use crate::staging::{Line, Node};
use crate::{arguments::Loans, errors::OrRaise, types::Type};
use flatwork::{raw, untyped};
use pyo3::prelude::*;
use std::{cell::Cell, sync::Arc};

#[pyclass(frozen, module = "flatwork._native")]
pub struct Program {
    program: untyped::Program,
    params: Vec<raw::Type>,
    returned: Arc<Returned>,
}

#[pymethods]
impl Program {
    /// Calls `function` on the tuple of the parameters.
    #[new]
    fn new(line: &Line, params: Vec<PyRef<Type>>, function: &Bound<PyAny>) -> PyResult<Self> {
        let (params, raised) = (Vec::from_iter(params.iter().map(|ty| ty.layout.clone())), Cell::new(None));
        let program = untyped::Program::compile(line.0, &params, &|params| {
            let result = function.call1((Node(params),)).and_then(|result| Ok(result.cast::<Node>()?.get().0));
            result.map_err(|exception| raised.set(Some(exception))).unwrap_or(params)
        });
        Ok(Self { program: raised.take().map_or_else(|| program.or_raise(), Err)?, params, returned: Arc::default() })
    }

    /// `unpack` is the number of an [`Unpack`].
    fn run<'py>(&self, backend: &Backend, args: &Bound<'py, PyAny>, unpack: usize) -> PyResult<Bound<'py, PyAny>> {
        let (py, loans) = (args.py(), Loans::new(Some(backend)));
        let (args, mut spare) = (loans.values(args, &self.params)?, std::mem::take(&mut *self.returned.lock()));
        let engine = backend.engine(py);
        let result = wait_for(py, || {
            let (had_spare, mut result) = (!spare.is_empty(), self.program.run(engine, args, &mut spare)?);
            if had_spare {
                tighten(&mut result)?;
            }
            Ok(result)
        })?;
        export(py, result, [Unpack::Nothing, Unpack::Dense, Unpack::All][unpack], &Arc::downgrade(&self.returned))
    }

    /// The listing, and the numbers of kernels and of temporaries.
    fn explain(&self, args: &Bound<PyAny>) -> PyResult<(String, usize, usize)> {
        let plan = self.program.explain(&Loans::new(None).values(args, &self.params)?);
        Ok((plan.to_string(), plan.kernels, plan.temporaries))
    }
}
