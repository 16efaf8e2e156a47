"""The types of traced values. There is one object for each, so they compare and hash by identity.

The compiler knows only scalars, tuples and arrays. These also know the container of each tuple, and which numbers
have yet to meet a dtype.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np

from . import _native
from ._records import Form, split, tuple_form


class Type:
    def describe(self) -> Any:
        """As `_native.Type` takes it."""
        raise NotImplementedError

    @cached_property
    def native(self) -> _native.Type:
        return _native.Type(self.describe())

    @cached_property
    def array(self) -> "ArrayOf":
        return _array_of(self)

    @cached_property
    def option(self) -> "OptionOf":
        return _option_of(self)


@dataclass(eq=False, repr=False)
class Number(Type):
    name: str
    """Of the constant that holds it."""
    dtype: np.dtype[Any]

    def describe(self) -> Any:
        return "uint64" if self is INDEX else self.dtype.name

    def __repr__(self) -> str:
        return self.dtype.name

    def __reduce__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind in "iu"


BOOL = Number("BOOL", np.dtype("bool"))
UINT8 = Number("UINT8", np.dtype("uint8"))
INT32 = Number("INT32", np.dtype("int32"))
UINT32 = Number("UINT32", np.dtype("uint32"))
INT64 = Number("INT64", np.dtype("int64"))
UINT64 = Number("UINT64", np.dtype("uint64"))
FLOAT32 = Number("FLOAT32", np.dtype("float32"))
FLOAT64 = Number("FLOAT64", np.dtype("float64"))
NUMBERS = {number.dtype: number for number in (BOOL, UINT8, INT32, UINT32, INT64, UINT64, FLOAT32, FLOAT64)}
WIDENED = {np.dtype("int8"): INT32, np.dtype("int16"): INT32, np.dtype("uint16"): UINT32, np.dtype("float16"): FLOAT32}

INT_LITERAL = Number("INT_LITERAL", INT64.dtype)
"""A Python `int` in the traced code. It takes the type of any number that it meets."""
WEAK_FLOAT = Number("WEAK_FLOAT", FLOAT64.dtype)
"""A float whose precision nobody has chosen, such as a Python `float`. It takes that of any other that it meets."""
INDEX = Number("INDEX", INT64.dtype)
"""A length or a position. The compiler keeps it unsigned, and reasons about it, until arithmetic makes it `int64`."""


@dataclass(eq=False, repr=False)
class ArrayOf(Type):
    element: Type

    def describe(self) -> Any:
        return "list", self.element.describe()

    def __repr__(self) -> str:
        return f"[{self.element}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return _array_of, (self.element,)


@dataclass(eq=False, repr=False)
class OptionOf(Type):
    payload: Type

    def describe(self) -> Any:
        return "option", self.payload.describe()

    def __repr__(self) -> str:
        return f"{self.payload} | None"

    def __reduce__(self) -> tuple[Any, ...]:
        return _option_of, (self.payload,)


@dataclass(eq=False, repr=False)
class Record(Type):
    form: Form
    fields: tuple[Type, ...]

    def describe(self) -> Any:
        return "struct", [(str(key), field.describe()) for key, field in zip(self.form.keys, self.fields, strict=True)]

    def __repr__(self) -> str:
        if self.form.cls is tuple:
            return repr(self.fields)
        fields = ", ".join(f"{key}: {field}" for key, field in zip(self.form.keys, self.fields, strict=True))
        return f"{{{fields}}}" if self.form.cls is dict else f"{self.form.cls.__name__}({fields})"

    def __reduce__(self) -> tuple[Any, ...]:
        return record_of, (self.form, self.fields)


@dataclass(eq=False, repr=False)
class Choice(Type):
    """One of several variants. It is stored as a tag, and then every variant."""

    names: tuple[str, ...]
    variants: tuple[Type, ...]

    @cached_property
    def layout(self) -> Record:
        return record_of(Form(dict, ("__tag__", *self.names)), (UINT32, *self.variants))

    def describe(self) -> Any:
        return self.layout.describe()

    def __repr__(self) -> str:
        return " | ".join(f"{name}: {variant}" for name, variant in zip(self.names, self.variants, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return choice_of, (self.names, self.variants)


@dataclass(eq=False, repr=False)
class Static(Type):
    """One Python object, which is known while tracing and takes no room."""

    value: Hashable

    def describe(self) -> Any:
        return "struct", []

    def __repr__(self) -> str:
        return repr(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return static, (self.value,)


@cache
def _array_of(element: Type) -> ArrayOf:
    return ArrayOf(element)


@cache
def _option_of(payload: Type) -> OptionOf:
    return OptionOf(payload)


@cache
def record_of(form: Form, fields: tuple[Type, ...]) -> Record:
    return Record(form, fields)


def tuple_of(*fields: Type) -> Record:
    return record_of(tuple_form(len(fields)), fields)


@cache
def choice_of(names: tuple[str, ...], variants: tuple[Type, ...]) -> Choice:
    return Choice(names, variants)


def static(value: Hashable) -> Static:
    """`(1,)` equals `(1.0,)`, and `0.0` equals `-0.0`, but they would not be traced alike."""
    return _static(value, None if callable(value) else repr(value))


@cache
def _static(value: Hashable, spelling: str | None) -> Static:
    return Static(value)


NONE = static(None)


def number_of(dtype: Any) -> Number:
    """The type that holds a dtype."""
    native = np.dtype(dtype).newbyteorder("=")
    if (number := NUMBERS.get(native) or WIDENED.get(native)) is None:
        raise TypeError(f"flatwork has booleans, integers and floats of up to 64 bits, but no {native}")
    return number


def spelled(spelling: Any) -> Type:
    """The type that a user writes as a dtype, as `[element]`, or as a tuple or a dict of those."""
    if isinstance(spelling, Type):
        return spelling
    if isinstance(ty := getattr(spelling, "type", None), Type):
        return ty
    if isinstance(spelling, list) and len(spelling) == 1:
        return spelled(spelling[0]).array
    if record := split(spelling):
        return record_of(record[0], tuple(map(spelled, record[1])))
    return number_of(spelling)


@cache
def described(description: Any) -> Type:
    """Undoes `Type.describe`. Fields that are named by their positions make a tuple."""
    match description:
        case ("list", element):
            return described(element).array
        case ("option", payload):
            return described(payload).option
        case ("struct", fields):
            names, types = tuple(name for name, _ in fields), tuple(described(field) for _, field in fields)
            is_tuple = all(name == str(position) for position, name in enumerate(names))
            return tuple_of(*types) if is_tuple else record_of(Form(dict, names), types)
    return number_of(description)


def common(*types: Type) -> Type:
    """The type that values of all these become where they meet."""
    return reduce(_common, types)


def _common(a: Type, b: Type) -> Type:
    match a, b:
        case _ if a is b:
            return a
        case Number(), Number():
            return _common_number(a, b)
        case ArrayOf(), ArrayOf():
            return _common(a.element, b.element).array
        case Record(), Record() if a.form.matches(b.form):
            return record_of(a.form, tuple(map(_common, a.fields, a.form.arrange(b.form, b.fields))))
        case _ if any(ty is NONE or isinstance(ty, OptionOf) for ty in (a, b)):
            return common(*(ty.payload if isinstance(ty, OptionOf) else ty for ty in (a, b) if ty is not NONE)).option
    raise TypeError(f"{a} and {b} have no common type")


def _common_number(a: Number, b: Number) -> Number:
    """As in PyTorch, any float outranks any integer."""
    for number in FLOAT64, FLOAT32, WEAK_FLOAT, UINT64:
        if number in (a, b):
            return number
    if INT_LITERAL in (a, b) and (other := b if a is INT_LITERAL else a) not in (BOOL, INDEX):
        return other
    return NUMBERS[np.promote_types(a.dtype, b.dtype)]


def settled(ty: Type) -> Type:
    """With literals as they are stored."""
    return _replaced(ty, (INT_LITERAL,))


def computable(ty: Type) -> Type:
    """With integers that can hold what arithmetic makes of them."""
    return _replaced(ty, (INT_LITERAL, INDEX))


def definite(ty: Type) -> Type:
    """With plain dtypes alone."""
    return _replaced(ty, (INT_LITERAL, INDEX, WEAK_FLOAT))


@cache
def _replaced(ty: Type, numbers: tuple[Number, ...]) -> Type:
    match ty:
        case Number() if ty in numbers:
            return NUMBERS[ty.dtype]
        case ArrayOf():
            return _replaced(ty.element, numbers).array
        case OptionOf():
            return _replaced(ty.payload, numbers).option
        case Record():
            return record_of(ty.form, tuple(_replaced(field, numbers) for field in ty.fields))
    return ty


def innermost(ty: Type) -> tuple[Type, int]:
    """What is inside all the arrays, and their number."""
    depth = 0
    while isinstance(ty, ArrayOf):
        ty, depth = ty.element, depth + 1
    return ty, depth


def nest(ty: Type, depth: int) -> Type:
    """Undoes `innermost`."""
    return nest(ty.array, depth - 1) if depth else ty
