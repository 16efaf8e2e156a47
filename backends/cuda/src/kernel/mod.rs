//! Compiles the kernels of a plan, and runs them.

mod grid;
mod launch;
mod printing;
mod resident;
mod status;

pub(crate) use status::{Scratch, Status, settle};

use crate::device::Function;
use crate::generate::{self, Pass, Regular, Schedule, Setting, Width};
use crate::{Cuda, Run};
use flatwork_host::{Data, Datum};
use flatwork_lifting::Table;
use flatwork_lifting::flat::{AxisId, BlockId, Op, Program, ValueId};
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

type Classes = Vec<(AxisId, Width)>;

/// A kernel is compiled for each way in which the widths of its regular axes fall into classes.
struct Variants {
    axes: Vec<Regular>,
    compiled: RwLock<Vec<(Classes, Arc<Compiled>)>>,
}

pub(crate) struct Compiled {
    plan: Arc<Plan>,
    schedule: Schedule,
    /// One for each pass.
    functions: Vec<Function>,
}

impl Code {
    pub(crate) fn new(plan: Arc<Plan>) -> Self {
        let (plan, resident) = resident::take_from_host(plan);
        let variants = |kernel: &Kernel| Variants { axes: Regular::all_in(&kernel.nest), compiled: RwLock::default() };
        Self { kernels: plan.blocks.map(|block| kernels(block).map(variants).collect()), plan, resident }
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
        let classes = variants.classes(run.cuda, &self.plan.flat, data).expect("the host has the kernel's widths");
        let compile = || self.compile_all(run.cuda, data).map(|()| variants.find(&classes).expect("it is compiled"));
        let compiled = variants.find(&classes).map_or_else(compile, Ok)?;
        launch::kernel(run, &compiled, kernel, &self.resident, data)
    }

    /// Compiles, in parallel, every kernel whose widths are known by now.
    fn compile_all(&self, cuda: &Cuda, data: &Data) -> Result<()> {
        let (flat, resident, is_stressed) = (&self.plan.flat, &self.resident, cuda.is_stressed);
        let (mut homes, mut schedules) = (Vec::new(), Vec::new());
        for (block, statements) in self.plan.blocks.iter() {
            for (kernel, variants) in kernels(statements).zip(&self.kernels[block]) {
                if let Some(widths) =
                    variants.classes(cuda, flat, data).filter(|widths| variants.find(widths).is_none())
                {
                    schedules.push(Schedule::new(Setting { flat, resident, widths: &widths, is_stressed }, kernel)?);
                    homes.push((variants, widths));
                }
            }
        }
        for ((variants, widths), compiled) in homes.into_iter().zip(self.compile(cuda, schedules)?) {
            variants.compiled.write().push((widths, compiled));
        }
        Ok(())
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
    fn classes(&self, cuda: &Cuda, flat: &Program, data: &Data) -> Option<Classes> {
        let size = |id: ValueId| match (flat[id].op, &data[id]) {
            (Op::Literal(size), _) | (_, &Datum::Scalar(size)) => Some(size.bits()),
            _ => None,
        };
        self.axes.iter().map(|regular| Some((regular.axis, regular.class(cuda.is_stressed, size)?))).collect()
    }

    fn find(&self, classes: &Classes) -> Option<Arc<Compiled>> {
        self.compiled.read().iter().find(|(key, _)| key == classes).map(|(_, compiled)| compiled.clone())
    }
}

fn kernels(block: &[Statement]) -> impl Iterator<Item = &Kernel> {
    block.iter().filter_map(|statement| if let Statement::Kernel(kernel) = statement { Some(kernel) } else { None })
}
