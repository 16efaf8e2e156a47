//! Branches and loops.

use super::{Context, Flattener, FrameId, Lifted};
use crate::flat::{Op, ROOT, ValueId};
use crate::nested::NodeId;
use flatwork_segmented::{Result, Type, UnaryOp};

impl Flattener<'_> {
    /// A branch with loops in it runs on the host if it can. Any other runs both sides, each under its guard.
    pub(super) fn cond(
        &mut self,
        context: Context,
        node: NodeId,
        frame: FrameId,
        condition: ValueId,
    ) -> Result<Lifted> {
        let node = &self.nested.nodes[node];
        let (yes, no) = (node.regions[0], node.regions[1]);
        let has_loops = self.scopes.bodies[yes].has_loops || self.scopes.bodies[no].has_loops;
        if has_loops && context == Context::of_block(context.block) {
            let [first, second] = [(); 2].map(|()| self.graph.add_block(context.block, false));
            for (block, region) in [(first, yes), (second, no)] {
                let inside = Context::of_block(block);
                let result = self.run_on_host(region, Some(frame), inside, &[])?;
                self.graph.program.blocks[block].results = self.pack(&result, inside)?.parts();
            }
            return Ok(self.results_of(Op::If(first, second), &[condition], &node.ty));
        }
        let otherwise = self.graph.unary(UnaryOp::Not, condition);
        let mut side = |region, condition| {
            let guard = Some(self.and(context.guard, condition));
            self.run(region, frame, Context { guard, ..context }, &[])
        };
        let (yes, no) = (side(yes, condition)?, side(no, otherwise)?);
        Ok(self.select(condition, &yes, &no))
    }

    /// The test runs once before the loop and then at the end of each round, where it fuses with the step.
    pub(super) fn while_loop(
        &mut self,
        context: Context,
        node: NodeId,
        frame: FrameId,
        init: &Lifted,
    ) -> Result<Lifted> {
        if context.axis != ROOT {
            return Err(self.unsupported("a loop that depends on the element of a map"));
        }
        let node = &self.nested.nodes[node];
        let (test, step) = (node.regions[0], node.regions[1]);
        let enter = self.run_on_host(test, Some(frame), context, std::slice::from_ref(init))?.scalar();
        let enter = self.and(context.guard, enter);
        let init = self.pack(init, context)?.parts();

        let once = self.graph.add_block(context.block, false);
        let round = Context::of_block(self.graph.add_block(once, true));
        let state = self.in_block(round.block, |this| this.unpack_new(&node.ty, &mut |graph, kind| graph.given(kind)));
        let next = self.run_on_host(step, Some(frame), round, &[state])?;
        let again = self.run_on_host(test, Some(frame), round, std::slice::from_ref(&next))?.scalar();
        self.graph.program.blocks[round.block].results = [vec![again], self.pack(&next, round)?.parts()].concat();
        Ok(self.results_of(Op::Loop(once, round.block), &[vec![enter], init].concat(), &node.ty))
    }

    fn results_of(&mut self, op: Op, args: &[ValueId], ty: &Type) -> Lifted {
        let (control, mut count) = (self.graph.control(op, args), 0..);
        self.unpack_new(ty, &mut |graph, kind| graph.pick(control, count.next().unwrap_or_default(), kind))
    }
}
