"""Tuples, named tuples, dicts and dataclasses: the containers whose fields a program sees one by one."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple


class Form(NamedTuple):
    """A container without its contents."""

    cls: type
    keys: tuple[Hashable, ...]

    def fill(self, fields: Iterable[Any]) -> Any:
        if self.cls is tuple:
            return tuple(fields)
        if self.cls is dict:
            return dict(zip(self.keys, fields, strict=True))
        if issubclass(self.cls, tuple):
            return self.cls(*fields)
        # Its `__init__` may check or convert the fields, which it cannot do to traced ones.
        record: object = object.__new__(self.cls)
        for key, field in zip(self.keys, fields, strict=True):
            object.__setattr__(record, str(key), field)
        return record

    def matches(self, other: "Form") -> bool:
        """The order of a dict's keys does not count."""
        return self == other or (self.cls is other.cls is dict and set(self.keys) == set(other.keys))

    def arrange(self, other: "Form", fields: Sequence[Any]) -> Sequence[Any]:
        """The fields of a form that it matches, in its own order."""
        return fields if self == other else [fields[other.keys.index(key)] for key in self.keys]


@cache
def tuple_form(size: int) -> Form:
    return Form(tuple, tuple(range(size)))


def split(value: Any) -> tuple[Form, Sequence[Any]] | None:
    """The form and the fields of a record."""
    if isinstance(value, tuple):
        names = getattr(value, "_fields", None)
        return (tuple_form(len(value)) if names is None else Form(type(value), names)), value
    # SciPy's `dok_array` is a dict too.
    if isinstance(value, dict) and not hasattr(value, "shape"):
        return Form(dict, tuple(value)), list(value.values())
    cls: type = type(value)
    form = _dataclass_form(cls)
    return None if form is None else (form, [getattr(value, str(name)) for name in form.keys])


@cache
def _dataclass_form(cls: type) -> Form | None:
    return Form(cls, tuple(field.name for field in dataclasses.fields(cls))) if dataclasses.is_dataclass(cls) else None


def map_leaves(f: Callable[[Any], Any], value: Any, whole: tuple[type, ...] = ()) -> Any:
    """`f` of all in `value` that is not a record, or that is one of the classes `whole`."""
    record = None if isinstance(value, whole) else split(value)
    return f(value) if record is None else record[0].fill([map_leaves(f, field, whole) for field in record[1]])


def leaves(value: Any, whole: tuple[type, ...] = ()) -> list[Any]:
    """What `map_leaves` visits, in order."""
    record = None if isinstance(value, whole) else split(value)
    return [value] if record is None else [leaf for field in record[1] for leaf in leaves(field, whole)]
