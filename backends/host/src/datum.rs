//! The values of the root, as the host holds them.

use flatwork_lifting::{Table, flat::ValueId};
use flatwork_segmented::{Buffer, Error, ErrorKind, Result, ScalarType, ScalarValue, Segments};
use std::sync::Arc;

/// What the host holds for each value of a plan.
pub type Data<'a> = Table<ValueId, Datum<'a>>;

/// One value of the root.
#[derive(Clone, Default)]
pub enum Datum<'a> {
    /// It is not computed yet, or it has been freed.
    #[default]
    Nothing,
    /// A scalar.
    Scalar(ScalarValue),
    /// Stored scalars.
    Buffer(Buffer<'a>),
    /// The boundaries of rows.
    Descriptor(Descriptor<'a>),
    /// The results of a block, a call or a fold.
    Several(Vec<Datum<'a>>),
}

/// A descriptor that answers for any row: those past its end are empty.
#[derive(Clone)]
pub enum Descriptor<'a> {
    /// Any number of rows of this width.
    Regular(usize),
    /// Rows with offsets.
    Ragged(Segments<'a>),
    /// Rows of one element or none.
    Subset(Arc<Ranks>),
}

/// The descriptor of a subset.
pub struct Ranks {
    /// A bit per row, in `u64`s. They end with a word of zeros.
    pub words: Buffer<'static>,
    /// For each word, the number of bits that are set before it, as a `u64`.
    pub before: Buffer<'static>,
    /// The number of rows.
    pub rows: usize,
    /// The number of them that have an element.
    pub total: usize,
}

macro_rules! accessors {
    ($($name:ident: $variant:ident => $ty:ty),*) => {$(
        #[doc = concat!("What a [`Datum::", stringify!($variant), "`] holds. It panics on any other.")]
        #[inline]
        pub fn $name(&self) -> &$ty {
            let Self::$variant(inner) = self else { unreachable!("the plan asked for a {}", stringify!($name)) };
            inner
        }
    )*};
}

impl<'a> Datum<'a> {
    accessors!(buffer: Buffer => Buffer<'a>, descriptor: Descriptor => Descriptor<'a>, several: Several => [Self]);

    /// What a [`Datum::Scalar`] holds. It panics on any other.
    #[inline]
    pub fn scalar(&self) -> ScalarValue {
        let Self::Scalar(scalar) = self else { unreachable!("the plan asked for a scalar") };
        *scalar
    }

    /// A scalar that is a length or a position.
    #[inline]
    pub fn size(&self) -> usize {
        self.scalar().bits() as usize
    }
}

impl<'a> Descriptor<'a> {
    /// The same rows as `segments`.
    pub fn of(segments: &Segments<'a>) -> Self {
        segments.width().map_or_else(|| Self::Ragged(segments.clone()), Self::Regular)
    }

    /// The number of elements before `row`. It is an error if a device cannot be read.
    #[inline]
    pub fn start(&self, row: usize) -> Result<usize> {
        match self {
            Self::Regular(width) => Ok(row.wrapping_mul(*width)),
            Self::Ragged(segments) => segments.start(row),
            Self::Subset(ranks) if row >= ranks.rows => Ok(ranks.total),
            Self::Subset(_) if row == 0 => Ok(0),
            Self::Subset(ranks) => {
                let earlier = ranks.words.try_get(row / 64)?.bits() & !(u64::MAX << (row % 64));
                Ok(ranks.before.try_get(row / 64)?.bits() as usize + earlier.count_ones() as usize)
            }
        }
    }

    /// The number of elements in `row`.
    #[inline]
    pub fn length(&self, row: usize) -> Result<usize> {
        match self {
            Self::Regular(width) => Ok(*width),
            _ => Ok(self.start(row.saturating_add(1))? - self.start(row)?),
        }
    }

    /// The row that has the element at `position`.
    pub fn row_of(&self, position: usize) -> Result<usize> {
        if let Self::Regular(width) = self {
            return Ok(position / width);
        }
        let mut bits = (0..usize::BITS).rev().map(|bit| 1 << bit);
        bits.try_fold(0, |row, bit| Ok(if self.start(row | bit)? <= position { row | bit } else { row }))
    }

    /// The number of elements in the first `rows` rows.
    #[inline]
    pub fn size(&self, rows: usize) -> Result<usize> {
        match *self {
            Self::Regular(width) => Segments::regular(rows, width).map(|segments| segments.total()),
            _ => self.start(rows),
        }
    }
}

/// The type of the offsets of rows with `total` elements.
#[inline]
pub fn offset_type(total: usize) -> ScalarType {
    if u32::try_from(total).is_ok() { ScalarType::U32 } else { ScalarType::U64 }
}

/// The error for rows whose lengths overflow.
pub fn too_many_elements() -> Error {
    Error::new(ErrorKind::Limit, "the rows hold more than 2^64 elements")
}

/// Work that was moved out of a loop may find that two zipped arrays differ before the zip in the loop does.
pub fn lengths_differ(a: usize, b: usize) -> Error {
    Error::new(ErrorKind::Shape, format!("the lengths differ: {a} and {b}"))
}
