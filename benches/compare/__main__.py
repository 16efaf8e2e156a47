"""The command line."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from . import inputs, report
from .bridge import has_isa
from .contenders import FLOOR, PEERS, Contender, flatwork
from .inputs import FILES, REAL, SHAPES, SIZES, Case, Input
from .race import race
from .report import Cell
from .workloads import WORKLOADS, Workload

ISAS = ("avx512", "avx2")
STRONGEST_PEERS = ("rayon", "Numba", "MKL")
THREAD_VARIABLES = ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benches/run", description="Times flatwork beside its peers.")
    cpus, isas = len(os.sched_getaffinity(0)), [isa for isa in ISAS if has_isa(isa)]
    filters = {"workload": WORKLOADS, "shape": (*SHAPES, *FILES), "size": (*SIZES, REAL), "peer": PEERS, "isa": isas}
    for name, choices in filters.items():
        every = list(choices)
        parser.add_argument(f"--{name}", nargs="+", choices=every, default=every, metavar="", help=", ".join(every))
    parser.add_argument("--quick", action="store_true", help=f"no peers but {', '.join(STRONGEST_PEERS)}")
    parser.add_argument("--dtype", choices=("f32", "f64"), default="f32")
    parser.add_argument("--threads", type=int, choices=range(1, cpus + 1), default=cpus, metavar=f"1..{cpus}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=15, help="at most, of each contender in each cell")
    parser.add_argument("--columns", type=int, default=1 << 17, help="at most, in a generated matrix")
    options = parser.parse_args()
    if options.seed < 0 or min(options.samples, options.columns) < 1:
        parser.error("--samples and --columns must be positive, and --seed must not be negative")
    options.peer = [peer for peer in options.peer if peer in STRONGEST_PEERS or not options.quick]
    return options


def limit_threads(threads: int) -> None:
    """Must come before any pool starts. XLA has no variable: it counts the CPUs that it may use."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


def cpu_name() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.dtype = np.dtype({"f32": np.float32, "f64": np.float64}[options.dtype])
        self.workloads = [WORKLOADS[name] for name in options.workload]

    def inputs(self) -> Iterator[tuple[Case, Input]]:
        options = self.options
        for size in (size for size in SIZES if size in options.size):
            for shape in (shape for shape in SHAPES if shape in options.shape):
                yield Case(shape, size), self.generate(shape, SIZES[size])
        files = [name for name in FILES if name in options.shape and REAL in options.size]
        if folder := os.environ.get("FLATWORK_DATA"):
            yield from ((Case(name, REAL), inputs.read(Path(folder), name, self.dtype, options.seed)) for name in files)
        elif files:
            print("The real inputs are left out: FLATWORK_DATA is not set.\n")

    def generate(self, shape: str, elements: int) -> Input:
        return inputs.generate(shape, elements, self.options.columns, self.dtype, self.options.seed)

    def cells(self) -> Iterator[Cell]:
        for case, data in self.inputs():
            for workload in (workload for workload in self.workloads if workload.takes(case)):
                print(f"{workload.name}: {case.name} {case.size}", file=sys.stderr)
                peers = [PEERS[name] for name in workload.peers if name in self.options.peer]
                yield self.cell(workload, case, data, [*map(flatwork, self.options.isa), *peers, FLOOR])

    def tiny_cells(self) -> Iterator[Cell]:
        case, data = Case("short", "10"), self.generate("short", 10)
        return (self.cell(workload, case, data, [flatwork("cold"), flatwork("warm")]) for workload in self.workloads)

    def cell(self, workload: Workload, case: Case, data: Input, contenders: list[Contender]) -> Cell:
        check = partial(workload.expected(data).accepts, self.dtype)
        entries = race(workload.problem(data), check, contenders, self.options.samples, self.options.threads)
        return Cell(workload.name, case, data.elements, entries)


def main() -> None:
    options = parse_options()
    limit_threads(options.threads)
    benchmark = Benchmark(options)
    print(
        f"{cpu_name()}, threads: {options.threads}, `{options.dtype}`, seed {options.seed}. "
        "Times are medians in µs, ± half the interquartile range. † allocates its result on every call.\n"
    )
    cells = list(benchmark.cells())
    for name in options.workload:
        if own := [cell for cell in cells if cell.workload == name]:
            print(report.workload_table(own, options.isa))
    print(report.geometric_means(cells, options.isa))
    print(report.losses(cells, options.isa))
    print(report.latencies(list(benchmark.tiny_cells())))


main()
