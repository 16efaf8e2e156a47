//! Hashes and random numbers. Statistical bounds are five standard deviations wide, or as rarely passed by chance.

use crate::check::{check, outcomes};
use flatwork::{Reference, compile, eval, prelude::*};
use std::collections::BTreeMap;
use std::f64::consts::PI;

const SAMPLES: u32 = 100_000;

fn sample(draw: impl Fn(Exp<u32>) -> Exp<f64>) -> Vec<f64> {
    eval(SAMPLES, |n| range(n).map(&draw)).unwrap().into_vec()
}

/// Pearson's test that each of `bins` values is equally likely.
#[track_caller]
fn assert_even<T: Ord>(values: impl IntoIterator<Item = T>, bins: usize) {
    let mut counts = BTreeMap::new();
    values.into_iter().for_each(|value| *counts.entry(value).or_insert(0.0) += 1.0);
    assert_eq!(counts.len(), bins);
    let (expected, freedom) = (counts.values().sum::<f64>() / bins as f64, bins as f64 - 1.0);
    let chi_squared: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    assert!((chi_squared - freedom).abs() < 5.0 * (2.0 * freedom).sqrt(), "χ² is {chi_squared} for {bins} bins");
}

#[test]
fn the_hash_of_a_counter_is_splitmix64() {
    check(3, |n| range(n).map(hash), vec![0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f]);
}

#[test]
fn equal_keys_hash_alike_and_others_do_not() {
    let distinct = |hashes: Arr<u64>| hashes.unique().len();
    check(&[0.0, -0.0, f64::NAN, -f64::NAN, 1.0, -1.0, 0.5], |xs| distinct(xs.map(hash)), 5);
    check(-3, |x| hash(x).eq(hash(x.cast::<i64>())) & hash(-x).eq(hash(3u8)), true);
    check(40, |n| distinct(range(n).flat_map(|i| range(n).map(|j| hash((i - 20, (j, i.lt(j))))))), 1600);
}

#[test]
fn each_bit_of_a_key_flips_each_bit_of_its_hash_half_the_time() {
    let flipped = |bit: Exp<u64>| range(400).map(|i| hash((7, i)) ^ hash((7, i ^ (1 << bit))));
    for differences in eval(64, |bits| range(bits).map(flipped)).unwrap().iter() {
        for bit in 0..64 {
            // For a low bit of the key, each pair comes up twice.
            let flips = differences.iter().filter(|&difference| difference >> bit & 1 == 1).count();
            assert!((130..=270).contains(&flips), "bit {bit} flips {flips} times of 400");
        }
    }
}

#[test]
fn random_numbers_are_uniform_and_independent() {
    let (xs, ys) = (sample(|i| random(1, i)), sample(|i| random::<f32>(2, i).cast()));
    assert!(xs.iter().chain(&ys).all(|x| (0.0..1.0).contains(x)));
    let cell = |x: &f64, y: &f64| ((x * 16.0) as u8, (y * 16.0) as u8);
    assert_even(xs.iter().zip(&ys).map(|(x, y)| cell(x, y)), 256);
    assert_even(xs.chunks(2).map(|next| cell(&next[0], &next[1])), 256);
    assert_even(xs.iter().map(|x| (x * 2f64.powi(53)) as u64 % 256), 256);
}

#[test]
fn normal_numbers_have_the_normal_distribution() {
    let quantiles = sample(|i| 0.5 + 0.5 * (random_normal::<f64>(1, i) / 2f64.sqrt()).erf());
    assert_even(quantiles.iter().map(|q| (q * 200.0) as u8), 200);
    let uniform = sample(|i| random(1, i));
    assert_even(quantiles.iter().zip(&uniform).map(|(q, x)| ((q * 8.0) as u8, (x * 8.0) as u8)), 64);
}

#[test]
fn normal_numbers_are_the_box_muller_transform_to_rounding() {
    let draw = |name: &[u8; 8]| sample(|i| random(1, (i, u64::from_be_bytes(*name))));
    let odd = |x: f64| ((x * 2f64.powi(53)) as u64 | 1) as f64 / 2f64.powi(53);
    for ((u, v), actual) in draw(b"  radius").into_iter().zip(draw(b"   angle")).zip(sample(|i| random_normal(1, i))) {
        let expected = (-2.0 * odd(u).ln()).sqrt() * (PI * (odd(v) - 0.5)).sin();
        assert!((actual / expected - 1.0).abs() < 1e-14, "{actual} is not {expected}");
    }
}

#[test]
fn every_order_of_a_shuffle_is_equally_likely() {
    let orders = eval(6000u64, |seeds| range(seeds).map(|seed| range(4u8).shuffle(seed))).unwrap();
    assert_even(orders.iter(), 24);
}

#[test]
fn shuffle_moves_rows_as_it_moves_their_positions() {
    let agree =
        |rows: Arr<Vec<i32>>| rows.shuffle(3).zip(range(9).shuffle(3)).all(|(row, n)| row.count(|_| lit(true)).eq(n));
    check((0..9).map(|n| vec![1; n]).collect::<Vec<_>>(), agree, true);
}

#[test]
fn every_back_end_draws_the_same_bits() {
    let draws = |seed: Exp<u64>| {
        let draw = |i| (random(seed, i), random(seed, i), random_normal(seed, i), random_normal(seed, i));
        let draws: Arr<(f32, f64, f32, f64)> = range(500).map(draw);
        draws.shuffle(seed)
    };
    let expected = compile(draws).unwrap().run_on(&Reference, 9).unwrap();
    for (backend, outcome) in outcomes(9, draws) {
        assert!(outcome.unwrap() == expected, "on {backend}");
    }
}
