//! What differs between back ends.

use crate::{Cost, Data, Datum, Descriptor, Product, Ranks};
use flatwork_lifting::flat::BlockId;
use flatwork_lifting::plan::{Kernel, Plan};
use flatwork_segmented::{Buffer, Reduction, Result, ScalarType, Segments};
use std::any::Any;
use std::sync::Arc;

/// A place where plans run.
pub trait Backend {
    /// A plan, made ready to run.
    type Code: Any + Send + Sync;
    /// What its code depends on, besides the plan.
    type Variant: Any + PartialEq + Send + Sync;
    /// The state of one run.
    type Machine<'a>: Machine<Code = Self::Code>
    where
        Self: 'a;

    /// Back ends of one type that agree in this can run each other's code.
    fn variant(&self) -> Self::Variant;

    /// Makes a plan ready to run.
    fn compile(&self, plan: Arc<Plan>) -> Result<Self::Code>;

    /// The plan that the host must walk. It may lack statements that the kernels have taken over.
    fn plan(code: &Self::Code) -> &Arc<Plan>;

    /// Begins a run. It may take memory from `spare`, the buffers that the caller has given up.
    fn start<'a>(&'a self, code: &'a Self::Code, spare: &'a mut Vec<Buffer<'static>>) -> Result<Self::Machine<'a>>;
}

/// Does, for one run, all the work that passes over whole buffers.
///
/// It may return before a kernel has run, and so before it has failed. What follows then meets junk, and must be safe on it.
/// The host [settles](Self::settle) before anything that may be junk steers it or reaches the user. So a descriptor is never junk.
pub trait Machine {
    /// A plan, made ready to run.
    type Code;

    /// Meets a buffer of the inputs. One that is borrowed outlives the run.
    fn admit(&mut self, input: &Buffer) -> Result<()>;

    /// Runs `kernel`, which has this `index` among those of `block`, and sets the values that it defines. A scalar that it
    /// sets is never junk. For a store that is [only ranked](Plan::only_ranked), it may set the descriptor of the subset.
    fn launch(
        &mut self,
        code: &Self::Code,
        block: BlockId,
        index: usize,
        kernel: &Kernel,
        data: &mut Data,
    ) -> Result<()>;

    /// Waits for the kernels that could have failed, and gives the first failure.
    fn settle(&mut self) -> Result<()>;

    /// Rows of these `lengths`, which are `u64`.
    fn describe(&mut self, lengths: &Buffer) -> Result<Segments<'static>>;

    /// The subset of the rows where `keeps` holds.
    fn rank(&mut self, keeps: &Buffer) -> Result<Ranks>;

    /// The `total` elements of `inner`, cut by the first `rows` rows of `outer`.
    fn compose(
        &mut self,
        outer: &Descriptor,
        inner: &Descriptor,
        rows: usize,
        total: usize,
    ) -> Result<Segments<'static>>;

    /// The rows of all `pieces`, end to end, which makes `rows` rows of `total` elements.
    fn chain(&mut self, pieces: &[&Segments], rows: usize, total: usize) -> Result<Segments<'static>>;

    /// A new buffer with the scalars of all `pieces`.
    fn copy(&mut self, ty: ScalarType, pieces: &[&Buffer]) -> Result<Buffer<'static>>;

    /// Each row sorted, or the `positions` within the row that sort it.
    fn sort(&mut self, keys: &Buffer, rows: &Segments, positions: bool) -> Result<Buffer<'static>>;

    /// For each of `size` positions, the `Sum`, `Min` or `Max` of the numbers that go with it.
    fn scatter_reduce(
        &mut self,
        op: Reduction,
        positions: &Buffer,
        numbers: &Buffer,
        size: usize,
    ) -> Result<Buffer<'static>>;

    /// The `size` floats of all `products`, whose factors lie in `a` and `b`.
    fn multiply(&mut self, a: &Buffer, b: &Buffer, products: &[Product], size: usize) -> Result<Buffer<'static>>;

    /// Whether it can write to `buffer` in place.
    fn claim(&mut self, buffer: &mut Buffer) -> bool;

    /// Writes the last scalar for each position into `base`, which it has [claimed](Self::claim) or just made.
    fn scatter(&mut self, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) -> Result<()>;

    /// Takes back the memory of `datum`, unless something else still holds it.
    fn release(&mut self, datum: Datum);

    /// Is called first if the [cost](Self::cost) will be wanted.
    fn measure(&mut self) {}

    /// The elements that the launched kernels have visited, and the peak of memory. The host counts the rest.
    fn cost(&self) -> Cost;
}
