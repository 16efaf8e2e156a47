"""Times flatwork through Python, and prints Markdown tables."""

import argparse
import math
import random
import statistics
import subprocess
import sys
import threading
from collections.abc import Iterable
from functools import partial

import flatwork as fw
import numpy as np

from ..bridge import NESTED, NativeJob, load
from ..catalogue import WORKLOADS
from ..inputs import SHAPES, generate
from ..job import Job, PythonJob
from ..venues import wait_for_idle_threads
from . import first_call, programs

LARGE = (*programs.ON_ROWS, "spmv", "pagerank", "spmm16", "spmm128")
COLUMNS = 131_072
F32 = np.dtype(np.float32)


def row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(titles)
    print("|---" * len(titles) + "|")


def medians(jobs: list[Job], samples: int) -> list[float]:
    """Seconds for a call. The jobs take turns, in batches of at least 2 ms. Quick ones warm up first."""
    batches = [math.ceil(0.002 / (job.time(6) / 6)) for job in jobs]
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(samples):
        for turn in random.sample(range(len(jobs)), len(jobs)):
            wait_for_idle_threads()
            if batches[turn] > 1:
                jobs[turn].time(batches[turn])
            times[turn].append(jobs[turn].time(batches[turn]) / batches[turn])
    return list(map(statistics.median, times))


def large_cells(options: argparse.Namespace) -> None:
    header("workload", "shape", "Rust, ms", "own buffers ÷ Rust", "`Nested` ÷ Rust")
    for shape in options.shape:
        inputs = {}
        for name in options.workload:
            elements = 10**6 if name.startswith("spmm") else 3 * 10**7
            if elements not in inputs:
                inputs[elements] = generate(shape, elements, COLUMNS, F32, 1)
            problem = WORKLOADS[name].problem(inputs[elements])
            jobs = [NativeJob(load(NESTED), problem, ""), programs.job(problem, False), programs.job(problem, True)]
            rust, *python = medians(jobs, options.samples)
            if not options.unchecked:
                check = partial(WORKLOADS[name].expected(inputs[elements]).flaw, F32)
                if flaws := [flaw for job in jobs if (flaw := job.flaw(check))]:
                    sys.exit(f"{name} on {shape} is wrong: {flaws[0]}")
            row([name, shape, f"{rust * 1e3:.1f}", *(f"{seconds / rust:.2f}" for seconds in python)])


def calls(options: argparse.Namespace) -> None:
    import pyarrow
    import torch

    m, x = first_call.MATRIX[:2], first_call.X
    rows, few = fw.Rows(m.indptr, m.data), x[:10]
    total, spmv, softmax = fw.jit(lambda x: x.sum()), fw.jit(programs.spmv), fw.jit(programs.softmax)
    cases = {
        "the sum of a NumPy array": partial(total, few),
        "SpMV of a SciPy matrix": partial(spmv, m, x),
        "softmax of `Rows`": partial(softmax, rows),
        "softmax of a `Nested`": partial(softmax, fw.Nested(rows)),
        "softmax of a PyArrow array": partial(softmax, pyarrow.array(fw.Nested(rows))),
        "softmax of a tensor": partial(softmax, torch.ones(2, 10)),
        "the same, recorded by autograd": partial(softmax, torch.ones(2, 10, requires_grad=True)),
    }
    header("a call on about 20 numbers", "µs")
    for name, seconds in zip(
        cases, medians([PythonJob(call) for call in cases.values()], options.samples), strict=True
    ):
        row([name, f"{seconds * 1e6:.1f}"])


def first_calls(options: argparse.Namespace) -> None:
    header("first call, ms", "SpMV, first in its process", "then softmax")
    for library in first_call.LIBRARIES:
        command = [sys.executable, "-m", first_call.__name__, library]
        runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(options.processes)]
        row([library, *(f"{seconds * 1e3:.3g}" for seconds in np.median(runs, axis=0))])


TABLES = {"large": large_cells, "calls": calls, "first": first_calls}

parser = argparse.ArgumentParser("benches/python", description=__doc__)
parser.add_argument("--table", nargs="+", choices=TABLES, default=TABLES)
parser.add_argument("--workload", nargs="+", choices=LARGE, default=LARGE)
parser.add_argument("--shape", nargs="+", choices=SHAPES, default=SHAPES)
parser.add_argument("--samples", type=int, default=15)
parser.add_argument("--processes", type=int, default=5, help="for each library's first call")
parser.add_argument("--unchecked", action="store_true", help="skip the slow comparison with the expected results")
parser.add_argument("--threaded", action="store_true", help="keep an idle second thread, as a notebook does")
arguments = parser.parse_args()
if arguments.threaded:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
for table in arguments.table:
    TABLES[table](arguments)
