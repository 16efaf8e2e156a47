//! Puts scalars in the positions that go with them, with the same bits at any number of threads.
//!
//! Where many pairs add into few positions, the pairs are cut into a number of parts that the sizes alone fix, and each
//! part sums into a private copy. Otherwise each thread owns some positions and picks its pairs out of all of them.

use super::{Datum, memory::Memory};
use crate::{Cpu, kernel::Target, workers::Parts};
use bytemuck::Pod;
use flatwork_segmented::{Buffer, Primitive, Reduction, Result, ScalarType};
use std::ops::Range;

const MAX_COPIES: usize = 64;

/// A way to combine numbers whose order matters at most to the rounding.
trait Combination {
    type Number: Pod + Sync;
    /// What they are combined in.
    type Total: Primitive + Pod + From<Self::Number>;
    const OP: Reduction;
    fn combine(a: Self::Total, b: Self::Total) -> Self::Total;
    fn round(total: Self::Total) -> Self::Number;
}

struct Sum<T>(T);

macro_rules! sums {
    ($($ty:ty => $sum:ty, $add:path;)*) => {$(
        impl Combination for Sum<$ty> {
            type Number = $ty;
            type Total = $sum;
            const OP: Reduction = Reduction::Sum;
            fn combine(a: $sum, b: $sum) -> $sum { $add(a, b) }
            fn round(sum: $sum) -> $ty { sum as $ty }
        }
    )*};
}
sums! {
    u8 => u8, u8::wrapping_add;
    u32 => u32, u32::wrapping_add;
    u64 => u64, u64::wrapping_add;
    f32 => f64, std::ops::Add::add;
    f64 => f64, std::ops::Add::add;
}

struct Extreme<T, const IS_MAX: bool>(T);

impl<T: Primitive + Pod + PartialOrd, const IS_MAX: bool> Combination for Extreme<T, IS_MAX> {
    type Number = T;
    type Total = T;
    const OP: Reduction = if IS_MAX { Reduction::Max } else { Reduction::Min };

    fn combine(a: T, b: T) -> T {
        if b.partial_cmp(&b).is_none() {
            // A branch for NaN alone leaves the comparison below as one instruction, with nothing to predict.
            return std::hint::black_box(b);
        }
        let wins = if IS_MAX { b > a } else { b < a };
        if wins { b } else { a }
    }

    fn round(total: T) -> T {
        total
    }
}

type Reducer = fn(&Cpu, &mut Memory, &Buffer, &Buffer, usize) -> Result<Buffer<'static>>;

/// For each of `size` positions, the `Sum`, `Min` or `Max` of the numbers that go with it.
pub(super) fn reduce(
    cpu: &Cpu,
    memory: &mut Memory,
    op: Reduction,
    positions: &Buffer,
    numbers: &Buffer,
    size: usize,
) -> Result<Buffer<'static>> {
    /// Sums of signed integers have the bits of those of `Summed`.
    fn of<T: Primitive + Pod + PartialOrd, Summed: Combination>(op: Reduction) -> Reducer {
        match op {
            Reduction::Min => combine::<Extreme<T, false>>,
            Reduction::Max => combine::<Extreme<T, true>>,
            _ => combine::<Summed>,
        }
    }
    let reducer = match numbers.ty() {
        ScalarType::Bool | ScalarType::U8 => of::<u8, Sum<u8>>,
        ScalarType::I32 => of::<i32, Sum<u32>>,
        ScalarType::U32 => of::<u32, Sum<u32>>,
        ScalarType::I64 => of::<i64, Sum<u64>>,
        ScalarType::U64 => of::<u64, Sum<u64>>,
        ScalarType::F32 => of::<f32, Sum<f32>>,
        ScalarType::F64 => of::<f64, Sum<f64>>,
    };
    reducer(op)(cpu, memory, positions, numbers, size)
}

fn combine<C: Combination>(
    cpu: &Cpu,
    memory: &mut Memory,
    positions: &Buffer,
    numbers: &Buffer,
    size: usize,
) -> Result<Buffer<'static>> {
    let (pairs, mut out) = (numbers.len(), memory.allocate(numbers.ty(), size)?);
    let numbers: &[C::Number] = bytemuck::cast_slice(numbers.bytes());
    let copies = (pairs / cpu.grain.max(size.saturating_mul(4))).clamp(1, MAX_COPIES);
    let (copied, owned) = (Parts { count: copies, len: pairs }, owners(cpu, cpu.workers.count() / copies, pairs, size));

    let mut private = memory.allocate(C::Total::TYPE, copies * size)?;
    let target = Target::of_buffer(&mut private);
    cpu.workers.map(copies * owned.count, |task| {
        let (copy, owned) = (task / owned.count, owned.range(task % owned.count));
        // SAFETY: each task has its own positions of its own copy.
        let totals = bytemuck::cast_slice_mut(unsafe { target.lanes(copy * size + owned.start, owned.len()) });
        totals.fill(C::OP.identity(C::Total::TYPE).get());
        let take = |total: &mut C::Total, number: C::Number| *total = C::combine(*total, number.into());
        update(positions, numbers, copied.range(copy), owned.start, totals, take);
    });

    let (totals, target) = (private.as_slice::<C::Total>(), Target::of_buffer(&mut out));
    let parts = Parts { len: size, ..cpu.parts(copies * size) };
    cpu.workers.map(parts.count, |part| {
        let owned = parts.range(part);
        // SAFETY: each task has its own positions.
        let out: &mut [C::Number] = bytemuck::cast_slice_mut(unsafe { target.lanes(owned.start, owned.len()) });
        for (out, position) in out.iter_mut().zip(owned) {
            let later = (1..copies).map(|copy| totals[copy * size + position]);
            *out = C::round(later.fold(totals[position], C::combine));
        }
    });
    memory.release(Datum::Buffer(private));
    Ok(out)
}

/// Writes each scalar over what `base`, which nothing shares, has at its position.
pub(super) fn replace(cpu: &Cpu, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) {
    fn of<T: Pod + Sync>(cpu: &Cpu, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) {
        let owned = owners(cpu, cpu.workers.count(), scalars.len(), base.len());
        let (scalars, target): (&[T], _) = (bytemuck::cast_slice(scalars.bytes()), Target::of_buffer(base));
        cpu.workers.map(owned.count, |owner| {
            let owned = owned.range(owner);
            // SAFETY: each task has its own positions.
            let out = bytemuck::cast_slice_mut(unsafe { target.lanes(owned.start, owned.len()) });
            update(positions, scalars, 0..scalars.len(), owned.start, out, |old, new| *old = new);
        });
    }
    [of::<u8>, of::<u32>, of::<u64>][base.ty().width() / 4](cpu, positions, scalars, base);
}

/// Shares `size` positions among threads. Each reads every pair, so there must be enough of those.
fn owners(cpu: &Cpu, threads: usize, pairs: usize, size: usize) -> Parts {
    Parts { count: threads.clamp(1, 1 + pairs / (4 * cpu.grain)), len: size }
}

/// Applies those of `pairs` whose positions fall in `out`, which starts at position `first`.
fn update<T: Copy, U: Pod>(
    positions: &Buffer,
    scalars: &[T],
    pairs: Range<usize>,
    first: usize,
    out: &mut [U],
    f: impl Fn(&mut U, T),
) {
    let mut elsewhere = U::zeroed();
    // A select, not a branch: whose pair comes next cannot be predicted.
    let mut apply = |position: usize, x: T| f(out.get_mut(position.wrapping_sub(first)).unwrap_or(&mut elsewhere), x);
    let scalars = &scalars[pairs.clone()];
    match positions.ty() {
        ScalarType::U32 => positions.as_slice::<u32>()[pairs]
            .iter()
            .zip(scalars)
            .for_each(|(&position, &x)| apply(position as usize, x)),
        _ => positions.as_slice::<usize>()[pairs].iter().zip(scalars).for_each(|(&position, &x)| apply(position, x)),
    }
}
