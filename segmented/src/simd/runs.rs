//! Primitives on *runs*: rows of features, which lie whole in a table and are picked from it in any order.
//!
//! Their vectors lie along the run, and what they accumulate stays in registers. They ask for the runs that come next
//! well ahead, since no processor foresees those. A table needs no padding.

use super::addresses::{Addresses, MAX_LEN, Room, SMALL_TABLE, prefetch_run, runs_ahead};
use super::by_row::halve;
use super::isa::Target;
use super::monoid::{Extreme, Monoid, Product, Sum};
use super::prefetch::{CACHE_LINE, NEAR, prefetch_past};
use super::vector::{Vector, lanes_mut};
use super::{Isa, Lanes, RowTile};
use crate::{Reduction, ScalarType};
use bytemuck::Pod;
use fearless_simd::prelude::*;

/// Runs of a table. The one for each index starts at `index * stride + shift`, which wraps.
#[derive(Clone, Copy, Debug)]
pub struct Runs<'a> {
    /// The scalars.
    pub table: &'a [u8],
    /// One for each run.
    pub indices: &'a [usize],
    /// The scalars from one index to the next.
    pub stride: usize,
    /// The scalars before index zero.
    pub shift: usize,
}

/// For each row that `offsets` cut, reduces its runs of `width`, each times its lane of `scales`, position by position.
/// It writes exactly `width` scalars a row, and fails if a run is not within the table.
pub type CombineFn = fn(offsets: &[u32], runs: Runs, scales: Option<Lanes>, width: usize, out: &mut [u8]) -> Option<()>;
/// The dot product of each pair of runs of `width`, in padded lanes. It fails if a run is not within its table.
pub type DotFn = fn(runs: [Runs; 2], width: usize, out: &mut [u8]) -> Option<()>;
/// Fills each row of a tile from its run, whose scalars have `size` bytes, with zeros for those outside the table.
pub type CopyFn = fn(tile: &RowTile, runs: Runs, size: usize, out: &mut [u8]);

impl Isa {
    /// Gathers, scales and reduces, as a sparse matrix times a dense one does. There is one only for floats.
    pub fn combine_runs(self, reduction: Reduction, ty: ScalarType) -> Option<CombineFn> {
        macro_rules! combiners {
            ($ty:ident, $V:ty, $Keys:ty) => {
                combiners!($V, Sum: Fused, Product: Via::<_, $V>::new(Product),
                    Min: Via::<_, $Keys>::new(Extreme::new(Reduction::Min, ScalarType::$ty)),
                    Max: Via::<_, $Keys>::new(Extreme::new(Reduction::Max, ScalarType::$ty)))
            };
            ($V:ty, $($reduction:ident: $accumulator:expr),*) => {
                match reduction {
                    $(Reduction::$reduction => Some::<CombineFn>(|offsets, runs, scales, width, out| {
                        combine::<S, $V>($accumulator, offsets, runs, scales, width, out)
                    }),)*
                    _ => None,
                }
            };
        }
        with_target!(self, S => match ty {
            ScalarType::F32 => combiners!(F32, <S as Simd>::f32s, <S as Simd>::i32s),
            ScalarType::F64 => combiners!(F64, <S as Simd>::f64s, <S as Simd>::i64s),
            _ => None,
        })
    }

    /// Gathers two runs and takes their dot product. There is one only for floats.
    pub fn dot_runs(self, ty: ScalarType) -> Option<DotFn> {
        with_target!(self, S => match ty {
            ScalarType::F32 => Some(dot::<S, <S as Simd>::f32s>),
            ScalarType::F64 => Some(dot::<S, <S as Simd>::f64s>),
            _ => None,
        })
    }

    /// Gathers runs.
    pub fn copy_runs(self) -> CopyFn {
        with_target!(self, S => copy::<S>)
    }
}

/// How scaled vectors are reduced.
trait Accumulator<S: Simd, V>: Copy {
    fn identity(self, simd: S) -> V;
    fn add(self, total: V, x: V, scale: V) -> V;
    fn finish(self, total: V) -> V;
}

/// A sum, in one instruction a term.
#[derive(Clone, Copy)]
struct Fused;

impl<S: Simd, V: Vector<S> + SimdFloat<S>> Accumulator<S, V> for Fused {
    #[inline(always)]
    fn identity(self, simd: S) -> V {
        V::repeat(simd, 0)
    }

    #[inline(always)]
    fn add(self, total: V, x: V, scale: V) -> V {
        x.mul_add(scale, total)
    }

    #[inline(always)]
    fn finish(self, total: V) -> V {
        total
    }
}

/// A monoid on the same bits as vectors `K`.
#[derive(Clone, Copy)]
struct Via<M, K>(M, std::marker::PhantomData<K>);

impl<M, K> Via<M, K> {
    fn new(monoid: M) -> Self {
        Self(monoid, std::marker::PhantomData)
    }
}

impl<S: Simd, V: Vector<S>, K: Vector<S>, M: Monoid<S, K>> Accumulator<S, V> for Via<M, K> {
    #[inline(always)]
    fn identity(self, simd: S) -> V {
        self.0.identity(simd).bitcast()
    }

    #[inline(always)]
    fn add(self, total: V, x: V, scale: V) -> V {
        self.0.combine(total.bitcast(), self.0.encode((x * scale).bitcast())).bitcast()
    }

    #[inline(always)]
    fn finish(self, total: V) -> V {
        self.0.decode(total.bitcast()).bitcast()
    }
}

/// Takes the features in bands of as many vectors as there are registers to spare.
#[inline(never)]
fn combine<S: Target, V: Vector<S>>(
    accumulator: impl Accumulator<S, V>,
    offsets: &[u32],
    runs: Runs,
    scales: Option<Lanes>,
    width: usize,
    out: &mut [u8],
) -> Option<()> {
    let (mut room, one) = (Room::new(), [V::Element::from(true)]);
    let (scales, step) = match scales {
        Some(Lanes { bytes, uniform: true }) => (bytemuck::cast_slice(&bytes[..V::WIDTH]), 0),
        Some(Lanes { bytes, .. }) => (bytemuck::cast_slice(&bytes[..V::WIDTH * runs.indices.len()]), usize::MAX),
        None => (&one[..], 0),
    };
    let room = &mut room;
    let runs = vectorized!(S, _ => {
        assert!(lie_within(offsets, runs.indices.len()));
        room.find(runs, width, V::LEN)
    });
    let (runs, out) = (runs?, bytemuck::cast_slice_mut(&mut out[..(offsets.len() - 1) * width * V::WIDTH]));
    let mut done = 0;
    while done < width {
        let vectors = (width - done).div_ceil(V::LEN).min(8).next_power_of_two();
        // The last band may overlap the one before, so that it has a whole vector.
        let first = done.min(runs.reach() - V::LEN);
        done = width.min(first + vectors * V::LEN);
        let band = Band { offsets, runs, scales, step, width, first, last: done.max(V::LEN) - V::LEN };
        match vectors {
            1 => band.combine::<S, V, 1>(accumulator, out),
            2 => band.combine::<S, V, 2>(accumulator, out),
            4 => band.combine::<S, V, 4>(accumulator, out),
            _ => band.combine::<S, V, 8>(accumulator, out),
        }
    }
    Some(())
}

#[inline(always)]
fn lie_within(offsets: &[u32], runs: usize) -> bool {
    offsets.iter().fold(0, |last, &offset| offset.max(last)) as usize <= runs
}

/// Some of the features of rows of `width`, whose offsets lie within the runs.
#[derive(Clone, Copy)]
struct Band<'a, T> {
    offsets: &'a [u32],
    runs: Addresses<'a, T>,
    scales: &'a [T],
    /// All ones if there is a scale for each run, and zero if there is one for all.
    step: usize,
    width: usize,
    /// Where its first vector starts, and its last, which ends within the reach of the runs.
    first: usize,
    last: usize,
}

impl<T: Pod> Band<'_, T> {
    /// Vectors that would pass the end are moved back, and do some lanes again. The first half never would.
    #[inline(always)]
    fn at<S: Simd, V: Vector<S>, const VECTORS: usize>(&self, vector: usize) -> usize {
        let at = self.first + vector * V::LEN;
        if 2 * vector < VECTORS { at } else { at.min(self.last) }
    }

    /// # Safety
    /// There must be such an `edge`.
    #[inline(always)]
    unsafe fn add<S: Simd, V: Vector<S, Element = T>, const VECTORS: usize>(
        &self,
        simd: S,
        accumulator: impl Accumulator<S, V>,
        totals: &mut [V; VECTORS],
        edge: usize,
    ) {
        // SAFETY: the edge has a run and a scale, and no vector starts after the last.
        unsafe {
            self.runs.prefetch(edge, self.first, VECTORS * V::LEN);
            let scale = V::splat(simd, *self.scales.get_unchecked(edge & self.step));
            for (vector, total) in totals.iter_mut().enumerate() {
                *total = accumulator.add(*total, self.runs.load(simd, edge, self.at::<S, V, VECTORS>(vector)), scale);
            }
        }
    }

    #[inline(always)]
    fn store<S: Simd, V: Vector<S, Element = T>, const VECTORS: usize>(
        &self,
        accumulator: impl Accumulator<S, V>,
        totals: [V; VECTORS],
        row: &mut [T],
    ) {
        for (vector, &total) in totals.iter().enumerate() {
            accumulator.finish(total).store(row, self.at::<S, V, VECTORS>(vector));
        }
    }

    /// A loop for each row. One loop over all edges, with no branch, gained little on short rows and lost on others.
    #[inline(never)]
    fn combine<S: Target, V: Vector<S, Element = T>, const VECTORS: usize>(
        self,
        accumulator: impl Accumulator<S, V>,
        mut out: &mut [T],
    ) {
        vectorized!(S, simd => {
            let band = self;
            band.runs.prefetch_first(band.first, VECTORS * V::LEN);
            for bounds in band.offsets.windows(2) {
                let mut totals = [accumulator.identity(simd); VECTORS];
                for edge in bounds[0] as usize..bounds[1] as usize {
                    // SAFETY: the offsets lie within the runs.
                    unsafe { band.add(simd, accumulator, &mut totals, edge) };
                }
                // A narrow row runs over into the next, which is written later.
                if VECTORS == 1 && out.len() < V::LEN {
                    let mut whole = [T::zeroed(); MAX_LEN];
                    band.store(accumulator, totals, &mut whole);
                    out[..band.width].copy_from_slice(&whole[..band.width]);
                } else {
                    prefetch_past(&out[..1], NEAR);
                    band.store(accumulator, totals, out);
                }
                out = &mut out[band.width..];
            }
        })
    }
}

#[inline(never)]
fn dot<S: Target, V: Vector<S> + SimdFloat<S>>(runs: [Runs; 2], width: usize, out: &mut [u8]) -> Option<()> {
    let (left, right, n) = (&mut Room::new(), &mut Room::new(), runs[0].indices.len());
    assert_eq!(n, runs[1].indices.len());
    let out = lanes_mut(out, n);
    vectorized!(S, simd => {
        let (left, right) = (left.find(runs[0], width, V::LEN)?, right.find(runs[1], width, V::LEN)?);
        // The last vector ends with the run, or else is the only one. It leaves out the lanes that are not new.
        let (reach, zero) = (left.reach(), V::repeat(simd, 0));
        let (last, whole) = (reach - V::LEN, (reach - 1) / V::LEN);
        let is_new = V::mask(simd, (V::ALL << (whole * V::LEN - last)) & !(u64::MAX << width.min(V::LEN)));
        for side in [left, right] {
            if side.is_scattered {
                side.prefetch_first(0, reach);
            }
        }
        let mut totals = [zero; MAX_LEN];
        for first in (0..n).step_by(V::LEN) {
            for (total, lane) in totals[..V::LEN].iter_mut().zip(first..n) {
                // SAFETY: each side has `n` runs, and the whole vectors end before the last does.
                unsafe {
                    if left.is_scattered {
                        left.prefetch(lane, 0, reach);
                    }
                    if right.is_scattered {
                        right.prefetch(lane, 0, reach);
                    }
                    let mut sum = is_new.select(left.load::<S, V>(simd, lane, last) * right.load::<S, V>(simd, lane, last), zero);
                    for vector in 0..whole {
                        sum = left.load::<S, V>(simd, lane, vector * V::LEN).mul_add(right.load::<S, V>(simd, lane, vector * V::LEN), sum);
                    }
                    *total = sum;
                }
            }
            let mut halves = totals;
            for level in (0..V::LEN.ilog2()).rev() {
                for pair in 0..1 << level {
                    halves[pair] = halve(Sum, halves[2 * pair], halves[2 * pair + 1]);
                }
            }
            halves[0].store(out, first);
        }
        Some(())
    })
}

#[inline(never)]
fn copy<S: Target>(tile: &RowTile, runs: Runs, size: usize, out: &mut [u8]) {
    let Runs { table, indices, stride, shift } = runs;
    let (scalars, mean) = (table.len() / size, (tile.elements() * size / tile.rows().max(1)).min(16 * CACHE_LINE));
    let start = move |index: usize| index.wrapping_mul(stride).wrapping_add(shift);
    let prefetch = move |index: usize| prefetch_run(table.as_ptr().wrapping_add(start(index).wrapping_mul(size)), mean);
    let (first, later) = if table.len() > SMALL_TABLE {
        indices.split_at(runs_ahead(mean).min(indices.len()))
    } else {
        Default::default()
    };
    first.iter().copied().for_each(prefetch);
    vectorized!(S, simd => for (row, (bounds, &index)) in tile.offsets().windows(2).zip(indices).enumerate() {
        if let Some(&index) = later.get(row) {
            prefetch(index);
        }
        // A run is copied in whole vectors, and runs over into the next, which is written later.
        let (out, len) = (&mut out[bounds[0] as usize * size..], (bounds[1] - bounds[0]) as usize * size);
        let reach = len.next_multiple_of(S::u8s::LEN);
        match table[start(index).min(scalars) * size..].get(..reach).zip(out.get_mut(..reach)) {
            Some((run, out)) => {
                for (run, out) in run.chunks_exact(S::u8s::LEN).zip(out.chunks_exact_mut(S::u8s::LEN)) {
                    // Without this, LLVM would call `memcpy`, which is slower on so few bytes.
                    std::hint::black_box(());
                    S::u8s::load(simd, run, 0).store(out, 0);
                }
            }
            None => copy_run(table, size, start(index), &mut out[..len]),
        }
    });
}

/// Copies scalars of `size` bytes from `start` on, with zeros for those outside the table. Positions wrap.
pub fn copy_run(table: &[u8], size: usize, start: usize, out: &mut [u8]) {
    let (missing, source) = match start.checked_mul(size).and_then(|start| table.get(start..)) {
        Some(rest) => (0, rest),
        None => (start.wrapping_neg().saturating_mul(size).min(out.len()), table),
    };
    let (before, out) = out.split_at_mut(missing);
    let (copied, after) = out.split_at_mut(out.len().min(source.len()));
    copied.copy_from_slice(&source[..copied.len()]);
    before.fill(0);
    after.fill(0);
}
