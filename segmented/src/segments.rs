//! Segment descriptors: how a flat array is cut into rows.

use crate::buffer::or_panic;
use crate::simd::RowEnds;
use crate::{Buffer, Error, ErrorKind, Primitive, Result, ScalarType};
use std::ops::Range;
use std::sync::Arc;

/// A validated descriptor. Its elements are numbered from the start of its first row, whatever the first offset is.
#[derive(Clone, Debug)]
pub struct Segments<'a>(Cut<'a>);

#[derive(Clone, Debug)]
enum Cut<'a> {
    Regular {
        rows: usize,
        width: usize,
    },
    /// At least one offset, of `u32` or `u64`, never falling.
    Ragged {
        offsets: Buffer<'a>,
        /// The first offset and the last, which the host thus has even if the buffer is on a device.
        covered: Range<usize>,
        ends: Arc<RowEnds>,
    },
}

/// A borrowed look at the boundaries of some rows. The first offset need not be zero.
#[derive(Clone, Copy, Debug)]
pub enum Offsets<'a> {
    /// Rows of equal length.
    Regular {
        /// The number of rows.
        rows: usize,
        /// The length of each.
        width: usize,
    },
    /// One more offset than there are rows.
    U32(&'a [u32]),
    /// One more offset than there are rows.
    U64(&'a [u64]),
}

impl<'a> Offsets<'a> {
    #[inline]
    fn of(offsets: &'a Buffer) -> Self {
        if offsets.ty() == ScalarType::U32 { Self::U32(offsets.as_slice()) } else { Self::U64(offsets.as_slice()) }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(self) -> usize {
        match self {
            Self::Regular { rows, .. } => rows,
            Self::U32(offsets) => offsets.len() - 1,
            Self::U64(offsets) => offsets.len() - 1,
        }
    }

    /// The number of elements before `row`, which may be one past the last row.
    #[inline]
    pub fn start(self, row: usize) -> usize {
        match self {
            Self::Regular { width, .. } => row * width,
            Self::U32(offsets) => (offsets[row] - offsets[0]) as usize,
            Self::U64(offsets) => (offsets[row] - offsets[0]) as usize,
        }
    }

    /// The elements of a run of rows.
    #[inline]
    pub fn span(self, rows: Range<usize>) -> Range<usize> {
        self.start(rows.start)..self.start(rows.end)
    }

    /// The number of elements in all rows.
    #[inline]
    pub fn total(self) -> usize {
        self.start(self.rows())
    }
}

impl<'a> Segments<'a> {
    /// `rows` rows of `width` elements each.
    pub fn regular(rows: usize, width: usize) -> Result<Self> {
        let refuse = || Error::new(ErrorKind::Limit, format!("{rows} rows of {width} are more than 2^64 elements"));
        rows.checked_mul(width).map(|_| Self(Cut::Regular { rows, width })).ok_or_else(refuse)
    }

    /// Validates integer `offsets` into `elements` values. Also gives the range of values that the rows cover.
    pub fn from_offsets(offsets: Buffer<'a>, elements: usize) -> Result<(Self, Range<usize>)> {
        let refuse = |message| Err(Error::new(ErrorKind::Shape, message));
        if offsets.is_empty() {
            return refuse("there are no offsets: n rows need n + 1".into());
        }
        offsets.fetch()?;
        let fall = match offsets.ty() {
            ScalarType::U8 => {
                let wide: Vec<u32> = offsets.as_slice::<u8>().iter().map(|&offset| offset.into()).collect();
                return Self::from_offsets(wide.into(), elements);
            }
            ScalarType::I32 => first_fall(offsets.as_slice::<i32>()),
            ScalarType::U32 => first_fall(offsets.as_slice::<u32>()),
            ScalarType::I64 => first_fall(offsets.as_slice::<i64>()),
            ScalarType::U64 => first_fall(offsets.as_slice::<u64>()),
            other => return refuse(format!("offsets must be integers, not {other}")),
        };
        if let Some(row) = fall {
            return refuse(format!(
                "the offsets fall from {} to {} at row {row}",
                offsets.get(row),
                offsets.get(row + 1)
            ));
        }
        let (first, last) = (offsets.get(0).as_int(), offsets.get(offsets.len() - 1).as_int());
        if first < 0 {
            return refuse(format!("the first offset, {first}, is negative"));
        }
        if last > elements as i128 {
            return refuse(format!("the last offset, {last}, passes the end of the {elements} values"));
        }
        let covered = first as usize..last as usize;
        Ok((Self::ragged(offsets.unsigned(), covered.clone()), covered))
    }

    /// Rows of the given lengths, with 32-bit offsets if they fit.
    pub fn from_lengths(lengths: impl ExactSizeIterator<Item = usize> + Clone) -> Result<Segments<'static>> {
        fn running<T>(lengths: impl ExactSizeIterator<Item = usize>, narrow: impl Fn(usize) -> T) -> Vec<T> {
            let (mut offsets, mut total) = (Vec::with_capacity(lengths.len() + 1), 0);
            offsets.push(narrow(0));
            offsets.extend(lengths.map(|length| {
                total += length;
                narrow(total)
            }));
            offsets
        }
        let total = lengths.clone().try_fold(0, usize::checked_add);
        let total = total.ok_or_else(|| Error::new(ErrorKind::Limit, "the rows hold more than 2^64 elements"))?;
        let offsets = match u32::try_from(total) {
            Ok(_) => running(lengths, |offset| offset as u32).into(),
            Err(_) => running(lengths, |offset| offset as u64).into(),
        };
        Ok(Segments::ragged(offsets, 0..total))
    }

    /// Rows whose `offsets` a back end has computed. None is read, so they may stay on a device.
    ///
    /// # Safety
    /// There must be at least one offset, of `u32` or `u64`, and they must go from 0 to `total` and never fall.
    pub unsafe fn from_offsets_unchecked(offsets: Buffer<'a>, total: usize) -> Self {
        Self::ragged(offsets, 0..total)
    }

    fn ragged(offsets: Buffer<'a>, covered: Range<usize>) -> Self {
        let ends = Arc::new(RowEnds::new(offsets.len() - 1, covered.start));
        Self(Cut::Ragged { offsets, covered, ends })
    }

    /// The boundaries of its rows. This downloads offsets that are on a device.
    #[inline]
    pub fn offsets(&self) -> Offsets<'_> {
        match &self.0 {
            &Cut::Regular { rows, width } => Offsets::Regular { rows, width },
            Cut::Ragged { offsets, .. } => Offsets::of(offsets),
        }
    }

    #[inline]
    pub(crate) fn row_ends(&self) -> Option<&RowEnds> {
        if let Cut::Ragged { ends, .. } = &self.0 { Some(ends) } else { None }
    }

    /// The buffer of a ragged descriptor's offsets.
    pub fn buffer(&self) -> Option<&Buffer<'a>> {
        if let Cut::Ragged { offsets, .. } = &self.0 { Some(offsets) } else { None }
    }

    /// The width of a regular descriptor.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        if let Cut::Regular { width, .. } = self.0 { Some(width) } else { None }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        match &self.0 {
            Cut::Regular { rows, .. } => *rows,
            Cut::Ragged { offsets, .. } => offsets.len() - 1,
        }
    }

    /// The number of elements in all rows.
    #[inline]
    pub fn total(&self) -> usize {
        self.covered().len()
    }

    /// From its first offset to its last.
    #[inline]
    pub fn covered(&self) -> Range<usize> {
        match &self.0 {
            Cut::Regular { rows, width } => 0..rows * width,
            Cut::Ragged { covered, .. } => covered.clone(),
        }
    }

    /// The number of elements before `row`; past the last row, the total. It reads at most one offset from a device.
    #[inline]
    pub fn start(&self, row: usize) -> Result<usize> {
        Ok(match &self.0 {
            _ if row >= self.rows() => self.total(),
            Cut::Regular { width, .. } => row * width,
            Cut::Ragged { offsets, .. } if offsets.is_on_host() => Offsets::of(offsets).start(row),
            Cut::Ragged { .. } if row == 0 => 0,
            Cut::Ragged { offsets, covered, .. } => offsets.try_get(row)?.bits() as usize - covered.start,
        })
    }

    /// Some of its rows, in O(1), sharing its offsets.
    ///
    /// # Panics
    /// Out of bounds.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        or_panic(self.cut(rows)).0
    }

    /// A [`slice`](Self::slice) and its elements, with an error if a device cannot be read.
    pub fn cut(&self, rows: Range<usize>) -> Result<(Self, Range<usize>)> {
        assert!(
            rows.start <= rows.end && rows.end <= self.rows(),
            "{rows:?} is out of bounds for {} rows",
            self.rows()
        );
        let elements = self.start(rows.start)?..self.start(rows.end)?;
        let cut = match &self.0 {
            &Cut::Regular { width, .. } => Cut::Regular { rows: rows.len(), width },
            Cut::Ragged { offsets, covered, ends } => Cut::Ragged {
                offsets: offsets.slice(rows.start..rows.end + 1),
                covered: covered.start + elements.start..covered.start + elements.end,
                ends: ends.clone(),
            },
        };
        Ok((Self(cut), elements))
    }

    /// Whether both are the same ragged rows in the same memory. No offset is read.
    #[inline]
    pub fn shares_offsets(&self, other: &Segments) -> bool {
        self.buffer().zip(other.buffer()).is_some_and(|(ours, theirs)| ours.is_same(theirs))
    }

    /// A descriptor that borrows nothing: itself if it is owned, or else a copy.
    pub fn into_owned(self) -> Result<Segments<'static>> {
        self.moved(|offsets| offsets.clone().into_owned())
    }

    /// The same rows, with their offsets in the buffer that `copy` gives.
    pub(crate) fn moved<'b>(&self, copy: impl FnOnce(&Buffer) -> Result<Buffer<'b>>) -> Result<Segments<'b>> {
        Ok(Segments(match &self.0 {
            &Cut::Regular { rows, width } => Cut::Regular { rows, width },
            Cut::Ragged { offsets, covered, ends } => {
                Cut::Ragged { offsets: copy(offsets)?, covered: covered.clone(), ends: ends.clone() }
            }
        }))
    }
}

fn first_fall<T: Primitive>(offsets: &[T]) -> Option<usize> {
    let falls = || offsets.iter().zip(&offsets[1..]).map(|(start, end)| start > end);
    // The fold has no early exit, so it is vectorised; the search runs only on bad input.
    falls().fold(false, |any, fall| any | fall).then(|| falls().position(|fall| fall)).flatten()
}
