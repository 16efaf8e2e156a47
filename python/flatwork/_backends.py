"""The places where a program can run."""

import os
import weakref
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from . import _native

_started: "weakref.WeakSet[Backend]" = weakref.WeakSet()


@dataclass(frozen=True, eq=False)
class Backend:
    """It takes its threads, or its device, when it first runs something."""

    @cached_property
    def _engine(self) -> _native.Backend:
        _started.add(self)
        return self._start()

    def _start(self) -> _native.Backend:
        raise NotImplementedError

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None and not (isinstance(value, int) and value >= 0):
                raise ValueError(f"`{field.name}` must be an `int` that is not negative, not {value!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True, eq=False)
class Cpu(Backend):
    """This machine's cores and vector units. A result has the same bits at any number of threads."""

    threads: int | None = None
    """By default `RAYON_NUM_THREADS`, or else one for each core."""
    memory_budget: int | None = None
    """The most bytes of results and temporaries. By default, the machine's memory."""

    def _start(self) -> _native.Backend:
        return _native.Backend.cpu(self.threads or 0, self.memory_budget)


@dataclass(frozen=True, eq=False)
class Cuda(Backend):
    """An NVIDIA GPU. It needs the driver and NVRTC."""

    device: int = 0
    memory_budget: int | None = None
    """The most bytes of results and temporaries. By default, all that the GPU can give."""

    def _start(self) -> _native.Backend:
        return _native.Backend.cuda(self.device, self.memory_budget)


NAMED: dict[str, Backend] = {"cpu": Cpu(), "cuda": Cuda()}


def chosen(backend: Backend | str) -> Backend:
    if not isinstance(backend, Backend) and backend not in NAMED:
        raise ValueError(f"the back end is 'cpu', 'cuda', a `Cpu` or a `Cuda`, not {backend!r}")
    return backend if isinstance(backend, Backend) else NAMED[backend]


def _forget_threads() -> None:
    for backend in _started:
        if isinstance(backend, Cpu):
            vars(backend).pop("_engine", None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
