//! Scatters that replace, and scatters that add.

use crate::{Key, assert_same_bits, devices, hardware};
use fastrand::Rng;
use flatwork::prelude::*;
use flatwork::{Cuda, ErrorKind, Int, Num, compile};

/// Sizes, each with positions: all the same, all different, few, scattered, and with one favourite.
fn patterns(pairs: usize) -> Vec<(usize, Vec<u32>)> {
    let mut rng = Rng::with_seed(3);
    let mut pattern = |size: usize, position: fn(&mut Rng, usize, usize) -> usize| {
        (size, (0..pairs).map(|pair| position(&mut rng, pair, size) as u32).collect())
    };
    vec![
        pattern(3, |_, _, _| 1),
        pattern(pairs, |_, pair, size| size - 1 - pair),
        pattern(5, |rng, _, size| rng.usize(..size)),
        pattern(10 * pairs + 1, |rng, _, size| rng.usize(..size.div_ceil(11)) * 11),
        pattern(pairs / 2 + 1, |rng, _, size| if rng.bool() { size - 1 } else { rng.usize(..size) }),
    ]
}

fn sizes() -> Vec<usize> {
    [0, 1, 2500].into_iter().chain(hardware().map(|_| 300_000)).collect()
}

fn replaces<I: Int + Key + From<u32>, T: Key>() {
    let program = compile(|at: Arr<I>, new: Arr<T>, base: Arr<T>| at.zip(new).scatter(base)).unwrap();
    let mut rng = Rng::with_seed(5);
    for (name, cuda) in devices() {
        for (size, positions) in sizes().into_iter().flat_map(patterns) {
            let [new, base] =
                [positions.len(), size].map(|len| (0..len).map(|_| T::draw(&mut rng)).collect::<Vec<_>>());
            let mut expected = base.clone();
            positions.iter().zip(&new).for_each(|(&position, &x)| expected[position as usize] = x);
            let positions: Vec<_> = positions.into_iter().map(I::from).collect();
            assert_same_bits(program.run_on(&cuda, (positions, new, base)).unwrap().as_slice(), &expected, name);
        }
    }
}

#[test]
fn the_last_pair_wins() {
    replaces::<u32, f32>();
    replaces::<u64, i64>();
    replaces::<u32, bool>();
}

fn add<T: Num + Key>(cuda: &Cuda, positions: &[u32], numbers: &[T], size: usize) -> Vec<T> {
    let program = compile(|at: Arr<u32>, numbers: Arr<T>, size: Exp<usize>| at.zip(numbers).scatter_add(size)).unwrap();
    program.run_on(cuda, (positions, numbers, size)).unwrap().to_vec()
}

/// Whole numbers from `draw` sum exactly, once `convert` has made them into `T`.
fn sums_exactly<T: Num + Key>(draw: fn(&mut Rng, usize) -> i64, convert: fn(i64) -> T) {
    let mut rng = Rng::with_seed(9);
    for (name, cuda) in devices() {
        for (size, positions) in sizes().into_iter().flat_map(patterns) {
            let (mut sums, numbers): (_, Vec<_>) =
                (vec![0; size], (0..positions.len()).map(|pair| draw(&mut rng, pair)).collect());
            positions.iter().zip(&numbers).for_each(|(&position, x)| sums[position as usize] += x);
            let [numbers, sums] = [numbers, sums].map(|xs| xs.into_iter().map(convert).collect::<Vec<_>>());
            assert_same_bits(&add(&cuda, &positions, &numbers, size), &sums, name);
        }
    }
}

#[test]
fn integers_sum_exactly() {
    sums_exactly(|rng, pair| if pair < 80 { rng.i64(0..4) } else { 0 }, |x| x as u8);
    sums_exactly(|rng, _| rng.i64(-9999..9999), |x| x as i32);
    sums_exactly(|rng, _| rng.i64(-1 << 44..1 << 44), |x| x);
}

#[test]
fn floats_are_rounded_once() {
    sums_exactly(|rng, _| rng.i64(-1 << 23..1 << 23) << rng.u8(..10), |x| x as f32 / 1024.0);
    sums_exactly(|rng, _| rng.i64(-1 << 22..1 << 22) << rng.u8(..10), |x| x as f64 * 2f64.powi(960));
    sums_exactly(|rng, _| rng.i64(-9999..9999), |x| x as f64 * 5e-324);
}

#[test]
fn floats_of_every_magnitude_and_none() {
    let (infinity, nan, tiny) = (f64::INFINITY, f64::NAN, 2f64.powi(-90));
    let cases: [(&[f64], f64); 10] = [
        (&[-0.0], 0.0),
        (&[0.1], 0.1),
        (&[0.1, 0.2], 0.1 + 0.2),
        (&[1.0, -tiny, -1.0], -tiny),
        (&[-f64::MAX, 1e-300], -f64::MAX),
        (&[f64::MAX, f64::MAX], infinity),
        (&[1.0, infinity, -5.0, infinity], infinity),
        (&[-infinity, 2.0], -infinity),
        (&[infinity, -infinity], nan),
        (&[1.0, nan], nan),
    ];
    let (positions, numbers): (Vec<u32>, Vec<f64>) =
        cases.iter().zip(0..).flat_map(|(case, position)| case.0.iter().map(move |&x| (position, x))).unzip();
    for (name, cuda) in devices() {
        let sums = add(&cuda, &positions, &numbers, cases.len());
        assert_eq!(format!("{sums:?}"), format!("{:?}", cases.map(|case| case.1)), "{name}");
    }
}

#[test]
fn the_order_of_the_pairs_changes_no_bit() {
    let mut rng = Rng::with_seed(11);
    let mut pairs: Vec<_> =
        (0..3000).map(|_| (rng.u32(..7), (rng.f64() - 0.5) * 10f64.powi(rng.i32(-20..20)))).collect();
    let mut first = None;
    for (name, cuda) in devices() {
        rng.shuffle(&mut pairs);
        let (positions, numbers): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let sums = add(&cuda, &positions, &numbers, 7);
        assert_same_bits(&sums, first.get_or_insert(sums.clone()), name);
    }
}

#[test]
fn twenty_million_ones_make_twenty_million() {
    let Some(cuda) = hardware() else { return };
    assert_eq!(add(&cuda, &vec![1; 20_000_000], &vec![1f32; 20_000_000], 2), [0.0, 2e7]);
}

#[test]
fn a_position_out_of_range_is_an_error() {
    let replace = compile(|at: Arr<u64>| at.zip(at).scatter(repeat(0u64, 100))).unwrap();
    let add = compile(|at: Arr<u64>| at.map(|at| (at, 1f32)).scatter_add(100)).unwrap();
    for (name, cuda) in devices() {
        for wrong in [100, 1 << 32, u64::MAX] {
            let errors =
                [replace.run_on(&cuda, &[3, wrong, 5]).unwrap_err(), add.run_on(&cuda, &[3, wrong]).unwrap_err()];
            assert_eq!(errors.map(|error| error.kind()), [ErrorKind::OutOfBounds; 2], "{name}");
        }
    }
}
