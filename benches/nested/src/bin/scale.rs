//! Shows whether time and memory grow in proportion to the input, and runs on more than 2^32 elements.

#[path = "../programs.rs"]
#[expect(dead_code, unused_imports, reason = "only the workloads on rows of numbers are scaled")]
mod programs;
#[path = "../../../../examples/skewed/mod.rs"]
mod skewed;

use clap::Parser;
use flatwork::{Arg, HostOf, Result, Stored, compile, eval, prelude::*};
use skewed::Shape;
use std::time::Instant;

/// The entries of the vector of SpMV, which thus stays in cache at every size.
const COLUMNS: u32 = 1 << 17;

/// Prints the nanoseconds and the peak bytes per element. A billion elements need 18 GB.
#[derive(Parser)]
struct Options {
    #[arg(long, value_enum, default_value = "power-law")]
    shape: Shape,
    /// The most elements, as a power of ten
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(6..=9))]
    power: u32,
}

fn main() -> Result<()> {
    let Options { shape, power } = Options::parse();
    println!("| elements | sum | argmax | spmv | softmax | standardise | filter | sort |");
    println!("|---{}|", "|--:".repeat(7));
    for power in 6..=power {
        let (n, random) = (10usize.pow(power), &mut fastrand::Rng::with_seed(1));
        let offsets = offsets(&shape.row_lengths(n, random));
        let values: Vec<f32> = (0..n).map(|_| 8.0 * random.f32() - 4.0).collect();
        let columns: Vec<u32> = (0..n).map(|_| random.u32(..COLUMNS)).collect();
        let rows = PView::from_offsets(&offsets, &values)?;
        let matrix = PView::from_offsets(&offsets, PView::from(&columns).zip(&values)?)?;
        let cells = [
            per_element(n, compile(programs::sum::<f32>)?, &rows)?,
            per_element(n, compile(programs::argmax::<f32>)?, &rows)?,
            per_element(n, compile(programs::spmv::<f32>)?, (&matrix, &values[..COLUMNS as usize]))?,
            per_element(n, compile(programs::softmax::<f32>)?, &rows)?,
            per_element(n, compile(programs::standardise::<f32>)?, &rows)?,
            per_element(n, compile(programs::filter::<f32>)?, &rows)?,
            per_element(n, compile(programs::sort::<f32>)?, &rows)?,
        ];
        println!("| 1e{power} | {} |", cells.join(" | "));
    }
    if power == 9 { past_32_bits(shape) } else { Ok(()) }
}

fn offsets(lengths: &[usize]) -> Vec<usize> {
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// The median of five calls that reuse their result.
fn per_element<A: Arg + Copy, R: Element + Stored<Host: Default>>(
    n: usize,
    program: Program<A::Element, R>,
    args: A,
) -> Result<String> {
    let (mut out, cost): (HostOf<R>, _) = program.measure(args)?;
    let mut seconds = [0.0; 5];
    for seconds in &mut seconds {
        let start = Instant::now();
        program.run_into(args, &mut out)?;
        *seconds = start.elapsed().as_secs_f64();
    }
    seconds.sort_by(f64::total_cmp);
    Ok(format!("{:.2} ns, {:.1} B", 1e9 * seconds[2] / n as f64, cost.peak_bytes as f64 / n as f64))
}

/// Sums and filters rows of bytes, of which the filter too keeps more than 2^32, and checks every row.
fn past_32_bits(shape: Shape) -> Result<()> {
    let n = 4_500_000_000;
    let (offsets, bytes) = (
        offsets(&shape.row_lengths(n, &mut fastrand::Rng::with_seed(1))),
        Vec::from_iter((0..n).map(|i| (i % 251) as u8)),
    );
    let rows = PView::from_offsets(&offsets, &bytes)?;
    let by_hand = || offsets.windows(2).map(|row| &bytes[row[0]..row[1]]);

    let start = Instant::now();
    let sums = eval(&rows, |rows| rows.map(|row| row.map(|x| x.cast::<u64>()).sum()))?;
    let summing = start.elapsed();
    assert!(sums.iter().eq(by_hand().map(|row| row.iter().map(|&x| u64::from(x)).sum::<u64>())), "a sum is wrong");
    drop(sums);

    let start = Instant::now();
    let kept = eval(&rows, |rows| rows.map(|row| row.filter(|x| x.ne(0))))?;
    let filtering = start.elapsed();
    let (lengths, elements) = (eval(&kept, |rows| rows.map(|row| row.len()))?, kept.concat());
    assert!(lengths.iter().eq(by_hand().map(|row| row.iter().filter(|&&x| x != 0).count())), "a length is wrong");
    assert!(elements.as_slice().iter().eq(bytes.iter().filter(|&&x| x != 0)), "a kept element is wrong");
    println!(
        "\n{n} bytes in {} rows: summed in {summing:.1?}, and filtered to {} in {filtering:.1?}.",
        rows.len(),
        elements.len()
    );
    Ok(())
}
