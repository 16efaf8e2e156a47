"""Times flatwork's readers beside SciPy's, scikit-learn's and NumPy's, and prints a Markdown table.

Build the other half first: cargo build --release --manifest-path benches/readers/Cargo.toml --target-dir target
Real files are taken from FLATWORK_DATA. The rest are generated once, with the gzip, bzip2 and zstd programs.
"""

import argparse
import io
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io
import zstandard
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

TARGET = Path(__file__).resolve().parents[2] / "target"
COMPRESSORS = {".gz": "gzip", ".bz2": "bzip2", ".zst": "zstd"}
REAL = {
    "matrices/cryg2500.mtx": "matrix",
    "matrices/bcsstk13.mtx": "matrix",
    "matrices/memplus.mtx.gz": "matrix",
    "classification/heart_scale": "svmlight",
    "classification/agaricus.txt.train": "svmlight",
    "classification/adult.trn.bz2": "svmlight",
    "classification/reuters.trn.bz2": "svmlight",
    "graphs/wiki-Vote.txt": "edges",
    "graphs/email-Enron.txt.gz": "edges",
    "graphs/soc-Slashdot0902.txt.gz": "edges",
}
NODES = 1_000_000


def skewed(count: int, seed: int) -> NDArray[np.int64]:
    """Node numbers from 1, some far commoner than others, in no order."""
    random = np.random.default_rng(seed)
    return random.permutation(NODES)[(NODES * random.random(count) ** 3).astype(np.int64)] + 1


def matrix_lines(by_column: bool) -> Iterator[str]:
    count = 3_000_000
    rows, columns = skewed(count, 1), skewed(count, 2)
    order = np.lexsort((rows, columns)) if by_column else np.arange(count)
    values = np.random.default_rng(3).standard_normal(count)
    yield f"%%MatrixMarket matrix coordinate real general\n{NODES} {NODES} {count}\n"
    for row, column, value in zip(rows[order].tolist(), columns[order].tolist(), values.tolist(), strict=True):
        yield f"{row} {column} {value:.13e}\n"


def svmlight_lines() -> Iterator[str]:
    random = np.random.default_rng(4)
    for row in range(75_000):
        columns = np.unique(random.integers(1, 50_000, random.integers(1, 180))).tolist()
        values = random.random(len(columns))
        pairs = " ".join(f"{column}:{value:.6g}" for column, value in zip(columns, values, strict=True))
        yield f"{row % 2 * 2 - 1} {pairs}\n"


def edge_lines(count: int, line: str, stretch: int = 1) -> Iterator[str]:
    return map(line.format, (skewed(count, 5) * stretch).tolist(), (skewed(count, 6) * stretch).tolist())


# Each file is about 100 MB: its kind, its lines, and whether it is also timed compressed.
GENERATED: dict[str, tuple[str, Callable[[], Iterator[str]], bool]] = {
    "by-column.mtx": ("matrix", partial(matrix_lines, by_column=True), True),
    "shuffled.mtx": ("matrix", partial(matrix_lines, by_column=False), False),
    "text.svm": ("svmlight", svmlight_lines, True),
    "shuffled.edges": ("edges", partial(edge_lines, 7_250_000, "{}\t{}\n"), True),
    "huge-ids.edges": ("edges", partial(edge_lines, 3_000_000, "{}\t{}\n", 9_999_999_967), False),
    "names.edges": ("names", partial(edge_lines, 4_600_000, "user{}\tuser{}\n"), False),
}


def cases(folder: Path, only: str) -> Iterator[tuple[str, Path]]:
    """The kind and path of each file whose name matches, made if it is missing."""
    if data := os.environ.get("FLATWORK_DATA"):
        yield from ((kind, Path(data, name)) for name, kind in REAL.items() if re.search(only, name))
    else:
        print("FLATWORK_DATA is not set: skipping the real files", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    plain_or_compressed = ["", *COMPRESSORS]
    for name, (kind, lines, compressed) in GENERATED.items():
        for suffix in plain_or_compressed if compressed else [""]:
            plain, path = folder / name, folder / (name + suffix)
            if not re.search(only, path.name):
                continue
            if not plain.exists():
                plain.write_text("".join(lines()))
            if not path.exists():
                subprocess.run([COMPRESSORS[suffix], "-kq", plain], check=True)
            yield kind, path


@contextmanager
def source(path: Path) -> Iterator[str | IO[bytes]]:
    """The peers decompress gzip and bzip2 themselves, and need help with zstd."""
    if path.suffix == ".zst":
        with zstandard.open(path) as stream:
            yield io.BufferedReader(stream, 1 << 20)
    else:
        yield str(path)


def run_peer(kind: str, path: Path) -> tuple[float, int, float]:
    """The seconds, the entries and their sum, as the Rust half prints them."""
    readers: dict[str, Callable[[Any], Any]] = {
        "matrix": lambda file: scipy.io.mmread(file).tocsr(),
        "svmlight": lambda file: load_svmlight_file(file, zero_based=True)[0],
        "edges": lambda file: np.loadtxt(file, dtype=np.int64, comments="#", skiprows=4 * ("wiki-Vote" in path.name)),
        "names": lambda file: np.loadtxt(file, dtype="S12"),
    }
    start = time.perf_counter()
    with source(path) as file:
        result = readers[kind](file)
    seconds = time.perf_counter() - start
    if kind in ("matrix", "svmlight"):
        return seconds, result.nnz, np.abs(result.data).sum()
    targets = np.strings.str_len(result[:, 1]) if kind == "names" else result[:, 1]
    return seconds, len(targets), targets.sum(dtype=np.float64)


def compare(binary: Path, kind: str, path: Path, rounds: int) -> tuple[float, float]:
    """The best times of flatwork and its peer, which take turns for at least `rounds` rounds and one second."""
    ours: list[float] = []
    theirs: list[float] = []
    with subprocess.Popen([binary, kind, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdin and child.stdout
        while len(ours) < rounds or sum(ours) + sum(theirs) < 1:
            print(file=child.stdin, flush=True)
            seconds, entries, total = map(float, child.stdout.readline().split())
            peer_seconds, peer_entries, peer_total = run_peer(kind, path)
            if entries != peer_entries or not math.isclose(total, peer_total, rel_tol=1e-9):
                sys.exit(f"{path}: flatwork read {entries, total}, and its peer {peer_entries, peer_total}")
            ours.append(seconds)
            theirs.append(peer_seconds)
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the files whose names match")
    parser.add_argument("--rounds", type=int, default=3, help="the least number of times that each file is read")
    parser.add_argument("--folder", type=Path, default=TARGET / "reader-inputs", help="where generated files are kept")
    parser.add_argument("--binary", type=Path, default=TARGET / "release/flatwork-bench-readers")
    arguments = parser.parse_args()
    print("| file | MB on disk | flatwork, ms | peer, ms | ratio |\n|---|--:|--:|--:|--:|")
    for kind, path in cases(arguments.folder, arguments.only):
        ours, theirs = compare(arguments.binary, kind, path, arguments.rounds)
        megabytes = path.stat().st_size / 1e6
        print(f"| {path.name} | {megabytes:.2f} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
