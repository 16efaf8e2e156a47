//! Fused kernels on rows that span tiles and blocks, against the CPU. The numbers are whole, so sums are exact.

use crate::{agree, devices, hardware};
use fastrand::Rng;
use flatwork::prelude::*;
use flatwork::{Arg, Cuda, ErrorKind, HostOf, OfArg, compile, eval};
use std::{env, fmt::Debug, process::Command, thread};

/// Every device fails as the CPU does, in this row.
#[track_caller]
fn fail_alike<A: Arg + Clone, R: IntoStaged>(input: A, program: impl Fn(OfArg<A>) -> R, row: &[usize])
where
    HostOf<R::Element>: PartialEq + Debug,
{
    assert_eq!(eval(input.clone(), &program).unwrap_err().row(), row);
    devices().iter().for_each(|(name, cuda)| agree(cuda, name, input.clone(), &program));
}

/// Row lengths of every kind that a tile treats differently, with about `size` elements or rows in each.
fn shapes(size: usize) -> Vec<(&'static str, Vec<usize>)> {
    let mut rng = Rng::with_seed(7);
    let skewed: Vec<_> = (0..size / 8).map(|_| (400 / rng.usize(1..200)).saturating_sub(4)).collect();
    vec![
        ("one row", vec![size]),
        ("only empty rows", vec![0; size]),
        (
            "giants among empty rows",
            [vec![0; size / 3], vec![size / 2, 1, size / 3], vec![0; size / 3], vec![2]].concat(),
        ),
        ("rows as long as a tile", (0..size / 2800).map(|row| 2813 + row % 6).collect()),
        ("skewed", skewed),
    ]
}

fn rows_of<T: Element>(lengths: &[usize], element: impl FnMut(usize) -> T) -> PArray<Vec<T>> {
    let ends = lengths.iter().scan(0, |end, &length| {
        *end += length as u32;
        Some(*end)
    });
    let offsets: Vec<_> = [0].into_iter().chain(ends).collect();
    let elements = PArray::from_fn(offsets[lengths.len()] as usize, element);
    PArray::from_offsets(offsets, elements).unwrap()
}

/// Composes maps `x -> a * x + b`, which do not commute.
fn compose((a, b): (Exp<u32>, Exp<u32>), (c, d): (Exp<u32>, Exp<u32>)) -> (Exp<u32>, Exp<u32>) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

fn fold_rows(cuda: &Cuda, size: usize) {
    for (shape, lengths) in shapes(size) {
        let mut rng = Rng::with_seed(1);
        let rows = rows_of(&lengths, |_| rng.i32(-99..100) as f32);
        agree(cuda, shape, &rows, |rows| rows.map(|row| (row.sum(), row.argmax(), row.min())));
        agree(cuda, shape, &rows, |rows| rows.map(|row| (row - row.max()).zip(row.prefix_sum())));
        agree(cuda, shape, &rows, |rows| rows.map(|row| row.enumerate().filter(|(_, x)| x.gt(0.0))));
        let maps = rows_of(&lengths, |_| (rng.u32(..) | 1, rng.u32(..)));
        agree(cuda, shape, &maps, |rows| {
            rows.map(|row| (row.reduce((lit(1), lit(0)), compose), row.scan((lit(1), lit(0)), compose)))
        });
    }
}

fn sum_features(cuda: &Cuda, size: usize, widths: &[usize]) {
    for (shape, lengths) in shapes(size) {
        let mut rng = Rng::with_seed(2);
        let edges = rows_of(&lengths, |_| (rng.u32(..50), rng.i32(-2..3) as f32));
        for &width in widths {
            let table = PArray::regular(PArray::from_fn(50 * width, |_| rng.i32(-3..4) as f32), width).unwrap();
            agree(cuda, &format!("{shape}, width {width}"), (&edges, &table), |(edges, table)| {
                edges.map(|row| row.map(|(j, a)| a * table.at(j)).sum_rows(table.width()))
            });
        }
    }
}

#[test]
fn rows_that_span_tiles_and_blocks_fold_in_order() {
    devices().iter().for_each(|(name, cuda)| fold_rows(cuda, if *name == "plain" { 24_000 } else { 3000 }));
    hardware().inspect(|cuda| fold_rows(cuda, 6_000_000));
}

#[test]
fn rows_of_features_that_span_tiles_are_joined() {
    for (name, cuda) in devices() {
        sum_features(&cuda, 3300, if name == "plain" { &[9, 50] } else { &[3, 6] });
    }
    hardware().inspect(|cuda| sum_features(cuda, 300_000, &[1, 7, 16, 100, 128]));
}

#[test]
fn positions_pass_32_bits() {
    let Some(cuda) = hardware() else { return };
    let program = compile(|n: Exp<u64>| {
        let numbers = range(n).map(|i| i.cast::<u64>());
        (numbers.map(|i| i % 3).sum(), numbers.map(|i| i % (n - 5)).argmax())
    });
    assert_eq!(program.unwrap().run_on(&cuda, 4_500_000_000).unwrap(), (4_500_000_000, Some(4_499_999_994)));
}

#[test]
fn all_pairs_of_points_are_not_stored() {
    let distances = compile(|xs: Arr<Vec<f32>>| xs.map(|x| xs.map(|y| (x - y).map(Exp::abs).sum()).max())).unwrap();
    let stressed = devices().pop().map(|(_, cuda)| (cuda, 100));
    for (cuda, points) in stressed.into_iter().chain(hardware().map(|cuda| (cuda, 17_000))) {
        let xs = PArray::regular(PArray::from_fn(points * 12, |i| (i * i % 23) as f32), 12).unwrap();
        let (farthest, cost) = distances.clone().on(cuda).measure(&xs).unwrap();
        assert!(farthest == distances.run(&xs).unwrap());
        assert!(cost.peak_bytes <= 64 * points, "{} bytes", cost.peak_bytes);
    }
}

#[test]
fn a_failure_in_a_later_pass_comes_first_if_its_row_does() {
    let rows = vec![vec![5, 7], vec![1, 3, 3], vec![1, 0]];
    fail_alike(&rows, |rows| rows.map(|row| row.map(|x| 12 / (x - 3 * row.map(|x| 3 / x).min()))), &[1, 1]);
}

#[test]
fn what_a_failure_leaves_neither_loops_nor_sizes_an_array() {
    let rows = vec![vec![3u64, 4], vec![1, 0, 2]];
    // The difference that fails wraps to 2^64 - 1.
    let most = |row: Arr<u64>| row.map(|x| x - 1).max();
    fail_alike(&rows, |rows| rows.map(|row| while_loop(most(row), |n| n.gt(0), |n| n - 1)), &[1, 1]);
    fail_alike(&rows, |rows| rows.map(|row| range(most(row)).map(|i| i % 2).max()), &[1, 1]);
}

#[test]
fn the_first_of_many_queued_kernels_to_fail_is_reported() {
    let steps: Vec<u32> = (1..=500).collect();
    let walk = |(steps, rounds): (Arr<u32>, Exp<usize>)| range(rounds).fold(steps.take(40), |at, _| steps.gather(at));
    fail_alike((&steps, usize::MAX), walk, &[39]);
}

#[test]
fn threads_that_share_a_gpu_get_their_own_results_and_failures() {
    let program = compile(|(rows, d): (Arr<Vec<u32>>, Exp<u32>)| {
        rows.map(|row| row.map(|x| 100 / (x + 1 - d)).prefix_sum().sum())
    });
    let (program, rows) = (program.unwrap(), rows_of(&[3, 0, 700, 1], |i| i as u32 % 7));
    for (name, cuda) in devices() {
        let call = |d: u32| {
            let outcomes = [program.run_on(&cuda, (&rows, d)), program.run((&rows, d))];
            let [got, expected] = outcomes.map(|outcome| outcome.map_err(|error| error.to_string()));
            assert_eq!(got, expected, "{name}");
        };
        thread::scope(|scope| {
            for first in 0..4 {
                scope.spawn(move || (first..first + 12).for_each(|round| call(round % 3)));
            }
        });
    }
}

#[test]
fn a_map_too_large_to_number_is_refused() {
    for (_, cuda) in devices() {
        let outcome = compile(|n: Exp<u64>| range(n).max()).unwrap().run_on(&cuda, 1 << 60);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn many_lines_are_printed_once_and_in_order() {
    const PRINTER: &str = "FLATWORK_TEST_PRINTER";
    let Some((_, cuda)) = devices().pop() else { return };
    if env::var_os(PRINTER).is_some() {
        let program = compile(|n: Exp<usize>| range(n).map(|i| debug("i", i)).prefix_sum().max()).unwrap();
        return assert_eq!(program.run_on(&cuda, 3000).unwrap(), 2999 * 2998 / 2);
    }
    let mut this_test = Command::new(env::current_exe().unwrap());
    let output = this_test.args(["--nocapture", "many_lines_are_printed"]).env(PRINTER, "").output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{printed}");
    assert!(printed.lines().eq((0..3000).map(|i| format!("i: {i}"))), "{printed:.200}");
}
