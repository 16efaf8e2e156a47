//! Row lengths of the kinds that real data has, for the examples and the benchmark.

use fastrand::Rng;

/// How elements are shared among rows.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shape {
    /// A heavy tail with a mean of about 4; 40% of the rows are empty
    Short,
    /// A heavy tail with a mean of about 16
    PowerLaw,
    /// One row with 75% of the elements, amid a power law
    Giant,
    /// 64 each
    Uniform,
}

impl Shape {
    /// Lengths that add up to `elements`. The last row may be cut short.
    pub fn row_lengths(self, elements: usize, rng: &mut Rng) -> Vec<usize> {
        let giant = matches!(self, Self::Giant).then_some(elements / 4 * 3);
        let (mut lengths, mut left) = (Vec::new(), elements - giant.unwrap_or(0));
        while left > 0 {
            let length = self.draw(rng).min(left);
            lengths.push(length);
            left -= length;
        }
        if let Some(giant) = giant {
            lengths.insert(lengths.len() / 2, giant);
        }
        lengths
    }

    fn draw(self, rng: &mut Rng) -> usize {
        // A Lomax distribution of shape 1.5: its mean is 2 and, but for the cap, its variance infinite.
        let tail = ((1.0 - rng.f64()).powf(-1.0 / 1.5) - 1.0).min(1e4);
        match self {
            Self::Short if rng.f64() < 0.4 => 0,
            Self::Short => 1 + (3.1 * tail) as usize,
            Self::PowerLaw | Self::Giant => 1 + (7.8 * tail) as usize,
            Self::Uniform => 64,
        }
    }
}
