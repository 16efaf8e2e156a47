//! Checks the invariants of a nested program, so that a broken one blames the pass that made it.

use super::{NodeId, Op, Program, RegionId, typing::result_type};
use crate::Table;

/// Checks that every node is well typed, stands in exactly one region, comes after what it uses and can see it; that
/// every region but the root has exactly one owner; and that functions, and they alone, are called and nothing else.
///
/// # Panics
/// If not. That is a bug in flatwork, never in a user's program.
pub fn verify(program: &Program) {
    let unmarked = || program.nodes.map(|_| false);
    let mut walk =
        Walk { program, defined: unmarked(), is_function: unmarked(), visits: program.regions.map(|_| Visit::Due) };
    assert!(program.regions[RegionId::ROOT].params.is_empty(), "the root has parameters");
    walk.region(RegionId::ROOT, RegionId::ROOT, program.nodes.next_id());
    for (region, &visit) in walk.visits.iter() {
        assert!(visit == Visit::Closed, "{region} has no owner");
    }
    for (node, &defined) in walk.defined.iter() {
        assert!(defined, "{node} stands in no region");
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    Open,
    Closed,
}

struct Walk<'p> {
    program: &'p Program,
    defined: Table<NodeId, bool>,
    is_function: Table<NodeId, bool>,
    visits: Table<RegionId, Visit>,
}

impl Walk<'_> {
    fn region(&mut self, id: RegionId, parent: RegionId, owner: NodeId) {
        let region = &self.program.regions[id];
        assert!(self.visits[id] == Visit::Due, "{id} has two owners");
        assert!(region.parent == parent, "{id} is owned from {parent}, but its parent is {}", region.parent);
        assert!(region.params.iter().chain(&region.nodes).is_sorted(), "the nodes of {id} are out of order");
        self.visits[id] = Visit::Open;
        for &param in &region.params {
            let node = &self.program.nodes[param];
            assert!(node.op == Op::Param && node.args.is_empty() && node.regions.is_empty(), "{param} is no parameter");
            self.define(param, id, owner);
        }
        for &node in &region.nodes {
            self.node(node, id);
            self.define(node, id, owner);
        }
        self.check_use(region.result, owner, false);
        self.visits[id] = Visit::Closed;
    }

    fn node(&mut self, id: NodeId, home: RegionId) {
        let node = &self.program.nodes[id];
        for (index, &arg) in node.args.iter().enumerate() {
            self.check_use(arg, id, node.op == Op::Recurse && index == 0);
        }
        if node.op == Op::Fix {
            self.is_function[self.program.regions[node.regions[0]].params[0]] = true;
        }
        node.regions.iter().for_each(|&region| self.region(region, home, id));
        let ty = result_type(self.program, node.op, &node.args, &node.regions);
        assert!(ty.as_ref() == Some(&node.ty), "{id} claims the type {}, but {:?} gives {ty:?}", node.ty, node.op);
    }

    fn define(&mut self, id: NodeId, home: RegionId, owner: NodeId) {
        let claimed = self.program.nodes[id].home;
        assert!(claimed == home, "{id} stands in {home}, but its home is {claimed}");
        assert!(id < owner, "{id} comes after {owner}, which owns its region");
        assert!(!std::mem::replace(&mut self.defined[id], true), "{id} is listed twice");
    }

    fn check_use(&self, used: NodeId, user: NodeId, calls: bool) {
        assert!(used < user, "{user} uses {used}, which comes later");
        let is_open = self.visits[self.program.nodes[used].home] == Visit::Open;
        assert!(self.defined[used] && is_open, "{user} cannot see {used}");
        assert!(self.is_function[used] == calls, "{user} confuses a function and a value in {used}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nested::Builder;
    use flatwork_segmented::{BinaryOp, Type};

    /// `%0 = in0; %3 = map(%0) { %1 -> %2 = %1 + %0 }; %4 = len(%3)`, verified after `damage`.
    fn verify_after(damage: impl FnOnce(&mut Program)) {
        let b = Builder::default();
        let n = b.input(Type::SIZE);
        let body = b.region(&[Type::SIZE], |i| b.apply(Op::Binary(BinaryOp::Add), &[i[0], n]));
        let len = b.apply(Op::Len, &[b.apply_with(Op::Map, &[n], &[body])]);
        let mut program = b.finish(len).unwrap();
        verify(&program);
        damage(&mut program);
        verify(&program);
    }

    #[test]
    #[should_panic(expected = "%4 claims the type bool")]
    fn finds_a_wrong_type() {
        verify_after(|program| program.nodes[NodeId(4)].ty = Type::BOOL);
    }

    #[test]
    #[should_panic(expected = "%4 cannot see %2")]
    fn finds_a_use_outside_the_region() {
        verify_after(|program| program.nodes[NodeId(4)].args[0] = NodeId(2));
    }

    #[test]
    #[should_panic(expected = "%2 uses %4, which comes later")]
    fn finds_a_use_too_early() {
        verify_after(|program| program.nodes[NodeId(2)].args[1] = NodeId(4));
    }

    #[test]
    #[should_panic(expected = "region1 has two owners")]
    fn finds_a_shared_region() {
        verify_after(|program| program.nodes[NodeId(4)] = program.nodes[NodeId(3)].clone());
    }
}
