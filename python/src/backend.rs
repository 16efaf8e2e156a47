//! The back ends, and how Python waits for them.

use crate::errors::OrRaise;
use flatwork::{Cpu, Cuda};
use pyo3::{prelude::*, sync::PyOnceLock};
use std::{cell::Cell, process, rc::Rc, sync::Arc};

type Engine = Arc<dyn flatwork::Backend>;

#[pyclass(frozen, module = "flatwork._native")]
pub struct Backend {
    engine: Engine,
    /// The same, for arguments that may change during a run.
    wary: Engine,
    /// For what the host does beside programs.
    pub threads: Cpu,
    process: u32,
}

#[pymethods]
impl Backend {
    /// It has threads of its own, since rayon's global pool cannot be made anew after a `fork`.
    #[staticmethod]
    fn cpu(threads: usize, memory_budget: Option<usize>) -> Self {
        let cpu = memory_budget.into_iter().fold(Cpu::with_threads(threads), Cpu::memory_budget);
        Self { engine: Arc::new(cpu.clone()), wary: Arc::new(cpu.clone().wary()), threads: cpu, process: process::id() }
    }

    /// Its kernels read only what has been uploaded.
    #[staticmethod]
    fn cuda(device: usize, memory_budget: Option<usize>) -> PyResult<Self> {
        let gpu = Arc::new(memory_budget.into_iter().fold(Cuda::new(device).or_raise()?, Cuda::memory_budget));
        Ok(Self { engine: gpu.clone(), wary: gpu, threads: Cpu::with_threads(1), process: process::id() })
    }
}

impl Backend {
    /// To be wary slows a gather, so it is only where Python has a second thread.
    pub fn engine(&self, py: Python) -> &Engine {
        static COUNT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let others = COUNT.import(py, "_thread", "_count").and_then(|count| count.call0()?.is_truthy());
        if matches!(others, Ok(false)) { &self.engine } else { &self.wary }
    }
}

impl Drop for Backend {
    /// The child of a `fork` has none of the threads, and one of them may have held a lock that stopping them needs.
    fn drop(&mut self) {
        if self.process != process::id() {
            std::mem::forget(self.engine.clone());
        }
    }
}

/// Runs `job` without the GIL. Signal handlers run meanwhile, and an exception of one stops the job's programs.
pub fn wait_for<T: Send>(py: Python, job: impl FnOnce() -> flatwork::Result<T> + Send) -> PyResult<T> {
    let (outcome, raised) = py.detach(|| {
        let raised = Rc::new(Cell::new(None));
        let slot = raised.clone();
        let should_stop = move || match Python::try_attach(|py| py.check_signals()) {
            Some(Err(exception)) => {
                slot.set(Some(exception));
                true
            }
            _ => false,
        };
        (flatwork::interruptible(should_stop, job), raised.take())
    });
    raised.map_or_else(|| outcome.or_raise(), Err)
}
