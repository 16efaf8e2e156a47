//! Matrix products.

use crate::{Key, assert_same_bits, devices, hardware};
use fastrand::Rng;
use flatwork::prelude::*;
use flatwork::{Float, compile};

/// Whole numbers that need 13 bits, which TF32 lacks, times ones so small that every sum is exact.
fn factors<T: Float + Key + From<i16>>(m: usize, k: usize, n: usize) -> [PArray<Vec<T>>; 2] {
    let mut rng = Rng::with_seed(k as u64);
    [(m, k, 8000), (k, n, 2)].map(|(rows, columns, most)| {
        PArray::regular(PArray::from_fn(rows * columns, |_| T::from(rng.i16(-most..=most))), columns).unwrap()
    })
}

fn single_products<T: Float + Key + From<i16>>() {
    let plain = compile(|a: Arr<Vec<T>>, b: Arr<Vec<T>>| a.matmul(b)).unwrap();
    let transposed = compile(|a: Arr<Vec<T>>, b: Arr<Vec<T>>| b.transpose().matmul(a.transpose())).unwrap();
    let large = hardware().map(|_| (700, 512, 300));
    for (m, k, n) in [(1, 9, 1), (1, 17, 70), (70, 1, 3), (66, 35, 130)].into_iter().chain(large) {
        let [a, b] = factors::<T>(m, k, n);
        for (name, cuda) in devices() {
            for program in [&plain, &transposed] {
                let (actual, expected) = (program.run_on(&cuda, (&a, &b)).unwrap(), program.run((&a, &b)).unwrap());
                assert!(actual == expected, "{m} by {k} by {n}, {name}");
            }
        }
    }
}

#[test]
fn a_product_keeps_full_precision() {
    single_products::<f32>();
    single_products::<f64>();
}

#[test]
fn batches_that_are_even_or_ragged() {
    let gram = |x: Arr<Vec<f32>>| x.map(|q| x.map(|k| q.dot(k)));
    let program = compile(|batch: Arr<Vec<Vec<f32>>>| batch.map(gram)).unwrap();
    for lengths in [vec![5; 9], vec![4, 4, 4, 7, 7], vec![3, 0, 70, 1, 2, 2, 9, 5]] {
        let [_, tokens] = factors(1, lengths.iter().sum(), 20);
        let batch = PArray::from_lengths::<usize>(lengths, tokens).unwrap();
        for (name, cuda) in devices() {
            assert_eq!(program.run_on(&cuda, &batch).unwrap(), program.run(&batch).unwrap(), "{name}");
        }
    }
}

#[test]
fn a_slice_has_the_same_bits_wherever_it_lies() {
    let (rows, width) = hardware().map_or((20, 7), |_| (300, 511));
    let all = PArray::regular(PArray::from_fn(rows * width, |i| (i as f32).sin()), width).unwrap();
    let (slice, alone) = (all.slice(1..), PArray::regular(all.slice(1..).concat().to_vec(), width).unwrap());
    let program = compile(|x: Arr<Vec<f32>>| x.transpose().matmul(x)).unwrap();
    for (name, cuda) in devices() {
        let [sliced, copied] = [&slice, &alone].map(|x| program.run_on(&cuda, x).unwrap().concat());
        assert_same_bits(sliced.as_slice(), copied.as_slice(), name);
    }
}
