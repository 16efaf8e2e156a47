//! Loopy belief propagation (sum-product), for a model in which each node has a state and neighbours like to agree.
//!
//! The weight of a choice of states is `exp(Σ evidence[node][state] + agreement × the edges whose ends agree)`. On a
//! tree the beliefs settle on the exact marginals, and on other graphs usually near them.

use flatwork::{graph::Graph, prelude::*};

/// A number for each state, for each node or each edge.
pub type Table = Arr<Vec<f32>>;

#[derive(Clone, Element)]
pub struct Field {
    /// For each node, the edges that bring it messages: they follow one another in a table of messages.
    arriving: PArray<Vec<u32>>,
    /// For each edge, its sender and the edge that runs the other way.
    edges: PArray<(u32, u32)>,
    evidence: PArray<Vec<f32>>,
    agreement: f32,
}

impl FieldExp {
    /// `g` has each edge in both directions, and sorted rows.
    pub fn new(g: Graph, evidence: Table, agreement: Exp<f32>) -> Self {
        let arriving = g.concat().indices().unconcat(g);
        let edges = g.indices().flat_map(|v| g.at(v).map(|u| (u, arriving.at(u).at(g.at(u).search_sorted(v)))));
        Self { arriving, edges, evidence, agreement }
    }

    /// Messages that say nothing. A message holds the logarithm of a weight for each state of its receiver.
    pub fn silence(self) -> Table {
        repeat(repeat(0.0, self.evidence.width()), self.edges.len())
    }

    fn log_beliefs(self, messages: Table) -> Table {
        self.evidence.zip(self.arriving).map(|(own, edges)| own + messages.gather(edges).sum_rows(own.len()))
    }

    /// The probability of each state of each node.
    pub fn beliefs(self, messages: Table) -> Table {
        self.log_beliefs(messages).map(Arr::softmax)
    }

    /// The next messages, and how far the furthest moved. Each moves half way, which calms oscillations.
    pub fn round(self, messages: Table) -> (Table, Exp<f32>) {
        let beliefs = self.log_beliefs(messages);
        let next = self.edges.zip(messages).map(|((sender, back), old)| {
            // What the sender would believe if it had not heard from the receiver.
            let cavity = (beliefs.at(sender) - messages.at(back)).softmax();
            0.5 * (old + cavity.map(|p| (p * self.agreement.exp_m1()).ln_1p()))
        });
        (next, (next - messages).concat().map(Exp::abs).max_or(0.0))
    }
}
