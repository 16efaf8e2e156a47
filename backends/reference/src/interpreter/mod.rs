//! Runs regions, a node at a time.

mod export;
mod recursion;

use crate::Trace;
use crate::combine::{Total, extreme};
use crate::datum::{Array, Datum};
use crate::memory::Memory;
use flatwork_lifting::nested::{Node, NodeId, Op, Program, RegionId, evaluate};
use flatwork_lifting::{Fault, Site, Table};
use flatwork_segmented::{Column, Error, ErrorKind, Reduction, Result, ScalarType, ScalarValue, Type, Value};
use std::{cell::OnceCell, collections::HashMap};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnFailure {
    Stop,
    Poison,
}

pub(crate) struct Interpreter<'p, 'a> {
    program: &'p Program,
    inputs: &'p [Value<'a>],
    on_failure: OnFailure,
    max_elements: u64,
    /// The latest value of each node.
    values: Table<NodeId, Datum<'a>>,
    /// The position in each map that is running, outermost first. Those between a function and its calls are left out.
    row: Vec<usize>,
    /// How many recursive calls are under way.
    depth: usize,
    failures: Vec<Error>,
    elements: u64,
    carried: u64,
    memory: Memory,
}

/// The content of an `Option`, or else return poison.
macro_rules! clean {
    ($operand:expr) => {
        match $operand {
            Some(clean) => clean,
            None => return Ok(Datum::Poison),
        }
    };
}

impl<'p, 'a> Interpreter<'p, 'a> {
    pub fn new(program: &'p Program, inputs: &'p [Value<'a>], on_failure: OnFailure, max_elements: u64) -> Self {
        assert_eq!(inputs.len(), program.inputs.len(), "the program takes another number of inputs");
        let (values, memory) = (program.nodes.map(|_| Datum::Poison), Memory::default());
        Self {
            program,
            inputs,
            on_failure,
            max_elements,
            values,
            row: vec![],
            depth: 0,
            failures: vec![],
            elements: 0,
            carried: 0,
            memory,
        }
    }

    pub fn run(mut self) -> Result<Trace> {
        let result = self.call(RegionId::ROOT, [])?;
        self.values = Table::default();
        let Node { ty, site, .. } = &self.program.nodes[self.program.result()];
        let result = self.export(&result, ty, *site)?;
        Ok(Trace { result, failures: self.failures, elements: self.elements, carried: self.carried })
    }

    fn call<const N: usize>(&mut self, region: RegionId, arguments: [Datum<'a>; N]) -> Result<Datum<'a>> {
        let region = &self.program.regions[region];
        for (&param, argument) in region.params.iter().zip(arguments) {
            self.values[param] = argument;
        }
        for &node in &region.nodes {
            self.values[node] = self.node(node)?;
        }
        Ok(self.values[region.result].clone())
    }

    /// [`Self::call`], for a round or a function.
    fn call_carrying<const N: usize>(&mut self, region: RegionId, arguments: [Datum<'a>; N]) -> Result<Datum<'a>> {
        self.carried = arguments.iter().map(Datum::weight).fold(self.carried, u64::saturating_add);
        self.call(region, arguments).inspect(|result| self.carried = self.carried.saturating_add(result.weight()))
    }

    /// Recursion passes through here, so it has a small stack frame and leaves the rest to [`Self::compute`].
    fn node(&mut self, id: NodeId) -> Result<Datum<'a>> {
        let node = &self.program.nodes[id];
        let first = || &self.values[node.args[0]];
        match node.op {
            Op::Map => self.map(clean!(first().size()), node),
            Op::Cond => self.call(node.regions[if clean!(first().truth()) { 0 } else { 1 }], []),
            Op::Recurse => self.recurse(id),
            _ => self.compute(node),
        }
    }

    #[inline(never)]
    fn compute(&mut self, node: &Node) -> Result<Datum<'a>> {
        let arg = |index: usize| &self.values[node.args[index]];
        match node.op {
            Op::Input(index) => Ok(self.inputs[index as usize].clone().into()),
            Op::Param => unreachable!("a parameter is not among its region's nodes"),
            Op::Map | Op::Cond | Op::Recurse => unreachable!("{:?} is run by the caller", node.op),
            Op::Mark(_) => unreachable!("a finished program has no marks"),
            Op::Literal(x) => Ok(Datum::Scalar(x)),
            Op::Tuple => Ok(Datum::tuple(node.args.iter().map(|&field| self.values[field].clone()))),
            Op::Field(index) => Ok(arg(0).field(index as usize)),
            Op::Unary(op) => {
                let x = clean!(arg(0).scalar());
                self.or_fail(evaluate::unary(op, x), Fault::Unary(op), &[x], node)
            }
            Op::Binary(op) => {
                let (a, b) = clean!(arg(0).scalar().zip(arg(1).scalar()));
                self.or_fail(evaluate::binary(op, a, b), Fault::Binary(op), &[a, b], node)
            }
            Op::Cast(to) => {
                let x = clean!(arg(0).scalar());
                self.or_fail(evaluate::cast(x, to), Fault::Cast(to), &[x], node)
            }
            Op::Narrow(to) => {
                Ok(Datum::Scalar(evaluate::cast(clean!(arg(0).scalar()), to).expect("a narrowed value fits")))
            }
            Op::Kept => Ok(arg(0).scalar().into()),
            Op::Bits => Ok(arg(0).scalar().map(evaluate::bits).into()),
            Op::Print(label) => {
                if self.on_failure == OnFailure::Stop {
                    let shown = (1..node.args.len()).filter_map(|index| arg(index).scalar());
                    evaluate::print(label, shown);
                }
                Ok(arg(0).clone())
            }
            Op::Select => {
                if node.ty.scalar().is_some() {
                    clean!(arg(1).scalar().and(arg(2).scalar()));
                }
                Ok(if clean!(arg(0).truth()) { arg(1) } else { arg(2) }.clone())
            }
            Op::Require(fault) => {
                if clean!(arg(1).truth()) {
                    return Ok(arg(0).clone());
                }
                let details: Vec<_> = clean!((2..node.args.len()).map(|index| arg(index).scalar()).collect());
                self.or_fail(None, fault, &details, node)
            }
            Op::Bounds => {
                let (index, len) = clean!(arg(0).scalar().zip(arg(1).scalar()));
                self.or_fail(evaluate::bounds(index, len), Fault::Index, &[index, len], node)
            }
            Op::SameLength => {
                let (a, b) = clean!(arg(0).scalar().zip(arg(1).scalar()));
                self.or_fail((a == b).then_some(a), Fault::Lengths, &[a, b], node)
            }
            Op::Len => Ok(Datum::Scalar(clean!(arg(0).array()).len().into())),
            Op::At => Ok(clean!(arg(0).array()).get(clean!(arg(1).size()))),
            Op::Concat => self.concat(&*clean!(arg(0).array()), element_type(node), node.site),
            Op::Reduce(op) => self.reduce(op, &*clean!(arg(0).array()), node),
            Op::ReduceWith => self.reduce_with(&*clean!(arg(0).array()), arg(1).clone(), node),
            Op::PrefixSum => self.prefix_sum(&*clean!(arg(0).array()), node),
            Op::ScanWith => {
                let identity = (node.args.len() > 1).then(|| arg(1).clone());
                self.scan_with(&*clean!(arg(0).array()), identity, node)
            }
            Op::ScatterAdd => {
                self.scatter_reduce(Reduction::Sum, arg(0).array().as_deref(), clean!(arg(1).size()), node)
            }
            Op::ScatterExtreme(op) => self.scatter_reduce(op, arg(0).array().as_deref(), clean!(arg(1).size()), node),
            Op::Scatter => self.scatter(arg(0).array().as_deref(), &*clean!(arg(1).array()), node),
            Op::Sort | Op::Argsort => self.sort(&*clean!(arg(0).array()), node),
            Op::Fix => self.fix(arg(0).clone(), node),
            Op::While => self.repeat_while(arg(0).clone(), node),
        }
    }

    fn map(&mut self, len: usize, node: &Node) -> Result<Datum<'a>> {
        self.tabulate(len, element_type(node), node.site, |this, position| {
            this.row.push(position);
            let element = this.call(node.regions[0], [Datum::Scalar(position.into())]);
            this.row.pop();
            element
        })
    }

    fn concat(&mut self, rows: &Array<'a>, element: &Type, site: Site) -> Result<Datum<'a>> {
        if let Array::Given(Column::Rows(rows)) = rows {
            return Ok(Array::Given(rows.1.clone()).into());
        }
        self.count(rows.len(), site)?;
        let rows: Vec<_> = clean!(rows.iter().map(|row| row.array()).collect());
        let len = rows.iter().map(|row| row.len()).fold(0, usize::saturating_add);
        let mut elements = rows.iter().flat_map(|row| row.iter());
        self.tabulate(len, element, site, |_, _| Ok(elements.next().expect("the elements were counted")))
    }

    fn reduce(&mut self, op: Reduction, row: &Array, node: &Node) -> Result<Datum<'a>> {
        self.count(row.len(), node.site)?;
        let (ty, scalars) = (scalar_type(&node.ty), row.iter().map(|x| x.scalar()));
        match op {
            Reduction::Sum | Reduction::Product => {
                self.round(scalars.fold(Total::identity(op, ty), |total, x| total.with(op, x)), op, ty, node)
            }
            _ => Ok(extreme(op, ty, scalars).into()),
        }
    }

    fn reduce_with(&mut self, row: &Array<'a>, identity: Datum<'a>, node: &Node) -> Result<Datum<'a>> {
        self.count(row.len(), node.site)?;
        row.iter().try_fold(identity, |left, right| self.call(node.regions[0], [left, right]))
    }

    fn prefix_sum(&mut self, row: &Array, node: &Node) -> Result<Datum<'a>> {
        let ty = scalar_type(element_type(node));
        let mut total = Total::identity(Reduction::Sum, ty);
        self.tabulate(row.len(), &ty.into(), node.site, |this, position| {
            let before = total;
            total = total.with(Reduction::Sum, row.get(position).scalar());
            this.round(before, Reduction::Sum, ty, node)
        })
    }

    fn scan_with(&mut self, row: &Array<'a>, identity: Option<Datum<'a>>, node: &Node) -> Result<Datum<'a>> {
        // An exclusive scan is an inclusive one of the row shifted right, with the identity in front.
        let mut operands = identity.into_iter().chain(row.iter());
        let mut latest = None;
        self.tabulate(row.len(), element_type(node), node.site, |this, _| {
            let right = operands.next().expect("there is an operand for each result");
            let combined = match latest.take() {
                Some(left) => this.call(node.regions[0], [left, right])?,
                None => right,
            };
            Ok(latest.insert(combined).clone())
        })
    }

    /// `pairs` is `None` if it is poison, which leaves the length of the result known.
    fn scatter_reduce(&mut self, op: Reduction, pairs: Option<&Array>, len: usize, node: &Node) -> Result<Datum<'a>> {
        let ty = scalar_type(element_type(node));
        self.count(pairs.map_or(0, Array::len), node.site)?;
        self.count(len, node.site)?;
        let (mut totals, _lease) = self.memory.reserve(len, size_of::<Total>()).map_err(|limit| limit.at(node.site))?;
        totals.resize(len, Total::identity(op, ty));
        let placed = pairs.and_then(|pairs| {
            pairs.iter().try_for_each(|pair| {
                let total = &mut totals[pair.field(0).size()?];
                *total = total.with(op, pair.field(1).scalar());
                Some(())
            })
        });
        if placed.is_none() {
            totals.fill(Total::Poison);
        }
        self.tabulate(len, &ty.into(), node.site, |this, position| this.round(totals[position], op, ty, node))
    }

    /// A pair whose position is poison, like `pairs` that are, may have replaced any element.
    fn scatter(&mut self, pairs: Option<&Array<'a>>, base: &Array<'a>, node: &Node) -> Result<Datum<'a>> {
        self.count(pairs.map_or(0, Array::len), node.site)?;
        let latest: Option<HashMap<_, _>> =
            pairs.and_then(|pairs| pairs.iter().map(|pair| Some((pair.field(0).size()?, pair.field(1)))).collect());
        assert!(latest.iter().flatten().all(|(&position, _)| position < base.len()), "a scatter stays in bounds");
        self.tabulate(base.len(), element_type(node), node.site, |_, position| {
            Ok(clean!(&latest).get(&position).cloned().unwrap_or_else(|| base.get(position)))
        })
    }

    fn sort(&mut self, row: &Array, node: &Node) -> Result<Datum<'a>> {
        let mut sorted: Option<Vec<_>> = row.iter().enumerate().map(|(from, x)| Some((from, x.scalar()?))).collect();
        if let Some(sorted) = &mut sorted {
            sorted.sort_by(|a, b| evaluate::sort_order(a.1, b.1));
        }
        self.tabulate(row.len(), element_type(node), node.site, |_, position| {
            let (from, x) = clean!(&sorted)[position];
            Ok(Datum::Scalar(if node.op == Op::Sort { x } else { from.into() }))
        })
    }

    fn repeat_while(&mut self, mut state: Datum<'a>, node: &Node) -> Result<Datum<'a>> {
        while clean!(self.call_carrying(node.regions[0], [state.clone()])?.truth()) {
            self.count(1, node.site)?;
            state = self.call(node.regions[1], [state])?;
        }
        Ok(state)
    }

    /// The array of `element(0)`, `element(1)` and so on.
    fn tabulate(
        &mut self,
        len: usize,
        ty: &Type,
        site: Site,
        mut element: impl FnMut(&mut Self, usize) -> Result<Datum<'a>>,
    ) -> Result<Datum<'a>> {
        self.count(len, site)?;
        let (mut elements, _lease) = self.memory.reserve(len, Datum::footprint(ty)).map_err(|limit| limit.at(site))?;
        for position in 0..len {
            elements.push(element(self, position)?);
        }
        Ok(Array::Computed { elements, weight: OnceCell::new(), _lease }.into())
    }

    /// A total in the type of its elements.
    fn round(&mut self, total: Total, op: Reduction, ty: ScalarType, node: &Node) -> Result<Datum<'a>> {
        match total {
            Total::Int(n) => self.or_fail(evaluate::fit(ty, n), Fault::Total(op, ty), &[], node),
            Total::Float(x) => Ok(Datum::Scalar(ScalarValue::from_float(ty, x))),
            Total::Poison => Ok(Datum::Poison),
        }
    }

    fn or_fail(
        &mut self,
        outcome: Option<ScalarValue>,
        fault: Fault,
        details: &[ScalarValue],
        node: &Node,
    ) -> Result<Datum<'a>> {
        if outcome.is_none() {
            let error = self.row.iter().copied().rfold(fault.error(details, node.site), Error::inside);
            match self.on_failure {
                OnFailure::Stop => return Err(error),
                OnFailure::Poison => self.failures.push(error),
            }
        }
        Ok(outcome.into())
    }

    fn count(&mut self, elements: usize, site: Site) -> Result<()> {
        self.elements = self.elements.saturating_add(elements as u64);
        if self.elements > self.max_elements {
            let message = format!("the program processes more than {} elements", self.max_elements);
            return Err(Error::new(ErrorKind::Limit, message).at(site));
        }
        Ok(())
    }
}

fn element_type(node: &Node) -> &Type {
    node.ty.element().expect("the operation gives an array")
}

fn scalar_type(ty: &Type) -> ScalarType {
    ty.scalar().expect("a built-in reduction is of scalars")
}
