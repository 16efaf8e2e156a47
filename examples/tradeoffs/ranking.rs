//! PageRank, a node at a time.

use crate::table;
use flatwork::approximate::{BestEffort, Relaxed};
use flatwork::{Backend, Result, compile, eval, graph, prelude::*};

const DAMPING: f64 = 0.85;
const SWEEPS: u32 = 20;
/// A node has settled if its rank moves by less than this share of itself.
const TOLERANCE: f64 = 1e-6;

/// For each node, the nodes that link to it, with the share of their rank that they pass on.
type Links = Vec<(u32, f64)>;

/// These ranks do not add up to 1. They are PageRank once they are scaled so that they do.
fn rank(links: Arr<Links>, ranks: Arr<f64>, node: Exp<u32>) -> Exp<f64> {
    1.0 - DAMPING + DAMPING * links.at(node).map(|(source, share)| share * ranks.at(source)).sum()
}

pub struct Web {
    links: PArray<Links>,
    truth: PArray<f64>,
}

impl Web {
    pub fn new(targets: &PArray<Vec<u32>>) -> Result<Self> {
        let (links, truth) = eval(targets, |targets| {
            let link = |source| (source, 1.0 / targets.at(source).len().cast::<f64>());
            (
                graph::transpose(targets).map(|sources| sources.map(link)),
                graph::pagerank(targets, lit(DAMPING), lit(1e-15)),
            )
        })?;
        Ok(Self { links, truth })
    }

    pub fn sweep(&self, backend: &dyn Backend, policies: &[Relaxed]) -> Result<()> {
        table::print((&format!("PageRank, {SWEEPS} sweeps"), &["L1 error"]), policies, |relaxed| {
            let program = compile(|links: Arr<Links>| {
                let sweep = |ranks, _| relaxed.sweep(ranks, |ranks, node| rank(links, ranks, node));
                range(SWEEPS).fold(repeat(1.0, links.len()), sweep)
            })?;
            let (ranks, time) = table::time(|| program.run_on(backend, &self.links))?;
            Ok((format!("{:.1e}", self.error(&ranks)?), time))
        })
    }

    pub fn settle(&self, backend: &dyn Backend, policies: &[BestEffort]) -> Result<()> {
        table::print(("PageRank, until every node has settled", &["rounds", "L1 error"]), policies, |effort| {
            let program = compile(|links: Arr<Links>| {
                let is_settled = |old: Exp<f64>, new: Exp<f64>| (new - old).abs().lt(TOLERANCE * old);
                effort.until_settled(repeat(1.0, links.len()), 1000, |ranks, node| rank(links, ranks, node), is_settled)
            })?;
            let ((ranks, rounds), time) = table::time(|| program.run_on(backend, &self.links))?;
            Ok((format!("{rounds} | {:.1e}", self.error(&ranks)?), time))
        })
    }

    fn error(&self, ranks: &PArray<f64>) -> Result<f64> {
        eval((ranks, &self.truth), |(ranks, truth)| (ranks / ranks.sum() - truth).map(Exp::abs).sum())
    }
}
