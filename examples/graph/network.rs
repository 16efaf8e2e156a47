//! A graph from a file, and what the library finds in it.

use flatwork::io::{Ids, read_edge_list, read_matrix_market};
use flatwork::{Backend, Error, ErrorKind, Result, eval, eval_on, graph, prelude::*};
use std::path::Path;

pub struct Network {
    /// The target and the weight of each edge that leaves a node.
    rows: PArray<Vec<(u32, f64)>>,
    /// What the file calls each node. A matrix has only row numbers.
    ids: Option<Ids>,
}

impl Network {
    /// A Matrix Market file if the name holds `.mtx`, where an entry is an edge unless it is zero, and weighs its
    /// magnitude. Otherwise an edge list, where an edge with no weight weighs 1.
    pub fn read(path: &Path) -> Result<Self> {
        if path.file_name().is_some_and(|name| name.to_string_lossy().contains(".mtx")) {
            let a = read_matrix_market::<f64>(path)?;
            if a.rows.len() != a.columns {
                let message = format!("a graph needs a square matrix, not {} by {}", a.rows.len(), a.columns);
                return Err(Error::new(ErrorKind::Shape, message));
            }
            let rows = eval(a.rows, |a| a.map(|row| row.filter(|(_, x)| x.ne(0.0)).map(|(j, x)| (j, x.abs()))))?;
            return Ok(Self { rows, ids: None });
        }
        let list = read_edge_list(path)?;
        let targets = list.neighbors.concat();
        let weights = list.weights.map_or_else(|| vec![1.0; targets.len()].into(), |weights| weights.concat());
        Ok(Self { rows: targets.zip(&weights)?.unconcat(&list.neighbors)?, ids: Some(list.ids) })
    }

    /// A line for each algorithm. The search starts from the first node.
    pub fn report(&self, backend: &dyn Backend) -> Result<Vec<String>> {
        if self.rows.is_empty() {
            return Ok(vec!["no nodes".into()]);
        }
        let g = eval_on(backend, &self.rows, |rows| rows.map(|row| row.unzip().0))?;
        let top = eval_on(backend, &g, |g| graph::pagerank(g, lit(0.85), lit(1e-12)).top_k(3))?;
        let top: Vec<_> = top.iter().map(|(node, rank)| format!("{} at {rank:.4e}", self.name(node))).collect();
        let triangles = eval_on(backend, &g, |g| graph::triangles(graph::undirected(g)))?;
        let (components, largest) = eval_on(backend, &g, |g| {
            let sizes = graph::components(g).map(|label| (label, 1u32)).scatter_add(g.len());
            (sizes.count(|size| size.gt(0)), sizes.max())
        })?;
        let (reached, depth) = eval_on(backend, &g, |g| {
            let depths = graph::bfs(g, lit(0)).filter_map(|depth| depth);
            (depths.len(), depths.max())
        })?;
        let (weight, edges) = eval_on(backend, &self.rows, |rows| {
            let (_, _, weights) = graph::minimum_spanning_forest(heaviest_links(rows), rows.len()).unzip();
            (weights.sum(), weights.len())
        })?;
        Ok(vec![
            format!("{} nodes and {} edges", g.len(), g.concat().len()),
            format!("highest PageRank: {}", top.join(", ")),
            format!("triangles: {triangles}"),
            format!("components: {components}, the largest of {largest} nodes"),
            format!("search from {}: {reached} nodes, to depth {depth}", self.name(0)),
            format!("minimum spanning forest: {edges} edges, weighing {weight:.9e}"),
        ])
    }

    fn name(&self, node: usize) -> String {
        self.ids.as_ref().map_or_else(|| format!("row {}", node + 1), |ids| ids.name(node as u32).to_owned())
    }
}

/// One edge for each pair of nodes that has any, in either direction: the heaviest.
fn heaviest_links(rows: Arr<Vec<(u32, f64)>>) -> Arr<(u32, u32, f64)> {
    let edges = rows.indices().flat_map(|u| rows.at(u).map(|(v, weight)| (u.min(v), u.max(v), weight)));
    edges.sort_by_key(|(u, v, _)| (u, v)).runs(|(u, v, _)| (u, v)).map(Arr::max)
}
