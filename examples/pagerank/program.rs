use flatwork::prelude::*;

/// For each node, the sources of the edges that arrive at it, and the number of edges that leave it.
pub type Links = (Arr<Vec<u32>>, Arr<u32>);

const DAMPING: f64 = 0.85;

/// How much of the time a random surfer spends at each node.
pub fn pagerank(links: Links) -> Arr<f64> {
    until_converged(even(links), 1e-12, 1000, |rank| surf(links, rank))
}

/// The same rank for every node.
pub fn even<F: Float>((sources, _): Links) -> Arr<F> {
    repeat((1.0 / sources.len().cast::<f64>()).cast(), sources.len())
}

/// One step: the surfer follows an edge, or else jumps to any node. From a node with no edges, it always jumps.
pub fn surf<F: Float>((sources, degrees): Links, rank: Arr<F>) -> Arr<F> {
    let (n, damping, jumping) = (rank.len().cast::<F>(), lit(DAMPING).cast::<F>(), lit(1.0 - DAMPING).cast::<F>());
    let dangling = rank.zip(degrees).map(|(r, degree)| select(degree.eq(0), r, lit(0.0).cast())).sum();
    let share = rank.zip(degrees).map(|(r, degree)| r / degree.cast());
    sources.map(|us| (jumping + damping * dangling) / n + damping * share.gather(us).sum())
}

/// The [`Links`] of a graph whose rows hold the targets of each node's edges.
pub fn links(neighbors: &PArray<Vec<u32>>) -> flatwork::Result<(PArray<Vec<u32>>, PArray<u32>)> {
    let reversed = neighbors.iter().zip(0..).flat_map(|(vs, u)| vs.into_iter().map(move |v| (v, u)));
    let degrees = flatwork::eval(neighbors, |g| g.map(|vs| vs.len().cast()))?;
    Ok((PArray::from_pairs(neighbors.len(), reversed)?, degrees))
}
