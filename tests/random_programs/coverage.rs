//! Checks that the cases are worth running: that they reach every operation, type and layout, and mostly succeed.

use crate::case::{Case, Floats, Inputs, columns};
use crate::generator;
use flatwork_lifting::Table;
use flatwork_lifting::nested::{Node, Op, Program, RegionId};
use flatwork_segmented::{BinaryOp, Column, Offsets, Reduction, ScalarType, Segments, Type, UnaryOp};
use std::{collections::BTreeSet, fs, path::Path};

const CASES: u64 = 4000;

/// The names of all the variants of an enum. It does not compile if one is left out.
macro_rules! names {
    ($ty:ident: $($variant:ident)*) => {{
        let _ = |value: $ty| match value { $($ty::$variant { .. } => ()),* };
        [$(stringify!($variant)),*]
    }};
}

/// All the values of an enum without fields.
macro_rules! values {
    ($ty:ident: $($variant:ident)*) => {{
        let _ = names!($ty: $($variant)*);
        [$($ty::$variant),*]
    }};
}

pub const UNARY_OPS: &[UnaryOp] =
    &values!(UnaryOp: Neg Abs Not Sqrt Exp ExpM1 Ln Ln1p Tanh Erf Sin Cos Floor Ceil Round);
pub const BINARY_OPS: &[BinaryOp] = &values!(
    BinaryOp: Add Sub Mul Div Rem WrappingAdd WrappingSub WrappingMul Min Max Pow And Or Xor Shl Shr Eq Ne Lt Le
);
const REDUCTIONS: &[Reduction] = &values!(Reduction: Sum Product Min Max ArgMin ArgMax);

#[test]
fn the_cases_reach_everything_and_mostly_succeed() {
    let (mut seen, mut successes) = (BTreeSet::new(), 0);
    for case in (0..CASES).map(|seed| Case::from_seed(seed, Floats::Exact, Inputs::Mixed)) {
        successes += u64::from(case.trace.failures.is_empty());
        seen.extend(features(&case));
    }
    let missing: Vec<_> = required().into_iter().filter(|feature| !seen.contains(feature)).collect();
    assert!(missing.is_empty(), "never generated: {missing:#?}");
    assert!((75..95).contains(&(100 * successes / CASES)), "{successes} of {CASES} cases succeed");
}

/// The test above shows that every production is applied. This one shows that none is missing.
#[test]
fn the_generator_calls_every_public_operation_of_the_library() {
    // Cargo sets this. Without it, the binary may be on a machine that has no sources.
    let Some(root) = std::env::var_os("CARGO_MANIFEST_DIR") else { return };
    let sources = |directory: &str| -> String {
        let files = fs::read_dir(Path::new(&root).join(directory)).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    };
    let generator: String = sources("tests/random_programs/generator").split_whitespace().collect();
    let library = sources("lifting/src/library");
    let operations: Vec<_> =
        library.split("pub fn ").skip(1).filter_map(|rest| rest.split(['(', '<']).next()).collect();
    let missing: Vec<_> = operations.iter().filter(|name| !generator.contains(&format!("b.{name}("))).collect();
    assert!(operations.contains(&"filter") && missing.is_empty(), "never generated: {missing:?}");
}

fn required() -> Vec<String> {
    let ops = names!(
        Op: Input Param Literal Tuple Field Unary Binary Cast Narrow Select Require Bounds SameLength Len At Map Concat
        Reduce ReduceWith PrefixSum ScanWith ScatterAdd Cond While Bits Print Scatter Sort Argsort Fix Recurse Mark
        ScatterExtreme Kept
    );
    let mut all: Vec<_> = generator::productions().map(|production| production.name.to_owned()).collect();
    // A finished program has no marks.
    all.extend(ops.into_iter().filter(|&op| op != "Mark").map(String::from));
    let loops = "Map Concat Reduce ReduceWith PrefixSum ScanWith ScatterAdd Scatter Sort Argsort While Fix Recurse";
    for op in loops.split(' ').chain(["Cond", "Require"]) {
        all.extend((0..4).map(|depth| format!("{op} in {depth} maps")));
    }
    for op in ["Select", "Cond", "While", "Require", "At", "Fix", "Recurse"] {
        all.push(format!("{op} of arrays"));
    }
    for ty in ScalarType::ALL {
        let unary = UNARY_OPS.iter().filter(|op| op.takes(ty)).map(|&op| Op::Unary(op));
        let binary = BINARY_OPS.iter().filter(|op| op.takes(ty)).map(|&op| Op::Binary(op));
        let reductions = REDUCTIONS.iter().filter(|op| op.takes(ty)).map(|&op| Op::Reduce(op));
        let casts = ScalarType::ALL.into_iter().filter(|&to| to != ty && to != ScalarType::Bool).map(Op::Cast);
        let sums = [Op::PrefixSum, Op::ScatterAdd].into_iter().filter(|_| ty != ScalarType::Bool);
        let ops = unary.chain(binary).chain(reductions).chain(casts).chain(sums);
        let ops = ops.chain([Op::ReduceWith, Op::ScanWith, Op::Scatter, Op::Sort, Op::Argsort]);
        all.extend(ops.map(|op| format!("{op:?} on {ty}")));
    }
    for role in ["input", "result"] {
        let scalars = ScalarType::ALL.map(|ty| ty.to_string());
        let parts = scalars.iter().map(String::as_str).chain(["unit", "tuple", "option", "arrays 3 deep"]);
        all.extend(parts.map(|part| format!("{role} with {part}")));
    }
    let layouts = ["regular", "u32 offsets", "u64 offsets", "offsets past zero", "shared offsets", "equal offsets"];
    let skews = ["no rows", "empty first row", "empty last row", "run of empty rows", "giant row"];
    let failures = ["OutOfBounds", "Shape", "Arithmetic", "Assertion", "NotConverged", "unneeded failure"];
    all.extend([&layouts[..], &skews, &failures].concat().into_iter().map(String::from));
    all
}

/// What `case` has. Only the nodes that its result uses count.
fn features(case: &Case) -> Vec<String> {
    let program = case.simplified();
    let mut all: Vec<_> = case.productions.iter().map(ToString::to_string).collect();
    let maps = maps_around(&program);
    all.extend(program.nodes.iter().flat_map(|(_, node)| node_features(&program, node, maps[node.home])));
    for (role, ty) in program.inputs.iter().map(|ty| ("input", ty)).chain([("result", &result_type(&program))]) {
        all.extend(type_features(ty, 0).into_iter().map(|part| format!("{role} with {part}")));
    }
    let cuts = case.inputs.iter().flat_map(columns);
    let cuts: Vec<_> = cuts.filter_map(|c| if let Column::Rows(rows) = c { Some(&rows.0) } else { None }).collect();
    all.extend((0..cuts.len()).flat_map(|index| layout_features(cuts[index], &cuts[..index])).map(String::from));
    all.extend(case.trace.failures.first().map(|failure| match case.trace.needs_failure() {
        true => format!("{:?}", failure.kind()),
        false => "unneeded failure".into(),
    }));
    all
}

fn result_type(program: &Program) -> Type {
    program.nodes[program.result()].ty.clone()
}

fn node_features(program: &Program, node: &Node, maps: usize) -> Vec<String> {
    let op = format!("{:?}", node.op);
    let name = op.split('(').next().unwrap_or_default();
    let mut all = vec![name.to_owned(), format!("{name} in {maps} maps")];
    all.extend(node.ty.holds_array().then(|| format!("{name} of arrays")));
    let subject = if matches!(node.op, Op::ScatterAdd | Op::Scatter) {
        Some(node)
    } else {
        node.args.first().map(|&a| &program.nodes[a])
    };
    all.extend(subject.map(|subject| format!("{op} on {}", subject.ty.element().unwrap_or(&subject.ty))));
    all
}

fn maps_around(program: &Program) -> Table<RegionId, usize> {
    let mut maps = program.regions.map(|_| 0);
    for (_, node) in program.nodes.iter().rev() {
        node.regions.iter().for_each(|&region| maps[region] = maps[node.home] + usize::from(node.op == Op::Map));
    }
    maps
}

fn type_features(ty: &Type, depth: usize) -> Vec<String> {
    let (feature, parts) = match ty {
        Type::Scalar(ty) => return vec![ty.to_string()],
        Type::Array(element) => (format!("arrays {} deep", depth + 1), type_features(element, depth + 1)),
        Type::Tuple(fields) => {
            let kind = match &fields[..] {
                [] => "unit",
                [Type::Scalar(ScalarType::Bool), _] => "option",
                _ => "tuple",
            };
            (kind.into(), fields.iter().flat_map(|field| type_features(field, depth)).collect())
        }
    };
    [vec![feature], parts].concat()
}

fn layout_features(cut: &Segments, earlier: &[&Segments]) -> impl Iterator<Item = &'static str> + use<> {
    let lengths =
        |cut: &Segments| (0..cut.rows()).map(|row| cut.offsets().span(row..row + 1).len()).collect::<Vec<_>>();
    let (own, has_elements) = (lengths(cut), cut.total() > 0);
    let is_equal = |other: &&Segments| !cut.shares_offsets(other) && own == lengths(other);
    let features = [
        ("regular", cut.width().is_some()),
        ("u32 offsets", matches!(cut.offsets(), Offsets::U32(_))),
        ("u64 offsets", matches!(cut.offsets(), Offsets::U64(_))),
        ("offsets past zero", cut.buffer().is_some_and(|offsets| offsets.get(0).bits() > 0)),
        ("shared offsets", earlier.iter().any(|other| cut.shares_offsets(other))),
        ("equal offsets", cut.width().is_none() && earlier.iter().any(is_equal)),
        ("no rows", own.is_empty()),
        ("empty first row", has_elements && own[0] == 0),
        ("empty last row", has_elements && own[own.len() - 1] == 0),
        ("run of empty rows", has_elements && own.windows(20).any(|run| run == [0; 20])),
        ("giant row", own.len() > 10 && own.iter().any(|&length| length > 100 && 2 * length > cut.total())),
    ];
    features.into_iter().filter_map(|(feature, holds)| holds.then_some(feature))
}
