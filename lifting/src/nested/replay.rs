//! Records a part of the program again, on other operands.

use super::{Args, Builder, NodeId, Op, RegionId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Some closed regions, ready to be copied into the open one. Their dead nodes and their printing are left out.
pub(crate) struct Replay<'b> {
    builder: &'b Builder,
    live: FxHashSet<NodeId>,
    /// The nodes from around the regions that they use, in order. Each stands for itself until it is replaced.
    pub captures: Vec<NodeId>,
    copies: FxHashMap<NodeId, NodeId>,
}

impl<'b> Replay<'b> {
    pub fn of(builder: &'b Builder, regions: &[RegionId]) -> Self {
        let (mut live, mut captures) = (FxHashSet::default(), Vec::new());
        builder.inspect(|program| {
            let mut inside: FxHashSet<_> = regions.iter().copied().collect();
            let mut pending: Vec<_> = regions.iter().map(|&region| program.regions[region].result).collect();
            while let Some(id) = pending.pop() {
                let node = &program.nodes[id];
                if !live.insert(id) {
                    continue;
                }
                if inside.contains(&node.home) {
                    inside.extend(&node.regions);
                    pending.extend(node.regions.iter().map(|&region| program.regions[region].result));
                    pending.extend(&node.args);
                } else {
                    captures.push(id);
                }
            }
        });
        captures.sort_unstable();
        Self { builder, live, captures, copies: FxHashMap::default() }
    }

    /// Uses `new` in place of the captures.
    pub fn capture(&mut self, new: &[NodeId]) {
        self.copies.extend(self.captures.iter().copied().zip(new.iter().copied()));
    }

    /// Copies the nodes of `region`, with `arguments` for its parameters, and gives its result.
    pub fn call(&mut self, region: RegionId, arguments: &[NodeId]) -> NodeId {
        let (b, site) = (self.builder, self.builder.site());
        let region = b.inspect(|program| program.regions[region].clone());
        self.copies.extend(region.params.iter().copied().zip(arguments.iter().copied()));
        for id in region.nodes {
            if self.live.contains(&id) {
                let args: Args = b.node(id).args.iter().map(|&arg| self.copy_of(arg)).collect();
                let copy = self.apply(id, &args);
                self.copies.insert(id, copy);
            }
        }
        b.set_site(site);
        self.copy_of(region.result)
    }

    /// Does to `args` what the node `id` does to its operands.
    pub fn apply(&mut self, id: NodeId, args: &[NodeId]) -> NodeId {
        let node = self.builder.node(id);
        if let Op::Print(_) = node.op {
            return args[0];
        }
        self.builder.set_site(node.site);
        let regions: SmallVec<[_; 2]> = node.regions.iter().map(|&region| self.region(region)).collect();
        self.builder.apply_with(node.op, args, &regions)
    }

    /// What `id` became, the last time that its region was copied.
    pub fn copy_of(&self, id: NodeId) -> NodeId {
        self.copies.get(&id).copied().unwrap_or(id)
    }

    fn region(&mut self, region: RegionId) -> RegionId {
        let b = self.builder;
        let params = b.inspect(|program| program.regions[region].params.clone());
        let types: SmallVec<[_; 2]> = params.iter().map(|&param| b.ty(param)).collect();
        b.region(&types, |params| self.call(region, params))
    }
}
