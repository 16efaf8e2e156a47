//! Sums of products that are never stored, for long rows: dot products and norms. Any term can be summed this way.

use super::by_row::{LOW_BITS, collapse};
use super::isa::Target;
use super::monoid::Sum;
use super::prefetch::Ahead;
use super::schedule::Schedule;
use super::vector::{Vector, lanes, lanes_mut};
use super::windows::loop_over;
use super::{Isa, RowTile};
use crate::ScalarType;
use fearless_simd::prelude::*;

/// Two operands of padded lanes.
type Factors<'a> = [&'a [u8]; 2];

/// The sums of the products of two operands.
#[derive(Clone, Copy)]
pub struct ProductSums {
    /// Writes the sum of each row of a tile, or gives `None` if their lengths suit another schedule.
    pub rows: fn(&RowTile, Factors, out: &mut [u8]) -> Option<()>,
    /// The bits of the sum of `n` lanes.
    pub one: fn(n: usize, Factors) -> u64,
}

impl Isa {
    /// The [`binary`](Self::binary) product fused with a sum. There is one only for floats.
    pub fn product_sums(self, ty: ScalarType) -> Option<ProductSums> {
        with_target!(self, S => match ty {
            ScalarType::F32 => Some(sums::<S, <S as Simd>::f32s>()),
            ScalarType::F64 => Some(sums::<S, <S as Simd>::f64s>()),
            _ => None,
        })
    }
}

fn sums<S: Target, V: Vector<S>>() -> ProductSums {
    ProductSums {
        rows: |tile, factors, out| {
            (tile.schedule::<S>() == Schedule::ByRow)
                .then(|| vectorized!(S, simd => sum_by_row(simd, tile, products::<S, V>(simd, tile.elements(), factors), out)))
        },
        one: |n, factors| vectorized!(S, simd => sum_all(simd, n, products::<S, V>(simd, n, factors))),
    }
}

#[inline(always)]
fn products<S: Simd, V: Vector<S>>(simd: S, n: usize, [a, b]: Factors) -> impl FnMut(usize) -> V {
    let ((a_ahead, a), (b_ahead, b)) = ((Ahead::far(a), lanes(a, n)), (Ahead::far(b), lanes(b, n)));
    #[inline(always)]
    move |at| {
        let (a, b) = (&a[at..at + V::LEN], &b[at..at + V::LEN]);
        a_ahead.of(a);
        b_ahead.of(b);
        V::load(simd, a, 0) * V::load(simd, b, 0)
    }
}

/// Writes the sum of each row. `terms` gives the vector at a lane, and is asked for each once, in order.
#[inline(always)]
pub(super) fn sum_by_row<S: Simd, V: Vector<S>>(
    simd: S,
    tile: &RowTile,
    mut terms: impl FnMut(usize) -> V,
    out: &mut [u8],
) {
    let (out, mut rest) = (lanes_mut(out, tile.rows()), (V::repeat(simd, 0), 0));
    loop_over(
        simd,
        Sum,
        tile.spans(),
        #[inline(always)]
        |(_, end)| add_up_to(end, &mut terms, &mut rest),
        #[inline(always)]
        |first, sums: V| sums.store(out, first),
    );
}

/// The bits of the sum of `n` such terms.
#[inline(always)]
pub(super) fn sum_all<S: Simd, V: Vector<S>>(simd: S, n: usize, mut terms: impl FnMut(usize) -> V) -> u64 {
    collapse(Sum, add_up_to(n, &mut terms, &mut (V::repeat(simd, 0), 0)))
}

/// Adds into one vector the terms before the lane `end` that no earlier call has taken.
/// `rest` is what those calls have left of the last vector that they read, and the lane after it.
#[inline(always)]
fn add_up_to<S: Simd, V: Vector<S>>(
    end: usize,
    terms: &mut impl FnMut(usize) -> V,
    (rest, next): &mut (V, usize),
) -> V {
    let zeros = V::repeat(rest.token(), 0);
    let mut total = zeros;
    while *next < end {
        (total, *rest) = (total + *rest, terms(*next));
        *next += V::LEN;
    }
    let taken = &LOW_BITS[(end + V::LEN - *next) % LOW_BITS.len()];
    total = V::blend(taken, 0, total + *rest, total);
    *rest = V::blend(taken, 0, zeros, *rest);
    total
}
