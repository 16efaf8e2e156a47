//! Relaxed dependencies and best effort.

use flatwork::approximate::{BestEffort, Relaxed};
use flatwork::{Cpu, ErrorKind, Reference, compile, eval, prelude::*};

/// Each element reads the one before it and the one after it, on a ring.
fn mix(xs: Arr<u64>, i: Exp<u32>) -> Exp<u64> {
    let (i, n) = (i.cast::<usize>(), xs.len());
    (3 * xs.at((i + n - 1) % n) + xs.at((i + 1) % n)) % 1009
}

#[test]
fn a_sweep_reads_stale_values_within_a_block_only() {
    for (share, block) in [(0.0, 1), (0.001, 1), (0.3, 30), (1.0, 100)] {
        let (start, mut expected) = (Vec::from_iter(0..100), Vec::from_iter(0..100u64));
        for first in (0..100).step_by(block) {
            let stale = expected.clone();
            for i in first..100.min(first + block) {
                expected[i] = (3 * stale[(i + 99) % 100] + stale[(i + 1) % 100]) % 1009;
            }
        }
        let sweep = compile(|xs| Relaxed { share }.sweep(xs, mix)).unwrap();
        assert_eq!(sweep.run_on(&Reference, &start).unwrap().to_vec(), expected);
        assert_eq!(sweep.run_on(&Cpu::with_threads(3).stressed(4, 4), &start).unwrap().to_vec(), expected);
        assert!(sweep.run(Vec::new()).unwrap().is_empty());
    }
}

#[test]
fn a_sweep_costs_its_updates_and_a_few_kernels_for_each_block() {
    let cost = |relaxed: Relaxed| compile(|xs| relaxed.sweep(xs, mix)).unwrap().measure(vec![1; 2000]).unwrap().1;
    let (exact, relaxed) = (cost(Relaxed::default()), cost(Relaxed { share: 0.1 }));
    assert!(exact.elements < 20 * 2000 && relaxed.kernels < 50, "{exact:?} {relaxed:?}");
}

#[test]
fn a_share_out_of_range_is_an_error() {
    for share in [-0.1, 1.5, f64::NAN] {
        let error = eval(&[1, 2], |xs| Relaxed { share }.sweep(xs, mix)).unwrap_err();
        assert_eq!(error.message(), "`share` must be from 0 to 1");
    }
}

/// The greatest value spreads to the right, one place a round.
fn spread(policy: BestEffort, xs: &[i32], max_rounds: u32) -> flatwork::Result<(Vec<i32>, u32)> {
    let update = |xs: Arr<i32>, i: Exp<u32>| xs.at(i).max(xs.at(i.max(1) - 1));
    let (xs, rounds) = eval(xs, |xs| policy.until_settled(xs, max_rounds, update, |old, new| old.eq(new)))?;
    Ok((xs.to_vec(), rounds))
}

#[test]
fn what_has_settled_is_skipped_until_its_revisit() {
    let run = |patience, revisit| spread(BestEffort { patience, revisit }, &[9, 0, 0, 0, 0], 10).unwrap();
    assert_eq!(spread(BestEffort::default(), &[9, 0, 0, 0, 0], 10).unwrap(), (vec![9; 5], 5));
    assert_eq!(run(2, 0), (vec![9, 9, 9, 0, 0], 3));
    assert_eq!(run(2, 5), (vec![9, 9, 9, 9, 0], 4));
    assert_eq!(run(0, 0), (vec![9, 9, 0, 0, 0], 2));
    assert_eq!(spread(BestEffort::OFF, &[], 10).unwrap(), (vec![], 0));
    assert_eq!(spread(BestEffort::OFF, &[9, 0, 0, 0, 0], 4).unwrap_err().kind(), ErrorKind::NotConverged);
}

#[test]
fn a_skipped_update_costs_nothing() {
    let run = |policy: BestEffort| {
        let dear_countdown = |xs: Arr<u32>, i| range(1000u32).map(|k| (xs.at(i).max(1) - 1).min(k)).max();
        let program = compile(|xs| policy.until_settled(xs, 100, dear_countdown, |old, new| old.eq(new))).unwrap();
        program.measure(PArray::from_fn(100, |i| if i == 7 { 30 } else { 0 })).unwrap()
    };
    let ((exact, all), (skipping, few)) = (run(BestEffort::OFF), run(BestEffort { patience: 1, revisit: 0 }));
    assert_eq!((&exact, exact.1), (&skipping, 31));
    assert!(10 * few.elements < all.elements, "{few:?} {all:?}");
}
