//! The builder's operations and the graph algorithms, by name.

use crate::staging::Operands;
use flatwork::{IntoStaged, graph};
use flatwork_lifting::nested::{NodeId, Op};
use flatwork_segmented::{BinaryOp, ScalarType, UnaryOp};
use pyo3::exceptions::PyValueError;

pub fn apply(name: &str, o: &Operands) -> NodeId {
    let s = o.stage;
    /// Returns from `apply` if one of the builder's methods has the name.
    macro_rules! methods {
        ($operands:tt => $($method:ident)*) => {$(
            if name == stringify!($method) {
                return s.$method$operands;
            }
        )*};
    }
    methods!((o.node()) =>
        signum relu sigmoid softplus is_nan is_finite len reverse concat unzip enumerate
        sum product min max mean norm logsumexp argmin argmax softmax log_softmax prefix_sum sort argsort unique
        width transpose sum_by_key range hash some is_some unwrap stop_gradient variable);
    methods!((o.node(), o.node()) =>
        eq ne lt le minimum maximum div_ceil at get take skip append repeat unconcat split_by_lengths chunks
        dot min_or max_or mean_or search_sorted binary_search group scatter scatter_add sum_rows mean_rows matmul
        softmax_rows repeat_each shuffle unwrap_or);
    methods!((o.node(), o.node(), o.node()) => select clamp reshape range_by pull_back);
    methods!((o.node(), o.function()) =>
        map filter filter_map partition any all count find min_by_key max_by_key sort_by_key runs
        option_map option_and_then option_filter);
    methods!((o.node(), o.node(), o.function()) => top_k_by_key group_by);
    methods!((o.node(), o.node(), o.operator()) => reduce scan fold scatter_with);
    methods!((o.node(), o.node(), o.node(), o.operator()) => scatter_reduce reduce_rows);
    methods!((o.node(), o.node(), o.scalar_type()) => random random_normal);
    methods!((o.node(), o.operator()) => scan_inclusive);
    methods!((o.node(), &mut o.function()) => each);
    methods!((o.node(), o.node(), &mut o.operator()) => zip_each);
    methods!((o.node(), o.thunk(), o.thunk()) => cond);
    methods!((o.node(), o.function(), o.function()) => while_loop);
    methods!((o.node(), o.node(), o.node(), o.function()) => until_converged);
    methods!((o.node(), o.function(), o.operator()) => custom_gradient);
    methods!((o.node(), o.text(), o.node()) => ensure);
    methods!((o.text(), o.node()) => debug);
    methods!((o.node(), o.index()) => field);
    methods!((o.node(), o.scalar_type()) => cast);
    methods!((&o.nodes()) => tuple zip);
    methods!((&o.ty()) => blank empty none);
    methods!((&o.ty(), &o.nodes()) => array);
    methods!((&o.ty(), o.index(), o.node()) => variant);

    macro_rules! primitives {
        ($method:ident $Kind:ident $operands:tt => $($op:ident)*) => {$(
            if name == stringify!($op) {
                return primitives!(@apply $method $Kind::$op, $operands);
            }
        )*};
        (@apply $method:ident $op:expr, ($($operand:expr),*)) => { s.$method($op, $($operand),*) };
    }
    primitives!(unary UnaryOp (o.node()) => Neg Abs Not Sqrt Exp ExpM1 Ln Ln1p Tanh Erf Sin Cos Floor Ceil Round);
    primitives!(binary BinaryOp (o.node(), o.node()) =>
        Add Sub Mul Div Rem WrappingAdd WrappingSub WrappingMul Pow And Or Xor Shl Shr);

    match name {
        "literal" => o.literal(),
        "constant" => o.constant(),
        "signed" => s.apply(Op::Narrow(ScalarType::I64), &[o.node()]),
        "case" => {
            let (value, mut arms) = (o.node(), Vec::new());
            arms.resize_with(o.index(), || o.function());
            s.case(value, |index, fields| arms.get(index).map_or(fields, |arm| arm(fields)))
        }
        // Python cannot hold the borrowed function that `Builder::fix` gives, so it holds the parameter behind it.
        "fix" => {
            let (argument, result) = (o.node(), o.ty());
            s.apply_with(Op::Fix, &[argument], &[s.region(&[result, s.ty(argument)], o.closure())])
        }
        "recurse" => s.apply(Op::Recurse, &[o.node(), o.node()]),
        // Traces a closure only so that Python learns the type of its result.
        "rehearse" => {
            s.draft(|| s.region(&[o.ty()], o.closure()));
            s.tuple(&[])
        }
        _ => algorithm(name, o),
    }
}

fn algorithm(name: &str, o: &Operands) -> NodeId {
    o.stage.resolve(match name {
        "from_edges" => graph::from_edges(o.handle(), o.handle()).node(),
        "edges" => graph::edges(o.handle()).node(),
        "reversed" => graph::transpose(o.handle()).node(),
        "undirected" => graph::undirected(o.handle()).node(),
        "components" => graph::components(o.handle()).node(),
        "triangles" => graph::triangles(o.handle()).node(),
        "bfs" => graph::bfs(o.handle(), o.handle()).node(),
        "pagerank float32" => graph::pagerank::<f32>(o.handle(), o.handle(), o.handle()).node(),
        "pagerank float64" => graph::pagerank::<f64>(o.handle(), o.handle(), o.handle()).node(),
        "pagerank_step float32" => graph::pagerank_step::<f32>(o.handle(), o.handle(), o.handle(), o.handle()).node(),
        "pagerank_step float64" => graph::pagerank_step::<f64>(o.handle(), o.handle(), o.handle(), o.handle()).node(),
        "forest float32" => graph::minimum_spanning_forest::<f32>(o.handle(), o.handle()).node(),
        "forest float64" => graph::minimum_spanning_forest::<f64>(o.handle(), o.handle()).node(),
        "forest int64" => graph::minimum_spanning_forest::<i64>(o.handle(), o.handle()).node(),
        _ => return o.raise(PyValueError::new_err(format!("there is no operation `{name}`"))),
    })
}
