"""Values that may be missing, and values that are one of several variants."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ._control import branch
from ._scalars import Numeric
from ._trace import Body, Handle, Variant, call, converted, node_of, stage, traced, type_of, wrap
from ._types import BOOL, Choice, OptionOf, choice_of, common, settled, spelled


class Option(Numeric[OptionOf], handles=OptionOf):
    """A traced value or `None`: a null of Arrow's, or what `argmax` gives for an empty row."""

    __slots__ = ()

    def is_some(self) -> Any:
        """Whether it has a value."""
        return traced(BOOL, "is_some", self._node)

    def is_none(self) -> Any:
        """Whether it is `None`."""
        return ~self.is_some()

    def unwrap(self) -> Any:
        """Its value, or a `ValueError` if it is `None`."""
        return traced(self.type.payload, "unwrap", self._node)

    def unwrap_or(self, default: Any) -> Any:
        """Its value, or `default` if it is `None`."""
        ty = common(self.type.payload, type_of(default))
        return traced(ty, "unwrap_or", node_of(self, ty.option), node_of(default, ty))

    def map(self, f: Callable[..., Any]) -> "Option":
        """`f` of its value, which may be an option too; or `None`."""
        body = Body(lambda x: some(call(f, x)), self.type.payload)
        return wrap(stage("option_and_then", self._node, body), body.result)  # type: ignore[no-any-return]

    def filter(self, keep: Callable[..., Any]) -> "Option":
        """Itself if its value passes `keep`, or else `None`."""
        return Option(stage("option_filter", self._node, Body(keep, self.type.payload, to=BOOL)), self.type)


def some(value: Any) -> Option:
    """An option that has this value. One that is an option already stays as it is."""
    return value if isinstance(value, Option) else converted(value, settled(type_of(value)).option)


class Variants:
    """A type whose values are one of several variants, each with a payload of its own type.

    `Shape = Variants(circle=float, box=(float, float), point=())` makes `Shape.circle(r)`, `Shape.box(w, h)` and
    `Shape.point()`, inside a traced function or outside. `shape.case(circle=..., box=..., point=...)` tells them apart.
    """

    def __init__(self, **variants: Any) -> None:
        if not variants or "type" in variants:
            raise ValueError("there must be a variant, and none may be named `type`")
        self.type = choice_of(tuple(variants), tuple(map(spelled, variants.values())))

    def __getattr__(self, name: str) -> Callable[..., Variant]:
        if name == "type" or name not in self.type.names:
            raise AttributeError(f"there is no variant `{name}`")
        return lambda *payload: Variant(self.type, name, payload[0] if len(payload) == 1 else payload)

    def __repr__(self) -> str:
        return f"Variants({self.type})"


class Chosen(Handle[Choice], handles=Choice):
    """A traced value of some `Variants`."""

    __slots__ = ()

    def case(self, **arms: Callable[..., Any]) -> Any:
        """What the arm of its variant's name makes of its payload. No other arm runs."""
        if set(arms) != set(self.type.names):
            raise TypeError(f"there must be an arm for each of {', '.join(self.type.names)}, and no other")

        def arm(index: int) -> Any:
            return call(arms[self.type.names[index]], traced(self.type.variants[index], "field", self._node, index + 1))

        return branch("case", [self._node, len(arms)], [partial(arm, index) for index in range(len(arms))])
