"""Draws the ratios in the tables of `benches/run`: `python3 benches/chart.py < results.md > chart.svg`."""

import math
import statistics
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby

LEFT, TOP, ROW, OCTAVE = 110, 46, 24, 66
"""In pixels."""
LEAST, GREATEST = -4, 5
"""The ends of the axis, as powers of two."""
KINDS = {"10⁴ elements": "#e69f00", "larger": "#0072b2", "real file": "#009e73", "uniform rows": "#999999"}


@dataclass(frozen=True)
class Ratio:
    workload: str
    kind: str
    value: float


def ratios(lines: Iterable[str]) -> Iterator[Ratio]:
    """Those of the first instruction set."""
    workload, column = "", None
    for line in lines:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("#"):
            workload, column = line.strip("# \n"), None
        elif column is None:
            column = next((index for index, cell in enumerate(cells) if cell.startswith("ratio, ")), None)
        elif cells and cells[column].endswith("×"):
            yield Ratio(workload, kind_of(cells[0]), float(cells[column].removesuffix("×")))


def kind_of(label: str) -> str:
    if label.startswith("uniform"):
        return "uniform rows"
    return "real file" if label.endswith(")") else "10⁴ elements" if label.endswith("1e4") else "larger"


def x_of(ratio: float) -> float:
    return round(LEFT + OCTAVE * (math.log2(min(max(ratio, 2.0**LEAST), 2.0**GREATEST)) - LEAST), 1)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def dot(x: float, y: float, kind: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{KINDS[kind]}" opacity="0.7"/>'


def chart(every: Iterable[Ratio]) -> Iterator[str]:
    rows = [(workload, list(own)) for workload, own in groupby(every, lambda ratio: ratio.workload)]
    bottom = TOP + ROW * len(rows)
    size = f'width="{x_of(2.0**GREATEST) + 30}" height="{bottom + 46}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    yield f'<rect {size} fill="white"/>'
    for index, kind in enumerate(KINDS):
        yield dot(LEFT + 112 * index, 16, kind) + text(LEFT + 112 * index + 9, 16, kind, "start")
    yield line(LEFT + 448, 8, 24, "black", 3) + text(LEFT + 457, 16, "skewed geometric mean", "start")
    for power in range(LEAST, GREATEST + 1):
        x, label = x_of(2.0**power), f"{2**power}×" if power >= 0 else f"1/{2**-power}"
        yield line(x, TOP - ROW / 2, bottom - 8, "#dddddd" if power else "black") + text(x, bottom + 4, label, "middle")
    yield text(x_of(1), bottom + 26, "the fastest peer's time ÷ flatwork's", "middle")
    for index, (workload, own) in enumerate(rows):
        y = TOP + ROW * index
        yield text(LEFT - 12, y, workload, "end") + "".join(dot(x_of(ratio.value), y, ratio.kind) for ratio in own)
        if skewed := [ratio.value for ratio in own if ratio.kind != "uniform rows"]:
            yield line(x_of(statistics.geometric_mean(skewed)), y - 9, y + 9, "black", 3)
    yield "</svg>"


print(*chart(ratios(sys.stdin)), sep="\n")
