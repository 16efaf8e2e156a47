//! The sieve of Eratosthenes.

use flatwork::prelude::*;

/// The primes below `n`.
pub fn primes(n: Exp<u64>) -> Arr<u64> {
    fix(n, |primes, n| -> Arr<u64> {
        cond(n.le(2), empty, || {
            let small = primes((n - 1).cast::<f64>().sqrt().cast::<u64>() + 1);
            let multiples = small.flat_map(|p| range_by(p * p, n, p));
            let is_prime = multiples.map(|m| (m, false)).scatter(repeat(true, n));
            range_by(2, n, 1).filter(|i| is_prime.at(i))
        })
    })
}

/// The same primes in plain Rust.
pub fn trial_division(n: u64) -> Vec<u64> {
    (2..n).filter(|i| (2..=i.isqrt()).all(|divisor| i % divisor != 0)).collect()
}
