//! The graph library, and the same algorithms as users write them, against brute force.

#[path = "../../examples/graph/network.rs"]
mod network;

use crate::check::{check, check_close, check_error, skewed_rows};
use flatwork::ErrorKind::*;
use flatwork::graph::{self, Graph, edges};
use flatwork::{compile, prelude::*};

const NODES: u32 = 60;

/// Several components, with self-loops, repeated edges, and nodes that no edge leaves.
fn rows() -> Vec<Vec<u32>> {
    let within_class = |(row, u): (Vec<u32>, u32)| row.iter().take(9).map(|v| v / 3 * 3 + u % 3).collect();
    skewed_rows(NODES as usize, NODES).into_iter().zip(0..).map(within_class).collect()
}

fn pairs() -> Vec<(u32, u32)> {
    rows().into_iter().zip(0..).flat_map(|(vs, u)| vs.into_iter().map(move |v| (u, v))).collect()
}

fn undirected_rows() -> Vec<Vec<u32>> {
    let pairs = pairs();
    let adjacent = |u, v| u != v && (pairs.contains(&(u, v)) || pairs.contains(&(v, u)));
    (0..NODES).map(|u| (0..NODES).filter(|&v| adjacent(u, v)).collect()).collect()
}

/// Gives the components of `u` and `v` the lesser of their labels, and tells whether they were two.
fn join(labels: &mut [u32], u: u32, v: u32) -> bool {
    let (a, b) = (labels[u as usize], labels[v as usize]);
    labels.iter_mut().filter(|label| **label == a.max(b)).for_each(|label| *label = a.min(b));
    a != b
}

/// `0 -> 1 -> 2 ...`
fn path(nodes: u32) -> PArray<Vec<u32>> {
    (1..=nodes).map(|next| if next < nodes { vec![next] } else { vec![] }).collect()
}

#[test]
fn a_graph_and_its_edges_give_each_other() {
    check(rows(), edges, pairs());
    check((pairs(), NODES as usize), |(pairs, nodes)| graph::from_edges(pairs, nodes), rows());
    check(rows(), graph::undirected, undirected_rows());
}

fn transpose(g: Graph) -> Graph {
    edges(g).group_by(g.len(), |(_, v)| v).map(|arriving| arriving.map(|(u, _)| u))
}

#[test]
fn the_transpose_lists_the_edges_that_arrive() {
    let sources = |v| pairs().into_iter().filter(|edge| edge.1 == v).map(|edge| edge.0).collect();
    let expected: Vec<Vec<u32>> = (0..NODES).map(sources).collect();
    check(rows(), |g| (transpose(g), graph::transpose(g)), (expected.clone(), expected));
}

fn pagerank(g: Graph, damping: Exp<f64>) -> Arr<f64> {
    let n = g.len().cast::<f64>();
    let sources = transpose(g);
    until_converged(repeat(1.0 / n, g.len()), 1e-12, 1000, |rank| {
        let dangling = g.zip(rank).map(|(out, r)| select(out.is_empty(), r, 0.0)).sum();
        let share = g.zip(rank).map(|(out, r)| r / out.len().cast());
        sources.map(|us| (1.0 - damping) / n + damping * (share.gather(us).sum() + dangling / n))
    })
}

#[test]
fn pagerank_matches_pushing_rank_along_each_edge() {
    let (rows, everywhere) = (rows(), Vec::from_iter(0..NODES));
    let mut rank = vec![1.0 / f64::from(NODES); rows.len()];
    for _ in 0..300 {
        let mut next = vec![0.15 / f64::from(NODES); rows.len()];
        for (row, r) in rows.iter().zip(rank) {
            let targets = if row.is_empty() { &everywhere } else { row };
            targets.iter().for_each(|&v| next[v as usize] += 0.85 * r / targets.len() as f64);
        }
        rank = next;
    }
    check_close((&rows, 0.85), |(g, damping)| pagerank(g, damping), &rank, 1e-8);
    check_close((&rows, 0.85f64), |(g, damping)| graph::pagerank(g, damping, lit(1e-12)), &rank, 1e-8);
}

#[test]
fn bfs_matches_relaxing_every_edge() {
    let (pairs, mut all_depths) = (pairs(), Vec::new());
    for source in 0..NODES {
        let mut depths: Vec<_> = (0..NODES).map(|v| (v == source).then_some(0)).collect();
        for (level, &(u, v)) in (0..NODES).flat_map(|level| pairs.iter().map(move |edge| (level, edge))) {
            if depths[u as usize] == Some(level) {
                depths[v as usize].get_or_insert(level + 1);
            }
        }
        all_depths.push(depths);
    }
    let (depths, source) = all_depths.iter().zip(0..).max_by_key(|(depths, _)| depths.iter().max()).unwrap();
    assert!(depths.contains(&Some(3)));
    check((rows(), source), |(g, source)| graph::bfs(g, source), depths.clone());
    check(rows(), |g| g.indices().map(|source| graph::bfs(g, source)), all_depths);
}

#[test]
fn bfs_on_a_path_costs_the_frontier_each_round() {
    let elements = |nodes| {
        let (depths, cost) = compile(graph::bfs).unwrap().measure((path(nodes), 0)).unwrap();
        assert!(depths.iter().eq((0..nodes).map(Some)));
        cost.elements
    };
    assert!(elements(2000) <= 11 * elements(200));
}

/// The smallest node of each node's component, in an undirected graph.
fn components(g: Graph) -> Arr<u32> {
    until_converged(g.indices(), 0, g.len() + 1, |label| {
        let lowest = g.zip(label).map(|(vs, own)| label.gather(vs).min().min(own));
        lowest.gather(lowest)
    })
}

#[test]
fn components_are_labelled_by_their_least_node() {
    let mut labels = Vec::from_iter(0..NODES);
    let joins = pairs().into_iter().filter(|&(u, v)| join(&mut labels, u, v)).count();
    assert!((30..58).contains(&joins));
    check(undirected_rows(), components, labels.clone());
    check(rows(), graph::components, labels);
}

#[test]
fn the_components_of_a_long_path_take_few_rounds() {
    let kernels = |nodes| {
        let (labels, cost) = compile(graph::components).unwrap().measure(path(nodes)).unwrap();
        assert_eq!(labels.to_vec(), vec![0; nodes as usize]);
        cost.kernels
    };
    assert!(kernels(10_000) < 2 * kernels(1000));
}

/// The graph is undirected, with sorted rows.
fn triangles(g: Graph) -> Exp<usize> {
    let rank = |v| (g.at(v).len(), v);
    let up = g.indices().map(|u| g.at(u).filter(|v| rank(u).lt(rank(v))));
    edges(up).map(|(u, v)| up.at(u).count(|w| up.at(v).binary_search(w).is_some())).sum()
}

#[test]
fn triangles_match_trying_every_triple() {
    let rows = undirected_rows();
    let adjacent = |u: u32, v| rows[u as usize].contains(&v);
    let triples = (0..NODES).flat_map(|u| (0..u).flat_map(move |v| (0..v).map(move |w| (u, v, w))));
    let expected = triples.filter(|&(u, v, w)| adjacent(u, v) && adjacent(v, w) && adjacent(w, u)).count();
    assert!(expected > 20);
    check(&rows, |g| (triangles(g), graph::triangles(g)), (expected, expected));
    let untidy = |g: Graph| g.indices().map(|u| g.at(u).reverse().append(g.at(u)).push(u));
    check(&rows, |g| graph::triangles(untidy(g)), expected);
}

#[test]
fn a_count_of_members_is_what_the_searches_give() {
    let (sorted, far) = (vec![1, 1, 4, 9, 70], vec![4, 1 << 30, u32::MAX]);
    let rows: Vec<Vec<u32>> =
        vec![sorted, vec![], vec![9, 1, 4, 70], far, (0..300).step_by(3).collect(), vec![9], vec![0]];
    let pairs: Vec<_> = (0..7u32).flat_map(|set| (0..7u32).map(move |keys| (set, keys))).collect();
    let searches = |(rows, pairs): (Graph, Arr<(u32, u32)>)| {
        pairs.map(|(set, keys)| {
            let set = rows.at(set);
            rows.at(keys).map(|key| set.binary_search(key).is_some())
        })
    };
    let found = flatwork::eval_on(&flatwork::Reference, (&rows, &pairs), searches).unwrap().to_vec();
    let expected: Vec<_> = found.iter().map(|row| row.iter().filter(|&&found| found).count()).collect();
    assert_eq!(expected[..7], [5, 0, 4, 1, 1, 1, 0]);
    let counts = |(rows, pairs): (Graph, Arr<(u32, u32)>)| {
        pairs.map(|(set, keys)| {
            let set = rows.at(set);
            rows.at(keys).count(|key| set.binary_search(key).is_some())
        })
    };
    check((&rows, &pairs), counts, expected);
}

/// The minimum spanning forest of `n` nodes.
fn boruvka(edges: Arr<(u32, u32, f64)>, n: Exp<u32>) -> Arr<(u32, u32, f64)> {
    let crossing = |edges: Arr<(u32, u32, f64)>, root: Arr<u32>| edges.filter(|(u, v, _)| root.at(u).ne(root.at(v)));
    let (forest, ..) = while_loop(
        (empty(), range(n), crossing(edges, range(n))),
        |(_, _, live)| !live.is_empty(),
        |(forest, root, live)| {
            let offers = live.flat_map(|edge @ (u, v, _)| {
                let (a, b) = (root.at(u), root.at(v));
                array([(a, (b, edge)), (b, (a, edge))])
            });
            // Ties go to the earliest edge, so the only cycles are pairs that choose each other.
            let lightest = offers.group(n).map(|offers| offers.min_by_key(|(_, (_, _, weight))| weight));
            let choice = |c| lightest.at(c).map_or(c, |(other, _)| other);
            let parent = range(n).map(|c| select(choice(choice(c)).eq(c), choice(c).min(c), choice(c)));
            let chosen = range(n).filter(|c| parent.at(c).ne(c)).map(|c| lightest.at(c).unwrap().1);
            let root = until_converged(parent, 0, 64, |p| p.gather(p)).gather(root);
            (forest.append(chosen), root, crossing(live, root))
        },
    );
    forest
}

#[test]
fn the_minimum_spanning_forest_is_kruskals() {
    let edges: Vec<_> = pairs().into_iter().map(|(u, v)| (u, v, f64::from((u * v) % 7))).collect();
    let (mut expected, mut labels) = (edges.clone(), Vec::from_iter(0..NODES));
    expected.sort_by(|a, b| a.2.total_cmp(&b.2));
    expected.retain(|&(u, v, _)| join(&mut labels, u, v));
    check((&edges, NODES), |(edges, n)| graph::minimum_spanning_forest(edges, n.cast()), expected.clone());
    expected.sort_by_key(|&(u, v, _)| (u, v));
    check((&edges, NODES), |(edges, n)| boruvka(edges, n).sort(), expected);
}

#[test]
fn a_graph_may_have_no_nodes() {
    let everything = |g: Graph| {
        let forest = graph::minimum_spanning_forest(edges(g).map(|(u, v)| (u, v, 1)), g.len());
        (graph::pagerank(g, lit(0.85), lit(1e-9)), graph::components(g), graph::triangles(g), forest)
    };
    check(path(0), everything, (vec![], vec![], 0, vec![]));
}

#[test]
fn a_bad_argument_is_an_error_at_the_callers_line() {
    let (g, message) = ([vec![1], vec![2]], "index 2 is out of bounds for length 2");
    check_error(&g, |g| graph::from_edges(edges(g), g.len()), OutOfBounds, message);
    check_error(&g, |g| graph::pagerank(g, lit(0.85), lit(1e-9)), OutOfBounds, message);
    check_error(&g, |g| graph::bfs(g, lit(0)), OutOfBounds, message);
    check_error(&g, |g| graph::components(g), OutOfBounds, message);
    check_error(&g, |g| graph::triangles(g), OutOfBounds, message);
    let message = "the damping is not between 0 and 1";
    check_error(path(2), |g| graph::pagerank(g, lit(85.0), lit(1e-9)), Assertion, message);
}

fn report(name: &str, text: &str) -> flatwork::Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    network::Network::read(&folder.path().join(name))?.report(&flatwork::Cpu::new())
}

#[test]
fn the_example_reports_on_an_edge_list() {
    let expected = [
        "5 nodes and 5 edges",
        "highest PageRank: 10 at 2.0000e-1, 20 at 2.0000e-1, 30 at 2.0000e-1",
        "triangles: 1",
        "components: 2, the largest of 3 nodes",
        "search from 10: 3 nodes, to depth 2",
        "minimum spanning forest: 3 edges, weighing 1.100000000e1",
    ];
    assert_eq!(report("cycles.txt", "10 20 1\n20 30 2\n30 10 4\n40 50 8\n50 40 3\n").unwrap(), expected);
}

#[test]
fn the_example_takes_the_nonzeros_of_a_square_matrix() {
    let banner = "%%MatrixMarket matrix coordinate real general";
    let lines = report("a.mtx", &format!("{banner}\n3 3 3\n1 1 9\n1 2 -2\n2 3 0\n")).unwrap();
    assert_eq!(
        lines[4..],
        ["search from row 1: 2 nodes, to depth 1", "minimum spanning forest: 1 edges, weighing 2.000000000e0"]
    );
    assert_eq!(report("wide.mtx", &format!("{banner}\n1 2 0\n")).unwrap_err().kind(), Shape);
}

#[test]
fn files_go_straight_into_programs() -> flatwork::Result<()> {
    use crate::programs::{conjugate_gradient, mvm, spmv};
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };

    let graph = flatwork::io::read_edge_list(file("graph.txt", "10 20\n20 30\n30 10\n40 10\n"))?;
    let top =
        compile(|g| pagerank(g, lit(0.85)).top_k(3))?.run_on(&flatwork::Cpu::with_threads(4), &graph.neighbors)?;
    assert_eq!(Vec::from_iter(top.iter().map(|(node, _)| graph.ids.name(node as u32))), ["10", "20", "30"]);
    assert_eq!(compile(graph::bfs)?.run((&graph.neighbors, 0))?.iter().flatten().count(), 3);
    assert_eq!(compile(triangles)?.run(&graph.undirected().neighbors)?, 1);

    let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 3\n2 1 1\n2 2 3\n";
    let a = flatwork::io::read_matrix_market(file("matrix.mtx", text))?;
    let solve = compile(|a, b, tolerance| conjugate_gradient(|p| spmv(a, p), b, tolerance))?;
    let (x, rounds) = solve.run((&a.rows, vec![1.0; a.columns], 1e-6))?;
    assert_eq!((x.as_slice(), rounds), (&[0.25, 0.25][..], 1));

    let (dense, sparse) = (a.to_dense()?, PArray::from([(0, 2.0)]));
    let (sx, sy, dx, dy) =
        flatwork::eval((&a.rows, &dense, &x, &sparse), |(s, d, x, y)| (mvm(s, x), mvm(s, y), mvm(d, x), mvm(d, y)))?;
    assert_eq!([sx, sy, dx, dy].map(|product| product.to_vec()), [[1.0, 1.0], [6.0, 2.0], [1.0, 1.0], [6.0, 2.0]]);
    Ok(())
}
