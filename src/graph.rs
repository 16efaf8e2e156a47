//! Graph algorithms, written in the language: use them inside a program, or [`compile`](crate::compile) one as it is.
//!
//! Nodes are numbered from 0, and an edge to a node that the graph lacks is an error. Costs are for `n` nodes and `m`
//! edges.
//!
//! ```
//! use flatwork::{graph, prelude::*};
//!
//! let edges = [(0, 1), (1, 2), (2, 0), (3, 4)];
//! let (triangles, components) = flatwork::eval(&edges, |edges| {
//!     let g = graph::from_edges(edges, lit(5));
//!     (graph::triangles(graph::undirected(g)), graph::components(g))
//! })?;
//! assert_eq!((triangles, components.to_vec()), (1, vec![0, 0, 0, 3, 3]));
//! # Ok::<(), flatwork::Error>(())
//! ```

use crate::prelude::*;

/// A directed graph: row `u` holds the target of each edge that leaves `u`.
pub type Graph = Arr<Vec<u32>>;

/// The graph of (source, target) pairs. Each row keeps their order.
///
#[doc = example!(
    "let g = eval((&[(2, 1), (0, 2), (2, 0)], 3), |(edges, nodes)| flatwork::graph::from_edges(edges, nodes))?;",
    "assert_eq!(g.to_vec(), [vec![2], vec![], vec![1, 0]]);"
)]
#[track_caller]
pub fn from_edges(edges: Arr<(u32, u32)>, nodes: Exp<usize>) -> Graph {
    let ids = repeat((), nodes).indices();
    edges.map(|(u, v)| (u, ids.at(v))).group(nodes)
}

/// The (source, target) pairs, in order.
///
#[doc = example!("assert_eq!(eval(&[vec![1], vec![0]], flatwork::graph::edges)?.to_vec(), [(0, 1), (1, 0)]);")]
#[track_caller]
pub fn edges(g: Graph) -> Arr<(u32, u32)> {
    g.indices().flat_map(|u| g.at(u).map(|v| (u, v)))
}

/// Every edge turned round. The rows are sorted.
///
#[doc = example!("assert_eq!(eval(&[vec![1], vec![1]], flatwork::graph::transpose)?.to_vec(), [vec![], vec![0, 1]]);")]
#[track_caller]
pub fn transpose(g: Graph) -> Graph {
    edges(g).map(|(u, v)| (v, u)).group(g.len())
}

/// Both directions of every edge, once each, without self-loops. The rows are sorted.
///
#[doc = example!("assert_eq!(eval(&[vec![0, 1, 1], vec![]], flatwork::graph::undirected)?.to_vec(), [[1], [0]]);")]
#[track_caller]
pub fn undirected(g: Graph) -> Graph {
    zip((g.indices(), g, transpose(g))).map(|(u, to, from)| to.append(from).filter(|v| v.ne(u)).unique())
}

/// The share of its time that a random surfer spends at each node: [`pagerank_step`], from equal ranks until none moves
/// by more than `tolerance`. It is an error if `damping` is outside `0..=1`, or if that takes 10,000 rounds.
///
#[doc = example!(
    "let rank = eval(&[vec![1], vec![0], vec![0]], |g| flatwork::graph::pagerank(g, lit(0.5), lit(1e-9)).top_k(1))?;",
    "assert!(matches!(rank.to_vec()[..], [(0, 0.4444..0.4445)]));"
)]
#[track_caller]
pub fn pagerank<F: Float>(g: Graph, damping: Exp<F>, tolerance: Exp<F>) -> Arr<F> {
    let (zero, one) = (lit(0).cast::<F>(), lit(1).cast::<F>());
    let damping = ensure(damping.ge(zero) & damping.le(one), "the damping is not between 0 and 1", damping);
    let (sources, degrees) = (transpose(g), g.map(|vs| vs.len().cast()));
    let even = repeat(one / g.len().cast::<F>(), g.len());
    until_converged(even, tolerance, 10_000, |rank| pagerank_step(sources, degrees, damping, rank))
}

/// The surfer follows an edge with the probability `damping`, and otherwise, or if there is none, jumps to any node.
///
/// `sources` is the [`transpose`] of the graph, and `degrees` counts the edges that leave each node.
///
#[doc = example!(
    "let (sources, degrees, rank) = ([vec![], vec![0]], [1, 0], [1.0, 0.0]);",
    "let next = eval((&sources, &degrees, &rank), |(s, d, r)| flatwork::graph::pagerank_step(s, d, lit(0.5), r))?;",
    "assert_eq!(next.to_vec(), [0.25, 0.75]);"
)]
#[track_caller]
pub fn pagerank_step<F: Float>(sources: Graph, degrees: Arr<u32>, damping: Exp<F>, rank: Arr<F>) -> Arr<F> {
    let dangling = rank.zip(degrees).map(|(r, degree)| select(degree.eq(0), r, lit(0).cast())).sum();
    let jumping = (lit(1).cast::<F>() - damping + damping * dangling) / rank.len().cast::<F>();
    let share = rank.zip(degrees).map(|(r, degree)| r / degree.cast());
    sources.map(|us| jumping + damping * share.gather(us).sum())
}

/// Hops from `source`, or `None` where there is no path. A round costs the edges of its frontier, not the graph.
///
#[doc = example!(
    "let hops = flatwork::compile(flatwork::graph::bfs)?.run((&[vec![1], vec![2], vec![]], 1))?;",
    "assert_eq!(hops.to_vec(), [None, Some(0), Some(1)]);"
)]
#[track_caller]
pub fn bfs(g: Graph, source: Exp<u32>) -> Arr<Option<u32>> {
    let (depth, ..) = while_loop(
        (repeat(none(), g.len()), array([source]), 0),
        |(_, frontier, _)| !frontier.is_empty(),
        |(depth, frontier, level)| {
            let depth = frontier.map(|v| (v, some(level))).scatter(depth);
            let next = g.gather(frontier).concat().filter(|v| depth.at(v).is_none()).unique();
            (depth, next, level + 1)
        },
    );
    depth
}

/// The smallest node of each node's component. The direction of an edge does not count. At most log₂ n rounds.
///
#[doc = example!("assert_eq!(eval(&[vec![], vec![], vec![0]], flatwork::graph::components)?.to_vec(), [0, 1, 0]);")]
#[track_caller]
pub fn components(g: Graph) -> Arr<u32> {
    let (root, _) = spanning_forest(edges(g), g.len());
    root.zip(g.indices()).reverse().scatter(g.indices()).gather(root)
}

/// The number of triangles in a graph that has both directions of every edge, as [`undirected`] gives. Repeated edges
/// and self-loops do not count. O(m √m log m) work.
///
#[doc = example!("assert_eq!(eval(&[vec![1, 2], vec![0, 2], vec![0, 1]], flatwork::graph::triangles)?, 1);")]
#[track_caller]
pub fn triangles(g: Graph) -> Exp<usize> {
    // No node has more than √m neighbours of a higher degree. Its number breaks the ties.
    let rank = g.indices().zip(g).map(|(u, vs)| (vs.len().min(u32::MAX as usize) << 32) | u.cast::<usize>());
    let up = g.zip(rank).map(|(vs, own)| vs.filter(|v| rank.at(v).gt(own)).unique());
    up.map(|vs| vs.map(|v| up.at(v).count(|w| vs.binary_search(w).is_some())).sum()).sum()
}

/// The lightest (end, end, weight) edges that connect all that `edges` do, lightest first. Of equal weights the earlier
/// edge is preferred, and NaN is the heaviest. One sort, and at most log₂ n rounds.
///
#[doc = example!(
    "let edges = [(0, 1, 5.0), (1, 2, 2.0), (2, 0, 1.0)];",
    "let forest = flatwork::compile(flatwork::graph::minimum_spanning_forest)?.run((&edges, 3))?;",
    "assert_eq!(forest.to_vec(), [(2, 0, 1.0), (1, 2, 2.0)]);"
)]
#[track_caller]
pub fn minimum_spanning_forest<W: Scalar>(edges: Arr<(u32, u32, W)>, nodes: Exp<usize>) -> Arr<(u32, u32, W)> {
    let edges = edges.sort_by_key(|(_, _, weight)| weight);
    let (_, forest) = spanning_forest(edges.map(|(u, v, _)| (u, v)), nodes);
    edges.gather(forest.sort())
}

/// Borůvka's algorithm, where an earlier edge is a lighter one. Gives the root of each node's tree, and the positions
/// of the trees' edges.
fn spanning_forest(edges: Arr<(u32, u32)>, nodes: Exp<usize>) -> (Arr<u32>, Arr<usize>) {
    let ids = repeat((), nodes).indices();
    let between_trees = |edges: Arr<(usize, (u32, u32))>, root: Arr<u32>| {
        edges.map(|(edge, (u, v))| (edge, (root.at(u), root.at(v)))).filter(|(_, (a, b))| a.ne(b))
    };
    let (root, forest, _) = while_loop(
        // Heaviest first, because the last wins in a scatter.
        (ids, empty(), between_trees(edges.enumerate().reverse(), ids)),
        |(_, _, live)| !live.is_empty(),
        |(root, forest, live)| {
            let offers = live.flat_map(|(edge, (a, b))| array([(a, (b, edge)), (b, (a, edge))]));
            let (choice, lightest) = offers.scatter(ids.map(|a| (a, 0))).unzip();
            // No two edges tie, so the only cycles are pairs that choose each other.
            let parent = ids.zip(choice).map(|(a, b)| select(choice.at(b).eq(a), a.min(b), b));
            let chosen = zip((ids, parent, lightest)).filter(|(a, b, _)| a.ne(b)).map(|(_, _, edge)| edge);
            let merged = until_converged(parent, 0, 64, |parent| parent.gather(parent));
            (merged.gather(root), forest.append(chosen), between_trees(live, merged))
        },
    );
    (root, forest)
}
