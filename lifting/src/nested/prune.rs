//! Removal of dead code, and of marks.

use crate::nested::{Node, NodeId, Op, Program, Region, RegionId};
use crate::{Id, Table};

/// Keeps the nodes that the result uses.
pub(crate) fn prune(program: Program) -> Program {
    retain(program, |_| false)
}

/// Puts each mark's value in its place. Of the unused nodes, those that are `wanted` stay.
pub(super) fn unmark(mut program: Program, wanted: impl Fn(NodeId) -> bool) -> Program {
    let mut plain = Table::<NodeId, NodeId>::default();
    for (id, node) in program.nodes.iter() {
        plain.push(if let Op::Mark(_) = node.op { plain[node.args[0]] } else { id });
    }
    for (id, _) in plain.iter() {
        program.nodes[id].args.iter_mut().for_each(|arg| *arg = plain[*arg]);
    }
    for id in (0..program.regions.len()).map(RegionId::new) {
        program.regions[id].result = plain[program.regions[id].result];
    }
    retain(program, |id| plain[id] == id && wanted(id))
}

/// Keeps the result, the `wanted` nodes of the regions that are kept, and all that those use, numbered afresh in order.
fn retain(program: Program, wanted: impl Fn(NodeId) -> bool) -> Program {
    let mut live_nodes = program.nodes.map(|_| false);
    let mut live_regions = program.regions.map(|_| false);
    live_nodes[program.result()] = true;
    live_regions[RegionId::ROOT] = true;
    for (id, node) in program.nodes.iter().rev() {
        live_nodes[id] |= live_regions[node.home] && wanted(id);
        if live_nodes[id] {
            node.args.iter().for_each(|&arg| live_nodes[arg] = true);
            for &owned in &node.regions {
                let Region { params, result, .. } = &program.regions[owned];
                params.iter().chain([result]).for_each(|&used| live_nodes[used] = true);
                live_regions[owned] = true;
            }
        }
    }

    let (node_ids, region_ids) = (renumber(&live_nodes), renumber(&live_regions));
    let new_id = |&old: &NodeId| node_ids[old];
    let nodes = program.nodes.iter().filter(|&(id, _)| live_nodes[id]).map(|(_, node)| Node {
        args: node.args.iter().map(new_id).collect(),
        regions: node.regions.iter().map(|&owned| region_ids[owned]).collect(),
        home: region_ids[node.home],
        ty: node.ty.clone(),
        ..*node
    });
    let regions = program.regions.iter().filter(|&(id, _)| live_regions[id]).map(|(_, region)| Region {
        parent: region_ids[region.parent],
        params: region.params.iter().map(new_id).collect(),
        nodes: region.nodes.iter().filter(|&&id| live_nodes[id]).map(new_id).collect(),
        result: node_ids[region.result],
    });
    Program { nodes: nodes.collect(), regions: regions.collect(), inputs: program.inputs }
}

/// The new id of each live entry: the number of live ones before it.
fn renumber<I: Id>(live: &Table<I, bool>) -> Table<I, I> {
    let mut kept = 0;
    live.map(|&is_live| {
        let id = I::new(kept);
        kept += usize::from(is_live);
        id
    })
}
