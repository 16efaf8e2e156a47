//! Parts of a loop's state, or of a function's argument, that need not be carried along.
//!
//! A part that every round or call passes on unchanged is captured instead, so a table is not copied per element or per
//! call. A part of a state that nothing needs is dropped. The parts are the *leaves* of the type: its scalars, arrays
//! and units, in order through all tuples.

use super::{Copier, structure::Structure, windows::is_window};
use crate::nested::{Node, NodeId, Op, Program};
use crate::{Fault, Table};
use flatwork_segmented::{BinaryOp, ErrorKind, Type};
use rustc_hash::FxHashMap;

/// A set of leaves, a bit for each. A type with more leaves than that is only ever taken whole.
type Leaves = u64;

/// What a loop or a function goes on carrying.
#[derive(Clone, Copy)]
pub(super) struct Trim {
    carried: Leaves,
    /// Those of them that are carried as a start and a length.
    windows: Leaves,
    /// Whether some leaf that is needed, but not carried, may be taken from the loop's result.
    passes_through: bool,
}

/// The loops and functions that carry more than they must.
pub(super) fn overloaded(structure: &Structure) -> FxHashMap<NodeId, Trim> {
    let program = structure.program;
    // The leaves that change, and those that may become other than slices of themselves.
    let mut changed = FxHashMap::<NodeId, (Leaves, Leaves)>::default();
    for (id, node) in program.nodes.iter() {
        let (owner, region, next) = match node.op {
            Op::While => (id, node.regions[1], program.regions[node.regions[1]].result),
            Op::Recurse => {
                let body = program.nodes[node.args[0]].home;
                (structure.owner(body).expect("a function has its node"), body, node.args[1])
            }
            _ => continue,
        };
        let param = *program.regions[region].params.last().expect("the region takes the state");
        let leaves = width(&program.nodes[param].ty);
        if leaves <= Leaves::BITS {
            let (changed, replaced) = changed.entry(owner).or_default();
            for (leaf, ty) in (0..leaves).zip(leaf_types(&program.nodes[param].ty)) {
                *changed |= Leaves::from(origin(program, next, leaf) != (param, leaf)) << leaf;
                *replaced |=
                    Leaves::from(ty.element().is_none() || !is_window(program, (next, leaf), (param, leaf))) << leaf;
            }
        }
    }
    if changed.is_empty() {
        return FxHashMap::default();
    }
    let needed = needed_leaves(structure);
    let trim = |(id, (changed, replaced)): (NodeId, (Leaves, Leaves))| {
        let node = &program.nodes[id];
        let whole = all(width(&program.nodes[node.args[0]].ty));
        let needed = if node.op == Op::While { needed[id] } else { whole };
        let (carried, passes_through) = (changed & needed, node.op == Op::While && needed & !changed != 0);
        let trim = Trim { carried, windows: carried & !replaced, passes_through };
        (trim.windows != 0 || carried != whole && (carried != 0 || passes_through)).then_some((id, trim))
    };
    changed.into_iter().filter_map(trim).collect()
}

fn parts(ty: &Type) -> Option<&[Type]> {
    ty.fields().filter(|fields| !fields.is_empty())
}

fn leaf_types(ty: &Type) -> Vec<&Type> {
    parts(ty).map_or_else(|| vec![ty], |fields| fields.iter().flat_map(leaf_types).collect())
}

/// The number of leaves.
fn width(ty: &Type) -> u32 {
    parts(ty).map_or(1, |fields| fields.iter().map(width).sum())
}

fn all(width: u32) -> Leaves {
    Leaves::MAX >> Leaves::BITS.saturating_sub(width)
}

/// The number of leaves before a field.
fn offset(tuple: &Type, field: usize) -> u32 {
    tuple.fields().expect("it is a tuple")[..field].iter().map(width).sum()
}

/// The node, and the leaf of it, that a leaf of `node` is once tuples are seen through.
pub(super) fn origin(program: &Program, mut node: NodeId, mut leaf: u32) -> (NodeId, u32) {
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

/// The leaves of each node that the result uses. Only tuples and loops are seen through: all else uses whole values.
fn needed_leaves(structure: &Structure) -> Table<NodeId, Leaves> {
    let Program { nodes, regions, .. } = structure.program;
    let fits = |node: NodeId| width(&nodes[node].ty) <= Leaves::BITS;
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
            Op::While if fits(id) => wanted.extend(results.chain([node.args[0]]).zip([Leaves::MAX, leaves, leaves])),
            Op::Param if let Some(owner) = structure.owner(node.home).filter(|&owner| nodes[owner].op == Op::While) => {
                wanted.push((owner, leaves));
            }
            _ => wanted.extend(results.chain(node.args.iter().copied()).map(|used| (used, Leaves::MAX))),
        }
    }
    needed
}

impl Copier<'_> {
    /// The old loop `node`, from the new state `start`.
    ///
    /// What passes through must still fail if the loop does. So it waits for a flag that is carried in its place.
    pub(super) fn trim_loop(&mut self, node: &Node, start: NodeId, trim: Trim) -> NodeId {
        let b = self.target.builder;
        let (ty, start_leaves) = (b.ty(start), self.leaves(start));
        let first = self.carried(start, None, trim);
        let [test, step] = [0, 1].map(|side| {
            b.region(&[b.ty(first)], |carried| {
                let old = &self.source.regions[node.regions[side]];
                let state = self.restore(&ty, carried[0], &start_leaves, trim, Some(old.params[0]));
                let result = self.call(node.regions[side], &[state]);
                if side == 0 { result } else { self.carried(result, Some(old.result), trim) }
            })
        });
        let end = self.target.apply_with(Op::While, &[first], &[test, step]);
        let mut passed = start_leaves;
        if trim.passes_through {
            let ended = self.target.apply(Op::Field(trim.carried.count_ones()), &[end]);
            let wait = Op::Require(Fault::Stated(ErrorKind::Assertion, "the loop has not ended"));
            passed.iter_mut().for_each(|leaf| *leaf = self.target.apply(wait, &[*leaf, ended]));
        }
        self.restore(&ty, end, &passed, trim, None)
    }

    /// The old function `node`, called on the new `argument`.
    pub(super) fn trim_function(&mut self, node: &Node, argument: NodeId, trim: Trim) -> NodeId {
        let b = self.target.builder;
        let (captured, first) = (self.leaves(argument), self.carried(argument, None, trim));
        let body = b.region(&[node.ty.clone(), b.ty(first)], |params| {
            self.trimmed_functions.insert(params[0], trim);
            let argument = self.restore(
                &b.ty(argument),
                params[1],
                &captured,
                trim,
                Some(self.source.regions[node.regions[0]].params[1]),
            );
            self.call(node.regions[0], &[params[0], argument])
        });
        self.target.apply_with(Op::Fix, &[first], &[body])
    }

    /// The tuple of what is carried of `value`, which is the first state or else the copy of `old`.
    pub(super) fn carried(&mut self, value: NodeId, old: Option<NodeId>, trim: Trim) -> NodeId {
        let mut kept = Vec::new();
        for (node, leaf) in self.leaves(value).into_iter().zip(0..).filter(|(_, leaf)| trim.carried >> leaf & 1 == 1) {
            kept.push(if trim.windows >> leaf & 1 == 1 {
                let start =
                    if let Some(old) = old { self.start_of((old, leaf)) } else { self.target.builder.literal(0u64) };
                let len = self.target.apply(Op::Len, &[node]);
                self.target.apply(Op::Tuple, &[start, len])
            } else {
                node
            });
        }
        kept.extend(trim.passes_through.then(|| self.target.builder.literal(true)));
        self.target.apply(Op::Tuple, &kept)
    }

    /// Undoes [`Self::carried`], with the other leaves taken from `rest`. The result may stand for an old parameter.
    fn restore(&mut self, ty: &Type, carried: NodeId, rest: &[NodeId], trim: Trim, param: Option<NodeId>) -> NodeId {
        let (mut leaves, b) = (rest.to_vec(), self.target.builder);
        let places = leaves.iter_mut().zip(0..).filter(|(_, leaf)| trim.carried >> leaf & 1 == 1);
        for ((place, leaf), field) in places.zip(0..) {
            let whole = std::mem::replace(place, self.target.apply(Op::Field(field), &[carried]));
            if trim.windows >> leaf & 1 == 1 {
                let [start, len] = [0, 1].map(|field| self.target.apply(Op::Field(field), &[*place]));
                self.window_starts.extend(param.map(|param| ((param, leaf), start)));
                let body = b.region(&[Type::SIZE], |i| {
                    b.apply(Op::At, &[whole, b.apply(Op::Binary(BinaryOp::WrappingAdd), &[start, i[0]])])
                });
                *place = self.target.apply_with(Op::Map, &[len], &[body]);
            }
        }
        self.assemble(ty, &mut leaves.into_iter())
    }

    fn leaves(&mut self, value: NodeId) -> Vec<NodeId> {
        let Some(fields) = parts(&self.target.builder.ty(value)).map(<[_]>::len) else { return vec![value] };
        let fields: Vec<_> = (0..fields as u32).map(|field| self.target.apply(Op::Field(field), &[value])).collect();
        fields.into_iter().flat_map(|field| self.leaves(field)).collect()
    }

    fn assemble(&mut self, ty: &Type, leaves: &mut impl Iterator<Item = NodeId>) -> NodeId {
        let Some(fields) = parts(ty) else { return leaves.next().expect("there is a node for each leaf") };
        let fields: Vec<_> = fields.iter().map(|field| self.assemble(field, leaves)).collect();
        self.target.apply(Op::Tuple, &fields)
    }
}
