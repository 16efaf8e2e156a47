//! Finds the long rows of a descriptor, and cuts them into pieces. Both are remembered with the descriptor.

use super::short_length;
use crate::Run;
use crate::descriptors::Fact;
use flatwork_host::Descriptor;
use flatwork_segmented::{Buffer, Result, ScalarType, Segments};
use std::cmp::Reverse;

static SURVEY: &str = include_str!("survey.cu");

/// The long rows, the longest first.
pub(super) struct LongRows<'a> {
    rows: &'a Segments<'a>,
    /// Of ragged rows, the start and the length of each.
    spans: Buffer<'static>,
    count: usize,
}

/// The pieces of all long rows, in their order.
pub(super) struct Pieces {
    pub count: usize,
    /// The kernels' `Pieces`.
    pub words: [u64; 5],
    _table: Buffer<'static>,
}

impl<'a> LongRows<'a> {
    /// The first time for a descriptor that could have any, this waits for the device.
    pub fn of(run: &mut Run, rows: &'a Segments<'a>) -> Result<Self> {
        let (most, none) = (short_length(run), Buffer::empty(ScalarType::U64));
        let (count, spans) = match rows.width() {
            Some(width) => (if width > most { rows.rows() } else { 0 }, none),
            None if rows.total() <= most => (0, none),
            None => {
                let spans =
                    run.remember(&Descriptor::of(rows), rows.rows(), Fact::LongRows(most), |run| survey(run, rows))?;
                (spans.len() / 2, spans)
            }
        };
        Ok(Self { rows, spans, count })
    }

    fn spans(&self) -> &[[u64; 2]] {
        self.spans.as_slice::<u64>().as_chunks().0
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> + Clone {
        let (width, spans) = (self.rows.width(), self.spans());
        (0..self.count).map(move |row| width.unwrap_or_else(|| spans[row][1] as usize))
    }

    pub fn longest(&self) -> usize {
        self.lengths().next().unwrap_or(0)
    }

    pub fn elements(&self) -> usize {
        self.lengths().sum()
    }

    /// Cuts each into pieces of `size`, and one for what is left.
    pub fn pieces(&self, run: &mut Run, size: usize) -> Result<Pieces> {
        let count = self.lengths().map(|length| length.div_ceil(size)).sum();
        let table = if self.spans.is_empty() {
            self.spans.clone()
        } else {
            let fact = Fact::Pieces { short_length: short_length(run), size };
            run.remember(&Descriptor::of(self.rows), self.rows.rows(), fact, |_| Ok(self.table(size)))?
        };
        let width = self.rows.width().unwrap_or(0);
        let words = [run.address(&table)? as usize, count, size, width, width.div_ceil(size)].map(|word| word as u64);
        Ok(Pieces { count, words, _table: table })
    }

    /// The kernels' `Piece`s.
    fn table(&self, size: usize) -> Buffer<'static> {
        let (mut table, mut packed_start) = (Vec::new(), 0);
        for &[start, length] in self.spans() {
            table.extend((0..length.div_ceil(size as u64)).flat_map(|number| [start, length, packed_start, number]));
            packed_start += length;
        }
        table.into()
    }
}

fn survey(run: &mut Run, rows: &Segments) -> Result<Buffer<'static>> {
    let most = short_length(run);
    let found = run.allocate_uncounted(ScalarType::U64, 1 + 2 * rows.rows().min(rows.total() / most))?;
    let address = run.address(&found)?;
    run.device.fill(address, 0, 8)?;
    let params = [run.rows(&Descriptor::of(rows))?.as_slice(), &[rows.rows() as u64, most as u64, address]].concat();
    run.share(SURVEY, "find_long_rows", rows.rows(), &params)?;
    found.fetch()?;
    let found = found.as_slice::<u64>();
    let mut spans = found[1..].as_chunks::<2>().0[..found[0] as usize].to_vec();
    spans.sort_unstable_by_key(|&[start, length]| (Reverse(length), start));
    Ok(spans.into_flattened().into())
}
