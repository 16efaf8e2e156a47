//! The *leaves* of a value: its scalars, arrays and units, numbered in order through all tuples.

use super::{Rewriter, structure::Structure};
use crate::Table;
use crate::nested::{Node, NodeId, Op, Program};
use flatwork_segmented::Type;
use rustc_hash::FxHashMap;

/// A set of leaves, a bit for each. A type with more leaves than that is only ever taken whole.
pub(super) type Leaves = u64;

/// A value that becomes the state of a loop or the argument of a function.
pub(super) struct Handover {
    /// The `While` or the `Fix`.
    pub owner: NodeId,
    /// The parameter of the step or of the body.
    pub param: NodeId,
    pub value: NodeId,
}

/// Every handover, first and later, of a value that can be taken apart.
pub(super) fn handovers(structure: &Structure) -> Vec<Handover> {
    let Program { nodes, regions, .. } = structure.program;
    let mut found = Vec::new();
    for (id, node) in nodes.iter() {
        let (region, values) = match node.op {
            Op::While => (node.regions[1], [Some(node.args[0]), Some(regions[node.regions[1]].result)]),
            Op::Fix => (node.regions[0], [Some(node.args[0]), None]),
            Op::Recurse => (nodes[node.args[0]].home, [None, Some(node.args[1])]),
            _ => continue,
        };
        let (owner, param) =
            (structure.owner(region).unwrap_or(id), regions[region].params[regions[region].params.len() - 1]);
        let values = values.into_iter().flatten().filter(|&value| is_divisible(&nodes[value].ty));
        found.extend(values.map(|value| Handover { owner, param, value }));
    }
    found
}

fn is_divisible(ty: &Type) -> bool {
    width(ty) <= Leaves::BITS && ty.fields() != Some(&[])
}

fn parts(ty: &Type) -> Option<&[Type]> {
    ty.fields().filter(|fields| !fields.is_empty())
}

/// The number of leaves.
pub(super) fn width(ty: &Type) -> u32 {
    parts(ty).map_or(1, |fields| fields.iter().map(width).sum())
}

pub(super) fn all(width: u32) -> Leaves {
    Leaves::MAX >> Leaves::BITS.saturating_sub(width)
}

/// The leaves that are arrays.
pub(super) fn arrays(ty: &Type) -> Leaves {
    match ty {
        Type::Tuple(fields) => fields.iter().rfold(0, |later, field| later.unbounded_shl(width(field)) | arrays(field)),
        leaf => leaf.element().is_some().into(),
    }
}

/// The number of leaves before a field.
fn offset(tuple: &Type, field: usize) -> u32 {
    tuple.fields().expect("it is a tuple")[..field].iter().map(width).sum()
}

/// The node, and the leaf of it, that a leaf of `node` is once tuples are seen through.
pub(super) fn origin(program: &Program, (mut node, mut leaf): (NodeId, u32)) -> (NodeId, u32) {
    loop {
        let Node { op, args, ty, .. } = &program.nodes[node];
        (node, leaf) = match *op {
            Op::Field(field) => (args[0], offset(&program.nodes[args[0]].ty, field as usize) + leaf),
            Op::Tuple if let Some(field) = (0..args.len()).rfind(|&field| offset(ty, field) <= leaf) => {
                (args[field], leaf - offset(ty, field))
            }
            _ => return (node, leaf),
        };
    }
}

/// The leaves of each node that the result uses. Tuples, states and arguments are seen through; all else uses whole
/// values. What is not needed must be gone after the next copy, because the values that it is made from may be stale.
pub(super) fn needed_leaves(structure: &Structure) -> Table<NodeId, Leaves> {
    let Program { nodes, regions, .. } = structure.program;
    let fits = |node: NodeId| width(&nodes[node].ty) <= Leaves::BITS;
    let mut arguments = FxHashMap::<NodeId, Vec<NodeId>>::default();
    for Handover { param, value, .. } in handovers(structure) {
        arguments.entry(param).or_default().push(value);
    }
    let mut needed = nodes.map(|_| 0);
    let mut wanted = vec![(structure.program.result(), Leaves::MAX)];
    while let Some((id, leaves)) = wanted.pop() {
        let node = &nodes[id];
        let leaves = leaves & all(width(&node.ty)) & !needed[id];
        if leaves == 0 {
            continue;
        }
        needed[id] |= leaves;
        let results = node.regions.iter().map(|&region| regions[region].result);
        match node.op {
            Op::Field(field) if fits(node.args[0]) => {
                wanted.push((node.args[0], leaves << offset(&nodes[node.args[0]].ty, field as usize)));
            }
            Op::Tuple if fits(id) => {
                let fields = node.args.iter().enumerate();
                wanted.extend(fields.map(|(field, &arg)| (arg, leaves >> offset(&node.ty, field))));
            }
            Op::While if is_divisible(&node.ty) => {
                wanted.extend(results.chain([node.args[0]]).zip([Leaves::MAX, leaves, leaves]))
            }
            Op::Param if let Some(owner) = structure.owner(node.home).filter(|&owner| nodes[owner].op == Op::While) => {
                wanted.push((owner, leaves));
            }
            Op::Param if let Some(values) = arguments.get(&id) => {
                wanted.extend(values.iter().map(|&value| (value, leaves)))
            }
            Op::Fix | Op::Recurse if node.args.last().is_some_and(|&value| is_divisible(&nodes[value].ty)) => {
                wanted.extend(results.map(|result| (result, Leaves::MAX)));
                // Scalars cost little to carry, and the failure of one may be all that ends a recursion.
                let params = node.regions.iter().map(|&body| regions[body].params[1]);
                wanted.extend(params.map(|param| (param, !arrays(&nodes[param].ty))));
            }
            _ => wanted.extend(results.chain(node.args.iter().copied()).map(|used| (used, Leaves::MAX))),
        }
    }
    needed
}

impl Rewriter<'_> {
    pub(super) fn leaves(&mut self, value: NodeId) -> Vec<NodeId> {
        let Some(fields) = parts(&self.builder.ty(value)).map(<[_]>::len) else { return vec![value] };
        let fields: Vec<_> = (0..fields as u32).map(|field| self.apply(Op::Field(field), &[value])).collect();
        fields.into_iter().flat_map(|field| self.leaves(field)).collect()
    }

    pub(super) fn assemble(&mut self, ty: &Type, leaves: &mut impl Iterator<Item = NodeId>) -> NodeId {
        let Some(fields) = parts(ty) else { return leaves.next().expect("there is a node for each leaf") };
        let fields: Vec<_> = fields.iter().map(|field| self.assemble(field, leaves)).collect();
        self.apply(Op::Tuple, &fields)
    }
}
