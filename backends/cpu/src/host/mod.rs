//! The CPU as the host's machine: it launches the kernels, and does the operations on whole buffers.

mod descriptors;
mod memory;
mod products;
mod scatter;
mod sort;

pub(crate) use descriptors::{look_up, start_of};
pub(crate) use flatwork_host::{Datum, Descriptor, lengths_differ, too_many_elements};
pub(crate) use memory::machine_memory;

use crate::Cpu;
use crate::kernel::{Kernel, Launch, Target};
use flatwork_host::{Backend, Cost, Data, Machine, Product, Ranks};
use flatwork_lifting::Table;
use flatwork_lifting::flat::{BlockId, Op, ValueId};
use flatwork_lifting::plan::{self, Plan, Statement};
use flatwork_segmented::simd::Isa;
use flatwork_segmented::{Buffer, Reduction, Result, ScalarType, Segments};
use memory::Memory;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// A plan, with its kernels lowered for one instruction set.
pub struct Code {
    plan: Arc<Plan>,
    /// The kernels of each block, in the order of its statements.
    kernels: Table<BlockId, Vec<Kernel>>,
    /// The stores that are written as bits.
    ranked: BTreeSet<ValueId>,
    /// The temporaries of the last call, for the next.
    pool: Mutex<Vec<Buffer<'static>>>,
}

/// One call of one program.
pub struct Run<'a> {
    cpu: &'a Cpu,
    memory: Memory<'a>,
    cost: Cost,
    is_measured: bool,
}

impl Backend for Cpu {
    type Code = Code;
    type Variant = Isa;
    type Machine<'a> = Run<'a>;

    fn variant(&self) -> Isa {
        self.isa
    }

    fn compile(&self, plan: Arc<Plan>) -> Result<Code> {
        let lower = |statement: &Statement| match statement {
            Statement::Kernel(kernel) => Some(Kernel::lower(&plan.flat, kernel, self.isa)),
            _ => None,
        };
        let kernels = plan.blocks.map(|statements| statements.iter().filter_map(lower).collect());
        Ok(Code { ranked: plan.only_ranked(), plan, kernels, pool: Mutex::default() })
    }

    fn plan(code: &Code) -> &Arc<Plan> {
        &code.plan
    }

    fn start<'a>(&'a self, code: &'a Code, spare: &'a mut Vec<Buffer<'static>>) -> Result<Run<'a>> {
        self.workers.check()?;
        Ok(Run { cpu: self, memory: Memory::new(self, spare, &code.pool), cost: Cost::default(), is_measured: false })
    }
}

impl Machine for Run<'_> {
    type Code = Code;

    fn admit(&mut self, input: &Buffer) -> Result<()> {
        input.fetch()
    }

    fn launch(
        &mut self,
        code: &Code,
        block: BlockId,
        index: usize,
        planned: &plan::Kernel,
        data: &mut Data,
    ) -> Result<()> {
        let flat = &code.plan.flat;
        let mut buffers = SmallVec::<[Buffer; 2]>::new();
        let size = |data: &Data, store: ValueId| data[flat[store].args[3]].size();
        for &id in &planned.stores {
            let buffer = if code.ranked.contains(&id) {
                descriptors::bits(self, size(data, id))
            } else {
                self.memory.allocate(flat[id].ty(), size(data, id))
            };
            buffers.push(buffer.map_err(|error| error.at(flat[id].site))?);
        }
        let targets = planned.stores.iter().zip(&mut buffers);
        let targets = targets.map(|(id, buffer)| Target::of_buffer(buffer).in_bits(code.ranked.contains(id))).collect();
        let (reduced, elements) =
            Launch::run((self.cpu, self.is_measured), flat, &code.kernels[block][index], data, targets)?;
        self.cost.elements += elements;
        for (&id, buffer) in planned.stores.iter().zip(buffers) {
            data[id] = if code.ranked.contains(&id) {
                let ranks =
                    descriptors::count_bits(self, buffer, size(data, id)).map_err(|error| error.at(flat[id].site))?;
                Datum::Descriptor(Descriptor::Subset(Arc::new(ranks)))
            } else {
                Datum::Buffer(buffer)
            };
        }
        for (&id, scalars) in planned.nest.results.iter().zip(reduced) {
            data[id] = match flat[id].op {
                Op::FoldWith(_) => Datum::Several(scalars.into_iter().map(Datum::Scalar).collect()),
                _ => Datum::Scalar(scalars[0]),
            };
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    fn describe(&mut self, lengths: &Buffer) -> Result<Segments<'static>> {
        // They are read twice, and the offsets are not checked, so they must not change in between.
        let copy = self.cpu.may_see_change(lengths).then(|| self.copy(lengths.ty(), &[lengths])).transpose()?;
        let segments = descriptors::describe(self, copy.as_ref().unwrap_or(lengths).as_slice());
        copy.into_iter().for_each(|copy| self.release(Datum::Buffer(copy)));
        segments
    }

    fn rank(&mut self, keeps: &Buffer) -> Result<Ranks> {
        descriptors::rank(self, keeps.bytes())
    }

    fn compose(
        &mut self,
        outer: &Descriptor,
        inner: &Descriptor,
        rows: usize,
        total: usize,
    ) -> Result<Segments<'static>> {
        descriptors::compose(self, outer, inner, rows, total)
    }

    fn chain(&mut self, pieces: &[&Segments], rows: usize, total: usize) -> Result<Segments<'static>> {
        descriptors::chain(self, pieces, rows, total)
    }

    fn copy(&mut self, ty: ScalarType, buffers: &[&Buffer]) -> Result<Buffer<'static>> {
        let mut joined = self.memory.allocate(ty, buffers.iter().map(|buffer| buffer.len()).sum())?;
        let (target, mut start) = (Target::of_buffer(&mut joined), 0);
        for buffer in buffers {
            let parts = self.cpu.parts(buffer.len());
            self.cpu.workers.map(parts.count, |part| {
                let range = parts.range(part);
                // SAFETY: each task has a range of its own.
                let out = unsafe { target.lanes(start + range.start, range.len()) };
                out.copy_from_slice(&buffer.bytes()[range.start * ty.width()..][..out.len()]);
            });
            start += buffer.len();
        }
        Ok(joined)
    }

    fn sort(&mut self, keys: &Buffer, rows: &Segments, positions: bool) -> Result<Buffer<'static>> {
        sort::rows(self.cpu, &mut self.memory, keys, rows.offsets(), positions)
    }

    fn scatter_reduce(
        &mut self,
        op: Reduction,
        positions: &Buffer,
        numbers: &Buffer,
        size: usize,
    ) -> Result<Buffer<'static>> {
        scatter::reduce(self.cpu, &mut self.memory, op, positions, numbers, size)
    }

    fn multiply(&mut self, a: &Buffer, b: &Buffer, products: &[Product], size: usize) -> Result<Buffer<'static>> {
        products::multiply(self.cpu, &mut self.memory, [a, b], products, size)
    }

    fn claim(&mut self, buffer: &mut Buffer) -> bool {
        buffer.room_for(buffer.ty()).is_some()
    }

    fn scatter(&mut self, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) -> Result<()> {
        scatter::replace(self.cpu, positions, scalars, base);
        Ok(())
    }

    fn release(&mut self, datum: Datum) {
        self.memory.release(datum);
    }

    fn measure(&mut self) {
        self.is_measured = true;
    }

    fn cost(&self) -> Cost {
        let mut cost = self.cost;
        cost.peak_bytes = self.memory.peak();
        cost
    }
}
