"""Runs the cells in a child process, so that a crash, a hang or a lost GPU costs only one workload."""

import multiprocessing
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from . import inputs
from .catalogue import WORKLOADS
from .contenders import Contender, flatwork
from .inputs import FILES, RARE_SIZES, REAL, SHAPES, TINY, Case, Input
from .job import Check, Problem
from .race import Race
from .report import Cell, progress
from .venues import Venue
from .workloads import Workload

SERIAL_BELOW_BYTES = 64 << 20
"""On larger inputs a serial variant is not tried where there is a parallel one."""


@dataclass(frozen=True)
class Task:
    workload: Workload
    case: Case


class Benchmark:
    def __init__(self, venue: Venue, options: Namespace) -> None:
        self.venue, self.options = venue, options
        self.dtype = np.dtype({"f32": np.float32, "f64": np.float64}[options.dtype])
        self.data = os.environ.get("FLATWORK_DATA", "")
        self.cells: list[Cell] = []
        self.mishaps: list[str] = []

    def run(self) -> None:
        pending = self._tasks()
        while pending:
            if cause := self._supervise(pending):
                task = pending[0]
                where = f"{task.workload.name}, {task.case.name} {task.case.size}"
                self.mishaps.append(f"{where}: {cause}. The rest of that workload is left out.")
                print(f"FAILED: {self.mishaps[-1]}", file=sys.stderr)
                pending = [other for other in pending if other.workload is not task.workload]

    def _tasks(self) -> list[Task]:
        options = self.options
        workloads = [WORKLOADS[name] for name in options.workload]
        sizes = [size for size in self.venue.sizes if size in options.size]
        cases = [Case(shape, size) for size in sizes for shape in SHAPES if shape in options.shape]
        files = [name for name in FILES if name in options.shape and REAL in options.size]
        if self.data:
            cases += [Case(name, REAL) for name in files]
        elif files:
            print("The real inputs are left out: FLATWORK_DATA is not set.\n", flush=True)
        return [
            Task(workload, case)
            for case in cases
            for workload in workloads
            if workload.takes(case) and (case.size not in RARE_SIZES or case.size in workload.rare_sizes)
        ] + [Task(workload, Case("short", TINY)) for workload in workloads]

    def _supervise(self, pending: list[Task]) -> str | None:
        """Removes the tasks that a new child finishes. If any are left, says what became of the first."""
        results, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=self._serve, args=(pending, sender))
        child.start()
        sender.close()
        try:
            while pending:
                if not results.poll(self.venue.patience):
                    return f"no result came in {self.venue.patience} s"
                cell, is_usable = results.recv()
                print(progress(cell), file=sys.stderr)
                self.cells.append(cell)
                if not is_usable:
                    return "the device cannot be used any more"
                del pending[0]
            return None
        except EOFError:
            child.join()
            return f"the process ended with status {child.exitcode}"
        finally:
            child.kill()
            child.join()

    def _serve(self, tasks: list[Task], sender: Connection) -> None:
        if not self.cells and not self.mishaps:
            print(
                f"{self.venue.describe(self.options.threads)}, `{self.options.dtype}`, seed {self.options.seed}. "
                "Times are medians in µs, ± half the interquartile range. † allocates its result on every call.\n",
                flush=True,
            )
        for _, of_one_size in groupby(tasks, lambda task: task.case.size):
            for cell in self._race_each(list(of_one_size)):
                sender.send((cell, not cell.faults or self.venue.is_usable()))

    def _race_each(self, tasks: list[Task]) -> Iterator[Cell]:
        cases = list(dict.fromkeys(task.case for task in tasks))
        data = dict(zip(cases, self.venue.prepare_each(self._input, cases), strict=True))

        def pose(task: Task) -> tuple[Problem, Check]:
            given = data[task.case]
            return task.workload.problem(given), partial(task.workload.expected(given).flaw, self.dtype)

        for task, (problem, check) in zip(tasks, self.venue.prepare_each(pose, tasks), strict=True):
            is_large = self.options.threads > 1 and problem.input_bytes > SERIAL_BELOW_BYTES
            race = Race(problem, check, {*self.options.without, *["serial"] * is_large}, self.venue.settle)
            entries = race.run(self._contenders(task), self.options.samples)
            yield Cell(task.workload.name, task.case, data[task.case].elements, entries, race.faults)

    def _input(self, case: Case) -> Input:
        if case.size == REAL:
            return inputs.read(Path(self.data), case.name, self.dtype, self.options.seed)
        return inputs.generate(case.name, int(float(case.size)), self.options.columns, self.dtype, self.options.seed)

    def _contenders(self, task: Task) -> list[Contender]:
        if task.case.size == TINY:
            return [flatwork(name, self.venue.backends[0]) for name in ("cold", "warm")]
        known = {peer.name: peer for peer in self.venue.peers if peer.name in self.options.peer}
        peers = [known[name] for name in self.venue.peers_in(task.workload) if name in known]
        return [*map(flatwork, self.options.isa), *peers, self.venue.floor]
