//! The places where a program can run.

use crate::{Cost, Cpu, Error, ErrorKind, Result};
use flatwork_host::Executable;
use flatwork_lifting::{nested, simplify_with_constants};
use flatwork_segmented::{Buffer, Value};
use std::sync::Arc;

pub(crate) use sealed::Compiled;
use sealed::Execute;

/// A place where a [`Program`](crate::Program) can run.
pub trait Backend: Execute + Send + Sync {}

/// A plain interpreter of the program as it was written. It is slow, and it defines what a program means.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

mod sealed {
    use super::*;

    /// A program, in the form that each back end takes.
    pub struct Compiled {
        pub(crate) staged: nested::Program,
        pub(crate) executable: Executable,
    }

    pub trait Execute {
        /// `spare` holds buffers that the caller has given up.
        fn execute(
            &self,
            program: &Compiled,
            inputs: Vec<Value>,
            spare: &mut Vec<Buffer<'static>>,
        ) -> Result<Value<'static>>;

        fn execute_counting(&self, program: &Compiled, inputs: Vec<Value>) -> Result<(Value<'static>, Cost)>;
    }
}

impl Compiled {
    pub(crate) fn new(staged: nested::Program, constants: usize) -> Self {
        Self {
            executable: Executable::new(simplify_with_constants(&staged, constants)).with_constants(constants),
            staged,
        }
    }
}

impl Backend for Reference {}

impl Execute for Reference {
    fn execute(&self, program: &Compiled, inputs: Vec<Value>, _: &mut Vec<Buffer<'static>>) -> Result<Value<'static>> {
        flatwork_reference::run(&program.staged, &inputs)
    }

    fn execute_counting(&self, _: &Compiled, _: Vec<Value>) -> Result<(Value<'static>, Cost)> {
        Err(Error::new(ErrorKind::Limit, "the reference back end runs no kernels, so it has no cost to measure"))
    }
}

/// For a back end that runs plans.
macro_rules! planned_backend {
    ($Backend:ty) => {
        impl Backend for $Backend {}

        impl Execute for $Backend {
            fn execute(
                &self,
                program: &Compiled,
                inputs: Vec<Value>,
                spare: &mut Vec<Buffer<'static>>,
            ) -> Result<Value<'static>> {
                program.executable.run(self, inputs, spare)
            }

            fn execute_counting(&self, program: &Compiled, inputs: Vec<Value>) -> Result<(Value<'static>, Cost)> {
                program.executable.measure(self, inputs)
            }
        }
    };
}
planned_backend!(Cpu);
#[cfg(feature = "cuda")]
planned_backend!(crate::Cuda);

/// A back end that is chosen at run time.
impl Backend for Arc<dyn Backend> {}

impl Execute for Arc<dyn Backend> {
    fn execute(
        &self,
        program: &Compiled,
        inputs: Vec<Value>,
        spare: &mut Vec<Buffer<'static>>,
    ) -> Result<Value<'static>> {
        (**self).execute(program, inputs, spare)
    }

    fn execute_counting(&self, program: &Compiled, inputs: Vec<Value>) -> Result<(Value<'static>, Cost)> {
        (**self).execute_counting(program, inputs)
    }
}
