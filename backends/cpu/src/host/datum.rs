//! The values of the root, as the host holds them.

use super::descriptors::Ranks;
use flatwork_segmented::{Buffer, Error, ErrorKind, Offsets, Result, ScalarValue, Segments};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) enum Datum<'a> {
    #[default]
    Nothing,
    Scalar(ScalarValue),
    Buffer(Buffer<'a>),
    Descriptor(Descriptor<'a>),
    Several(Vec<Datum<'a>>),
}

/// A descriptor that answers for any row: those past its end are empty.
#[derive(Clone)]
pub(crate) enum Descriptor<'a> {
    /// Any number of rows of this width.
    Regular(usize),
    Ragged(Segments<'a>),
    /// Rows of one element or none.
    Subset(Arc<Ranks>),
}

macro_rules! accessors {
    ($($name:ident: $variant:ident => $ty:ty),*) => {$(
        #[inline]
        pub fn $name(&self) -> &$ty {
            let Self::$variant(inner) = self else { unreachable!("the plan asked for a {}", stringify!($name)) };
            inner
        }
    )*};
}

impl<'a> Datum<'a> {
    accessors!(buffer: Buffer => Buffer<'a>, descriptor: Descriptor => Descriptor<'a>, several: Several => [Self]);

    #[inline]
    pub fn scalar(&self) -> ScalarValue {
        let Self::Scalar(scalar) = self else { unreachable!("the plan asked for a scalar") };
        *scalar
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.scalar().bits() as usize
    }
}

impl<'a> Descriptor<'a> {
    /// Its first `rows` rows.
    pub fn segments(&self, rows: usize) -> Result<Segments<'a>> {
        match self {
            Self::Regular(width) => Segments::regular(rows, *width),
            Self::Ragged(segments) if rows <= segments.rows() => Ok(segments.slice(0..rows)),
            _ => Segments::from_lengths((0..rows).map(|row| self.length(row))),
        }
    }

    #[inline]
    pub fn start(&self, row: usize) -> usize {
        match self {
            Self::Regular(width) => row.wrapping_mul(*width),
            Self::Ragged(segments) => segments.offsets().start(row.min(segments.rows())),
            Self::Subset(ranks) => ranks.start(row),
        }
    }

    #[inline]
    pub fn length(&self, row: usize) -> usize {
        match self {
            Self::Regular(width) => *width,
            _ => self.start(row.saturating_add(1)) - self.start(row),
        }
    }

    /// The row that has the element at `position`.
    pub fn row_of(&self, position: usize) -> usize {
        if let Self::Regular(width) = self {
            return position / width;
        }
        let bits = (0..usize::BITS).rev().map(|bit| 1 << bit);
        bits.fold(0, |row, bit| if self.start(row | bit) <= position { row | bit } else { row })
    }

    /// Replaces each row number by the row's length, or else by its start.
    pub fn look_up(&self, rows: &mut [usize], is_length: bool) {
        fn ragged<T: Copy + Into<u64>>(offsets: &[T], rows: &mut [usize], is_length: bool) {
            let offset = |row: usize| offsets[row.min(offsets.len() - 1)].into() as usize;
            if is_length {
                rows.iter_mut().for_each(|row| *row = offset(row.saturating_add(1)) - offset(*row));
            } else {
                rows.iter_mut().for_each(|row| *row = offset(*row) - offset(0));
            }
        }
        match self {
            Self::Ragged(segments) if let Offsets::U32(offsets) = segments.offsets() => {
                ragged(offsets, rows, is_length)
            }
            Self::Ragged(segments) if let Offsets::U64(offsets) = segments.offsets() => {
                ragged(offsets, rows, is_length)
            }
            Self::Subset(ranks) if !is_length => ranks.look_up(rows),
            _ => rows.iter_mut().for_each(|row| *row = if is_length { self.length(*row) } else { self.start(*row) }),
        }
    }

    /// The number of elements in the first `rows` rows.
    pub fn size(&self, rows: usize) -> Result<usize> {
        match *self {
            Self::Regular(width) => Segments::regular(rows, width).map(|segments| segments.total()),
            _ => Ok(self.start(rows)),
        }
    }
}

pub(crate) fn too_many_elements() -> Error {
    Error::new(ErrorKind::Limit, "the rows hold more than 2^64 elements")
}
