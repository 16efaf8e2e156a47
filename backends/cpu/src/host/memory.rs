//! Hands out buffers within the budget, and takes them back for the next kernel, round or call.

use super::{Datum, Descriptor};
use crate::Cpu;
use flatwork_host::Budget;
use flatwork_segmented::{Buffer, Result, ScalarType};
use std::sync::{Arc, Mutex};

/// The most free buffers that a program keeps.
const POOL_SIZE: usize = 32;

pub(super) struct Memory<'a> {
    cpu: &'a Cpu,
    /// What the caller has given up. It is there to be used, whatever its size.
    spare: &'a mut Vec<Buffer<'static>>,
    /// Free temporaries, oldest first.
    pool: Vec<Buffer<'static>>,
    between_calls: &'a Mutex<Vec<Buffer<'static>>>,
    budget: Budget,
}

impl<'a> Memory<'a> {
    pub fn new(
        cpu: &'a Cpu,
        spare: &'a mut Vec<Buffer<'static>>,
        between_calls: &'a Mutex<Vec<Buffer<'static>>>,
    ) -> Self {
        let pool = between_calls.try_lock().map(|mut pool| std::mem::take(&mut *pool)).unwrap_or_default();
        Self { cpu, spare, pool, between_calls, budget: Budget::new(cpu.budget) }
    }

    pub fn peak(&self) -> usize {
        self.budget.peak()
    }

    /// The bytes of the free temporaries, which give way when the budget is short.
    fn pooled(&self) -> usize {
        self.pool.iter().map(room_in_bytes).sum()
    }

    /// A buffer that nothing shares, with arbitrary contents. The caller must write all of it before any is read.
    pub fn allocate(&mut self, ty: ScalarType, len: usize) -> Result<Buffer<'static>> {
        if len == 0 {
            return Ok(Buffer::empty(ty));
        }
        let charge = self.budget.charge(len.saturating_mul(ty.width()))?;
        let reused = take_tightest(self.spare, ty, len..=usize::MAX)
            .or_else(|| take_tightest(&mut self.pool, ty, len..=2 * len));
        let mut buffer = match reused {
            // SAFETY: kernels write every scalar, and only 0 and 1 to a buffer of `bool`.
            Some(buffer) => unsafe { buffer.recycle(ty, len) },
            None => {
                // Otherwise a state that grows in each round would leave all its old buffers here.
                take_tightest(&mut self.pool, ty, 0..=len);
                if self.pooled() > self.budget.left() {
                    self.pool.clear();
                }
                Buffer::zeroed(ty, len)?
            }
        };
        buffer.set_charge(Some(charge));
        if self.cpu.poisons {
            // SAFETY: 1 is a valid `bool`.
            unsafe { buffer.bytes_mut() }
                .into_iter()
                .for_each(|bytes| bytes.fill(if ty == ScalarType::Bool { 1 } else { 0x7f }));
        }
        Ok(buffer)
    }

    /// Takes back the memory of `datum`, unless something else still holds it.
    pub fn release(&mut self, datum: Datum) {
        match datum {
            Datum::Buffer(mut buffer) if buffer.room_for(buffer.ty()).is_some() => {
                buffer.set_charge(None);
                if self.pool.len() == POOL_SIZE {
                    self.pool.remove(0);
                }
                self.pool.extend(buffer.into_owned());
            }
            Datum::Descriptor(Descriptor::Ragged(segments)) => {
                let offsets = segments.buffer().cloned();
                drop(segments);
                offsets.into_iter().for_each(|offsets| self.release(Datum::Buffer(offsets)));
            }
            Datum::Descriptor(Descriptor::Subset(ranks)) => {
                let buffers = Arc::into_inner(ranks).into_iter().flat_map(|ranks| [ranks.words, ranks.before]);
                buffers.for_each(|buffer| self.release(Datum::Buffer(buffer)));
            }
            Datum::Several(data) => data.into_iter().for_each(|datum| self.release(datum)),
            _ => {}
        }
    }
}

impl Drop for Memory<'_> {
    /// Keeps the newest free buffers for the next call, but at most twice the memory that this one needed.
    fn drop(&mut self) {
        let mut excess = self.pooled().saturating_sub(2 * self.peak());
        self.pool.retain(|buffer| {
            let keep = excess == 0;
            excess = excess.saturating_sub(room_in_bytes(buffer));
            keep
        });
        if !self.pool.is_empty()
            && let Ok(mut pool) = self.between_calls.try_lock()
        {
            *pool = std::mem::take(&mut self.pool);
        }
    }
}

fn room_in_bytes(buffer: &Buffer) -> usize {
    buffer.room_for(buffer.ty()).unwrap_or(0) * buffer.ty().width()
}

/// Removes the smallest of the buffers whose room is within `wanted`.
fn take_tightest(
    buffers: &mut Vec<Buffer<'static>>,
    ty: ScalarType,
    wanted: std::ops::RangeInclusive<usize>,
) -> Option<Buffer<'static>> {
    let rooms = buffers.iter().enumerate().filter_map(|(index, buffer)| Some((buffer.room_for(ty)?, index)));
    let (_, index) = rooms.filter(|(room, _)| wanted.contains(room)).min()?;
    Some(buffers.remove(index))
}

/// The memory of the machine, or of the container if that has less.
pub(crate) fn machine_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if total == 0 { usize::MAX } else { total as usize }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_temporaries_give_way_to_stay_within_the_budget() {
        for (budget, pooled) in [(1600, 800), (1599, 0)] {
            let (cpu, mut spare, between_calls) = (Cpu::new().memory_budget(budget), Vec::new(), Mutex::default());
            let mut memory = Memory::new(&cpu, &mut spare, &between_calls);
            let wide = memory.allocate(ScalarType::U64, 100).unwrap();
            memory.release(Datum::Buffer(wide));
            let _narrow = memory.allocate(ScalarType::U8, 800).unwrap();
            assert_eq!(memory.pooled(), pooled);
        }
    }
}
