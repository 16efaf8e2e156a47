//! Sorts rows of scalars on one thread: ascending, stable, NaN last, and -0.0 equal to 0.0.
//!
//! Only *words* are ever sorted, which are `i32` or `i64`, in place and in no stable way. To sort values, the word is
//! the key's *rank*, an integer in the same order. To find positions, it is the rank with the position packed below it.
//! Up to sixteen vectors of words go through a sorting `network`, and a quicksort cuts longer runs down to that size.
//!
//! [`Keys::sort_rows`] does all this for whole rows. A [`SampleSort`] has the steps by which threads share one long row.
//! Where its keys are integers of a small range, [`Keys::count`] and [`Keys::place`] find its positions sooner.
//!
//! # Example
//! ```
//! use flatwork_segmented::{Buffer, Offsets, simd::Isa, sort::Keys};
//!
//! let (values, mut positions) = (Buffer::from(vec![2.5f32, -1.0, f32::NAN, 0.0, -0.0]), [0u64; 5]);
//! let keys = Keys::new(Isa::best(), &values);
//! keys.sort_rows(Offsets::U32(&[0, 2, 5]), 0..2, true, bytemuck::cast_slice_mut(&mut positions));
//! assert_eq!(positions, [1, 0, 1, 2, 0]);
//! ```

/// Evaluates `$body` with the type `$W` standing for the word of `$width` bytes.
macro_rules! with_word {
    ($width:expr, $W:ident => $body:expr) => {
        if $width == 4 {
            type $W = i32;
            $body
        } else {
            type $W = i64;
            $body
        }
    };
}

mod counting;
mod keys;
mod network;
mod packing;
mod quick;
mod rows;
mod sample;
mod word;

pub use keys::Keys;
pub use sample::{Dealt, SampleSort};
