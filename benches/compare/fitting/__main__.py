"""The command line, and the results as Markdown."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from ..report import figure, section
from ..venues import describe_cpu, limit_threads
from .contest import FLATWORK, Outcome, Setting, Workload, hold


def workloads() -> list[Workload]:
    """Importing the peers starts their threads, so it waits until those are limited."""
    from . import kmeans, logistic, ratings, svd

    return [*logistic.WORKLOADS, *kmeans.WORKLOADS, *ratings.WORKLOADS, *svd.WORKLOADS]


def parse_options() -> tuple[list[Workload], argparse.Namespace]:
    cpus, first = len(os.sched_getaffinity(0)), argparse.ArgumentParser(add_help=False)
    first.add_argument("--threads", type=int, choices=range(1, cpus + 1), default=cpus, metavar=f"1..{cpus}")
    limit_threads(first.parse_known_args()[0].threads)

    every = workloads()
    parser = argparse.ArgumentParser("benches/fit", description="Times the fitting of models.", parents=[first])
    filters = {
        "workload": [workload.name for workload in every],
        "input": list({name: None for workload in every for name in workload.generated | workload.real}),
    }
    for name, names in filters.items():
        parser.add_argument(f"--{name}", nargs="+", choices=names, default=names, metavar="", help=", ".join(names))
    parser.add_argument("--dtype", choices=("f32", "f64"), default="f64")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=7, help="at most, of each contender on each input")
    parser.add_argument("--seconds", type=float, default=60, help="at most, for a contender's samples after its first")
    options = parser.parse_args()
    if options.seed < 0 or options.samples < 1:
        parser.error("--samples must be positive, and --seed must not be negative")
    return [workload for workload in every if workload.name in options.workload], options


def describe_time(outcome: Outcome) -> str:
    if not outcome.timing:
        return "too inexact"
    spread = outcome.timing.spread
    return figure(1e3 * outcome.timing.median, 3) + ("" if spread is None else f" ±{spread / 2:.0%}")


def cells(outcomes: list[Outcome]) -> dict[str, str]:
    (own, *peers), times = outcomes, {outcome.name: describe_time(outcome) for outcome in outcomes}
    fastest = min((peer.timing.median for peer in peers if peer.timing), default=None)
    ratio = f"{fastest / own.timing.median:.2f}×" if fastest and own.timing else "–"
    return times | {"ratio": ratio, "errors": " / ".join(f"{outcome.error:.6g}" for outcome in outcomes)}


def main() -> None:
    chosen, options = parse_options()
    data, failures = os.environ.get("FLATWORK_DATA", ""), []
    setting = Setting(Path(data), np.dtype({"f32": np.float32, "f64": np.float64}[options.dtype]), options.seed)
    print(
        f"{describe_cpu(options.threads)}, `{options.dtype}`, seed {options.seed}. "
        "Times are medians in ms, ± half the interquartile range. Errors are in the order of the times.\n"
        + ("" if data else "\nThe real inputs are left out: FLATWORK_DATA is not set.\n")
    )
    for workload in chosen:
        rows = []
        for name, pose in (workload.generated | (workload.real if data else {})).items():
            if name in options.input:
                outcomes = hold(workload, pose(setting), setting, options.samples, options.seconds)
                rows.append({"input": name} | cells(outcomes))
                print(f"{workload.name}: {rows[-1]}", file=sys.stderr)
                failures += [] if outcomes[0].timing else [f"{workload.name}, {name}"]
        if rows:
            columns = list({column: None for row in rows for column in row})
            header = [workload.measure if column == "errors" else column for column in columns]
            print(section(workload.name, header, [[row.get(column, "–") for column in columns] for row in rows]))
    if failures:
        sys.exit(f"FAILED: {FLATWORK} is too inexact in {'; '.join(failures)}.")


main()
