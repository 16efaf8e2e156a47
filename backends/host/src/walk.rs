//! Walks a plan's statements, holds the root values, and launches the kernels.

use crate::columns::{prefix, segments};
use crate::constants::Known;
use crate::{Cost, Data, Datum, Descriptor, Interrupt, Machine};
use flatwork_lifting::Table;
use flatwork_lifting::flat::{BlockId, Kind, Op, ValueId};
use flatwork_lifting::nested::evaluate;
use flatwork_lifting::plan::{Kernel, Plan, Statement};
use flatwork_segmented::{Reduction, Result, ScalarValue, Value};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A plan, with what the host works out about it once.
pub(crate) struct Script {
    pub plan: Arc<Plan>,
    /// The values of each block that can hold memory.
    pub holders: Table<BlockId, Vec<ValueId>>,
    /// Whether it can update an input in place, and so should not be kept from that by a second reference.
    pub scatters_into_input: bool,
    /// What the first run has computed from the constants.
    pub known: OnceLock<Known>,
}

impl Script {
    pub fn new(plan: Arc<Plan>) -> Self {
        let mut holders = plan.blocks.map(|_| Vec::new());
        for (id, value) in plan.flat.values.iter() {
            if matches!(value.kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Several) {
                holders[value.block].push(id);
            }
        }
        let is_input = |id: ValueId| plan.flat.inputs.iter().any(|input| input.parts().contains(&id));
        let scatters_into_input =
            plan.flat.values.iter().any(|(_, value)| value.op == Op::Scatter && is_input(value.args[4]));
        Self { plan, holders, scatters_into_input, known: OnceLock::new() }
    }
}

pub(crate) struct Host<'a, M: Machine> {
    pub script: &'a Script,
    code: &'a M::Code,
    pub data: Data<'a>,
    pub machine: M,
    pub cost: Cost,
    /// The calls that have not returned.
    pub depth: usize,
    interrupt: Interrupt,
    /// Whether a kernel's failure has surfaced, and is on its way to the caller.
    has_failed: bool,
}

impl<'a, M: Machine> Host<'a, M> {
    #[inline]
    pub fn new(machine: M, script: &'a Script, code: &'a M::Code) -> Self {
        let data = script.plan.flat.values.map(|_| Datum::Nothing);
        Self {
            script,
            code,
            data,
            machine,
            cost: Cost::default(),
            depth: 0,
            interrupt: Interrupt::current(),
            has_failed: false,
        }
    }

    /// Inputs that it owns are dropped once they are bound, so that their memory can be reused.
    pub fn run<'v: 'a>(mut self, inputs: Cow<[Value<'v>]>) -> Result<(Value<'static>, Cost)> {
        let packed = &self.script.plan.flat.inputs;
        packed.iter().zip(&*inputs).try_for_each(|(packed, input)| self.bind(packed, input))?;
        drop(inputs);
        let result = self.main_block().and_then(|()| self.extract(&self.script.plan.flat.result));
        // Any other error may come of the junk that a failed kernel left.
        if !self.has_failed {
            self.settle()?;
        }
        let Cost { elements, peak_bytes, .. } = self.machine.cost();
        Ok((result?, Cost { elements: self.cost.elements + elements, peak_bytes, ..self.cost }))
    }

    pub fn settle(&mut self) -> Result<()> {
        self.machine.settle().inspect_err(|_| self.has_failed = true)
    }

    pub fn block(&mut self, block: BlockId) -> Result<()> {
        self.interrupt.poll()?;
        self.statements(block, 0..self.script.plan.blocks[block].len())
    }

    pub fn statements(&mut self, block: BlockId, range: Range<usize>) -> Result<()> {
        let statements = &self.script.plan.blocks[block];
        let mut kernels = statements[..range.start].iter().filter(|done| matches!(done, Statement::Kernel(_))).count();
        for (index, statement) in range.clone().zip(&statements[range]) {
            match statement {
                Statement::Host(id) => self.data[*id] = self.compute(*id, &statements[index + 1..])?,
                Statement::Kernel(kernel) => {
                    self.launch(block, kernels, kernel)?;
                    kernels += 1;
                }
                Statement::Recurse { function, calls, kept } => self.recurse(*function, calls, kept)?,
                Statement::Free(id) => self.free(*id),
            }
        }
        Ok(())
    }

    pub fn free(&mut self, id: ValueId) {
        self.machine.release(std::mem::take(&mut self.data[id]));
    }

    #[inline(never)]
    fn launch(&mut self, block: BlockId, index: usize, kernel: &Kernel) -> Result<()> {
        self.cost.kernels += 1;
        if !self.script.plan.flat.origins.contains_key(&kernel.nest.axis) {
            return self.machine.launch(self.code, block, index, kernel, &mut self.data);
        }
        // This kernel's failure, and no other's, names a place in a list.
        self.settle()?;
        let launched = self.machine.launch(self.code, block, index, kernel, &mut self.data);
        self.settle().and(launched).map_err(|error| match self.original_row(error.row(), kernel.nest.axis) {
            Ok(row) => error.in_row(row),
            Err(unreadable) => unreadable,
        })
    }

    #[inline(never)]
    fn compute(&mut self, id: ValueId, later: &[Statement]) -> Result<Datum<'a>> {
        let flat = &self.script.plan.flat;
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
                let wanted = scalar(0);
                if wanted.get() {
                    self.settle()?;
                    evaluate::print(label, value.args[1..].iter().map(|&id| self.data[id].scalar()));
                }
                Some(wanted)
            }
            Op::Select => Some(scalar(if scalar(0).get() { 1 } else { 2 })),
            Op::Check(_) => Some(scalar(0)).filter(|ok| ok.get()),
            Op::Bounds => evaluate::bounds(scalar(0), scalar(1)),
            Op::After => Some(scalar(0)),
            Op::Start => Some(arg(0).descriptor().start(size(1))?.into()),
            Op::Length => Some(arg(0).descriptor().length(size(1))?.into()),
            Op::Read => {
                let (buffer, position) = (arg(0).buffer(), usize::try_from(scalar(1).as_int()).ok());
                let Some(position) = position.filter(|&position| position < buffer.len()) else {
                    return Ok(Datum::Scalar(ScalarValue::from_bits(buffer.ty(), 0)));
                };
                let (may_be_junk, read) = (!buffer.is_on_host(), buffer.try_get(position)?);
                if may_be_junk {
                    self.settle()?;
                }
                Some(read)
            }
            Op::Size => Some(arg(0).descriptor().size(size(1)).map_err(|error| error.at(value.site))?.into()),
            Op::Regular => return Ok(Datum::Descriptor(Descriptor::Regular(size(0)))),
            Op::Pick(index) => return Ok(arg(0).several()[index as usize].clone()),
            Op::If(yes, no) => {
                return self.enter(if scalar(0).get() { yes } else { no }, Vec::new()).map(Datum::Several);
            }
            Op::Loop(once, round) => return self.repeat(id, once, round).map(Datum::Several),
            Op::Fix(once, function) => return self.fix(id, once, function).map(Datum::Several),
            op if op.traverses() => {
                let made = self.traverse(op, &value.args, later).map_err(|error| error.at(value.site))?;
                if matches!(op, Op::Describe | Op::Rank) {
                    self.settle()?;
                }
                return Ok(made);
            }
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
            Op::Rank if let ranked @ Datum::Descriptor(_) = arg(0) => ranked.clone(),
            Op::Describe | Op::Rank => {
                let extents = first(0, 1)?;
                self.cost.elements += extents.len() as u64;
                Datum::Descriptor(if op == Op::Rank {
                    Descriptor::Subset(Arc::new(self.machine.rank(&extents)?))
                } else {
                    Descriptor::Ragged(self.machine.describe(&extents)?)
                })
            }
            Op::Compose => {
                let (outer, inner, rows) = (arg(0).descriptor(), arg(1).descriptor(), arg(2).size());
                self.cost.elements += rows as u64;
                let total = inner.size(outer.size(rows)?)?;
                Datum::Descriptor(match (outer, inner) {
                    (Descriptor::Regular(outer), Descriptor::Regular(inner)) => {
                        Descriptor::Regular(outer.saturating_mul(*inner))
                    }
                    _ => Descriptor::Ragged(self.machine.compose(outer, inner, rows, total)?),
                })
            }
            Op::Sort | Op::Argsort => {
                let rows = segments(&mut self.machine, arg(1).descriptor(), arg(2).size())?;
                let keys = prefix(arg(0).buffer(), rows.total())?;
                self.cost.elements += (rows.rows() + keys.len()) as u64;
                Datum::Buffer(self.machine.sort(&keys, &rows, op == Op::Argsort)?)
            }
            Op::MatMul => Datum::Buffer(self.multiply(args)?),
            Op::ScatterAdd | Op::ScatterExtreme(_) => {
                let op = if let Op::ScatterExtreme(op) = op { op } else { Reduction::Sum };
                let (positions, numbers, size) = (first(0, 2)?, first(1, 2)?, arg(3).size());
                self.cost.elements += (positions.len() + size) as u64;
                Datum::Buffer(self.machine.scatter_reduce(op, &positions, &numbers, size)?)
            }
            _ => {
                let (positions, scalars, mut base) = (first(0, 2)?, first(1, 2)?, first(4, 3)?);
                let mut freed = later
                    .iter()
                    .map_while(|statement| if let Statement::Free(id) = statement { Some(*id) } else { None });
                if freed.any(|id| id == args[4]) {
                    self.data[args[4]] = Datum::Nothing;
                }
                if !self.machine.claim(&mut base) {
                    base = self.copy(base.ty(), &[&base])?;
                }
                self.cost.elements += positions.len() as u64;
                self.machine.scatter(&positions, &scalars, &mut base)?;
                Datum::Buffer(base)
            }
        })
    }
}
