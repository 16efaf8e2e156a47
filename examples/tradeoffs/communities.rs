//! Label propagation: each node takes the label that is commonest around it.

use crate::table;
use flatwork::{Backend, Result, approximate::BestEffort, compile, eval, graph::Graph, prelude::*};

const ROUNDS: u32 = 40;

/// The commonest of a node's own label and its neighbours'; of several, the least.
fn commonest(g: Graph, labels: Arr<u32>, node: Exp<u32>) -> Exp<u32> {
    let votes = labels.gather(g.at(node)).push(labels.at(node)).sort().runs(|label| label);
    votes.max_by_key(Arr::len).unwrap().at(0)
}

pub fn propagate(backend: &dyn Backend, g: &PArray<Vec<u32>>, policies: &[BestEffort]) -> Result<()> {
    let program = |effort: BestEffort| {
        compile(|g: Graph| {
            let round = |(labels, quiet), _| {
                effort.round((labels, quiet), |due| due.map(|node| commonest(g, labels, node)), |old, new| old.eq(new))
            };
            range(ROUNDS).fold((g.indices(), repeat(0, g.len())), round).0
        })
    };
    let exact = program(BestEffort::OFF)?.run_on(backend, g)?;
    table::print((&format!("Label propagation, {ROUNDS} rounds"), &["labels that differ"]), policies, |effort| {
        let program = program(effort)?;
        let (labels, time) = table::time(|| program.run_on(backend, g))?;
        let differing = eval((&labels, &exact), |pair| zip(pair).count(|(a, b)| a.ne(b)))?;
        Ok((format!("{:.1}%", 100.0 * differing as f64 / g.len() as f64), time))
    })
}
