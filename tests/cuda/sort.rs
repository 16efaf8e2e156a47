//! Sorts within rows.

use crate::{Key, assert_same_bits, devices, hardware};
use fastrand::Rng;
use flatwork::prelude::*;
use flatwork::{Cuda, Ordered, compile};
use std::any::type_name;

/// Both `sort` and `argsort` agree with the standard library's stable sort.
#[track_caller]
fn check<T: Key + Ordered>(name: &str, cuda: &Cuda, rows: &PArray<Vec<T>>) {
    let (mut sorted, mut positions) = (Vec::new(), Vec::new());
    for row in rows.iter() {
        let mut numbered: Vec<_> = row.into_iter().zip(0u64..).collect();
        numbered.sort_by(|a, b| a.0.sort_order(&b.0));
        sorted.extend(numbered.iter().map(|pair| pair.0));
        positions.extend(numbered.iter().map(|pair| pair.1));
    }
    let what = |verb| format!("{verb} of {} rows of {}, {name}", rows.len(), type_name::<T>());
    let sort = compile(|rows: Arr<Vec<T>>| rows.map(|row| row.sort())).unwrap();
    assert_same_bits(sort.run_on(cuda, rows).unwrap().concat().as_slice(), &sorted, &what("sort"));
    let argsort = compile(|rows: Arr<Vec<T>>| rows.map(|row| row.argsort())).unwrap();
    let actual: Vec<_> = argsort.run_on(cuda, rows).unwrap().concat().iter().map(|at| at as u64).collect();
    assert_same_bits(&actual, &positions, &what("argsort"));
}

fn rows_of<T: Key>(lengths: &[usize], mut draw: impl FnMut(&mut Rng) -> T) -> PArray<Vec<T>> {
    let mut rng = Rng::with_seed(lengths.len() as u64);
    let values: Vec<T> = (0..lengths.iter().sum()).map(|_| draw(&mut rng)).collect();
    PArray::from_lengths(lengths.to_vec(), values).unwrap()
}

/// A heavy tail, with many empty rows.
fn skewed(rows: usize, longest: usize) -> Vec<usize> {
    let mut rng = Rng::with_seed(7);
    (0..rows).map(|_| ((4.0 * (rng.f64().powf(-0.7) - 1.0)) as usize).min(longest)).collect()
}

/// Row lengths that reach the merges, and ones that reach the radix sort.
fn long_lengths(name: &str) -> [Vec<usize>; 2] {
    match name {
        "stressed" => [vec![3, 17, 0, 128, 129, 16, 290], vec![40, 5, 530, 0, 17]],
        _ => [vec![3, 2049, 0, 600, 4500], vec![70, 2100]],
    }
}

fn every_path<T: Key + Ordered>() {
    for (name, cuda) in devices() {
        check(name, &cuda, &rows_of(&skewed(100, 16), T::draw));
        long_lengths(name).iter().for_each(|lengths| check(name, &cuda, &rows_of(lengths, T::draw)));
    }
    if let Some(cuda) = hardware() {
        let lengths = [skewed(20_000, 100_000), vec![1_500_000, 0, 140_000]].concat();
        check("large", &cuda, &rows_of(&lengths, T::draw));
        check("large", &cuda, &rows_of(&lengths[..20_000], T::draw));
    }
}

macro_rules! every_type {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            every_path::<$ty>();
        }
    )*};
}
every_type!(bools: bool, bytes: u8, i32s: i32, u32s: u32, i64s: i64, u64s: u64, f32s: f32, f64s: f64);

fn ordinary(rng: &mut Rng) -> f32 {
    rng.f32() * 8.0 - 4.0
}

#[test]
fn rows_on_either_side_of_each_size_of_network() {
    let lengths: Vec<_> =
        (1..=11).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]).chain([769, 1537]).collect();
    if let Some((name, cuda)) = devices().first() {
        check(name, cuda, &rows_of(&lengths, ordinary));
        check(name, cuda, &rows_of(&lengths, f32::draw));
    }
}

#[test]
fn tiles_that_are_full_of_one_class() {
    let Some((name, cuda)) = devices().into_iter().next() else { return };
    // Tiles have their full size once there is one for each multiprocessor.
    let steps = if hardware().is_some() { 600_000 } else { 9_000 };
    for length in [0, 1, 2, 9, 17, 33, 65, 129, 257] {
        let lengths = [vec![2047, 2048], vec![length; steps / (length + 1)]].concat();
        check(name, &cuda, &rows_of(&lengths, ordinary));
    }
}

#[test]
fn a_radix_sort_skips_the_bytes_that_never_vary() {
    for (name, cuda) in devices() {
        for mask in [0, 0x1f, 0x300, 0x1_0000_00ff, 0x0300_0000_ff00_0100] {
            let lengths = if name == "stressed" { vec![310, 20] } else { vec![hardware().map_or(2500, |_| 1_200_000)] };
            check(name, &cuda, &rows_of(&lengths, |rng| rng.u64(..) & mask | 0x8000_0040_0000_0000));
        }
    }
}

#[test]
fn a_radix_sort_of_pieces_with_several_tiles() {
    if let Some((name, cuda)) = devices().first() {
        // Bytes need one pass, so they soon leave the merges.
        check(name, cuda, &rows_of(&[9, hardware().map_or(150_001, |_| 4_000_001)], u8::draw));
    }
}

#[test]
fn rows_with_nothing_in_them() {
    for (name, cuda) in devices() {
        for lengths in [&[][..], &[0; 40], &[0, 0, 1, 0], &[0, 40, 0]] {
            check(name, &cuda, &rows_of(lengths, f32::draw));
        }
    }
}

#[test]
fn regular_rows() {
    for (name, cuda) in devices() {
        let shapes: &[_] = match name {
            "stressed" => &[(40, 1), (30, 2), (5, 16), (3, 17), (2, 150), (2, 520)],
            _ => &[(700, 2), (70, 64), (2, 2048), (2, 2049)],
        };
        for &(rows, width) in shapes {
            check(name, &cuda, &PArray::regular(rows_of(&[rows * width], f32::draw).concat(), width).unwrap());
        }
    }
}

#[test]
fn slices_of_wide_offsets_keep_their_own_long_rows() {
    for (name, cuda) in devices() {
        let narrow = rows_of(&long_lengths(name).concat(), f32::draw);
        let wide = PArray::from_offsets(narrow.offsets::<u64>().unwrap(), narrow.concat()).unwrap();
        for slice in [wide.slice(1..5), wide.slice(2..6), wide.slice(1..5), wide.slice(4..)] {
            check(name, &cuda, &slice);
        }
    }
}

#[test]
fn rows_that_a_branch_has_chosen() {
    let sort = |rows: Arr<Vec<i32>>| rows.map(|row| cond((row.len() % 3).eq(0), || row, || row.sort()));
    let program = compile(sort).unwrap();
    for (name, cuda) in devices() {
        let rows = rows_of(&[skewed(50, 40), long_lengths(name).concat()].concat(), i32::draw);
        assert_eq!(program.run_on(&cuda, &rows).unwrap().to_vec(), program.run(&rows).unwrap().to_vec(), "{name}");
    }
}

#[test]
fn one_row_of_many_millions() {
    let Some(cuda) = hardware() else { return };
    // An odd multiplier permutes the numbers below a power of two.
    let (len, argsort) = (1 << 25, compile(|keys: Arr<u32>| (keys.sort(), keys.argsort())).unwrap());
    let keys: Vec<u32> = (0..len).map(|i: u32| i.wrapping_mul(0x9e37_79b1) % len).collect();
    let (sorted, positions) = argsort.run_on(&cuda, &keys).unwrap();
    assert!(sorted.as_slice().iter().copied().eq(0..len));
    assert!(positions.as_slice().iter().map(|&position| keys[position]).eq(0..len));
}
