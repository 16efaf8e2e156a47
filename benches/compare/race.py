"""Checks and times the contenders of one cell."""

import gc
import math
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import FALLBACKS, Contender, Role
from .job import Array, Job, Problem

SAMPLE_SECONDS = 0.002
"""Quicker calls are timed in batches that last this long."""
WARMED_BELOW_SECONDS = 0.01
"""Quicker calls follow an untimed batch, which brings back their threads and caches after another's turn."""
BUDGET_SECONDS = 0.4
"""Slow contenders get about this long in a cell, and so fewer samples."""
SERIAL_BELOW_BYTES = 64 << 20
"""On larger inputs a serial variant is not tried where there is a parallel one."""


@dataclass
class Entry:
    """One variant's times in seconds."""

    contender: Contender
    variant: str
    first_call: float
    """With everything that was prepared for it."""
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float | None:
        """The interquartile range, as a share of the median."""
        if len(self.samples) < 2:
            return None
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return (high - low) / self.median

    @property
    def preparation(self) -> float:
        return max(self.first_call - self.median, 0)


@dataclass
class Runner:
    entry: Entry
    job: Job
    estimate: float

    def take_sample(self) -> None:
        wait_for_other_threads()
        if self.estimate < WARMED_BELOW_SECONDS:
            self._time_batch(SAMPLE_SECONDS / 2)
        self.entry.samples.append(self._time_batch(SAMPLE_SECONDS))

    def _time_batch(self, seconds: float) -> float:
        calls = math.ceil(seconds / self.estimate)
        self.estimate = self.job.time(calls) / calls
        return self.estimate


def race(
    problem: Problem, check: Callable[[Array], bool], contenders: Iterable[Contender], samples: int, threads: int
) -> dict[str, Entry | None]:
    """The fastest variant of each contender; `None` for a peer of which no variant agrees."""
    skip_serial = threads > 1 and sum(array.nbytes for array in problem.arrays.values()) > SERIAL_BELOW_BYTES
    results: dict[str, Entry | None] = {}
    runners: list[Runner] = []
    for contender in contenders:
        results[contender.name] = None
        variants = contender.variants(problem.workload)
        variants = [variant for variant in variants if not (skip_serial and "serial" in variant)]
        runners += _qualify(problem, check, contender, variants)

    gc.disable()
    for taken in range(samples):
        random.shuffle(runners)
        for runner in runners:
            runner.take_sample()
        best = _fastest_variants(runner.entry for runner in runners)
        for entry in best:
            results[entry.contender.name] = entry
        peers = [entry for entry in results.values() if entry and entry.contender.role is Role.PEER]
        to_beat = min((peer.median for peer in peers), default=math.inf)
        runners = [runner for runner in runners if _runs_on(runner.entry, results, to_beat, taken + 1)]
    gc.enable()
    return results


def _qualify(
    problem: Problem, check: Callable[[Array], bool], contender: Contender, variants: list[str]
) -> list[Runner]:
    prepare = contender.start()
    agreed: dict[str, Runner] = {}
    for variant in variants:
        if " ".join(FALLBACKS.get(word, word) for word in variant.split()) in agreed:
            continue
        wait_for_other_threads()
        start = time.perf_counter()
        job = prepare(problem, variant)
        call = job.time(1)
        entry = Entry(contender, variant, time.perf_counter() - start)
        if contender.role is Role.FLOOR or job.agrees(check):
            # A first call may include a JIT; a second tells whether calls are quick enough to need batches.
            agreed[variant] = Runner(entry, job, job.time(1) if call < 10 * WARMED_BELOW_SECONDS else call)
        elif contender.role is Role.FLATWORK:
            raise SystemExit(f"flatwork's {problem.workload} is wrong with {contender.name}")
    return list(agreed.values())


def _fastest_variants(entries: Iterable[Entry]) -> Iterable[Entry]:
    slowest_first = sorted(entries, key=lambda entry: -entry.median)
    return {entry.contender.name: entry for entry in slowest_first}.values()


def _runs_on(entry: Entry, results: dict[str, Entry | None], to_beat: float, taken: int) -> bool:
    """Whether more samples of a variant are worth their time."""
    leader = results[entry.contender.name] or entry
    is_slow = entry.median * taken > BUDGET_SECONDS
    if min(entry.samples) > 1.25 * leader.median and (taken >= 3 or is_slow):
        return False
    decides_ratio = entry.contender.role is not Role.PEER or entry.median < 2 * to_beat
    return not is_slow or (decides_ratio and taken < 3)


def wait_for_other_threads() -> None:
    """Returns once the last contender's pool has stopped spinning."""
    own, deadline = str(threading.get_native_id()), time.perf_counter() + 10
    while any(_is_running(thread) for thread in Path("/proc/self/task").iterdir() if thread.name != own):
        if time.perf_counter() > deadline:
            raise RuntimeError("a contender's threads do not go idle")


def _is_running(thread: Path) -> bool:
    try:
        return (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    except (FileNotFoundError, ProcessLookupError):
        return False  # it has just ended
