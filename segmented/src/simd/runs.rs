//! Primitives on *runs*: rows of features, which lie whole in a table and are picked from it in any order.
//!
//! Their vectors lie along the run, and what they accumulate stays in registers. They ask for the runs that come next
//! well ahead, since no processor foresees those. A table needs no padding.

use super::by_row::halve;
use super::isa::Target;
use super::monoid::{Extreme, Monoid, Product, Sum};
use super::prefetch::{CACHE_LINE, prefetch_at};
use super::vector::{Vector, lanes_mut};
use super::{Isa, Lanes, RowTile};
use crate::{Reduction, ScalarType};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// The most lanes in a vector of floats.
const MAX_LEN: usize = 16;
/// How many cache lines to have on their way at once.
const LINES_AHEAD: usize = 64;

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

/// [`Runs`] of a known type.
#[derive(Clone, Copy)]
struct Table<'a, T> {
    scalars: &'a [T],
    indices: &'a [usize],
    stride: usize,
    shift: usize,
}

impl<'a, T: Pod> Table<'a, T> {
    #[inline(always)]
    fn new(Runs { table, indices, stride, shift }: Runs<'a>) -> Self {
        // An empty table need not be aligned.
        Self { scalars: if table.is_empty() { &[] } else { bytemuck::cast_slice(table) }, indices, stride, shift }
    }

    #[inline(always)]
    fn start(&self, index: usize) -> usize {
        index.wrapping_mul(self.stride).wrapping_add(self.shift)
    }

    /// Asks for `len` scalars of a run, if there is such a run.
    #[inline(always)]
    fn prefetch(&self, run: usize, len: usize) {
        if let Some(&index) = self.indices.get(run) {
            let first = self.scalars.as_ptr().wrapping_add(self.start(index)).cast::<u8>();
            let bytes = len * size_of::<T>();
            for line in 0..bytes.div_ceil(CACHE_LINE) {
                prefetch_at(first.wrapping_add(line * CACHE_LINE));
            }
            prefetch_at(first.wrapping_add(bytes).wrapping_sub(1));
        }
    }

    /// Asks for the first runs, and gives how many runs ahead to ask from then on.
    #[inline(always)]
    fn prefetch_first(&self, len: usize) -> usize {
        let ahead = LINES_AHEAD.div_ceil((len * size_of::<T>()).div_ceil(CACHE_LINE) + 1);
        (0..ahead).for_each(
            #[inline(always)]
            |run| self.prefetch(run, len),
        );
        ahead
    }

    /// `reach` scalars from an index, of which the first `len` must be in the table. Any others go through `spare`.
    #[inline(always)]
    fn run<'s>(&'s self, index: usize, len: usize, reach: usize, spare: &'s mut [T; MAX_LEN]) -> Option<&'s [T]> {
        #[cold]
        fn padded<'s, T: Pod>(rest: &[T], len: usize, spare: &'s mut [T; MAX_LEN]) -> Option<()> {
            spare.get_mut(..len)?.copy_from_slice(rest.get(..len)?);
            Some(())
        }
        let rest = self.scalars.get(self.start(index)..)?;
        if rest.len() < reach {
            padded(rest, len, spare)?;
            return spare.get(..reach);
        }
        Some(&rest[..reach])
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
    let one = [V::Element::from(true)];
    let scales = match scales {
        Some(Lanes { bytes, uniform }) => {
            bytemuck::cast_slice(&bytes[..V::WIDTH * if uniform { 1 } else { runs.indices.len() }])
        }
        None => &one[..],
    };
    let (table, out) = (Table::new(runs), bytemuck::cast_slice_mut(&mut out[..(offsets.len() - 1) * width * V::WIDTH]));
    let mut done = 0;
    while done < width {
        let vectors = (width - done).div_ceil(V::LEN).min(8).next_power_of_two();
        // The last band may overlap the one before, so that it has a whole vector.
        let first = done.min(width.saturating_sub(V::LEN));
        let band = Band { offsets, scales, width, first, len: (vectors * V::LEN).min(width - first) };
        let table = Table { shift: table.shift.wrapping_add(first), ..table };
        match vectors {
            1 => band.combine::<S, V, 1>(accumulator, table, out),
            2 => band.combine::<S, V, 2>(accumulator, table, out),
            4 => band.combine::<S, V, 4>(accumulator, table, out),
            _ => band.combine::<S, V, 8>(accumulator, table, out),
        }?;
        done = first + band.len;
    }
    Some(())
}

/// The features `first..first + len` of rows of `width`.
#[derive(Clone, Copy)]
struct Band<'a, T> {
    offsets: &'a [u32],
    /// One for each run, or one for all.
    scales: &'a [T],
    width: usize,
    first: usize,
    len: usize,
}

impl<T: Pod> Band<'_, T> {
    #[inline(never)]
    fn combine<S: Target, V: Vector<S, Element = T>, const VECTORS: usize>(
        self,
        accumulator: impl Accumulator<S, V>,
        table: Table<T>,
        out: &mut [T],
    ) -> Option<()> {
        let Self { offsets, scales, width, first, len } = self;
        vectorized!(S, simd => {
            // Vectors that would pass the end are moved back, and do some lanes again.
            let reach = if VECTORS == 1 { V::LEN } else { len.max(VECTORS / 2 * V::LEN + 1) };
            let at = |vector: usize| (vector * V::LEN).min(reach - V::LEN);
            let (ahead, mut spare) = (table.prefetch_first(len), [T::zeroed(); MAX_LEN]);
            let last_scale = scales.len().saturating_sub(1);
            for (row, bounds) in offsets.windows(2).enumerate() {
                let mut totals = [accumulator.identity(simd); VECTORS];
                for edge in bounds[0] as usize..bounds[1] as usize {
                    table.prefetch(edge + ahead, reach);
                    let run = table.run(table.indices[edge], len, reach, &mut spare)?;
                    let scale = V::splat(simd, scales[edge.min(last_scale)]);
                    for (vector, total) in totals.iter_mut().enumerate() {
                        *total = accumulator.add(*total, V::load(simd, run, at(vector)), scale);
                    }
                }
                // A narrow row runs over into the next, which is written later.
                let out = &mut out[row * width + first..];
                if out.len() < reach {
                    accumulator.finish(totals[0]).store(&mut spare, 0);
                    out[..len].copy_from_slice(&spare[..len]);
                    continue;
                }
                for (vector, total) in totals.into_iter().enumerate() {
                    accumulator.finish(total).store(out, at(vector));
                }
            }
            Some(())
        })
    }
}

#[inline(never)]
fn dot<S: Target, V: Vector<S> + SimdFloat<S>>(runs: [Runs; 2], width: usize, out: &mut [u8]) -> Option<()> {
    let [left, right] = runs.map(Table::<V::Element>::new);
    let (n, reach) = (left.indices.len(), width.max(V::LEN));
    let out = lanes_mut(out, n);
    vectorized!(S, simd => {
        // The last vector ends with the run, or else is the only one. It leaves out the lanes that are not new.
        let (last, zero) = (reach - V::LEN, V::repeat(simd, 0));
        let whole = last.next_multiple_of(V::LEN);
        let is_new = V::mask(simd, (V::ALL << (whole - last)) & !(u64::MAX << width.min(V::LEN)));
        let (ahead, _) = (left.prefetch_first(reach), right.prefetch_first(reach));
        let (mut left_spare, mut right_spare) = ([V::Element::zeroed(); MAX_LEN], [V::Element::zeroed(); MAX_LEN]);
        for first in (0..n).step_by(V::LEN) {
            let mut totals = [zero; MAX_LEN];
            for (total, lane) in totals[..V::LEN].iter_mut().zip(first..n) {
                for table in [&left, &right] {
                    if table.indices.get(lane + ahead) != table.indices.get(lane + ahead - 1) {
                        table.prefetch(lane + ahead, reach);
                    }
                }
                let a = left.run(left.indices[lane], width, reach, &mut left_spare)?;
                let b = right.run(right.indices[lane], width, reach, &mut right_spare)?;
                let mut sum = is_new.select(V::load(simd, a, last) * V::load(simd, b, last), zero);
                for (a, b) in a[..whole].chunks_exact(V::LEN).zip(b[..whole].chunks_exact(V::LEN)) {
                    sum = V::load(simd, a, 0).mul_add(V::load(simd, b, 0), sum);
                }
                *total = sum;
            }
            for level in (0..V::LEN.ilog2()).rev() {
                for pair in 0..1 << level {
                    totals[pair] = halve(Sum, totals[2 * pair], totals[2 * pair + 1]);
                }
            }
            totals[0].store(out, first);
        }
        Some(())
    })
}

#[inline(never)]
fn copy<S: Target>(tile: &RowTile, runs: Runs, size: usize, out: &mut [u8]) {
    let bytes =
        Table::<u8>::new(Runs { stride: runs.stride.wrapping_mul(size), shift: runs.shift.wrapping_mul(size), ..runs });
    let (scalars, mean) = (runs.table.len() / size, (tile.elements() * size / tile.rows().max(1)).min(16 * CACHE_LINE));
    vectorized!(S, simd => {
        let ahead = bytes.prefetch_first(mean);
        for (row, (bounds, &index)) in tile.offsets().windows(2).zip(runs.indices).enumerate() {
            bytes.prefetch(row + ahead, mean);
            let (start, len) = (index.wrapping_mul(runs.stride).wrapping_add(runs.shift), (bounds[1] - bounds[0]) as usize * size);
            // A run is copied in whole vectors, and runs over into the next, which is written later.
            let (out, reach) = (&mut out[bounds[0] as usize * size..], len.next_multiple_of(S::u8s::LEN));
            match runs.table[start.min(scalars) * size..].get(..reach).zip(out.get_mut(..reach)) {
                Some((run, out)) => {
                    for (run, out) in run.chunks_exact(S::u8s::LEN).zip(out.chunks_exact_mut(S::u8s::LEN)) {
                        // Without this, LLVM would call `memcpy`, which is slower on so few bytes.
                        std::hint::black_box(());
                        S::u8s::load(simd, run, 0).store(out, 0);
                    }
                }
                None => copy_run(runs.table, size, start, &mut out[..len]),
            }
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
