//! Compiles the kernels of a plan, and runs them.

mod launch;
mod printing;
mod resident;
mod status;

pub(crate) use status::{Scratch, Status, settle};

use crate::device::Function;
use crate::generate::{self, Pass, Schedule, Setting, Width, inner_widths};
use crate::{Cuda, Run};
use flatwork_host::Data;
use flatwork_lifting::Table;
use flatwork_lifting::flat::{BlockId, Op, ValueId};
use flatwork_lifting::plan::{Kernel, Plan, Statement};
use flatwork_segmented::Result;
use parking_lot::RwLock;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Modules compile in parallel, but each costs a start of the compiler.
const PASSES_PER_MODULE: usize = 8;

/// A plan with its kernels.
pub struct Code {
    /// It lacks the statements of the `resident` scalars.
    pub(crate) plan: Arc<Plan>,
    resident: FxHashSet<ValueId>,
    kernels: Table<BlockId, Vec<Variants>>,
}

type Classes = Vec<(ValueId, Width)>;

/// A kernel is compiled for each way in which the widths of its regular axes fall into classes.
struct Variants {
    widths: Vec<ValueId>,
    compiled: RwLock<Vec<(Classes, Arc<Compiled>)>>,
}

pub(crate) struct Compiled {
    plan: Arc<Plan>,
    schedule: Schedule,
    /// One for each pass.
    functions: Vec<Function>,
}

impl Code {
    /// Compiles, all at once, the kernels that do not depend on a width of the input.
    pub(crate) fn new(cuda: &Cuda, plan: Arc<Plan>) -> Result<Self> {
        let (plan, resident) = resident::take_from_host(plan);
        let variants = |kernel: &Kernel| Variants { widths: inner_widths(&kernel.nest), compiled: RwLock::default() };
        let code = Self { kernels: plan.blocks.map(|block| kernels(block).map(variants).collect()), plan, resident };

        let (mut homes, mut schedules) = (Vec::new(), Vec::new());
        for (block, statements) in code.plan.blocks.iter() {
            for (kernel, variants) in kernels(statements).zip(&code.kernels[block]) {
                let literal =
                    |width: ValueId| if let Op::Literal(x) = code.plan.flat[width].op { Some(x.bits()) } else { None };
                if variants.widths.iter().all(|&width| literal(width).is_some()) {
                    let classes = variants.classes(cuda, |width| literal(width).unwrap_or_default());
                    schedules.push(code.schedule(cuda, kernel, &classes)?);
                    homes.push((variants, classes));
                }
            }
        }
        for ((variants, classes), compiled) in homes.into_iter().zip(code.compile(cuda, schedules)?) {
            variants.compiled.write().push((classes, compiled));
        }
        Ok(code)
    }

    /// Queues `kernel`, which has this `index` in its block, and sets the values that it defines.
    pub(crate) fn launch(
        &self,
        run: &mut Run,
        block: BlockId,
        index: usize,
        kernel: &Kernel,
        data: &mut Data,
    ) -> Result<()> {
        let variants = &self.kernels[block][index];
        let classes = variants.classes(run.cuda, |width| data[width].scalar().bits());
        let known =
            variants.compiled.read().iter().find(|(key, _)| *key == classes).map(|(_, compiled)| compiled.clone());
        let compiled = match known {
            Some(compiled) => compiled,
            None => {
                let compiled = self.compile(run.cuda, vec![self.schedule(run.cuda, kernel, &classes)?])?.remove(0);
                variants.compiled.write().push((classes, compiled.clone()));
                compiled
            }
        };
        launch::kernel(run, &compiled, kernel, &self.resident, data)
    }

    fn schedule(&self, cuda: &Cuda, kernel: &Kernel, widths: &Classes) -> Result<Schedule> {
        Schedule::new(
            Setting { flat: &self.plan.flat, resident: &self.resident, widths, is_stressed: cuda.is_stressed },
            kernel,
        )
    }

    fn compile(&self, cuda: &Cuda, schedules: Vec<Schedule>) -> Result<Vec<Arc<Compiled>>> {
        let (mut distinct, mut numbers) = (Vec::<&Pass>::new(), FxHashMap::default());
        let mut number = |pass| {
            *numbers.entry(Pass::identity(pass)).or_insert_with(|| {
                distinct.push(pass);
                distinct.len() - 1
            })
        };
        let numbers: Vec<Vec<_>> =
            schedules.iter().map(|schedule| schedule.passes().map(&mut number).collect()).collect();
        let load = |passes: &[&Pass]| {
            let module = cuda.device.module(&generate::module(passes))?;
            (0..passes.len()).map(|k| module.function(&format!("pass{k}"))).collect::<Result<Vec<_>>>()
        };
        let functions = distinct.par_chunks(PASSES_PER_MODULE).map(load).collect::<Result<Vec<_>>>()?.concat();
        let compiled = |(schedule, numbers): (Schedule, Vec<usize>)| {
            let functions = numbers.into_iter().map(|number| functions[number].clone()).collect();
            Arc::new(Compiled { plan: self.plan.clone(), schedule, functions })
        };
        Ok(schedules.into_iter().zip(numbers).map(compiled).collect())
    }
}

impl Variants {
    fn classes(&self, cuda: &Cuda, value: impl Fn(ValueId) -> u64) -> Classes {
        self.widths.iter().map(|&width| (width, Width::of(value(width), cuda.is_stressed))).collect()
    }
}

fn kernels(block: &[Statement]) -> impl Iterator<Item = &Kernel> {
    block.iter().filter_map(|statement| if let Statement::Kernel(kernel) = statement { Some(kernel) } else { None })
}
