//! Puts scalars in the positions that go with them, with the same bits at any number of threads.
//!
//! Where many pairs add into few positions, the pairs are cut into a number of parts that the sizes alone fix, and each
//! part sums into a private copy. Otherwise each thread owns some positions and picks its pairs out of all of them.

use super::{Datum, memory::Memory};
use crate::{Cpu, kernel::Target, workers::Parts};
use bytemuck::Pod;
use flatwork_segmented::{Buffer, Primitive, Result, ScalarType};
use std::ops::Range;

const MAX_COPIES: usize = 64;

/// A number, and the type in which it is summed.
trait Summand: Pod + Sync {
    type Sum: Primitive + Pod;
    fn widen(self) -> Self::Sum;
    fn add(a: Self::Sum, b: Self::Sum) -> Self::Sum;
    fn round(sum: Self::Sum) -> Self;
}

macro_rules! summands {
    ($($ty:ty => $sum:ty, $add:path;)*) => {$(
        impl Summand for $ty {
            type Sum = $sum;
            fn widen(self) -> $sum { self.into() }
            fn add(a: $sum, b: $sum) -> $sum { $add(a, b) }
            fn round(sum: $sum) -> Self { sum as Self }
        }
    )*};
}
summands! {
    u8 => u8, u8::wrapping_add;
    u32 => u32, u32::wrapping_add;
    u64 => u64, u64::wrapping_add;
    f32 => f64, std::ops::Add::add;
    f64 => f64, std::ops::Add::add;
}

pub(super) fn add(
    cpu: &Cpu,
    memory: &mut Memory,
    positions: &Buffer,
    numbers: &Buffer,
    size: usize,
) -> Result<Buffer<'static>> {
    let sum = match numbers.ty() {
        ScalarType::F32 => sum::<f32>,
        ScalarType::F64 => sum::<f64>,
        ty if ty.width() == 8 => sum::<u64>,
        ty if ty.width() == 4 => sum::<u32>,
        _ => sum::<u8>,
    };
    sum(cpu, memory, positions, numbers, size)
}

fn sum<T: Summand>(
    cpu: &Cpu,
    memory: &mut Memory,
    positions: &Buffer,
    numbers: &Buffer,
    size: usize,
) -> Result<Buffer<'static>> {
    let (pairs, mut out) = (numbers.len(), memory.allocate(numbers.ty(), size)?);
    let numbers: &[T] = bytemuck::cast_slice(numbers.bytes());
    let copies = (pairs / cpu.grain.max(size.saturating_mul(4))).clamp(1, MAX_COPIES);
    let (copied, owned) = (Parts { count: copies, len: pairs }, owners(cpu, cpu.workers.count() / copies, pairs, size));

    let mut private = memory.allocate(T::Sum::TYPE, copies * size)?;
    let target = Target::of_buffer(&mut private);
    cpu.workers.map(copies * owned.count, |task| {
        let (copy, owned) = (task / owned.count, owned.range(task % owned.count));
        // SAFETY: each task has its own positions of its own copy.
        let sums = unsafe { target.lanes(copy * size + owned.start, owned.len()) };
        sums.fill(0);
        let add = |sum: &mut T::Sum, number: T| *sum = T::add(*sum, number.widen());
        update(positions, numbers, copied.range(copy), owned.start, bytemuck::cast_slice_mut(sums), add);
    });

    let (sums, target) = (private.as_slice::<T::Sum>(), Target::of_buffer(&mut out));
    let parts = Parts { len: size, ..cpu.parts(copies * size) };
    cpu.workers.map(parts.count, |part| {
        let owned = parts.range(part);
        // SAFETY: each task has its own positions.
        let out: &mut [T] = bytemuck::cast_slice_mut(unsafe { target.lanes(owned.start, owned.len()) });
        for (out, position) in out.iter_mut().zip(owned) {
            *out = T::round((1..copies).fold(sums[position], |sum, copy| T::add(sum, sums[copy * size + position])));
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
