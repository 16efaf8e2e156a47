//! Spells the element-wise operations in C++, with the functions of `templates/scalars.cuh`.

use flatwork_lifting::flat::Op;
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, ScalarValue, UnaryOp};

/// The type in which scalars of `ty` lie in memory. Junk would not be a valid `bool`.
pub(super) fn stored(ty: ScalarType) -> ScalarType {
    if ty == ScalarType::Bool { ScalarType::U8 } else { ty }
}

pub(super) fn literal(x: ScalarValue) -> String {
    match x.ty() {
        ty if ty.is_float() => format!("from_bits<{ty}>({:#x}ull) /* {x} */", x.bits()),
        ty => format!("{ty}({}ull)", x.bits()),
    }
}

/// The value of `op`, which is of type `to`, on operands of which the first is of type `from`.
pub(super) fn operation(op: Op, from: ScalarType, to: ScalarType, args: &[String]) -> String {
    match (op, args) {
        (Op::Unary(op), [x]) => unary(op, from, x),
        (Op::Binary(op), [a, b]) => binary(op, from, a, b),
        (Op::Cast(_) | Op::Narrow(_), [x]) if from.is_float() && !to.is_float() => {
            format!("{}({} ? {x} : 0)", stored(to), fits(from, to, x))
        }
        (Op::Narrow(ScalarType::Bool), [x]) => format!("{x} & 1"),
        (Op::Cast(_) | Op::Narrow(_), [x]) => format!("{to}({x})"),
        (Op::Bits, [x]) => format!("to_bits({x})"),
        (Op::Select, [condition, yes, no]) => format!("{condition} ? {yes} : {no}"),
        _ => unreachable!("{op:?} is not element-wise"),
    }
}

/// Whether `op`, which can fail, succeeds.
pub(super) fn success(op: Op, from: ScalarType, args: &[String]) -> String {
    let predicate = match op {
        Op::Check(_) => return args[0].clone(),
        Op::Cast(to) => return fits(from, to, &args[0]),
        Op::Bounds => "is_index",
        Op::Unary(UnaryOp::Neg) => "neg_fits",
        Op::Unary(UnaryOp::Abs) => "abs_fits",
        Op::Binary(BinaryOp::Add) => "add_fits",
        Op::Binary(BinaryOp::Sub) => "sub_fits",
        Op::Binary(BinaryOp::Mul) => "mul_fits",
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => "div_fits",
        Op::Binary(BinaryOp::Shl | BinaryOp::Shr) => "shift_fits",
        _ => unreachable!("{op:?} cannot fail"),
    };
    format!("{predicate}({})", args.join(", "))
}

/// The operator of a built-in fold that gives no position.
pub(super) fn reduction(op: Reduction, ty: ScalarType, a: &str, b: &str) -> String {
    let op = match op {
        Reduction::Sum => BinaryOp::Add,
        Reduction::Product => BinaryOp::Mul,
        Reduction::Min | Reduction::ArgMin => BinaryOp::Min,
        Reduction::Max | Reduction::ArgMax => BinaryOp::Max,
    };
    binary(op, ty, a, b)
}

fn fits(from: ScalarType, to: ScalarType, x: &str) -> String {
    let (least, most) = to.int_range().expect("only a cast to an integer can fail");
    match from.is_float() {
        true => format!("is_between<{from}>({x}, {least}.0, {}.0)", most + 1),
        false => format!("is_within({x}, i64({}ull), {most}ull)", least as u64),
    }
}

fn math(name: &str, ty: ScalarType, args: &str) -> String {
    format!("{name}{}({args})", if ty == ScalarType::F32 { "f" } else { "" })
}

fn unary(op: UnaryOp, ty: ScalarType, x: &str) -> String {
    let name = match op {
        UnaryOp::Neg if ty.is_float() => return format!("-{x}"),
        UnaryOp::Neg => return format!("wrapping_neg({x})"),
        UnaryOp::Abs if ty.is_int() => return format!("wrapping_abs({x})"),
        UnaryOp::Not if ty.is_int() => return format!("~{x}"),
        UnaryOp::Not => return format!("!{x}"),
        UnaryOp::Abs => "fabs",
        UnaryOp::Sqrt => "sqrt",
        UnaryOp::Exp => "exp",
        UnaryOp::ExpM1 => "expm1",
        UnaryOp::Ln => "log",
        UnaryOp::Ln1p => "log1p",
        UnaryOp::Tanh => "tanh",
        UnaryOp::Erf => "erf",
        UnaryOp::Sin => "sin",
        UnaryOp::Cos => "cos",
        UnaryOp::Floor => "floor",
        UnaryOp::Ceil => "ceil",
        UnaryOp::Round => "round",
    };
    math(name, ty, x)
}

fn binary(op: BinaryOp, ty: ScalarType, a: &str, b: &str) -> String {
    let (infix, call) = (|symbol| format!("{a} {symbol} {b}"), |name| format!("{name}({a}, {b})"));
    match op {
        BinaryOp::Add if ty.is_float() => infix("+"),
        BinaryOp::Sub if ty.is_float() => infix("-"),
        BinaryOp::Mul if ty.is_float() => infix("*"),
        BinaryOp::Div if ty.is_float() => infix("/"),
        BinaryOp::Rem if ty.is_float() => math("fmod", ty, &format!("{a}, {b}")),
        BinaryOp::Pow => math("pow", ty, &format!("{a}, {b}")),
        BinaryOp::Add | BinaryOp::WrappingAdd => call("wrapping_add"),
        BinaryOp::Sub | BinaryOp::WrappingSub => call("wrapping_sub"),
        BinaryOp::Mul | BinaryOp::WrappingMul => call("wrapping_mul"),
        BinaryOp::Div => call("quotient"),
        BinaryOp::Rem => call("residue"),
        BinaryOp::Shl => call("shift_left"),
        BinaryOp::Shr => call("shift_right"),
        BinaryOp::Min => call("minimum"),
        BinaryOp::Max => call("maximum"),
        BinaryOp::And => infix("&"),
        BinaryOp::Or => infix("|"),
        BinaryOp::Xor => infix("^"),
        BinaryOp::Eq => infix("=="),
        BinaryOp::Ne => infix("!="),
        BinaryOp::Lt => infix("<"),
        BinaryOp::Le => infix("<="),
    }
}
