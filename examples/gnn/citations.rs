//! Papers, their words, their links and their classes, from a folder.

use flatwork::io::{read_edge_list, read_svmlight};
use flatwork::{Error, ErrorKind, Result, eval, graph, nn, prelude::*};
use std::fs;
use std::path::{Path, PathBuf};

/// (node, class) pairs.
pub type Labelled = PArray<(u32, u32)>;

pub struct Citations {
    /// Both directions of each link, and a loop at each paper.
    pub graph: PArray<Vec<u32>>,
    /// Each row's magnitudes add up to 1.
    pub words: PArray<Vec<(u32, f32)>>,
    pub vocabulary: usize,
    pub classes: usize,
    pub train: Labelled,
    pub valid: Labelled,
    pub test: Labelled,
}

impl Citations {
    /// The folder holds one `.svm`, one `.edges` and one `.split` file. A node is the number of its row, from 0.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = find(folder, "svm")?;
        let papers = read_svmlight::<f32>(&path)?;
        let is_class = |&label: &f32| label.fract() == 0.0 && (0.0..papers.labels.len() as f32).contains(&label);
        if let Some(label) = papers.labels.iter().find(|label| !is_class(label)) {
            return Err(malformed(&path, format!("the label {label} is no class: number them from 0")));
        }
        let labels: Vec<u32> = papers.labels.iter().map(|label| label as u32).collect();
        let [train, valid, test] = read_split(&find(folder, "split")?, &labels)?;
        let words = eval(&papers.features.rows, |rows| {
            rows.map(|row| {
                let (words, counts) = row.unzip();
                words.zip(counts / counts.map(Exp::abs).sum().max(f32::MIN_POSITIVE))
            })
        })?;
        let graph = read_links(&find(folder, "edges")?, labels.len())?;
        let classes = labels.iter().max().map_or(0, |&last| last as usize + 1);
        Ok(Self { graph, words, vocabulary: papers.features.columns, classes, train, valid, test })
    }
}

fn read_links(path: &Path, papers: usize) -> Result<PArray<Vec<u32>>> {
    let links = read_edge_list(path)?;
    let paper = |node| {
        let name = links.ids.name(node);
        let paper = name.parse::<u32>().ok().filter(|&paper| (paper as usize) < papers);
        paper.ok_or_else(|| malformed(path, format!("the node `{name}` is not a number below {papers}")))
    };
    let paper_of = (0..links.ids.len() as u32).map(paper).collect::<Result<Vec<_>>>()?;
    eval((&links.neighbors, &paper_of, papers), |(links, paper_of, papers)| {
        let edges = graph::edges(links).map(|(u, v)| (paper_of.at(u), paper_of.at(v)));
        nn::with_self_loops(graph::undirected(graph::from_edges(edges, papers)))
    })
}

/// A word for each paper: `train`, `valid`, `test` or `none`.
fn read_split(path: &Path, labels: &[u32]) -> Result<[Labelled; 3]> {
    const PARTS: [&str; 3] = ["train", "valid", "test"];
    let text = fs::read_to_string(path).map_err(|cause| unreadable(path, cause))?.to_lowercase();
    let words: Vec<&str> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    if let Some(word) = words.iter().find(|&&word| word != "none" && !PARTS.contains(&word)) {
        return Err(malformed(path, format!("{word:.40?} is not train, valid, test or none")));
    }
    if words.len() != labels.len() {
        return Err(malformed(path, format!("it has {} words, but there are {} papers", words.len(), labels.len())));
    }
    if let Some(part) = PARTS.iter().find(|part| !words.contains(part)) {
        return Err(malformed(path, format!("no paper is marked `{part}`")));
    }
    let papers = || (0..).zip(labels.iter().copied());
    Ok(PARTS.map(|part| papers().filter(|&(node, _)| words[node as usize] == part).collect()))
}

fn find(folder: &Path, extension: &str) -> Result<PathBuf> {
    let entries = fs::read_dir(folder).map_err(|cause| unreadable(folder, cause))?;
    let paths = entries.flatten().map(|entry| entry.path());
    match &Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|own| own == extension)))[..] {
        [only] => Ok(only.clone()),
        found => Err(unreadable(folder, format!("it must hold one .{extension} file, not {}", found.len()))),
    }
}

fn malformed(path: &Path, cause: String) -> Error {
    Error::new(ErrorKind::Parse, format!("{}: {cause}", path.display()))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("{}: {cause}", path.display()))
}
