//! Makes descriptors on the device. Only their totals come to the host.

mod cuts;
mod facts;
mod pieces;
#[cfg(test)]
mod tests;

pub(crate) use facts::{Fact, Facts};

use crate::Run;
use crate::device::Memory;
use flatwork_host::{Descriptor, Ranks, offset_type, too_many_elements};
use flatwork_segmented::{Buffer, Result, ScalarType, Segments};

static KERNELS: &str = include_str!("kernels.cu");

/// The threads in a block of any of those kernels.
const THREADS: usize = 256;
/// So many blocks fill a multiprocessor.
const BLOCKS_PER_MULTIPROCESSOR: usize = 2048 / THREADS;

/// The kernels' `Scan`, and the blocks that it takes.
struct Scan {
    blocks: usize,
    params: [u64; 4],
    _sums: Memory,
}

impl Run<'_> {
    /// The prelude's `Rows`.
    pub fn rows(&mut self, descriptor: &Descriptor) -> Result<[u64; 4]> {
        let [regular, offsets_32, offsets_64, subset] = [0, 1, 2, 3];
        Ok(match descriptor {
            Descriptor::Regular(width) => [regular, 0, 0, *width as u64],
            Descriptor::Ragged(segments) => {
                let offsets = segments.buffer().expect("a ragged descriptor has offsets");
                let kind = if offsets.ty() == ScalarType::U32 { offsets_32 } else { offsets_64 };
                [kind, self.address(offsets)?, segments.rows() as u64, segments.covered().start as u64]
            }
            Descriptor::Subset(ranks) => {
                [subset, self.address(&ranks.words)?, ranks.rows as u64, self.address(&ranks.before)?]
            }
        })
    }

    /// Rows of these `lengths`, which are `u64`. It waits for the device.
    pub fn describe(&mut self, lengths: &Buffer) -> Result<Descriptor<'static>> {
        self.segments_of(lengths).map(Descriptor::Ragged)
    }

    /// Guesses that 32 bits will do, so that the total is waited for once, after all launches.
    pub(crate) fn segments_of(&mut self, lengths: &Buffer) -> Result<Segments<'static>> {
        let (scan, address) = (self.scan(lengths.len(), 4 * THREADS)?, self.address(lengths)?);
        if scan.blocks > 1 {
            self.launch_fixed("sum_lengths", scan.blocks, &[&scan.params, &[address, 0, 0]])?;
        }
        let mut ty = ScalarType::U32;
        loop {
            let offsets = self.allocate(ty, lengths.len() + 1)?;
            let out = self.output(&offsets)?;
            self.launch_fixed("describe", scan.blocks, &[&scan.params, &[address], &out])?;
            let total = self.total()?;
            if ty == offset_type(total) {
                // SAFETY: they are the running sums of the lengths, whatever those are, and none overflows.
                return Ok(unsafe { Segments::from_offsets_unchecked(offsets, total) });
            }
            ty = offset_type(total);
        }
    }

    pub(crate) fn ranks_of(&mut self, keeps: &Buffer) -> Result<Ranks> {
        let (rows, count) = (keeps.len(), keeps.len().div_ceil(64) + 1);
        let (words, before) = (self.allocate(ScalarType::U64, count)?, self.allocate(ScalarType::U64, count)?);
        let scan = self.scan(count, THREADS / 2)?;
        let params = [self.address(keeps)?, rows as u64, self.address(&words)?, self.address(&before)?];
        self.launch_fixed("pack_keeps", scan.blocks, &[&scan.params, &params])?;
        self.launch_fixed("rank", scan.blocks, &[&scan.params, &params])?;
        Ok(Ranks { words, before, rows, total: self.total()? })
    }

    pub(crate) fn composed(
        &mut self,
        outer: &Descriptor,
        inner: &Descriptor,
        rows: usize,
        total: usize,
    ) -> Result<Segments<'static>> {
        let offsets = self.allocate(offset_type(total), rows.saturating_add(1))?;
        let (outer, inner, out) = (self.rows(outer)?, self.rows(inner)?, self.output(&offsets)?);
        self.launch_over("compose", offsets.len(), &[&outer, &inner, &[rows as u64], &out])?;
        // SAFETY: the starts of both descriptors rise from 0, and `total` is the last of the inner one's that is taken.
        Ok(unsafe { Segments::from_offsets_unchecked(offsets, total) })
    }

    /// Where a kernel writes, and how wide a scalar is there.
    fn output(&mut self, buffer: &Buffer) -> Result<[u64; 2]> {
        Ok([self.address(buffer)?, buffer.ty().width() as u64])
    }

    /// The blocks for `items`, of which each should have `least` if it can.
    fn blocks(&self, items: usize, least: usize) -> usize {
        let most = self.device.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        let (least, most) = if self.cuda.is_stressed { (least.div_ceil(128), 3) } else { (least, most) };
        items.div_ceil(least).clamp(1, most)
    }

    fn scan(&mut self, items: usize, least_share: usize) -> Result<Scan> {
        let blocks = self.blocks(items, least_share);
        let (sums, report) = (self.reserve(8 * blocks)?, self.report()?);
        report.set(1, 0);
        let params = [items as u64, items.div_ceil(blocks) as u64, sums.address(), report.address()];
        Ok(Scan { blocks, params, _sums: sums })
    }

    /// Waits for a scan.
    fn total(&mut self) -> Result<usize> {
        self.device.synchronize()?;
        let report = self.report()?;
        if report.get(1) == 0 { Ok(report.get(0) as usize) } else { Err(too_many_elements()) }
    }

    /// Launches a kernel whose threads stride over `items`.
    fn launch_over(&self, name: &str, items: usize, params: &[&[u64]]) -> Result<()> {
        self.launch_fixed(name, self.blocks(items, THREADS), params)
    }

    fn launch_fixed(&self, name: &str, blocks: usize, params: &[&[u64]]) -> Result<()> {
        self.device.launch(&self.device.function(KERNELS, name)?, blocks, &params.concat())
    }
}
