//! Rays, point clouds and pixels.

use crate::inputs::{Inputs, between, several, zipf};
use crate::race::{Times, race};
use fastrand::Rng;
use flatwork::{compile, prelude::*};
use rayon::prelude::*;

type Point = (f32, f32, f32);

fn point(rng: &mut Rng, low: f32, high: f32) -> Point {
    (between(rng, low, high), between(rng, low, high), between(rng, low, high))
}

/// How far each ray goes to the nearest of the boxes that a coarser test has left for it.
pub fn rays_and_boxes(inputs: &mut Inputs) -> Times {
    let boxes = several(&mut inputs.rng, 20_000, |rng| {
        let (low, size) = (point(rng, -1.0, 1.0), point(rng, 0.1, 1.0));
        (low, (low.0 + size.0, low.1 + size.1, low.2 + size.2))
    });
    let rays = inputs.rows(60_000, 16.0, |rng, candidates| {
        (point(rng, -2.0, -1.0), point(rng, 0.1, 1.0), several(rng, candidates, |rng| rng.u32(..20_000)))
    });

    let program = compile(|rays: Arr<(Point, Point, Vec<u32>)>, boxes: Arr<(Point, Point)>| {
        rays.map(|(from, along, candidates)| {
            let slab = |from: Exp<f32>, along: Exp<f32>, low: Exp<f32>, high: Exp<f32>| {
                let (a, b) = ((low - from) * (1.0 / along), (high - from) * (1.0 / along));
                (a.min(b), a.max(b))
            };
            let hits = boxes.gather(candidates).filter_map(|(low, high)| {
                let x = slab(from.0, along.0, low.0, high.0);
                let y = slab(from.1, along.1, low.1, high.1);
                let z = slab(from.2, along.2, low.2, high.2);
                let (enter, leave) = (x.0.max(y.0).max(z.0).max(0.0), x.1.min(y.1).min(z.1));
                enter.le(leave).then(|| enter)
            });
            hits.min()
        })
    })?;

    let nearest = |(from, along, candidates): &(Point, Point, Vec<u32>)| {
        let inverse = (1.0 / along.0, 1.0 / along.1, 1.0 / along.2);
        let slab = |from: f32, inverse: f32, low: f32, high: f32| {
            let (a, b) = ((low - from) * inverse, (high - from) * inverse);
            (a.min(b), a.max(b))
        };
        let hits = candidates.iter().filter_map(|&i| {
            let (low, high) = boxes[i as usize];
            let x = slab(from.0, inverse.0, low.0, high.0);
            let y = slab(from.1, inverse.1, low.1, high.1);
            let z = slab(from.2, inverse.2, low.2, high.2);
            let (enter, leave) = (x.0.max(y.0).max(z.0).max(0.0), x.1.min(y.1).min(z.1));
            (enter <= leave).then_some(enter)
        });
        hits.fold(f32::INFINITY, f32::min)
    };
    let arrays = (PArray::from(rays.clone()), PArray::from(boxes.clone()));
    race(|| program.run((&arrays.0, &arrays.1)), || rays.par_iter().map(nearest).collect())
}

/// The highest point of a lidar scan in each cell of a grid. Most points are near the scanner.
pub fn height_map(inputs: &mut Inputs) -> Times {
    const SIDE: u32 = 256;
    const CELLS: usize = (SIDE * SIDE) as usize;
    let coordinate = |rng: &mut Rng| (zipf(rng, SIDE as usize - 1) as f32 + rng.f32()) / 4.0;
    let points = inputs.flat(2_000_000, |rng| (coordinate(rng), coordinate(rng), between(rng, -2.0, 10.0)));

    let program = compile(|points: Arr<Point>| {
        let cells = points.map(|(x, y, z)| ((4.0 * y).cast::<u32>() * SIDE + (4.0 * x).cast::<u32>(), z));
        cells.scatter_reduce(CELLS, f32::NEG_INFINITY, |a, b| a.max(b))
    })?;

    let part = |points: &[Point]| {
        let mut heights = vec![f32::NEG_INFINITY; CELLS];
        for &(x, y, z) in points {
            let height = &mut heights[((4.0 * y) as u32 * SIDE + (4.0 * x) as u32) as usize];
            *height = height.max(z);
        }
        heights
    };
    let merge = |a: Vec<f32>, b: Vec<f32>| a.iter().zip(b).map(|(a, b)| a.max(b)).collect();
    let share = points.len().div_ceil(rayon::current_num_threads());
    let array = PArray::from(points.clone());
    race(|| program.run(&array), || points.par_chunks(share).map(part).reduce_with(merge).unwrap_or_default())
}

/// The rounds that each pixel takes to escape.
pub fn mandelbrot(inputs: &mut Inputs) -> Times {
    const ROUNDS: u32 = 200;
    let (width, height, left) = (400u32, inputs.size(300) as u32, between(&mut inputs.rng, -2.2, -2.0));
    let (dx, dy) = (3.0 / width as f32, 2.4 / height as f32);

    let program = compile(|width: Exp<u32>, height: Exp<u32>| {
        range(height).map(|row| {
            range(width).map(|column| {
                let (a, b) = (left + dx * column.cast::<f32>(), dy * row.cast::<f32>() - 1.2);
                let (_, _, rounds) = while_loop(
                    (0f32, 0f32, 0u32),
                    |(x, y, n)| (x * x + y * y).le(4.0) & n.lt(ROUNDS),
                    |(x, y, n)| (x * x - y * y + a, 2.0 * x * y + b, n + 1),
                );
                rounds
            })
        })
    })?;

    let escape = |row: u32, column: u32| {
        let (a, b) = (left + dx * column as f32, dy * row as f32 - 1.2);
        let (mut x, mut y, mut n) = (0f32, 0f32, 0);
        while x * x + y * y <= 4.0 && n < ROUNDS {
            (x, y, n) = (x * x - y * y + a, 2.0 * x * y + b, n + 1);
        }
        n
    };
    let line = |row| (0..width).map(|column| escape(row, column)).collect();
    race(|| program.run((width, height)), || (0..height).into_par_iter().map(line).collect())
}
