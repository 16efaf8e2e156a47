"""Checks and times the contenders of one cell."""

import gc
import math
import random
import statistics
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .contenders import FALLBACKS, Contender, Role
from .job import Check, Job, Problem, TooLargeError

SAMPLE_SECONDS = 0.002
"""Quicker calls are timed in batches that last this long."""
WARMED_BELOW_SECONDS = 0.01
"""Quicker calls follow an untimed batch, which brings back their threads and caches after another's turn."""
BUDGET_SECONDS = 0.4
"""Slow contenders get about this long in a cell, and so fewer samples."""


@dataclass(kw_only=True)
class Timing:
    """Times in seconds."""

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


@dataclass
class Entry(Timing):
    """One variant's times."""

    contender: Contender
    variant: str
    first_call: float
    """With everything that was prepared for it."""

    @property
    def preparation(self) -> float:
        return max(self.first_call - self.median, 0)


@dataclass(eq=False)
class Runner[T: Timing]:
    entry: T
    job: Job
    estimate: float

    def take_sample(self) -> None:
        if self.estimate < WARMED_BELOW_SECONDS:
            self._time_batch(SAMPLE_SECONDS / 2)
        self.entry.samples.append(self._time_batch(SAMPLE_SECONDS))

    def _time_batch(self, seconds: float) -> float:
        calls = math.ceil(seconds / self.estimate)
        self.estimate = self.job.time(calls) / calls
        return self.estimate


@dataclass(frozen=True)
class Fault:
    """Why a variant has no time."""

    contender: Contender
    variant: str
    cause: str
    is_wrong: bool
    """Whether it gave a wrong result, rather than none."""


@dataclass
class Race:
    problem: Problem
    check: Check
    left_out: set[str]
    """Variants with one of these words are not tried."""
    settle: Callable[[], None]
    """Waits until the last contender no longer disturbs the next."""
    faults: list[Fault] = field(default_factory=list)

    def run(self, contenders: list[Contender], samples: int) -> dict[str, Entry | None]:
        """The fastest variant of each contender; `None` if each has a fault."""
        results: dict[str, Entry | None] = dict.fromkeys(contender.name for contender in contenders)
        runners = [runner for contender in contenders for runner in self._qualify(contender)]
        sound = runners.copy()
        gc.disable()
        for taken in range(samples):
            random.shuffle(runners)
            for runner in runners:
                with self._noting_errors(runner.entry.contender, runner.entry.variant):
                    self.settle()
                    runner.take_sample()
                if len(runner.entry.samples) == taken:
                    sound.remove(runner)
            runners = [runner for runner in runners if runner in sound]
            results = dict.fromkeys(results) | _fastest_variants(runner.entry for runner in sound)
            peers = [entry for entry in results.values() if entry and entry.contender.role is Role.PEER]
            to_beat = min((peer.median for peer in peers), default=math.inf)
            runners = [runner for runner in runners if _runs_on(runner.entry, results, to_beat, taken + 1)]
        gc.enable()
        return results

    def _qualify(self, contender: Contender) -> list[Runner[Entry]]:
        agreed: dict[str, Runner[Entry]] = {}
        for variant in contender.variants(self.problem.workload):
            words = variant.split()
            if self.left_out.intersection(words) or " ".join(FALLBACKS.get(word, word) for word in words) in agreed:
                continue
            with self._noting_errors(contender, variant):
                prepare = contender.start()
                self.settle()
                start = time.perf_counter()
                job = prepare(self.problem, variant)
                call = job.time(1)
                entry = Entry(contender, variant, time.perf_counter() - start)
                if contender.role is not Role.FLOOR and (flaw := job.flaw(self.check)):
                    self.faults.append(Fault(contender, variant, flaw, is_wrong=True))
                    continue
                # A first call may include a JIT; a second tells whether calls are quick enough to need batches.
                agreed[variant] = Runner(entry, job, job.time(1) if call < 10 * WARMED_BELOW_SECONDS else call)
        return list(agreed.values())

    @contextmanager
    def _noting_errors(self, contender: Contender, variant: str) -> Iterator[None]:
        try:
            yield
        except TooLargeError:
            pass
        except Exception as error:
            traceback.print_exception(error, limit=-2)
            self.faults.append(Fault(contender, variant, f"{error!r:.200}", is_wrong=False))


def _fastest_variants(entries: Iterable[Entry]) -> dict[str, Entry]:
    slowest_first = sorted(entries, key=lambda entry: -entry.median)
    return {entry.contender.name: entry for entry in slowest_first}


def _runs_on(entry: Entry, results: dict[str, Entry | None], to_beat: float, taken: int) -> bool:
    """Whether more samples of a variant are worth their time."""
    leader = results[entry.contender.name] or entry
    is_slow = entry.median * taken > BUDGET_SECONDS
    if min(entry.samples) > 1.25 * leader.median and (taken >= 3 or is_slow):
        return False
    decides_ratio = entry.contender.role is not Role.PEER or entry.median < 2 * to_beat
    return not is_slow or (decides_ratio and taken < 3)
