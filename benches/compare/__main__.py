"""The command line."""

import argparse
import os
import sys

from . import report
from .benchmark import Benchmark
from .catalogue import WORKLOADS
from .inputs import FILES, REAL, SHAPES, TINY
from .venues import Cpu, Gpu, Venue, limit_threads


def parse_options() -> tuple[Venue, argparse.Namespace]:
    where = argparse.ArgumentParser(add_help=False)
    where.add_argument("--gpu", action="store_true", help=argparse.SUPPRESS)  # `gpu/check` passes it
    venue = Gpu() if where.parse_known_args()[0].gpu else Cpu()

    parser = argparse.ArgumentParser("benches/run", description="Times flatwork beside its peers.", parents=[where])
    cpus = len(os.sched_getaffinity(0))
    filters = {
        "workload": [name for name, workload in WORKLOADS.items() if venue.peers_in(workload)],
        "shape": [*SHAPES, *FILES],
        "size": [*venue.sizes, REAL],
        "peer": [peer.name for peer in venue.peers],
        "isa": venue.backends,
    }
    for name, every in filters.items():
        parser.add_argument(f"--{name}", nargs="+", choices=every, default=every, metavar="", help=", ".join(every))
    parser.add_argument("--quick", action="store_true", help=f"no peers but {', '.join(venue.quick_peers)}")
    parser.add_argument("--without", nargs="+", default=[], metavar="WORD", help="no variants with these words")
    parser.add_argument("--dtype", choices=("f32", "f64"), default="f32")
    parser.add_argument("--threads", type=int, choices=range(1, cpus + 1), default=cpus, metavar=f"1..{cpus}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=venue.samples, help="at most, of each contender in each cell")
    parser.add_argument("--columns", type=int, default=1 << 17, help="at most, in a generated matrix")
    options = parser.parse_args()
    if options.seed < 0 or min(options.samples, options.columns) < 1:
        parser.error("--samples and --columns must be positive, and --seed must not be negative")
    options.peer = [peer for peer in options.peer if peer in venue.quick_peers or not options.quick]
    return venue, options


def main() -> None:
    venue, options = parse_options()
    limit_threads(options.threads)
    benchmark = Benchmark(venue, options)
    try:
        benchmark.run()
    except KeyboardInterrupt:
        benchmark.mishaps.append("The run was stopped before its end.")
    cells = [cell for cell in benchmark.cells if cell.case.size != TINY]
    for name in options.workload:
        if own := [cell for cell in cells if cell.workload == name]:
            print(report.workload_table(own, options.isa, venue))
    print(report.geometric_means(cells, options.isa))
    print(report.losses(cells, options.isa))
    print(report.latencies([cell for cell in benchmark.cells if cell.case.size == TINY]))
    if failures := [failure for cell in benchmark.cells for failure in cell.failures] + benchmark.mishaps:
        print(report.failures(failures))
        sys.exit(f"FAILED: {len(failures)} failures are listed after the tables.")


main()
