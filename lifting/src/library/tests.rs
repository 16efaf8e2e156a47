//! What the typed front end cannot reach: operands of the wrong type.

use crate::nested::{Builder, NodeId, verify};
use flatwork_segmented::{BinaryOp, ErrorKind, ScalarType::*, Type};

type Operation = fn(&Builder, NodeId, NodeId) -> NodeId;

const OPERATIONS: &[Operation] = &[
    |b, x, _| b.signum(x),
    |b, x, _| b.sigmoid(x),
    |b, x, _| b.softplus(x),
    |b, x, _| b.range(x),
    |b, x, _| b.indices(x),
    |b, x, _| b.unzip(x),
    |b, x, _| b.flatten(x),
    |b, x, _| b.argmax(x),
    |b, x, _| b.norm(x),
    |b, x, _| b.softmax(x),
    |b, x, _| b.log_softmax(x),
    |b, x, _| b.unwrap(x),
    |b, x, y| b.clamp(x, y, y),
    |b, x, y| b.range_by(x, y, x),
    |b, x, y| b.slice(x, y, y),
    |b, x, y| b.elementwise(BinaryOp::Add, x, y),
    |b, x, y| b.count(x, |_| y),
    |b, x, y| b.find(x, |_| y),
    |b, x, y| b.min_by_key(x, |_| y),
    |b, x, y| b.option_and_then(x, |_| y),
    |b, x, y| b.until_converged(x, y, b.literal(9), |x| x),
    |b, x, y| b.variant(&b.ty(x), 0, y),
    |b, x, _| b.case(x, |_, fields| fields),
    |b, x, y| b.array(&b.ty(x), &[x, y, x]),
    |b, x, y| b.filter(x, |_| y),
    |b, x, y| b.filter_map(x, |_| y),
    |b, x, y| b.partition(x, |_| y),
    |b, x, y| b.fold(x, y, |_, element| element),
    |b, x, y| b.fix(x, &b.ty(y), |recurse, _| recurse(y)),
    |b, x, _| b.reverse(x),
    |b, x, _| b.transpose(x),
    |b, x, _| b.sort(x),
    |b, x, _| b.unique(x),
    |b, x, _| b.hash(x),
    |b, x, _| b.sum_by_key(x),
    |b, x, y| b.sort_by_key(x, |_| y),
    |b, x, y| b.runs(x, |_| y),
    |b, x, y| b.group_by(x, y, |element| element),
    |b, x, y| b.scatter_with(x, y, |old, _| old),
    |b, x, y| b.random(x, y, F32),
    |b, x, y| b.random_normal(x, y, b.scalar_type(y)),
    Builder::append,
    Builder::push,
    Builder::chunks,
    Builder::mean_rows,
    Builder::top_k,
    Builder::binary_search,
    Builder::group,
    Builder::scatter,
    Builder::shuffle,
    Builder::div_ceil,
    Builder::le,
    Builder::maximum,
    Builder::get,
    Builder::skip,
    Builder::unconcat,
    Builder::split_by_lengths,
    Builder::scatter_add,
    Builder::mean_or,
];

#[test]
fn any_operands_give_a_sound_program_or_a_staging_error() {
    let mut types = [Bool, U8, I32, U64, F32, F64].map(Type::Scalar).to_vec();
    types.extend([
        Type::tuple([]),
        Type::tuple([I32.into(), F32.into()]),
        Type::tuple([Type::BOOL, Type::SIZE.array()]),
    ]);
    types.extend([Type::SIZE.array(), Type::from(F32).array()]);
    types.extend(types.clone().into_iter().map(Type::array));

    for (index, operation) in OPERATIONS.iter().enumerate() {
        let mut accepted = 0;
        for (x, y) in types.iter().flat_map(|x| types.iter().map(move |y| (x, y))) {
            let b = Builder::default();
            let result = operation(&b, b.input(x.clone()), b.input(y.clone()));
            match b.finish(result) {
                Ok(program) => {
                    verify(&program);
                    accepted += 1;
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::Staging, "operation {index} on {x} and {y}"),
            }
        }
        assert!(0 < accepted && accepted < types.len().pow(2), "operation {index} accepts {accepted} pairs of types");
    }
}
