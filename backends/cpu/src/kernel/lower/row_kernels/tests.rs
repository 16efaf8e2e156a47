//! That the lowering finds each row kernel. The language's tests check what they compute.

use crate::Executable;
use crate::kernel::code::{Instruction, Kernel, Nest, RowShortcut, Term};
use flatwork_lifting::nested::{Builder, NodeId};
use flatwork_lifting::plan::Statement;
use flatwork_lifting::{flat::BlockId, simplify};
use flatwork_segmented::BinaryOp::{Max, Mul, Sub};
use flatwork_segmented::simd::Isa;
use flatwork_segmented::{Buffer, Column, ScalarType, Segments, Type, Value};
use std::sync::Arc;

/// The row kernels of a map over a graph, whose body gets the neighbours and a table of features.
fn row_kernels(body: impl FnOnce(&Builder, NodeId, NodeId) -> NodeId) -> Vec<&'static str> {
    let b = Builder::default();
    let [g, x] = [ScalarType::U32, ScalarType::F32].map(|ty| b.input(Type::from(ty).array().array()));
    let result = b.map(g, |vs| body(&b, vs, x));
    let rows = |cut, ty| Value::Array(Column::Rows(Arc::new((cut, Column::Scalars(Buffer::zeroed(ty, 2).unwrap())))));
    let (ragged, regular) = (Segments::from_lengths([2, 0].into_iter()).unwrap(), Segments::regular(1, 2).unwrap());
    let inputs = [rows(ragged, ScalarType::U32), rows(regular, ScalarType::F32)];
    let (plan, mut found) = (Executable::new(simplify(&b.finish(result).unwrap())).plan(&inputs), Vec::new());
    for statement in &plan.blocks[BlockId::MAIN] {
        if let Statement::Kernel(kernel) = statement {
            collect(&Kernel::lower(&plan.flat, kernel, Isa::best()).0, &mut found);
        }
    }
    found
}

fn collect(nest: &Nest, found: &mut Vec<&'static str>) {
    for step in nest.stages.iter().flat_map(|stage| &stage.steps).filter(|step| !step.is_repeat) {
        match &step.instruction {
            Instruction::Nest(inner) => collect(inner, found),
            Instruction::RowKernel(kernel) => found.push(match &kernel.shortcut {
                RowShortcut::Dots(dots) if dots.is_grouped => "grouped dot",
                RowShortcut::Dots(_) => "dot",
                RowShortcut::Repeat(_) => "repeat",
                RowShortcut::Members(_) => "members",
                RowShortcut::Combinations(all) if matches!(all[0].term, Term::Scaled { .. }) => "scaled",
                RowShortcut::Combinations(_) => "formula",
            }),
            _ => {}
        }
    }
}

#[test]
fn a_sum_of_scaled_rows_is_found_in_either_order() {
    let weight = |b: &Builder, v| b.cast(v, ScalarType::F32);
    let edges_first =
        row_kernels(|b, vs, x| b.sum_rows(b.map(vs, |v| b.elementwise(Mul, weight(b, v), b.at(x, v))), b.width(x)));
    let features_first = row_kernels(|b, vs, x| {
        b.map(b.range(b.literal(2)), |f| b.sum(b.map(vs, |v| b.binary(Mul, b.at(b.at(x, v), f), weight(b, v)))))
    });
    assert_eq!([edges_first, features_first], [["scaled"]; 2]);
}

#[test]
fn other_operators_and_formulas_are_found() {
    let pooled =
        row_kernels(|b, vs, x| b.reduce_rows(b.gather(x, vs), b.width(x), b.literal(0f32), |p, q| b.binary(Max, p, q)));
    let shifted = row_kernels(|b, vs, x| {
        b.sum_rows(b.map(vs, |v| b.elementwise(Sub, b.at(x, v), b.at(x, b.len(vs)))), b.width(x))
    });
    assert_eq!([pooled, shifted], [["scaled"], ["formula"]]);
}

#[test]
fn attention_takes_each_dot_once() {
    let found = row_kernels(|b, vs, x| {
        let weights = b.softmax(b.map(vs, |v| b.dot(b.at(x, b.len(vs)), b.at(x, v))));
        b.sum_rows(b.zip_with(weights, vs, |weight, v| b.elementwise(Mul, weight, b.at(x, v))), b.width(x))
    });
    assert_eq!(found, ["dot", "scaled"]);
}

#[test]
fn heads_are_taken_side_by_side() {
    let found = row_kernels(|b, vs, x| {
        let (heads, outputs) = (b.literal(1u64), b.width(x));
        let by_head = |row| b.reshape(row, heads, outputs);
        let own = b.at(x, b.len(vs));
        let scores = b.map(vs, |v| b.zip_with(by_head(own), by_head(b.at(x, v)), |own, row| b.dot(own, row)));
        let message = |scores, v| b.elementwise(Mul, b.at(x, v), b.repeat_each(scores, outputs));
        b.sum_rows(b.zip_with(scores, vs, message), outputs)
    });
    assert_eq!(found, ["grouped dot", "scaled"]);
    assert_eq!(row_kernels(|b, vs, x| b.repeat_each(b.at(x, b.len(vs)), b.len(x))), ["repeat"]);
}

#[test]
fn a_count_of_what_a_search_finds_is_found() {
    let found = row_kernels(|b, vs, _| {
        let is_found = |w| b.cast(b.field(b.binary_search(vs, w), 0), ScalarType::U64);
        b.map(vs, |v| b.sum(b.map(b.skip(vs, v), is_found)))
    });
    assert_eq!(found, ["members"]);
}
