//! The registers of one level of a nest, on one thread.

use super::code::{Reg, Registers};
use bytemuck::{Pod, Zeroable};
use flatwork_segmented::simd::{BLOCK, Isa, Lanes, MAX_TILE, MapFn, RowTile, copy_run, padded};
use flatwork_segmented::{Buffer, ScalarValue};
use std::cell::RefCell;

/// The lanes that a register has beyond its tile, so that a nest can take a padded tile from any of its rows on.
pub(super) const MARGIN: usize = BLOCK;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

// SAFETY: it is 64 bytes with no padding, and any bytes are valid.
unsafe impl Zeroable for CacheLine {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for CacheLine {}

/// The memory of one register.
#[derive(Default)]
pub(super) struct Home(Box<[CacheLine]>);

impl Home {
    fn new() -> Self {
        Self(vec![CacheLine::zeroed(); (MAX_TILE + MARGIN) * 8 / 64].into())
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// What a frame leaves for the next.
#[derive(Default)]
struct Storage<'a> {
    homes: Vec<Home>,
    contents: Vec<Contents<'a>>,
}

impl Storage<'_> {
    #[inline]
    fn with_homes(count: usize) -> Self {
        let mut storage = STORAGE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if storage.homes.len() < count {
            storage.homes.resize_with(count, Home::new);
        }
        storage
    }

    #[inline]
    fn give_back(mut self) {
        self.contents.clear();
        // This keeps the allocation, and forgets the lifetime.
        let contents = self.contents.into_iter().map(|_| Contents::default()).collect();
        STORAGE.with_borrow_mut(|stack| stack.push(Storage { homes: self.homes, contents }));
    }
}

thread_local! {
    // Stacks, since nests nest, and a thread that waits for one task may start another.
    static STORAGE: RefCell<Vec<Storage<'static>>> = const { RefCell::new(Vec::new()) };
    static ROW_TILES: RefCell<Vec<RowTile>> = const { RefCell::new(Vec::new()) };
}

/// Runs `f` with one of this thread's row tiles.
pub(super) fn with_row_tile<R>(f: impl FnOnce(&mut RowTile) -> R) -> R {
    let mut tile = ROW_TILES.with_borrow_mut(Vec::pop).unwrap_or_default();
    let result = f(&mut tile);
    ROW_TILES.with_borrow_mut(|tiles| tiles.push(tile));
    result
}

/// Runs `f` with a tile of scratch memory.
pub(super) fn with_scratch<R>(f: impl FnOnce(&mut [u8]) -> R) -> R {
    let mut storage = Storage::with_homes(1);
    let result = f(storage.homes[0].bytes_mut());
    storage.give_back();
    result
}

#[derive(Clone, Copy, Default)]
struct Contents<'a> {
    /// The lanes are in someone else's memory, which saves a copy.
    borrowed: Option<&'a [u8]>,
    is_uniform: bool,
    /// It holds the sum of each row, since nothing else is wanted of its lanes.
    is_summed: bool,
}

pub(super) struct Frame<'a> {
    registers: &'a Registers,
    homes: Vec<Home>,
    contents: Vec<Contents<'a>>,
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        // A panic may have left a register without its memory.
        if !self.contents.is_empty() && !std::thread::panicking() {
            Storage { homes: std::mem::take(&mut self.homes), contents: std::mem::take(&mut self.contents) }
                .give_back();
        }
    }
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(registers: &'a Registers) -> Self {
        let Storage { homes, mut contents } =
            if registers.types.is_empty() { Storage::default() } else { Storage::with_homes(registers.home_count) };
        contents.resize(registers.types.len(), Contents::default());
        Self { registers, homes, contents }
    }

    #[inline]
    fn home(&self, reg: Reg) -> usize {
        self.registers.homes[reg.0 as usize] as usize
    }

    #[inline]
    pub fn width(&self, reg: Reg) -> usize {
        self.registers.types[reg.0 as usize].width()
    }

    #[inline]
    pub fn lanes(&self, reg: Reg) -> Lanes<'_> {
        let Contents { borrowed, is_uniform, .. } = self.contents[reg.0 as usize];
        Lanes { bytes: borrowed.unwrap_or_else(|| self.homes[self.home(reg)].bytes()), uniform: is_uniform }
    }

    /// The lanes of a register that is [dense](Self::make_dense).
    #[inline]
    pub fn bytes(&self, reg: Reg) -> &[u8] {
        debug_assert!(!self.lanes(reg).uniform);
        self.lanes(reg).bytes
    }

    /// Runs an element-wise primitive on `len` lanes of `args`.
    #[inline(always)]
    pub fn apply(&self, f: MapFn, len: usize, args: &[Reg], out: &mut [u8]) -> Option<usize> {
        match *args {
            [a] => f(len, &[self.lanes(a)], out),
            [a, b] => f(len, &[self.lanes(a), self.lanes(b)], out),
            [a, b, c] => f(len, &[self.lanes(a), self.lanes(b), self.lanes(c)], out),
            _ => unreachable!("a primitive has one to three operands"),
        }
    }

    pub fn get(&self, reg: Reg, lane: usize) -> ScalarValue {
        let (Lanes { bytes, uniform }, ty) = (self.lanes(reg), self.registers.types[reg.0 as usize]);
        let lane = if uniform { 0 } else { lane };
        let bits = match ty.width() {
            1 => bytes[lane].into(),
            4 => bytemuck::pod_read_unaligned::<u32>(&bytes[4 * lane..][..4]).into(),
            _ => bytemuck::pod_read_unaligned(&bytes[8 * lane..][..8]),
        };
        ScalarValue::from_bits(ty, bits)
    }

    /// Lends out the memory of `reg`, which holds whatever is written there once it is [put back](Self::put).
    #[inline]
    pub fn take(&mut self, reg: Reg) -> Home {
        self.contents[reg.0 as usize] = Contents::default();
        let home = self.home(reg);
        std::mem::take(&mut self.homes[home])
    }

    #[inline]
    pub fn put(&mut self, reg: Reg, memory: Home) {
        let home = self.home(reg);
        // What it replaces has no memory to free.
        std::mem::forget(std::mem::replace(&mut self.homes[home], memory));
    }

    /// Lets `f` write `reg` while it reads the other registers.
    #[inline(always)]
    pub fn write<R>(&mut self, reg: Reg, f: impl FnOnce(&Self, &mut [u8]) -> R) -> R {
        let mut memory = self.take(reg);
        let result = f(self, memory.bytes_mut());
        self.put(reg, memory);
        result
    }

    #[inline]
    pub fn set_uniform(&mut self, isa: Isa, reg: Reg, value: ScalarValue) {
        self.write(reg, |_, out| isa.fill(value.ty().width())(BLOCK, value.bits(), out));
        self.contents[reg.0 as usize].is_uniform = true;
    }

    /// Says that what was just written to `reg` is not its lanes, but their sum in each row.
    #[inline]
    pub fn mark_summed(&mut self, reg: Reg) {
        self.contents[reg.0 as usize].is_summed = true;
    }

    #[inline]
    pub fn is_summed(&self, reg: Reg) -> bool {
        self.contents[reg.0 as usize].is_summed
    }

    /// Moves the lanes of `from`, which are its own, to the register `to` of another frame. Nothing is copied.
    #[inline]
    pub fn hand_over(&mut self, from: Reg, other: &mut Frame, to: Reg) {
        let (ours, theirs) = (self.take(from), other.take(to));
        self.put(from, theirs);
        other.put(to, ours);
    }

    /// Makes `reg` stand for `lanes`, which have their padding and margin.
    #[inline]
    pub fn borrow(&mut self, reg: Reg, lanes: Lanes<'a>) {
        self.contents[reg.0 as usize] =
            Contents { borrowed: Some(lanes.bytes), is_uniform: lanes.uniform, is_summed: false };
    }

    /// Makes `reg` hold `len` scalars of `buffer` from `start`: in place, unless they are too near its end.
    #[inline]
    pub fn load(&mut self, reg: Reg, buffer: &'a Buffer, start: usize, len: usize) {
        let width = buffer.ty().width();
        let rest = &buffer.bytes()[start.min(buffer.len()) * width..];
        if rest.len() >= (padded(len) + MARGIN) * width {
            self.borrow(reg, Lanes { bytes: rest, uniform: false });
        } else {
            self.write(reg, |_, out| copy_run(rest, width, 0, &mut out[..len * width]));
        }
    }

    /// Copies `len` lanes of a dense register to another.
    pub fn copy(&mut self, from: Reg, to: Reg, len: usize) {
        let bytes = len * self.width(from);
        self.write(to, |frame, out| out[..bytes].copy_from_slice(&frame.bytes(from)[..bytes]));
    }

    /// Gives a uniform register its own `len` lanes.
    #[inline]
    pub fn make_dense(&mut self, isa: Isa, reg: Reg, len: usize) {
        if self.contents[reg.0 as usize].is_uniform {
            let value = self.get(reg, 0);
            self.write(reg, |_, out| isa.fill(value.ty().width())(len, value.bits(), out));
        }
    }
}
