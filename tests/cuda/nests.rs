//! Nests of regular and ragged axes, whose code depends on the widths, against the CPU.

use crate::{agree, devices};
use flatwork::prelude::*;
use flatwork::{Cuda, compile};

type Graph = PArray<Vec<u32>>;
type Table = PArray<Vec<i64>>;

const NODES: usize = 7;

/// Calls `test` with a slice of a graph that has 64-bit offsets, and a table of each class of width.
fn for_each_width(test: impl Fn(&Cuda, &str, (&Graph, &Table))) {
    let neighbours = PArray::from_fn(85, |k| (k * k / 3 % NODES) as u32);
    let graph = PArray::from_offsets(vec![0u64, 1, 1, 4, 74, 74, 76, 85, 85], neighbours).unwrap().slice(1..);
    for (name, cuda) in devices() {
        for &width in if name == "plain" { &[0, 8, 10, 48, 50][..] } else { &[2, 4, 6] } {
            let table = compile(|w: Exp<i64>| range(NODES as i64).map(|v| range(w).map(|f| (v * 5 + f * f) % 11 - 3)));
            let table = table.unwrap().run(width).unwrap();
            test(&cuda, &format!("{name}, width {width}"), (&graph, &table));
        }
    }
}

macro_rules! nests {
    ($($name:ident: |$graph:ident, $table:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            for_each_width(|cuda, setting, input| agree(cuda, setting, input, |($graph, $table)| $body));
        }
    )*};
}

fn features(table: Arr<Vec<i64>>) -> Arr<usize> {
    range(table.width())
}

fn compose((a, b): (Exp<i64>, Exp<i64>), (c, d): (Exp<i64>, Exp<i64>)) -> (Exp<i64>, Exp<i64>) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

nests! {
    search_per_feature: |g, t| g.map(|row| features(t).map(|f| row.map(|v| t.at(v).at(f)).argmax()));
    operator_per_feature: |g, t| g.map(|row| features(t).map(|f| {
        row.map(|v| (t.at(v).at(f), v.cast::<i64>())).reduce((lit(1), lit(0)), compose)
    }));
    scan_per_feature: |g, t| g.map(|row| features(t).map(|f| row.map(|v| t.at(v).at(f)).prefix_sum()));
    scan_of_features: |g, t| g.map(|row| row.map(|v| t.at(v).map(|x| (x, x)).scan((lit(1), lit(0)), compose)));
    filter_per_feature: |g, t| g.map(|row| features(t).map(|f| row.map(|v| t.at(v).at(f)).filter(|x| x.gt(0)).argmin()));
    two_passes_per_feature: |g, t| g.map(|row| features(t).map(|f| {
        let xs = row.map(|v| t.at(v).at(f));
        let top = xs.max_or(0);
        (xs.map(|x| (x - top) * (x - xs.sum())).sum(), xs - top)
    }));
    heads_inside: |g, t| g.map(|row| range(2usize).map(|k| {
        let head = |v: Exp<u32>| t.at(v).slice(k * (t.width() / 2), (k + 1) * (t.width() / 2));
        row.map(|v| head(v) * head(v).sum()).sum_rows(t.width() / 2)
    }));
    heads_outside: |g, t| features(t).map(|k| g.map(|row| range(10usize).map(|f| {
        row.map(|v| t.at(v).at((k + f) % t.width())).max_or(-9)
    })));
    loop_per_feature: |g, t| g.map(|row| features(t).map(|f| {
        row.map(|v| while_loop(t.at(v).at(f), |x| x.lt(9), |x| x + 4)).sum()
    }));
    failure_in_an_element: |g, t| g.map(|row| features(t).map(|f| row.map(|v| 60 / t.at(v).at(f)).sum()));
    failure_in_a_loop: |g, t| g.map(|row| features(t).map(|f| {
        row.map(|v| while_loop(t.at(v).at(f), |x| x.lt(9), |x| x + (99 / (8 - x)).min(1))).max_or(0)
    }));
    failure_of_an_empty_row: |g, t| g.skip(1).map(|row| features(t).map(|f| row.map(|v| t.at(v).at(f)).max()));
    failure_past_the_width: |g, t| g.map(|row| row.map(|v| features(t).map(|f| t.at(v).at(f + v.cast::<usize>() / 6)).sum()));
    ragged_under_features: |g, t| t.map(|xs| xs.map(|x| range(x.abs()).map(|i| g.at(i % 7).map(|v| v + 1).sum()).prefix_sum()));
    two_hops: |g, t| g.map(|row| features(t).map(|f| {
        row.take(4).map(|v| g.at(v).take(5).map(|u| t.at(u).at(f)).sum()).max_or(0)
    }));
    branch_per_feature: |g, t| g.map(|row| features(t).map(|f| {
        cond((f % 3).eq(0), || row.map(|v| t.at(v).at(f)).sum(), || row.len().cast::<i64>())
    }));
    gradient_of_features: |g, t| {
        let loss = |t: Arr<Vec<f64>>| g.map(|row| row.map(|v| t.at(v) * t.at(v).sum()).sum_rows(t.width()).sum()).sum();
        grad(loss, t.map(|xs| xs.map(|x| x.cast::<f64>())))
    };
    square_of_the_table: |_g, t| t.transpose().map(|a| t.transpose().map(|b| (a.dot(b), (a - b).argmax())));
}
