//! The places where a program can run.

use crate::Result;
use flatwork_lifting::nested;
use flatwork_segmented::{Buffer, Value};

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
    }

    pub trait Execute {
        /// `spare` holds buffers that the caller has given up.
        fn execute(
            &self,
            program: &Compiled,
            inputs: &[Value],
            spare: &mut Vec<Buffer<'static>>,
        ) -> Result<Value<'static>>;
    }
}

impl Compiled {
    pub(crate) fn new(staged: nested::Program) -> Self {
        Self { staged }
    }
}

impl Backend for Reference {}

impl Execute for Reference {
    fn execute(&self, program: &Compiled, inputs: &[Value], _: &mut Vec<Buffer<'static>>) -> Result<Value<'static>> {
        flatwork_reference::run(&program.staged, inputs)
    }
}
