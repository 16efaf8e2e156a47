"""Operations on numbers. Each also takes arrays of them, of any depth, and works on every number.

Two arrays must have one shape. One of less depth meets each row of the other, as in NumPy.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from ._trace import Body, Handle, as_traced, cast, converted, mismatch, node_of, stage, traced, type_of, wrap
from ._types import (
    BOOL,
    INDEX,
    INT64,
    INT_LITERAL,
    UINT64,
    WEAK_FLOAT,
    Number,
    Record,
    Type,
    common,
    computable,
    innermost,
    nest,
    number_of,
    settled,
)

F = TypeVar("F", bound=Callable[..., Any])


def broadcast(f: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """`f` of what is inside the operands' arrays."""
    depths = [innermost(type_of(operand))[1] for operand in operands]
    if not (deepest := max(depths)):
        return f(*operands)
    places = [place for place, depth in enumerate(depths) if depth == deepest]
    arrays = [as_traced(operands[place]) for place in places]

    def inside(*elements: Any) -> Any:
        replaced = dict(zip(places, elements, strict=True))
        return broadcast(f, [replaced.get(place, operand) for place, operand in enumerate(operands)])

    number = innermost(arrays[0].type)[0]
    is_plain = isinstance(number, Number) and all(array.type is arrays[0].type for array in arrays)
    if not (is_plain and len(arrays) <= 2 and sum(depths) == deepest * len(arrays)):
        return arrays[0].map(lambda x: inside(x)) if len(arrays) == 1 else arrays[0].map(inside, *arrays[1:])
    # These two know how to update only the rows that a gradient touches.
    body = Body(inside, *[number] * len(arrays))
    node = stage("each" if len(arrays) == 1 else "zip_each", *(array._node for array in arrays), body)
    return wrap(node, nest(body.result, deepest))


def elementwise(f: F) -> F:
    @wraps(f)
    def on_arrays(*operands: Any) -> Any:
        return broadcast(f, operands)

    return on_arrays  # type: ignore[return-value]


def number_type(*operands: Any) -> Number:
    """The type in which these numbers are combined."""
    return as_number(computable(common(*(as_number(type_of(operand)) for operand in operands))))


def as_number(ty: Type) -> Number:
    if not isinstance(ty, Number):
        raise mismatch("a number", ty)
    return ty


def ordered(ty: Type) -> Type:
    if not isinstance(ty, Number | Record):
        raise mismatch("a number or a tuple", ty)
    return ty


def widest(ty: Number) -> Number:
    """As in NumPy, integers are added up in 64 bits."""
    return ty if ty.is_float or ty is UINT64 else INT64


def as_float(ty: Type) -> Number:
    return ty if isinstance(ty, Number) and ty.is_float else WEAK_FLOAT


def _apply(name: str, ty: Type, *operands: Any, gives: Type | None = None) -> Any:
    return traced(gives or ty, name, *[node_of(operand, ty) for operand in operands])


def _counting(*operands: Any) -> Number:
    """As in Python, arithmetic on booleans is on 0 and 1."""
    return INT64 if (ty := number_type(*operands)) is BOOL else ty


def _arithmetic(name: str, doc: str | None = None) -> Callable[..., Any]:
    def operation(*operands: Any) -> Any:
        return _apply(name, _counting(*operands), *operands)

    operation.__doc__ = doc
    return elementwise(operation)


def _bitwise(name: str) -> Callable[..., Any]:
    def operation(*operands: Any) -> Any:
        if (ty := number_type(*operands)).is_float:
            raise TypeError(f"`&`, `|`, `^` and `~` take booleans and integers, not {ty}: put comparisons in brackets")
        return _apply(name, ty, *operands)

    return elementwise(operation)


def _real(name: str, doc: str, gives: Type | None = None) -> Callable[[Any], Any]:
    def operation(x: Any) -> Any:
        return _apply(name, as_float(number_type(x)), x, gives=gives)

    operation.__doc__ = doc
    return elementwise(operation)


def _rounding(name: str, doc: str) -> Callable[[Any], Any]:
    def operation(x: Any) -> Any:
        return _apply(name, ty, x) if (ty := number_type(x)).is_float else x

    operation.__doc__ = doc
    return elementwise(operation)


def _is_beyond(x: Any, ty: Number) -> bool:
    return isinstance(x, int) and ty.is_integer and not np.iinfo(ty.dtype).min <= x <= np.iinfo(ty.dtype).max


def _ordering(name: str, doc: str, gives: Type | None = None, swaps: bool = False) -> Callable[[Any, Any], Any]:
    def operation(a: Any, b: Any) -> Any:
        types = {type_of(a), type_of(b)}
        is_position = types == {INDEX, INT_LITERAL} and all(isinstance(x, Handle) or x >= 0 for x in (a, b))
        ty = INDEX if is_position else ordered(settled(common(type_of(a), type_of(b))))
        if isinstance(ty, Number) and any(_is_beyond(x, ty) for x in (a, b)):
            ty = INT64
        return _apply(name, ty, *((b, a) if swaps else (a, b)), gives=gives)

    operation.__doc__ = doc + " Tuples are in lexicographic order."
    return elementwise(operation)


add, subtract, multiply = _arithmetic("Add"), _arithmetic("Sub"), _arithmetic("Mul")
negative, absolute = _arithmetic("Neg"), _arithmetic("Abs")
left_shift, right_shift = _arithmetic("Shl"), _arithmetic("Shr")
bitwise_and, bitwise_or, bitwise_xor, invert = map(_bitwise, ("And", "Or", "Xor", "Not"))
wrapping_add = _arithmetic("WrappingAdd", "`a + b` for integers, which wraps round and does not overflow.")
wrapping_sub = _arithmetic("WrappingSub", "`a - b` for integers, which wraps round and does not overflow.")
wrapping_mul = _arithmetic("WrappingMul", "`a * b` for integers, which wraps round and does not overflow.")
div_ceil = _arithmetic("div_ceil", "The quotient of two integers, rounded up.")
relu = _arithmetic("relu", "`maximum(0, x)`, whose gradient at 0 is 0.")
clip = _arithmetic("clamp", "`clip(x, low, high)` is `x`, brought between the two. It is an error if `low > high`.")

sqrt = _real("Sqrt", "The square root.")
exp = _real("Exp", "e to the power of `x`.")
expm1 = _real("ExpM1", "`exp(x) - 1`, precise near 0.")
log = _real("Ln", "The natural logarithm.")
log1p = _real("Ln1p", "`log(1 + x)`, precise near 0.")
sin = _real("Sin", "The sine.")
cos = _real("Cos", "The cosine.")
tanh = _real("Tanh", "The hyperbolic tangent.")
erf = _real("Erf", "The error function.")
sigmoid = _real("sigmoid", "`1 / (1 + exp(-x))`, with no overflow on the way.")
softplus = _real("softplus", "`log(1 + exp(x))`, with no overflow on the way.")
isnan = _real("is_nan", "Whether it is NaN.", BOOL)
isfinite = _real("is_finite", "Whether it is neither infinite nor NaN.", BOOL)
floor = _rounding("Floor", "Rounded down, in the same type.")
ceil = _rounding("Ceil", "Rounded up, in the same type.")
_round_away = _rounding("Round", "Halves round away from zero.")

equal = _ordering("eq", "`a == b`.", BOOL)
not_equal = _ordering("ne", "`a != b`.", BOOL)
less = _ordering("lt", "`a < b`.", BOOL)
less_equal = _ordering("le", "`a <= b`.", BOOL)
greater = _ordering("lt", "`a > b`.", BOOL, swaps=True)
greater_equal = _ordering("le", "`a >= b`.", BOOL, swaps=True)
minimum = _ordering("minimum", "The lesser of two, or NaN if either is.")
maximum = _ordering("maximum", "The greater of two, or NaN if either is.")


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`yes` where the condition holds, and else `no`. Both are computed, so an error in either counts: see `cond`."""
    depths = [innermost(type_of(x))[1] for x in (condition, yes, no)]
    if depths[0] or (depths[1] != depths[2] and yes is not None and no is not None):
        return broadcast(where, (condition, yes, no))
    ty = settled(common(type_of(yes), type_of(no)))
    return traced(ty, "select", node_of(condition, BOOL), node_of(yes, ty), node_of(no, ty))


def astype(x: Any, dtype: Any) -> Any:
    """As numbers of another type. Floats round towards zero, and an integer that does not fit is an error."""
    ty = number_of(dtype)

    def convert(number: Any) -> Any:
        if (own := number_type(number)) is not BOOL and ty is BOOL:
            return not_equal(number, 0)
        return number if own is ty and type_of(number) is ty else wrap(cast(as_traced(number), ty), ty)

    return x if isinstance(x, Handle) and innermost(x.type)[0] is ty else broadcast(convert, (x,))


@elementwise
def divide(a: Any, b: Any) -> Any:
    return _apply("Div", as_float(number_type(a, b)), a, b)


def _truncated(a: Any, b: Any) -> tuple[Any, Any, Any, Any]:
    """The operands, the remainder of a quotient that is rounded towards zero, and whether that has rounded it up."""
    ty = _counting(a, b)
    a, b = converted(a, ty), converted(b, ty)
    rest = _apply("Rem", ty, a, b)
    return a, b, rest, None if ty.dtype.kind == "u" else (rest != 0) & ((rest < 0) != (b < 0))


@elementwise
def floor_divide(a: Any, b: Any) -> Any:
    a, b, rest, is_above = _truncated(a, b)
    if a.type.is_float:
        return where(b == 0, a / b, _round_away((a - rest) / b) - is_above)
    quotient = _apply("Div", a.type, a, b)
    return quotient if is_above is None else wrapping_sub(quotient, is_above)


@elementwise
def remainder(a: Any, b: Any) -> Any:
    a, b, rest, is_above = _truncated(a, b)
    return rest if is_above is None else rest + where(is_above, b, 0)


@elementwise
def power(base: Any, exponent: Any) -> Any:
    ty = _counting(base, exponent)
    if isinstance(exponent, Handle) or not (exponent in range(65) or exponent == 0.5):
        if ty.is_integer and (isinstance(exponent, Handle) or exponent > 0):
            raise TypeError("a power of an integer needs a Python `int` up to 64 as its exponent: use floats, or `<<`")
        return _apply("Pow", as_float(ty), base, exponent)
    base = converted(base, ty)
    if exponent == 0.5:
        return sqrt(base)
    if exponent < 2:
        return base if exponent else converted(1, ty)
    half = power(base, int(exponent) // 2)
    return half * half * base if exponent % 2 else half * half


def square(x: Any) -> Any:
    """`x * x`."""
    return power(x, 2)


@elementwise
def sign(x: Any) -> Any:
    """-1, 0 or 1; or NaN."""
    return where(equal(x, 0), 0, _apply("signum", _counting(x), x))


@elementwise
def rint(x: Any) -> Any:
    """Rounded to the nearest whole number, in the same type. Halves go to the even one."""
    if not number_type(x).is_float:
        return x
    away = _round_away(x)
    return where(abs(away - x) == 0.5, 2 * _round_away(x / 2), away)
