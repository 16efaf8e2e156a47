//! Register allocation: a linear scan, so that a kernel of any length works in a few tiles of memory.

use super::code::{Reg, Registers};
use flatwork_segmented::ScalarType;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Records when each register is first and last touched.
#[derive(Default)]
pub(super) struct Lifetimes {
    registers: Vec<Lifetime>,
    now: u32,
}

struct Lifetime {
    ty: ScalarType,
    first: u32,
    last: u32,
}

impl Lifetimes {
    /// A register that the next instruction writes.
    pub fn add(&mut self, ty: ScalarType) -> Reg {
        self.registers.push(Lifetime { ty, first: self.now, last: self.now });
        Reg(self.registers.len() as u32 - 1)
    }

    /// A register that is written before the first instruction.
    pub fn add_preset(&mut self, ty: ScalarType) -> Reg {
        let reg = self.add(ty);
        self.registers[reg.0 as usize].first = 0;
        reg
    }

    /// The number of instructions so far.
    pub fn now(&self) -> u32 {
        self.now
    }

    /// Notes that a register may be written as early as the instruction `first`.
    pub fn written_at(&mut self, reg: Reg, first: u32) {
        let lifetime = &mut self.registers[reg.0 as usize];
        lifetime.first = first.min(lifetime.first);
    }

    /// Gives a register memory of its own throughout.
    pub fn pin(&mut self, reg: Reg) {
        let lifetime = &mut self.registers[reg.0 as usize];
        (lifetime.first, lifetime.last) = (0, u32::MAX);
    }

    pub fn ty(&self, reg: Reg) -> ScalarType {
        self.registers[reg.0 as usize].ty
    }

    /// Ends an instruction, which reads or writes `regs`.
    pub fn advance(&mut self, regs: impl IntoIterator<Item = Reg>) {
        for reg in regs {
            let last = &mut self.registers[reg.0 as usize].last;
            *last = self.now.max(*last);
        }
        self.now += 1;
    }

    pub fn allocate(self) -> Registers {
        let mut by_start: Vec<_> = self.registers.iter().enumerate().collect();
        by_start.sort_by_key(|(_, lifetime)| lifetime.first);
        let (mut homes, mut home_count) = (vec![0; by_start.len()], 0);
        let (mut busy, mut free) = (BinaryHeap::<Reverse<(u32, u32)>>::new(), Vec::new());
        for (reg, lifetime) in by_start {
            while busy.peek().is_some_and(|Reverse((last, _))| *last < lifetime.first) {
                free.extend(busy.pop().map(|Reverse((_, home))| home));
            }
            homes[reg] = free.pop().unwrap_or_else(|| {
                home_count += 1;
                home_count as u32 - 1
            });
            busy.push(Reverse((lifetime.last, homes[reg])));
        }
        Registers { types: self.registers.iter().map(|lifetime| lifetime.ty).collect(), homes, home_count }
    }
}
