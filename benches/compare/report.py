"""The results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .catalogue import WORKLOADS
from .contenders import FLOOR, Role
from .inputs import HUGE, REAL, Case
from .race import Entry, Fault
from .venues import Venue


@dataclass(frozen=True)
class Cell:
    workload: str
    case: Case
    elements: int
    entries: dict[str, Entry | None]
    faults: list[Fault]

    @property
    def fastest_peer(self) -> Entry | None:
        peers = (entry for entry in self.entries.values() if entry and entry.contender.role is Role.PEER)
        return min(peers, key=lambda peer: peer.median, default=None)

    @property
    def label(self) -> str:
        size = f"({self.elements:,})" if self.case.size == REAL else self.case.size
        return f"{self.case.name} {size}"

    @property
    def failures(self) -> list[str]:
        """Every error, and flatwork's wrong results. A peer may be too inexact."""
        return [
            f"{self.workload}, {self.label}: {_name(fault)} {'is WRONG' if fault.is_wrong else 'threw'}: {fault.cause}"
            for fault in self.faults
            if fault.contender.role is Role.FLATWORK or not fault.is_wrong
        ]

    def timing(self, name: str) -> str:
        if entry := self.entries[name]:
            return figure(1e6 * entry.median, 3) + ("" if entry.spread is None else f" ±{entry.spread / 2:.0%}")
        faults = [fault for fault in self.faults if fault.contender.name == name]
        return "wrong" if any(fault.is_wrong for fault in faults) else "failed" if faults else "–"

    def ratio(self, isa: str) -> float | None:
        """How many times faster than the fastest peer."""
        peer, own = self.fastest_peer, self.entries[isa]
        return peer.median / own.median if peer and own else None

    def share_of_floor(self, isa: str) -> str:
        floor, own = self.entries[FLOOR], self.entries[isa]
        return f"{floor.median / own.median:.0%}" if floor and own else "–"


def progress(cell: Cell) -> str:
    """One line, and one more for each failure."""
    parts = [f"{_name(entry) if entry else name} {cell.timing(name)}" for name, entry in cell.entries.items()]
    if FLOOR in cell.entries:
        own = next(iter(cell.entries))
        parts.append(f"{_times(cell.ratio(own))}, {cell.share_of_floor(own)} of the floor")
    return "\nFAILED: ".join([f"{cell.workload}, {cell.label}: {' | '.join(parts)}", *cell.failures])


def workload_table(cells: Sequence[Cell], isas: Sequence[str], venue: Venue) -> str:
    allocating = {peer.name for peer in venue.peers if not peer.reuses_output}
    shares = isas if venue.shows_share_of_floor else ()
    rows = [
        [
            cell.label,
            *map(cell.timing, cell.entries),
            " / ".join(
                figure(1e3 * entry.preparation, 2) if entry else "–"
                for name, entry in cell.entries.items()
                if name != FLOOR
            ),
            _name(peer) if (peer := cell.fastest_peer) else "–",
            *(_times(cell.ratio(isa)) for isa in isas),
            *map(cell.share_of_floor, shares),
        ]
        for cell in cells
    ]
    header = [
        "input",
        *(f"{name} †" if name in allocating else name for name in cells[0].entries),
        "preparation, ms",
        "fastest peer",
        *(f"ratio, {isa}" for isa in isas),
        *("share of the bandwidth" for _ in shares),
    ]
    return section(cells[0].workload, header, rows)


def geometric_means(cells: Sequence[Cell], isas: Sequence[str]) -> str:
    skewed = [cell for cell in cells if cell.case.is_skewed and cell.case.size != HUGE and all(map(cell.ratio, isas))]
    groups: dict[str, list[Cell]] = {}
    numeric = [cell for cell in skewed if WORKLOADS[cell.workload].is_numeric]
    for cell in numeric:
        groups.setdefault("**the numeric workloads**", []).append(cell)
    for cell in numeric:
        groups.setdefault(f"those at size {cell.case.size}", []).append(cell)
    for cell in skewed:
        groups.setdefault(cell.workload, []).append(cell)
    for cell in skewed:
        groups.setdefault("all workloads", []).append(cell)

    def mean(group: list[Cell], isa: str) -> str:
        return _times(statistics.geometric_mean(ratio for cell in group if (ratio := cell.ratio(isa))))

    rows = [[name, str(len(group)), *(mean(group, isa) for isa in isas)] for name, group in groups.items()]
    return section("Geometric mean of the ratio, skewed inputs", ["inputs", "cells", *isas], rows)


def losses(cells: Sequence[Cell], isas: Sequence[str]) -> str:
    rows = [
        [cell.workload, cell.label, isa, _times(ratio), cell.share_of_floor(isa)]
        for cell in cells
        for isa in isas
        if (ratio := cell.ratio(isa)) and ratio < 1
    ]
    return section("Cells below 1×", ["workload", "input", "flatwork", "ratio", "share of the floor's speed"], rows)


def latencies(cells: Sequence[Cell]) -> str:
    rows = [[cell.workload, *map(cell.timing, cell.entries)] for cell in cells]
    return section("Ten elements", ["workload", "stage, compile, plan and run", "warm call"], rows)


def failures(causes: Sequence[str]) -> str:
    return "### Failures\n\n" + "".join(f"- {cause}\n" for cause in causes)


def section(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines: Iterable[list[str]] = (header, ["---"] + ["--:"] * (len(header) - 1), *rows)
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "None."
    return f"### {title}\n\n{table}\n"


def _name(variant: Entry | Fault) -> str:
    return f"{variant.contender.name} {variant.variant}".strip()


def _times(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:.2f}×"


def figure(value: float, digits: int) -> str:
    """To that many significant digits, with no exponent."""
    return f"{float(f'{value:.{digits}g}'):,f}".rstrip("0").rstrip(".")
