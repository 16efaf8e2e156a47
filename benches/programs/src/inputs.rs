//! Seeded inputs, with the skew that real data has.

use fastrand::Rng;

/// A source of random inputs, and the factor on their sizes.
pub struct Inputs {
    pub rng: Rng,
    scale: f64,
}

impl Inputs {
    pub fn new(seed: u64, scale: f64) -> Self {
        Self { rng: Rng::with_seed(seed), scale }
    }

    /// `n`, scaled.
    pub fn size(&self, n: usize) -> usize {
        ((n as f64 * self.scale) as usize).max(1)
    }

    /// `n` rows, scaled, whose lengths have about this mean and a heavy tail.
    pub fn rows<T>(&mut self, n: usize, mean: f64, mut row: impl FnMut(&mut Rng, usize) -> T) -> Vec<T> {
        let mut next = |rng: &mut Rng| {
            let length = length(rng, mean);
            row(rng, length)
        };
        (0..self.size(n)).map(|_| next(&mut self.rng)).collect()
    }

    /// As [`Inputs::rows`], with independent elements.
    pub fn ragged<T>(&mut self, n: usize, mean: f64, mut element: impl FnMut(&mut Rng) -> T) -> Vec<Vec<T>> {
        self.rows(n, mean, |rng, length| several(rng, length, &mut element))
    }

    /// `n` independent elements, scaled.
    pub fn flat<T>(&mut self, n: usize, element: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        let n = self.size(n);
        several(&mut self.rng, n, element)
    }

    /// Sorted lists of distinct neighbours. Half of the edges stay close to their node.
    pub fn graph(&mut self, nodes: usize, degree: f64) -> Vec<Vec<u32>> {
        let (n, mut node) = (self.size(nodes) as u32, 0);
        self.rows(nodes, degree, |rng, length| {
            node += 1;
            set(several(rng, length, |rng| if rng.bool() { (node + rng.u32(..64)) % n } else { rng.u32(..n) }))
        })
    }
}

/// A Lomax distribution of shape 1.5, which but for its cap at 500 means has no variance.
pub fn length(rng: &mut Rng, mean: f64) -> usize {
    let tail = ((1.0 - rng.f64()).powf(-1.0 / 1.5) - 1.0).min(1000.0);
    (mean * tail / 2.0).round() as usize
}

/// A rank in `0..n`, by Zipf's law.
pub fn zipf(rng: &mut Rng, n: usize) -> u32 {
    ((n + 1) as f64).powf(rng.f64()) as u32 - 1
}

pub fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

pub fn several<T>(rng: &mut Rng, n: usize, mut element: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..n).map(|_| element(rng)).collect()
}

/// `n` rising numbers, from the gaps between them.
pub fn rising(rng: &mut Rng, n: usize, gap: impl Fn(&mut Rng) -> u32) -> Vec<u32> {
    let mut now = 0;
    several(rng, n, |rng| {
        now += gap(rng);
        now
    })
}

pub fn set(mut items: Vec<u32>) -> Vec<u32> {
    items.sort_unstable();
    items.dedup();
    items
}
