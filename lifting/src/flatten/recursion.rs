//! Recursion, level by level: the function takes an array of arguments, and so makes an array of calls at each site.
//!
//! What it captures is reached through each argument's owner, as in a loop on a list. The function's name for itself
//! holds that owner, so a call finds it wherever the call stands.

use super::{Context, Flattener, FrameId, Lifted};
use crate::flat::{Op, Packed, ValueId};
use crate::nested::NodeId;

impl Flattener<'_> {
    pub(super) fn fix(&mut self, context: Context, id: NodeId, frame: FrameId, argument: &Lifted) -> Lifted {
        let node = &self.nested.nodes[id];
        let owner = Lifted::Scalar(self.graph.position(context.axis));
        let arguments = self.pack_each(&Lifted::Tuple([owner, argument.clone()].into()), context);

        let inside = self.detach(context, frame, &self.nested.nodes[node.args[0]].ty);
        let (region, body) = (node.regions[0], inside.context.block);
        self.functions.insert(region, body);
        let result = self.run(region, inside.frame, inside.context, &[inside.owner, inside.value]);
        let (results, _) = self.pack_each(&result, inside.context);
        let block = &mut self.graph.program.blocks[body];
        (block.results, block.takes, block.gives) =
            (results.parts(), inside.params.into_columns(), results.into_columns());
        self.call(Op::Fix(inside.once, body), id, arguments)
    }

    /// `argument` is the owner, and the argument proper.
    pub(super) fn recurse(&mut self, context: Context, id: NodeId, argument: Lifted) -> Lifted {
        let function = self.functions[&self.nested.nodes[self.nested.nodes[id].args[0]].home];
        let arguments = self.pack_each(&argument, context);
        self.call(Op::Recurse(function), id, arguments)
    }

    fn call(&mut self, op: Op, id: NodeId, (arguments, place): (Packed, ValueId)) -> Lifted {
        let results = self.results_of(op, &arguments.parts(), &self.nested.nodes[id].ty.clone().array());
        self.at(results.array(), place)
    }
}
