//! Merges the sorted pieces of long rows.

use super::long::{LongRows, Pieces};
use super::{Job, THREADS, radix, short_length};
use crate::Run;
use flatwork_segmented::{Buffer, Result, ScalarType};
use std::iter::successors;

/// As in the kernel.
const WAYS: usize = 8;
/// What it costs to sort an element within its piece, in steps of a binary search.
const PIECE_COST: usize = 35;
/// Under stress, merges take two passes at most, and so leave the radix sort its turn.
const STRESSED_LONGEST: usize = 300;

/// Whether there are long rows, and they are better merged than sorted by radix.
pub(super) fn is_worthwhile(run: &Run, job: Job, long: &LongRows) -> bool {
    let cost = |length: usize| {
        let steps = |sorted: usize| (length.div_ceil(sorted).min(WAYS) - 1) * sorted.ilog2() as usize;
        length * (PIECE_COST + sorted_lengths(short_length(run), length).map(steps).sum::<usize>())
    };
    match long.longest() {
        0 => false,
        longest if run.cuda.is_stressed => longest <= STRESSED_LONGEST,
        longest => longest < 1 << 28 && long.lengths().map(cost).sum::<usize>() < radix::cost(job, long),
    }
}

/// The length of the sorted runs that each pass over a row of `length` starts with.
fn sorted_lengths(piece: usize, length: usize) -> impl Iterator<Item = usize> {
    successors(Some(piece), |sorted| Some(sorted * WAYS)).take_while(move |&sorted| sorted < length)
}

/// The long rows end to end, sorted in pieces.
pub(super) struct Packed {
    pub pieces: Pieces,
    side: Side,
}

/// What a pass reads or writes: the ranks, and what the sort gives for each.
struct Side {
    addresses: [u64; 2],
    _buffers: [Buffer<'static>; 2],
}

impl Side {
    fn new(run: &mut Run, job: Job, len: usize) -> Result<Self> {
        let ranks = run.allocate(if job.ty.width() == 8 { ScalarType::U64 } else { ScalarType::U32 }, len)?;
        let outcomes = run.allocate(Job::outcome_type(job.ty, job.positions), len)?;
        Ok(Self { addresses: [run.address(&ranks)?, run.address(&outcomes)?], _buffers: [ranks, outcomes] })
    }
}

impl Packed {
    /// Makes room for them.
    pub fn new(run: &mut Run, job: Job, long: &LongRows) -> Result<Self> {
        Ok(Self { pieces: long.pieces(run, short_length(run))?, side: Side::new(run, job, long.elements())? })
    }

    /// The end of the kernels' `Tiles`.
    pub fn words(&self) -> Vec<u64> {
        [&self.pieces.words[..], &self.side.addresses].concat()
    }

    pub fn merge(self, run: &mut Run, job: Job, long: &LongRows) -> Result<()> {
        let (function, size) = (run.device.function(job.comparing_source(), "merge_pieces")?, short_length(run));
        // The longest rows come first, so those that a pass has left unfinished have the first pieces.
        let longer_than = |sorted| long.lengths().take_while(move |&length| length > sorted);
        let (mut from, blocks_per_piece) = (self.side, size.div_ceil(THREADS));
        for sorted in sorted_lengths(size, long.longest()) {
            let to = Side::new(run, job, longer_than(sorted * WAYS).sum())?;
            let pieces: usize = longer_than(sorted).map(|length| length.div_ceil(size)).sum();
            let sizes = [blocks_per_piece as u64, sorted as u64];
            let params = [&self.pieces.words[..], &sizes, &from.addresses, &to.addresses, &[job.outcomes]].concat();
            run.device.launch(&function, pieces * blocks_per_piece, &params)?;
            from = to;
        }
        Ok(())
    }
}
