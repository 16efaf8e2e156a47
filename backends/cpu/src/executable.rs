//! A program with its cache of plans.

use crate::kernel::Kernel;
use flatwork_lifting::flat::{BlockId, Kind, Op, ValueId};
use flatwork_lifting::plan::{Plan, Statement};
use flatwork_lifting::{Layout, Table, nested};
use flatwork_segmented::simd::Isa;
use flatwork_segmented::{Buffer, Value};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// A simplified program, which is planned on its first run with each layout of inputs.
pub struct Executable {
    program: nested::Program,
    /// Few programs meet more than one layout, so a search is faster than a hash.
    cache: RwLock<Vec<(Key, Arc<Code>)>>,
}

#[derive(PartialEq)]
struct Key {
    layout: Layout,
    isa: Isa,
    merge_axes: bool,
}

/// A plan, with its kernels lowered for one instruction set.
pub(crate) struct Code {
    pub plan: Arc<Plan>,
    /// The kernels of each block, in the order of its statements.
    pub kernels: Table<BlockId, Vec<Kernel>>,
    /// The values of each block that can hold memory.
    pub holders: Table<BlockId, Vec<ValueId>>,
    /// Whether it can update an input in place, and so should not be kept from that by a second reference.
    pub scatters_into_input: bool,
    /// The temporaries of the last call, for the next.
    pub pool: Mutex<Vec<Buffer<'static>>>,
}

impl Executable {
    /// Takes the output of `simplify`.
    pub fn new(program: nested::Program) -> Self {
        Self { program, cache: RwLock::default() }
    }

    /// The simplified program.
    pub fn program(&self) -> &nested::Program {
        &self.program
    }

    /// The plan for inputs laid out like these.
    pub fn plan(&self, inputs: &[Value]) -> Arc<Plan> {
        self.code(inputs, Isa::best(), true).plan.clone()
    }

    pub(crate) fn code(&self, inputs: &[Value], isa: Isa, merge_axes: bool) -> Arc<Code> {
        let key = Key { layout: Layout::of(inputs), isa, merge_axes };
        let find =
            |cache: &[(Key, Arc<Code>)]| cache.iter().find(|(known, _)| *known == key).map(|(_, code)| code.clone());
        if let Some(code) = find(&self.cache.read().unwrap_or_else(PoisonError::into_inner)) {
            return code;
        }
        let mut cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = find(&cache) {
            return code;
        }
        let code = Arc::new(Code::new(Plan::new(&self.program, &key.layout, merge_axes), isa));
        cache.push((key, code.clone()));
        code
    }
}

impl Code {
    fn new(plan: Plan, isa: Isa) -> Self {
        let lower = |statement: &Statement| match statement {
            Statement::Kernel(kernel) => Some(Kernel::lower(&plan.flat, kernel, isa)),
            _ => None,
        };
        let kernels = plan.blocks.map(|statements| statements.iter().filter_map(lower).collect());
        let mut holders = plan.blocks.map(|_| Vec::new());
        for (id, value) in plan.flat.values.iter() {
            if matches!(value.kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Several) {
                holders[value.block].push(id);
            }
        }
        let is_input = |id: ValueId| plan.flat.blocks[BlockId::MAIN].params.contains(&id);
        let scatters_into_input =
            plan.flat.values.iter().any(|(_, value)| value.op == Op::Scatter && is_input(value.args[4]));
        Self { plan: Arc::new(plan), kernels, holders, scatters_into_input, pool: Mutex::default() }
    }
}
