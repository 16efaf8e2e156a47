//! Rough figures for a nest: how long its tiles should be, what to prefetch, and what an element costs.

use crate::kernel::code::{
    Combiner, Destination, Effort, Extent, Folding, Instruction, Outer, Reg, Registers, RowShortcut, Stage, Step,
};
use crate::kernel::cuts::ROW_EFFORT;
use flatwork_lifting::flat::{Op, Program, ValueId};
use flatwork_segmented::simd::MAX_TILE;
use flatwork_segmented::{BinaryOp, UnaryOp};

/// The share of the first-level cache that a nest's element registers may fill.
const CACHE_BYTES: usize = 24 << 10;
const MIN_TILE: usize = 512;
/// On fewer lanes than this, a step's call and a tile's rows cost more than the first-level cache saves.
const SHORT_TILE: usize = 1024;
/// The share of the second-level cache that the registers may fill instead.
const OUTER_CACHE_BYTES: usize = 192 << 10;

/// The rounds that a loop is taken to have.
const GUESSED_ROUNDS: usize = 16;
/// The features that a row is taken to have.
const GUESSED_WIDTH: usize = 16;
const GATHER_EFFORT: usize = 10;

/// The largest tile whose registers stay in the first-level cache, or if that is short, a longer one for the second.
pub(super) fn tile_size(registers: &Registers, stages: &[Stage]) -> usize {
    if stages.iter().any(dwindles)
        || stages.iter().flat_map(|stage| &stage.steps).any(|step| !step.combinations().is_empty())
    {
        return MAX_TILE;
    }
    let mut widths: Vec<_> = registers.types.iter().map(|ty| ty.width()).collect();
    for step in stages.iter().flat_map(|stage| &stage.steps) {
        for_each_unwritten(&step.instruction, &mut |reg| widths[reg.0 as usize] = 0);
    }
    let mut homes = vec![0; registers.home_count];
    for (&home, width) in registers.homes.iter().zip(widths) {
        homes[home as usize] = width.max(homes[home as usize]);
    }
    let bytes = homes.iter().sum::<usize>().max(1);
    let lanes = match CACHE_BYTES / bytes {
        ..SHORT_TILE => (OUTER_CACHE_BYTES / bytes).min(2 * SHORT_TILE),
        lanes => lanes,
    };
    (lanes / MIN_TILE * MIN_TILE).clamp(MIN_TILE, MAX_TILE)
}

/// Whether some steps run on a small part of a tile's lanes. Each costs a call however few those are.
fn dwindles(stage: &Stage) -> bool {
    let is_custom = |folding: &Folding| matches!(folding.combiner, Combiner::Custom(..));
    let has_steps_below = |step: &Step| matches!(step.instruction, Instruction::Iterate(_) | Instruction::Nest(_));
    stage.reductions.iter().any(is_custom)
        || stage.steps.iter().any(|step| match &step.instruction {
            Instruction::Iterate(_) => true,
            Instruction::Scan(scan) => is_custom(scan),
            Instruction::Nest(nest) if matches!(nest.extent, Extent::Subset(_)) => {
                nest.stages.iter().flat_map(|stage| &stage.steps).any(has_steps_below)
            }
            _ => false,
        })
}

/// The registers that seldom hold a tile of their own: loads, root values, and those that a shortcut passes by.
fn for_each_unwritten(instruction: &Instruction, f: &mut dyn FnMut(Reg)) {
    match *instruction {
        Instruction::Load { out, .. } | Instruction::Expand { from: Outer::Root(_), out } => f(out),
        Instruction::Fused(ref fusion) => {
            if let Some(out) = fusion.sums() {
                f(out);
            }
            for instruction in &fusion.instructions {
                match *instruction {
                    Instruction::Map { out: Some(out), .. } if fusion.out == Destination::Register(out) => {}
                    Instruction::Gather { out, .. } if fusion.out == Destination::Register(out) => {}
                    Instruction::Expand { out, .. } | Instruction::Gather { out, .. } => f(out),
                    Instruction::Store { x, .. } => f(x),
                    _ => for_each_unwritten(instruction, f),
                }
            }
        }
        _ => {}
    }
}

pub(super) fn streams(flat: &Program, stages: &[Stage]) -> Option<(ValueId, usize)> {
    let (mut has_exp, mut loaded, mut stored) = (false, None, None);
    for step in stages.iter().flat_map(|stage| &stage.steps) {
        match step.instruction {
            Instruction::Map { value, .. } => has_exp |= flat[value].op == Op::Unary(UnaryOp::Exp),
            Instruction::Load { buffer, .. } => loaded = Some(buffer),
            Instruction::Store { target, .. } => stored = Some(target),
            Instruction::Fused(ref fusion) if let Destination::Target(target) = fusion.out => stored = Some(target),
            _ => {}
        }
    }
    loaded.zip(stored).filter(|_| has_exp)
}

pub(super) fn effort(flat: &Program, stages: &[Stage]) -> Effort {
    let steps = || stages.iter().flat_map(|stage| &stage.steps).filter(|step| !step.is_repeat);
    let reductions = stages.iter().flat_map(|stage| &stage.reductions);
    let own = of_steps(flat, steps()) + reductions.map(|reduction| of_fold(flat, reduction)).sum::<usize>();
    let inner = steps().filter_map(|step| match &step.instruction {
        Instruction::Nest(nest) => Some((nest.extent, nest.effort.clone())),
        Instruction::RowKernel(kernel) if let RowShortcut::Dots(dots) = &kernel.shortcut => {
            Some((dots.extent, Effort { own: 1, inner: Vec::new() }))
        }
        _ => None,
    });
    // The edges of a combination belong to the rows above its features.
    let features =
        steps().filter_map(|step| if let Instruction::Nest(nest) = &step.instruction { Some(nest) } else { None });
    let edges = features.flat_map(|nest| &nest.stages).flat_map(|stage| &stage.steps).flat_map(Step::combinations);
    let edges = edges.map(|each| (each.edges.extent, Effort { own: each.effort(GUESSED_WIDTH), inner: Vec::new() }));
    Effort { own: own.max(1), inner: inner.chain(edges).collect() }
}

fn of_steps<'a>(flat: &Program, steps: impl IntoIterator<Item = &'a Step>) -> usize {
    steps.into_iter().map(|step| of_instruction(flat, &step.instruction)).sum()
}

fn of_instruction(flat: &Program, instruction: &Instruction) -> usize {
    use {BinaryOp::*, UnaryOp::*};
    match instruction {
        Instruction::Map { value, .. } => match flat[*value].op {
            Op::Unary(Erf | Sin | Cos) | Op::Binary(Pow | Rem) => 100,
            Op::Unary(Exp | ExpM1 | Ln | Ln1p | Tanh) => 6,
            Op::Unary(Sqrt) | Op::Binary(Div) => 3,
            _ => 1,
        },
        Instruction::Load { .. } | Instruction::Expand { from: Outer::Root(_), .. } => 0,
        Instruction::Index { .. } | Instruction::Position { .. } | Instruction::Store { .. } => 1,
        Instruction::Expand { .. } | Instruction::Boundary { .. } | Instruction::ReadRun { .. } => 2,
        Instruction::Gather { .. } | Instruction::Print { .. } => GATHER_EFFORT,
        Instruction::Iterate(iteration) => GUESSED_ROUNDS * of_steps(flat, &iteration.body.steps),
        Instruction::Scan(scan) => of_fold(flat, scan),
        Instruction::Nest(nest) => {
            let has_mask = match nest.extent {
                Extent::Described(descriptor) => flat[descriptor].op == Op::Rank,
                extent => matches!(extent, Extent::Subset(_)),
            };
            (if has_mask { 1 } else { ROW_EFFORT }) + of_steps(flat, nest.stages.iter().flat_map(|stage| &stage.then))
        }
        Instruction::RowKernel(kernel) if matches!(kernel.shortcut, RowShortcut::Members(_)) => 8 * GATHER_EFFORT,
        // A combination cuts its own work, along the edges: tasks of a few features each would waste the vectors.
        Instruction::RowKernel(_) => GATHER_EFFORT,
        Instruction::Fused(fusion) => fusion.instructions.iter().map(|part| of_instruction(flat, part)).sum(),
    }
}

fn of_fold(flat: &Program, folding: &Folding) -> usize {
    match &folding.combiner {
        Combiner::Builtin { op, .. } if op.finds_position() => 12,
        Combiner::Builtin { .. } => 6,
        Combiner::Custom(operator, work) => 16 * work.len() + 2 * of_steps(flat, &operator.steps),
    }
}
