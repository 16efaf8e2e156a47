"""Python's side of `bridge/src/lib.rs` and `gpu/peers/bridge.cuh`."""

import ctypes
import math
import os
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_size_t, c_uint64, c_void_p
from functools import cache

import numpy as np

from .job import Array, Check, Problem

NESTED, NATIVE, MODELS, CUDA_PEERS = "BENCH_NESTED", "BENCH_NATIVE", "BENCH_MODELS", "BENCH_CUDA_PEERS"
ReceiveNumbers = ctypes.CFUNCTYPE(None, POINTER(c_double), c_size_t)
ReceiveLengths = ctypes.CFUNCTYPE(None, POINTER(c_size_t), c_size_t)


class NamedArray(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("start", c_void_p), ("bytes", c_size_t), ("width", c_size_t))


class Request(ctypes.Structure):
    _fields_ = (
        ("workload", c_char_p),
        ("variant", c_char_p),
        ("arrays", POINTER(NamedArray)),
        ("array_count", c_size_t),
        ("result_bytes", c_size_t),
        ("rounds", c_size_t),
        ("double", c_bool),
    )


@cache
def load(variable: str) -> ctypes.CDLL:
    """The library whose path the starting script put in an environment variable."""
    library = ctypes.CDLL(os.environ[variable])
    library.job_prepare.restype = c_void_p
    library.job_time.restype = c_double
    library.job_result.restype = c_bool
    return library


class NativeJob:
    def __init__(self, library: ctypes.CDLL, problem: Problem, variant: str) -> None:
        self.library, self.borrowed = library, problem.arrays
        arrays = [
            NamedArray(name.encode(), array.ctypes.data, array.nbytes, array.shape[-1])
            for name, array in problem.arrays.items()
        ]
        request = Request(
            problem.workload.encode(),
            variant.encode(),
            (NamedArray * len(arrays))(*arrays),
            len(arrays),
            problem.result_bytes,
            problem.rounds,
            problem.dtype == np.float64,
        )
        self.handle = c_void_p(library.job_prepare(ctypes.byref(request)))
        if not self.handle:
            raise RuntimeError(f"{problem.workload} could not be prepared")
        weakref.finalize(self, library.job_release, self.handle)

    def time(self, calls: int) -> float:
        seconds: float = self.library.job_time(self.handle, c_size_t(calls))
        if math.isnan(seconds):
            raise RuntimeError("a call failed")
        return seconds

    def flaw(self, check: Check) -> str | None:
        verdicts: list[str | None] = []
        receive = ReceiveNumbers(lambda start, count: verdicts.append(check(np.ctypeslib.as_array(start, (count,)))))
        if not self.library.job_result(self.handle, receive) or not verdicts:
            raise RuntimeError("its result could not be read")
        return verdicts[0]


def row_lengths(shape: str, elements: int, seed: int) -> Array:
    """From the generator that the examples use."""
    lengths: list[Array] = []
    receive = ReceiveLengths(lambda start, count: lengths.append(np.ctypeslib.as_array(start, (count,)).copy()))
    load(NESTED).row_lengths(shape.encode(), c_size_t(elements), c_uint64(seed), receive)
    return lengths[0]


def has_isa(name: str) -> bool:
    """Whether flatwork can use an instruction set on this machine."""
    query = load(NESTED).has_isa
    query.restype = c_bool
    return bool(query(name.encode()))


def gpu_name() -> str | None:
    """`None` if it cannot be used, as after anybody's kernel has read out of bounds."""
    query = load(CUDA_PEERS).device_name
    query.restype = c_char_p
    return name.decode() if (name := query()) else None
