//! What is particular to the CUDA back end. They run if `FLATWORK_CUDA` is set.

#![cfg(feature = "cuda")]

mod kernels;
mod limits;
mod nests;
mod products;
mod scatter;
mod sort;

use fastrand::Rng;
use flatwork::prelude::IntoStaged;
use flatwork::{Arg, Cuda, Element, HostOf, OfArg, Scalar, compile};
use std::cmp::Ordering;

/// The device as users have it, and then with tiles so small that short rows take every path.
fn devices() -> Vec<(&'static str, Cuda)> {
    let open = || Cuda::new(0).unwrap();
    std::env::var_os("FLATWORK_CUDA").map_or(Vec::new(), |_| vec![("plain", open()), ("stressed", open().stressed())])
}

/// The device, unless it is the stand-in, which is too slow for large inputs.
fn hardware() -> Option<Cuda> {
    let is_real = std::env::var_os("FLATWORK_CUDA").is_some() && std::env::var_os("STAND_IN_BUILD").is_none();
    is_real.then(|| Cuda::new(0).unwrap())
}

/// The GPU gives what the CPU does, be that a result or an error.
#[track_caller]
fn agree<A: Arg + Clone, R: IntoStaged>(cuda: &Cuda, setting: &str, input: A, program: impl Fn(OfArg<A>) -> R)
where
    HostOf<R::Element>: PartialEq,
{
    let program = compile::<fn(OfArg<A>) -> R, _>(program).unwrap();
    match (program.run_on(cuda, input.clone()), program.run(input)) {
        (Ok(got), Ok(expected)) => assert!(got == expected, "{setting}"),
        (got, expected) => assert_eq!(format!("{:?}", got.err()), format!("{:?}", expected.err()), "{setting}"),
    }
}

/// A scalar that can be drawn at random and compared bit for bit.
trait Key: Scalar + Element<Host = Self> + Copy {
    const EDGES: &[Self];
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    /// Any value at all, with many ties and many of the edges.
    fn draw(rng: &mut Rng) -> Self {
        match rng.u8(..8) {
            0 => *rng.choice(Self::EDGES).unwrap(),
            1 | 2 => Self::from_bits(rng.u64(..4).wrapping_mul(0x4567_89ab_4def_0123)),
            _ => Self::from_bits(rng.u64(..)),
        }
    }

    fn sort_order(&self, other: &Self) -> Ordering {
        let is_nan = |x: &Self| x.partial_cmp(x).is_none();
        self.partial_cmp(other).unwrap_or_else(|| is_nan(self).cmp(&is_nan(other)))
    }
}

macro_rules! keys {
    ($($ty:ty: $edges:expr, $from:expr, $to:expr;)*) => {$(
        impl Key for $ty {
            const EDGES: &[Self] = &$edges;
            fn from_bits(bits: u64) -> Self { $from(bits) }
            fn bits(self) -> u64 { $to(self) }
        }
    )*};
}
keys! {
    bool: [false, true], |bits| bits % 2 == 1, u64::from;
    u8: [0, u8::MAX], |bits| bits as u8, u64::from;
    i32: [i32::MIN, -1, 0, i32::MAX], |bits| bits as i32, |x| x as u64;
    u32: [0, u32::MAX], |bits| bits as u32, u64::from;
    i64: [i64::MIN, -1, 0, i64::MAX], |bits| bits as i64, |x| x as u64;
    u64: [0, u64::MAX], u64::from, u64::from;
    f32: [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, -f32::INFINITY, 1e-45, -1e-45],
        |bits| f32::from_bits(bits as u32), |x: f32| x.to_bits().into();
    f64: [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, -f64::INFINITY, 5e-324, -5e-324], f64::from_bits, f64::to_bits;
}

#[track_caller]
fn assert_same_bits<T: Key>(actual: &[T], expected: &[T], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    if let Some(at) = actual.iter().zip(expected).position(|(a, e)| a.bits() != e.bits()) {
        panic!("{what}: {:?} is not {:?}, at {at} of {}", actual[at], expected[at], actual.len());
    }
}
