//! Gathers, scales and reduces [runs](super::runs), as a sparse matrix times a dense one does.

use super::addresses::{Addresses, MAX_LEN, Room};
use super::isa::Target;
use super::monoid::{Extreme, Monoid, Product};
use super::prefetch::{NEAR, prefetch_past};
use super::vector::{Vector, permute};
use super::{Isa, Lanes, Runs};
use crate::{Reduction, ScalarType};
use bytemuck::Pod;
use fearless_simd::prelude::*;

/// The most vectors of totals in registers.
const MAX_VECTORS: usize = 8;
/// A row of this many runs is worth several chains of additions, which do not wait for each other.
const LONG_ROW: usize = 16;

/// What multiplies each run.
#[derive(Clone, Copy, Debug)]
pub enum Scales<'a> {
    /// Nothing.
    None,
    /// A scalar.
    Lanes(Lanes<'a>),
    /// Another run, each scalar of which is repeated: position `i` takes `(first + i) / times`. Only sums take this.
    Repeated {
        /// One for each run.
        runs: Runs<'a>,
        /// At least one.
        times: usize,
        /// The positions that come before.
        first: usize,
    },
}

/// For each row that `offsets` cut, reduces its scaled runs of `width`, position by position.
/// It writes exactly `width` scalars a row, and fails if a run is not within its table.
pub type CombineFn = fn(offsets: &[u32], runs: Runs, scales: Scales, width: usize, out: &mut [u8]) -> Option<()>;

impl Isa {
    /// Gathers, scales and reduces. There is one only for floats.
    pub fn combine_runs(self, reduction: Reduction, ty: ScalarType) -> Option<CombineFn> {
        macro_rules! combiners {
            ($ty:ident, $V:ty, $Keys:ty) => {
                combiners!($V, Product: Via::<_, $V>::new(Product),
                    Min: Via::<_, $Keys>::new(Extreme::new(Reduction::Min, ScalarType::$ty)),
                    Max: Via::<_, $Keys>::new(Extreme::new(Reduction::Max, ScalarType::$ty)))
            };
            ($V:ty, $($reduction:ident: $accumulator:expr),*) => {
                match reduction {
                    Reduction::Sum => Some::<CombineFn>(sum::<S, $V>),
                    $(Reduction::$reduction => Some::<CombineFn>(|offsets, runs, scales, width, out| {
                        by_scalars::<S, $V>($accumulator, offsets, runs, scales, width, out)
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
}

/// How scaled vectors are reduced.
trait Accumulator<S: Simd, V>: Copy {
    fn identity(self, simd: S) -> V;
    fn add(self, total: V, x: V, scale: V) -> V;
    fn merge(self, a: V, b: V) -> V;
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
    fn merge(self, a: V, b: V) -> V {
        a + b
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
    fn merge(self, a: V, b: V) -> V {
        self.0.combine(a.bitcast(), b.bitcast()).bitcast()
    }

    #[inline(always)]
    fn finish(self, total: V) -> V {
        self.0.decode(total.bitcast()).bitcast()
    }
}

/// Gives the scales of each run, for a band of positions.
trait Scaling<S: Simd, V: Vector<S>>: Copy {
    /// What it works out once for a band.
    type Prepared: Copy;

    /// How many of the positions from `first` on a band may have. It is at least a vector.
    fn most_positions(self, first: usize) -> usize;

    /// For the band whose vectors start at `starts`.
    fn prepare<const VECTORS: usize>(self, simd: S, starts: [usize; VECTORS]) -> Self::Prepared;

    /// # Safety
    /// There must be such a `run`.
    unsafe fn of<const VECTORS: usize>(self, simd: S, prepared: &Self::Prepared, run: usize) -> [V; VECTORS];
}

#[derive(Clone, Copy)]
struct Scalars<'a, T> {
    scalars: &'a [T],
    /// All ones if there is one for each run, and zero if there is one for all.
    step: usize,
}

impl<S: Simd, V: Vector<S>> Scaling<S, V> for Scalars<'_, V::Element> {
    type Prepared = ();

    fn most_positions(self, _: usize) -> usize {
        usize::MAX
    }

    #[inline(always)]
    fn prepare<const VECTORS: usize>(self, _: S, _: [usize; VECTORS]) {}

    #[inline(always)]
    unsafe fn of<const VECTORS: usize>(self, simd: S, _: &(), run: usize) -> [V; VECTORS] {
        // SAFETY: the run has a scalar.
        [V::splat(simd, unsafe { *self.scalars.get_unchecked(run & self.step) }); VECTORS]
    }
}

/// [`Scales::Repeated`]. One vector holds all the scales of a band, and each vector of the band picks its own.
#[derive(Clone, Copy)]
struct Repeated<'a, T> {
    runs: Addresses<'a, T>,
    times: usize,
    first: usize,
}

impl<S: Simd, V: Vector<S>> Scaling<S, V> for Repeated<'_, V::Element> {
    /// Where the vector of scales starts, and the words to pick from it.
    type Prepared = (usize, [S::u32s; MAX_VECTORS]);

    fn most_positions(self, first: usize) -> usize {
        V::LEN.saturating_mul(self.times) - (self.first + first) % self.times
    }

    #[inline(always)]
    fn prepare<const VECTORS: usize>(self, simd: S, starts: [usize; VECTORS]) -> Self::Prepared {
        let at = ((self.first + starts[0]) / self.times).min(self.runs.reach() - V::LEN);
        let (mut picks, words) = ([S::u32s::splat(simd, 0); MAX_VECTORS], V::WIDTH / 4);
        for (picks, start) in picks.iter_mut().zip(starts) {
            let position = self.first + start;
            let (mut scale, mut repeat, mut lanes) = (position / self.times - at, position % self.times, [0; MAX_LEN]);
            for lane in lanes[..S::u32s::LEN].chunks_exact_mut(words) {
                lane.iter_mut().zip(scale * words..).for_each(|(pick, word)| *pick = word as u32);
                (scale, repeat) = if repeat + 1 == self.times { (scale + 1, 0) } else { (scale, repeat + 1) };
            }
            *picks = S::u32s::load(simd, &lanes, 0);
        }
        (at, picks)
    }

    #[inline(always)]
    unsafe fn of<const VECTORS: usize>(self, simd: S, (at, picks): &Self::Prepared, run: usize) -> [V; VECTORS] {
        // SAFETY: there is such a run, and `prepare` has kept the vector within its reach.
        let all: V = unsafe {
            self.runs.prefetch(run, *at, V::LEN);
            self.runs.run(run).load(simd, *at)
        };
        let mut scales = [all; VECTORS];
        for (scale, &picks) in scales.iter_mut().zip(picks) {
            *scale = permute::<S>(all.bitcast(), picks).bitcast();
        }
        scales
    }
}

fn sum<S: Target, V: Vector<S> + SimdFloat<S>>(
    offsets: &[u32],
    runs: Runs,
    scales: Scales,
    width: usize,
    out: &mut [u8],
) -> Option<()> {
    let Scales::Repeated { runs: scales, times, first } = scales else {
        return by_scalars::<S, V>(Fused, offsets, runs, scales, width, out);
    };
    assert_eq!(scales.indices.len(), runs.indices.len());
    let room = &mut Room::new();
    let scales = room.find::<S>(scales, first.checked_add(width)?.div_ceil(times), V::LEN)?;
    combine::<S, V>(Fused, offsets, runs, Repeated { runs: scales, times, first }, width, out)
}

fn by_scalars<S: Target, V: Vector<S>>(
    accumulator: impl Accumulator<S, V>,
    offsets: &[u32],
    runs: Runs,
    scales: Scales,
    width: usize,
    out: &mut [u8],
) -> Option<()> {
    let one = [V::Element::from(true)];
    let (scalars, step) = match scales {
        Scales::None => (&one[..], 0),
        Scales::Lanes(Lanes { bytes, uniform: true }) => (bytemuck::cast_slice(&bytes[..V::WIDTH]), 0),
        Scales::Lanes(lanes) => (bytemuck::cast_slice(&lanes.bytes[..V::WIDTH * runs.indices.len()]), usize::MAX),
        Scales::Repeated { .. } => return None,
    };
    combine::<S, V>(accumulator, offsets, runs, Scalars { scalars, step }, width, out)
}

/// Takes the positions in bands of as many vectors as there are registers to spare.
#[inline(never)]
fn combine<S: Target, V: Vector<S>>(
    accumulator: impl Accumulator<S, V>,
    offsets: &[u32],
    runs: Runs,
    scaling: impl Scaling<S, V>,
    width: usize,
    out: &mut [u8],
) -> Option<()> {
    assert!(greatest::<S>(offsets) as usize <= runs.indices.len());
    let room = &mut Room::new();
    let runs = room.find::<S>(runs, width, V::LEN)?;
    let (out, mut done) = (bytemuck::cast_slice_mut(&mut out[..(offsets.len() - 1) * width * V::WIDTH]), 0);
    while done < width {
        // The last band may overlap the one before, so that it has a whole vector.
        let first = done.min(runs.reach() - V::LEN);
        let most = (scaling.most_positions(first) / V::LEN).min(MAX_VECTORS);
        let vectors = (width - done).div_ceil(V::LEN).next_power_of_two().min(1 << most.ilog2());
        done = width.min(first + vectors * V::LEN);
        let band = Band { offsets, runs, width, first, last: done.max(V::LEN) - V::LEN };
        match vectors {
            1 => band.combine::<S, V, 1>(accumulator, scaling, out),
            2 => band.combine::<S, V, 2>(accumulator, scaling, out),
            4 => band.combine::<S, V, 4>(accumulator, scaling, out),
            _ => band.combine::<S, V, MAX_VECTORS>(accumulator, scaling, out),
        }
    }
    Some(())
}

#[inline(never)]
fn greatest<S: Target>(offsets: &[u32]) -> u32 {
    vectorized!(S, _ => offsets.iter().fold(0, |last, &offset| offset.max(last)))
}

/// Some of the positions of rows of `width`, whose offsets lie within the runs.
#[derive(Clone, Copy)]
struct Band<'a, T> {
    offsets: &'a [u32],
    runs: Addresses<'a, T>,
    width: usize,
    /// Where its first vector starts, and its last, which ends within the reach of the runs.
    first: usize,
    last: usize,
}

impl<T: Pod> Band<'_, T> {
    /// Where each vector starts. Those that would pass the end are moved back, and do some lanes again.
    #[inline(always)]
    fn starts<const VECTORS: usize>(&self, len: usize) -> [usize; VECTORS] {
        let mut starts = [self.first; VECTORS];
        for (vector, at) in starts.iter_mut().enumerate() {
            // The first half never would.
            *at = if 2 * vector < VECTORS { *at + vector * len } else { self.last.min(*at + vector * len) };
        }
        starts
    }

    /// A loop for each row. One loop over all runs, with no branch, gained little on short rows and lost on others.
    #[inline(never)]
    fn combine<S: Target, V: Vector<S, Element = T>, const VECTORS: usize>(
        self,
        accumulator: impl Accumulator<S, V>,
        scaling: impl Scaling<S, V>,
        mut out: &mut [T],
    ) {
        vectorized!(S, simd => {
            let (Self { runs, width, first, .. }, starts) = (self, self.starts::<VECTORS>(V::LEN));
            let (prepared, identity) = (scaling.prepare(simd, starts), [accumulator.identity(simd); VECTORS]);
            // A closure might not be inlined.
            macro_rules! add {
                ($totals:expr, $run:expr) => {
                    // SAFETY: the offsets lie within the runs, and no vector starts after the last.
                    unsafe {
                        runs.prefetch($run, first, VECTORS * V::LEN);
                        let scales = scaling.of::<VECTORS>(simd, &prepared, $run);
                        for vector in 0..VECTORS {
                            let x = runs.run($run).load(simd, starts[vector]);
                            $totals[vector] = accumulator.add($totals[vector], x, scales[vector]);
                        }
                    }
                };
            }
            runs.prefetch_first(first, VECTORS * V::LEN);
            for bounds in self.offsets.windows(2) {
                let (mut totals, mut run, end) = (identity, bounds[0] as usize, bounds[1] as usize);
                if VECTORS == 1 && run + LONG_ROW <= end {
                    let mut chains = [identity; 4];
                    while run + chains.len() <= end {
                        for chain in &mut chains {
                            add!(chain, run);
                            run += 1;
                        }
                    }
                    let [a, b, c, d] = chains;
                    totals[0] = accumulator.merge(accumulator.merge(a[0], b[0]), accumulator.merge(c[0], d[0]));
                }
                for run in run..end {
                    add!(totals, run);
                }
                // A narrow row runs over into the next, which is written later.
                if VECTORS == 1 && out.len() < V::LEN {
                    let mut whole = [T::zeroed(); MAX_LEN];
                    accumulator.finish(totals[0]).store(&mut whole, 0);
                    out[..width].copy_from_slice(&whole[..width]);
                } else {
                    prefetch_past(&out[..1], NEAR);
                    for vector in 0..VECTORS {
                        accumulator.finish(totals[vector]).store(out, starts[vector]);
                    }
                }
                out = &mut out[width..];
            }
        })
    }
}
