//! The type of each operation of the nested IR.

use super::{Mark, NodeId, Op, Program, RegionId};
use flatwork_segmented::{Reduction, ScalarType, Type};
use smallvec::SmallVec;

/// The result type of `op` on these operands and regions, or `None` if it is ill-typed. A parameter has no rule.
pub(super) fn result_type(program: &Program, op: Op, args: &[NodeId], regions: &[RegionId]) -> Option<Type> {
    use Type::{Array, Scalar, Tuple};
    const SIZE: Type = Type::SIZE;

    let ty = |node: NodeId| &program.nodes[node].ty;
    // The parameters of the region whose first parameter is the first operand.
    let callee = args.first().and_then(|&itself| {
        let params = &program.regions[program.nodes[itself].home].params;
        (params.first() == Some(&itself)).then_some(&params[..])
    });
    let args: SmallVec<[&Type; 3]> = args.iter().map(|&arg| ty(arg)).collect();
    // The result type of a region that takes exactly `params`.
    let returns = |region: RegionId, params: &[&Type]| {
        let region = &program.regions[region];
        region.params.iter().map(|&param| ty(param)).eq(params.iter().copied()).then(|| ty(region.result))
    };
    let combines = |region, element: &Type| returns(region, &[element, element]) == Some(element);
    let are_scalars = |types: &[&Type]| types.iter().all(|ty| ty.scalar().is_some());
    let is_number = |ty: &Type| ty.scalar().is_some_and(|ty| ty != ScalarType::Bool);

    Some(match (op, &args[..], regions) {
        (Op::Input(index), [], []) => program.inputs.get(index as usize)?.clone(),
        (Op::Literal(value), [], []) => Scalar(value.ty()),
        (Op::Tuple, fields, []) => Type::tuple(fields.iter().copied().cloned()),
        (Op::Field(index), [Tuple(fields)], []) => fields.get(index as usize)?.clone(),
        (Op::Unary(op), [Scalar(x)], []) if op.takes(*x) => Scalar(*x),
        (Op::Binary(op), [Scalar(a), Scalar(b)], []) if a == b && op.takes(*a) => Scalar(op.result(*a)),
        (Op::Cast(to), [Scalar(_)], []) if to != ScalarType::Bool => Scalar(to),
        (Op::Narrow(to), [Scalar(from)], []) if from.is_int() && to.is_int() => Scalar(to),
        (Op::Kept, [Scalar(ty)], []) => Scalar(*ty),
        (Op::Bits, [Scalar(ScalarType::F32)], []) => Scalar(ScalarType::U32),
        (Op::Bits, [Scalar(ScalarType::F64)], []) => Scalar(ScalarType::U64),
        (Op::Select, &[condition, yes, no], []) if *condition == Type::BOOL && yes == no => yes.clone(),
        (Op::Require(_), &[value, ok, ref details @ ..], []) if *ok == Type::BOOL && are_scalars(details) => {
            value.clone()
        }
        (Op::Print(_), &[value, ref shown @ ..], []) if are_scalars(shown) => value.clone(),
        (Op::Bounds, &[Scalar(index), len], []) if index.is_int() && *len == SIZE => SIZE,
        (Op::SameLength, &[a, b], []) if *a == SIZE && *b == SIZE => SIZE,
        (Op::Len, [Array(_)], []) => SIZE,
        (Op::At, &[Array(element), position], []) if *position == SIZE => (**element).clone(),
        (Op::Map, &[len], &[body]) if *len == SIZE => returns(body, &[&SIZE])?.clone().array(),
        (Op::Concat, [Array(row)], []) if row.element().is_some() => (**row).clone(),
        (Op::Reduce(op), [Array(element)], []) => Scalar(op.result(element.scalar().filter(|&ty| op.takes(ty))?)),
        (Op::ReduceWith, &[Array(element), identity], &[op]) if **element == *identity && combines(op, element) => {
            identity.clone()
        }
        (Op::PrefixSum, [Array(element)], []) if is_number(element) => Array(element.clone()),
        (Op::ScanWith, &[Array(element), ref identity @ ..], &[op])
            if (identity.is_empty() || identity == [&**element]) && combines(op, element) =>
        {
            Array(element.clone())
        }
        (Op::ScatterAdd | Op::ScatterExtreme(Reduction::Min | Reduction::Max), &[Array(pair), len], [])
            if *len == SIZE =>
        {
            match pair.fields()? {
                [position, number] if *position == SIZE && is_number(number) => number.clone().array(),
                _ => return None,
            }
        }
        (Op::Scatter, [Array(pair), Array(element)], []) if *pair.fields()? == [SIZE, Scalar(element.scalar()?)] => {
            Array(element.clone())
        }
        (Op::Sort, [Array(element)], []) if element.scalar().is_some() => Array(element.clone()),
        (Op::Argsort, [Array(element)], []) if element.scalar().is_some() => SIZE.array(),
        (Op::Cond, &[condition], &[yes, no]) if *condition == Type::BOOL && returns(yes, &[]) == returns(no, &[]) => {
            returns(yes, &[])?.clone()
        }
        (Op::While, &[state], &[test, step])
            if returns(test, &[state]) == Some(&Type::BOOL) && returns(step, &[state]) == Some(state) =>
        {
            state.clone()
        }
        (Op::Fix, &[argument], &[body]) => {
            let result = ty(program.regions[body].result);
            returns(body, &[result, argument])?.clone()
        }
        (Op::Recurse, &[result, argument], []) if matches!(callee?, &[_, param] if ty(param) == argument) => {
            result.clone()
        }
        (Op::Mark(Mark::Variable(_) | Mark::Stop), &[value], []) => value.clone(),
        (Op::Mark(Mark::Rows), &[value, table, Array(index), rows], [])
            if value == table && value == rows && **index == SIZE =>
        {
            value.clone()
        }
        (Op::Mark(Mark::Rule), &[value, argument], &[function, rule])
            if returns(function, &[argument]) == Some(value) && returns(rule, &[value, value]) == Some(argument) =>
        {
            value.clone()
        }
        (Op::Mark(Mark::Trace), &[Array(state), first], &[step])
            if **state == *first && returns(step, &[first]) == Some(first) =>
        {
            Array(state.clone())
        }
        _ => return None,
    })
}
