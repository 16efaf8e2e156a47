//! Checks that two versions of a program agree, and times them.

use crate::inputs::Inputs;
use flatwork::{PArray, Stored};
use std::hint::black_box;
use std::time::{Duration, Instant};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// The milliseconds that flatwork takes, and its peer.
pub type Times = Outcome<[f64; 2]>;

/// Makes inputs, and races on them.
pub type Contest = fn(&mut Inputs) -> Times;

const TURNS: usize = 3;
const TURN: Duration = Duration::from_millis(25);

/// Times both if their results agree.
pub fn race<T: Stored + Agree>(ours: impl Fn() -> flatwork::Result<PArray<T>>, theirs: impl Fn() -> Vec<T>) -> Times {
    check(&ours()?.to_vec(), &theirs())?;
    Ok(time(ours, theirs))
}

pub fn check<T: Agree>(ours: &T, theirs: &T) -> Outcome<()> {
    if ours.agrees(theirs) { Ok(()) } else { Err("the results differ".into()) }
}

/// The median time of each, with the freeing of its result. They take turns, so that a drifting machine slows both.
pub fn time<A, B>(mut ours: impl FnMut() -> A, mut theirs: impl FnMut() -> B) -> [f64; 2] {
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        take_turn(&mut samples[0], &mut || drop(black_box(ours())));
        take_turn(&mut samples[1], &mut || drop(black_box(theirs())));
    }
    samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    })
}

fn take_turn(samples: &mut Vec<f64>, run: &mut dyn FnMut()) {
    let began = Instant::now();
    while began.elapsed() < TURN {
        let call = Instant::now();
        run();
        samples.push(call.elapsed().as_secs_f64() * 1e3);
    }
}

/// Equal, but for the rounding of floats.
pub trait Agree {
    fn agrees(&self, other: &Self) -> bool;
}

macro_rules! agree {
    ($($T:ty),* => |$a:ident, $b:ident| $test:expr) => {$(
        impl Agree for $T {
            fn agrees(&self, $b: &Self) -> bool {
                let $a = self;
                $test
            }
        }
    )*};
}
agree!(u8, u32, i64, usize => |a, b| a == b);
agree!(f32, f64 => |a, b| a == b || (a - b).abs() <= 1e-4 * b.abs().clamp(1.0, 1e30));

impl<T: Agree> Agree for Vec<T> {
    fn agrees(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.agrees(b))
    }
}

impl<A: Agree, B: Agree> Agree for (A, B) {
    fn agrees(&self, other: &Self) -> bool {
        self.0.agrees(&other.0) && self.1.agrees(&other.1)
    }
}

impl<A: Agree, B: Agree, C: Agree> Agree for (A, B, C) {
    fn agrees(&self, other: &Self) -> bool {
        self.0.agrees(&other.0) && self.1.agrees(&other.1) && self.2.agrees(&other.2)
    }
}
