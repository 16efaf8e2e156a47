//! The host: walks a plan's statements, holds the root values, and launches the kernels.

mod binding;
mod columns;
mod control;
mod datum;
mod descriptors;
mod memory;
mod scatter;
mod sort;

pub(crate) use datum::{Datum, Descriptor, too_many_elements};
pub(crate) use memory::machine_memory;

use crate::executable::Code;
use crate::kernel::{Kernel, Launch};
use crate::{Cost, Cpu};
use columns::prefix;
use flatwork_lifting::Table;
use flatwork_lifting::flat::{BlockId, Op, ValueId};
use flatwork_lifting::nested::evaluate;
use flatwork_lifting::plan::{self, Statement};
use flatwork_segmented::{Buffer, Error, ErrorKind, Result, ScalarValue, Value};
use memory::Memory;
use smallvec::SmallVec;

pub(crate) struct Host<'a> {
    cpu: &'a Cpu,
    code: &'a Code,
    data: Table<ValueId, Datum<'a>>,
    memory: Memory<'a>,
    cost: Cost,
    /// The calls that have not returned.
    depth: usize,
}

impl<'a> Host<'a> {
    pub fn new<'v: 'a>(
        cpu: &'a Cpu,
        code: &'a Code,
        inputs: &[Value<'v>],
        spare: &'a mut Vec<Buffer<'static>>,
    ) -> Self {
        let flat = &code.plan.flat;
        let (data, memory) = (flat.values.map(|_| Datum::Nothing), Memory::new(cpu, spare, &code.pool));
        let mut host = Self { cpu, code, data, memory, cost: Cost::default(), depth: 0 };
        flat.inputs.iter().zip(inputs).for_each(|(packed, input)| host.bind(packed, input));
        host
    }

    pub fn run(mut self) -> Result<(Value<'static>, Cost)> {
        self.block(BlockId::MAIN)?;
        let result = self.extract(&self.code.plan.flat.result)?;
        Ok((result, Cost { peak_bytes: self.memory.peak(), ..self.cost }))
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let mut kernels = self.code.kernels[block].iter();
        let statements = &self.code.plan.blocks[block];
        for (index, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Host(id) => self.data[*id] = self.compute(*id, &statements[index + 1..])?,
                Statement::Kernel(planned) => self.launch(planned, kernels.next().expect("each kernel is lowered"))?,
                Statement::Recurse { function, calls, kept } => self.recurse(*function, calls, kept)?,
                Statement::Free(id) => self.free(*id),
            }
        }
        Ok(())
    }

    fn free(&mut self, id: ValueId) {
        self.memory.release(std::mem::take(&mut self.data[id]));
    }

    #[inline(never)]
    fn launch(&mut self, planned: &plan::Kernel, kernel: &Kernel) -> Result<()> {
        let flat = &self.code.plan.flat;
        let mut buffers = SmallVec::<[Buffer; 2]>::new();
        for store in planned.stores.iter().map(|&id| &flat[id]) {
            let size = self.data[store.args[3]].size();
            buffers.push(self.memory.allocate(store.ty(), size).map_err(|error| error.at(store.site))?);
        }
        let (reduced, elements) = Launch::run(self.cpu, flat, kernel, &self.data, &mut buffers)
            .map_err(|error| self.with_original_row(error, planned.nest.axis))?;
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

    #[inline(never)]
    fn compute(&mut self, id: ValueId, later: &[Statement]) -> Result<Datum<'a>> {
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
            Op::Bits => Some(ScalarValue::from_bits(value.ty(), scalar(0).bits())),
            Op::Print(label) => {
                if scalar(0).get() {
                    evaluate::print(label, (1..value.args.len()).map(scalar));
                }
                Some(scalar(0))
            }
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
            Op::If(yes, no) => {
                return self.enter(if scalar(0).get() { yes } else { no }, Vec::new()).map(Datum::Several);
            }
            Op::Loop(once, round) => return self.repeat(id, once, round).map(Datum::Several),
            Op::Fix(once, function) => return self.fix(id, once, function).map(Datum::Several),
            op if op.traverses() => return self.traverse(op, &value.args, later).map_err(|error| error.at(value.site)),
            op => unreachable!("the host does not compute {op:?}"),
        };
        outcome.map(Datum::Scalar).ok_or_else(|| {
            let (fault, details) = value.fault(flat).expect("only what can fail does");
            fault.error(&details.iter().map(|&detail| self.data[detail].scalar()).collect::<Vec<_>>(), value.site)
        })
    }

    /// The operations on whole buffers.
    fn traverse(&mut self, op: Op, args: &[ValueId], later: &[Statement]) -> Result<Datum<'a>> {
        let arg = |index: usize| &self.data[args[index]];
        let first = |buffer: usize, len: usize| prefix(arg(buffer).buffer(), arg(len).size());
        self.cost.kernels += 1;
        Ok(match op {
            Op::Describe | Op::Rank => {
                let extents = first(0, 1)?;
                self.cost.elements += extents.len() as u64;
                Datum::Descriptor(if op == Op::Rank {
                    self.rank(extents.bytes())?
                } else {
                    self.describe(extents.as_slice())?
                })
            }
            Op::Compose => {
                let (outer, inner, rows) = (arg(0).descriptor().clone(), arg(1).descriptor().clone(), arg(2).size());
                self.cost.elements += rows as u64;
                Datum::Descriptor(self.compose(&outer, &inner, rows)?)
            }
            Op::Sort | Op::Argsort => {
                let rows = arg(1).descriptor().segments(arg(2).size())?;
                let keys = prefix(arg(0).buffer(), rows.total())?;
                self.cost.elements += (rows.rows() + keys.len()) as u64;
                Datum::Buffer(sort::rows(self.cpu, &mut self.memory, &keys, rows.offsets(), op == Op::Argsort)?)
            }
            Op::ScatterAdd => {
                let (positions, numbers, size) = (first(0, 2)?, first(1, 2)?, arg(3).size());
                self.cost.elements += (positions.len() + size) as u64;
                Datum::Buffer(scatter::add(self.cpu, &mut self.memory, &positions, &numbers, size)?)
            }
            _ => {
                let (positions, scalars, mut base) = (first(0, 2)?, first(1, 2)?, first(4, 3)?);
                let mut freed = later
                    .iter()
                    .map_while(|statement| if let Statement::Free(id) = statement { Some(*id) } else { None });
                if freed.any(|id| id == args[4]) {
                    self.data[args[4]] = Datum::Nothing;
                }
                if base.room_for(base.ty()).is_none() {
                    base = self.copy(base.ty(), &[&base])?;
                }
                self.cost.elements += positions.len() as u64;
                scatter::replace(self.cpu, &positions, &scalars, &mut base);
                Datum::Buffer(base)
            }
        })
    }
}

/// Work that was moved out of a loop may find that two zipped arrays differ before the zip in the loop does.
pub(crate) fn lengths_differ(a: usize, b: usize) -> Error {
    Error::new(ErrorKind::Shape, format!("the lengths differ: {a} and {b}"))
}
