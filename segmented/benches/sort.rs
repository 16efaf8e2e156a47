//! Sorting within rows on one thread, for every instruction set of this processor, beside the standard library.

use bytemuck::cast_slice_mut;
use criterion::{Criterion, Throughput};
use fastrand::Rng;
use flatwork_segmented::simd::Isa;
use flatwork_segmented::sort::Keys;
use flatwork_segmented::{Buffer, Segments};
use std::time::Duration;

/// So many that the branch predictor cannot learn them.
const KEYS: usize = 1 << 18;

fn shape(criterion: &mut Criterion, name: &str, length: fn(f64) -> f64) {
    let (mut rng, mut lengths, mut left) = (Rng::with_seed(1), Vec::new(), KEYS);
    while left > 0 {
        let length = left.min(length(1.0 - rng.f64()) as usize);
        lengths.push(length);
        left -= length;
    }
    let segments = Segments::from_lengths(lengths.into_iter()).expect("the rows are few");
    let (offsets, rows) = (segments.offsets(), 0..segments.rows());
    let values = Buffer::from((0..KEYS).map(|_| rng.f32() - 0.5).collect::<Vec<_>>());
    let (mut sorted, mut positions) = (vec![0f32; KEYS], vec![0u64; KEYS]);

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(KEYS as u64));
    group.bench_function("std/values", |bencher| {
        bencher.iter(|| {
            sorted.copy_from_slice(values.as_slice());
            rows.clone().for_each(|row| sorted[offsets.span(row..row + 1)].sort_unstable_by(f32::total_cmp));
        });
    });
    for isa in Isa::available() {
        let keys = Keys::new(isa, &values);
        group.bench_function(format!("{}/values", isa.name()), |bencher| {
            bencher.iter(|| keys.sort_rows(offsets, rows.clone(), false, cast_slice_mut(&mut sorted)));
        });
        group.bench_function(format!("{}/positions", isa.name()), |bencher| {
            bencher.iter(|| keys.sort_rows(offsets, rows.clone(), true, cast_slice_mut(&mut positions)));
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(250))
        .configure_from_args();
    shape(&mut criterion, "short", |x| 8.0 * x);
    shape(&mut criterion, "skewed", |x| 1.0 + 8.0 * (x.powf(-1.0 / 1.5) - 1.0));
    shape(&mut criterion, "uniform", |_| 64.0);
    shape(&mut criterion, "one row", |_| KEYS as f64);
    criterion.final_summary();
}
