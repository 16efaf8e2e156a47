//! The gradients of random programs.
//!
//! A case is widened to `f64`, and its result is summed to one number. That is differentiated with respect to all the
//! inputs, and to some weights by which the program's conversions to floats are multiplied.

use crate::case::{Case, Floats, Inputs, columns};
use crate::search::{Verdict, for_all_cases, is_full_run};
use flatwork_cpu::{Cpu, Executable};
use flatwork_lifting::nested::{Builder, NodeId, Op, Program, RegionId, verify};
use flatwork_lifting::{Table, simplify};
use flatwork_reference::trace;
use flatwork_segmented::{BinaryOp::*, ErrorKind, ScalarType, ScalarValue, Type, UnaryOp, Value};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const WEIGHTS: u64 = 7;

#[test]
fn gradients_agree_with_finite_differences() {
    const STEP: f64 = 1e-7;
    let (cpu, compared) = (Cpu::with_threads(2).stressed(16, 32), AtomicUsize::new(0));
    for_all_cases(Floats::Rough, Inputs::Mixed, |case| {
        let values = [-STEP, 0.0, STEP].map(|step| on_reference(case, &objective(case, Wanted::Value(step))?));
        let ([Some(before), Some(at), Some(after)], Some(slope)) = (values, objective(case, Wanted::Slope)) else {
            return Ok(());
        };
        verify(&slope);
        let (left, right) = ((at - before) / STEP, (after - at) / STEP);
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-4 * (1.0 + a.abs());
        let on_cpu = |program| Executable::new(simplify(program)).run(&cpu, &case.inputs, &mut Vec::new());
        let actual = flatwork_reference::run(&slope, &case.inputs).map_err(|error| format!("it fails: {error}"))?;
        // At a jump or a kink the differences say nothing. A `select` passes on the NaN gradient of its other side.
        if !is_close(left, right) || !number(&actual).is_finite() {
            return Ok(());
        }
        let mut outcomes = vec![("reference", Ok(actual))];
        // Rounding may send the CPU down another branch.
        let value = objective(case, Wanted::Value(0.0)).expect("it was staged before");
        if on_cpu(&value).is_ok_and(|value| (number(&value) - at).abs() < 1e-11) {
            outcomes.push(("CPU", on_cpu(&slope)));
        }
        compared.fetch_add(usize::from(left.abs() > 1e-2 && outcomes.len() == 2), Relaxed);
        outcomes.into_iter().try_for_each(|(name, outcome)| -> Verdict {
            let actual = number(&outcome.map_err(|error| format!("the {name} fails: {error}"))?);
            let cause = || format!("the {name} gives the slope {actual}, not {left}\n{}", simplify(&slope));
            is_close(f64::midpoint(left, right), actual).then_some(()).ok_or_else(cause)
        })
    });
    let compared = compared.into_inner();
    assert!(compared >= 150 || !is_full_run(), "only {compared} slopes were compared");
}

/// A loop's states are kept in an array that takes a logarithmic number of copies to build.
#[test]
fn a_gradient_costs_a_multiple_of_its_function() {
    const FACTOR: u64 = 12;
    let cpu = Cpu::with_threads(1);
    for_all_cases(Floats::Rough, Inputs::Large, |case| {
        let (Some(value), Some(slope)) = (objective(case, Wanted::Value(0.0)), objective(case, Wanted::Slope)) else {
            return Ok(());
        };
        let (value, slope) = (simplify(&value), simplify(&slope));
        let Ok(forward) = trace(&value, &case.inputs, 10 * case.trace.elements + 1_000_000) else { return Ok(()) };
        let nodes = value.nodes.len() as u64;
        let measure = |program| Executable::new(program).measure(&cpu, &case.inputs).map(|(_, cost)| cost.elements);
        let (Ok(function), Ok(gradient)) = (measure(value), measure(slope)) else { return Ok(()) };
        let given: u64 = case.inputs.iter().flat_map(columns).map(|column| column.len() as u64).sum();
        let carried = forward.carried * u64::from(forward.carried.max(1).ilog2());
        let counted = function.max(forward.elements);
        match gradient <= FACTOR * (counted + carried + given + nodes) {
            true => Ok(()),
            false => Err(format!("{gradient} elements, for {counted} forwards, {carried} carried, {given} given")),
        }
    });
}

#[derive(Clone, Copy)]
enum Wanted {
    /// The objective, this far along a fixed direction.
    Value(f64),
    /// Its gradient, times that direction.
    Slope,
}

/// `None` if the case fails, or the gradient is refused.
fn objective(case: &Case, wanted: Wanted) -> Option<Program> {
    let (b, program) = (Builder::default(), case.simplified());
    let is_float = |x| b.ty(x).scalar().is_some_and(ScalarType::is_float);
    let on_floats = |value, f: &dyn Fn(NodeId) -> NodeId| b.each(value, &mut |x| if is_float(x) { f(x) } else { x });
    let inputs = program.inputs.iter().map(|ty| on_floats(b.input(ty.clone()), &|x| b.cast(x, ScalarType::F64)));
    let weights = b.generate(b.literal(WEIGHTS), |k| b.binary(Add, b.literal(1.0), b.random(k, k, ScalarType::F64)));
    let at = b.tuple(&inputs.chain([weights]).collect::<Vec<_>>());
    let direction = |x| b.random(b.literal(1u64), x, ScalarType::F64);
    let f = |x| {
        let mut widening = Widening { b: &b, program: &program, x, copies: program.nodes.map(|_| x) };
        let squashed = |y| b.unary(UnaryOp::Sin, b.binary(Add, y, b.literal(1.0)));
        let is_moderate = |y| b.lt(b.unary(UnaryOp::Abs, y), b.literal(1e3));
        let result = widening.call(RegionId::ROOT, &[], true);
        total(&b, on_floats(result, &|y| b.cond(is_moderate(y), || squashed(y), || b.literal(0.0))))
    };
    let result = match wanted {
        Wanted::Value(step) => f(on_floats(at, &|x| b.binary(Add, x, b.binary(Mul, b.literal(step), direction(x))))),
        Wanted::Slope => {
            let along = &mut |g, x| if is_float(x) { b.binary(Mul, g, direction(x)) } else { x };
            total(&b, b.zip_each(b.value_and_grad(f, at).1, at, along))
        }
    };
    match b.finish(result) {
        Err(error) if error.kind() == ErrorKind::Limit => None,
        program => Some(program.expect("it is well typed")).filter(|_| case.trace.failures.is_empty()),
    }
}

/// The sum of the floats of `value`.
fn total(b: &Builder, value: NodeId) -> NodeId {
    match b.ty(value) {
        Type::Scalar(ScalarType::F64) => value,
        Type::Scalar(_) => b.literal(0.0),
        Type::Array(_) => b.sum(b.map(value, |element| total(b, element))),
        Type::Tuple(fields) => {
            (0..fields.len()).fold(b.literal(0.0), |sum, index| b.binary(Add, sum, total(b, b.field(value, index))))
        }
    }
}

fn on_reference(case: &Case, program: &Program) -> Option<f64> {
    let trace = trace(program, &case.inputs, 10 * case.trace.elements + 100_000).ok()?;
    trace.result.filter(|_| trace.failures.is_empty()).map(|value| number(&value))
}

fn number(value: &Value) -> f64 {
    let Value::Scalar(x) = value else { panic!("an objective is a number") };
    x.as_float()
}

/// Copies a program with `f64` for `f32`.
struct Widening<'a> {
    b: &'a Builder,
    program: &'a Program,
    /// The inputs, and then the weights.
    x: NodeId,
    copies: Table<NodeId, NodeId>,
}

impl Widening<'_> {
    /// A weight in an operator would make it lose its laws.
    fn call(&mut self, region: RegionId, arguments: &[NodeId], has_weights: bool) -> NodeId {
        let (b, program) = (self.b, self.program);
        program.regions[region].params.iter().zip(arguments).for_each(|(&old, &new)| self.copies[old] = new);
        for &id in &program.regions[region].nodes {
            let node = &program.nodes[id];
            let args: Vec<_> = node.args.iter().map(|&arg| self.copies[arg]).collect();
            let has_weights = has_weights && !node.op.has_operator();
            let mut copy_region = |&inner: &RegionId| {
                let types: Vec<_> =
                    program.regions[inner].params.iter().map(|&p| widen(&program.nodes[p].ty)).collect();
                b.region(&types, |params| self.call(inner, params, has_weights))
            };
            let regions: Vec<_> = node.regions.iter().map(&mut copy_region).collect();
            self.copies[id] = match node.op {
                Op::Input(index) => b.field(self.x, index as usize),
                Op::Literal(value) if value.ty().is_float() => b.literal(ScalarValue::from(value.as_float())),
                Op::Cast(to) if to.is_float() => self.convert(args[0], has_weights),
                // The bits of a float jump with every step.
                Op::Bits => {
                    let ty = program.nodes[node.args[0]].ty.scalar().expect("it is a float");
                    b.apply(Op::Bits, &[b.cast(b.unary(UnaryOp::Round, args[0]), ty)])
                }
                op => b.apply_with(op, &args, &regions),
            };
        }
        self.copies[program.regions[region].result]
    }

    fn convert(&self, x: NodeId, has_weight: bool) -> NodeId {
        let (b, float) = (self.b, self.b.cast(x, ScalarType::F64));
        if !has_weight || float == x {
            return float;
        }
        let weights = b.field(self.x, self.program.inputs.len());
        b.binary(Mul, float, b.at(weights, b.binary(Rem, b.hash(x), b.literal(WEIGHTS))))
    }
}

fn widen(ty: &Type) -> Type {
    match ty {
        Type::Scalar(ty) => if ty.is_float() { ScalarType::F64 } else { *ty }.into(),
        Type::Tuple(fields) => Type::tuple(fields.iter().map(widen)),
        Type::Array(element) => widen(element).array(),
    }
}
