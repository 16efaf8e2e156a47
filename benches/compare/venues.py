"""What differs between a race on the CPU and one on a GPU."""

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .bridge import gpu_name, has_isa
from .contenders import CPU_FLOOR, CPU_PEERS, GPU_FLOOR, GPU_PEERS, Contender, gpu_bandwidth
from .inputs import HUGE, SIZES
from .workloads import Workload

THREAD_VARIABLES = ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")


class Venue(ABC):
    backends: list[str]
    """The ways in which flatwork runs here."""
    peers: tuple[Contender, ...]
    quick_peers: tuple[str, ...]
    floor: Contender
    sizes: tuple[str, ...]
    samples: int
    patience: float | None
    """After this many seconds without a result, a cell has hung."""
    shows_share_of_floor: bool

    @abstractmethod
    def describe(self, threads: int) -> str: ...

    @abstractmethod
    def peers_in(self, workload: Workload) -> tuple[str, ...]: ...

    @abstractmethod
    def prepare_each[T, R](self, prepare: Callable[[T], R], items: Iterable[T]) -> Iterable[R]:
        """Nothing is prepared while the caller has control, since it may be timing."""

    @abstractmethod
    def settle(self) -> None:
        """Waits until the last contender no longer disturbs the next."""

    @abstractmethod
    def is_usable(self) -> bool:
        """Whether this process can go on after an error."""


class Cpu(Venue):
    peers, quick_peers, floor = CPU_PEERS, ("rayon", "Numba", "MKL"), CPU_FLOOR
    sizes, samples, patience, shows_share_of_floor = SIZES, 15, None, False

    def __init__(self) -> None:
        self.backends = [isa for isa in ("avx512", "avx2") if has_isa(isa)]

    def describe(self, threads: int) -> str:
        return describe_cpu(threads)

    def peers_in(self, workload: Workload) -> tuple[str, ...]:
        return workload.peers

    def prepare_each[T, R](self, prepare: Callable[[T], R], items: Iterable[T]) -> Iterable[R]:
        return map(prepare, items)

    def settle(self) -> None:
        wait_for_idle_threads()

    def is_usable(self) -> bool:
        return True


class Gpu(Venue):
    peers, quick_peers, floor = GPU_PEERS, ("CUB", "cuSPARSE"), GPU_FLOOR
    sizes, samples, patience, shows_share_of_floor = (*SIZES, HUGE), 7, 90, True

    def __init__(self) -> None:
        self.backends = ["cuda"]

    def describe(self, threads: int) -> str:
        return f"{gpu_name()}, {gpu_bandwidth() / 1e9:,.0f} GB/s in a copy"

    def peers_in(self, workload: Workload) -> tuple[str, ...]:
        return workload.gpu_peers

    def prepare_each[T, R](self, prepare: Callable[[T], R], items: Iterable[T]) -> Iterable[R]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(prepare, items))

    def settle(self) -> None:
        """Every call has waited for the device already."""

    def is_usable(self) -> bool:
        return gpu_name() is not None


def limit_threads(threads: int) -> None:
    """Must come before any pool starts. XLA has no variable: it counts the CPUs that it may use."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


def describe_cpu(threads: int) -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']}), threads: {threads}"


def wait_for_idle_threads() -> None:
    own, deadline = str(threading.get_native_id()), time.perf_counter() + 10
    while any(_is_running(thread) for thread in Path("/proc/self/task").iterdir() if thread.name != own):
        if time.perf_counter() > deadline:
            raise RuntimeError("a contender's threads do not go idle")


def _is_running(thread: Path) -> bool:
    try:
        return (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    except (FileNotFoundError, ProcessLookupError):
        return False  # it has just ended
