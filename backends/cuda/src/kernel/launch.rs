//! Queues the passes of one kernel: sizes their axes, fills their parameters and holds their temporaries.

use super::{Compiled, status};
use crate::Run;
use crate::device::{Function, Mapped};
use crate::generate::{Axis, Kept, Param, Pass, Task, Template, Temporary, Walk, column_types};
use flatwork_host::{Data, Datum, Descriptor, too_many_elements};
use flatwork_lifting::flat::{AxisId, Program, ROOT, ValueId};
use flatwork_lifting::plan::{Extent, Kernel};
use flatwork_segmented::{Buffer, Error, ErrorKind, Result, ScalarValue};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The record of a failure has 48 bits for a position, and inline loops take some of those.
const MOST_ELEMENTS: usize = 1 << 42;
/// What a block's `Carry` has besides its two folds.
const CARRY_OVERHEAD: usize = 48;
/// The phases of `templates/segmented.cuh`.
const FIND_CARRIES: u64 = 1;
const FINISH: u64 = 0;
/// The phases and the tree of `templates/wide.cuh`.
const WALK: u64 = 0;
const JOIN: u64 = u64::MAX;
const FAN_BITS: usize = 5;

/// The rows of an axis.
#[derive(Clone)]
struct Rows<'d> {
    descriptor: Descriptor<'d>,
    count: usize,
    /// The elements of the descriptor. The axis has `lanes` times as many.
    size: usize,
    lanes: usize,
}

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

/// A `Divisor`. Nothing is divided by one of zero.
fn divisor(value: usize) -> [u64; 2] {
    [value as u64, u64::MAX.checked_div(value as u64).unwrap_or(0)]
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
        let Rows { descriptor, count, size, lanes } = self.rows(pass.axis)?;
        let mut params = Vec::with_capacity(64);
        pass.params.iter().try_for_each(|param| self.param(run, param, &mut params))?;
        // Even an empty row has a total.
        let has_rows = matches!(pass.template, Template::Reduce | Template::Wide) && count > 0;
        if lanes == 0 || size == 0 && !has_rows {
            return Ok(());
        }
        run.cost.elements += (size * lanes) as u64;

        let steps = if pass.template == Template::Each { size } else { count + size };
        let team = lanes.div_ceil(pass.lanes);
        let tile = if pass.template == Template::Wide { wide_tile(run, function, steps, team) } else { pass.tile };
        let tiles = steps.div_ceil(tile);
        let blocks = tiles.min(match pass.template {
            _ if run.cuda.is_stressed => 1 + (size % 5) * (1 + size / 2000),
            Template::Each | Template::Expand => 16 * function.resident_blocks,
            _ => function.resident_blocks,
        });
        let is_cut = pass.template != Template::Each && !matches!(descriptor, Descriptor::Regular(_));
        let cuts = is_cut.then(|| run.cuts(&descriptor, count, tile)).transpose()?;
        let carry_bytes = match pass.template {
            Template::Each | Template::Expand => None,
            Template::Reduce | Template::Scan => {
                (blocks > 1).then_some(blocks * (2 * pass.carry_bytes + CARRY_OVERHEAD))
            }
            // The heads, the tails and the tree over those.
            Template::Wide => (tiles > 1).then_some((2 * tiles + tiles / 16) * lanes * pass.carry_bytes),
        };
        let carries = carry_bytes.map(|bytes| run.reserve(bytes)).transpose()?;
        let cuts_address = cuts.as_ref().map_or(Ok(0), |cuts| run.address(cuts))?;
        let carries_address = carries.as_ref().map_or(0, |carries| carries.address());

        let row_steps = if let Descriptor::Regular(width) = descriptor { width + 1 } else { 0 };
        let numbers = [count, size, tile, tiles, tiles / blocks, tiles % blocks].map(|word| word as u64);
        let launch = [
            &self.status[..],
            &run.rows(&descriptor)?,
            &numbers,
            &[cuts_address],
            &divisor(row_steps),
            &divisor(lanes),
            &divisor(team),
            &[carries_address],
        ]
        .concat();
        let mut words = [&launch[..], &[0], &params].concat();
        let mut queue = |phase: u64, blocks: usize| {
            words[launch.len()] = phase;
            run.device.launch(function, blocks, &words)
        };
        if pass.template != Template::Wide {
            if pass.template == Template::Scan && blocks > 1 {
                queue(FIND_CARRIES, blocks)?;
            }
            return queue(FINISH, blocks);
        }
        let blocks = |items: usize| (items * lanes).div_ceil(function.threads);
        queue(WALK, (tiles * team).div_ceil(function.threads))?;
        if tiles > 1 {
            (1..=tiles.ilog2() as usize / FAN_BITS)
                .try_for_each(|level| queue(level as u64, blocks(tiles >> (level * FAN_BITS))))?;
            queue(JOIN, blocks(tiles))?;
        }
        Ok(())
    }
}

/// The steps that a thread of a wide pass takes: few enough to fill the device twice, and a power of two, so that the
/// descriptor's cuts are shared between widths.
fn wide_tile(run: &Run, function: &Function, steps: usize, team: usize) -> usize {
    let threads = 2 * function.resident_blocks * function.threads;
    if run.cuda.is_stressed { 3 } else { (steps * team / threads).next_power_of_two().clamp(32, 1024) }
}
