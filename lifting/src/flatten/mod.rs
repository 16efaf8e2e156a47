//! Flattening: runs the nested program symbolically, and keeps the flat values that it computes.
//!
//! A scalar of the nested program becomes a flat value, and a tuple stays a tuple of such. An array becomes a length
//! and a way to get the element at any index (see [`arrays`]); it takes flat values only when something reads it. To
//! read all of it, a consumer *opens* an axis of that length and asks for the element at the axis's index. So a map's
//! body lands in its consumer's loop, and fusion has little left to do.
//!
//! A *frame* is one such run of a region, with its parameters bound. Its *context* says on which axis it runs, and
//! under which *guard*. Work that does not depend on a map's element moves to the axis that it does depend on, with a
//! guard that holds where the map would have reached it (see [`guards`]).

mod arrays;
mod constants;
mod control;
mod fetching;
mod folds;
mod guards;
mod lengths;
mod loops;
mod neighbors;
mod packing;
mod placing;
mod products;
mod recursion;
mod scopes;

pub use packing::Layout;

use crate::flat::{self, AxisId, BlockId, Graph, ROOT, ValueId};
use crate::nested::{self, NodeId, Op, RegionId};
use crate::{Fault, Table, ids::ids, with_stack};
use arrays::{ArrayId, Arrays};
use constants::Constants;
use flatwork_segmented::ScalarType;
use lengths::Lengths;
use products::Products;
use rustc_hash::FxHashMap;
use scopes::Scopes;
use smallvec::SmallVec;
use std::rc::Rc;

ids! {
    FrameId "frame",
}

/// A value of the nested program, for every element of some axis at once.
#[derive(Clone)]
enum Lifted {
    Scalar(ValueId),
    Tuple(Rc<[Lifted]>),
    Array(ArrayId),
}

/// Where work runs: for the elements of `axis` at which `guard` holds, if the host reaches `block`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Context {
    axis: AxisId,
    guard: Option<ValueId>,
    block: BlockId,
}

struct Frame {
    region: RegionId,
    /// The frame of the region around this one. A frame that is handed all it captures has none.
    parent: Option<FrameId>,
    context: Context,
    /// For elements that have left their axis for one of their own: that axis, and their position on it. Such a frame
    /// runs nothing. It stands between two others, and fetches what the inner one uses of the outer.
    owner: Option<(AxisId, ValueId)>,
    /// Whether it runs a view, at whatever index is asked for.
    in_view: bool,
}

struct Flattener<'a> {
    nested: &'a nested::Program,
    scopes: Scopes<'a>,
    graph: Graph,
    inputs: Vec<Lifted>,
    frames: Table<FrameId, Frame>,
    values: FxHashMap<(FrameId, NodeId), Lifted>,
    arrays: Arrays,
    lengths: Lengths,
    products: Products,
    constants: Option<Constants>,
    /// The block of each recursive function that is being flattened.
    functions: FxHashMap<RegionId, BlockId>,
}

/// Flattens a program for inputs of one layout. Without `merge_axes`, a map over a `concat` gets an axis of its own,
/// and each index has a check of its own.
pub(crate) fn flatten(nested: &nested::Program, layout: &Layout, merge_axes: bool) -> Graph {
    let (graph, mut products) = attempt(nested, layout, merge_axes, Products::default());
    let unwanted = products.unwanted(&graph);
    if unwanted.is_empty() {
        return graph;
    }
    products.declined.extend(unwanted);
    attempt(nested, layout, merge_axes, products).0
}

fn attempt(nested: &nested::Program, layout: &Layout, merge_axes: bool, products: Products) -> (Graph, Products) {
    let mut flattener = Flattener {
        nested,
        scopes: Scopes::of(nested),
        graph: Graph::new(nested.nodes[nested.result()].site),
        inputs: Vec::new(),
        frames: Table::default(),
        values: FxHashMap::default(),
        arrays: Arrays::default(),
        lengths: Lengths::new(merge_axes),
        products,
        constants: None,
        functions: FxHashMap::default(),
    };
    let result = match layout.constants {
        0 => flattener.run_program(layout, BlockId::MAIN),
        _ => flattener.run_with_constants(layout),
    };
    let mut graph = flattener.graph;
    graph.program.blocks[BlockId::MAIN].results = result.parts();
    graph.program.result = result;
    (graph, flattener.products)
}

impl Context {
    fn of_block(block: BlockId) -> Self {
        Self { axis: ROOT, guard: None, block }
    }

    /// The context of every element of `axis`, whose extent already obeys this context's guard.
    fn on(self, axis: AxisId) -> Self {
        Self { axis, guard: None, ..self }
    }
}

impl Lifted {
    fn scalar(&self) -> ValueId {
        let Self::Scalar(value) = self else { unreachable!("the program is well typed") };
        *value
    }

    fn array(&self) -> ArrayId {
        let Self::Array(array) = self else { unreachable!("the program is well typed") };
        *array
    }

    fn fields(&self) -> &[Lifted] {
        let Self::Tuple(fields) = self else { unreachable!("the program is well typed") };
        fields
    }

    /// The same tuples, with `f` of each scalar and array in them.
    fn map_leaves(&self, f: &mut impl FnMut(&Lifted) -> Lifted) -> Lifted {
        match self {
            Self::Tuple(fields) => Self::Tuple(fields.iter().map(|field| field.map_leaves(f)).collect()),
            leaf => f(leaf),
        }
    }

    fn leaves(&self) -> Vec<Lifted> {
        match self {
            Self::Tuple(fields) => fields.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf.clone()],
        }
    }

    /// The leaves of a value that holds no array.
    fn scalars(&self) -> Vec<ValueId> {
        self.leaves().iter().map(Self::scalar).collect()
    }

    /// The same tuples, around new scalars.
    fn with_scalars(&self, scalars: &mut impl Iterator<Item = ValueId>) -> Lifted {
        match self {
            Self::Tuple(fields) => Self::Tuple(fields.iter().map(|field| field.with_scalars(scalars)).collect()),
            _ => Self::Scalar(scalars.next().expect("there is a scalar for each leaf")),
        }
    }
}

impl Flattener<'_> {
    fn run_program(&mut self, layout: &Layout, block: BlockId) -> flat::Packed {
        self.bind_inputs(layout, block);
        let context = Context::of_block(block);
        let result = self.run_on_host(RegionId::ROOT, None, context, &[]);
        self.pack(&result, context)
    }

    fn add_frame(&mut self, region: RegionId, parent: Option<FrameId>, context: Context, args: &[Lifted]) -> FrameId {
        let in_view = parent.map_or(region != RegionId::ROOT, |parent| self.frames[parent].in_view);
        let frame = self.frames.push(Frame { region, parent, context, owner: None, in_view });
        let params = self.nested.regions[region].params.iter();
        self.values.extend(params.zip(args).map(|(&param, arg)| ((frame, param), arg.clone())));
        frame
    }

    fn run(&mut self, region: RegionId, parent: FrameId, context: Context, args: &[Lifted]) -> Lifted {
        let frame = self.add_frame(region, Some(parent), context, args);
        self.value(self.nested.regions[region].result, frame)
    }

    /// Runs a region of the host. Its zips go first, so that every axis that they unify is opened as one.
    fn run_on_host(&mut self, region: RegionId, parent: Option<FrameId>, context: Context, args: &[Lifted]) -> Lifted {
        let (frame, nested) = (self.add_frame(region, parent, context, args), self.nested);
        for &node in nested.regions[region].nodes.iter().filter(|&&node| nested.nodes[node].op == Op::SameLength) {
            self.value(node, frame);
        }
        self.value(nested.regions[region].result, frame)
    }

    /// Runs `f` with new values going to `block`.
    fn in_block<R>(&mut self, block: BlockId, f: impl FnOnce(&mut Self) -> R) -> R {
        let outer = (std::mem::replace(&mut self.graph.block, block), self.graph.site);
        let result = with_stack(|| f(self));
        (self.graph.block, self.graph.site) = outer;
        result
    }

    /// The value of `node`, as `frame` sees it.
    fn value(&mut self, node: NodeId, frame: FrameId) -> Lifted {
        let mut frame = self.constants.as_ref().and_then(|constants| constants.frame_of(node)).unwrap_or(frame);
        loop {
            if let Some(value) = self.values.get(&(frame, node)) {
                return value.clone();
            }
            if self.frames[frame].region == self.nested.nodes[node].home || self.frames[frame].owner.is_some() {
                break;
            }
            frame = self.frames[frame].parent.expect("a frame is handed what it cannot reach");
        }
        let value = self.in_block(self.frames[frame].context.block, |this| this.compute(node, frame));
        self.values.insert((frame, node), value.clone());
        value
    }

    fn compute(&mut self, id: NodeId, frame: FrameId) -> Lifted {
        if let Frame { owner: Some((axis, position)), parent: Some(outside), .. } = self.frames[frame] {
            let value = self.value(id, outside);
            return self.fetch(&value, axis, position);
        }
        let node = &self.nested.nodes[id];
        let args = node.args.iter().map(|&arg| self.value(arg, frame)).collect::<SmallVec<[_; 3]>>();
        self.graph.site = node.site;
        let scalar = |index: usize| args[index].scalar();
        match node.op {
            Op::Param => unreachable!("a frame binds its parameters"),
            Op::Input(index) => self.inputs[index as usize].clone(),
            Op::Literal(value) => Lifted::Scalar(self.graph.literal(value)),
            Op::Tuple => Lifted::Tuple(args.iter().cloned().collect()),
            Op::Field(index) => args[0].fields()[index as usize].clone(),
            Op::Kept => args[0].clone(),
            Op::Narrow(ty) => Lifted::Scalar(self.graph.narrow(ty, scalar(0))),
            Op::Unary(_) | Op::Binary(_) | Op::Cast(_) => Lifted::Scalar(self.arithmetic(id, frame, &args)),
            Op::Bits => Lifted::Scalar(self.graph.add(flat::Op::Bits, &[scalar(0)], flat::Kind::of(&node.ty))),
            Op::Cond if self.frames[frame].in_view => {
                self.masked_cond(self.frames[frame].context, id, frame, scalar(0))
            }
            Op::Select => self.select(scalar(0), &args[1], &args[2]),
            Op::Len => Lifted::Scalar(self.len(args[0].array())),
            Op::At => {
                let plain = self.shifted_index(node.args[1], frame);
                self.checked_at(args[0].array(), scalar(1), plain)
            }
            Op::Map => Lifted::Array(self.map(id, frame, scalar(0))),
            _ => {
                let context = self.hoist(id, frame);
                self.compute_in(context, id, frame, &args)
            }
        }
    }

    /// The operations that loop or check, and so need to know where they run.
    fn compute_in(&mut self, context: Context, id: NodeId, frame: FrameId, args: &[Lifted]) -> Lifted {
        let node = &self.nested.nodes[id];
        let scalar = |index: usize| args[index].scalar();
        match node.op {
            Op::Require(fault) => {
                let details: Vec<_> = args[2..].iter().map(Lifted::scalar).collect();
                let check = self.check(context, fault, scalar(1), &details);
                // A check runs whether or not anything waits for it, unless it is among pairs or rounds. Waiting would put
                // the value on axes of its own, where it shares nothing with the condition.
                if fault == Fault::ALONGSIDE && !self.graph[self.graph[check].axis].op.is_inline_axis() {
                    return args[0].clone();
                }
                self.after(&args[0], check)
            }
            Op::Print(label) => {
                let printed = self.print(context, label, &args[1..].iter().map(Lifted::scalar).collect::<Vec<_>>());
                self.after(&args[0], printed)
            }
            Op::Bounds => {
                let index = self.bounds(context, scalar(0), scalar(1));
                Lifted::Scalar(self.graph.narrow(ScalarType::U64, index))
            }
            Op::SameLength => {
                let is_chained = node.args.iter().any(|&arg| self.nested.nodes[arg].op == Op::SameLength);
                Lifted::Scalar(self.same_length(context, scalar(0), scalar(1), is_chained))
            }
            Op::Concat => Lifted::Array(self.concat(context, id, args[0].array())),
            Op::Reduce(op) => Lifted::Scalar(self.reduce(context, id, op, args[0].array())),
            Op::PrefixSum if let Some(starts) = self.row_starts(context, node.args[0], frame) => Lifted::Array(starts),
            Op::PrefixSum => Lifted::Array(self.prefix_sum(context, args[0].array())),
            Op::ReduceWith | Op::ScanWith => {
                let fold = match (node.op, args.len()) {
                    (Op::ReduceWith, _) => flat::Fold::Reduce,
                    (_, 1) => flat::Fold::Inclusive,
                    _ => flat::Fold::Exclusive,
                };
                self.fold_with(context, fold, args[0].array(), args.get(1), (node.regions[0], frame))
            }
            Op::ScatterAdd => {
                Lifted::Array(self.scatter_reduce(context, flat::Op::ScatterAdd, args[0].array(), scalar(1)))
            }
            Op::ScatterExtreme(op) => {
                Lifted::Array(self.scatter_reduce(context, flat::Op::ScatterExtreme(op), args[0].array(), scalar(1)))
            }
            Op::Scatter => Lifted::Array(self.scatter(context, args[0].array(), args[1].array())),
            Op::Sort => Lifted::Array(self.sort(context, flat::Op::Sort, args[0].array())),
            Op::Argsort => Lifted::Array(self.sort(context, flat::Op::Argsort, args[0].array())),
            Op::Fix => self.fix(context, id, frame, &args[0]),
            Op::Recurse => self.recurse(context, id, Lifted::Tuple(args.into())),
            Op::Cond => self.cond(context, id, frame, scalar(0)),
            Op::While => self.while_loop(context, id, frame, &args[0]),
            op => unreachable!("{op:?} needs no context"),
        }
    }
}
