//! Branches.

use super::{Context, Flattener, FrameId, Lifted};
use crate::flat::{Op, ValueId};
use crate::nested::NodeId;
use flatwork_segmented::{Type, UnaryOp};

impl Flattener<'_> {
    /// A branch with loops in it runs on the host if it can. Any other runs both sides, each under its guard.
    pub(super) fn cond(&mut self, context: Context, id: NodeId, frame: FrameId, condition: ValueId) -> Lifted {
        let node = &self.nested.nodes[id];
        let (yes, no) = (node.regions[0], node.regions[1]);
        let has_loops = self.scopes.bodies[yes].has_loops || self.scopes.bodies[no].has_loops;
        if has_loops && context == Context::of_block(context.block) {
            let [first, second] = [(); 2].map(|()| self.graph.add_block(context.block, false));
            for (block, region) in [(first, yes), (second, no)] {
                let inside = Context::of_block(block);
                let result = self.run_on_host(region, Some(frame), inside, &[]);
                self.graph.program.blocks[block].results = self.pack(&result, inside).parts();
            }
            return self.results_of(Op::If(first, second), &[condition], &node.ty);
        }
        self.masked_cond(context, id, frame, condition)
    }

    pub(super) fn masked_cond(&mut self, context: Context, node: NodeId, frame: FrameId, condition: ValueId) -> Lifted {
        let (regions, otherwise) = (&self.nested.nodes[node].regions, self.graph.unary(UnaryOp::Not, condition));
        let mut side = |region, condition| {
            let guard = Some(self.and(context.guard, condition));
            self.run(region, frame, Context { guard, ..context }, &[])
        };
        let (yes, no) = (side(regions[0], condition), side(regions[1], otherwise));
        self.select(condition, &yes, &no)
    }

    /// Adds a branch, a loop or a call, and gives its results as a value of type `ty`.
    pub(super) fn results_of(&mut self, op: Op, args: &[ValueId], ty: &Type) -> Lifted {
        let (control, mut count) = (self.graph.control(op, args), 0..);
        self.unpack_new(ty, &mut |graph, kind| graph.pick(control, count.next().unwrap_or_default(), kind))
    }
}
