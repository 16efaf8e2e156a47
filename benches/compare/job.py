"""What the harness asks of a contender."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Check = Callable[[Array], str | None]
"""Says what is wrong with a result, if anything."""


@dataclass(frozen=True)
class Problem:
    """One workload on one input. Every contender gets these very arrays."""

    workload: str
    arrays: dict[str, Array]
    dtype: np.dtype[Any]
    rounds: int
    result_bytes: int

    @property
    def input_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


@dataclass(frozen=True)
class Variant:
    """One way to write a peer, named by words such as `parallel fastmath wide`."""

    name: str
    dtype: np.dtype[Any]
    device: str

    def asks_for(self, word: str) -> bool:
        return word in self.name.split()

    @property
    def sum_type(self) -> np.dtype[Any]:
        return np.dtype(np.float64) if self.asks_for("wide") else self.dtype


class TooLargeError(Exception):
    """A variant would need far more memory than the problem does, so it stays out of this cell."""


class Job(Protocol):
    """One variant of one contender, ready to solve one problem again and again."""

    def time(self, calls: int) -> float:
        """The seconds that `calls` calls take together."""

    def flaw(self, check: Check) -> str | None:
        """What `check` says of the last call's result."""


@dataclass
class PythonJob[Result]:
    """A public call of a Python library. `numbers` flattens its result for checking, and is never timed."""

    call: Callable[[], Result]
    numbers: Callable[[Any], ArrayLike] = np.asarray
    result: Result = field(init=False)

    def time(self, calls: int) -> float:
        call, start = self.call, time.perf_counter()
        for _ in range(calls):
            result = call()
        seconds = time.perf_counter() - start
        self.result = result
        return seconds

    def flaw(self, check: Check) -> str | None:
        return check(np.asarray(self.numbers(self.result)))
