//! The host: walks a plan's statements, holds the root values, and launches the kernels.

mod binding;
mod datum;
mod memory;
mod scatter;
#[allow(dead_code)]
mod sort;

pub(crate) use datum::{Datum, Descriptor, too_many_elements};
pub(crate) use memory::machine_memory;

use crate::executable::Code;
use crate::kernel::{Kernel, Launch};
use crate::{Cost, Cpu};
use flatwork_lifting::Table;
use flatwork_lifting::flat::{BlockId, Op, ValueId};
use flatwork_lifting::nested::evaluate;
use flatwork_lifting::plan::{self, Statement};
use flatwork_segmented::{Buffer, Error, ErrorKind, Result, ScalarValue, Segments, Value};
use memory::Memory;
use smallvec::SmallVec;

pub(crate) struct Host<'a> {
    cpu: &'a Cpu,
    code: &'a Code,
    data: Table<ValueId, Datum<'a>>,
    memory: Memory<'a>,
    cost: Cost,
}

impl<'a> Host<'a> {
    pub fn run(
        cpu: &'a Cpu,
        code: &'a Code,
        inputs: &'a [Value],
        spare: &'a mut Vec<Buffer<'static>>,
    ) -> Result<(Value<'static>, Cost)> {
        let flat = &code.plan.flat;
        let (data, memory) = (flat.values.map(|_| Datum::Nothing), Memory::new(cpu, spare, &code.pool));
        let mut host = Self { cpu, code, data, memory, cost: Cost::default() };
        flat.inputs.iter().zip(inputs).for_each(|(packed, input)| host.bind(packed, input));
        host.block(BlockId::MAIN)?;
        let result = host.extract(&flat.result)?;
        Ok((result, Cost { peak_bytes: host.memory.peak(), ..host.cost }))
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let mut kernels = self.code.kernels[block].iter();
        for statement in &self.code.plan.blocks[block] {
            match statement {
                Statement::Host(id) => self.data[*id] = self.compute(*id)?,
                Statement::Kernel(planned) => self.launch(planned, kernels.next().expect("each kernel is lowered"))?,
                Statement::Free(id) => self.free(*id),
            }
        }
        Ok(())
    }

    /// Runs an inner block, and lets go of all that it made but its results.
    fn results_of(&mut self, block: BlockId) -> Result<Vec<Datum<'a>>> {
        self.block(block)?;
        let results = self.code.plan.flat.blocks[block].results.iter().map(|&id| self.data[id].clone()).collect();
        self.leave(block);
        Ok(results)
    }

    fn leave(&mut self, block: BlockId) {
        self.code.holders[block].iter().for_each(|&id| self.free(id));
    }

    fn free(&mut self, id: ValueId) {
        self.memory.release(std::mem::take(&mut self.data[id]));
    }

    fn launch(&mut self, planned: &plan::Kernel, kernel: &Kernel) -> Result<()> {
        let flat = &self.code.plan.flat;
        let mut buffers = SmallVec::<[Buffer; 2]>::new();
        for store in planned.stores.iter().map(|&id| &flat[id]) {
            let size = self.data[store.args[3]].size();
            buffers.push(self.memory.allocate(store.ty(), size).map_err(|error| error.at(store.site))?);
        }
        let (reduced, elements) = Launch::run(self.cpu, flat, kernel, &self.data, &mut buffers)?;
        self.cost.kernels += 1;
        self.cost.elements += elements;
        planned.stores.iter().zip(buffers).for_each(|(&id, buffer)| self.data[id] = Datum::Buffer(buffer));
        for (&id, scalars) in planned.nest.results.iter().zip(reduced) {
            self.data[id] = match flat[id].op {
                Op::FoldWith(_) => Datum::Several(scalars.into_iter().map(Datum::Scalar).collect()),
                _ => Datum::Scalar(scalars[0]),
            };
        }
        Ok(())
    }

    fn compute(&mut self, id: ValueId) -> Result<Datum<'a>> {
        let flat = &self.code.plan.flat;
        let value = &flat[id];
        let arg = |index: usize| &self.data[value.args[index]];
        let (scalar, size) = (|index| arg(index).scalar(), |index| arg(index).size());
        let outcome = match value.op {
            Op::Literal(x) => Some(x),
            Op::Unary(op) => evaluate::unary(op, scalar(0)),
            Op::Binary(op) => evaluate::binary(op, scalar(0), scalar(1)),
            Op::Cast(ty) => evaluate::cast(scalar(0), ty),
            Op::Narrow(ty) => Some(ScalarValue::from_int(ty, scalar(0).as_int())),
            Op::Select => Some(scalar(if scalar(0).get() { 1 } else { 2 })),
            Op::Check(_) => Some(scalar(0)).filter(|ok| ok.get()),
            Op::Bounds => evaluate::bounds(scalar(0), scalar(1)),
            Op::After => Some(scalar(0)),
            Op::Start => Some(arg(0).descriptor().start(size(1)).into()),
            Op::Length => Some(arg(0).descriptor().length(size(1)).into()),
            Op::Read => {
                let (buffer, position) = (arg(0).buffer(), usize::try_from(scalar(1).as_int()).ok());
                let position = position.filter(|&position| position < buffer.len());
                Some(position.map_or(ScalarValue::from_bits(buffer.ty(), 0), |position| buffer.get(position)))
            }
            Op::Size => Some(arg(0).descriptor().size(size(1)).map_err(|error| error.at(value.site))?.into()),
            Op::Regular => return Ok(Datum::Descriptor(Descriptor::Regular(size(0)))),
            Op::Pick(index) => return Ok(arg(0).several()[index as usize].clone()),
            Op::If(yes, no) => return self.results_of(if scalar(0).get() { yes } else { no }).map(Datum::Several),
            Op::Loop(once, round) => return self.repeat(once, round, &value.args).map(Datum::Several),
            Op::Describe | Op::ScatterAdd => {
                return self.traverse(value.op, &value.args).map_err(|error| error.at(value.site));
            }
            op => unreachable!("the host does not compute {op:?}"),
        };
        outcome.map(Datum::Scalar).ok_or_else(|| {
            let (fault, details) = value.fault(flat).expect("only what can fail does");
            fault.error(&details.iter().map(|&detail| self.data[detail].scalar()).collect::<Vec<_>>(), value.site)
        })
    }

    fn repeat(&mut self, once: BlockId, round: BlockId, args: &[ValueId]) -> Result<Vec<Datum<'a>>> {
        let mut state: Vec<_> = args.iter().map(|&id| self.data[id].clone()).collect();
        if state[0].scalar().get() {
            self.block(once)?;
        }
        while state.remove(0).scalar().get() {
            self.code.plan.flat.blocks[round].params.iter().zip(state).for_each(|(&id, datum)| self.data[id] = datum);
            state = self.results_of(round)?;
        }
        self.leave(once);
        Ok(state)
    }

    /// The operations on whole buffers.
    fn traverse(&mut self, op: Op, args: &[ValueId]) -> Result<Datum<'a>> {
        let arg = |index: usize| &self.data[args[index]];
        let prefix = |buffer: usize, len: usize| {
            let (buffer, len) = (arg(buffer).buffer(), arg(len).size());
            if len <= buffer.len() { Ok(buffer.slice(0..len)) } else { Err(lengths_differ(len, buffer.len())) }
        };
        self.cost.kernels += 1;
        if op == Op::Describe {
            let lengths = prefix(0, 1)?;
            let segments = Segments::from_lengths(lengths.as_slice::<usize>().iter().copied())?;
            self.cost.elements += lengths.len() as u64;
            self.memory.count(segments.buffer().map_or(0, |offsets| offsets.bytes().len()))?;
            return Ok(Datum::Descriptor(Descriptor::Ragged(segments)));
        }
        let (positions, numbers, size) = (prefix(0, 2)?, prefix(1, 2)?, arg(3).size());
        self.cost.elements += (positions.len() + size) as u64;
        scatter::add(self.cpu, &mut self.memory, &positions, &numbers, size).map(Datum::Buffer)
    }
}

/// Work that was moved out of a loop may find that two zipped arrays differ before the zip in the loop does.
pub(crate) fn lengths_differ(a: usize, b: usize) -> Error {
    Error::new(ErrorKind::Shape, format!("the lengths differ: {a} and {b}"))
}
