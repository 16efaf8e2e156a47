"""Checks and times the contenders that fit one model to one input."""

import gc
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..bridge import MODELS, NativeJob, load
from ..job import Array, Job, Problem
from ..race import Runner, Timing
from ..venues import wait_for_idle_threads

FLATWORK = "flatwork"
WARMS_BELOW_SECONDS = 1.0
"""A first call that takes longer than this is a sample too: warming up changes nothing at that length."""


@dataclass(frozen=True)
class Setting:
    """What the command line says of every input."""

    data: Path
    dtype: np.dtype[Any]
    seed: int


@dataclass(frozen=True)
class Contest:
    """One model on one input."""

    arrays: dict[str, Array]
    """What flatwork gets. Its peers must get the same numbers."""
    peers: dict[str, Job]
    """By name, with an entry for each variant that may be the fastest."""
    error: Callable[[Array], float]
    """Scores the numbers of a fitted model. Less is better."""
    allowed: Callable[[float], float]
    """The greatest error that counts as the same accuracy, given the least error of any peer."""
    variant: str = ""
    """Words for flatwork's side."""


@dataclass(frozen=True)
class Workload:
    name: str
    """As `models/src/lib.rs` knows it."""
    measure: str
    """What the error of its contests is, in a word or two."""
    generated: dict[str, Callable[[Setting], Contest]] = field(default_factory=dict)
    real: dict[str, Callable[[Setting], Contest]] = field(default_factory=dict)
    """The inputs that need `FLATWORK_DATA`."""


@dataclass(frozen=True)
class Outcome:
    name: str
    error: float
    timing: Timing | None
    """`None` if the error is too great for its time to count."""


def hold(workload: Workload, contest: Contest, setting: Setting, samples: int, seconds: float) -> list[Outcome]:
    """flatwork's outcome, then the peers'. Each has one sample, and more until it has `samples` or used `seconds`."""
    problem = Problem(workload.name, contest.arrays, setting.dtype, rounds=1, result_bytes=0)
    jobs: dict[str, Job] = {FLATWORK: NativeJob(load(MODELS), problem, contest.variant), **contest.peers}
    runners = {name: _start(job) for name, job in jobs.items()}
    errors = {name: error_of(job, contest.error) for name, job in jobs.items()}
    allowed = contest.allowed(min(errors[name] for name in contest.peers))
    runners = {name: runner for name, runner in runners.items() if errors[name] <= allowed}

    def wants_more(runner: Runner[Timing]) -> bool:
        taken = len(runner.entry.samples)
        return taken == 0 or (taken < samples and (taken + 1) * runner.estimate <= seconds)

    gc.disable()
    while turns := list(filter(wants_more, runners.values())):
        for runner in random.sample(turns, len(turns)):
            wait_for_idle_threads()
            runner.take_sample()
    gc.enable()
    return [Outcome(name, errors[name], runners[name].entry if name in runners else None) for name in jobs]


def _start(job: Job) -> Runner[Timing]:
    wait_for_idle_threads()
    first = job.time(1)
    return Runner(Timing(samples=[first] if first > WARMS_BELOW_SECONDS else []), job, first)


def error_of(job: Job, error: Callable[[Array], float]) -> float:
    """That of its last call."""
    errors: list[float] = []
    job.flaw(lambda numbers: errors.append(error(numbers)))
    return errors[0] if errors and math.isfinite(errors[0]) else math.inf
