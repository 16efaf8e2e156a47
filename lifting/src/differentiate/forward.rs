//! The scope and the value of each node of the function, worked out when first asked for.

use super::Sweep;
use super::formula::{Form, FormulaId, MapInfo, Var};
use super::term::{Binder, Scope, loops};
use crate::nested::{Mark, Node, NodeId, Op, Program, RegionId, replay::Replay};
use crate::with_stack;
use flatwork_segmented::UnaryOp;
use smallvec::SmallVec;

/// A formula with more parts than this is tabulated, so that the gradient's size stays linear in the function's.
const MAX_PARTS: usize = 64;
/// A body with more selects and branches than this is no view: a term would split at each.
const MAX_CHOICES: usize = 6;

impl Sweep<'_> {
    /// The loops that `node` depends on, and guards that hold where it is reached. So what the flattener computes once
    /// for all the elements of a map is differentiated once too.
    pub(super) fn scope(&mut self, node: NodeId) -> Scope {
        if self.b.is_visible(node) {
            return Scope::new();
        }
        let (mut scope, regions) = (self.scopes[&self.b.node(node).home].clone(), self.varies(node));
        let is_needed =
            |binder: &Binder| matches!(binder, Binder::Loop(Var::Of(region), _) if regions.contains(region));
        let needed = scope.iter().rposition(is_needed).map_or(0, |last| last + 1);
        if let Some(guards) = scope[needed..].iter().position(|binder| binder.var().is_some()) {
            let left = scope.split_off(needed + guards);
            scope.push(Binder::Guard(self.f.reaches(&scope, &left)));
        }
        scope
    }

    fn varies(&mut self, id: NodeId) -> SmallVec<[RegionId; 4]> {
        if let Some(regions) = self.varies.get(&id) {
            return regions.clone();
        }
        let (node, mut regions) = (self.b.node(id), SmallVec::<[_; 4]>::new());
        if self.b.is_visible(id) {
            return regions;
        }
        regions.extend((node.op == Op::Param).then_some(node.home));
        for used in node.args.iter().copied().chain(node.regions.iter().map(|&region| self.b.result(region))) {
            regions.extend(with_stack(|| self.varies(used)).into_iter().filter(|r| !node.regions.contains(r)));
        }
        regions.sort_unstable();
        regions.dedup();
        self.varies.insert(id, regions.clone());
        regions
    }

    /// Enters `region`, which runs once for each index below `len`. Gives the scope inside.
    pub(super) fn open_loop(&mut self, scope: &[Binder], region: RegionId, len: FormulaId) -> Scope {
        let inside = [scope, &[Binder::Loop(Var::Of(region), len)]].concat();
        self.scopes.insert(region, inside.clone());
        inside
    }

    /// Enters the body of a map.
    pub(super) fn open_map(&mut self, scope: &[Binder], map: &Node) -> Scope {
        let (body, len) = (map.regions[0], self.value(map.args[0]));
        self.values.insert(self.b.param(body, 0), self.f.var(Var::Of(body)));
        self.open_loop(scope, body, len)
    }

    /// The conditions under which the two sides of a branch or a select count. Enters those of a branch.
    pub(super) fn open_sides(&mut self, scope: &[Binder], node: &Node) -> [FormulaId; 2] {
        let condition = self.value(node.args[0]);
        let conditions = [condition, self.f.apply(Op::Unary(UnaryOp::Not), &[condition])];
        for (&side, condition) in node.regions.iter().zip(conditions) {
            self.scopes.insert(side, [scope, &[Binder::Guard(condition)]].concat());
        }
        conditions
    }

    pub(super) fn value(&mut self, id: NodeId) -> FormulaId {
        if let Some(&value) = self.values.get(&id) {
            return value;
        }
        let (node, site) = (self.b.node(id), self.b.site());
        self.b.set_site(node.site);
        let value = with_stack(|| self.define(id, &node));
        self.b.set_site(site);
        if self.b.is_visible(id) {
            self.f.equate(value, id);
        }
        self.origins.entry(value).or_insert(id);
        self.values.insert(id, value);
        value
    }

    pub(super) fn values(&mut self, nodes: &[NodeId]) -> Vec<FormulaId> {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    fn define(&mut self, id: NodeId, node: &Node) -> FormulaId {
        let (scope, is_visible) = (self.scope(id), self.b.is_visible(id));
        let formula = match node.op {
            Op::Literal(value) => self.f.literal(value),
            Op::Map => return self.define_map(id, node, &scope),
            Op::Print(_) | Op::Mark(Mark::Rows) => self.value(node.args[0]),
            _ if is_visible && (node.ty.scalar().is_some_and(|ty| ty.is_float()) || !is_simple(node)) => {
                return self.f.node(id);
            }
            Op::Cond => {
                let [condition, _] = self.open_sides(&scope, node);
                let [yes, no] = [0, 1].map(|side| self.value(self.b.result(node.regions[side])));
                self.f.make(Form::Branch, &[condition, yes, no])
            }
            op if is_simple(node) => {
                let args = self.values(&node.args);
                self.f.apply(op, &args)
            }
            _ => {
                let (operands, replay) = self.replay(id, node);
                return self.f.compute(&scope, &operands, replay);
            }
        };
        if is_visible { formula } else { self.shorten(&scope, formula) }
    }

    fn define_map(&mut self, id: NodeId, node: &Node, scope: &[Binder]) -> FormulaId {
        let (body, inside) = (node.regions[0], self.open_map(scope, node));
        let table = if self.b.is_visible(id) {
            id
        } else {
            let (operands, replay) = self.replay(id, node);
            self.f.table(scope, &operands, replay)
        };
        let len = self.value(node.args[0]);
        self.f.maps.insert(id, MapInfo { table, vars: loops(&inside), len, body });
        let indices: Vec<_> = loops(scope).into_iter().map(|var| self.f.var(var)).collect();
        self.f.make(Form::Map(id), &indices)
    }

    /// Whether the body of a map computes nothing but positions.
    pub(super) fn is_view(&self, body: RegionId) -> bool {
        let mut choices = 0;
        let mut arranges = |node: &Node| {
            choices += usize::from(matches!(node.op, Op::Select | Op::Cond));
            let calculates = matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Cast(_) | Op::Kept);
            is_loop_free(node) && !(calculates && super::holds_floats(&node.ty)) && choices <= MAX_CHOICES
        };
        self.b.inspect(|program| all_nodes(program, body, &mut arranges))
    }

    /// `formula`, in a table if it has grown long.
    pub(super) fn shorten(&mut self, scope: &[Binder], formula: FormulaId) -> FormulaId {
        if !scope.is_empty() && !self.f.is_longer_than(formula, loops(scope).last().copied(), MAX_PARTS) {
            return formula;
        }
        let entry = self.f.tabulate(scope, formula);
        self.definitions.insert(entry, formula);
        entry
    }
}

impl<'b> Sweep<'b> {
    /// All that a node uses, and the function that makes the node again from that.
    fn replay(&mut self, id: NodeId, node: &Node) -> (Vec<FormulaId>, impl FnOnce(&[NodeId]) -> NodeId + use<'b>) {
        let (mut replay, count) = (Replay::of(self.b, &node.regions), node.args.len());
        let operands = self.values(&[&node.args[..], &replay.captures].concat());
        (operands, move |operands: &[NodeId]| {
            replay.capture(&operands[count..]);
            replay.apply(id, &operands[..count])
        })
    }

    /// A table of what `f` makes of `operands` and of the regions of `node`, which it may run.
    pub(super) fn compute_with<const N: usize>(
        &mut self,
        scope: &[Binder],
        node: &Node,
        operands: [FormulaId; N],
        f: impl FnOnce(&mut Replay, [NodeId; N]) -> NodeId,
    ) -> FormulaId {
        let mut replay = Replay::of(self.b, &node.regions);
        let operands = [&operands[..], &self.values(&replay.captures)].concat();
        self.f.compute(scope, &operands, |operands| {
            replay.capture(&operands[N..]);
            f(&mut replay, std::array::from_fn(|index| operands[index]))
        })
    }
}

/// Whether a node takes one step, given its operands.
fn is_simple(node: &Node) -> bool {
    use Op::*;
    match node.op {
        Literal(_) | Tuple | Field(_) | Unary(_) | Binary(_) | Cast(_) | Narrow(_) | Bits | Kept | Select => true,
        Require(_) | Print(_) | Bounds | SameLength | Len | At => true,
        Mark(_) => node.regions.is_empty(),
        _ => false,
    }
}

fn is_loop_free(node: &Node) -> bool {
    is_simple(node) || matches!(node.op, Op::Map | Op::Cond)
}

/// Whether every node of `region`, and of the regions inside it, passes `test`.
fn all_nodes(program: &Program, region: RegionId, test: &mut dyn FnMut(&Node) -> bool) -> bool {
    let mut nodes = program.regions[region].nodes.iter().map(|&id| &program.nodes[id]);
    nodes.all(|node| test(node) && node.regions.iter().all(|&inner| all_nodes(program, inner, test)))
}
