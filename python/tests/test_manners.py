"""Threads, signals, forks, and back ends."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp

import flatwork as fw


def until_zero(n: Any) -> Any:
    """It never ends for an odd number."""
    return fw.while_loop(lambda n: n != 0, lambda n: n ^ 2, n)


@contextmanager
def pressing_ctrl_c() -> Iterator[None]:
    """The timer is a Python thread, so it fires only if the GIL is free."""
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    enclosing = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, enclosing)


ENDLESS = {
    "on the host": until_zero,
    "over arrays": lambda n: fw.while_loop(lambda xs: xs.sum() > 0, lambda xs: xs[::-1], fw.full(1000, n)),
    "in one lane": lambda n: fw.full(1, n).map(until_zero),
    "in a tile": lambda n: fw.arange(500).map(lambda i: until_zero(n * (2 * i + 1))),
    "in the last task": lambda n: fw.arange(10**6).map(lambda i: until_zero(n * (i == 10**6 - 1))),
    "a long sum": lambda n: fw.arange(n * 2**60).map(lambda i: fw.sqrt(i)).sum(),
    "all pairs": lambda n: (
        fw.arange(n * 2**40).map(lambda i: fw.arange(i % 99).map(lambda j: fw.sin(i + j)).sum()).sum()
    ),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_long_loop(name: str) -> None:
    f = fw.jit(ENDLESS[name], backend=fw.Cpu(threads=2))
    first = f(0)
    with pressing_ctrl_c():
        f(1)
    assert np.array_equal(f(0), first)


def test_a_handler_that_does_not_raise_runs_meanwhile() -> None:
    seen, endless = [], fw.jit(ENDLESS["in a tile"])

    def handle(*_: Any) -> None:
        seen.append(total(np.ones(100_000)))
        if len(seen) == 2:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    enclosing = signal.signal(signal.SIGALRM, handle)
    try:
        with pytest.raises(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            endless(1)
    finally:
        signal.signal(signal.SIGALRM, enclosing)
    assert seen == [100_000] * 2


@fw.jit(backend=fw.Cpu(threads=3))
def total(xs: Any) -> Any:
    return xs.sum()


def total_and_threads(results: Any) -> None:
    results.put((total(np.ones(1_000_000)), len(os.listdir("/proc/self/task"))))


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_has_threads_of_its_own() -> None:
    assert total(np.ones(1_000_000)) == 1_000_000
    context = multiprocessing.get_context("fork")
    child = context.Process(target=total_and_threads, args=(results := context.Queue(),), daemon=True)
    child.start()
    assert results.get(timeout=60) == (1_000_000, 1 + 3)
    child.join()
    assert child.exitcode == 0


def test_a_function_is_pickled_by_name() -> None:
    assert pickle.loads(pickle.dumps(fw.graph.bfs)) is fw.graph.bfs
    assert pickle.loads(pickle.dumps(fw.graph.triangles.on(fw.Cpu(threads=1))))([[1, 2], [0, 2], [0, 1]]) == 1


def test_threads_trace_and_run_at_once() -> None:
    def work(n: int) -> Any:
        return fw.jit(lambda xs: xs.fold(lambda sum, x: sum + x * n, 0))(np.ones(10)) + total(np.full(200_000, n))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [200_010 * n for n in range(40)]


@pytest.mark.parametrize(
    "f",
    [
        lambda m, x: m.map(lambda row: row.map(lambda j, a: a * x[j]).sum()),
        lambda m, x: m.map(lambda row: row.map(lambda j, _: x[j]).sort()),
        lambda m, x: m.map(lambda row: row.map(lambda j, a: a * x.chunks(1)[j]).sum_rows(1)),
        lambda m, x: (m.concat().scatter_add(x.len()), m.concat().group(x.len()), m.concat().scatter(x)),
        lambda m, x: m.concat().map(lambda j, _: x[j]),
        lambda m, x: m.map(lambda row: row.filter(lambda j, _: j == 0)),
    ],
)
@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_another_thread_may_write_to_an_argument(f: Callable[[Any, Any], Any], part: str) -> None:
    """The result may be of any mixture of the values, or an error, but the process must live."""
    size, is_done, jitted = 1 << 14, threading.Event(), fw.jit(f, backend=fw.Cpu(threads=1))
    m = sp.csr_array((np.ones(size), np.zeros(size, np.int32), np.arange(0, size + 1, 4, dtype=np.int32)))
    entry = getattr(m, part)[100:101]
    flips = np.tile(np.array([2**31 - 1, entry[0]], np.int32), 100_000)
    target = np.lib.stride_tricks.as_strided(entry, flips.shape, (0,))

    def scribble() -> None:
        while not is_done.is_set():
            # NumPy lets go of the GIL while it writes each of the flips to the one entry.
            np.positive(flips, out=target)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(scribble)
        try:
            for _ in range(500):
                with suppress(IndexError, ValueError):
                    jitted(m, np.ones(1))
        finally:
            is_done.set()
        writer.result()
    assert repr(jitted(m, np.ones(1))) == repr(fw.jit(f)(m.copy(), np.ones(1)))


def test_the_bits_do_not_depend_on_the_threads() -> None:
    xs = np.random.default_rng(0).normal(size=1_000_000).astype(np.float32)
    assert len({total.on(fw.Cpu(threads))(xs) for threads in (1, 2, 5)}) == 1


def test_importing_loads_nothing_but_numpy() -> None:
    script = "import flatwork, sys; print({'torch', 'scipy', 'sklearn', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_cuda() -> None:
    double = fw.jit(lambda rows: 2 * rows, backend="cuda", nested=True)
    try:
        on_device = double([[1.0, 2.0], [], [3.0]])
    except RuntimeError as error:
        if "FLATWORK_CUDA" in os.environ:
            raise
        assert "driver" in str(error) or "NVRTC" in str(error)
        pytest.skip(str(error))
    sums = fw.jit(lambda rows: rows.sum(axis=1), backend=fw.Cuda(0))(double(on_device))
    assert (sums.tolist(), on_device.tolist()) == ([12, 0, 12], [[2, 4], [], [6]])
    with pytest.raises(IndexError, match=__file__):
        fw.jit(lambda xs: xs[xs], backend="cuda")([0, 2])
