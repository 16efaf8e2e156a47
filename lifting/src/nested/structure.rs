//! How the nodes and regions of a program lie in each other.

use crate::Table;
use crate::nested::{NodeId, Op, Program, RegionId};
use std::iter::successors;

pub(crate) struct Structure<'p> {
    pub program: &'p Program,
    owners: Table<RegionId, Option<NodeId>>,
    depths: Table<RegionId, u32>,
    /// Bit `d` is set if the node depends on a parameter of the region around it at depth `d`.
    varies_with: Table<NodeId, u128>,
}

impl<'p> Structure<'p> {
    pub fn of(program: &'p Program) -> Self {
        let (mut owners, mut depths) = (program.regions.map(|_| None), program.regions.map(|_| 0));
        for (id, region) in program.regions.iter().skip(1) {
            depths[id] = depths[region.parent] + 1;
        }
        let mut varies_with = Table::<NodeId, u128>::default();
        for (id, node) in program.nodes.iter() {
            node.regions.iter().for_each(|&region| owners[region] = Some(id));
            let own = 1u128 << depths[node.home];
            let results = node.regions.iter().map(|&region| program.regions[region].result);
            let used = node.args.iter().copied().chain(results).fold(0, |bits, arg| bits | varies_with[arg]);
            varies_with.push(if node.op == Op::Param { own } else { used & (own | (own - 1)) });
        }
        Self { program, owners, depths, varies_with }
    }

    /// The node that owns `region`, unless that is the root.
    pub fn owner(&self, region: RegionId) -> Option<NodeId> {
        self.owners[region]
    }

    /// The nodes in whose regions `node` stands, innermost first.
    pub fn around(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        successors(Some(node), |&inner| self.owners[self.program.nodes[inner].home]).skip(1)
    }

    /// The number of regions around `region`.
    pub fn depth(&self, region: RegionId) -> u32 {
        self.depths[region]
    }

    /// Whether `node` depends on a parameter of a region around it.
    pub fn varies_with(&self, node: NodeId, region: RegionId) -> bool {
        self.varies_with[node] >> self.depths[region] & 1 == 1
    }

    /// The depth of the innermost region whose parameters `node` depends on.
    pub fn level(&self, node: NodeId) -> u32 {
        self.varies_with[node].checked_ilog2().unwrap_or(0)
    }
}
