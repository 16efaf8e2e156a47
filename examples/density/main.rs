//! Counts the neighbours of every point among all the others, in memory that follows the points and not their pairs.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../picture/mod.rs"]
mod picture;
#[path = "../progress/mod.rs"]
mod progress;
mod spade;

use clap::{Parser, value_parser};
use flatwork::{Result, compile, eval, eval_on, prelude::*};
use spade::Cell;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Finds the density of a cloud of cells around each one, and thins out the dense parts
#[derive(Parser)]
struct Options {
    /// How many cells to make, in a square of side 1
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..))]
    points: u32,
    /// Cells within this Manhattan distance are neighbours, and within a tenth of it alike
    #[arg(long, default_value_t = 0.02)]
    radius: f32,
    /// Draws the cells by density, before and after thinning, in this PNG file
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let Options { points, radius, picture, choice } = Options::parse();
    let (backend, cells) = (choice.open()?, eval(points, |n| range(n).map(random_cell))?);

    let (start, bar) = (Instant::now(), progress::bar(cells.len(), "cells"));
    let (neighborhoods, mut found) = (compile(spade::neighborhoods)?, Vec::new());
    for some in cells.batches(2000) {
        found.extend(neighborhoods.run_on(&backend, (&some, &cells, radius, radius / 10.0))?.fetch()?.iter());
        bar.inc(some.len() as u64);
    }
    drop(bar);
    println!("{} pairs took {:.2?}", u64::from(points).pow(2), start.elapsed());

    let (densities, firsts) = PArray::from(found).unzip();
    let (least, median, most, kept) = eval_on(&backend, &densities, |densities| {
        let (sorted, n) = (densities.sort(), densities.len());
        (sorted.at(0), sorted.at(n / 2), sorted.at(n - 1), spade::downsample(densities, sorted.at(n / 20), lit(1)))
    })?;
    let originals = (0..).zip(firsts.iter()).filter(|&(own, first)| first == Some(own)).count();
    println!("neighbours: at least {least}, a median of {median}, at most {most}");
    println!("cells that are like no earlier one: {originals}");
    println!("cells kept by thinning to the 5th percentile: {}", kept.iter().filter(|&kept| kept).count());
    picture.map_or(Ok(()), |path| draw(&path, &cells.zip(&densities)?.zip(&kept)?, most))
}

/// One of three common kinds, or of a rare one.
fn random_cell(i: Exp<u32>) -> Of<Cell> {
    let kinds = constant(&[(0.55, (0.3, 0.35), 0.07), (0.85, (0.68, 0.62), 0.09), (0.99, (0.7, 0.2), 0.04)]);
    let rare = (1.0, (0.2, 0.8), 0.03);
    let (_, (x, y), spread) = kinds.find(|(share, _, _)| random::<f32>(0, i).lt(share)).unwrap_or(rare);
    (x + spread * random_normal::<f32>(1, i), y + spread * random_normal::<f32>(2, i))
}

/// All the cells on the left and the kept ones on the right, from blue for the loneliest to yellow.
fn draw(path: &Path, cells: &PArray<((Cell, usize), bool)>, most: usize) -> Result<()> {
    const SIDE: usize = 500;
    let mut canvas = vec![[[255; 3]; 2 * SIDE]; SIDE];
    for (((x, y), density), kept) in cells.iter() {
        let [column, row] = [x, 1.0 - y].map(|at| ((at * SIDE as f32) as usize).min(SIDE - 1));
        let heat = (density as f32 / most as f32).sqrt();
        let colour = [30.0 + 220.0 * heat, 40.0 + 170.0 * heat, 150.0 - 120.0 * heat].map(|level| level as u8);
        canvas[row][column] = colour;
        if kept {
            canvas[row][SIDE + column] = colour;
        }
    }
    picture::save(path, (SIDE, 2 * SIDE), |row, column| canvas[row][column])
}
