//! Cuts a descriptor's merge path into tiles.

use super::Fact;
use crate::Run;
use flatwork_host::{Descriptor, too_many_elements};
use flatwork_segmented::{Buffer, Result, ScalarType};

impl Run<'_> {
    /// The prelude's `Cut`s of the first `rows` rows, in two `u64`s each. Like the CPU's tiles, they are outside the budget.
    pub fn cuts(&mut self, descriptor: &Descriptor, rows: usize, tile: usize) -> Result<Buffer<'static>> {
        self.remember(descriptor, rows, Fact::Cuts(tile), |run| run.find_cuts(descriptor, rows, tile))
    }

    fn find_cuts(&mut self, descriptor: &Descriptor, rows: usize, tile: usize) -> Result<Buffer<'static>> {
        let steps = descriptor.size(rows)?.checked_add(rows).ok_or_else(too_many_elements)?;
        let tiles = steps.div_ceil(tile);
        let cuts = self.allocate_uncounted(ScalarType::U64, tiles.saturating_add(1).saturating_mul(2))?;
        let (descriptor, address) = (self.rows(descriptor)?, self.address(&cuts)?);
        let sizes = [rows, steps, tile, tiles].map(|size| size as u64);
        self.launch_over("find_cuts", tiles + 1, &[&descriptor, &sizes, &[address]])?;
        Ok(cuts)
    }
}
