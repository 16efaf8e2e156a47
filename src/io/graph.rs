//! Graphs, and the edge lists that they are read from.

use super::ids::{Id, Ids};
use super::layout::{Header, Schema};
use super::matrix::row_lengths;
use super::numbering::{self, Mentions};
use super::rows::{Banded, Entry, Rows, zeros};
use super::table::{self, Sink};
use super::text::Text;
use crate::{PArray, Result};
use rayon::prelude::*;
use std::{iter, path::Path};

/// A directed graph whose nodes are numbered from 0. Repeated edges and self-loops stay as they were written.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    /// The targets of each node's edges, sorted.
    pub neighbors: PArray<Vec<u32>>,
    /// The weight of each edge, if the file has them, in the shape of `neighbors`.
    pub weights: Option<PArray<Vec<f64>>>,
    /// What the file calls each node.
    pub ids: Ids,
    /// The leading lines that were taken for a title or a header. Comments are not among them.
    pub skipped: Vec<String>,
}

/// Reads an edge list: on each line a source, a target and perhaps a weight.
///
/// The separator is a tab, else a semicolon, else a comma, else spaces. A title or a header is recognised by its
/// words in a column of numbers, and is listed in [`Graph::skipped`]. A header with the usual names, such as
/// `source`, `target` and `weight`, may put the columns in any order.
///
/// # Errors
/// As [the module](super) lists them. If no column holds only numbers, a header cannot be told from an edge: that is an
/// error here, and a job for [`read_edge_list_with`]. The limit is 2³² − 1 nodes.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("votes.csv");
/// std::fs::write(&path, "voter,candidate\n30,1412\n30,7\n7,30\n")?;
/// let graph = flatwork::io::read_edge_list(&path)?;
/// assert_eq!(graph.neighbors.to_vec(), [vec![1], vec![0, 2], vec![]]);
/// assert_eq!((graph.ids.name(2), graph.ids.index("30")), ("1412", Some(1)));
/// assert_eq!(graph.skipped, ["voter,candidate"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_edge_list(path: impl AsRef<Path>) -> Result<Graph> {
    read(path.as_ref(), None)
}

/// Reads an edge list as [`read_edge_list`] does, but is told whether there is a header, so any id may be a name.
///
/// ```
/// use flatwork::io::{Header, read_edge_list_with};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flights.csv");
/// std::fs::write(&path, "from,to\nOslo,Lima\nLima,Cusco\n")?;
/// let graph = read_edge_list_with(&path, Header::Present)?;
/// assert_eq!(graph.neighbors.to_vec(), [vec![1], vec![2], vec![]]);
/// assert_eq!(graph.ids.name(2), "Cusco");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_edge_list_with(path: impl AsRef<Path>, header: Header) -> Result<Graph> {
    read(path.as_ref(), Some(header))
}

fn read(path: &Path, header: Option<Header>) -> Result<Graph> {
    let mut text = Text::open(path)?;
    let (layout, mut blocks) = table::read::<Edges>(&mut text, header)?;
    let assemble = || {
        let ids = numbering::number(blocks.iter_mut().map(|block| &mut block.ends).collect())?;
        match layout.value_column {
            None => Graph::new(sort::<()>(ids.len(), blocks)?, ids, layout.skipped),
            Some(_) => Graph::new(sort::<f64>(ids.len(), blocks)?, ids, layout.skipped),
        }
    };
    assemble().map_err(|error| text.in_file(error))
}

impl Graph {
    fn new<W: Weight>(rows: Rows<W>, ids: Ids, skipped: Vec<String>) -> Result<Self> {
        let neighbors = PArray::from_lengths(rows.lengths, rows.columns)?;
        let weights =
            W::into_weights(rows.values).map(|weights| PArray::from(weights).unconcat(&neighbors)).transpose()?;
        Ok(Self { neighbors, weights, ids, skipped })
    }

    /// Both directions of every edge, once each, without self-loops. Of several weights between two nodes, the
    /// greatest is kept.
    ///
    /// # Panics
    /// If the fields were changed so that a target is not a node or an edge has no weight, or if memory runs out.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("graph.txt");
    /// std::fs::write(&path, "0 1\n1 0\n1 1\n2 0\n")?;
    /// let graph = flatwork::io::read_edge_list(&path)?.undirected();
    /// assert_eq!(graph.neighbors.to_vec(), [vec![1, 2], vec![0], vec![0]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn undirected(&self) -> Self {
        let graph = match &self.weights {
            None => self.symmetrize::<()>(&[]),
            Some(weights) => self.symmetrize::<f64>(weights.concat().as_slice()),
        };
        graph.unwrap_or_else(|error| panic!("{error}"))
    }

    fn symmetrize<W: Weight>(&self, weights: &[f64]) -> Result<Self> {
        const EDGES_PER_BLOCK: usize = 1 << 15;
        let (nodes, targets) = (self.neighbors.len(), self.neighbors.concat());
        let targets = targets.as_slice();
        assert!(targets.iter().all(|&target| (target as usize) < nodes), "a target is not one of the {nodes} nodes");
        let sources: Vec<u32> =
            row_lengths(&self.neighbors).zip(0..).flat_map(|(degree, node)| iter::repeat_n(node, degree)).collect();
        let both_ways = |edge: usize| {
            let (row, column, value) = (sources[edge], targets[edge], W::of(weights, edge));
            [Entry { row, column, value }, Entry { row: column, column: row, value }]
        };
        let block = |start: usize| {
            let edges = start..targets.len().min(start + EDGES_PER_BLOCK);
            Banded::new(nodes, edges.filter(|&edge| sources[edge] != targets[edge]).flat_map(both_ways))
        };
        let blocks = (0..targets.len()).into_par_iter().step_by(EDGES_PER_BLOCK).map(block).collect();
        let mut rows = Rows::sort(nodes, blocks, W::allocate)?;
        rows.merge_duplicates(|a, b| Some(W::greater(a, b))).expect("any two weights merge");
        Self::new(rows, self.ids.clone(), self.skipped.clone())
    }
}

/// The edges of one block.
#[derive(Default)]
struct Edges {
    /// Sources and targets in turn, since they share one numbering.
    ends: Mentions,
    weights: Vec<f64>,
}

impl Sink for Edges {
    type Value = f64;
    const SCHEMA: Schema = Schema {
        ids: [&["source", "src", "from"], &["target", "dst", "to", "destination"]],
        value: &["weight"],
        bystanders: &["id"],
        needs_value: false,
        reader: "read_edge_list_with",
    };

    #[inline(always)]
    fn push(&mut self, [source, target]: [Id; 2], weight: Option<f64>) {
        self.ends.push(source);
        self.ends.push(target);
        if let Some(weight) = weight {
            self.weights.push(weight);
        }
    }
}

fn sort<W: Weight>(nodes: usize, blocks: Vec<Edges>) -> Result<Rows<W>> {
    let band = |Edges { ends, weights }| {
        let entry = |(edge, &[row, column]): (usize, &[u32; 2])| Entry { row, column, value: W::of(&weights, edge) };
        Banded::new(nodes, ends.keys.as_chunks().0.iter().enumerate().map(entry))
    };
    Rows::sort(nodes, blocks.into_par_iter().map(band).collect(), W::allocate)
}

/// What an edge carries while it is sorted: a weight, or nothing, which takes no memory.
trait Weight: Copy + Default + Send + Sync {
    fn of(weights: &[f64], edge: usize) -> Self;
    fn greater(a: Self, b: Self) -> Self;
    fn allocate(len: usize) -> Result<Vec<Self>>;
    fn into_weights(all: Vec<Self>) -> Option<Vec<f64>>;
}

impl Weight for () {
    fn of(_: &[f64], _: usize) {}

    fn greater((): (), (): ()) {}

    fn allocate(len: usize) -> Result<Vec<()>> {
        Ok(vec![(); len])
    }

    fn into_weights(_: Vec<()>) -> Option<Vec<f64>> {
        None
    }
}

impl Weight for f64 {
    fn of(weights: &[f64], edge: usize) -> f64 {
        weights[edge]
    }

    fn greater(a: f64, b: f64) -> f64 {
        a.max(b)
    }

    fn allocate(len: usize) -> Result<Vec<f64>> {
        zeros(len)
    }

    fn into_weights(all: Vec<f64>) -> Option<Vec<f64>> {
        Some(all)
    }
}
