"""Everybody who is timed, and the variants of which the fastest stands for each."""

import ctypes
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from itertools import product

from .bridge import NATIVE, NESTED, RustJob, load
from .job import Job, Problem, Variant


class Role(Enum):
    FLATWORK = auto()
    PEER = auto()
    FLOOR = auto()


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    start: Callable[[], Callable[[Problem, str], Job]]
    """Loads its library, which is not counted as preparation, and gives the function that prepares a variant."""
    choices: tuple[tuple[str, ...], ...] = ()
    """A variant is one word from each."""
    reuses_output: bool = True

    def variants(self, workload: str) -> list[str]:
        choices = (words for words in self.choices if ONLY_IN.get(words[0], workload) == workload)
        return [" ".join(words) for words in product(*choices)]


def _rust(library: str, name: str) -> Callable[[Problem, str], Job]:
    loaded = load(library)
    return lambda problem, variant: RustJob(loaded, problem, f"{name} {variant}")


@cache
def _mkl() -> Callable[[Problem, str], Job]:
    ctypes.CDLL(f"{sys.prefix}/lib/libmkl_rt.so.2")  # Rust then finds it by name
    return _rust(NATIVE, "MKL")


def _python(module: str) -> Callable[[Problem, str], Job]:
    peer = importlib.import_module(f"{__package__}.peers.{module}")
    return lambda problem, variant: getattr(peer, problem.workload)(Variant(variant, problem.dtype), **problem.arrays)


def flatwork(isa: str) -> Contender:
    return Contender(isa, Role.FLATWORK, partial(_rust, NESTED, isa))


def _peer(name: str, module: str, *choices: tuple[str, ...], reuses_output: bool = False) -> Contender:
    return Contender(name, Role.PEER, partial(_python, module), choices, reuses_output)


THREADING = ("serial", "parallel")
SUMS = ("narrow", "wide")  # in the input's type, or in f64, without which a giant row's may be far off
FALLBACKS = {"wide": "narrow", "unoptimised": "optimised"}
"""A variant with the first word is tried only if that with the second gives a wrong result."""
ONLY_IN = {"dots": "triangles", "given": "triangles"}
"""The choices, by their first words, that mean something in one workload alone."""

FLOOR = Contender("floor", Role.FLOOR, partial(_rust, NATIVE, "floor"), (THREADING,))
PEERS = {
    peer.name: peer
    for peer in (
        Contender("rayon", Role.PEER, partial(_rust, NATIVE, "rayon"), (THREADING, ("plain", "lanes"))),
        Contender("MKL", Role.PEER, _mkl, (THREADING, ("optimised", "unoptimised"))),
        Contender("sprs", Role.PEER, partial(_rust, NATIVE, "sprs")),
        _peer("Numba", "numba", THREADING, ("strict", "fastmath"), SUMS, reuses_output=True),
        _peer("GraphBLAS", "graphblas", ("dots", "rows"), ("given", "renumbered"), SUMS, reuses_output=True),
        _peer("SciPy", "scipy"),
        _peer("Polars", "polars", ("eager", "streaming")),
        _peer("Awkward", "awkward", SUMS),
        _peer("PyG", "pyg", ("offsets", "index"), SUMS),
        _peer("JAX", "jax", SUMS),
    )
}
