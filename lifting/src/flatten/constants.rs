//! Partial execution: what depends only on constant inputs is computed once, and kept for later calls.
//!
//! The calls of a program are like the rounds of a loop. So all that depends on the other inputs goes in a block that
//! repeats, and what does not leaves that block as it would leave a loop's body. The host keeps what the main block has
//! when it enters that one.

use super::packing::new_packed;
use super::{Context, Flattener, FrameId, Layout};
use crate::Table;
use crate::flat::{self, BlockId, Packed};
use crate::nested::{NodeId, Op, Program, RegionId};

pub(super) struct Constants {
    /// The nodes of the root that depend on constants alone.
    is_constant: Table<NodeId, bool>,
    /// Where they run. Branches and loops never leave their block, so it must be the main one from the start.
    frame: FrameId,
}

impl Constants {
    pub fn frame_of(&self, node: NodeId) -> Option<FrameId> {
        self.is_constant[node].then_some(self.frame)
    }
}

fn constant_nodes(program: &Program, variables: usize) -> Table<NodeId, bool> {
    let (mut varies, mut region_varies) = (Table::<NodeId, bool>::default(), program.regions.map(|_| false));
    let mut is_constant = Table::default();
    for (_, node) in program.nodes.iter() {
        let own = matches!(node.op, Op::Input(index) if (index as usize) < variables)
            || node.args.iter().any(|&arg| varies[arg])
            || node.regions.iter().any(|&region| region_varies[region] || varies[program.regions[region].result]);
        region_varies[node.home] |= own;
        varies.push(own);
        is_constant.push(!own && node.home == RegionId::ROOT);
    }
    is_constant
}

impl Flattener<'_> {
    pub(super) fn run_with_constants(&mut self, layout: &Layout) -> Packed {
        let is_constant = constant_nodes(self.nested, self.nested.inputs.len() - layout.constants);
        let frame = self.add_frame(RegionId::ROOT, None, Context::of_block(BlockId::MAIN), &[]);
        self.constants = Some(Constants { is_constant, frame });
        let [taken, untaken] = [true, false].map(|repeats| self.graph.add_block(BlockId::MAIN, repeats));
        self.graph.program.blocks[taken].results = self.run_program(layout, taken).parts();

        let always = self.graph.literal(true);
        let (each_call, mut count) = (self.graph.control(flat::Op::If(taken, untaken), &[always]), 0..);
        self.graph.program.each_call = Some(each_call);
        let ty = &self.nested.nodes[self.nested.result()].ty;
        new_packed(&mut self.graph, ty, &mut |graph, kind| {
            graph.pick(each_call, count.next().unwrap_or_default(), kind)
        })
    }
}
