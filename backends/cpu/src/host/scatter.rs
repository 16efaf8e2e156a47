//! Sums numbers into the positions that go with them, with the same bits at any number of threads.
//!
//! Where many pairs meet few positions, the pairs are cut into a number of parts that the sizes alone fix, and each
//! part sums into a private copy. Otherwise each thread owns some positions and picks its pairs out of all of them.

use super::{Datum, memory::Memory};
use crate::{Cpu, kernel::Target};
use bytemuck::Pod;
use flatwork_segmented::{Buffer, Error, Primitive, Result, ScalarType};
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
    let owners = (cpu.workers.count() / copies).clamp(1, 1 + pairs / (4 * cpu.grain));
    let part = |index: usize, parts: usize, len: usize| index * len / parts..(index + 1) * len / parts;

    let mut private = memory.allocate(T::Sum::TYPE, copies * size)?;
    let target = Target::of_buffer(&mut private);
    cpu.workers.try_map(copies * owners, |task| {
        let (copy, owned) = (task / owners, part(task % owners, owners, size));
        // SAFETY: each task has its own positions of its own copy.
        let sums = unsafe { target.lanes(copy * size + owned.start, owned.len()) };
        sums.fill(0);
        let (sums, pairs) = (bytemuck::cast_slice_mut(sums), part(copy, copies, pairs));
        match positions.ty() {
            ScalarType::U32 => accumulate(positions.as_slice::<u32>(), numbers, pairs, owned.start, sums),
            _ => accumulate(positions.as_slice::<u64>(), numbers, pairs, owned.start, sums),
        }
        Ok::<_, Error>(())
    })?;

    let (sums, target) = (private.as_slice::<T::Sum>(), Target::of_buffer(&mut out));
    let tasks = (copies * size).div_ceil(cpu.grain).min(256);
    cpu.workers.try_map(tasks, |task| {
        let owned = part(task, tasks, size);
        // SAFETY: each task has its own positions.
        let out: &mut [T] = bytemuck::cast_slice_mut(unsafe { target.lanes(owned.start, owned.len()) });
        for (out, position) in out.iter_mut().zip(owned) {
            *out = T::round((1..copies).fold(sums[position], |sum, copy| T::add(sum, sums[copy * size + position])));
        }
        Ok::<_, Error>(())
    })?;
    memory.release(Datum::Buffer(private));
    Ok(out)
}

/// Adds those of `pairs` whose positions fall in `sums`, which starts at position `first`.
fn accumulate<P: Copy + Into<u64>, T: Summand>(
    positions: &[P],
    numbers: &[T],
    pairs: Range<usize>,
    first: usize,
    sums: &mut [T::Sum],
) {
    let mut elsewhere = T::Sum::default();
    for (&position, &number) in positions[pairs.clone()].iter().zip(&numbers[pairs]) {
        // A select, not a branch: whose pair comes next cannot be predicted.
        let sum = sums.get_mut((position.into() as usize).wrapping_sub(first)).unwrap_or(&mut elsewhere);
        *sum = T::add(*sum, number.widen());
    }
}
