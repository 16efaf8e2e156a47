//! Graphs and trees.

use crate::inputs::{Inputs, several};
use crate::race::{Times, race};
use fastrand::Rng;
use flatwork::{compile, prelude::*};
use rayon::prelude::*;
use std::cmp::{Ordering, Reverse};

/// What `flatwork::hash` gives for a tuple of integers.
fn mix(words: [u64; 3]) -> u64 {
    words.iter().fold(0u64, |state, word| {
        let x = state.wrapping_add(word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    })
}

/// The second hop of a minibatch for GraphSAGE: up to ten neighbours of each node, drawn with replacement.
pub fn neighbor_sampling(inputs: &mut Inputs) -> Times {
    const FANOUT: usize = 10;
    let (graph, seed) = (inputs.graph(100_000, 20.0), inputs.rng.u64(..));
    let batch = inputs.flat(20_000, |rng| rng.u32(..graph.len() as u32));

    let program = compile(|graph: Arr<Vec<u32>>, batch: Arr<u32>, seed: Exp<u64>| {
        let sample = |node: Exp<u32>| {
            let all = graph.at(node);
            let drawn = || range(FANOUT).map(|k| all.at(hash((seed, node, k)) % all.len().cast::<u64>()));
            cond(all.len().le(FANOUT), || all, drawn)
        };
        batch.map(|node| sample(node).flat_map(sample))
    })?;

    let sample = |node: u32, into: &mut Vec<u32>| {
        let all = &graph[node as usize];
        if all.len() <= FANOUT {
            into.extend(all);
        } else {
            into.extend((0..FANOUT as u64).map(|k| all[(mix([seed, node.into(), k]) % all.len() as u64) as usize]));
        }
    };
    let two_hops = |first: &mut Vec<u32>, &node: &u32| {
        first.clear();
        sample(node, first);
        let mut second = Vec::with_capacity(first.len() * FANOUT);
        first.iter().for_each(|&node| sample(node, &mut second));
        second
    };
    let array = PArray::from(graph.clone());
    race(|| program.run((&array, &batch, seed)), || batch.par_iter().map_init(Vec::new, two_hops).collect())
}

/// Three rounds in which each node takes the commonest label of its neighbours, or the least of those that tie.
pub fn label_propagation(inputs: &mut Inputs) -> Times {
    const ROUNDS: u32 = 3;
    let graph = inputs.graph(30_000, 12.0);

    let program = compile(|graph: Arr<Vec<u32>>| {
        range(ROUNDS).fold(graph.indices(), |labels, _| {
            graph.zip(labels).map(|(neighbors, own)| {
                let votes = labels.gather(neighbors).sort().runs(|label| label);
                votes.max_by_key(|run| run.len()).map_or(own, |run| run.at(0))
            })
        })
    })?;

    let round = |labels: Vec<u32>, _| {
        let vote = |votes: &mut Vec<u32>, (neighbors, &own): (&Vec<u32>, &u32)| {
            votes.clear();
            votes.extend(neighbors.iter().map(|&v| labels[v as usize]));
            votes.sort_unstable();
            votes.chunk_by(|a, b| a == b).min_by_key(|run| Reverse(run.len())).map_or(own, |run| run[0])
        };
        graph.par_iter().zip(&labels).map_init(Vec::new, vote).collect()
    };
    let array = PArray::from(graph.clone());
    race(|| program.run(&array), || (0..ROUNDS).fold(Vec::from_iter(0..graph.len() as u32), round))
}

/// How alike the neighbourhoods are at the two ends of each candidate link.
pub fn jaccard(inputs: &mut Inputs) -> Times {
    let graph = inputs.graph(50_000, 20.0);
    let n = graph.len() as u32;
    let links = inputs.flat(60_000, |rng| {
        let u = rng.u32(..n);
        (u, (u + rng.u32(1..32)) % n)
    });

    let program = compile(|graph: Arr<Vec<u32>>, links: Arr<(u32, u32)>| {
        links.map(|(u, v)| {
            let (a, b) = (graph.at(u), graph.at(v));
            let shared = a.count(|w| b.binary_search(w).is_some());
            shared.cast::<f32>() / (a.len() + b.len() - shared).max(1).cast::<f32>()
        })
    })?;

    let similarity = |&(u, v): &(u32, u32)| {
        let (a, b) = (&graph[u as usize], &graph[v as usize]);
        let (mut i, mut j, mut shared) = (0, 0, 0);
        while i < a.len() && j < b.len() {
            match a[i].cmp(&b[j]) {
                Ordering::Less => i += 1,
                Ordering::Greater => j += 1,
                Ordering::Equal => (i, j, shared) = (i + 1, j + 1, shared + 1),
            }
        }
        shared as f32 / (a.len() + b.len() - shared).max(1) as f32
    };
    let arrays = (PArray::from(graph.clone()), PArray::from(links.clone()));
    race(|| program.run((&arrays.0, &arrays.1)), || links.par_iter().map(similarity).collect())
}

/// A leaf has `left` 0, and its prediction in `value`. Any other node has its threshold there.
#[derive(Clone, Copy, Element)]
struct Node {
    feature: u32,
    value: f32,
    left: u32,
    right: u32,
}

/// Adds an uneven tree to `nodes`, and gives its root.
fn grow(nodes: &mut Vec<Node>, rng: &mut Rng, features: u32, depth: u32) -> u32 {
    let root = nodes.len();
    nodes.push(Node { feature: rng.u32(..features), value: rng.f32(), left: 0, right: 0 });
    if rng.u32(..12) + 3 > depth {
        nodes[root].left = grow(nodes, rng, features, depth + 1);
        nodes[root].right = grow(nodes, rng, features, depth + 1);
    }
    root as u32
}

/// The mean prediction of fifty decision trees for each example.
pub fn decision_forest(inputs: &mut Inputs) -> Times {
    const FEATURES: usize = 16;
    let forest = several(&mut inputs.rng, 50, |rng| {
        let mut nodes = Vec::new();
        grow(&mut nodes, rng, FEATURES as u32, 0);
        nodes
    });
    let examples = inputs.flat(5000, |rng| several(rng, FEATURES, Rng::f32));

    let program = compile(|forest: Arr<Vec<Node>>, examples: Arr<Vec<f32>>| {
        examples.map(|x| {
            let predict = |tree: Arr<Node>| {
                let descend = |node: NodeExp| tree.at(select(x.at(node.feature).lt(node.value), node.left, node.right));
                while_loop(tree.at(0), |node| node.left.ne(0), descend).value
            };
            forest.map(predict).mean()
        })
    })?;

    let predict = |x: &Vec<f32>| {
        let leaves = forest.iter().map(|tree| {
            let mut node = tree[0];
            while node.left != 0 {
                node = tree[if x[node.feature as usize] < node.value { node.left } else { node.right } as usize];
            }
            node.value
        });
        leaves.sum::<f32>() / forest.len() as f32
    };
    let arrays = (PArray::from(forest.clone()), PArray::regular(examples.concat(), FEATURES)?);
    race(|| program.run((&arrays.0, &arrays.1)), || examples.par_iter().map(predict).collect())
}
