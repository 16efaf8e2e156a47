//! Conversions between scalar types. The compiler vectorises them, since the lanes change width.

use super::isa::Target;
use super::map::blocks_mut;
use super::vector::{lanes, lanes_mut};
use super::{BLOCK, Isa, Lanes, MapFn};
use crate::ScalarType;
use bytemuck::Pod;

impl Isa {
    /// Converts to a number, and fails where that cannot hold the value. A float is truncated to an integer.
    pub fn cast(self, from: ScalarType, to: ScalarType) -> MapFn {
        with_target!(self, S => conversions::<S>(from, to).checked)
    }

    /// Converts between integers as `as` does.
    pub fn narrow(self, from: ScalarType, to: ScalarType) -> MapFn {
        assert!(!from.is_float() && to.is_int(), "{from} does not narrow to {to}");
        with_target!(self, S => conversions::<S>(from, to).wrapping)
    }
}

struct Conversions {
    checked: MapFn,
    wrapping: MapFn,
}

fn conversions<S: Target>(from: ScalarType, to: ScalarType) -> Conversions {
    macro_rules! from {
        ($A:ty) => {
            match to {
                ScalarType::Bool => panic!("nothing is cast to bool"),
                ScalarType::U8 => between::<S, $A, u8>(),
                ScalarType::I32 => between::<S, $A, i32>(),
                ScalarType::U32 => between::<S, $A, u32>(),
                ScalarType::I64 => between::<S, $A, i64>(),
                ScalarType::U64 => between::<S, $A, u64>(),
                ScalarType::F32 => between::<S, $A, f32>(),
                ScalarType::F64 => between::<S, $A, f64>(),
            }
        };
    }
    match from {
        ScalarType::Bool | ScalarType::U8 => from!(u8),
        ScalarType::I32 => from!(i32),
        ScalarType::U32 => from!(u32),
        ScalarType::I64 => from!(i64),
        ScalarType::U64 => from!(u64),
        ScalarType::F32 => from!(f32),
        ScalarType::F64 => from!(f64),
    }
}

fn between<S: Target, A: Convert<B>, B: Pod>() -> Conversions {
    Conversions {
        checked: |n, args, out| match convert::<S, A, B>(n, args[0], out) {
            [] => None,
            suspects => suspects.iter().take(n).position(|x| !x.convert().1),
        },
        wrapping: |n, args, out| {
            convert::<S, A, B>(n, args[0], out);
            None
        },
    }
}

/// Converts every lane. Returns the operand if some lane of it, which may be padding, does not fit.
#[inline(never)]
fn convert<'a, S: Target, A: Convert<B>, B: Pod>(n: usize, arg: Lanes<'a>, out: &mut [u8]) -> &'a [A] {
    let distinct = if arg.uniform { n.min(BLOCK) } else { n };
    let (from, to) = (lanes::<A>(arg.bytes, distinct), lanes_mut::<B>(out, distinct));
    let all_fit = vectorized!(S, _ => {
        let mut all_fit = true;
        // A length that is plainly whole blocks spares the compiler a loop for the remainder.
        for lane in 0..from.len().min(to.len()) / BLOCK * BLOCK {
            let (converted, fits) = from[lane].convert();
            to[lane] = converted;
            all_fit &= fits;
        }
        all_fit
    });
    if let (true, [first, rest @ ..]) = (arg.uniform, blocks_mut::<B>(out, n)) {
        rest.fill(*first);
    }
    if all_fit { &[] } else { from }
}

trait Convert<B>: Pod {
    /// The value as a `B`, and whether it fits.
    fn convert(self) -> (B, bool);
}

macro_rules! conversions {
    ([$($A:ty),*] => $targets:tt, $x:ident => $body:expr) => { $(conversions!($A => $targets, $x => $body);)* };
    ($A:ty => [$($B:ty),*], $x:ident => $body:expr) => {$(
        impl Convert<$B> for $A {
            #[inline(always)]
            fn convert(self) -> ($B, bool) {
                type To = $B;
                let $x = self;
                $body
            }
        }
    )*};
}
conversions!([u8, i32, u32, i64, u64, f32, f64] => [f32, f64], x => (x as To, true));
conversions!([u8, i32, u32, i64, u64] => [u8, i32, u32, i64, u64], x => {
    // The value must come back unchanged, and not by a change of sign each way.
    (x as To, (x as To as Self == x) & ((x as To > 0) == (x > 0)))
});
conversions!([f32, f64] => [u8, i32, u32, i64, u64], x => {
    // Both bounds are zero or powers of two, so they are exact, as is the difference where it is near -1.
    let fits = (x - To::MIN as Self > -1.0) & (x < (To::MAX / 2 + 1) as Self * 2.0);
    // SAFETY: the truncated value is in range. The saturating `as` is not vectorised.
    (unsafe { if fits { x } else { 0.0 }.to_int_unchecked::<To>() }, fits)
});
