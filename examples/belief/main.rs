//! Cleans noisy labels on the nodes of a graph, by loopy belief propagation.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../picture/mod.rs"]
mod picture;
#[path = "../progress/mod.rs"]
mod progress;
mod propagation;

use clap::Parser;
use flatwork::graph::{self, Graph};
use flatwork::{Result, compile, eval, eval_on, io::read_edge_list, prelude::*};
use propagation::FieldExp;
use std::{path::PathBuf, time::Instant};

const STATES: u32 = 3;
const SIDE: u32 = 256;
const TOLERANCE: f32 = 1e-3;

/// Gives each node one of three labels, replaces some at random, and recovers them from the neighbours' labels
#[derive(Parser)]
struct Options {
    /// An edge list, whose nodes are labelled by their distance from the first; without one, a grid with rings on it
    file: Option<PathBuf>,
    /// The share of the labels that are drawn anew
    #[arg(long, default_value_t = 0.5)]
    noise: f32,
    /// The log-odds that an edge gives to its ends having one label
    #[arg(long, default_value_t = 1.0)]
    agreement: f32,
    /// The most rounds of messages
    #[arg(long, default_value_t = 500)]
    rounds: usize,
    /// Draws the grid's true, noisy and recovered labels, side by side, in this PNG file
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let Options { file, noise, agreement, rounds, picture, choice } = Options::parse();
    let backend = choice.open()?;
    let (g, truth) = match file {
        Some(file) => eval(read_edge_list(file)?.neighbors, |g| with_layers(graph::undirected(g)))?,
        None => eval((), |()| grid_with_rings())?,
    };
    let (seen, field, mut messages) =
        eval_on(&backend, (&g, &truth, noise, agreement), |(g, truth, noise, agreement)| {
            let noise = ensure(noise.gt(0.0) & noise.le(1.0), "the noise must be above 0 and at most 1", noise);
            let agreement = ensure(agreement.abs().le(10.0), "the agreement must be from -10 to 10", agreement);
            let redrawn = |i| (hash(i) % u64::from(STATES)).cast::<u32>();
            let seen = truth.enumerate().map(|(i, label)| select(random::<f32>(1, i).lt(noise), redrawn(i), label));
            let likelihood = |seen: Exp<u32>, state| noise / STATES as f32 + select(seen.eq(state), 1.0 - noise, 0.0);
            let field =
                FieldExp::new(g, seen.map(|seen| range(STATES).map(|state| likelihood(seen, state).ln())), agreement);
            (seen, field, field.silence())
        })?;

    let (start, bar, round) = (Instant::now(), progress::bar(rounds, "rounds"), compile(FieldExp::round)?);
    let (mut done, mut change) = (0, f32::INFINITY);
    while done < rounds && change > TOLERANCE {
        (messages, change) = round.run_on(&backend, (&field, messages))?;
        done += 1;
        bar.set_message(format!("(change {change:.4})"));
        bar.inc(1);
    }
    drop(bar);
    let outcome = if change > TOLERANCE { "had not settled after" } else { "settled in" };
    println!("{} messages {outcome} {done} rounds and {:.2?}", messages.len(), start.elapsed());

    let recovered = eval_on(&backend, (&field, &messages), |(field, messages)| {
        field.beliefs(messages).map(|belief| belief.argmax().unwrap().cast::<u32>())
    })?;
    let wrong = |labels: &PArray<u32>| labels.iter().zip(truth.iter()).filter(|(a, b)| a != b).count();
    println!("wrong labels of {}: {} before, {} after", truth.len(), wrong(&seen), wrong(&recovered));

    let (side, panels) = (SIDE as usize, [truth, seen, recovered]);
    let label = |row: usize, column: usize| panels[column / side].as_slice()[row * side + column % side] as usize;
    let colour = |row, column| [[31, 119, 180], [255, 200, 60], [40, 40, 40]][label(row, column)];
    picture.map_or(Ok(()), |path| picture::save(&path, (side, 3 * side), colour))
}

fn grid_with_rings() -> (Graph, Arr<u32>) {
    let pixels = range(SIDE * SIDE);
    let right_and_below = |i: Exp<u32>| array([(i + 1, i % SIDE), (i + SIDE, i / SIDE)]);
    let g = pixels.map(|i| right_and_below(i).filter_map(|(next, at)| at.lt(SIDE - 1).then(|| next)));
    let from_centre = |at: Exp<u32>| (at.cast::<f32>() - SIDE as f32 / 2.0).square();
    let ring = |i: Exp<u32>| ((from_centre(i / SIDE) + from_centre(i % SIDE)).sqrt() / 20.0).cast::<u32>();
    (graph::undirected(g), pixels.map(|i| ring(i) % STATES))
}

fn with_layers(g: Graph) -> (Graph, Arr<u32>) {
    let depths = cond(g.is_empty(), empty, || graph::bfs(g, lit(0)));
    (g, depths.map(|depth| depth.unwrap_or(0) / 4 % STATES))
}
