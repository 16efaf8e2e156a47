//! What gradients cost on the CPU, by counts of elements and bytes.

use crate::check::check;
use crate::differences::{matrix, numbers, rows};
use crate::layers::*;
use flatwork::graph::Graph;
use flatwork::prelude::*;
use flatwork::{Arg, Cost, OfArg, compile};

/// The costs of `f`, and of `f` with its gradient.
fn costs<A: Arg + Clone, D: Arg + Clone>(at: A, data: D, f: impl Fn(OfArg<A>, OfArg<D>) -> Exp<f64>) -> [Cost; 2] {
    let both = compile(|x, data| value_and_grad(|x| f(x, data), x)).unwrap();
    let args = (at, data);
    [compile(&f).unwrap().measure(args.clone()).unwrap().1, both.measure(args).unwrap().1]
}

#[track_caller]
fn assert_within(factor: u64, [forward, both]: &[Cost; 2]) {
    assert!(both.elements <= factor * forward.elements, "{both:?} is more than {factor} times {forward:?}");
}

const NODES: usize = 200;
const DEGREE: usize = 100;
const FEATURES: usize = 64;
/// A feature row for each edge.
const MESSAGE_BYTES: usize = NODES * DEGREE * FEATURES * size_of::<f64>();

fn graph() -> Vec<Vec<u32>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..NODES).map(|u| (0..DEGREE / 2 + u % 2 * DEGREE).map(|_| rng.u32(..NODES as u32)).collect()).collect()
}

fn sparse() -> Vec<Vec<(u32, f64)>> {
    graph().into_iter().map(|row| row.into_iter().zip(numbers(1, 2 * DEGREE)).collect()).collect()
}

fn squares(y: Dense) -> Exp<f64> {
    y.map(|row| row.dot(row)).sum()
}

#[test]
fn logistic_regression_stores_one_pair_for_each_entry() {
    let costs = costs(&numbers(1, NODES), (&sparse(), &numbers(2, NODES)), |w, (x, y)| logistic_loss(w, x, y));
    assert_within(4, &costs);
    assert!(costs[1].peak_bytes < 13 * NODES * DEGREE, "{costs:?}");
}

#[test]
fn softmax_stores_only_its_gradient() {
    let rows = rows(1, &graph().iter().map(Vec::len).collect::<Vec<_>>());
    let costs = costs(&rows, &rows, |rows, weights| rows.zip(weights).map(|(row, w)| row.softmax().dot(w)).sum());
    assert_within(3, &costs);
    assert!(costs[1].peak_bytes < 12 * NODES * DEGREE, "{costs:?}");
}

#[track_caller]
fn assert_no_messages(costs: [Cost; 2]) {
    assert_within(4, &costs);
    assert!(costs[1].peak_bytes < MESSAGE_BYTES / 3, "{costs:?}");
}

#[test]
fn sparse_times_features_stores_no_messages() {
    assert_no_messages(costs(&matrix(1, NODES, FEATURES), &sparse(), |x, m| squares(spmm(m, x))));
}

#[test]
fn an_embedding_bag_stores_no_messages() {
    assert_no_messages(costs(&matrix(1, NODES, FEATURES), &graph(), |table, bags| squares(embedding_bag(table, bags))));
}

#[test]
fn graph_convolution_stores_no_messages() {
    let layer = (&matrix(1, 8, FEATURES), &numbers(2, FEATURES));
    assert_no_messages(costs(layer, (&graph(), &matrix(3, NODES, 8)), |layer, (g, x)| squares(gcn_layer(g, x, layer))));
}

#[test]
fn an_attention_head_stores_no_messages() {
    let head = (&matrix(1, 8, FEATURES), &numbers(2, FEATURES), &numbers(3, FEATURES));
    assert_no_messages(costs(head, (&graph(), &matrix(3, NODES, 8)), |head, (g, x)| squares(gat_head(g, x, head))));
}

#[test]
fn several_attention_heads_store_no_messages() {
    let data = (&graph(), &matrix(3, NODES, 8));
    let costs = costs(&heads(2, 8, FEATURES), data, |heads, (g, x)| squares(gat_layer(g, x, heads)));
    assert_within(4, &costs);
    assert!(costs[1].peak_bytes < 2 * MESSAGE_BYTES / 3, "{costs:?}");
}

#[test]
fn heads_in_chunks_share_one_sort_and_store_no_messages() {
    let at = (&matrix(1, NODES, FEATURES), &matrix(2, 4, FEATURES / 4));
    for attention in [chunked_attention, sliced_attention] {
        let costs = costs(at, &graph(), |(x, by), g| squares(attention(g, x, by)));
        assert_within(4, &costs);
        // Each number that is stored for an edge and a head is a sixteenth of the messages.
        assert!(costs[1].peak_bytes < MESSAGE_BYTES / 2, "{costs:?}");
    }
}

#[test]
fn messages_that_are_not_linear_are_not_stored_either() {
    let layer = |h: Dense, g: Graph| {
        g.zip(h).map(|(vs, own)| vs.map(|v| (h.at(v) - own).map(Exp::tanh).map(Exp::square)).sum_rows(h.width()))
    };
    assert_no_messages(costs(&matrix(1, NODES, FEATURES), &graph(), |h, g| squares(layer(h, g))));
}

#[test]
fn a_step_costs_the_rows_that_it_touches() {
    let step = |table: Dense, bags: Graph| table - 0.25 * grad(|table| squares(embedding_bag(table, bags)), table);
    let ones = |height: usize| PArray::regular(vec![1.0; 2 * height], 2).unwrap();
    let bags = [vec![7, 2], vec![], vec![7]];
    let (table, cost) = compile(step).unwrap().measure((ones(100_000), &bags)).unwrap();
    let changed = table.iter().enumerate().map(|(i, row)| (i, row.to_vec())).filter(|(_, row)| *row != [1.0; 2]);
    assert_eq!(changed.collect::<Vec<_>>(), [(2, vec![0.75; 2]), (7, vec![0.25; 2])]);
    assert!(cost.elements < 1000 && cost.peak_bytes < 100_000, "{cost:?}");
}

#[test]
fn what_no_element_changes_is_differentiated_once() {
    assert_within(4, &costs(&numbers(1, 1000), (), |xs, ()| xs.map(|x| (x - xs.mean()).square()).sum()));
}

#[test]
fn an_element_of_a_view_costs_one_step() {
    let f = |xs: Arr<f64>, ()| xs.indices().map(|i| xs.skip(i).reverse().append(xs).at(0).square()).sum();
    assert_within(10, &costs(&numbers(1, 1000), (), f));
}

#[test]
fn a_fold_costs_its_rounds_and_a_logarithm() {
    let cost = |n| costs(&numbers(1, n), (), |xs, ()| xs.fold(0.0, |total, x| (total + x).sin()))[1].elements;
    assert!(cost(2000) < 16 * cost(200));
}

/// The lines of the plan for the gradient of the `total` of `f`, applied again and again, grow with the repeats.
#[track_caller]
fn assert_linear<X: Staged>(at: impl Arg<Element = X::Element> + Clone, f: fn(X) -> X, total: fn(X) -> Exp<f64>) {
    let [short, long] = [40, 160].map(|repeats| {
        let program = compile::<fn(X) -> X, _>(|x| grad(|x| total((0..repeats).fold(x, |y, _| f(y))), x)).unwrap();
        program.explain(at.clone()).unwrap().to_string().lines().count()
    });
    assert!(long < 5 * short, "{short} lines grow to {long}");
}

#[test]
fn doubling_forty_times_stays_linear() {
    assert_linear(1.0, |y: Exp<f64>| y + y, |y| y);
    assert_linear(1.0, |y: Exp<f64>| select(y.gt(0.0), y * y, y), |y| y);
    assert_linear(&[1.0], |y: Arr<f64>| y + y, Arr::sum);
    assert_linear(&[1.0], |y: Arr<f64>| y * y.reverse(), Arr::sum);
    assert_linear(&[vec![1.0]], |y: Dense| y.map(|row| row * row), |y| y.concat().sum());
    let doubled = |y: Arr<f64>| (0..40).fold(y, |y, _| y + y).sum();
    check(&[1.0, 2.0], |y| grad(doubled, y), vec![2f64.powi(40); 2]);
}

#[test]
fn heads_share_one_sort_however_they_are_nested() {
    let sorted = |heads: u64| {
        let at = crate::layers::heads(heads, 2, 1);
        costs(&at, (&graph(), &matrix(3, NODES, 2)), |heads, (g, x)| squares(gat_layer(g, x, heads)))[1].peak_bytes
    };
    let for_each_edge_and_head = (sorted(9) - sorted(1)) / (8 * NODES * DEGREE);
    assert!(for_each_edge_and_head < 45, "{for_each_edge_and_head} bytes");
}
