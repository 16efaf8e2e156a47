//! When two outcomes count as the same.

use crate::{case::Case, generator::Approximation, search::Verdict};
use flatwork_segmented::{Column, Result, ScalarType, ScalarValue, Value};

/// Whether a back end may give `outcome`: the reference's result, or else one of the failures that it finds.
pub fn with_reference(case: &Case, outcome: &Result<Value>) -> Verdict {
    let failures = &case.trace.failures;
    let cause = match (outcome, &case.trace.result) {
        (Ok(got), Some(expected)) => match difference(got, expected, &|a, b| is_close(a, b, case.approximation)) {
            Some(difference) => format!("result{difference}"),
            None => return Ok(()),
        },
        (Ok(_), None) => "the result needs a value that fails".into(),
        (Err(got), _) if failures.iter().any(|e| (e.kind(), e.message()) == (got.kind(), got.message())) => {
            return Ok(());
        }
        (Err(_), _) => "the reference finds no such failure".into(),
    };
    Err(format!("{cause}\ngot: {}", show_outcome(outcome)))
}

/// Whether two outcomes have the same bits, or are the same error in the same row.
pub fn to_the_bit(got: &Result<Value>, expected: &Result<Value>) -> Verdict {
    let cause = match (got, expected) {
        (Ok(got), Ok(expected)) => difference(got, expected, &|a, b| a == b).map(|place| format!("result{place}")),
        _ => (show_outcome(got) != show_outcome(expected)).then(|| "the outcomes differ".into()),
    };
    cause.map_or(Ok(()), |cause| Err(format!("{cause}\ngot: {}\nnot: {}", show_outcome(got), show_outcome(expected))))
}

/// Where `a` first differs from `b`, and how.
fn difference(a: &Value, b: &Value, same: &dyn Fn(ScalarValue, ScalarValue) -> bool) -> Option<String> {
    match (a, b) {
        (Value::Scalar(a), Value::Scalar(b)) => (!same(*a, *b)).then(|| format!(" is {a:?}, not {b:?}")),
        (Value::Tuple(a), Value::Tuple(b)) if a.len() == b.len() => {
            (0..a.len()).find_map(|field| Some(format!(".{field}{}", difference(&a[field], &b[field], same)?)))
        }
        (Value::Array(a), Value::Array(b)) if a.len() != b.len() => {
            Some(format!(" has {} elements, not {}", a.len(), b.len()))
        }
        (Value::Array(a), Value::Array(b)) if same_type(a, b) => {
            (0..a.len()).find_map(|at| Some(format!("[{at}]{}", difference(&a.get(at), &b.get(at), same)?)))
        }
        _ => Some(" has the wrong type".into()),
    }
}

/// Comparing elements would miss this in an empty array.
fn same_type(a: &Column, b: &Column) -> bool {
    match (a, b) {
        (Column::Scalars(a), Column::Scalars(b)) => a.ty() == b.ty(),
        (Column::Tuples(_, a), Column::Tuples(_, b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same_type(a, b))
        }
        (Column::Rows(a), Column::Rows(b)) => same_type(&a.1, &b.1),
        _ => false,
    }
}

/// Zeros of either sign are the same, and so are all NaNs.
fn is_close(a: ScalarValue, b: ScalarValue, approximation: Approximation) -> bool {
    if a.ty() != b.ty() || !a.ty().is_float() {
        return a == b;
    }
    let (x, y) = (a.as_float(), b.as_float());
    let (tolerance, least_normal) = match a.ty() {
        ScalarType::F32 => (4e-6, f32::MIN_POSITIVE.into()),
        _ => (1e-12, f64::MIN_POSITIVE),
    };
    let allowed = match approximation {
        Approximation::None => 0.0,
        Approximation::Relative => tolerance * y.abs() + least_normal,
        Approximation::Logarithm => tolerance * y.abs().max(1.0),
    };
    x == y || (x.is_nan() && y.is_nan()) || (y.is_finite() && (x - y).abs() <= allowed)
}

fn show_outcome(outcome: &Result<Value>) -> String {
    outcome.as_ref().map_or_else(|error| format!("the {:?} error {error}", error.kind()), show)
}

pub fn show(value: &Value) -> String {
    match value {
        Value::Scalar(x) => x.to_string(),
        Value::Tuple(fields) => format!("({})", fields.iter().map(show).collect::<Vec<_>>().join(", ")),
        Value::Array(xs) => format!("[{}]", (0..xs.len()).map(|at| show(&xs.get(at))).collect::<Vec<_>>().join(", ")),
    }
}
