//! Edge lists.

use super::{check_count, check_indices, unwritable, write_rows};
use crate::io::{Graph, Ids, cursor::Cursor, ids::integer, text::quoted};
use crate::{Error, ErrorKind, PArray, Result};
use std::io::{self, Write};
use std::path::Path;

/// Writes an edge list: a comment that names the columns, and then a source, a target and any weight on each line, with
/// tabs between. A name that ends in `.gz`, `.bz2` or `.zst` is compressed.
///
/// [`read_edge_list`](crate::io::read_edge_list) reads it back if the ids are integers, and otherwise
/// [`read_edge_list_with`](crate::io::read_edge_list_with) does, with `Header::Absent`. A graph that came from a file
/// keeps the numbers of its nodes.
///
/// # Errors
/// `Parse` for an id that would not read back even in quotes, `Shape` for a node with no edge or for fields that do not
/// fit each other, `OutOfBounds` for a target that is not a node, and `Io`. Any earlier file then stays as it was.
///
/// ```
/// use flatwork::io::{Graph, Ids, write_edge_list};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flights.tsv");
/// let ids = Ids::from_names(["Oslo", "New York"])?;
/// write_edge_list(&path, &Graph { neighbors: vec![vec![1], vec![]].into(), weights: None, ids, skipped: vec![] })?;
/// assert_eq!(std::fs::read_to_string(&path)?, "# source\ttarget\nOslo\t\"New York\"\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_edge_list(path: impl AsRef<Path>, graph: &Graph) -> Result<()> {
    let path = path.as_ref();
    let lines = lines(graph).map_err(|error| unwritable(path, error))?;
    let (offsets, (sources, edges)) = (lines.offsets()?.into_vec(), lines.concat().unzip());
    let (targets, weights) = (graph.neighbors.concat(), graph.weights.as_ref().map(PArray::concat));
    let (sources, edges, targets) = (sources.as_slice(), edges.as_slice(), targets.as_slice());
    let head = if weights.is_some() { "# source\ttarget\tweight\n" } else { "# source\ttarget\n" };
    write_rows(path, head, &offsets, |text, _, mut lines| {
        lines.try_for_each(|line| {
            write_id(text, graph.ids.name(sources[line]))?;
            text.push(b'\t');
            write_id(text, graph.ids.name(targets[edges[line]]))?;
            weights.iter().try_for_each(|weights| write!(text, "\t{:?}", weights.as_slice()[edges[line]]))?;
            writeln!(text)
        })
    })
}

/// The source and the position of each edge, in rows that are in the order of the file; an error if the graph would not
/// read back.
fn lines(graph: &Graph) -> Result<PArray<Vec<(u32, usize)>>> {
    let (nodes, offsets) = (graph.neighbors.len(), graph.neighbors.fetch()?.offsets::<usize>()?);
    check_count(graph.ids.len(), "ids", nodes)?;
    if let Some(weights) = &graph.weights
        && weights.fetch()?.offsets()? != offsets
    {
        return Err(Error::new(ErrorKind::Shape, "the weights do not have the shape of the neighbors"));
    }
    let (offsets, targets) = (offsets.as_slice(), graph.neighbors.concat());
    let targets = targets.as_slice();
    check_indices(offsets, targets, nodes, "node")?;

    let mut has_edge: Vec<bool> = offsets.windows(2).map(|row| row[0] < row[1]).collect();
    targets.iter().for_each(|&target| has_edge[target as usize] = true);
    if let Some(node) = has_edge.iter().position(|has_edge| !has_edge) {
        let name = quoted(graph.ids.name(node as u32).as_bytes());
        return Err(Error::new(
            ErrorKind::Shape,
            format!("the node {name} has no edge; Matrix Market can hold such a graph"),
        ));
    }

    let edges = || (0..nodes).flat_map(|u| (offsets[u]..offsets[u + 1]).map(move |edge| (u as u32, edge)));
    if check_ids(&graph.ids)? == Numbering::ByValue {
        return PArray::from_pairs(nodes, edges().map(|line| (line.0, line)));
    }
    // A node comes in with an edge to those before it, or else as the source of one to the next node, which goes first.
    let leads = |&(u, edge): &(u32, usize)| targets[edge].checked_sub(1) == Some(u);
    let ordered = edges().filter(leads).chain(edges().filter(|line| !leads(line)));
    PArray::from_pairs(nodes, ordered.map(|(u, edge)| (u.max(targets[edge]), (u, edge))))
}

/// How the reader numbers ids.
#[derive(PartialEq)]
enum Numbering {
    ByValue,
    ByAppearance,
}

fn check_ids(ids: &Ids) -> Result<Numbering> {
    let refuse =
        |name: &str, cause: &str| Error::new(ErrorKind::Parse, format!("the id {} {cause}", quoted(name.as_bytes())));
    for name in ids.iter() {
        if name.contains(char::is_control) {
            return Err(refuse(name, "holds a control character"));
        } else if name.trim() != name {
            return Err(refuse(name, "starts or ends with white space"));
        } else if name.trim_matches([' ', ',', ';', '"']).is_empty() {
            return Err(refuse(name, "holds nothing but separators"));
        }
    }
    let Some(mut values) = ids.iter().map(|name| Some((integer(name)?, name))).collect::<Option<Vec<_>>>() else {
        return Ok(Numbering::ByAppearance);
    };
    values.sort_unstable();
    match values.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(refuse(pair[0].1, &format!("is the same integer as {}", quoted(pair[1].1.as_bytes())))),
        None => Ok(Numbering::ByValue),
    }
}

fn write_id(text: &mut Vec<u8>, name: &str) -> io::Result<()> {
    match Cursor::new(name.as_bytes()).word() == Some(name.as_bytes()) {
        true => text.write_all(name.as_bytes()),
        false => write!(text, "\"{}\"", name.replace('"', "\"\"")),
    }
}
