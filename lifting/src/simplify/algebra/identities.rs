//! The identities. Each gives the [`Rewrite`] of a consumer, or `None`.

use super::terms::{ABSTRACT, Contents, Form, Loop, STATE, SUM, Term, Terms};
use super::{Rewrite, Survey, unfold::Unfolder};
use crate::nested::{NodeId, Op, Program, RegionId};
use flatwork_segmented::BinaryOp::{Add, Eq, Lt, Mul, WrappingAdd};
use flatwork_segmented::{Reduction::Sum, ScalarType, ScalarValue, Type};

/// What keeps a term from moving into other loops. A sum in it would be taken again at each of their indices.
const IMMOVABLE: Contents = SUM | STATE | ABSTRACT;

/// `(A B) x` is `A (B x)`, for dense matrices.
pub fn product_times_vector(survey: &Survey, consumer: NodeId) -> Option<Rewrite> {
    let program = survey.structure.program;
    let (body, position, row) = summed_row(survey, consumer)?;
    let product = program.nodes[row].args[0];
    let mut unfolder = Unfolder::new(program, Some(product));
    let height = unfolder.outer(program.nodes[consumer].args[0]);
    let (i, index) = unfolder.terms.open(height)?;
    let element = unfolder.call(body, &[(position, index)])?;

    let mut terms = unfolder.terms;
    let (j, term) = terms.as_sum(element)?;
    let ((k, inner), x) = terms.operands(term, Mul).find_map(|(c, x)| Some((terms.as_sum(c)?, x)))?;
    let (a, b) = factors(&terms, inner, [j, i]).filter(|_| !terms.has(x, i.bit() | IMMOVABLE))?;

    let bx = terms.binary(Mul, b, x);
    let bx = terms.reduce(Sum, j, bx);
    let (shared, index) = (terms.add(Form::Array(k, bx)), terms.add(Form::Index(k)));
    let bx = terms.apply(Op::At, &[shared, index]);
    let abx = terms.binary(Mul, a, bx);
    let abx = terms.reduce(Sum, k, abx);
    let result = terms.add(Form::Array(i, abx));
    Some(Rewrite { terms, is_guarded: false, shared: Some(shared), result, replaced: vec![product], stand_in: None })
}

/// A sum for each group is a scatter-add, with no sort. So `Aᵀ x` builds no transpose of a sparse matrix.
pub fn sums_of_groups(survey: &Survey, consumer: NodeId) -> Option<Rewrite> {
    let program = survey.structure.program;
    let (body, position, row) = summed_row(survey, consumer)?;
    let groups = program.nodes[row].args[0];
    let Grouping { places, values, count, order, nodes } = Grouping::of(survey, groups)?;
    let rows = program.nodes[groups].args[0];
    let stand_in = Some((rows, count));
    // A sort that is the same in each round of a loop is done once, and then gathering is faster than scattering.
    let is_hoisted = survey.structure.level(order) < survey.structure.level(consumer);
    if program.nodes[consumer].args[0] != rows || is_hoisted || !survey.is_made_for(order, consumer) {
        return None;
    }
    let mut unfolder = Unfolder::new(program, None);
    let [places, values, count] = [places, values, count].map(|node| unfolder.outer(node));
    let (entry, index, place) = unfolder.elements(places)?;
    let (key, value) = (unfolder.terms.apply(Op::Field(0), &[place]), unfolder.element(values, index)?);
    let group = unfolder.terms.add(Form::Group(value));
    let element = unfolder.call(body, &[(position, key), (row, group)])?;

    let mut terms = unfolder.terms;
    let is_of_group = |index| *terms.form(terms.extent(index)) == Form::Count;
    let (_, term) =
        terms.as_sum(element).filter(|&(e, term)| is_of_group(e) && !terms.has(term, e.bit() | IMMOVABLE))?;
    let zero = terms.literal(ScalarValue::from_int(program.nodes[consumer].ty.element()?.scalar()?, 0));
    let term = terms.guarded(term, entry, zero)?;
    let pair = terms.apply(Op::Tuple, &[key, term]);
    let pairs = terms.add(Form::Array(entry, pair));
    let result = terms.apply(Op::ScatterAdd, &[pairs, count]);
    Some(Rewrite { terms, is_guarded: true, shared: None, result, replaced: nodes, stand_in })
}

/// `Σ uₖ vₖᵀ`, by `reduce` or `fold`, is one matrix product.
pub fn sum_of_outer_products(survey: &Survey, consumer: NodeId) -> Option<Rewrite> {
    let (program, node) = (survey.structure.program, &survey.structure.program.nodes[consumer]);
    let (&body, fold) = (node.regions.last()?, Fold::of(program, consumer));
    let (first, ty, read) = match (node.op, &fold) {
        (Op::ReduceWith, _) => (node.args[1], &node.ty, Some(node.args[0])),
        (_, Some(fold)) => (fold.first, &program.nodes[fold.first].ty, fold.array),
        _ => return None,
    };
    let is_producer = |&array: &NodeId| program.nodes[array].op == Op::Map && survey.uses[array] == 1;
    let producer = read.filter(is_producer).filter(|&array| program.nodes[array].home == node.home);
    let (mut unfolder, params) = (Unfolder::new(program, producer), &program.regions[body].params);
    let first = unfolder.outer(first);
    let state = unfolder.terms.add(Form::State(first));
    let result = if let Some(Fold { len, .. }) = fold {
        let len = unfolder.outer(len);
        let (k, index) = unfolder.terms.open(len)?;
        let progress = unfolder.terms.apply(Op::Tuple, &[state, index]);
        let next = unfolder.call(body, &[(params[0], progress)])?;
        let next = unfolder.terms.apply(Op::Field(0), &[next]);
        let last = accumulate(&mut unfolder, k, ty, state, next)?;
        unfolder.terms.apply(Op::Tuple, &[last, len])
    } else {
        // The operator is associative, so it may as well go from the left.
        let array = unfolder.outer(node.args[0]);
        let (k, _, element) = unfolder.elements(array)?;
        let next = unfolder.call(body, &[(params[0], state), (params[1], element)])?;
        accumulate(&mut unfolder, k, ty, state, next)?
    };
    let has_product = unfolder.terms.has(result, SUM);
    has_product.then(|| Rewrite {
        terms: unfolder.terms,
        is_guarded: false,
        shared: None,
        result,
        replaced: Vec::from_iter(producer),
        stand_in: None,
    })
}

/// What `state` is after all rounds `k`, if `next` leaves each of its parts alone, or adds an outer product to it.
fn accumulate(unfolder: &mut Unfolder, k: Loop, ty: &Type, state: Term, next: Term) -> Option<Term> {
    let first = unfolder.terms.initial(state);
    if next == state || next == first && ty.scalar().is_some_and(ScalarType::is_int) {
        return Some(first);
    }
    if let Type::Tuple(fields) = ty {
        let field = |(index, ty)| {
            let [state, next] = [state, next].map(|tuple| unfolder.terms.apply(Op::Field(index), &[tuple]));
            accumulate(unfolder, k, ty, state, next)
        };
        let fields: Vec<Term> = (0..).zip(fields.iter()).map(field).collect::<Option<_>>()?;
        return Some(unfolder.terms.apply(Op::Tuple, &fields));
    }
    ty.element()?.element()?.scalar().filter(|ty| ty.is_float())?;
    let mut descend = |(state, next)| {
        let (index, position, element) = unfolder.elements(next)?;
        let (len, extent) = (unfolder.len(state)?, unfolder.terms.extent(index));
        unfolder.terms.require_that(Eq, len, extent)?;
        Some((index, (unfolder.element(state, position)?, element)))
    };
    let (i, rows) = descend((state, next))?;
    let (j, (old, new)) = descend(rows)?;

    let terms = &mut unfolder.terms;
    let (_, term) = terms.operands(new, Add).find(|&(kept, _)| kept == old)?;
    let (u, v) = factors(terms, term, [j, i])?;
    let product = terms.binary(Mul, u, v);
    let (first, total) = (terms.initial(old), terms.reduce(Sum, k, product));
    let last = terms.binary(Add, first, total);
    let row = terms.add(Form::Array(j, last));
    Some(terms.add(Form::Array(i, row)))
}

/// The factors of a product, if each lacks one of two indices.
fn factors(terms: &Terms, product: Term, lacking: [Loop; 2]) -> Option<(Term, Term)> {
    let lacks = |factor, index: Loop| !terms.has(factor, index.bit() | IMMOVABLE);
    terms.operands(product, Mul).find(|&(a, b)| lacks(a, lacking[0]) && lacks(b, lacking[1]))
}

/// For a map of sums that reads rows which are made for it: its body, its position, and the read of the row.
fn summed_row(survey: &Survey, consumer: NodeId) -> Option<(RegionId, NodeId, NodeId)> {
    let program = survey.structure.program;
    let (body, position, result) = map_body(program, consumer)?;
    program.operands_of(result, Op::Reduce(Sum))?;
    let is_row = |&&read: &&NodeId| {
        let Some(&[rows, index]) = program.operands_of(read, Op::At) else { return false };
        let is_of_rows = program.nodes[rows].op == Op::Map && program.nodes[read].ty.element().is_some();
        index == position && is_of_rows && survey.is_made_for(rows, consumer)
    };
    program.regions[body].nodes.iter().find(is_row).map(|&row| (body, position, row))
}

/// A map's body, its position and its element.
fn map_body(program: &Program, map: NodeId) -> Option<(RegionId, NodeId, NodeId)> {
    program.operands_of(map, Op::Map)?;
    let body = program.nodes[map].regions[0];
    Some((body, program.regions[body].params[0], program.regions[body].result))
}

fn operands<const N: usize>(program: &Program, node: NodeId, op: Op) -> Option<[NodeId; N]> {
    program.operands_of(node, op)?.try_into().ok()
}

fn is_size(program: &Program, node: NodeId, size: u64) -> bool {
    program.nodes[node].op == Op::Literal(ScalarValue::from(size))
}

/// Values that are sorted by their keys, and cut by how often each key occurs.
struct Grouping {
    /// Each key as a position, with a 1.
    places: NodeId,
    values: NodeId,
    /// The number of groups.
    count: NodeId,
    /// The sort.
    order: NodeId,
    /// All that leads from those to the groups, in order.
    nodes: Vec<NodeId>,
}

impl Grouping {
    fn of(survey: &Survey, groups: NodeId) -> Option<Self> {
        let program = survey.structure.program;
        let read_at =
            |read, position| operands(program, read, Op::At).filter(|&[_, at]| at == position).map(|[xs, _]| xs);

        // map(rows) { g -> map(sizes[g]) { e -> sorted[starts[g] + e] } }
        let (_, g, group) = map_body(program, groups)?;
        let (_, e, element) = map_body(program, group)?;
        let [sorted, position] = operands(program, element, Op::At)?;
        let [start, offset] = operands(program, position, Op::Binary(WrappingAdd))?;
        let (sizes, starts) = (read_at(program.nodes[group].args[0], g)?, read_at(start, g)?);

        // sorted = map { p -> values[argsort(keys)[p]] }
        let (_, p, element) = map_body(program, sorted)?;
        let [values, source] = operands(program, element, Op::At)?;
        let order = read_at(source, p)?;
        let [keys] = operands(program, order, Op::Argsort)?;

        // sizes = scatter_add(map { q -> (keys[q], 1) }, count)
        let [places, count] = operands(program, sizes, Op::ScatterAdd)?;
        let (_, q, place) = map_body(program, places)?;
        let [key, one] = operands(program, place, Op::Tuple)?;
        let key = operands(program, key, Op::Narrow(ScalarType::U64)).map_or(key, |[narrow]| narrow);

        // rows = count, where the sizes add up to the number of values, as they must.
        let rows = program.nodes[groups].args[0];
        let (Op::Require(_), &[required, adds_up, total, len]) =
            (program.nodes[rows].op, &program.nodes[rows].args[..])
        else {
            return None;
        };
        let all_keys = |map: NodeId| program.nodes[map].args[0] == len;
        let is_grouping = (offset, required) == (e, count)
            && operands(program, starts, Op::PrefixSum) == Some([sizes])
            && operands(program, total, Op::Reduce(Sum)) == Some([sizes])
            && operands(program, adds_up, Op::Binary(Eq)) == Some([total, len])
            && (read_at(key, q) == Some(keys) && is_size(program, one, 1))
            && (program.nodes[keys].op == Op::Map && [keys, places, sorted].into_iter().all(all_keys))
            && program.nodes[values].home != program.nodes[element].home;
        let mut nodes = vec![sizes, order, sorted, starts, total, adds_up, rows, groups];
        nodes.sort_unstable();
        let are_together = nodes.iter().all(|&id| program.nodes[id].home == program.nodes[groups].home);
        let are_private = [sizes, sorted, starts, total, adds_up].map(|id| survey.uses[id]) == [3, 1, 1, 2, 1];
        (is_grouping && are_together && are_private).then_some(Self { places, values, count, order, nodes })
    }
}

/// A loop whose state is a value and a position, which counts from 0 to `len`.
struct Fold {
    first: NodeId,
    len: NodeId,
    /// An array that it reads at the position.
    array: Option<NodeId>,
}

impl Fold {
    fn of(program: &Program, node: NodeId) -> Option<Self> {
        let [start] = operands(program, node, Op::While)?;
        let [test, step] = [0, 1].map(|index| &program.regions[program.nodes[node].regions[index]]);
        let [first, zero] = operands(program, start, Op::Tuple)?;
        let [tested, len] = operands(program, test.result, Op::Binary(Lt))?;
        let [_, next] = operands(program, step.result, Op::Tuple)?;
        let [position, one] = operands(program, next, Op::Binary(WrappingAdd))?;
        let counts = (is_size(program, zero, 0) && is_size(program, one, 1))
            && operands(program, tested, Op::Field(1)) == Some([test.params[0]])
            && operands(program, position, Op::Field(1)) == Some([step.params[0]])
            && program.nodes[len].home != program.nodes[tested].home;
        let mut reads = step.nodes.iter().filter_map(|&read| operands(program, read, Op::At));
        counts.then(|| Self { first, len, array: reads.find(|&[_, at]| at == position).map(|[array, _]| array) })
    }
}
