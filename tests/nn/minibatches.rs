//! Sampling from one graph, and batching many.

use crate::check::{check, check_close, check_error, skewed_rows};
use crate::differences::{matrix, numbers};
use flatwork::nn::{self, Sage};
use flatwork::{ErrorKind, eval, prelude::*};
use std::collections::{BTreeMap, BTreeSet};

#[test]
fn every_subset_of_neighbours_is_equally_likely() {
    // Three neighbours are shuffled, and of six some are drawn.
    for (degree, subsets) in [(3, 3), (6, 15)] {
        let g = vec![Vec::from_iter(0..degree); 300 * subsets];
        let mut counts = BTreeMap::new();
        for row in eval(&g, |g| nn::sample_neighbors(g, g.indices(), 2, lit(7))).unwrap().iter() {
            assert!(row.len() == 2 && row[0] != row[1]);
            *counts.entry(BTreeSet::from_iter(row)).or_insert(0) += 1;
        }
        assert!(counts.len() == subsets && counts.values().all(|count| (230..370).contains(count)), "{counts:?}");
    }
}

#[test]
fn a_sampled_subgraph_is_part_of_the_graph() {
    let (g, targets) = (skewed_rows(60, 60), [5, 1, 40, 17, 22, 9]);
    let sample = |(g, targets)| nn::sample_subgraph(g, targets, &[3, 2], lit(7));
    let (nodes, part) = eval((&g, &targets), sample).unwrap();
    let (nodes, part) = (nodes.to_vec(), part.to_vec());
    assert!(nodes.starts_with(&targets) && nodes.len() > 12 && BTreeSet::from_iter(&nodes).len() == nodes.len());
    for (i, (&u, row)) in nodes.iter().zip(&part).enumerate() {
        let is_near = part[..6].concat().contains(&(i as u32));
        let fanout = if i < 6 { 3 } else { 2 * usize::from(is_near) };
        assert_eq!(row.len(), g[u as usize].len().min(fanout));
        assert!(row.iter().all(|&v| g[u as usize].contains(&nodes[v as usize])));
    }
    check((&g, &targets), sample, (nodes, part));
}

#[test]
fn with_all_neighbours_a_subgraph_gives_its_targets_what_the_graph_does() {
    let layer = Sage { own: matrix(2, 2, 2), neighbors: matrix(3, 2, 2), bias: numbers(4, 2).into() };
    let data = (&layer, &skewed_rows(40, 40), &matrix(1, 40, 2), &[7u32, 3, 30]);
    let whole = eval(data, |(layer, g, x, targets)| layer.apply(g, layer.apply(g, x)).gather(targets).concat());
    let sampled = |(layer, g, x, targets): (nn::SageExp<f64>, _, Arr<Vec<f64>>, _)| {
        let (nodes, g) = nn::sample_subgraph(g, targets, &[usize::MAX; 2], lit(7));
        layer.apply(g, layer.apply(g, x.gather(nodes))).take(targets.len())
    };
    check_close(data, sampled, whole.unwrap().as_slice(), 1e-9);
}

#[test]
fn a_batch_keeps_its_graphs_apart() {
    let graphs = [vec![vec![1], vec![0, 1]], vec![], vec![vec![], vec![2], vec![0]]];
    check(&graphs, nn::batch_graphs, vec![vec![1], vec![0, 1], vec![], vec![4], vec![2]]);
    let x = [1.0, 2.0, 3.0, 4.0, 8.0].map(|x| vec![x]);
    check((&graphs, &x), |(graphs, x)| nn::mean_pool(graphs, x), vec![vec![1.5], vec![0.0], vec![5.0]]);
    let (stray, message) = ([vec![vec![1]], vec![vec![0]]], "index 1 is out of bounds for length 1");
    check_error(&stray, |graphs| nn::batch_graphs(graphs).concat(), ErrorKind::OutOfBounds, message);
}
