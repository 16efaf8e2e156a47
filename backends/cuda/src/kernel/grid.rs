//! Shares the work of one pass among blocks, and queues its phases.

use crate::Run;
use crate::device::Function;
use crate::generate::{LAUNCH_WORDS, Pass, Template};
use flatwork_host::Descriptor;
use flatwork_segmented::Result;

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
pub(super) struct Rows<'d> {
    pub descriptor: Descriptor<'d>,
    pub count: usize,
    /// The elements of the descriptor. The axis has `lanes` times as many.
    pub size: usize,
    pub lanes: usize,
}

/// How one pass is laid over its rows.
pub(super) struct Grid<'g> {
    pass: &'g Pass,
    function: &'g Function,
    rows: &'g Rows<'g>,
    /// The steps in a tile.
    tile: usize,
    tiles: usize,
    /// The blocks that share the tiles, unless the pass is wide.
    blocks: usize,
    /// The threads that share the lanes of a tile.
    team: usize,
}

impl<'g> Grid<'g> {
    /// `None` if the pass has nothing to do.
    pub fn new(run: &Run, pass: &'g Pass, function: &'g Function, rows: &'g Rows) -> Option<Self> {
        let &Rows { count, size, lanes, .. } = rows;
        // Even an empty row has a total.
        let has_totals = matches!(pass.template, Template::Reduce | Template::Wide) && count > 0;
        if lanes == 0 || size == 0 && !has_totals {
            return None;
        }
        let steps = if pass.template == Template::Each { size } else { count + size };
        let team = lanes.div_ceil(pass.lanes);
        let tile = if pass.template == Template::Wide { wide_tile(run, function, steps, team) } else { pass.tile };
        let tiles = steps.div_ceil(tile);
        let blocks = tiles.min(match pass.template {
            _ if run.cuda.is_stressed => 1 + (size % 5) * (1 + size / 2000),
            Template::Each | Template::Expand => 16 * function.resident_blocks,
            _ => function.resident_blocks,
        });
        Some(Self { pass, function, rows, tile, tiles, blocks, team })
    }

    /// Queues each phase. Its parameter is a `Launch`, which begins with `status`, and then `params`.
    pub fn queue(&self, run: &mut Run, status: &[u64], params: &[u64]) -> Result<()> {
        let Self { rows: &Rows { ref descriptor, count, size, lanes }, tile, tiles, blocks, team, .. } = *self;
        run.cost.elements += (size * lanes) as u64;
        let row_steps = if let Descriptor::Regular(width) = descriptor { Some(width + 1) } else { None };
        let is_cut = self.pass.template != Template::Each && row_steps.is_none();
        let cuts = is_cut.then(|| run.cuts(descriptor, count, tile)).transpose()?;
        let carries = self.carry_bytes().map(|bytes| run.reserve(bytes)).transpose()?;
        let mut words = [
            status,
            &run.rows(descriptor)?,
            &[count, size, tile, tiles, tiles / blocks, tiles % blocks].map(|word| word as u64),
            &[cuts.as_ref().map_or(Ok(0), |cuts| run.address(cuts))?],
            [row_steps.unwrap_or(0), lanes, team].map(divisor).as_flattened(),
            &[carries.as_ref().map_or(0, |carries| carries.address()), FINISH],
            params,
        ]
        .concat();
        debug_assert_eq!(words.len(), LAUNCH_WORDS + params.len());
        self.for_each_phase(|phase, blocks| {
            words[LAUNCH_WORDS - 1] = phase;
            run.device.launch(self.function, blocks, &words)
        })
    }

    /// The room for the parts of rows that several blocks or threads share, if any can be.
    fn carry_bytes(&self) -> Option<usize> {
        let (&Self { tiles, blocks, .. }, fold) = (self, self.pass.carry_bytes);
        match self.pass.template {
            Template::Each | Template::Expand => None,
            Template::Reduce | Template::Scan => (blocks > 1).then_some(blocks * (2 * fold + CARRY_OVERHEAD)),
            // The heads, the tails and the tree over those.
            Template::Wide => (tiles > 1).then_some((2 * tiles + (tiles >> (FAN_BITS - 1))) * self.rows.lanes * fold),
        }
    }

    /// Calls `launch` with each phase and its blocks.
    fn for_each_phase(&self, mut launch: impl FnMut(u64, usize) -> Result<()>) -> Result<()> {
        let (&Self { tiles, blocks, team, .. }, lanes) = (self, self.rows.lanes);
        match self.pass.template {
            Template::Scan if blocks > 1 => launch(FIND_CARRIES, blocks).and_then(|()| launch(FINISH, blocks)),
            Template::Wide => {
                let mut launch = |phase, threads: usize| launch(phase, threads.div_ceil(self.function.threads));
                launch(WALK, tiles * team)?;
                for level in 1..=tiles.ilog2() as usize / FAN_BITS {
                    launch(level as u64, (tiles >> (level * FAN_BITS)) * lanes)?;
                }
                if tiles > 1 { launch(JOIN, tiles * lanes) } else { Ok(()) }
            }
            _ => launch(FINISH, blocks),
        }
    }
}

/// A `Divisor`. Nothing is divided by one of zero.
pub(super) fn divisor(value: usize) -> [u64; 2] {
    [value as u64, u64::MAX.checked_div(value as u64).unwrap_or(0)]
}

/// The steps that a thread of a wide pass takes: few enough to fill the device twice, and a power of two, so that the
/// descriptor's cuts are shared between widths.
fn wide_tile(run: &Run, function: &Function, steps: usize, team: usize) -> usize {
    let threads = 2 * function.resident_blocks * function.threads;
    if run.cuda.is_stressed { 3 } else { (steps * team / threads).next_power_of_two().clamp(32, 1024) }
}
