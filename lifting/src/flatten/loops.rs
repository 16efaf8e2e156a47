//! Loops, in three forms.
//!
//! - At the root, the host runs the rounds.
//! - In a map, a loop on scalars that holds no other loop runs inside the kernel.
//! - Any other loop in a map is turned inside out: the host runs the rounds, each on the list of elements that still go
//!   on. An element carries its *owner*, the position that it came from, and leaves the list once, with its result.
//!
//! In all of them the test runs once before the loop and then at the end of each round, where it fuses with the step.

use super::packing::new_packed;
use super::{Context, Flattener, Frame, FrameId, Lifted};
use crate::flat::{AxisId, BlockId, Kind, Op, Origin, Packed, ROOT, ValueId};
use crate::nested::{NodeId, RegionId};
use flatwork_segmented::{ScalarType, Type, UnaryOp};

/// Elements that have left their axis for one of their own, in the body of a loop or a function.
pub(super) struct Detached {
    /// The block that runs once, before the first round or call.
    pub once: BlockId,
    pub context: Context,
    /// The frame through which the body reaches what is around it.
    pub frame: FrameId,
    pub owner: Lifted,
    pub value: Lifted,
    pub params: Packed,
}

impl Flattener<'_> {
    pub(super) fn while_loop(&mut self, context: Context, id: NodeId, frame: FrameId, init: &Lifted) -> Lifted {
        let node = &self.nested.nodes[id];
        let regions = [node.regions[0], node.regions[1]];
        let enter = self.run_on_host(regions[0], Some(frame), context, std::slice::from_ref(init)).scalar();
        let enter = self.and(context.guard, enter);
        if context.axis == ROOT {
            self.host_loop(context, &node.ty, regions, frame, enter, init)
        } else if !node.ty.holds_array() && regions.iter().all(|&region| !self.scopes.bodies[region].has_loops) {
            self.kernel_loop(context, regions, frame, enter, init)
        } else {
            self.list_loop(context, &node.ty, regions, frame, enter, init)
        }
    }

    /// The next state, and whether the loop goes on from there.
    fn round(
        &mut self,
        [test, step]: [RegionId; 2],
        frame: FrameId,
        context: Context,
        state: Lifted,
    ) -> (Lifted, ValueId) {
        let next = self.run_on_host(step, Some(frame), context, &[state]);
        let again = self.run_on_host(test, Some(frame), context, std::slice::from_ref(&next)).scalar();
        (next, again)
    }

    fn repeated_block(&mut self, outer: BlockId) -> (BlockId, BlockId) {
        let once = self.graph.add_block(outer, false);
        (once, self.graph.add_block(once, true))
    }

    fn host_loop(
        &mut self,
        context: Context,
        ty: &Type,
        regions: [RegionId; 2],
        frame: FrameId,
        enter: ValueId,
        init: &Lifted,
    ) -> Lifted {
        let init = self.pack(init, context).parts();
        let (once, body) = self.repeated_block(context.block);
        let state = self.in_block(body, |this| this.unpack_new(ty, &mut |graph, kind| graph.given(kind)));
        let (next, again) = self.round(regions, frame, Context::of_block(body), state);
        self.graph.program.blocks[body].results =
            [vec![again], self.pack(&next, Context::of_block(body)).parts()].concat();
        self.results_of(Op::Loop(once, body), &[vec![enter], init].concat(), ty)
    }

    fn kernel_loop(
        &mut self,
        context: Context,
        regions: [RegionId; 2],
        frame: FrameId,
        enter: ValueId,
        init: &Lifted,
    ) -> Lifted {
        let rounds = self.graph.add_on(context.axis, Op::Rounds, &[enter], Kind::Axis);
        let inputs = [vec![enter], init.scalars()].concat();
        let state = init.with_scalars(&mut self.operands(rounds, &inputs).into_iter().skip(1));
        let (next, again) = self.round(regions, frame, context.on(rounds), state);
        let graph = &mut self.graph;
        let args = [&[enter, rounds], &inputs[..], &[again], &next.scalars()].concat();
        let last = graph.add_on(context.axis, Op::Iterate, &args, Kind::Several);
        init.with_scalars(&mut inputs.iter().enumerate().skip(1).map(|(k, &x)| graph.pick(last, k, graph[x].kind)))
    }

    fn list_loop(
        &mut self,
        context: Context,
        ty: &Type,
        regions: [RegionId; 2],
        frame: FrameId,
        enter: ValueId,
        init: &Lifted,
    ) -> Lifted {
        let own = self.graph.position(context.axis);
        let owned = |owner: Lifted, state: &Lifted| Lifted::Tuple([owner, state.clone()].into());
        let (entering, _) =
            self.pack_each(&owned(Lifted::Scalar(own), init), Context { guard: Some(enter), ..context });

        let inside = self.detach(context, frame, ty);
        let body = inside.context.block;
        let (next, again) = self.round(regions, inside.frame, inside.context, inside.value);
        let next = owned(inside.owner, &next);
        let done = self.in_block(body, |this| this.graph.unary(UnaryOp::Not, again));
        let (staying, _) = self.pack_each(&next, Context { guard: Some(again), ..inside.context });
        let (leaving, _) = self.pack_each(&next, Context { guard: Some(done), ..inside.context });
        let results = self.in_block(body, |this| this.unless_empty(&staying));
        self.graph.program.blocks[body].results = [results, leaving.parts()].concat();
        self.graph.program.blocks[body].gives = leaving.into_columns();

        let (args, list) = (self.unless_empty(&entering), Self::list_type(ty));
        let left =
            self.results_of(Op::Loop(inside.once, body), &args, &Type::tuple([list.clone(), list])).fields()[1].array();
        let (order, element) = self.child_elements(Context::of_block(context.block), left);
        let place = self.invert(element.fields()[0].scalar(), order.axis, context.axis);
        let last = self.at(left, place);
        self.select(enter, &last.fields()[1], init)
    }

    /// The operands of a loop that runs on `list` if that has elements.
    fn unless_empty(&mut self, list: &Packed) -> Vec<ValueId> {
        let parts = list.parts();
        [vec![self.graph.is_positive(parts[0])], parts].concat()
    }

    /// For each element of `owners`, the position of the element of `axis` that names it as its `owner`.
    fn invert(&mut self, owner: ValueId, axis: AxisId, owners: AxisId) -> ValueId {
        let graph = &mut self.graph;
        let (position, own) = (graph.position(axis), graph.position(owners));
        let args = [graph.store(owner, axis), graph.store(position, axis), graph.size(axis), graph.size(owners)];
        let places = graph.add(Op::ScatterAdd, &args, Kind::Buffer(ScalarType::U64));
        graph.read(places, own)
    }

    /// The type of a list of owners and values.
    fn list_type(ty: &Type) -> Type {
        Type::tuple([Type::SIZE, ty.clone()]).array()
    }

    /// Starts a block that runs again and again, on a list of values of type `ty` whose owners are on the context's axis.
    pub(super) fn detach(&mut self, context: Context, frame: FrameId, ty: &Type) -> Detached {
        let (once, body) = self.repeated_block(context.block);
        let mut path: Vec<_> = self.graph.path(context.axis).collect();
        let top = path.pop();
        let positions: Vec<_> = path.into_iter().map(|axis| self.graph.position(axis)).collect();
        let descriptors = positions.into_iter().map(|position| self.graph[position].args[1]).collect();
        self.in_block(body, |this| {
            let params = new_packed(&mut this.graph, &Self::list_type(ty), &mut |graph, kind| graph.given(kind));
            let list = this.unpack(&params).array();
            this.graph.positive.insert(this.len(list));
            let (opening, element) = this.child_elements(Context::of_block(body), list);
            let [owner, value] = [0, 1].map(|field| element.fields()[field].clone());
            this.graph.program.origins.insert(opening.axis, Origin { owners: params.parts()[1], descriptors, top });
            let inside = Context::of_block(body).on(opening.axis);
            let (region, from) = (this.frames[frame].region, Some((context.axis, owner.scalar())));
            let frame =
                this.frames.push(Frame { region, parent: Some(frame), context: inside, owner: from, in_view: false });
            Detached { once, context: inside, frame, owner, value, params }
        })
    }
}
