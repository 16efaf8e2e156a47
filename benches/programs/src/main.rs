//! Times everyday programs beside their rayon versions, the ways into a program, and the compiler. See
//! docs/programs.md.

mod compiling;
mod entries;
mod inputs;
mod programs;
mod race;

use clap::Parser;
use inputs::Inputs;
use race::{Contest, Outcome};

/// Prints Markdown tables of times in milliseconds.
#[derive(Parser)]
struct Options {
    /// Runs only the rows whose name, or whose table's name, contains one of these
    filters: Vec<String>,
    /// Seeds the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Multiplies the sizes of the inputs
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
}

impl Options {
    fn chosen<'a, T>(&self, table: &str, rows: &'a [(&str, T)]) -> Vec<&'a (&'a str, T)> {
        let matches = |name: &str| self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter));
        rows.iter().filter(|(name, _)| matches(table) || matches(name)).collect()
    }

    /// Prints a table of contests against `peer`, and gives the speed-ups.
    fn race(&self, table: &str, peer: &str, contests: &[(&str, Contest)]) -> Outcome<Vec<f64>> {
        let mut speedups = Vec::new();
        for (name, contest) in self.chosen(table, contests) {
            if speedups.is_empty() {
                println!("\n| {table} | flatwork | {peer} | speed-up |\n|---|--:|--:|--:|");
            }
            let [ours, theirs] =
                contest(&mut Inputs::new(self.seed, self.scale)).map_err(|e| format!("{name}: {e}"))?;
            println!("| {name} | {ours:.2} | {theirs:.2} | {:.2}× |", theirs / ours);
            speedups.push(theirs / ours);
        }
        Ok(speedups)
    }

    fn compile(&self) -> Outcome<()> {
        let sizes = [1000.0, 10_000.0].map(|operations| (operations * self.scale) as usize);
        for (row, (name, chain)) in self.chosen("compiling", compiling::ALL).into_iter().enumerate() {
            if row == 0 {
                println!("\n| compiling | {} operations | {} operations |\n|---|--:|--:|", sizes[0], sizes[1]);
            }
            println!("| {name} | {:.1} | {:.1} |", chain.time(sizes[0])?, chain.time(sizes[1])?);
        }
        Ok(())
    }
}

fn main() -> Outcome<()> {
    let options = Options::parse();
    let speedups = options.race("programs", "rayon", programs::ALL)?;
    if !speedups.is_empty() {
        let mean = speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64;
        println!("| **geometric mean** | | | **{:.2}×** |", mean.exp());
    }
    options.race("ways in", "baseline", entries::ALL)?;
    options.compile()
}
