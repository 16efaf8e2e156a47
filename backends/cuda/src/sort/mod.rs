//! Sorts within rows: ascending, stable, NaN last, -0.0 equal to 0.0.
//!
//! One launch sorts all *short* rows in shared memory, with an equal share of rows and elements for each block. *Long*
//! rows are cut into *pieces*, a block to each. Where they are few and modest, the same launch sorts the pieces, and a
//! pass or two merge them. Otherwise they take a radix sort.

mod long;
mod merge;
mod radix;

use crate::Run;
use flatwork_host::Descriptor;
use flatwork_segmented::{Buffer, Result, ScalarType, Segments};
use long::LongRows;
use merge::Packed;

/// The threads in a block of any of these kernels.
const THREADS: usize = 256;
/// The most elements in a short row, and the most steps in a tile: the kernels' `TILE`.
const SHORT_LENGTH: usize = 2048;
const STRESSED_SHORT_LENGTH: usize = 16;

/// The `'static` source of `files` for a key's type, for whether positions are wanted, and with more definitions.
macro_rules! source {
    ($ty:expr, $positions:expr, $definitions:literal, $files:tt) => {
        source!(@ $ty, $positions, $definitions, $files,
            Bool: u8, U8: u8, I32: i32, U32: u32, I64: i64, U64: u64, F32: f32, F64: f64)
    };
    (@ $ty:expr, $positions:expr, $definitions:literal, $files:tt, $($Type:ident: $key:ident),*) => {
        match ($ty, $positions) {$(
            (ScalarType::$Type, true) => source!(@@ $key, true, $definitions, $files),
            (ScalarType::$Type, false) => source!(@@ $key, false, $definitions, $files),
        )*}
    };
    (@@ $key:ident, $positions:literal, $definitions:literal, [$($file:literal),*]) => {
        concat!(
            "using Key = ", stringify!($key), ";\nconstexpr bool POSITIONS = ", $positions, ";\n", $definitions,
            include_str!("keys.cuh"), $(include_str!($file)),*
        )
    };
}
use source;

/// What is to be sorted, and the addresses of the keys and the result.
#[derive(Clone, Copy)]
struct Job {
    ty: ScalarType,
    positions: bool,
    keys: u64,
    outcomes: u64,
}

impl Job {
    fn outcome_type(ty: ScalarType, positions: bool) -> ScalarType {
        if positions { ScalarType::U64 } else { ty }
    }

    /// The kernels that compare keys.
    fn comparing_source(self) -> &'static str {
        source!(self.ty, self.positions, "", ["network.cuh", "tiles.cu", "merge.cu"])
    }
}

/// Each row sorted, or the `positions` within the row that sort it.
pub(crate) fn rows(run: &mut Run, keys: &Buffer, rows: &Segments, positions: bool) -> Result<Buffer<'static>> {
    let outcomes = run.allocate(Job::outcome_type(keys.ty(), positions), keys.len())?;
    if keys.is_empty() {
        return Ok(outcomes);
    }
    let job = Job { ty: keys.ty(), positions, keys: run.address(keys)?, outcomes: run.address(&outcomes)? };
    let long = LongRows::of(run, rows)?;
    if merge::is_worthwhile(run, job, &long) {
        let packed = Packed::new(run, job, &long)?;
        sort_tiles(run, job, rows, &long, Some(&packed))?;
        packed.merge(run, job, &long)?;
    } else {
        sort_tiles(run, job, rows, &long, None)?;
        radix::sort(run, job, &long)?;
    }
    Ok(outcomes)
}

fn short_length(run: &Run) -> usize {
    if run.cuda.is_stressed { STRESSED_SHORT_LENGTH } else { SHORT_LENGTH }
}

/// Sorts the short rows and, if they are to be `packed`, the pieces of the long ones.
fn sort_tiles(run: &mut Run, job: Job, rows: &Segments, long: &LongRows, packed: Option<&Packed>) -> Result<()> {
    let (descriptor, short_length, steps) = (Descriptor::of(rows), short_length(run), rows.rows() + rows.total());
    // A small job is spread thinly, to finish sooner.
    let tile = (steps / run.device.multiprocessors).next_power_of_two().max(THREADS).min(short_length);
    let (tiles, cuts, rows_per_tile) = match rows.width() {
        _ if long.elements() == rows.total() => (0, Buffer::empty(ScalarType::U64), 0),
        Some(width) => {
            let rows_per_tile = (tile / (width + 1)).max(1);
            (rows.rows().div_ceil(rows_per_tile), Buffer::empty(ScalarType::U64), rows_per_tile)
        }
        None => (steps.div_ceil(tile), run.cuts(&descriptor, rows.rows(), tile)?, 0),
    };
    let (pieces, packed) = packed.map_or((0, vec![0; 7]), |packed| (packed.pieces.count, packed.words()));
    if pieces + tiles == 0 {
        return Ok(());
    }
    let tiling = [rows.rows() as u64, short_length as u64, run.address(&cuts)?, rows_per_tile as u64];
    let params = [&[job.keys, job.outcomes][..], &run.rows(&descriptor)?, &tiling, &packed].concat();
    run.device.launch(&run.device.function(job.comparing_source(), "sort_tiles")?, pieces + tiles, &params)
}
