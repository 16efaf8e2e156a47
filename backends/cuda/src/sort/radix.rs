//! Sorts long rows by radix.

use super::long::LongRows;
use super::{Job, source};
use crate::Run;
use flatwork_segmented::{Result, ScalarType};

/// As in the kernels.
const DIGITS: usize = 256;
const GROUP: usize = 32;
/// Whole waves of blocks, whether two or three fit in a multiprocessor.
const PIECES_PER_MULTIPROCESSOR: usize = 6;
/// A piece is a multiple of this.
const GRAIN: usize = 1024;
const STRESSED_PIECE: usize = 16;

/// What a pass costs, in steps of a binary search: for its launches, for each row, and for each element.
const PASS_COST: usize = 23_000_000;
const ROW_COST: usize = 40_000;
const ELEMENT_COST: usize = 16;

pub(super) fn cost(job: Job, long: &LongRows) -> usize {
    job.ty.width() * (PASS_COST + long.lengths().map(|length| ROW_COST + ELEMENT_COST * length).sum::<usize>())
}

pub(super) fn sort(run: &mut Run, job: Job, long: &LongRows) -> Result<()> {
    let (elements, passes) = (long.elements(), job.ty.width());
    if elements == 0 {
        return Ok(());
    }
    let share = elements.div_ceil(run.device.multiprocessors * PIECES_PER_MULTIPROCESSOR);
    let size = share.next_multiple_of(GRAIN).clamp(4 * GRAIN, 1 << 30);
    let pieces = long.pieces(run, if run.cuda.is_stressed { STRESSED_PIECE } else { size })?;
    let (index, source) = match u32::try_from(long.longest()) {
        Ok(_) if !run.cuda.is_stressed => {
            (ScalarType::U32, source!(job.ty, job.positions, "using Index = u32;\n", ["radix.cu"]))
        }
        _ => (ScalarType::U64, source!(job.ty, job.positions, "using Index = u64;\n", ["radix.cu"])),
    };
    let kernels = [run.device.function(source, "count_digits")?, run.device.function(source, "move_by_digit")?];

    let len_if = |is_needed| if is_needed { elements } else { 0 };
    let buffers = [
        run.allocate(job.ty, len_if(passes > 1))?,
        run.allocate(job.ty, len_if(passes > 1 && job.positions))?,
        run.allocate(index, len_if(passes > 1 && job.positions))?,
        run.allocate_uncounted(ScalarType::U32, pieces.count * DIGITS)?,
    ];
    let addresses = buffers.iter().map(|buffer| run.address(buffer)).collect::<Result<Vec<_>>>()?;
    // The bits that vary, and then the counts of the groups in each pass.
    let per_pass = pieces.count / GROUP * DIGITS;
    let sums = run.allocate_uncounted(ScalarType::U64, 1 + passes * per_pass)?;
    let varying = run.address(&sums)?;
    run.device.fill(varying, 0, 8 * sums.len())?;

    for byte in 0..passes {
        let sums = [varying + 8 * (1 + byte * per_pass) as u64, varying];
        let params = [&pieces.words[..], &[byte as u64, job.keys, job.outcomes], &addresses, &sums].concat();
        kernels.iter().try_for_each(|kernel| run.device.launch(kernel, pieces.count, &params))?;
    }
    Ok(())
}
