//! The rows in the colours of their clusters, on the plane in which the centres lie farthest apart.

use crate::picture::{self, Colour};
use flatwork::linalg::{AsMatrix, Matrix, truncated_svd};
use flatwork::{Result, eval, prelude::*};
use std::path::Path;

const SIDE: usize = 720;
const MARGIN: usize = 8;

pub fn draw(path: &Path, x: &impl AsMatrix<f64>, centres: &PArray<Vec<f64>>, labels: &PArray<u32>) -> Result<()> {
    let (x, centred) = (x.as_matrix()?, eval(centres, |rows| rows.map(|row| row - rows.mean_rows(rows.width())))?);
    let axes = truncated_svd(&centred, centres.len().min(x.columns).min(2))?.right;
    let (points, centres) = eval((&x, centres, &axes), |(x, centres, axes)| {
        let in_plane = |rows: Arr<Vec<f64>>| rows.map(|row| (row.at(0), row.get(1).unwrap_or(0.0)));
        let (points, centres) = (in_plane(x.times_dense(axes)), in_plane(centres.matmul(axes)));
        let (across, down) = points.unzip();
        let span = (across.max() - across.min()).max(down.max() - down.min()).max(f64::MIN_POSITIVE);
        let place = |at, all: Arr<f64>| {
            let from_middle: Exp<f64> = (at - (all.min() + all.max()) / 2.0) / span;
            ((from_middle.clamp(-0.5, 0.5) + 0.5) * (SIDE - 2 * MARGIN) as f64).cast::<usize>() + MARGIN
        };
        let pixel = |(a, b)| (place(b, down), place(a, across));
        (points.map(pixel), centres.map(pixel))
    })?;

    let mut pixels = vec![[[255; 3]; SIDE]; SIDE];
    let mut dot = |(row, column): (usize, usize), size: usize, colour| {
        let around = |middle: usize| middle - size / 2..middle + size.div_ceil(2);
        pixels[around(row)].iter_mut().for_each(|pixels| pixels[around(column)].fill(colour));
    };
    points.iter().zip(labels.iter()).for_each(|(point, label)| dot(point, 2, hue(label)));
    centres.iter().for_each(|centre| dot(centre, 7, [0; 3]));
    picture::save(path, (SIDE, SIDE), |row, column| pixels[row][column])
}

/// Steps round the colour wheel by the golden angle, so that no two clusters come out alike.
fn hue(label: u32) -> Colour {
    [0.0, 2.1, 4.2].map(|phase| (140.0 + 100.0 * (2.4 * f64::from(label) + phase).cos()) as u8)
}
