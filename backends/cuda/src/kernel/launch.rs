//! Queues the passes of one kernel: sizes their axes, fills their parameters and holds their temporaries.

use super::grid::{Grid, Rows, divisor};
use super::{Compiled, status};
use crate::Run;
use crate::device::{Function, Mapped};
use crate::generate::{Axis, Kept, Param, Pass, Task, Temporary, Walk, column_types};
use flatwork_host::{Data, Datum, Descriptor, too_many_elements};
use flatwork_lifting::flat::{AxisId, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Kernel};
use flatwork_segmented::{Buffer, Error, ErrorKind, Result, ScalarValue};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The record of a failure has 48 bits for a position, and inline loops take some of those.
const MOST_ELEMENTS: usize = 1 << 42;

struct Launcher<'l, 'd> {
    compiled: &'l Compiled,
    flat: &'l Program,
    data: &'l Data<'d>,
    /// Where the kernel's stores go, and its reductions to the root.
    outputs: &'l FxHashMap<(ValueId, usize), u64>,
    status: [u64; 6],
    rows: FxHashMap<AxisId, Rows<'d>>,
    described: FxHashMap<AxisId, Descriptor<'d>>,
    temporaries: FxHashMap<Temporary, Buffer<'static>>,
}

pub(super) fn kernel(
    run: &mut Run,
    compiled: &Arc<Compiled>,
    kernel: &Kernel,
    resident: &FxHashSet<ValueId>,
    data: &mut Data,
) -> Result<()> {
    let (flat, mut outputs) = (&compiled.plan.flat, FxHashMap::default());
    let (kept, reported): (Vec<ValueId>, Vec<_>) = kernel.nest.results.iter().partition(|id| resident.contains(id));
    for id in kernel.stores.iter().copied().chain(kept) {
        let len = if resident.contains(&id) { 1 } else { data[flat[id].args[3]].size() };
        let buffer = run.allocate(flat[id].ty(), len).map_err(|error| error.at(flat[id].site))?;
        outputs.insert((id, 0), run.address(&buffer)?);
        data[id] = Datum::Buffer(buffer);
    }
    let columns: Vec<_> =
        reported.iter().flat_map(|&id| (0..column_types(flat, id).len()).map(move |k| (id, k))).collect();
    let report = (!columns.is_empty()).then(|| run.device.mapped(columns.len())).transpose()?;
    if let Some(report) = &report {
        outputs.extend(columns.into_iter().zip((report.address()..).step_by(8)));
    }

    let [words, slots, alarm, serial] = status::begin(run, compiled)?;
    let launch = |run: &mut Run, [log, room]: [u64; 2]| {
        let (status, (rows, described, temporaries)) = ([words, slots, alarm, serial, log, room], Default::default());
        Launcher { compiled, flat, data, outputs: &outputs, status, rows, described, temporaries }.run(run)
    };
    if compiled.prints() { compiled.with_log(run, words, launch) } else { launch(run, [0; 2]) }?;
    report.map_or(Ok(()), |report| read_results(run, flat, &reported, &report, data))
}

fn read_results(run: &mut Run, flat: &Program, results: &[ValueId], report: &Mapped, data: &mut Data) -> Result<()> {
    run.device.synchronize()?;
    status::settle(run)?;
    let mut words = (0..).map(|word| report.get(word));
    for &id in results {
        let scalars = column_types(flat, id)
            .into_iter()
            .zip(&mut words)
            .map(|(ty, bits)| Datum::Scalar(ScalarValue::from_bits(ty, bits)));
        let mut scalars: Vec<_> = scalars.collect();
        data[id] = if flat[id].op.has_operator() { Datum::Several(scalars) } else { scalars.remove(0) };
    }
    Ok(())
}

impl<'d> Launcher<'_, 'd> {
    fn run(mut self, run: &mut Run) -> Result<()> {
        let (tasks, mut functions) = (&self.compiled.schedule.tasks, self.compiled.functions.iter());
        for task in tasks {
            match task {
                Task::Launch(pass) => {
                    self.pass(run, pass, functions.next().expect("each pass is compiled"))?;
                    pass.frees.iter().for_each(|temporary| _ = self.temporaries.remove(temporary));
                }
                &Task::Describe(axis) => {
                    let mut extents = self.temporaries.extract_if(|temporary, _| temporary.kept == Kept::Extent(axis));
                    let (_, extents) = extents.next().expect("the extents are kept first");
                    self.described
                        .insert(axis, run.describe(&extents).map_err(|error| error.at(self.flat[axis].site))?);
                }
            }
        }
        Ok(())
    }

    /// The number of elements of an axis that is not inline.
    fn size(&mut self, axis: AxisId) -> Result<usize> {
        if axis == ROOT { Ok(1) } else { self.rows(axis).map(|rows| rows.size * rows.lanes) }
    }

    fn rows(&mut self, axis: AxisId) -> Result<Rows<'d>> {
        if let Some(rows) = self.rows.get(&axis) {
            return Ok(rows.clone());
        }
        let (Axis { extent, walk }, parent) = (self.compiled.schedule.axes[&axis], self.flat[axis].axis);
        let descriptor = match extent {
            Extent::Uniform(width) => Descriptor::Regular(self.data[width].size()),
            // Only failures ask, and they number a subset's elements like their rows.
            _ if walk == Walk::Inline => Descriptor::Regular(1),
            Extent::Described(descriptor) => self.data[descriptor].descriptor().clone(),
            Extent::Computed(_) | Extent::Subset(_) => self.described[&axis].clone(),
        };
        let (count, lanes) = match walk {
            Walk::Inline => (0, 1),
            Walk::Flat => (self.size(parent)?, 1),
            Walk::Wide { rows } => (self.size(rows)?, self.size(parent)? / self.size(rows)?.max(1)),
        };
        let at_site = |error: Error| error.at(self.flat[axis].site);
        let size = descriptor.size(count).map_err(at_site)?;
        if size.checked_mul(lanes).ok_or_else(too_many_elements).map_err(at_site)? > MOST_ELEMENTS {
            return Err(at_site(Error::new(
                ErrorKind::Limit,
                "on CUDA, one map can have at most 2^42 elements in all its rows",
            )));
        }
        Ok(self.rows.entry(axis).or_insert(Rows { descriptor, count, size, lanes }).clone())
    }

    fn param(&mut self, run: &mut Run, param: &Param, words: &mut Vec<u64>) -> Result<()> {
        match *param {
            Param::Scalar(id) => words.push(self.data[id].scalar().bits()),
            Param::Divisor(id) => words.extend(divisor(self.data[id].size())),
            Param::Buffer(id) if self.data[id].buffer().is_empty() => words.extend([self.status[0], 0]),
            Param::Buffer(id) => {
                words.extend([run.address(self.data[id].buffer())?, self.data[id].buffer().len() as u64])
            }
            Param::Descriptor(id) => words.extend(run.rows(self.data[id].descriptor())?),
            Param::Rows(axis) => words.extend(run.rows(&self.rows(axis)?.descriptor)?),
            Param::Store(id) => words.push(self.outputs[&(id, 0)]),
            Param::Temporary(Temporary { kept: Kept::Value(id, column), axis: ROOT, .. }) => {
                words.push(self.outputs[&(id, column)])
            }
            Param::Temporary(temporary) => {
                if !self.temporaries.contains_key(&temporary) {
                    let buffer = run.allocate(temporary.ty, self.size(temporary.axis)?);
                    self.temporaries
                        .insert(temporary, buffer.map_err(|error| error.at(self.flat[temporary.axis].site))?);
                }
                words.push(run.address(&self.temporaries[&temporary])?);
            }
            Param::Loops(ref numbers) => {
                for &number in numbers {
                    let each = &self.compiled.schedule.loops[number];
                    let entry =
                        |outer| numbers.iter().position(|&listed| listed == outer).expect("outer loops are listed");
                    let (parent, moment) =
                        each.parent.map_or((usize::MAX, 0), |(outer, moment)| (entry(outer), moment));
                    let Rows { descriptor, lanes, .. } = self.rows(each.axis)?;
                    words.extend(run.rows(&descriptor)?);
                    words.extend([lanes, number, parent, moment].map(|word| word as u64));
                }
            }
        }
        Ok(())
    }

    fn pass(&mut self, run: &mut Run, pass: &Pass, function: &Function) -> Result<()> {
        let (rows, mut params) = (self.rows(pass.axis)?, Vec::with_capacity(64));
        pass.params.iter().try_for_each(|param| self.param(run, param, &mut params))?;
        debug_assert_eq!(params.len(), pass.params.iter().map(Param::words).sum());
        Grid::new(run, pass, function, &rows).map_or(Ok(()), |grid| grid.queue(run, &self.status, &params))
    }
}
