//! Joins buffers, or descriptors, end to end. One launch takes many pieces.

use crate::Run;
use flatwork_host::{Descriptor, offset_type};
use flatwork_segmented::{Buffer, Result, ScalarType, Segments};

/// As in the kernels.
const MOST_PIECES: usize = 32;
/// A piece of this many bytes is worth a copy of its own, which moves whole vectors at any width of scalar.
const LARGE: usize = 4 << 20;

/// The places of the whole that a piece covers, and the `N` words from which a kernel fills them.
struct Piece<const N: usize> {
    first: usize,
    len: usize,
    content: [u64; N],
}

impl Run<'_> {
    pub(crate) fn joined(&mut self, ty: ScalarType, buffers: &[&Buffer]) -> Result<Buffer<'static>> {
        let whole = self.allocate(ty, buffers.iter().map(|buffer| buffer.len()).sum())?;
        let (out, width, mut small, mut first) = (self.output(&whole)?, ty.width(), Vec::new(), 0);
        let large = if self.cuda.is_stressed { 256 } else { LARGE };
        for buffer in buffers.iter().filter(|buffer| !buffer.is_empty()) {
            let (address, len) = (self.address(buffer)?, buffer.len());
            if len * width < large {
                small.push(Piece { first, len, content: [address] });
            } else {
                self.launch_pieces("join", out, &std::mem::take(&mut small))?;
                self.device.copy(out[0] + (first * width) as u64, address, len * width)?;
            }
            first += len;
        }
        self.launch_pieces("join", out, &small)?;
        Ok(whole)
    }

    pub(crate) fn chained(
        &mut self,
        descriptors: &[&Segments],
        rows: usize,
        total: usize,
    ) -> Result<Segments<'static>> {
        if rows == 0 {
            return self.composed(&Descriptor::Regular(0), &Descriptor::Regular(0), 0, 0);
        }
        let offsets = self.allocate(offset_type(total), rows.saturating_add(1))?;
        let (mut links, mut first, mut before) = (Vec::with_capacity(descriptors.len()), 0, 0);
        for segments in descriptors {
            let [kind, data, count, extra] = self.rows(&Descriptor::of(segments))?;
            links.push(Piece { first, len: segments.rows(), content: [kind, data, count, extra, before] });
            (first, before) = (first + segments.rows(), before + segments.total() as u64);
        }
        let out = self.output(&offsets)?;
        self.launch_pieces("chain", out, &links)?;
        // SAFETY: each piece's offsets rise from where those of the piece before it end.
        Ok(unsafe { Segments::from_offsets_unchecked(offsets, total) })
    }

    /// Launches a kernel whose parameter is `out` and then `Pieces`. Each piece starts where the one before it ends.
    fn launch_pieces<const N: usize>(&self, name: &str, out: [u64; 2], pieces: &[Piece<N>]) -> Result<()> {
        pieces.chunks(MOST_PIECES).try_for_each(|batch| {
            let len: usize = batch.iter().map(|piece| piece.len).sum();
            let mut words: Vec<_> =
                batch.iter().flat_map(|piece| [piece.first as u64].into_iter().chain(piece.content)).collect();
            words.resize(MOST_PIECES * (1 + N), 0);
            self.launch_over(name, len, &[&out, &[batch.len() as u64, (batch[0].first + len) as u64], &words])
        })
    }
}
