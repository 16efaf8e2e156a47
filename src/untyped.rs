//! What a front end for another language is made of: the same recording and back ends, with types known at run time.
//! None of it is stable.

use crate::backend::Compiled;
use crate::raw::{Node, Spare, Type, Value};
use crate::recording::record_at;
use crate::{Backend, Plan, Result};
use flatwork_segmented::Site;

pub use crate::recording::{Stage, owned, stage_at};

/// A [`Program`](crate::Program) without its static types.
///
/// Its methods panic if they get other arguments than its parameters call for.
pub struct Program {
    compiled: Compiled,
    constants: Vec<Value<'static>>,
}

impl Program {
    /// Records `f`, which gets the tuple of the parameters. The typed API may be used in it too.
    pub fn compile(site: Site, params: &[Type], f: &dyn Fn(Node) -> Node) -> Result<Self> {
        let (staged, constants) = record_at(site, Type::tuple(params.iter().cloned()), f)?;
        Ok(Self { compiled: Compiled::new(staged, constants.len()), constants })
    }

    /// It may take memory from `spare`.
    pub fn run(&self, backend: &dyn Backend, mut args: Vec<Value>, spare: &mut Spare) -> Result<Value<'static>> {
        args.extend_from_slice(&self.constants);
        backend.execute(&self.compiled, args, spare)
    }

    /// The plan for arguments laid out like these.
    pub fn explain(&self, args: &[Value]) -> Plan {
        Plan::new(&self.compiled, &[args, &self.constants].concat())
    }
}
