"""Everybody who is timed, and the variants of which the fastest stands for each."""

import ctypes
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, partial
from itertools import product

import numpy as np

from .bridge import CUDA_PEERS, NATIVE, NESTED, NativeJob, load
from .job import Check, Job, Problem, Variant

type Prepare = Callable[[Problem, str], Job]
type Choices = tuple[tuple[str, ...], ...]


class Role(Enum):
    FLATWORK = auto()
    PEER = auto()
    FLOOR = auto()


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    start: Callable[[], Prepare]
    """Loads its library, which is not counted as preparation, and gives the function that prepares a variant."""
    choices: Choices = ()
    """A variant is one word from each."""
    reuses_output: bool = True
    only_in: dict[str, Choices] = field(default_factory=dict)
    """More choices, for single workloads."""

    def variants(self, workload: str) -> list[str]:
        return [" ".join(words) for words in product(*self.only_in.get(workload, ()), *self.choices)]


def _native(library: str, name: str) -> Prepare:
    loaded = load(library)
    return lambda problem, variant: NativeJob(loaded, problem, f"{name} {variant}")


@cache
def _mkl() -> Prepare:
    ctypes.CDLL(f"{sys.prefix}/lib/libmkl_rt.so.2")  # Rust then finds it by name
    return _native(NATIVE, "MKL")


def _python(module: str, device: str) -> Prepare:
    peer = importlib.import_module(f"{__package__}.peers.{module}")
    return lambda problem, variant: getattr(peer, problem.workload)(
        Variant(variant, problem.dtype, device), **problem.arrays
    )


@cache
def gpu_bandwidth() -> float:
    """The bytes that a large copy reads and writes in a second, at best."""
    size = 2 << 30
    copy = NativeJob(load(CUDA_PEERS), Problem("copy", {}, np.dtype(np.float32), 1, size), "")
    return 2 * size / min(copy.time(1) for _ in range(20))


class GpuFloor:
    """Runs nothing: its time is the problem's bytes at the measured bandwidth."""

    def __init__(self, problem: Problem, variant: str) -> None:
        self.seconds = problem.rounds * (problem.input_bytes + problem.result_bytes) / gpu_bandwidth()

    def time(self, calls: int) -> float:
        return calls * self.seconds

    def flaw(self, check: Check) -> None:
        return None


def _gpu_floor() -> Prepare:
    return GpuFloor


def flatwork(name: str, backend: str = "") -> Contender:
    """`job` in `nested` reads both words."""
    return Contender(name, Role.FLATWORK, partial(_native, NESTED, f"{name} {backend}"))


def _peer(
    name: str,
    module: str,
    *choices: tuple[str, ...],
    device: str = "cpu",
    reuses_output: bool = False,
    **only_in: Choices,
) -> Contender:
    return Contender(name, Role.PEER, partial(_python, module, device), choices, reuses_output, only_in)


def _cuda_peer(name: str, **only_in: Choices) -> Contender:
    return Contender(name, Role.PEER, partial(_native, CUDA_PEERS, name), only_in=only_in)


THREADING = ("serial", "parallel")
SUMS = ("narrow", "wide")  # in the input's type, or in f64, without which a giant row's may be far off
FALLBACKS = {"wide": "narrow", "unoptimised": "optimised"}
"""A variant with the first word is tried only if that with the second gives a wrong result."""

GRAPH_FORMS = ("edges", "adjacency")  # as PyG takes them
SPARSE_FORMS = ("sparse", "bags")  # a CSR tensor, or `embedding_bag`

FLOOR = "floor"
CPU_FLOOR = Contender(FLOOR, Role.FLOOR, partial(_native, NATIVE, FLOOR), (THREADING,))
CPU_PEERS = (
    Contender(
        "rayon",
        Role.PEER,
        partial(_native, NATIVE, "rayon"),
        (THREADING, ("plain", "lanes")),
        only_in={"logistic": (("scattered", "transposed"),)},
    ),
    Contender("MKL", Role.PEER, _mkl, (THREADING, ("optimised", "unoptimised"))),
    Contender("sprs", Role.PEER, partial(_native, NATIVE, "sprs")),
    _peer("Numba", "numba", THREADING, ("strict", "fastmath"), SUMS, reuses_output=True),
    _peer("GraphBLAS", "graphblas", SUMS, reuses_output=True, triangles=(("dots", "rows"), ("given", "renumbered"))),
    _peer("SciPy", "scipy"),
    _peer("Polars", "polars", ("eager", "streaming")),
    _peer("Awkward", "awkward", SUMS),
    _peer(
        "PyG",
        "pyg",
        softmax=(("offsets", "index"), SUMS),
        gat=((*GRAPH_FORMS, "compiled"),),
        gcn_epoch=(GRAPH_FORMS, SPARSE_FORMS),
        gat_epoch=(GRAPH_FORMS, SPARSE_FORMS),
    ),
    _peer(
        "PyTorch",
        "pytorch",
        spmm=(SPARSE_FORMS,),
        bag=(SPARSE_FORMS,),
        attention=(("padded", "jagged", "strided", "loop"),),
    ),
    _peer("JAX", "jax", SUMS),
)

GPU_FLOOR = Contender(FLOOR, Role.FLOOR, _gpu_floor)
GPU_PEERS = (
    _cuda_peer(
        "CUB",
        sum=(("segments", "keys"),),
        argmax=(("segments", "keys"),),
        sort=(("segments", "radix", "keys"),),
    ),
    _cuda_peer(
        "cuSPARSE",
        spmv=(("alg1", "alg2"),),
        pagerank=(("alg1", "alg2"), ("launches", "graph")),
        spmm=(("alg1", "alg2", "alg3"),),
    ),
    _peer(
        "PyTorch",
        "pytorch",
        device="cuda",
        sum=(("offsets", "index"), SUMS),
        standardise=(("offsets", "index", "compiled"), SUMS),
        filter=(("scan", "search"),),
        spmm=(SPARSE_FORMS,),
        logistic=(("sparse", "index"),),
        bag=(SPARSE_FORMS,),
        attention=(("padded", "jagged", "loop"),),
    ),
    _peer(
        "PyG",
        "pyg",
        device="cuda",
        softmax=(("offsets", "index", "compiled"), SUMS),
        gat=((*GRAPH_FORMS, "compiled"),),
        gcn_epoch=(GRAPH_FORMS, SPARSE_FORMS),
        gat_epoch=(GRAPH_FORMS, SPARSE_FORMS),
    ),
)
