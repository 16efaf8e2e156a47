//! The programs of the `classics` example.

#[path = "../../examples/classics/gravity.rs"]
mod gravity;
#[path = "../../examples/classics/hull.rs"]
mod hull;
#[path = "../../examples/classics/sieve.rs"]
mod sieve;
#[path = "../../examples/classics/sorting.rs"]
mod sorting;

use crate::check::{check, outcomes, skewed_rows};
use fastrand::Rng;
use flatwork::prelude::*;

#[test]
fn quicksort_sorts_an_array_and_each_of_many() {
    let sorted = |mut xs: Vec<u32>| {
        xs.sort_unstable();
        xs
    };
    let rows = skewed_rows(80, 200);
    check(rows.concat(), sorting::quicksort, sorted(rows.concat()));
    check(&rows, |rows| rows.map(sorting::quicksort), rows.iter().cloned().map(sorted).collect());
}

#[test]
fn the_kth_smallest_for_every_k_is_the_sorted_array() {
    let every_k = |xs: Arr<i32>| range(xs.len()).map(|k| sorting::kth_smallest(xs, k));
    check(&[5, -1, 9, 5, 0, 7, 5, -4, 9], every_k, vec![-4, -1, 0, 5, 5, 5, 7, 9, 9]);
}

#[test]
fn quickhull_matches_the_monotone_chain() {
    let mut rng = Rng::with_seed(1);
    // On a small grid, many points repeat or lie on an edge.
    for (count, side) in [(2, 100), (60, 5), (400, 100)] {
        let points: Vec<_> = (0..count).map(|_| (f64::from(rng.u8(..side)), f64::from(rng.u8(..side)))).collect();
        check(&points, hull::quickhull, hull::monotone_chain(points.clone()));
    }
}

#[test]
fn the_sieve_matches_trial_division() {
    check(2000, sieve::primes, sieve::trial_division(2000));
    check(28, |n| range(n).map(sieve::primes), (0..28).map(sieve::trial_division).collect());
}

#[test]
fn barnes_hut_nears_all_pairs_as_its_angle_narrows() {
    let mut rng = Rng::with_seed(1);
    let mut bodies: Vec<_> = (0..60).map(|_| (rng.f64(), rng.f64(), 1.0 + rng.f64())).collect();
    bodies.push(bodies[0]);
    for (angle, errors) in [(0.0, 0.0..1e-9), (0.4, 1e-6..0.02)] {
        for (backend, outcome) in outcomes((&bodies, angle), |(bodies, angle)| gravity::barnes_hut(bodies, angle)) {
            let error = gravity::relative_error(&outcome.unwrap().to_vec(), &gravity::all_pairs(&bodies));
            assert!(errors.contains(&error), "on {backend}: the error is {error}");
        }
    }
}
