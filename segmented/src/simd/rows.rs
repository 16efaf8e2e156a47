//! The primitives on rows: which instance serves which type, and which schedule runs.

use super::counts::{count_one, of_counts};
use super::flags::Flags;
use super::flat;
use super::isa::Target;
use super::monoid::{self, Extreme, Monoid};
use super::schedule::Schedule;
use super::vector::{Vector, lanes, lanes_mut};
use super::{ExpandWithFn, Isa, RowTile, RowsFn, by_row, padded, windows};
use crate::{BinaryOp, Reduction, ScalarType};
use fearless_simd::{Simd, SimdFloat};

impl Isa {
    /// Reduces each row of a tile. An empty row gives the [identity](Reduction::identity), and integers wrap.
    pub fn reduce_rows(self, reduction: Reduction, ty: ScalarType) -> RowsFn {
        with_target!(self, S => reducers::<S>(reduction, ty).rows)
    }

    /// The bits of the reduction of `n` lanes, at least one, of a single row.
    pub fn reduce_one(self, reduction: Reduction, ty: ScalarType) -> fn(n: usize, x: &[u8]) -> u64 {
        with_target!(self, S => reducers::<S>(reduction, ty).one)
    }

    /// The inclusive scan of each row of a tile by `Sum`, `Min` or `Max`. Integers wrap.
    pub fn scan_rows(self, reduction: Reduction, ty: ScalarType) -> RowsFn {
        with_target!(self, S => scanners::<S>(reduction, ty).rows)
    }

    /// [`scan_rows`](Self::scan_rows) on `n` lanes of a single row.
    pub fn scan_one(self, reduction: Reduction, ty: ScalarType) -> fn(n: usize, x: &[u8], out: &mut [u8]) {
        with_target!(self, S => scanners::<S>(reduction, ty).one)
    }

    /// Copies each row's value, of `width` bytes, to the row's lanes.
    pub fn expand(self, width: usize) -> RowsFn {
        with_target!(self, S => match width {
            1 => |tile, per_row, out| {
                let expand = |x: &[u8], out: &mut [u8]| expand::<S, <S as Simd>::u32s>(tile, x, out);
                on_words(&widened(tile.rows(), per_row), (tile.elements(), out), u8::MAX, expand);
            },
            4 => expand::<S, <S as Simd>::u32s>,
            8 => expand::<S, <S as Simd>::u64s>,
            _ => panic!("no scalar has {width} bytes"),
        })
    }

    /// [`expand`](Self::expand) fused with the [`binary`](Self::binary) operation that takes it as second operand.
    /// There is one only for `Add`, `Sub`, `Mul` and `Div` of floats.
    pub fn expand_with(self, op: BinaryOp, ty: ScalarType) -> Option<ExpandWithFn> {
        with_target!(self, S => match ty {
            ScalarType::F32 => expand_with::<S, <S as Simd>::f32s>(op),
            ScalarType::F64 => expand_with::<S, <S as Simd>::f64s>(op),
            _ => None,
        })
    }

    /// The position of each lane in its row, as `u64`.
    pub fn index_in_row(self) -> fn(&RowTile, out: &mut [u8]) {
        with_target!(self, S => flat::index_in_row::<S>)
    }
}

struct Reducers {
    rows: RowsFn,
    one: fn(usize, &[u8]) -> u64,
}

struct Scanners {
    rows: RowsFn,
    one: fn(usize, &[u8], &mut [u8]),
}

/// Calls `$make!` with a vector type and the monoid on it that sums, or finds an extreme of, 32- or 64-bit `$ty`.
macro_rules! with_monoid {
    ($reduction:expr, $ty:expr, $make:ident) => {
        with_monoid!($reduction, $ty, $make: I32 u32s i32s, U32 u32s i32s, F32 f32s i32s, I64 u64s i64s, U64 u64s i64s, F64 f64s i64s)
    };
    ($reduction:expr, $ty:expr, $make:ident: $($type:ident $sums:ident $keys:ident),*) => {
        match ($reduction, $ty) {
            $(
                (Reduction::Sum, ScalarType::$type) => $make!(S::$sums, monoid::Sum),
                (Reduction::Min, ScalarType::$type) => $make!(S::$keys, Extreme::new(Reduction::Min, ScalarType::$type)),
                (Reduction::Max, ScalarType::$type) => $make!(S::$keys, Extreme::new(Reduction::Max, ScalarType::$type)),
            )*
            (reduction, ty) => panic!("there is no such primitive for {reduction:?} of {ty}"),
        }
    };
}

fn reducers<S: Target>(reduction: Reduction, ty: ScalarType) -> Reducers {
    use {Reduction::*, ScalarType::*};
    assert!(reduction.takes(ty), "{reduction:?} does not take {ty}");
    macro_rules! values {
        ($V:ty, $monoid:expr) => {
            Reducers {
                rows: |tile, x, out| reduce::<S, $V>($monoid, tile, x, out),
                one: |n, x| by_row::reduce_one::<S, $V>($monoid, n, x),
            }
        };
    }
    macro_rules! positions {
        ($V:ty, $extreme:expr, $ty:expr) => {
            Reducers {
                rows: |tile, x, out| {
                    (reducers::<S>($extreme, $ty).rows)(tile, x, out);
                    locate::<S, $V>(tile, x, out);
                },
                one: |n, x| by_row::locate_one::<S, $V>(n, x, (reducers::<S>($extreme, $ty).one)(n, x)),
            }
        };
        ($V:ty, $ty:expr) => {
            if reduction == ArgMin { positions!($V, Min, $ty) } else { positions!($V, Max, $ty) }
        };
    }
    macro_rules! bytes {
        ($reduction:expr, $kept:expr) => {
            Reducers {
                rows: |tile, x, out| reduce_bytes(reducers::<S>($reduction, U32).rows, $kept, tile, x, out),
                one: |n, x| {
                    let result = (reducers::<S>($reduction, U32).one)(n, bytemuck::cast_slice(&widened(n, x)));
                    $kept.map_or(result, |kept: u8| result & u64::from(kept))
                },
            }
        };
    }
    match (reduction, ty) {
        (Min, Bool) => Reducers {
            rows: |tile, x, out| {
                of_counts::<S, u8>(
                    tile,
                    x,
                    out,
                    #[inline(always)]
                    |count, len| (count == len).into(),
                )
            },
            one: |n, x| (count_one::<S>(n, x) == n as u64).into(),
        },
        (Max, Bool) => Reducers {
            rows: |tile, x, out| {
                of_counts::<S, u8>(
                    tile,
                    x,
                    out,
                    #[inline(always)]
                    |count, _| (count > 0).into(),
                )
            },
            one: |n, x| (count_one::<S>(n, x) > 0).into(),
        },
        (Min, U8) => bytes!(Min, Some(u8::MAX)),
        (Max, U8) => bytes!(Max, Some(u8::MAX)),
        (Sum, U8) => bytes!(Sum, Some(u8::MAX)),
        (Product, U8) => bytes!(Product, Some(u8::MAX)),
        (ArgMin, Bool | U8) => bytes!(ArgMin, None),
        (ArgMax, Bool | U8) => bytes!(ArgMax, None),
        (Product, I32 | U32) => values!(S::u32s, monoid::Product),
        (Product, I64 | U64) => values!(S::u64s, monoid::Product),
        (Product, F32) => values!(S::f32s, monoid::Product),
        (Product, F64) => values!(S::f64s, monoid::Product),
        (ArgMin | ArgMax, I32) => positions!(S::u32s, I32),
        (ArgMin | ArgMax, U32) => positions!(S::u32s, U32),
        (ArgMin | ArgMax, F32) => positions!(S::f32s, F32),
        (ArgMin | ArgMax, I64) => positions!(S::u64s, I64),
        (ArgMin | ArgMax, U64) => positions!(S::u64s, U64),
        (ArgMin | ArgMax, F64) => positions!(S::f64s, F64),
        _ => with_monoid!(reduction, ty, values),
    }
}

fn scanners<S: Target>(reduction: Reduction, ty: ScalarType) -> Scanners {
    macro_rules! values {
        ($V:ty, $monoid:expr) => {
            Scanners {
                rows: |tile, x, out| flat::scan::<S, $V>($monoid, &tile.flags::<S>(), tile.elements(), x, out),
                one: |n, x, out| flat::scan::<S, $V>($monoid, &Flags::ONE_ROW, n, x, out),
            }
        };
    }
    macro_rules! bytes {
        ($reduction:expr) => {
            Scanners {
                rows: |tile, x, out| {
                    let (n, scan) = (tile.elements(), scanners::<S>($reduction, ScalarType::U32).rows);
                    on_words(&widened(n, x), (n, out), u8::MAX, |x, out| scan(tile, x, out));
                },
                one: |n, x, out| {
                    let scan = scanners::<S>($reduction, ScalarType::U32).one;
                    on_words(&widened(n, x), (n, out), u8::MAX, |x, out| scan(n, x, out));
                },
            }
        };
    }
    match (reduction, ty) {
        (Reduction::Sum, ScalarType::U8) => bytes!(Reduction::Sum),
        (Reduction::Min, ScalarType::Bool | ScalarType::U8) => bytes!(Reduction::Min),
        (Reduction::Max, ScalarType::Bool | ScalarType::U8) => bytes!(Reduction::Max),
        _ => with_monoid!(reduction, ty, values),
    }
}

fn reduce<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let windows = &*tile.windows::<S>();
    match windows.width {
        None => flat::reduce(monoid, tile, x, out),
        Some(16) => windows::reduce::<S, V, 16>(monoid, (tile, windows), x, out),
        Some(32) => windows::reduce::<S, V, 32>(monoid, (tile, windows), x, out),
        Some(_) => windows::reduce_long::<S, V>(monoid, tile, x, out),
    }
}

fn locate<S: Target, V: Vector<S>>(tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let windows = &*tile.windows::<S>();
    match windows.width {
        None => flat::locate::<S, V>(tile, x, out),
        Some(16) => windows::locate::<S, V, 16>((tile, windows), x, out),
        Some(32) => windows::locate::<S, V, 32>((tile, windows), x, out),
        Some(_) => windows::locate::<S, V, 64>((tile, windows), x, out),
    }
}

fn expand<S: Target, V: Vector<S>>(tile: &RowTile, per_row: &[u8], out: &mut [u8]) {
    match tile.schedule::<S>() {
        Schedule::Flat => flat::expand::<S, V>(tile, per_row, out),
        Schedule::ByRow => by_row::expand::<S, V>(tile, per_row, out),
    }
}

fn expand_with<S: Target, V: Vector<S> + SimdFloat<S>>(op: BinaryOp) -> Option<ExpandWithFn> {
    macro_rules! of {
        ($op:tt) => {
            Some(|tile, x, per_row, out| match tile.schedule::<S>() {
                Schedule::Flat => flat::map_with_row::<S, V>(tile, (x, per_row, out), #[inline(always)] |a, b| a $op b),
                Schedule::ByRow => by_row::map_with_row::<S, V>(tile, (x, per_row, out), #[inline(always)] |a, b| a $op b),
            })
        };
    }
    match op {
        BinaryOp::Add => of!(+),
        BinaryOp::Sub => of!(-),
        BinaryOp::Mul => of!(*),
        BinaryOp::Div => of!(/),
        _ => None,
    }
}

/// Bytes have no instances of their own, and go through those for 32-bit words.
#[inline(never)]
fn widened(n: usize, x: &[u8]) -> Vec<u32> {
    lanes::<u8>(x, n).iter().map(|&byte| byte.into()).collect()
}

/// Runs `f` on words, and writes the `kept` bits of its `n` results as bytes.
fn on_words(x: &[u32], (n, out): (usize, &mut [u8]), kept: u8, f: impl FnOnce(&[u8], &mut [u8])) {
    let mut results = vec![0; padded(n)];
    f(bytemuck::cast_slice(x), bytemuck::cast_slice_mut(&mut results));
    narrow(&results[..n], kept, lanes_mut(out, n));
}

#[inline(never)]
fn narrow(words: &[u32], kept: u8, out: &mut [u8]) {
    out.iter_mut().zip(words).for_each(|(byte, &word)| *byte = word as u8 & kept);
}

/// `kept` is `None` if the results are positions.
#[inline(never)]
fn reduce_bytes(reduce_words: RowsFn, kept: Option<u8>, tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let words = widened(tile.elements(), x);
    match kept {
        Some(kept) => on_words(&words, (tile.rows(), out), kept, |x, out| reduce_words(tile, x, out)),
        None => reduce_words(tile, bytemuck::cast_slice(&words), out),
    }
}
