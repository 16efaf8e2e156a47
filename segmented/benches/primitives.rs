//! The SIMD primitives on one tile that stays in the cache, for every instruction set of this processor.

use bytemuck::{cast_slice, cast_slice_mut};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use flatwork_segmented::ScalarType::{F32, U32};
use flatwork_segmented::simd::{Isa, Lanes, MAX_TILE, RowTile};
use flatwork_segmented::{BinaryOp, Offsets, Reduction, UnaryOp};
use std::time::Duration;

const LANES: usize = 2048;

/// Fractions that are spread evenly and do not repeat.
fn fractions() -> impl Iterator<Item = f64> {
    (1..).map(|i| (f64::from(i) * std::f64::consts::SQRT_2).fract())
}

fn values() -> Vec<f32> {
    fractions().take(MAX_TILE).map(|x| (8.0 * x) as f32).collect()
}

fn group(criterion: &mut Criterion, name: String, lanes: usize) -> BenchmarkGroup<'_, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(lanes as u64));
    group
}

fn rows(criterion: &mut Criterion, isa: Isa, shape: &str, length: fn(f64) -> f64) {
    let ends = fractions().take(MAX_TILE).scan(0, |end, x| {
        *end += length(x) as u32;
        Some(*end)
    });
    let offsets: Vec<u32> = [0].into_iter().chain(ends).collect();
    let cut = |tile: &mut RowTile| tile.cut(isa, Offsets::U32(&offsets), 0..MAX_TILE, LANES);
    let (mut tile, x, mut out) = (RowTile::default(), values(), vec![0u64; MAX_TILE]);
    let (x, out) = (cast_slice(&x), cast_slice_mut(&mut out));
    cut(&mut tile);

    let mut group = group(criterion, format!("{}/{shape}", isa.name()), tile.elements());
    let sum = isa.reduce_rows(Reduction::Sum, F32);
    for (name, f) in [
        ("sum", sum),
        ("max", isa.reduce_rows(Reduction::Max, F32)),
        ("argmax", isa.reduce_rows(Reduction::ArgMax, F32)),
        ("scan", isa.scan_rows(Reduction::Sum, F32)),
        ("expand", isa.expand(4)),
    ] {
        group.bench_function(name, |bencher| bencher.iter(|| f(&tile, x, out)));
    }
    group.bench_function("cut and sum", |bencher| {
        bencher.iter(|| {
            cut(&mut tile);
            sum(&tile, x, out);
        });
    });
}

fn lanewise(criterion: &mut Criterion, isa: Isa) {
    let (x, mut out) = (values(), vec![0u64; LANES]);
    let indices: Vec<_> = fractions().take(LANES).map(|x| 1 + (x * LANES as f64) as u32).collect();
    let (x, indices, out) = (cast_slice(&x), cast_slice(&indices), cast_slice_mut(&mut out));
    let [floats, ints] = [x, indices].map(|bytes| [Lanes { bytes, uniform: false }; 2]);

    let mut group = group(criterion, isa.name().into(), LANES);
    for (name, f, args) in [
        ("multiply", isa.binary(BinaryOp::Mul, F32), &floats[..]),
        ("compare", isa.binary(BinaryOp::Lt, F32), &floats),
        ("exp", isa.unary(UnaryOp::Exp, F32), &floats[..1]),
        ("ln", isa.unary(UnaryOp::Ln, F32), &floats[..1]),
        ("truncate", isa.cast(F32, U32), &floats[..1]),
        ("checked add", isa.binary(BinaryOp::Add, U32), &ints),
        ("checked divide", isa.binary(BinaryOp::Div, U32), &ints),
    ] {
        group.bench_function(name, |bencher| bencher.iter(|| assert_eq!(f(LANES, args, out), None)));
    }
    let gather = isa.gather(4, U32);
    group.bench_function("gather", |bencher| bencher.iter(|| gather(LANES, indices, x, out)));
}

fn main() {
    let brief = Duration::from_millis(300);
    let mut criterion = Criterion::default().warm_up_time(brief).measurement_time(brief).configure_from_args();
    for isa in Isa::available() {
        rows(&mut criterion, isa, "short", |x| 8.0 * x);
        rows(&mut criterion, isa, "skewed", |x| 1.0 + 8.0 * (x.powf(-1.0 / 1.5) - 1.0));
        rows(&mut criterion, isa, "uniform", |_| 64.0);
        lanewise(&mut criterion, isa);
    }
    criterion.final_summary();
}
