//! One call of one program: the device as the host's machine.

mod residency;

use crate::device::{Device, Mapped, Memory};
use crate::kernel::{self, Code, Status};
use crate::{Cuda, matmul, scatter, sort};
use flatwork_host::{Backend, Budget, Cost, Data, Datum, Descriptor, Machine, Product, Ranks};
use flatwork_lifting::flat::BlockId;
use flatwork_lifting::plan::{Kernel, Plan};
use flatwork_segmented::{Buffer, Error, ErrorKind, Reduction, Result, ScalarType, Segments};
use residency::{Resident, Uploads};
use std::sync::Arc;

/// One call of one program.
pub struct Run<'a> {
    pub(crate) cuda: &'a Cuda,
    pub(crate) device: &'a Device,
    /// The kernels add their elements to it.
    pub(crate) cost: Cost,
    pub(crate) status: Status<'a>,
    budget: Budget,
    uploads: Uploads,
    report: Option<Mapped>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(cuda: &'a Cuda) -> Result<Self> {
        let (budget, uploads) = (Budget::new(cuda.budget), Uploads::default());
        Ok(Self {
            cuda,
            device: &cuda.device,
            cost: Cost::default(),
            status: Status::new(&cuda.scratch),
            budget,
            uploads,
            report: None,
        })
    }

    /// A buffer on the device that nothing shares, with arbitrary contents. Kernels must write all of it.
    pub(crate) fn allocate(&mut self, ty: ScalarType, len: usize) -> Result<Buffer<'static>> {
        let charge = self.budget.charge(len.saturating_mul(ty.width()))?;
        let mut buffer = self.allocate_uncounted(ty, len)?;
        buffer.set_charge(Some(charge));
        Ok(buffer)
    }

    /// [`allocate`](Self::allocate), outside the budget.
    pub(crate) fn allocate_uncounted(&self, ty: ScalarType, len: usize) -> Result<Buffer<'static>> {
        if len == 0 {
            return Ok(Buffer::empty(ty));
        }
        let bytes = len.saturating_mul(ty.width());
        let memory = self.reserve(bytes)?;
        if self.cuda.is_stressed {
            self.device.fill(memory.address(), if ty == ScalarType::Bool { 1 } else { 0x7f }, bytes)?;
        }
        Ok(Buffer::on_device(ty, len, Resident { memory, device: self.cuda.device.clone() }))
    }

    /// Bytes on the device, outside the budget.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<Memory> {
        let Device { name, memory, .. } = self.device;
        if bytes > *memory {
            let message = format!(
                "an array needs {bytes} bytes, but the {name} has {memory}; work in smaller batches, or run on the CPU"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if self.cuda.is_stressed { self.device.allocate_exact(bytes) } else { self.device.allocate(bytes) }
    }

    /// Launches a kernel whose threads stride over `items`, with no more blocks than can run at once.
    pub(crate) fn share(&self, source: &'static str, name: &str, items: usize, params: &[u64]) -> Result<()> {
        let function = self.device.function(source, name)?;
        self.device.launch(&function, items.div_ceil(function.threads).min(function.resident_blocks), params)
    }

    /// Words in which a scan tells the host its total.
    pub(crate) fn report(&mut self) -> Result<&Mapped> {
        let report = self.report.take().map_or_else(|| self.device.mapped(2), Ok)?;
        Ok(self.report.insert(report))
    }
}

impl Backend for Cuda {
    type Code = Code;
    type Variant = (usize, bool);
    type Machine<'a> = Run<'a>;

    fn variant(&self) -> (usize, bool) {
        (self.ordinal, self.is_stressed)
    }

    fn compile(&self, plan: Arc<Plan>) -> Result<Self::Code> {
        Ok(Code::new(plan))
    }

    fn plan(code: &Self::Code) -> &Arc<Plan> {
        &code.plan
    }

    fn start<'a>(&'a self, _: &'a Self::Code, spare: &'a mut Vec<Buffer<'static>>) -> Result<Run<'a>> {
        // Their memory goes to the device's pool, where the results will find it.
        spare.clear();
        Run::new(self)
    }
}

impl Machine for Run<'_> {
    type Code = Code;

    fn admit(&mut self, input: &Buffer) -> Result<()> {
        self.uploads.admit(input);
        Ok(())
    }

    fn launch(&mut self, code: &Code, block: BlockId, index: usize, kernel: &Kernel, data: &mut Data) -> Result<()> {
        code.launch(self, block, index, kernel, data)
    }

    fn settle(&mut self) -> Result<()> {
        kernel::settle(self)
    }

    fn describe(&mut self, lengths: &Buffer) -> Result<Segments<'static>> {
        self.segments_of(lengths)
    }

    fn rank(&mut self, keeps: &Buffer) -> Result<Ranks> {
        self.ranks_of(keeps)
    }

    fn compose(
        &mut self,
        outer: &Descriptor,
        inner: &Descriptor,
        rows: usize,
        total: usize,
    ) -> Result<Segments<'static>> {
        self.composed(outer, inner, rows, total)
    }

    fn chain(&mut self, pieces: &[&Segments], rows: usize, total: usize) -> Result<Segments<'static>> {
        self.chained(pieces, rows, total)
    }

    fn copy(&mut self, ty: ScalarType, pieces: &[&Buffer]) -> Result<Buffer<'static>> {
        self.joined(ty, pieces)
    }

    fn sort(&mut self, keys: &Buffer, rows: &Segments, positions: bool) -> Result<Buffer<'static>> {
        sort::rows(self, keys, rows, positions)
    }

    fn scatter_reduce(
        &mut self,
        op: Reduction,
        positions: &Buffer,
        numbers: &Buffer,
        size: usize,
    ) -> Result<Buffer<'static>> {
        match op {
            Reduction::Sum => scatter::add(self, positions, numbers, size),
            _ => scatter::extreme(self, op, positions, numbers, size),
        }
    }

    fn multiply(&mut self, a: &Buffer, b: &Buffer, products: &[Product], size: usize) -> Result<Buffer<'static>> {
        matmul::multiply(self, [a, b], products, size)
    }

    fn claim(&mut self, buffer: &mut Buffer) -> bool {
        self.home_address(buffer).is_some() && buffer.claim_for_device()
    }

    fn scatter(&mut self, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) -> Result<()> {
        scatter::replace(self, positions, scalars, base)
    }

    /// The datum's memory finds its own way to the device's pool.
    fn release(&mut self, _: Datum) {
        self.uploads.release();
    }

    fn cost(&self) -> Cost {
        let mut cost = self.cost;
        cost.peak_bytes = self.budget.peak();
        cost
    }
}
