//! Density-dependent downsampling, the first step of SPADE (Qiu et al. 2011).

use flatwork::prelude::*;

/// The levels of two markers in one cell.
pub type Cell = (f32, f32);

fn distance((a, b): Of<Cell>, (c, d): Of<Cell>) -> Exp<f32> {
    (a - c).abs() + (b - d).abs()
}

/// For each of `some` cells, how many of `all` are within `radius`, and the first that is within `alike`.
///
/// It reads like a row of distances that is searched twice. It runs as one loop, and stores no distance.
pub fn neighborhoods(some: Arr<Cell>, all: Arr<Cell>, radius: Exp<f32>, alike: Exp<f32>) -> Arr<(usize, Option<u32>)> {
    some.map(|cell| {
        let distances = all.map(|other| distance(cell, other));
        let density = distances.count(|distance| distance.le(radius));
        let first = all.indices().zip(distances).find(|(_, distance)| distance.le(alike));
        (density, first.map(|(position, _)| position))
    })
}

/// Whether to keep each cell, so that no neighbourhood keeps much over `target` and rare kinds of cell stand out.
pub fn downsample(densities: Arr<usize>, target: Exp<usize>, seed: Exp<u64>) -> Arr<bool> {
    densities.enumerate().map(|(i, density)| (random::<f32>(seed, i) * density.cast::<f32>()).lt(target.cast::<f32>()))
}
