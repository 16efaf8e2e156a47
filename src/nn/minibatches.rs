//! Small graphs from a large one, and a large one from many small ones.

use super::Dense;
use crate::graph::Graph;
use crate::prelude::*;

/// For each of `nodes`, `fanout` entries of its row, or all if it has no more. Every such subset is equally likely.
///
/// Work follows the result, not the graph or the lengths of the rows.
///
#[doc = example!(
    "let g = [vec![1, 2, 3], vec![0], vec![], vec![]];",
    "let some = eval((&g, &[0, 1], 7), |(g, nodes, seed)| flatwork::nn::sample_neighbors(g, nodes, 2, seed))?;",
    "assert_eq!(some.iter().map(|row| row.len()).collect::<Vec<_>>(), [2, 1]);"
)]
#[track_caller]
pub fn sample_neighbors(g: Graph, nodes: Arr<u32>, fanout: impl IntoStaged<Element = usize>, seed: Exp<u64>) -> Graph {
    let fanout = lit(fanout);
    nodes.map(|u| g.at(u).gather(choose(g.at(u).len(), fanout, hash((seed, u)))))
}

/// `k` different numbers below `n`, or all of them.
fn choose(n: Exp<usize>, k: Exp<usize>, seed: Exp<u64>) -> Arr<usize> {
    // A draw is new with a probability above a half, so there are about log k rounds at most.
    let draw_again = |(chosen, round): (Arr<usize>, Exp<u64>)| {
        let draws = range(k - chosen.len()).map(|i| hash((seed, round, i)).cast::<usize>() % n);
        (chosen.append(draws).unique(), round + 1)
    };
    let few = || while_loop((empty(), 0), |(chosen, _)| chosen.len().lt(k), draw_again).0;
    cond((n / 2).gt(k), few, || range(n).shuffle(seed).take(k))
}

/// What a model needs to compute `targets`: their [sampled neighbours](sample_neighbors), then those nodes', and so
/// on, with one hop for each of `fanouts`. A node is sampled once, when it is first reached.
///
/// Gives the nodes that were reached, starting with `targets`, and their graph, in which a node is its position.
///
#[doc = example!(
    "let path = [vec![], vec![0], vec![1], vec![2]];",
    "let (nodes, g) = eval((&path, &[3], 7), |(g, end, seed)| flatwork::nn::sample_subgraph(g, end, &[5, 5], seed))?;",
    "assert_eq!((nodes.to_vec(), g.to_vec()), (vec![3, 2, 1], vec![vec![1], vec![2], vec![]]));"
)]
#[track_caller]
pub fn sample_subgraph(g: Graph, targets: Arr<u32>, fanouts: &[usize], seed: Exp<u64>) -> (Arr<u32>, Graph) {
    let (mut nodes, mut frontier, mut rows) = (targets, targets, empty());
    for &fanout in fanouts {
        let (sampled, known) = (sample_neighbors(g, frontier, fanout, seed), nodes.sort());
        frontier = sampled.concat().unique().filter(|v| known.binary_search(v).is_none());
        (nodes, rows) = (nodes.append(frontier), rows.append(sampled));
    }
    let (sorted, positions) = nodes.zip(nodes.indices()).sort_by_key(|(v, _)| v).unzip();
    let rows = rows.append(frontier.map(|_| empty()));
    (nodes, rows.map(|vs| vs.map(|v| positions.at(sorted.search_sorted(v)))))
}

/// Many graphs as one, with their nodes in order, so that `concat` batches their features. An edge that leaves its own
/// graph is an error.
///
#[doc = example!(
    "let g = eval(&[vec![vec![1], vec![0]], vec![vec![0]]], flatwork::nn::batch_graphs)?;",
    "assert_eq!(g.to_vec(), [[1], [0], [2]]);"
)]
#[track_caller]
pub fn batch_graphs(graphs: Arr<Vec<Vec<u32>>>) -> Graph {
    let ids = graphs.concat().indices().unconcat(graphs);
    graphs.zip(ids).flat_map(|(g, ids)| g.map(|vs| ids.gather(vs)))
}

/// The mean of each graph's rows, where `x` has a row for each node of their [batch](batch_graphs).
///
#[doc = example!(
    "let (graphs, x) = ([vec![vec![1], vec![0]], vec![vec![0]]], [vec![1.0], vec![2.0], vec![7.0]]);",
    "assert_eq!(flatwork::compile(flatwork::nn::mean_pool)?.run((&graphs, &x))?.to_vec(), [[1.5], [7.0]]);"
)]
#[track_caller]
pub fn mean_pool<F: Float>(graphs: Arr<Vec<Vec<u32>>>, x: Dense<F>) -> Dense<F> {
    x.unconcat(graphs).map(|rows| rows.mean_rows(x.width()))
}
