//! A table of policies, with the time and the quality of each.

use flatwork::Result;
use std::fmt::Debug;
use std::time::{Duration, Instant};

/// The result, and the median time of three runs.
pub fn time<R>(run: impl Fn() -> Result<R>) -> Result<(R, Duration)> {
    let timed = |_| {
        let start = Instant::now();
        Ok((run()?, start.elapsed()))
    };
    let mut runs = (0..3).map(timed).collect::<Result<Vec<_>>>()?;
    runs.sort_by_key(|run| run.1);
    Ok(runs.swap_remove(1))
}

/// A row for each policy, of which the first is the exact one. `measure` gives the cells under `header`, and the time.
pub fn print<P: Copy + Debug>(
    (title, header): (&str, &[&str]),
    policies: &[P],
    measure: impl Fn(P) -> Result<(String, Duration)>,
) -> Result<()> {
    println!(
        "{title}\n\n| policy | ms | gain | {} |\n|---|--:|--:|{}",
        header.join(" | "),
        "--:|".repeat(header.len())
    );
    let mut exact = None;
    for &policy in policies {
        let (cells, time) = measure(policy)?;
        let gain = exact.get_or_insert(time).div_duration_f64(time);
        println!("| `{policy:?}` | {:.1} | {gain:.1}× | {cells} |", 1e3 * time.as_secs_f64());
    }
    println!();
    Ok(())
}
